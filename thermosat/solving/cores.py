"""How many cores this process may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from thermosat.solving.config import Config
from thermosat.support.errors import InputError, plural


def require_cores(config: Config) -> Config:
    """Return the configuration, or raise `InputError` if it needs more cores than we may use."""
    if config.cores > 1 and config.cores > (usable := usable_cores()):
        raise InputError(
            f"{config.label} needs {config.cores} cores, "
            f"and this process has {plural(usable, 'core')}"
        )
    return config


def usable_cores() -> int:
    """Return the number of cores that this process may use, by affinity and by CPU quota."""
    has_affinity = hasattr(os, "sched_getaffinity")
    count = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return max(1, min([count, *_cpu_quotas()]))


def _cpu_quotas(
    root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> Iterator[int]:
    """Yield the whole cores that our control group, and each one above it, may use."""
    with suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            group = Path(name.lstrip("/"))
            for folder in [root / controllers / each for each in (group, *group.parents)]:
                # Version 2 has "QUOTA PERIOD" in one file, and version 1 has a file for each.
                files = [folder / n for n in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
                words = " ".join(file.read_text() for file in files if file.exists()).split()
                if words and words[0].isdigit():
                    yield int(words[0]) // int(words[1])
