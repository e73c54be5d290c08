"""Turning tasks into records, on this machine."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, NamedTuple

from thermosat.benchmarking.measure import STARTED, measure
from thermosat.benchmarking.plan import Plan, Settings, Task, run_seed
from thermosat.limits import Call, Failure, Worker
from thermosat.solving.api import preload
from thermosat.solving.registry import Extensions

Run = dict[str, Any]

_FIRST_WARM_UPS = 3  # A new process must also fault its pages in and specialise its bytecode.


class Job(NamedTuple):
    """The part of a plan that every run needs."""

    extensions: Extensions
    settings: Settings
    descriptions: Mapping[str, Mapping[str, Any]]

    @classmethod
    def of(cls, plan: Plan) -> "Job":
        return cls(plan.extensions, plan.settings, plan.descriptions)


class Runner:
    """One worker. It warms up before every run: what ran last has evicted the caches."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._host = platform.node()
        self._warm: set[str] = set()
        self._cannot_warm_up: set[str] = set()
        # Naming this module has the worker import it, and so `measure`, before any run.
        setup = Call(f"{__name__}:{preload.__name__}", (job.extensions, list(job.descriptions)))
        self.worker = Worker(setup)

    def run(self, task: Task) -> Run:
        puzzle, settings = task.entry.puzzle, self._job.settings
        seed = run_seed(settings.seed, task.repeat)
        outcome = self._outcome(task, seed)
        if outcome.get("certificate") == "refuted":
            outcome |= {"status": "wrong", "message": "its proof of no solution was refuted"}
        return {
            "type": "run",
            "puzzle": puzzle.name,
            **self._job.descriptions[task.label],
            "repeat": task.repeat,
            **{k: round(v, 9) if isinstance(v, float) else v for k, v in outcome.items()},
            "peak_mb": round(self.worker.peak_mb, 1),
            "memory_mb": round(max(0, self.worker.peak_mb - self.worker.base_mb), 1),
            "key": task.key,
            "puzzle_id": puzzle.id,
            "family": puzzle.family,
            "rows": puzzle.height,
            "columns": puzzle.width,
            "expect": puzzle.expect,
            "origin": task.entry.origin,
            "task": settings.task,
            "timeout": settings.timeout,
            "seed": seed,
            "host": self._host,
        }

    def _outcome(self, task: Task, seed: int) -> Run:
        extensions, settings, _ = self._job
        warm_ups = 1 if task.label in self._warm else _FIRST_WARM_UPS
        if task.label in self._cannot_warm_up:
            warm_ups = 0
        arguments = extensions, settings, task.label, task.entry.puzzle, seed, warm_ups
        news: list[Any] = []
        allowance = min(max(settings.timeout, 2), 20) + len(task.entry.puzzle.cells) / 20_000
        outcome: Run | Failure = self.worker.call(
            Call(f"{measure.__module__}:measure", arguments),
            allowance,
            settings.memory,
            news.append,
        )
        if not self.worker.is_warm:
            self._warm.clear()
        if not isinstance(outcome, Failure):
            self._warm.update([task.label] if self.worker.is_warm else [])
            return outcome
        if STARTED not in news and warm_ups:  # The run itself has not had its chance.
            self._cannot_warm_up.add(task.label)
            return self._outcome(task, seed)
        latest: Run = news[-1] if len(news) > 1 else {}
        if "certificate" in latest:
            return latest
        return {
            "status": outcome.status,
            "seconds": settings.timeout if outcome.status == "timeout" else self.worker.seconds,
            "size": latest,
            "message": outcome.message,
            **({"traceback": outcome.traceback} if outcome.traceback else {}),
        }


def run_locally(job: Job, tasks: Sequence[Task], jobs: int) -> Iterator[Run]:
    """The record of each task, as it ends."""
    runners: list[Runner] = []
    threads: list[Thread] = []
    try:
        runners.extend(Runner(job) for _ in range(min(jobs, len(tasks))))
        if len(runners) == 1:
            yield from map(runners[0].run, tasks)
            return
        waiting: SimpleQueue[Task] = SimpleQueue()
        finished: SimpleQueue[Run | Exception] = SimpleQueue()
        for task in tasks:
            waiting.put(task)
        threads += [Thread(target=_drain, args=(runner, waiting, finished)) for runner in runners]
        for thread in threads:
            thread.start()
        for _ in tasks:
            run = finished.get()
            if isinstance(run, Exception):
                raise run
            yield run
    finally:
        for runner in runners:
            runner.worker.interrupt()
        for thread in filter(Thread.is_alive, threads):
            thread.join()
        for runner in runners:
            runner.worker.close()


def _drain(
    runner: Runner, waiting: SimpleQueue[Task], finished: SimpleQueue[Run | Exception]
) -> None:
    try:
        while True:
            finished.put(runner.run(waiting.get_nowait()))
    except Empty:
        pass
    except Exception as error:
        finished.put(error)
