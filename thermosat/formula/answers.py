"""What solvers print: the `s` and `v` lines of the competitions, SMT-LIB, and clingo's answers."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from thermosat.errors import InputError, excerpt
from thermosat.formula.cnf import truth_values

Status = Literal["satisfiable", "unsatisfiable", "unknown"]

_WORDS: dict[str, Status] = {
    **dict.fromkeys(["SATISFIABLE", "OPTIMUM FOUND", "SAT"], "satisfiable"),
    **dict.fromkeys(["UNSATISFIABLE", "UNSAT"], "unsatisfiable"),
    **dict.fromkeys(["UNKNOWN", "INDETERMINATE", "TIMEOUT"], "unknown"),
}
# By the format of the formula, a line that only the answer to such a formula has.
_SIGNS = {
    "dimacs": r"s +[A-Z]{5}|v +-?x?[0-9]|c UNKNOWN",
    "smt2": r"(sat|unsat|unknown|timeout) *$",
    "asp": r"Answer: *[0-9]|(SATISFIABLE|UNSATISFIABLE|UNKNOWN) *$",
}


class Claim(NamedTuple):
    status: Status | None  # None if the solver did not say.
    values: Callable[[Sequence[Any]], list[bool]] | None  # The truth of terms in its model.


def answered_format(text: str) -> str | None:
    """The kind of formula that this text is a solver's answer to, if it is one."""
    return next(
        (k for k, sign in _SIGNS.items() if re.search(rf"(?m)^[^\S\n]*+({sign})", text)), None
    )


def read_claim(text: str, format: str) -> Claim:
    return {"smt2": _smt_lib, "asp": _clingo}.get(format, _competition)(text)


def _one_status(words: Sequence[str]) -> Status | None:
    statuses = {_WORDS.get(" ".join(word.upper().split())) for word in words}
    if len(statuses) > 1:
        raise InputError("the s lines contradict each other")
    return statuses.pop() if statuses else None


def _competition(text: str) -> Claim:
    said = re.findall(r"(?m)^[^\S\n]*s +(.*)", text) or re.findall(r"(?m)^c (UNKNOWN)\s*$", text)
    lines = re.findall(r"(?m)^[^\S\n]*v(?: (.*))?$", text)
    model = [literal for line in lines for literal in map(_literal, line.split()) if literal]
    if clash := set(model).intersection(-literal for literal in model):
        raise InputError(f"the v lines make variable {max(clash)} both true and false")
    status = _one_status(said or (["SAT"] if model else []))
    return Claim(status, partial(truth_values, model=model) if lines else None)


def _literal(word: str) -> int:
    if not re.fullmatch(r"-?x?[0-9]{1,12}", word):
        raise InputError(f"a v line holds {excerpt(word)}, which is not a literal")
    return int(word.replace("x", ""))


def _smt_lib(text: str) -> Claim:
    from thermosat.formula.smt_models import evaluator

    said = re.search(rf"(?m)^[^\S\n]*{_SIGNS['smt2']}", text)
    if said is None:
        return Claim(None, None)
    if error := re.search(r"\(error .*", text[: said.start()]):  # It solved part of the formula.
        raise InputError(f"the solver could not read the formula: {error[0][:200]}")
    model = text[said.end() :]
    return Claim(_one_status([said[1]]), evaluator(model) if "(define-fun" in model else None)


def _clingo(text: str) -> Claim:
    said = re.findall(r"(?m)^[^\S\n]*(SATISFIABLE|UNSATISFIABLE|UNKNOWN) *$", text)
    # Under --verbose=0 the model has no heading, and is the line above the status.
    shown = re.search(r"Answer: *[0-9].*\n(.*)", text) or re.search(r"(?m)^(.*)\n\s*SATISF", text)
    atoms = set(shown[1].split()) if shown else set()
    status = _one_status(said or (["SAT"] if shown else []))
    return Claim(status, (lambda terms: [term in atoms for term in terms]) if shown else None)
