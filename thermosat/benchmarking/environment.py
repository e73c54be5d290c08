"""What a result depends on beside its plan: the code and the machine."""

import hashlib
import os
import platform
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import thermosat
from thermosat.files import PACKAGE
from thermosat.solving.config import Config


@cache
def library_digest() -> str:
    """Of thermosat's source, the same in a clone and in a wheel."""
    digest = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*.py")):
        if "_bundled" not in path.relative_to(PACKAGE).parts:
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


def versions(configs: Iterable[Config]) -> dict[str, str]:
    return {
        "thermosat": thermosat.__version__,
        "thermosat source": library_digest(),
        "python": f"{platform.python_implementation()} {platform.python_version()}",
        **{config.backend.name: config.backend.version for config in configs},
    }


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def machine() -> dict[str, str | int]:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return {
        "host": platform.node(),
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "processor": model[1] if model else platform.processor(),
        "cores": cores(),
        "memory_gb": round(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30),
    }
