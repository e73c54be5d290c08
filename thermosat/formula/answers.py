"""Read what solvers print: the competitions' `s` and `v` lines, SMT-LIB, and clingo's answers."""

import operator
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from math import prod
from typing import Any, Literal, NamedTuple

from thermosat.formula.cnf import truth_values
from thermosat.formula.smt import Term
from thermosat.support.errors import InputError, excerpt

Status = Literal["satisfiable", "unsatisfiable", "unknown"]

_STATUS_BY_WORD: dict[str, Status] = {
    **dict.fromkeys(["SATISFIABLE", "OPTIMUM FOUND", "SAT"], "satisfiable"),
    **dict.fromkeys(["UNSATISFIABLE", "UNSAT", "INCONSISTENT"], "unsatisfiable"),
    **dict.fromkeys(["UNKNOWN", "INDETERMINATE", "TIMEOUT"], "unknown"),
}
_CLINGO_STATUS = "SATISFIABLE|UNSATISFIABLE|INCONSISTENT|UNKNOWN"
_CLINGO_PROGRESS = r"Solving\.\.\."
# For each format of formula, the start of a line that only an answer to that format contains.
# In the patterns of this file, `[^\S\n]` is any white space but a line break.
_SIGNATURES = {
    "dimacs": r"s +[A-Z]{5}|v +-?x?[0-9]|c UNKNOWN",
    "smt2": r"(sat|unsat|unknown|timeout) *$",
    "asp": rf"Answer: *[0-9]|(ANSWER|% {_CLINGO_PROGRESS}|{_CLINGO_STATUS}) *$",
}

_COMPARISONS = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "bvult": operator.lt,
    "bvule": operator.le,
    "bvugt": operator.gt,
    "bvuge": operator.ge,
}
_FUNCTIONS: dict[str, Callable[[list[Any]], Any]] = {
    "not": lambda values: not values[0],
    "and": all,
    "or": any,
    "xor": lambda values: sum(values) % 2,
    "=>": lambda values: not all(values[:-1]) or values[-1],
    "ite": lambda values: values[1] if values[0] else values[2],
    "distinct": lambda values: len(set(values)) == len(values),
    "+": sum,
    "*": prod,
    "-": lambda values: values[0] - sum(values[1:]) if len(values) > 1 else -values[0],
}


class Claim(NamedTuple):
    """What a solver said about a formula."""

    status: Status | None  # None if the solver did not say.
    values: Callable[[Sequence[Any]], list[bool]] | None  # Evaluates terms in the model, if any.


def answered_format(text: str) -> str | None:
    """Return the format of the formula that this text answers, or None if it is not an answer."""
    for format, signature in _SIGNATURES.items():
        if re.search(rf"(?m)^[^\S\n]*+({signature})", text):
            return format
    return None


def read_claim(text: str, format: str) -> Claim:
    """Return what a solver's output claims about a formula in the given format."""
    return {"smt2": _read_smt_lib, "asp": _read_clingo}.get(format, _read_competition)(text)


def _common_status(words: Sequence[str]) -> Status | None:
    """Return the status on which all the status lines agree, or None if there is none."""
    statuses = {_STATUS_BY_WORD.get(" ".join(word.upper().split())) for word in words}
    if len(statuses) > 1:
        raise InputError("the s lines contradict each other")
    return statuses.pop() if statuses else None


def _read_competition(text: str) -> Claim:
    """Read the `s` and `v` lines of the SAT and pseudo-Boolean competitions."""
    said = re.findall(r"(?m)^[^\S\n]*s +(.*)", text) or re.findall(r"(?m)^c (UNKNOWN)\s*$", text)
    lines = re.findall(r"(?m)^[^\S\n]*v(?: (.*))?$", text)
    model = [literal for line in lines for literal in map(_literal, line.split()) if literal]
    if clash := set(model).intersection(-literal for literal in model):
        raise InputError(f"the v lines make variable {max(clash)} both true and false")
    status = _common_status(["SAT"] if model and not said else said)
    return Claim(status, partial(truth_values, model=model) if lines else None)


def _literal(word: str) -> int:
    if not re.fullmatch(r"-?x?[0-9]{1,12}", word):
        raise InputError(f"a v line holds {excerpt(word)}, which is not a literal")
    return int(word.replace("x", ""))


def _read_smt_lib(text: str) -> Claim:
    """Read the responses to `(check-sat)` and `(get-model)`."""
    said = re.search(rf"(?m)^[^\S\n]*{_SIGNATURES['smt2']}", text)
    if said is None:
        return Claim(None, None)
    if error := re.search(r"\(error .*", text[: said.start()]):  # It solved only a part.
        raise InputError(f"the solver could not read the formula: {error[0][:200]}")
    model = text[said.end() :]
    return Claim(_common_status([said[1]]), evaluator(model) if "(define-fun" in model else None)


def _read_clingo(text: str) -> Claim:
    """Read clingo's usual output, or the ASP Competition's format, which `--outf=1` selects."""
    words = re.findall(rf"(?m)^[^\S\n]*({_CLINGO_STATUS}) *$", text)
    model = re.search(r"(?m)^[^\S\n]*ANSWER *\n(.*)", text)
    model = model or re.search(r"Answer: *[0-9].*\n(.*)", text)
    if not model and not re.search(_CLINGO_PROGRESS, text):
        # Under --verbose=0 the model has no heading, and is the line above the status.
        model = re.search(r"(?m)^(.*)\n\s*SATISF", text)
    status = _common_status(["SAT"] if model and not words else words)
    if not model:
        return Claim(status, None)
    atoms = {atom.removesuffix(".") for atom in model[1].split()}
    return Claim(status, lambda terms: [term in atoms for term in terms])


def parse_terms(text: str) -> list[Term]:
    """Return the S-expressions in an SMT-LIB text, as nested tuples."""
    stack: list[list[Term]] = [[]]  # The top level, then each list that is still open.
    # Without the comments, a token is a bracket, a quoted string or a word.
    for token in re.findall(r'[()]|"[^"]*"|[^\s()]+', re.sub(r";.*", "", text)):
        if token == "(":
            stack.append([])
        elif token != ")":
            stack[-1].append(int(token) if re.fullmatch("[0-9]{1,99}", token) else token)
        elif len(stack) > 1:
            closed = tuple(stack.pop())
            stack[-1].append(closed)
    if len(stack) > 1:
        raise InputError("the model is cut short")
    return stack[0]


def evaluator(model: str) -> Callable[[Sequence[Term]], list[bool]]:
    """Return a function that gives the truth of terms in a model.

    A variable that the model leaves out may have any value, so it is taken to be 0.
    """
    definitions: dict[Term, Term] = {}
    blocks = [term for term in parse_terms(model) if isinstance(term, tuple)]
    for block in blocks:
        for entry in (block, *block):  # A definition may stand alone, or in a list of them.
            match entry:
                case ("define-fun", name, (), _, body):
                    definitions[name] = body

    def value(term: Term) -> Any:
        match term:
            case int():
                return term
            case "true" | "false":
                return term == "true"
            case str() if re.fullmatch("#b[01]+|#x[0-9a-fA-F]+", term):
                return int(term.replace("#", "0"), base=0)  # As Python's 0b101 or 0x1f.
            case str():
                return value(definitions.get(term, 0))
            case ("_", str(digits), _) if re.fullmatch("bv[0-9]+", digits):
                return int(digits.removeprefix("bv"))
            case (("_", "extract", int(high), int(low)), bits):
                return (value(bits) % 2 ** (high + 1)) >> low
            case (("_", "zero_extend", _), bits):
                return value(bits)
            case (str(name), *arguments) if name in _COMPARISONS:
                return all(_COMPARISONS[name](*pair) for pair in pairwise(map(value, arguments)))
            case (str(name), *arguments) if name in _FUNCTIONS and arguments:
                return _FUNCTIONS[name](list(map(value, arguments)))
        raise InputError(f"a model cannot be read through the term {excerpt(term)}")

    return lambda terms: [bool(value(term)) for term in terms]
