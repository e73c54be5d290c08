"""The executor on a Dask cluster.

Dask cannot kill a task, so each task only drives a local executor, whose processes can be killed.
A task is a whole block, which keeps a puzzle's configurations on one host. If a host dies, Dask
sends its blocks elsewhere. The client alone writes records, so each is written once.
"""

import logging
import pickle
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue
from typing import Any

from thermosat.measuring.executor import Executor, LocalExecutor, T, Work
from thermosat.measuring.inputs import SHIPPED
from thermosat.measuring.runner import Job
from thermosat.support import log
from thermosat.support.cleanup import scratch_folder
from thermosat.support.errors import InputError, SolverError, needs_extra

IDLE_SECONDS = 3  # A client may die without notice, so an idle executor closes after this long.
PATIENCE_SECONDS = 2  # How long to wait for a result before looking whether there are workers.

_idle: dict["_RemoteExecutor", threading.Timer] = {}
_lock = threading.Lock()


class DaskExecutor(Executor):
    """Carries out each block as one task of the Dask scheduler at `address`."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
            from distributed.comm import get_address_host_port
        except ImportError:
            raise needs_extra("--scheduler", "dask") from None
        self._address, self._has_warned = address, False
        # These loggers print tracebacks for failures that we report in one sentence.
        loggers = map(logging.getLogger, ["distributed", "distributed.client"])
        self._levels = {logger: logger.level for logger in loggers}
        try:
            get_address_host_port(address)  # A client would hang on a malformed address.
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        for logger in self._levels:
            logger.setLevel(logging.CRITICAL + 1)

    def _submit(self, block: Sequence[Work[T]]) -> Any:
        return self._ask(self._client.submit, _run_block, _Block(block), pure=False)

    def _next_finished(self, finished: SimpleQueue[Any]) -> tuple[Any, list[Any]]:
        while True:
            with suppress(Empty):
                future = finished.get(timeout=PATIENCE_SECONDS)
                return future, self._ask(future.result)
            if not self._ask(self._client.nthreads) and not self._has_warned:
                log.info(f"the scheduler at {self._address} has no workers; waiting for one")
                self._has_warned = True

    def _ask(self, call: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Call the client, and turn a failure of the cluster into a `SolverError`."""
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
        with suppress(Exception):  # The scheduler may be gone already.
            self._client.close(timeout=0.3)
        for logger, level in self._levels.items():
            logger.setLevel(level)


class _Block:
    """A task's argument. It is no tuple or dataclass, since Dask would search those for tasks."""

    def __init__(self, works: Sequence[Work[Any]]) -> None:
        self.works = works


class _RemoteExecutor(LocalExecutor):
    """A local executor on a Dask worker, with its own copy of the plug-ins' files."""

    def __init__(self) -> None:
        super().__init__()
        self._resources = ExitStack()
        self._folder = self._resources.enter_context(scratch_folder())
        self._jobs: dict[Job, Job] = {}

    def local(self, job: Job) -> Job:
        """Return the client's job with its plug-ins written to this host's disk."""
        if job not in self._jobs:
            root = self._folder / str(len(self._jobs)) / SHIPPED
            extensions = pickle.loads(job.snapshot).moved(root)
            self._jobs[job] = job._replace(snapshot=pickle.dumps(extensions))
        return self._jobs[job]

    def close(self) -> None:
        super().close()
        self._resources.close()


def _run_block(block: _Block) -> list[Any]:
    from distributed import get_worker

    worker = get_worker()
    task, done = worker.state.tasks[worker.get_current_task()], threading.Event()

    def cancel_if_unwanted() -> None:
        while not done.wait(0.1):
            if task.state == "cancelled":  # The client has gone, or its scheduler.
                executor.cancel()

    executor = _take_executor()
    threading.Thread(target=cancel_if_unwanted, daemon=True).start()
    try:
        values = list(
            executor.run([[Work(executor.local(job), action) for job, action in block.works]])
        )
    except BaseException:
        executor.close()
        raise
    finally:
        done.set()
    timer = threading.Timer(IDLE_SECONDS, _close_if_idle, [executor])
    timer.daemon = True
    with _lock:
        _idle[executor] = timer
    timer.start()
    return values


def _take_executor() -> _RemoteExecutor:
    with _lock:
        if not _idle:
            return _RemoteExecutor()
        executor, timer = _idle.popitem()
    timer.cancel()
    return executor


def _close_if_idle(executor: _RemoteExecutor) -> None:
    with _lock:
        was_idle = _idle.pop(executor, None)
    if was_idle:
        executor.close()
