"""The same runners on a Dask cluster.

Dask cannot kill a task, so a task only drives a `Runner`, whose processes can be killed. A task is
a whole block, which keeps a puzzle's configurations on one host. If a host dies, Dask sends its
blocks elsewhere; the client alone writes records, so each is written once.
"""

import threading
from collections.abc import Iterator, Sequence
from itertools import islice

from thermosat.benchmarking.plan import Task, describe
from thermosat.benchmarking.runner import Job, Run, Runner
from thermosat.errors import InputError, SolverError, needs_extra
from thermosat.solving.config import configure
from thermosat.solving.registry import registry_for

_IN_FLIGHT = 2000
_IDLE_SECONDS = 3  # The client may die without a word, so an idle runner closes itself.

_idle: dict[Runner, tuple[Job, threading.Timer]] = {}
_lock = threading.Lock()


def run_on_cluster(job: Job, blocks: Sequence[Sequence[Task]], address: str) -> Iterator[Run]:
    try:
        from distributed import Client, as_completed
        from distributed.comm import get_address_host_port
    except ImportError:
        raise needs_extra("--scheduler", "dask") from None
    try:
        get_address_host_port(address)  # A client would hang on a malformed one.
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        # Dask would look inside tuples and lists for tasks of its own; it leaves a _Parcel be.
        futures = (client.submit(_run_block, _Parcel(job, block), pure=False) for block in blocks)
        in_flight = as_completed(list(islice(futures, _IN_FLIGHT)), loop=client.loop)
        for future in in_flight:
            try:
                runs = future.result()
            except InputError:
                raise
            except Exception as error:
                raise SolverError(f"the cluster failed: {error!r}") from None
            yield from runs
            in_flight.update(list(islice(futures, 1)))


class _Parcel:
    def __init__(self, job: Job, tasks: Sequence[Task]) -> None:
        self.job, self.tasks = job, tasks


def _run_block(parcel: _Parcel) -> list[Run]:
    runner = _take(parcel.job)
    try:
        runs = list(map(runner.run, parcel.tasks))
    except BaseException:
        runner.worker.close()
        raise
    timer = threading.Timer(_IDLE_SECONDS, _retire, [runner])
    timer.daemon = True
    with _lock:
        _idle[runner] = parcel.job, timer
    timer.start()
    return runs


def _take(job: Job) -> Runner:
    with _lock:
        for runner, (its_job, timer) in _idle.items():
            if its_job == job:
                timer.cancel()
                del _idle[runner]
                return runner
        for label, planned in job.descriptions.items():
            config = configure(label, registry_for(job.extensions))
            if describe(config, job.settings) != planned:
                raise InputError(
                    f"a Dask worker has another version of thermosat or of {config.backend.name}"
                )
    return Runner(job)


def _retire(runner: Runner) -> None:
    with _lock:
        was_idle = _idle.pop(runner, None)
    if was_idle:
        runner.worker.close()
