"""Typed options of methods, lowerings and backends, mostly read from a function's signature."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from types import FunctionType
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from thermosat.support.errors import InputError, excerpt, unknown

Value = bool | int | float | str
Seed = Annotated[int, 0, 2**31 - 1]  # Two numbers in an annotation are the option's bounds.

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}


class Option(NamedTuple):
    """An option of a method, lowering or backend.

    If its default is None, the solver chooses the value, and results record the option only when it
    is set.
    """

    name: str
    default: Value | None
    choices: tuple[Value, ...] = ()  # Empty when any value of the type will do.
    type: type = str
    bounds: tuple[float, float] = (-math.inf, math.inf)

    def parse(self, text: str) -> Value:
        """Return the value that `text` stands for, or raise `InputError` if it is not allowed."""
        if self.choices == (False, True) and text.lower() in _BOOLEANS:
            return self.choices[_BOOLEANS[text.lower()]]  # The choices may be 0 and 1.
        if self.choices:
            spellings = {spell(choice): choice for choice in self.choices}
            if text not in spellings:
                raise InputError(f"{self.name} is one of {self.domain}, not {excerpt(text)}")
            return spellings[text]
        if self.type is str:
            return text
        try:
            value: float = self.type(text)
        except ValueError:
            value = math.nan  # It is within no bounds.
        if not self.bounds[0] <= value <= self.bounds[1] or abs(value) == math.inf:
            raise InputError(f"{self.name} is {self.domain}, not {excerpt(text)}")
        return value

    @property
    def domain(self) -> str:
        """The allowed values, in words."""
        if self.choices:
            return "|".join(map(spell, self.choices))
        low, high = self.bounds
        within = f" from {low} to {high}" if high < math.inf else ""
        return {int: "a whole number", float: "a number", str: "text"}[self.type] + within


def spell(value: Value) -> str:
    """Return a value as it is written in a configuration."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def options_of(function: Callable[..., object], skip: Collection[str] = ()) -> dict[str, Option]:
    """Return the options that a function declares: every parameter after the first.

    An option is a bool, int, float, str or Literal. Parameters named in `skip` are left out.
    """
    parameters = _parameters(function)[1:]
    return {
        name: _option(name, default, annotation)
        for name, default, annotation in parameters
        if name not in skip
    }


def _parameters(function: Callable[..., object]) -> list[tuple[str, Any, Any]]:
    """Return the name, default and annotation of each parameter.

    A plain function is read directly, because importing `inspect` takes a tenth of the start-up
    time.
    """
    # A function with attributes may be a wrapper, whose signature is that of another.
    if isinstance(function, FunctionType) and not vars(function) and not function.__kwdefaults__:
        code, annotations = function.__code__, function.__annotations__
        names, defaults = code.co_varnames[: code.co_argcount], function.__defaults__ or ()
        if (
            len(defaults) == len(names) - 1  # Only the first parameter has no default.
            and not code.co_kwonlyargcount
            and str not in map(type, annotations.values())  # No annotation is in quotes.
        ):
            return [(n, value, annotations.get(n)) for n, value in zip(names, [None, *defaults])]
    from inspect import signature

    return [
        (p.name, p.default, p.annotation)
        for p in signature(function, eval_str=True).parameters.values()
    ]


def _option(name: str, default: object, annotation: object) -> Option:
    if default is None and type(None) in get_args(annotation):
        annotation = get_args(annotation)[0]  # The X of `X | None`.
    elif not isinstance(default, Value):
        raise InputError(f"option {name} needs a default that is a bool, int, float or str")
    assert default is None or isinstance(default, Value)
    bounds = -math.inf, math.inf
    if get_origin(annotation) is Annotated:
        annotation, *extras = get_args(annotation)
        if len(extras) == 2 and all(type(extra) in (int, float) for extra in extras):
            bounds = extras[0], extras[1]
    if get_origin(annotation) is Literal:
        if default not in (None, *get_args(annotation)):
            raise InputError(f"the default of option {name} is not one of its choices")
        return Option(name, default, choices=get_args(annotation))
    if annotation is float and default is not None:
        default = float(default)
    kind = annotation if default is None else type(default)
    if not isinstance(kind, type) or not issubclass(kind, Value):
        raise InputError(f"option {name} is not a bool, int, float or str")
    return Option(
        name, default, choices=(False, True) if kind is bool else (), type=kind, bounds=bounds
    )


def resolve(options: Mapping[str, Option], given: Mapping[str, str]) -> dict[str, Value]:
    """Return the value of every option that is given or has a default, in the options' order."""
    if unknown_names := given.keys() - options.keys():
        raise unknown("option", min(unknown_names), options)
    values = {
        name: option.parse(given[name]) if name in given else option.default
        for name, option in options.items()
    }
    return {name: value for name, value in values.items() if value is not None}


def valid_name(name: str) -> str:
    """Return the name of a method or backend, or raise `InputError` if it cannot be written."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name):
        raise InputError(f"a name is letters, digits, '.', '_' and '-', not {excerpt(name)}")
    return name
