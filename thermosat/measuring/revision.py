"""A revision is the code to be measured, and a subject is one configuration in one revision."""

import pickle
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from thermosat import entry_point
from thermosat.measuring.inputs import Code, Inputs
from thermosat.measuring.records import ConfigRecord, validated
from thermosat.measuring.runner import Job, harness_call
from thermosat.solving.config import configure
from thermosat.solving.extensions import Extensions, Plugin
from thermosat.solving.registry import registry_for
from thermosat.support.errors import InputError
from thermosat.support.files import PACKAGE, bundled
from thermosat.support.limits import Call, Launch, Worker

_OWN_FOLDERS = PACKAGE, bundled("encodings")


class Description(Struct, frozen=True):
    """What a revision says about one of its configurations before any run.

    Attributes:
        methods: Its own method, and the built-in ones that it is expected to call.
        imports: What its worker will import. Configurations that agree in this share a worker.
        snapshot: The plug-ins, of which that worker loads only those that it needs.
    """

    record: ConfigRecord
    solver_version: str = ""
    counts_conflicts: bool = False
    has_budgets: bool = False
    is_encoding: bool = True
    is_complete: bool = True
    methods: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    snapshot: bytes = b""


class Refusal(Struct, frozen=True):
    """Why a revision cannot run a configuration."""

    message: str
    missing_library: bool


class Described(Struct, frozen=True):
    """A revision's answer to a list of configurations. Release 0.3.0 gives no `configs`."""

    configs: list[Description] | None = None
    refused: dict[str, Refusal] = {}


@dataclass(eq=False)
class Revision:
    """The running thermosat with a user's plug-ins, or else a copy of a repository's files.

    Attributes:
        name: What messages call it.
        job: How to start a worker on it, with all its plug-ins and as yet no configuration.
        folders: Where the code lies that the profiler tells apart.
        commit: Its commit, or "" for the working tree.
        tag: What follows a configuration's label in its runs, such as `#main`.
    """

    name: str
    job: Job
    inputs: Inputs
    folders: list[Path]
    commit: str = ""
    tag: str = ""

    @classmethod
    def running(
        cls, plugins: Iterable[Plugin] = (), solvers: Mapping[str, str] | None = None
    ) -> "Revision":
        """Return the revision that this process runs, with a snapshot of these plug-ins."""
        extensions = Extensions.read(plugins, solvers)
        folders = [Path(plugin.folder) for plugin in extensions.plugins]
        return cls(
            name="the working tree",
            job=Job(labels=(), snapshot=pickle.dumps(extensions), solvers=extensions.solvers),
            inputs=Inputs(Path.cwd(), extensions.plugins),
            folders=[*folders, *_OWN_FOLDERS],
        )

    @property
    def roots(self) -> list[Path]:
        """The folders that the names of profiled files are relative to."""
        return [folder.parent if folder in _OWN_FOLDERS else folder for folder in self.folders]

    @property
    def plugins(self) -> list[Plugin]:
        if self.job.snapshot:
            return list(pickle.loads(self.job.snapshot).plugins)
        return list(self.job.plugins)

    @property
    def launch(self) -> Launch | None:
        return self.job.launch

    def resolve(
        self, configs: Sequence[str], with_plugins: bool = False, with_solvers: Collection[str] = ()
    ) -> list[Description]:
        """Return what `describe` finds, or raise an `InputError` if anything is refused."""
        described = self.describe(configs, with_plugins, with_solvers)
        if described.configs is None:
            raise InputError(f"{self.name} has an older thermosat; run the command with that one")
        if refusals := list(described.refused.values()):
            raise InputError(refusals[0].message)
        return described.configs

    def describe(
        self, configs: Sequence[str], with_plugins: bool = False, with_solvers: Collection[str] = ()
    ) -> Described:
        """Resolve configurations or sweeps, as the entry point's `describe` does.

        `with_plugins` adds a configuration for each plug-in's method and each of `with_solvers`.
        """
        added = list(with_solvers) if with_plugins else None  # As the entry point takes the two.
        job = self.job.to_data() | {"configs": list(configs), "added": added}
        if self.launch is None:
            return validated(entry_point.describe(job), Described)
        with Worker(harness_call("describe", job), self.launch) as worker:
            return validated(worker.setup.value, Described)

    def installed_versions(self) -> dict[str, str]:
        """Return the version of each distribution that its Python has."""
        with Worker(harness_call("installed_versions"), self.launch) as worker:
            return dict(worker.setup.value)


class Subject(NamedTuple):
    """One configuration in one revision, ready to be measured.

    Attributes:
        label: The configuration as its revision knows it. That in `record` has the revision's tag.
        command: For the cost of starting up, the command to measure.
    """

    label: str
    revision: Revision
    description: Description
    record: ConfigRecord
    job: Job
    code: Code
    command: tuple[str, ...] = ()

    def probe(self, function: Callable[..., object], *arguments: object) -> Call:
        """Return a call that gives the function this `Config`, as its worker resolves it."""
        return Call(_with_config, [function, self.job.snapshot, self.label, *arguments])


def _with_config(
    function: Callable[..., object], snapshot: bytes, label: str, *arguments: object
) -> object:
    return function(configure(label, registry_for(pickle.loads(snapshot))), *arguments)
