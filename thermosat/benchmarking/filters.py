"""`--filter`: conditions on a puzzle, joined by commas, that must all hold."""

import operator
import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from thermosat.errors import InputError, excerpt, unknown
from thermosat.puzzle import Puzzle

Test = Callable[[Puzzle], bool]

_TEXTS = ("name", "family", "shape", "expect", "id")
_NUMBERS: dict[str, Callable[[Puzzle], int]] = {
    "size": lambda puzzle: max(puzzle.height, puzzle.width),
    "rows": lambda puzzle: puzzle.height,
    "columns": lambda puzzle: puzzle.width,
    "cells": lambda puzzle: puzzle.height * puzzle.width,
}
_ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_CONDITION = re.compile(r"(\w+)\s*(<=|>=|!=|==|<|>|=)\s*(.*)")
_SIZE = re.compile(r"([0-9]{1,9})\s*[x×]\s*([0-9]{1,9})", re.IGNORECASE)


def parse_filter(expression: str) -> Test:
    """
    >>> puzzle = Puzzle([1], [1, 0], [[(0, 0), (0, 1)]], name="tiny-1")
    >>> parse_filter("name=tiny-*|huge-*,size<5")(puzzle), parse_filter("2x1")(puzzle)
    (True, False)
    """
    try:
        tests = [_condition(part.strip()) for part in expression.split(",") if part.strip()]
    except InputError as error:
        raise error.at(f"filter {excerpt(expression)}") from None
    return lambda puzzle: all(test(puzzle) for test in tests)


def _condition(text: str) -> Test:
    match = _CONDITION.fullmatch(text)
    field, relation, values = match.groups() if match else ("", "=", text)
    tests = [_test(field.lower(), relation, value.strip()) for value in values.split("|")]
    return lambda puzzle: any(test(puzzle) for test in tests) != (relation == "!=")


def _test(field: str, relation: str, value: str) -> Test:
    compare = _ORDERS.get(relation, operator.eq)
    if field in ("size", "") and (size := _SIZE.fullmatch(value)):
        return lambda p: compare(p.height, int(size[1])) and compare(p.width, int(size[2]))
    if field in _NUMBERS:
        if not re.fullmatch("[0-9]{1,9}", value):
            raise InputError(f"{field} is compared with a whole number, not {excerpt(value)}")
        return lambda puzzle: compare(_NUMBERS[field](puzzle), int(value))
    if not field:  # A bare word is a part of the name or the family, or a pattern for either.
        return lambda p: any(
            value in text or fnmatchcase(text, value) for text in (p.name, p.family)
        )
    if field not in _TEXTS:
        raise unknown("field", field, [*_TEXTS, *_NUMBERS])
    if relation in _ORDERS:
        raise InputError(f"{field} is compared with = or !=")
    return lambda p: getattr(p, field) == value or fnmatchcase(getattr(p, field) or "", value)
