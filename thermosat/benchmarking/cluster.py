"""The same runners on a Dask cluster.

Dask cannot kill a task, so a task only drives a `Runner`, whose processes can be killed. A task is
a whole block, which keeps a puzzle's configurations on one host. If a host dies, Dask sends its
blocks elsewhere; the client alone writes records, so each is written once.
"""

import logging
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from thermosat.benchmarking.plan import Task
from thermosat.benchmarking.runner import Job, Runner
from thermosat.errors import InputError, SolverError, needs_extra
from thermosat.runs.identity import describe
from thermosat.runs.records import Run
from thermosat.solving.config import configure
from thermosat.solving.registry import registry_for

_IN_FLIGHT = 2000
_IDLE_SECONDS = 3  # The client may die without a word, so an idle runner closes itself.
_PATIENCE_SECONDS = 2  # Before we say that there is no worker.

_idle: dict["_Remote", threading.Timer] = {}
_lock = threading.Lock()


class ClusterPool:
    def __init__(self, job: Job, address: str, warn: Callable[[str], None]) -> None:
        try:
            from distributed import Client
            from distributed.comm import get_address_host_port
        except ImportError:
            raise needs_extra("--scheduler", "dask") from None
        self._job, self._address, self._warn = job, address, warn
        # They log tracebacks of what we put in words.
        logs = map(logging.getLogger, ["distributed", "distributed.client"])
        self._levels = {log: log.level for log in logs}
        try:
            get_address_host_port(address)  # A client would hang on a malformed one.
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        for log in self._levels:
            log.setLevel(logging.CRITICAL + 1)

    def run(self, blocks: Sequence[Sequence[Task]]) -> Iterator[Run]:
        finished: SimpleQueue[Any] = SimpleQueue()
        waiting, in_flight, warned = iter(blocks), set[Any](), False
        while True:
            for block in islice(waiting, _IN_FLIGHT - len(in_flight)):
                # Dask would look inside tuples and lists for tasks of its own; not in a _Parcel.
                future = self._asking(
                    self._client.submit, _run_block, _Parcel(self._job, block), pure=False
                )
                future.add_done_callback(finished.put)
                in_flight.add(future)
            if not in_flight:
                return
            try:
                future = finished.get(timeout=_PATIENCE_SECONDS)
            except Empty:
                if not self._asking(self._client.nthreads) and not warned:
                    self._warn(f"the scheduler at {self._address} has no workers; waiting for one")
                    warned = True
                continue
            in_flight.remove(future)
            yield from self._asking(future.result)

    def _asking(self, call: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        from concurrent.futures import CancelledError

        lost = SolverError(f"the scheduler at {self._address} was lost; the finished runs are kept")
        if self._client.status != "running":
            raise lost
        try:
            return call(*arguments, **keywords)
        except InputError:
            raise
        except (CancelledError, OSError):
            raise lost from None
        except Exception as error:
            raise SolverError(f"the cluster failed: {error!r}") from None

    def close(self) -> None:
        with suppress(Exception):  # It may be gone already.
            self._client.close(timeout=0.3)
        for log, level in self._levels.items():
            log.setLevel(level)


class _Parcel:
    def __init__(self, job: Job, tasks: Sequence[Task]) -> None:
        self.job, self.tasks = job, tasks


class _Remote:
    """A runner on a Dask worker, with its own copy of the plug-ins' files."""

    def __init__(self, job: Job) -> None:
        self.job, self._folder = job, tempfile.TemporaryDirectory(prefix="thermosat-")
        extensions = job.extensions.unpacked(Path(self._folder.name).resolve())
        for planned in job.setups:
            config = configure(planned.label, registry_for(extensions))
            if describe(config, job.settings) != planned:
                raise InputError(f"a Dask worker has other code or libraries for {planned.label}")
        self.runner = Runner(job._replace(extensions=extensions))

    def close(self) -> None:
        self.runner.close()
        self._folder.cleanup()


def _run_block(parcel: _Parcel) -> list[Run]:
    from distributed import get_worker

    worker = get_worker()
    task, done = worker.state.tasks[worker.get_current_task()], threading.Event()

    def stop_if_unwanted() -> None:
        while not done.wait(0.1):
            if task.state == "cancelled":  # The client has gone, or its scheduler.
                remote.runner.interrupt()

    remote = _take(parcel.job)
    threading.Thread(target=stop_if_unwanted, daemon=True).start()
    try:
        runs = list(map(remote.runner.run, parcel.tasks))
    except BaseException:
        done.set()
        remote.close()
        raise
    done.set()
    timer = threading.Timer(_IDLE_SECONDS, _retire, [remote])
    timer.daemon = True
    with _lock:
        _idle[remote] = timer
    timer.start()
    return runs


def _take(job: Job) -> _Remote:
    with _lock:
        for remote in _idle:
            if remote.job == job:
                _idle.pop(remote).cancel()
                return remote
    return _Remote(job)


def _retire(remote: _Remote) -> None:
    with _lock:
        was_idle = _idle.pop(remote, None)
    if was_idle:
        remote.close()
