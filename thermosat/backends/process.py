"""Runs a solver program, keeps its output within bounds, and records its memory."""

import os
import select
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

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
    with _start(command) as process:
        kept = {pipe.fileno(): bytearray() for pipe in (process.stdout, process.stderr) if pipe}
        streams, pause = select.poll(), MIN_POLL_SECONDS
        for descriptor in (open_ := set(kept)):
            streams.register(descriptor, select.POLLIN)
        try:
            while True:
                if process.poll() is not None:
                    _kill_group(process)  # A child left behind would hold the pipes open.
                    pause = 0
                ready = streams.poll(1000 * (pause if open_ else min(pause, MIN_POLL_SECONDS)))
                for descriptor, _ in ready:
                    kept[descriptor] += (chunk := os.read(descriptor, 2**16))
                    del kept[descriptor][:-max_output]
                    if not chunk:
                        open_.remove(descriptor)
                        streams.unregister(descriptor)
                if not ready and not pause:
                    break
                if pause:
                    _peak_mb = max(_peak_mb, _resident_mb(process.pid))
                if not open_:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(pause)
                pause = min(pause * POLL_GROWTH, MAX_POLL_SECONDS)
        finally:
            _kill_group(process)
    output, errors = (data.decode(errors="replace") for data in kept.values())
    return process.returncode, output, errors


def _start(command: Sequence[str]) -> "subprocess.Popen[bytes]":
    try:
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, process_group=0
        )
    except OSError as error:
        raise SolverError(f"{command[0]} could not start: {error.strerror}") from None


def _kill_group(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _resident_mb(pid: int) -> float:
    """Return the sum of the peaks of a process and its descendants, or 0 without /proc."""
    try:
        peak = Path(f"/proc/{pid}/status").read_bytes().partition(b"VmHWM:")[2].split()[:1]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_bytes().split()
    except OSError:
        return 0
    return sum(map(int, peak)) / 1024 + sum(_resident_mb(int(child)) for child in children)
