"""Runs a solver program, keeps its output within bounds, and records its memory."""

import os
import selectors
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from thermosat.support.errors import SolverError

# The seconds between two polls of the program grow from the first figure to the second, so that a
# short run is not kept waiting and a long one is not disturbed. Chosen by trial.
MIN_POLL_SECONDS, MAX_POLL_SECONDS, POLL_GROWTH = 0.0005, 0.02, 1.3

_peak_mb = 0.0


def take_peak_mb() -> float:
    """Return the highest resident memory seen in any program since the last call.

    `getrusage` cannot tell, because a new program inherits the peak of the process that starts it.
    """
    global _peak_mb
    peak, _peak_mb = _peak_mb, 0.0
    return peak


def run_program(command: Sequence[str], max_output: int) -> tuple[int, str, str]:
    """Run a program to its end, kill its children, and return its status, output and errors.

    Only the last `max_output` bytes of each stream are kept, since the answer is at the end.
    """
    global _peak_mb
    output, errors = bytearray(), bytearray()
    pause = MIN_POLL_SECONDS
    with _start(command) as process, selectors.PollSelector() as pipes:
        try:
            pipes.register(cast(IO[bytes], process.stdout), selectors.EVENT_READ, output)
            pipes.register(cast(IO[bytes], process.stderr), selectors.EVENT_READ, errors)
            while process.poll() is None:
                _read(pipes, pause, max_output)
                _peak_mb = max(_peak_mb, _resident_mb(process.pid))
                # A program that has closed both pipes is about to end.
                longest = MAX_POLL_SECONDS if pipes.get_map() else MIN_POLL_SECONDS
                pause = min(pause * POLL_GROWTH, longest)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        while _read(pipes, 0, max_output):  # A child that escaped may hold the pipes open.
            pass
    return process.returncode, output.decode(errors="replace"), errors.decode(errors="replace")


def _read(pipes: selectors.BaseSelector, seconds: float, max_output: int) -> bool:
    """Wait this long for output, add it to each pipe's buffer, and return whether any came."""
    ready = pipes.select(seconds)
    for pipe, _ in ready:
        if chunk := os.read(pipe.fd, 2**16):
            pipe.data.extend(chunk)
            del pipe.data[:-max_output]
        else:
            pipes.unregister(pipe.fd)
    return bool(ready)


def _start(command: Sequence[str]) -> "subprocess.Popen[bytes]":
    try:
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, process_group=0
        )
    except OSError as error:
        raise SolverError(f"{command[0]} could not start: {error.strerror}") from None


def _resident_mb(pid: int) -> float:
    """Return the sum of the peaks of a process and its descendants, or 0 without /proc."""
    try:
        peak = Path(f"/proc/{pid}/status").read_bytes().partition(b"VmHWM:")[2].split()[:1]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_bytes().split()
    except OSError:
        return 0
    return sum(map(int, peak)) / 1024 + sum(_resident_mb(int(child)) for child in children)
