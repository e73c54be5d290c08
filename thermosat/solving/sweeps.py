"""Expanding a sweep such as `order:sum=*@cadical195|glucose4` into its configurations."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from math import prod
from typing import NamedTuple

from thermosat.backends.base import Backend
from thermosat.solving.config import (
    CORES,
    Config,
    UnusableError,
    configure,
    formula_kinds,
    join,
    lowering_options,
    split,
)
from thermosat.solving.declarations import PRESOLVE, Method
from thermosat.solving.registry import Registry
from thermosat.support.errors import InputError, excerpt, located, unknown
from thermosat.support.lists import listed
from thermosat.support.options import Option, spell

# Planning takes a few milliseconds for each configuration, so a sweep of this size is planned
# within a minute. It is far more than can be raced or ranked in practice.
MAX_CONFIGS = 10_000


# The built-in encoding that represents each kind of formula.
_TYPICAL = {
    "cnf": "order",
    "cnf+cardinality": "native",
    "cnf+propagator": "lazy",
    "smt": "smt-levels",
    "smt+pb": "smt-pb",
    "linear": "mip",
    "integer": "cp",
    "asp": "asp",
    "none": "local",
}


def expand(texts: Iterable[str], registry: Registry, installed: bool = True) -> list[Config]:
    """Return every configuration of these sweeps, once each.

    `a|b` takes each value in turn, and `*` takes every choice. Where `*` stands for a method or a
    backend, pairs that cannot work or that need a lowering are left out.

    Args:
        texts: Configurations, which may be sweeps.
        registry: The methods and backends to choose from.
        installed: Whether each backend must be installed. Exporting does not need that.

    Raises:
        InputError: A configuration is invalid, or a sweep has over `MAX_CONFIGS` combinations.
    """
    configs: dict[str, Config] = {}
    for text in listed(texts):
        with located(f"configuration {excerpt(text, limit=80)}"):
            labels = _labels(text, registry)
        has_wildcard = "*" in [name for name, _ in map(split, text.split("@"))]
        found, refusal = [], None
        for label in labels:
            try:
                found.append(configure(label, registry, installed))
            except UnusableError as error:
                if not has_wildcard:
                    raise
                refusal = error
        if refusal and not found:
            raise refusal
        for config in found:
            configs.setdefault(config.spec, config)
    return list(configs.values())


def _labels(text: str, registry: Registry) -> list[str]:
    """Return the text of each combination. They are counted before any of them is built."""
    grids = list(_grids(text, registry))
    count = sum(method.size * sum(each.size for each in backends) for method, backends in grids)
    if not count:
        raise InputError("no backend takes its formula as it is; name one")
    if count > MAX_CONFIGS:
        raise InputError(
            f"the sweep has {count:,} combinations, and the limit is {MAX_CONFIGS:,}; "
            "sweep fewer options at a time"
        )
    separator = "@" if "@" in text else ""
    return [
        separator.join(pair)
        for method, backends in grids
        if backends
        for pair in product(method.labels(), [label for b in backends for label in b.labels()])
    ]


class _Grid(NamedTuple):
    """A method or a backend, with the values to try for each of its options."""

    name: str
    values: Mapping[str, list[str]]

    @property
    def size(self) -> int:
        return prod(map(len, self.values.values()))

    def labels(self) -> list[str]:
        combinations = product(*self.values.values())
        return [join(self.name, dict(zip(self.values, chosen))) for chosen in combinations]


def _grids(text: str, registry: Registry) -> Iterator[tuple[_Grid, list[_Grid]]]:
    """Yield each method of a sweep, together with the backends to pair it with."""
    method_text, names_backend, backend_text = text.partition("@")
    (methods, method_given), (backends, backend_given) = split(method_text), split(backend_text)
    has_wildcard = "*" in (methods, backends)
    for name in registry.methods() if methods == "*" else methods.split("|"):
        method = registry.method(name.strip())
        known = {**method.options, PRESOLVE.name: PRESOLVE}
        if CORES in method_given:  # A method without this option passes it on to its backend.
            known.setdefault(CORES, Option(CORES, default=None))
        method_grid = _grid(method.name, method_given, known)
        if not names_backend:
            yield method_grid, [_Grid("", {})]  # The method's default backend.
            continue
        kinds, backend_grids = formula_kinds(method, registry), []
        # A method that declares no kinds gets all of its default backend's. Trust only the first.
        trusted_kinds = method.formulas or [kinds[0]]
        for backend_name in registry.backends() if backends == "*" else backends.split("|"):
            backend = registry.backend(backend_name.strip())
            needs_no_lowering = any(backend.route(kind) == [kind] for kind in trusted_kinds)
            if needs_no_lowering or not has_wildcard:
                options = lowering_options(kinds, backend) | backend.options
                backend_grids.append(_grid(backend.name, backend_given, options))
        yield method_grid, backend_grids


def _grid(name: str, given: Mapping[str, str], options: Mapping[str, Option]) -> _Grid:
    with located(name):  # In `a|b:option=value`, the option applies to both names.
        return _Grid(name, {key: _choices(key, value, options) for key, value in given.items()})


def _choices(key: str, value: str, options: Mapping[str, Option]) -> list[str]:
    if key not in options:
        raise unknown("option", key, options)
    if value != "*":
        return [choice.strip() for choice in value.split("|")]
    if not options[key].choices:
        raise InputError(f"{key} has no fixed choices for * to sweep; list them, as in 1|2|3")
    return list(map(spell, options[key].choices))


def exercising(entry: Method | Backend) -> list[str]:
    """Return configurations that use a method, or each kind of formula that a backend takes."""
    if isinstance(entry, Method):
        return [entry.name]
    return [f"{_TYPICAL[kind]}@{entry.name}" for kind in entry.lowered_to or entry.formulas]
