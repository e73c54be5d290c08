"""Typed options of encodings and backends, read from a function's signature."""

import inspect
import math
import re
from collections.abc import Callable, Collection, Mapping
from typing import Literal, NamedTuple, get_args, get_origin

from thermosat.errors import InputError, excerpt, unknown

Value = bool | int | float | str

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}


class Option(NamedTuple):
    name: str
    default: Value
    choices: tuple[Value, ...] = ()  # Empty when any value of the default's type will do.

    def parse(self, text: str) -> Value:
        if isinstance(self.default, bool) and text.lower() in _BOOLEANS:
            return _BOOLEANS[text.lower()]
        if self.choices:
            spellings = {spell(choice): choice for choice in self.choices}
            if text not in spellings:
                raise InputError(f"{self.name} is one of {self.domain}, not {excerpt(text)}")
            return spellings[text]
        try:
            value: Value = type(self.default)(text)
        except ValueError:
            value = math.nan
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError(f"{self.name} is {self.domain}, not {excerpt(text)}")
        return value

    @property
    def domain(self) -> str:
        if self.choices:
            return "|".join(map(spell, self.choices))
        return {int: "a whole number", float: "a number", str: "text"}[type(self.default)]


def spell(value: Value) -> str:
    """A value as it is written in a configuration."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def options_of(function: Callable[..., object], skip: Collection[str] = ()) -> dict[str, Option]:
    """Every parameter after the first is an option: a bool, int, float, str or Literal."""
    options = {}
    for parameter in list(inspect.signature(function, eval_str=True).parameters.values())[1:]:
        name, default, annotation = parameter.name, parameter.default, parameter.annotation
        if name in skip:
            continue
        if not isinstance(default, Value):
            raise InputError(f"option {name} needs a default that is a bool, int, float or str")
        choices = get_args(annotation) if get_origin(annotation) is Literal else ()
        if choices and default not in choices:
            raise InputError(f"the default of option {name} is not one of its choices")
        if isinstance(default, bool):
            choices = (False, True)
        options[name] = Option(name, float(default) if annotation is float else default, choices)
    return options


def resolve(options: Mapping[str, Option], given: Mapping[str, str]) -> dict[str, Value]:
    """A value for every option: the given one, or else the default."""
    values = {name: option.default for name, option in options.items()}
    for name, text in given.items():
        if name not in options:
            raise unknown("option", name, options)
        values[name] = options[name].parse(text)
    return values


def valid_name(name: str) -> str:
    """The name of an encoding or backend, if a configuration can spell it."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name):
        raise InputError(f"a name is letters, digits, '.', '_' and '-', not {excerpt(name)}")
    return name
