"""Describes the code and the machine on which measurements are taken."""

import os
import platform
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from thermosat.measuring.records import GitState, Meter
from thermosat.measuring.repository import git
from thermosat.measuring.runner import HARNESS
from thermosat.solving.config import usable_cores
from thermosat.support.errors import InputError
from thermosat.support.files import PathLike, digest
from thermosat.support.limits import worker

PYTHON = f"{platform.python_implementation()} {platform.python_version()}"


@cache
def fingerprint(meter: Meter) -> str:
    """Return a digest of what every run depends on, whatever it reads.

    Wall time leaves the machine out, so that a study can be spread over a cluster. Such a run
    records its host, and times are only tested within one invocation.
    """
    folders = HARNESS, Path(worker.__file__).parent
    parts: list[object] = [PYTHON, os.environ.get("LD_PRELOAD")]
    parts += [file.read_text() for folder in folders for file in sorted(folder.glob("*.py"))]
    if meter != "wall":
        parts += [machine()["processor"], platform.libc_ver(), os.environ.get("LD_LIBRARY_PATH")]
    return digest(repr(parts))


def commit(folders: Iterable[Path], out: PathLike | None) -> GitState | None:
    """Return the commit of the first folder that is in a git repository.

    The tree counts as clean if no tracked file other than `out` has changed.
    """
    command = ["--no-optional-locks", "status", "--porcelain=v2", "--branch", "-uno", "-z"]
    for folder in folders:
        try:
            entries = git(*command, cwd=folder).split("\0")
        except InputError:
            continue
        if found := re.fullmatch("# branch.oid ([0-9a-f]+)", entries[0]):
            changed = [entry for entry in entries if entry[:2] in ("1 ", "2 ", "u ")]
            own_output = Path(out).name if out else None
            return GitState(
                found[1], all(Path(e.split(" ", 8)[8]).name == own_output for e in changed)
            )
    return None


def machine() -> dict[str, str | int]:
    """Return the host name, the system, the processor, and the cores and memory."""
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return {
        "host": platform.node(),
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "processor": model[1] if model else platform.processor(),
        "cores": usable_cores(),
        "memory_gb": round(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30),
    }
