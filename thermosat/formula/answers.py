"""The `s` and `v` lines that solvers of the SAT and Pseudo-Boolean Competitions print."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from thermosat.errors import InputError, excerpt

_STATUSES = {"SATISFIABLE": True, "OPTIMUM FOUND": True, "UNSATISFIABLE": False}


class Answer(NamedTuple):
    satisfiable: bool | None  # None if the solver did not say.
    model: list[int]


def read_answer(lines: Iterable[str]) -> Answer:
    claims = set()
    model: list[int] = []
    for line in lines:
        match line.split():
            case ["s", *words]:
                claims.add(_STATUSES.get(" ".join(words).upper()))
            case ["v", *words]:
                model += filter(None, map(_literal, words))
    if len(claims) > 1:
        raise InputError("the s lines contradict each other")
    if clash := set(model).intersection(-literal for literal in model):
        raise InputError(f"the v lines make variable {max(clash)} both true and false")
    return Answer(claims.pop() if claims else True if model else None, model)


def _literal(word: str) -> int:
    if not re.fullmatch(r"-?x?[0-9]{1,12}", word):
        raise InputError(f"a v line holds {excerpt(word)}, which is not a literal")
    return int(word.replace("x", ""))
