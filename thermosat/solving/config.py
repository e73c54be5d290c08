"""Configurations: `ENCODING[:option=value,...][@BACKEND[:option=value,...]]`, and their sweeps."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from importlib import import_module
from itertools import product
from typing import NamedTuple

from thermosat.backends.base import Backend
from thermosat.errors import InputError, excerpt, unknown
from thermosat.formats.text import located
from thermosat.formula.base import Kind
from thermosat.options import Option, Value, resolve, spell
from thermosat.solving.declarations import PRESOLVE, Encoding
from thermosat.solving.registry import Registry

DEFAULT = "auto"


class Config(NamedTuple):
    label: str  # As the user wrote it.
    encoding: Encoding
    options: Mapping[str, Value]
    presolve: str
    backend: Backend
    backend_options: Mapping[str, Value]

    @property
    def all_options(self) -> dict[str, Value]:
        return {**self.options, PRESOLVE.name: self.presolve}

    @property
    def spec(self) -> str:
        """With every default written out."""
        left = _part(self.encoding.name, self.all_options)
        return f"{left}@{_part(self.backend.name, self.backend_options)}"

    def preload(self) -> None:
        self.backend.preload()
        for module in self.encoding.modules:
            import_module(module)


class UnusableError(InputError):
    """The encoding and the backend cannot work together, or the backend is not installed."""


def _part(name: str, options: Mapping[str, Value]) -> str:
    pairs = ",".join(f"{key}={spell(value)}" for key, value in options.items())
    return f"{name}:{pairs}" if pairs else name


def _split(part: str) -> tuple[str, dict[str, str]]:
    name, _, rest = part.partition(":")
    options = {}
    for pair in filter(str.strip, rest.split(",")):
        key, equals, value = map(str.strip, pair.partition("="))
        if not equals or key in options:
            raise InputError(f"{excerpt(pair)} is not a new option=value")
        options[key] = value
    return name.strip(), options


def formula_kind(encoding: Encoding, registry: Registry) -> Kind:
    return encoding.formula or registry.backend(_split(encoding.backend)[0]).formulas[-1]


@lru_cache(maxsize=256)
def configure(text: str, registry: Registry) -> Config:
    """Resolve one configuration, or say why it cannot work."""
    try:
        return _configure(text, registry)
    except InputError as error:
        raise type(error)(f"configuration {excerpt(text, 80)}: {error}") from None


def _configure(text: str, registry: Registry) -> Config:
    if "|" in text or "*" in text:
        raise InputError("this sweeps several configurations, and one is needed here")
    left, at, right = text.partition("@")
    name, given = _split(left)
    encoding = registry.encoding(name)
    options = resolve({**encoding.options, PRESOLVE.name: PRESOLVE}, given)
    presolve = str(options.pop(PRESOLVE.name))

    usual_name, usual_options = _split(encoding.backend)
    backend_name, backend_given = _split(right) if at else (usual_name, {})
    backend = registry.backend(backend_name)
    if backend_name == usual_name:
        backend_given = usual_options | backend_given

    kind = formula_kind(encoding, registry)
    if kind not in backend.formulas or not set(encoding.needs) <= set(backend.abilities):
        wants = " with ".join(filter(None, [f"{kind} formulas", " and ".join(encoding.needs)]))
        fitting = [
            other.name
            for other in registry.backends().values()
            if kind in other.formulas and set(encoding.needs) <= set(other.abilities)
        ]
        raise UnusableError(
            f"{name} needs {wants}, which {backend_name} does not take; "
            f"try {', '.join(fitting[:5]) or 'another encoding'}"
        )
    if not backend.available:
        raise UnusableError(f"{backend_name} is not installed: {backend.install}")
    backend_options = resolve(backend.options, backend_given)
    return Config("".join(text.split()), encoding, options, presolve, backend, backend_options)


def expand(texts: Iterable[str], registry: Registry) -> list[Config]:
    """Every configuration of these sweeps, once each.

    `a|b` takes each in turn, and `*` every choice. Under `*` for a name, pairs that cannot work
    are left out.
    """
    configs: dict[str, Config] = {}
    for text in [texts] if isinstance(texts, str) else texts:
        left, at, right = text.partition("@")
        with located(f"configuration {excerpt(text, 80)}"):
            lefts = _sweep(left, registry, of_backends=False)
            rights = _sweep(right, registry, of_backends=True) if at else [""]
        lenient = "*" in (_split(left)[0], _split(right)[0])
        found, refusal = [], None
        for encoding, backend in product(lefts, rights):
            try:
                found.append(configure(encoding + at + backend, registry))
            except UnusableError as error:
                if not lenient:
                    raise
                refusal = error
        if refusal and not found:
            raise refusal
        for config in found:
            configs.setdefault(config.spec, config)
    return list(configs.values())


def _sweep(part: str, registry: Registry, of_backends: bool) -> list[str]:
    names, given = _split(part)
    everything = registry.backends if of_backends else registry.encodings
    parts = []
    for name in everything() if names == "*" else map(str.strip, names.split("|")):
        if of_backends:
            options = registry.backend(name).options
        else:
            options = {**registry.encoding(name).options, PRESOLVE.name: PRESOLVE}
        axes = [_choices(key, value, options) for key, value in given.items()]
        parts += [_part(name, dict(zip(given, values))) for values in product(*axes)]
    return parts


def _choices(key: str, value: str, options: Mapping[str, Option]) -> list[str]:
    if key not in options:
        raise unknown("option", key, options)
    if value != "*":
        return [choice.strip() for choice in value.split("|")]
    if not options[key].choices:
        raise InputError(f"{key} has no fixed choices for * to sweep; list them, as in 1|2|3")
    return list(map(spell, options[key].choices))
