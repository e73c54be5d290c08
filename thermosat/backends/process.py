"""Running a solver's program: its output kept within bounds, and its memory watched."""

import os
import resource
import select
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from thermosat.errors import SolverError

MEMORY_VARIABLE = "THERMOSAT_MEMORY_MB"  # Set by the worker that holds a run to its limit.

_FIRST_LOOK, _LONGEST_LOOK = 0.0005, 0.02  # Seconds between looks at the program.


class Ended(NamedTuple):
    status: int
    output: str
    errors: str


def run_program(command: Sequence[str], most_output: int) -> Ended:
    """Keeps the last `most_output` bytes, where the answer is. Its children end with it."""
    limit = int(os.environ.get(MEMORY_VARIABLE) or 0)
    with _start(command) as process:
        assert process.stdout
        assert process.stderr
        kept = {process.stdout.fileno(): bytearray(), process.stderr.fileno(): bytearray()}
        streams, pause = select.poll(), _FIRST_LOOK
        for descriptor in (open_ := set(kept)):
            streams.register(descriptor, select.POLLIN)
        try:
            while True:
                if process.poll() is not None:
                    _kill_group(process)  # A child left behind would hold the pipes open.
                    pause = 0
                ready = streams.poll(1000 * (pause if open_ else min(pause, _FIRST_LOOK)))
                for descriptor, _ in ready:
                    kept[descriptor] += (chunk := os.read(descriptor, 2**16))
                    del kept[descriptor][:-most_output]
                    if not chunk:
                        open_.remove(descriptor)
                        streams.unregister(descriptor)
                if not ready and not pause:
                    break
                if limit and pause and _resident_mb(process.pid) > limit:
                    raise MemoryError(f"{command[0]} went over {limit} MB")
                if not open_:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(pause)
                pause = min(pause * 1.3, _LONGEST_LOOK)
        finally:
            _kill_group(process)
    output, errors = (data.decode(errors="replace") for data in kept.values())
    return Ended(process.returncode, output, errors)


def _start(command: Sequence[str]) -> "subprocess.Popen[bytes]":
    """Without our limit on address space: a JVM reserves far more of it than it ever uses."""
    ours, ceiling = resource.getrlimit(resource.RLIMIT_AS)
    lifted = bool(os.environ.get(MEMORY_VARIABLE)) and ours != ceiling
    if lifted:
        resource.setrlimit(resource.RLIMIT_AS, (ceiling, ceiling))
    try:
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, process_group=0
        )
    except OSError as error:
        raise SolverError(f"{command[0]} could not start: {error.strerror}") from None
    finally:
        if lifted:
            resource.setrlimit(resource.RLIMIT_AS, (ours, ceiling))


def _kill_group(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _resident_mb(pid: int) -> float:
    """The peaks of a process and its descendants, added up. 0 where there is no /proc."""
    try:
        peak = Path(f"/proc/{pid}/status").read_bytes().partition(b"VmHWM:")[2].split()[:1]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_bytes().split()
    except OSError:
        return 0
    return sum(map(int, peak)) / 1024 + sum(_resident_mb(int(child)) for child in children)
