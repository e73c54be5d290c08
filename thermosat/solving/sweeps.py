"""From sweeps such as `order:sum=*@cadical195|glucose4` to their configurations."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product

from thermosat.backends.base import Backend
from thermosat.errors import InputError, excerpt, located, unknown
from thermosat.options import Option, spell
from thermosat.solving.config import (
    Config,
    UnusableError,
    best_route,
    configure,
    formula_kinds,
    join,
    lowering_options,
    split,
)
from thermosat.solving.declarations import PRESOLVE, Method
from thermosat.solving.registry import Registry


def expand(texts: Iterable[str], registry: Registry, installed: bool = True) -> list[Config]:
    """Every configuration of these sweeps, once each.

    `a|b` takes each in turn, and `*` every choice. Under `*` for a name, pairs that cannot work or
    that need a lowering are left out.
    """
    configs: dict[str, Config] = {}
    for text in [texts] if isinstance(texts, str) else texts:
        with located(f"configuration {excerpt(text, 80)}"):
            labels = list(_labels(text, registry))
            if not labels:
                raise InputError("no backend takes its formula as it is; name one")
        lenient = "*" in [split(part)[0] for part in text.split("@")]
        found, refusal = [], None
        for label in labels:
            try:
                found.append(configure(label, registry, installed))
            except UnusableError as error:
                if not lenient:
                    raise
                refusal = error
        if refusal and not found:
            raise refusal
        for config in found:
            configs.setdefault(config.spec, config)
    return list(configs.values())


def _labels(text: str, registry: Registry) -> Iterator[str]:
    left, at, right = text.partition("@")
    (methods, given), (backends, backend_given) = split(left), split(right)
    for name in registry.methods() if methods == "*" else methods.split("|"):
        method = registry.method(name.strip())
        lefts = _parts(method.name, given, {**method.options, PRESOLVE.name: PRESOLVE})
        rights, kinds = [] if at else [""], formula_kinds(method, registry)
        for other in (
            (registry.backends() if backends == "*" else backends.split("|")) if at else ()
        ):
            backend = registry.backend(other.strip())
            if (
                "*" not in (methods, backends)
                or len(best_route(method.formulas or kinds[:1], backend) or ()) == 1
            ):
                options = lowering_options(kinds, backend) | backend.options
                rights += _parts(backend.name, backend_given, options)
        yield from (at.join(pair) for pair in product(lefts, rights))


def _parts(name: str, given: Mapping[str, str], options: Mapping[str, Option]) -> list[str]:
    axes = [_choices(key, value, options) for key, value in given.items()]
    return [join(name, dict(zip(given, values))) for values in product(*axes)]


def _choices(key: str, value: str, options: Mapping[str, Option]) -> list[str]:
    if key not in options:
        raise unknown("option", key, options)
    if value != "*":
        return [choice.strip() for choice in value.split("|")]
    if not options[key].choices:
        raise InputError(f"{key} has no fixed choices for * to sweep; list them, as in 1|2|3")
    return list(map(spell, options[key].choices))


def exercising(entry: Method | Backend) -> list[str]:
    """Configurations that put a user's method, or each side of their backend, to work."""
    if isinstance(entry, Method):
        return [entry.name]
    return [f"{_TYPICAL[kind]}@{entry.name}" for kind in entry.lowered_to or entry.formulas]


_TYPICAL = {
    "cnf": "order",
    "cnf+cardinality": "native",
    "smt": "smt-levels",
    "smt+pb": "smt-pb",
    "linear": "mip",
    "integer": "cp",
    "asp": "asp",
}
