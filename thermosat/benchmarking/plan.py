"""Which runs a benchmark consists of, in what order, and what makes two runs the same."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from random import Random
from typing import Any, NamedTuple

from thermosat.benchmarking.environment import library_digest
from thermosat.benchmarking.suites import Entry, Selection
from thermosat.errors import InputError, excerpt
from thermosat.files import PathLike
from thermosat.solving.api import check_limits
from thermosat.solving.config import Config, expand
from thermosat.solving.registry import Extensions, digest, registry_for

CORE_CONFIGS = ("cardnet", "order", "native", "smt-pb", "smt-levels")
MAX_RUNS = 10**7

_SEED_STRIDE = 1_000_003  # So that nearby seeds share no shuffle.


@dataclass(frozen=True)
class Settings:
    task: str = "solve"
    timeout: float = 10.0
    memory: int = 4096
    repeats: int = 1
    seed: int = 0
    shuffle: bool = False
    certify: bool = False
    certify_timeout: float = 60.0
    drat_trim: str = ""

    def __post_init__(self) -> None:
        check_limits(self.timeout, self.memory)
        check_limits(self.certify_timeout, None)
        object.__setattr__(self, "timeout", float(self.timeout))
        if self.task not in ("solve", "unique"):
            raise InputError(f"task is solve or unique, not {excerpt(self.task)}")
        if self.repeats < 1:
            raise InputError(f"repeats is at least 1, not {self.repeats}")

    @property
    def limit(self) -> int:
        """How many solutions the task looks for."""
        return 2 if self.task == "unique" else 1


def run_seed(seed: int, repeat: int) -> int:
    """A repeat's own seed. Given as `--seed`, it makes that repeat the first."""
    return seed + repeat * _SEED_STRIDE


class Task(NamedTuple):
    entry: Entry
    label: str
    repeat: int
    key: str


def describe(config: Config, settings: Settings) -> dict[str, Any]:
    """A configuration as results record it.

    `code` changes with any source or solver behind it; `setup` also with options and limits.
    """
    encoding = config.encoding
    if encoding.is_strategy:
        encoding = registry_for(Extensions()).encoding(encoding.builds_on)
    code = digest(repr((encoding.source, config.backend.version, library_digest())))
    limits = {name: value for name, value in asdict(settings).items() if name != "repeats"}
    return {
        "config": config.label,
        "spec": config.spec,
        "encoding": config.encoding.name,
        "options": config.all_options,
        "backend": config.backend.name,
        "backend_options": dict(config.backend_options),
        "portfolio": config.encoding.is_portfolio,
        "code": code,
        "setup": digest(repr((code, config.spec, limits))),
    }


@dataclass(frozen=True)
class Plan:
    entries: Sequence[Entry]
    configs: Sequence[Config]
    extensions: Extensions
    settings: Settings
    shard: tuple[int, int] = (1, 1)

    @classmethod
    def make(
        cls,
        selection: Selection,
        configs: Iterable[str] = (),
        plugins: Iterable[PathLike] = (),
        solvers: Mapping[str, str] | None = None,
        shard: tuple[int, int] = (1, 1),
        fallbacks: Mapping[str, Any] | None = None,
        **overrides: Any,
    ) -> "Plan":
        """An override that is None leaves the suite's value, else the fallback or the default."""
        if not 1 <= shard[0] <= shard[1]:
            raise InputError(f"shard {shard[0]}/{shard[1]} does not exist; shards count from 1")
        given = {name: value for name, value in overrides.items() if value is not None}
        settings = Settings(**dict(fallbacks or {}) | selection.settings | given)
        extensions = Extensions.read(
            [*selection.plugins, *plugins], selection.solvers | dict(solvers or {})
        )
        registry = registry_for(extensions)
        usual = [*(selection.configs or CORE_CONFIGS), *registry.added]
        usual += [f"order@{name}" for name in solvers or ()]
        resolved = expand(configs or usual, registry)
        if len(selection.entries) * len(resolved) * settings.repeats > MAX_RUNS:
            raise InputError(f"the plan has more than {MAX_RUNS:,} runs")
        return cls(selection.entries, resolved, extensions, settings, shard)

    @cached_property
    def descriptions(self) -> dict[str, dict[str, Any]]:
        return {config.label: describe(config, self.settings) for config in self.configs}

    def blocks(self) -> list[list[Task]]:
        """This shard's runs. A block is every configuration on one puzzle and repeat.

        Drift in the machine then hits all configurations alike, and a block never spans hosts.
        """
        rng = Random(self.settings.seed)
        entries = sorted(self.entries, key=lambda entry: entry.puzzle.id)
        pairs = [(entry, repeat) for entry in entries for repeat in range(self.settings.repeats)]
        rng.shuffle(pairs)
        setups = [(label, about["setup"]) for label, about in self.descriptions.items()]
        return [
            [
                Task(entry, label, repeat, digest(f"{setup} {entry.puzzle.id} {repeat}"))
                for label, setup in rng.sample(setups, len(setups))
            ]
            for entry, repeat in pairs[self.shard[0] - 1 :: self.shard[1]]
        ]


def command_line(
    sources: Iterable[str],
    specs: Iterable[str],
    settings: Mapping[str, Any],
    plugins: Iterable[str],
    solvers: Mapping[str, str],
    filter: str | None,
) -> str:
    """The shell command that asks for exactly this."""
    words = ["thermosat", "bench", *[f"./{s}" if s[:1] == "-" and s[1:] else s for s in sources]]
    words += [f"--filter={filter}"] if filter else []
    words += [f"--plugin={path}" for path in plugins]
    words += [f"--solver={name}={command}" for name, command in solvers.items()]
    words += [f"--config={spec}" for spec in specs]
    for name, value in settings.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, bool):
            words += [flag] if value else ["--no-" + name]
        elif settings.get("certify") or name not in ("certify_timeout", "drat_trim"):
            words += [f"{flag}={value}"] if value != "" else []
    return shlex.join(words)
