"""The executor on a Dask cluster.

Dask cannot kill a task, so each task only drives a local executor, whose processes can be killed.
A task is a whole block, which keeps a puzzle's configurations on one host. If a host dies, Dask
sends its blocks elsewhere. The client alone writes records, so each is written once.
"""

import logging
import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from thermosat.measuring.executor import LocalExecutor, Work
from thermosat.measuring.inputs import SHIPPED
from thermosat.measuring.runner import Job
from thermosat.support import log
from thermosat.support.cleanup import scratch_folder
from thermosat.support.errors import InputError, SolverError, needs_extra

MAX_IN_FLIGHT = 2000  # Blocks that are submitted at once. It bounds the memory of a large plan.
IDLE_SECONDS = 3  # A client may die without notice, so an idle executor closes after this long.
PATIENCE_SECONDS = 2  # How long to wait for a result before looking whether there are workers.

# On a Dask worker, the executors that are between tasks, each with the timer that will close it.
# Popping is atomic, so an executor goes either to a task or to its timer.
_idle: dict["_RemoteExecutor", threading.Timer] = {}


class DaskExecutor(ExitStack):
    """Carries out each block as one task of the Dask scheduler at `address`."""

    def __init__(self, address: str) -> None:
        super().__init__()
        try:
            from distributed import Client
            from distributed.comm import get_address_host_port
        except ImportError:
            raise needs_extra("--scheduler", "dask") from None
        self._address, self._has_warned = address, False
        try:
            get_address_host_port(address)  # A client would hang on a malformed address.
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        # These loggers print tracebacks for failures that we report in one sentence.
        for logger in map(logging.getLogger, ["distributed", "distributed.client"]):
            self.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        self.callback(self._disconnect)

    def run(self, blocks: Sequence[Sequence[Work[Any]]]) -> Iterator[tuple[Work[Any], Any]]:
        """Yield each piece of work with its value, as soon as its block has ended."""
        finished: SimpleQueue[Any] = SimpleQueue()
        waiting, in_flight = iter(blocks), dict[Any, Sequence[Work[Any]]]()
        for _ in blocks:  # Each turn tops up the cluster, and collects one finished block.
            for block in islice(waiting, MAX_IN_FLIGHT - len(in_flight)):
                future = self._ask(self._client.submit, _run_block, _Block(block), pure=False)
                in_flight[future] = block
                future.add_done_callback(finished.put)
            future = self._next(finished)
            yield from zip(in_flight.pop(future), self._ask(future.result))

    def _next(self, finished: SimpleQueue[Any]) -> Any:
        while True:
            with suppress(Empty):
                return finished.get(timeout=PATIENCE_SECONDS)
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

    def _disconnect(self) -> None:
        with suppress(Exception):  # The scheduler may be gone already.
            self._client.close(timeout=0.3)


class _Block:
    """A task's argument. It is no tuple or dataclass, since Dask would search those for tasks."""

    def __init__(self, works: Sequence[Work[Any]]) -> None:
        self.works = works


class _RemoteExecutor(LocalExecutor):
    """A local executor on a Dask worker, with its own copy of the plug-ins' files."""

    def __init__(self) -> None:
        super().__init__()
        self._folder = self._resources.enter_context(scratch_folder())
        self._jobs: dict[Job, Job] = {}

    def local(self, job: Job) -> Job:
        """Return the client's job with its plug-ins written to this host's disk."""
        if job not in self._jobs:
            root = self._folder / str(len(self._jobs)) / SHIPPED
            extensions = pickle.loads(job.snapshot).moved(root)
            self._jobs[job] = job._replace(snapshot=pickle.dumps(extensions))
        return self._jobs[job]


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
        works = [Work(executor.local(job), action) for job, action in block.works]
        values = [value for _, value in executor.run([works])]
    except BaseException:
        executor.close()
        raise
    finally:
        done.set()
    # The next task may take the executor over, and so need not start its workers again.
    timer = threading.Timer(IDLE_SECONDS, _close_if_idle, [executor])
    timer.daemon = True
    _idle[executor] = timer
    timer.start()
    return values


def _take_executor() -> _RemoteExecutor:
    try:
        executor, timer = _idle.popitem()
    except KeyError:
        return _RemoteExecutor()
    timer.cancel()
    return executor


def _close_if_idle(executor: _RemoteExecutor) -> None:
    if _idle.pop(executor, None):
        executor.close()
