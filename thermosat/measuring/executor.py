"""The cancellable executor that carries out measurements on this machine."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from thermosat.measuring.runner import Job, Runner, start_valgrind
from thermosat.support.errors import SolverError
from thermosat.support.limits import Worker

T = TypeVar("T")


class Work(NamedTuple, Generic[T]):
    """An action to carry out on a runner that is prepared for the job."""

    job: Job
    action: Callable[[Runner], T]


class LocalExecutor:
    """Carries out up to `slots` actions at a time on this machine, and reuses idle runners.

    Work comes in blocks, each of which a cluster would keep on one host.
    """

    def __init__(self) -> None:
        self.slots = 1
        self._resources = ExitStack()  # What must outlast the runners.
        self._runners: list[Runner] = []
        self._valgrinds: dict[str, Worker] = {}  # By the interpreter.
        self._idle: defaultdict[Job, list[Runner]] = defaultdict(list)
        self._lock, self._is_cancelled = threading.Lock(), False

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(max(self.slots, 2))  # Two sides can be counted at once.

    def start(self, jobs: Iterable[Job], copies: int = 1) -> None:
        """Start runners in the background, until each of these jobs has so many idle ones."""
        for job in jobs:
            while len(self._idle[job]) < copies:
                self._idle[job].append(self._new_runner(job))

    def call(self, work: Work[T]) -> T:
        """Carry out one action in the calling thread."""
        with self._lock:
            runner = self._idle[work.job].pop(0) if self._idle[work.job] else None
        runner = runner or self._new_runner(work.job)
        value = work.action(runner)
        self._idle[work.job].append(runner)
        return value

    def run(self, blocks: Sequence[Sequence[Work[T]]]) -> Iterator[tuple[Work[T], T]]:
        """Yield each piece of timed work with its value, as soon as that is known."""
        works = [work for block in blocks for work in block]
        self.start({work.job for work in works}, min(self.slots, len(works)))
        for runner in self._runners:
            runner.ready()  # No import may still be going on beside a timed run.
        if self.slots > 1:
            yield from self.side_by_side([[work] for work in works])
        else:
            for work in works:
                yield work, self.call(work)

    def side_by_side(self, blocks: Sequence[Sequence[Work[T]]]) -> Iterator[tuple[Work[T], T]]:
        """Yield each piece of work with its value, and carry out several blocks at once."""
        self.start({work.job for block in blocks for work in block})
        for future in as_completed(self._threads.submit(self._call_all, b) for b in blocks):
            yield from future.result()

    def _call_all(self, works: Iterable[Work[T]]) -> list[tuple[Work[T], T]]:
        return [(work, self.call(work)) for work in works]

    def _new_runner(self, job: Job) -> Runner:
        with self._lock:
            if self._is_cancelled:
                raise SolverError("the measurements were cancelled")
            python = job.launch.python if job.launch else ""
            if job.counts and python not in self._valgrinds:
                self._valgrinds[python] = self._resources.enter_context(start_valgrind(job.launch))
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
        """Cancel what is still running, and end every process."""
        self.cancel()
        self._threads.shutdown(cancel_futures=True)
        self.retire(lambda job: True)
        self._resources.close()
