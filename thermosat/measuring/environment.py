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
# An entry of `git status --porcelain=v2`: 1 for changed, 2 for renamed or u for unmerged, then
# seven fields of states, modes and hashes, and the path. For 2 and u, `path` has further fields.
_CHANGED_FILE = re.compile(r"[12u] (?:\S+ ){7}(?P<path>.*)", re.DOTALL)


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
    status = ["status", "--porcelain=v2", "--branch", "--untracked-files=no", "-z"]
    own_output = Path(out).name if out else None
    for folder in folders:
        try:
            header, *entries = git("--no-optional-locks", *status, cwd=folder).split("\0")
        except InputError:
            continue
        if head := re.fullmatch("# branch.oid (?P<commit>[0-9a-f]+)", header):
            changes = filter(None, map(_CHANGED_FILE.fullmatch, entries))
            return GitState(
                head["commit"],
                clean=all(Path(change["path"]).name == own_output for change in changes),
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
