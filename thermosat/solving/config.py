"""Configurations: `METHOD[:option=value,...][@BACKEND[:option=value,...]]`."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from thermosat.backends.base import Backend
from thermosat.formula.base import Kind
from thermosat.formula.kinds import KINDS, Route, options_along
from thermosat.puzzle import Board, Puzzle
from thermosat.solving.declarations import PRESOLVE, Method
from thermosat.solving.encoder import Problem, run_encoder
from thermosat.solving.extensions import Configuration, Extensions, Plugin, with_functions
from thermosat.solving.registry import Registry, registry_for
from thermosat.support.errors import InputError, excerpt, located, plural
from thermosat.support.kernels import NO_NUMBA, Kernel
from thermosat.support.options import Option, Value, resolve, spell

DEFAULT = "auto"
CORES = "cores"  # The option by which a method or a backend declares that it uses several.


class Config(NamedTuple):
    """A method and a backend that can work together, with a value for each of their options."""

    label: str  # As the user wrote it.
    method: Method
    options: Mapping[str, Value]
    presolve: str
    target: "Target"
    registry: Registry

    @property
    def backend(self) -> Backend:
        return self.target.backend

    @property
    def cores(self) -> int:
        """How many cores a run uses, as the method's or the backend's option `cores` says."""
        own = self.options.get(CORES)
        return max(own if isinstance(own, int) else 1, self.target.cores)

    @property
    def is_built_in(self) -> bool:
        """Whether both the method and the backend are thermosat's own."""
        return self.registry.is_built_in(self.method) and self.registry.is_built_in(self.backend)

    @property
    def scope(self) -> Registry:
        """Where the method looks names up. A built-in one never gets a plug-in in their place."""
        is_built_in = self.registry.is_built_in(self.method)
        return registry_for(Extensions()) if is_built_in else self.registry

    @property
    def all_options(self) -> dict[str, Value]:
        return {**self.options, PRESOLVE.name: self.presolve}

    @property
    def backend_options(self) -> dict[str, Value]:
        return {**self.target.options, **self.target.lowering}

    @property
    def spec(self) -> str:
        """The text of the configuration, with every default written out."""
        left = join(self.method.name, self.all_options)
        return f"{left}@{join(self.backend.name, self.backend_options)}"

    def settled(self, puzzle: Puzzle, board: Board) -> Board | None:
        """Return the cells that the board and presolve decide, or None on a contradiction."""
        if self.presolve == "off":
            return board
        from thermosat.puzzle.logic.bounds import settle

        return settle(puzzle, self.presolve, board)

    def problem(self, puzzle: Puzzle, settled: Board | None = None) -> Problem:
        """Return an encoding's formula before any lowering, with these cells fixed."""
        encoded = run_encoder(self.scope, self.method.name, puzzle, self.options)
        encoded.formula.recount()
        return Problem.of(encoded, puzzle, settled or {})

    def __reduce__(self) -> tuple[object, ...]:
        return configure, (self.label, self.registry)  # Another process resolves it again.


class Target(NamedTuple):
    """A backend, with its own options and those of the lowering that leads to it."""

    backend: Backend
    options: Mapping[str, Value]
    lowering: Mapping[str, Value]

    @property
    def cores(self) -> int:
        """How many cores the solver uses."""
        cores = self.options.get(CORES)
        return max(1, cores) if isinstance(cores, int) else 1

    def lowered(self, problem: Problem) -> Problem:
        """Return the problem as the backend takes it, or unchanged if no lowering leads there."""
        return problem.lowered(self.backend.route(problem.formula.kind) or [], self.lowering)


class UnusableError(InputError):
    """The method and the backend cannot work together."""


class NotInstalledError(UnusableError):
    """The backend's library is not installed."""


def configured(
    config: Configuration = DEFAULT,
    plugins: Iterable[Plugin] = (),
    solvers: Mapping[str, str] | None = None,
    installed: bool = True,
) -> Config:
    """Resolve a configuration as a caller gives it, with its plug-ins and solver programs."""
    [label], all_plugins = with_functions([config], plugins)
    return configure(label, registry_for(Extensions.read(all_plugins, solvers)), installed)


@lru_cache(maxsize=1024)
def configure(text: str, registry: Registry, installed: bool = True) -> Config:
    """Resolve one configuration, or say why it cannot work. Exporting needs nothing `installed`."""
    with located(f"configuration {excerpt(text, limit=80)}"):
        config = _configure(text, registry)
        if installed:
            _check_backend(config)
        return config


def _configure(text: str, registry: Registry) -> Config:
    if "|" in text or "*" in text:
        raise InputError("this sweeps several configurations, and one is needed here")
    method_text, names_backend, backend_text = text.partition("@")
    name, given = split(method_text)
    method = registry.method(name)
    # A method with no such option passes it on: `asp:cores=2` is `asp@clingo:cores=2`.
    backend_cores = None if CORES in method.options else given.pop(CORES, None)
    options = resolve({**method.options, PRESOLVE.name: PRESOLVE}, given)
    presolve = str(options.pop(PRESOLVE.name))

    default_name, default_options = split(method.backend)
    backend_name, backend_given = split(backend_text) if names_backend else (default_name, {})
    backend = registry.backend(backend_name)
    if backend_name == default_name:
        backend_given = default_options | backend_given
    if backend_cores is not None:
        backend_given = _with_cores(backend, backend_given, backend_cores)

    kinds = formula_kinds(method, registry)

    def fits(other: Backend) -> bool:
        return bool(best_route(kinds, other)) and set(method.needs) <= set(other.abilities)

    if not fits(backend):
        if kinds == ["none"]:
            raise UnusableError(f"{name} uses no solver, so it takes no backend")
        with_abilities = f" with {' and '.join(method.needs)}" if method.needs else ""
        fitting = [other.name for other in registry.backends().values() if fits(other)]
        raise UnusableError(
            f"{name} needs {kinds[0]} formulas{with_abilities}, "
            f"which {backend_name} does not take; "
            f"try {', '.join(fitting[:5]) or 'another encoding'}"
        )
    target = aim(backend, backend_given, kinds)
    for ability, reason in backend.disabled(target.options).items():
        if ability in method.needs:
            raise UnusableError(f"{name} needs {ability}, but {reason}")
    if target.cores > 1 and kinds[0] == "cnf+propagator":
        raise UnusableError(f"{name} has propagators written in Python, which run on one core")
    return Config("".join(text.split()), method, options, presolve, target, registry)


def _with_cores(backend: Backend, given: dict[str, str], cores: str) -> dict[str, str]:
    if CORES not in backend.options:
        raise UnusableError(f"{backend.name} runs on one core, so there is no option {CORES}")
    if CORES in given:
        raise InputError(f"{CORES} is given twice")
    return given | {CORES: cores}


def _check_backend(config: Config) -> None:
    """Raise `UnusableError` if the backend is missing, or objects to a sample formula."""
    backend, objection = config.backend, None
    if not backend.available:
        raise NotInstalledError(f"{backend.name} is not installed: {backend.install}")
    if config.method.kernels and not Kernel.can_compile():
        raise UnusableError(NO_NUMBA)
    why_no_hints = backend.disabled(config.target.options).get("hints")
    if (backend.objection or why_no_hints) and config.method.encoder:
        sample = Puzzle([2, None], [1, 1, 1], [[(0, 0), (0, 2)], [(1, 2), (1, 0)]])
        with suppress(Exception):  # A fault of the encoding is for a run to report.
            formula = config.target.lowered(config.problem(sample)).formula
            if why_no_hints and formula.hints:
                objection = f"hints, but {why_no_hints}"
            elif backend.objection and (feature := backend.objection(formula)):
                objection = f"{feature}, which {backend.name} does not take"
    if objection:
        raise UnusableError(f"{config.method.name} needs {objection}")


def incomplete_refusal(label: str) -> str:
    """Return why an incomplete method cannot be used for a task that needs every solution."""
    return f"{label} is incomplete: it can find a solution, but cannot show that there is no other"


def join(name: str, options: Mapping[str, Value]) -> str:
    pairs = ",".join(f"{key}={spell(value)}" for key, value in options.items())
    return f"{name}:{pairs}" if pairs else name


def split(part: str) -> tuple[str, dict[str, str]]:
    """Return the name and the options on one side of a configuration's `@`.

    >>> split("order:sum=totalizer")
    ('order', {'sum': 'totalizer'})
    """
    name, _, rest = part.partition(":")
    options = {}
    for pair in filter(str.strip, rest.split(",")):
        key, equals, value = map(str.strip, pair.partition("="))
        if not equals or key in options:
            raise InputError(f"{excerpt(pair)} is not a new option=value")
        options[key] = value
    return name.strip(), options


def formula_kinds(method: Method, registry: Registry) -> list[Kind]:
    """Return the kinds of formula that the method may make, the likeliest first.

    If it declares none, they are those that its default backend takes.
    """
    if method.formulas:
        return list(method.formulas)
    default_backend, _ = split(method.backend)
    taken = registry.backend(default_backend).formulas
    # Propagators are never assumed, or every CaDiCaL encoding would seem to run on clingo too.
    taken = [kind for kind in taken if kind != "cnf+propagator"] or taken
    # A kind gives way to its extension if that is taken too, as `cnf` to `cnf+cardinality`.
    widened = {KINDS[kind].extends: kind for kind in taken}
    return list(dict.fromkeys(widened.get(kind, kind) for kind in taken))


def best_route(kinds: Sequence[Kind], backend: Backend) -> Route | None:
    return min((way for way in map(backend.route, kinds) if way), key=len, default=None)


def lowering_options(kinds: list[Kind], backend: Backend) -> dict[str, Option]:
    return options_along(best_route(kinds, backend) or [])


def aim(backend: Backend, given: Mapping[str, str], kinds: list[Kind]) -> Target:
    """Return the backend as a target, and divide the given options between it and the lowering."""
    own = backend.options
    values = resolve(lowering_options(kinds, backend) | own, given)
    lowering = {name: value for name, value in values.items() if name not in own}
    return Target(backend, {name: values[name] for name in own if name in values}, lowering)


def require_cores(config: Config) -> Config:
    """Return the configuration, or raise `InputError` if it needs more cores than we may use."""
    if config.cores > 1 and config.cores > (usable := usable_cores()):
        raise InputError(
            f"{config.label} needs {config.cores} cores, "
            f"and this process has {plural(usable, 'core')}"
        )
    return config


def usable_cores() -> int:
    """Return the number of cores that this process may use, by affinity and by CPU quota."""
    has_affinity = hasattr(os, "sched_getaffinity")
    count = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return max(1, min([count, *_cpu_quotas()]))


def _cpu_quotas(
    root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> Iterator[int]:
    """Yield the whole cores that our control group, and each one above it, may use."""
    with suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            group = Path(name.lstrip("/"))
            for folder in [root / controllers / each for each in (group, *group.parents)]:
                # Version 2 has "QUOTA PERIOD" in one file, and version 1 has a file for each.
                files = [folder / n for n in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
                words = " ".join(file.read_text() for file in files if file.exists()).split()
                if words and words[0].isdigit():  # With no quota, it is "max" or -1.
                    yield int(words[0]) // int(words[1])
