"""The cancellable executor that carries out all measurements, and its local form."""

import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import islice
from queue import SimpleQueue
from typing import Any, Generic, NamedTuple, TypeVar

from thermosat.measuring.runner import Job, Runner, start_valgrind
from thermosat.support.errors import SolverError
from thermosat.support.limits import Worker

T = TypeVar("T")

MAX_IN_FLIGHT = 2000  # Blocks that are submitted at once. It bounds the memory of a large plan.


class Work(NamedTuple, Generic[T]):
    """An action to carry out on a runner that is prepared for the job."""

    job: Job
    action: Callable[[Runner], T]


class Executor(ABC):
    """Carries out blocks of work. A block is never split between hosts."""

    def run(self, blocks: Sequence[Sequence[Work[T]]]) -> Iterator[T]:
        """Yield the value of each action as soon as it is known."""
        finished: SimpleQueue[Any] = SimpleQueue()
        waiting, in_flight = iter(blocks), set[Any]()
        while True:
            for block in islice(waiting, MAX_IN_FLIGHT - len(in_flight)):
                in_flight.add(future := self._submit(block))
                future.add_done_callback(finished.put)
            if not in_flight:
                return
            future, values = self._next_finished(finished)
            in_flight.remove(future)
            yield from values

    @abstractmethod
    def _submit(self, block: Sequence[Work[T]]) -> Any:
        """Start a block, and return a future for the list of its values."""

    def _next_finished(self, finished: SimpleQueue[Any]) -> tuple[Any, list[Any]]:
        future = finished.get()
        return future, future.result()

    @abstractmethod
    def close(self) -> None:
        """Cancel what is still running, and end every process."""


class LocalExecutor(Executor):
    """Carries out up to `slots` actions at a time on this machine, and reuses idle runners."""

    def __init__(self) -> None:
        self.slots = 1
        self._runners: list[Runner] = []
        self._valgrinds: dict[str, Worker] = {}  # By the interpreter.
        self._idle: defaultdict[Job, list[Runner]] = defaultdict(list)
        self._lock, self._is_cancelled = threading.Lock(), False

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(max(self.slots, 2))  # Two sides can be counted at once.

    def start(self, jobs: Iterable[Job], copies: int = 1) -> list[Runner]:
        """Start runners for these jobs in the background, and return the new ones."""
        new = [self._new(job) for job in jobs for _ in range(copies - len(self._idle[job]))]
        for runner in new:
            self._idle[runner.job].append(runner)
        return new

    def call(self, work: Work[T]) -> T:
        """Carry out one action in the calling thread."""
        with self._lock:
            runner = self._idle[work.job].pop(0) if self._idle[work.job] else None
        runner = runner or self._new(work.job)
        value = work.action(runner)
        self._idle[work.job].append(runner)
        return value

    def side_by_side(self, works: Sequence[Work[T]]) -> Iterator[T]:
        """Yield the values of work that feels no load, with one runner for each job at a time."""
        jobs = dict.fromkeys(work.job for work in works)
        self.start(jobs)
        return super().run([[work for work in works if work.job == job] for job in jobs])

    def run(self, blocks: Sequence[Sequence[Work[T]]]) -> Iterator[T]:
        works = [work for block in blocks for work in block]
        self.start({work.job for work in works}, min(self.slots, len(works)))
        for runner in self._runners:
            runner.ready()  # No import may still be going on beside a timed run.
        if self.slots > 1:
            yield from super().run([[work] for work in works])
        else:
            for work in works:
                yield self.call(work)

    def _submit(self, block: Sequence[Work[T]]) -> Any:
        return self._threads.submit(lambda: list(map(self.call, block)))

    def _new(self, job: Job) -> Runner:
        with self._lock:
            if self._is_cancelled:
                raise SolverError("the measurements were cancelled")
            python = job.launch.python if job.launch else ""
            if job.counts and python not in self._valgrinds:
                self._valgrinds[python] = start_valgrind(job.launch)
            self._runners.append(Runner(job, self._valgrinds[python] if job.counts else None))
            return self._runners[-1]

    def retire(self, is_finished: Callable[[Job], bool]) -> None:
        """End the processes of the jobs that will not be needed again."""
        for runner in [runner for runner in self._runners if is_finished(runner.job)]:
            runner.worker.close()
            self._runners.remove(runner)
            self._idle.pop(runner.job, None)

    def cancel(self) -> None:
        """End all processes, from any thread. An action in progress raises `SolverError`."""
        with self._lock:
            self._is_cancelled = True
        for runner in self._runners:
            runner.worker.interrupt()

    def close(self) -> None:
        self.cancel()
        self._threads.shutdown(cancel_futures=True)
        self.retire(lambda job: True)
        while self._valgrinds:
            self._valgrinds.popitem()[1].close()
