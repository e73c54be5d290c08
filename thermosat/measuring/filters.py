"""`--filter`: conditions on a puzzle, joined by commas, that must all hold.

In `size>=10, shape=straight|winding`, the second condition has two values, and either may match.
"""

import operator
import re
from collections.abc import Callable, Collection, Mapping
from fnmatch import fnmatchcase
from functools import partial

from thermosat.measuring.records import PuzzleInfo
from thermosat.support.errors import InputError, excerpt, located, unknown

Test = Callable[[PuzzleInfo], bool]
Texts = dict[str, Callable[[PuzzleInfo], list[str]]]  # For each field, the words that match it.

_TEXTS = ("name", "family", "shape", "kind", "expect", "id")
_SIZES = ("size", "rows", "columns", "cells")
_ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_CONDITION = re.compile(r"(\w+)\s*(<=|>=|!=|==|<|>|=)\s*(.*)")
_SIZE = re.compile(r"(?P<rows>[0-9]{1,9})\s*[x×]\s*(?P<columns>[0-9]{1,9})", re.IGNORECASE)


def parse_filter(
    expression: str, puzzles: Collection[PuzzleInfo], answers: Mapping[str, str] | None = None
) -> Test:
    """Return the test that a filter describes.

    It may use any parameter of these puzzles, and `answer` if that is given for each puzzle's id.
    """
    numbers = {*_SIZES, *[name for puzzle in puzzles for name in puzzle.parameters]}
    texts: Texts = {name: partial(_text, name) for name in _TEXTS}
    # A winding puzzle counts as curved too.
    texts["shape"] = lambda p: [p.shape, "curved"] if p.shape == "winding" else [p.shape]
    if answers is not None:
        texts["answer"] = lambda p: [answers[p.id]]
    with located(f"filter {excerpt(expression)}"):
        parts = filter(None, map(str.strip, expression.split(",")))
        tests = [_condition(part, numbers, texts) for part in parts]
    return lambda puzzle: all(test(puzzle) for test in tests)


def _text(field: str, puzzle: PuzzleInfo) -> list[str]:
    return [getattr(puzzle, field) or ""]


def _condition(text: str, numbers: Collection[str], texts: Texts) -> Test:
    match = _CONDITION.fullmatch(text)
    field, relation, values = match.groups() if match else ("", "=", text)  # A bare word.
    field = field if field in numbers else field.lower()  # A parameter may have capitals.
    tests = [_test(field, relation, value.strip(), numbers, texts) for value in values.split("|")]
    if relation == "!=":
        return lambda puzzle: not any(test(puzzle) for test in tests)
    return lambda puzzle: any(test(puzzle) for test in tests)


def _test(field: str, relation: str, value: str, numbers: Collection[str], texts: Texts) -> Test:
    # For `!=` this tests equality, and the caller negates it.
    compare = _ORDERS.get(relation, operator.eq)
    if field in ("size", "") and (size := _SIZE.fullmatch(value)):
        return lambda p: (
            compare(p.rows, int(size["rows"])) and compare(p.columns, int(size["columns"]))
        )
    if field in numbers and field not in texts:
        if not re.fullmatch(r"-?[0-9]{0,18}\.?[0-9]{1,18}", value):
            raise InputError(f"{field} is compared with a number, not {excerpt(value)}")
        return lambda p: field in p.numbers and compare(p.numbers[field], float(value))
    if not field:  # A bare word is a part of the name or the family, or a pattern for either.
        return lambda p: any(
            value in text or fnmatchcase(text, value) for text in (p.name, p.family)
        )
    if field not in texts:
        raise unknown("field", field, [*texts, *numbers])
    if relation in _ORDERS:
        raise InputError(f"{field} is compared with = or !=")
    return lambda p: any(text == value or fnmatchcase(text, value) for text in texts[field](p))
