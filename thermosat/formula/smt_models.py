"""Read the model that an SMT solver prints, and evaluate terms in it."""

import operator
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from math import prod
from typing import Any

from thermosat.formula.smt import Term
from thermosat.support.errors import InputError, excerpt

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
    "-": lambda values: values[0] - sum(values[1:]) if values[1:] else -values[0],
}


def parse_terms(text: str) -> list[Term]:
    """Return the S-expressions in an SMT-LIB text, as nested tuples."""
    stack: list[list[Term]] = [[]]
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
    for block in parse_terms(model):
        for entry in (block, *block) if isinstance(block, tuple) else ():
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
                return int(f"0{term[1:]}", 0)
            case str():
                return value(definitions.get(term, 0))
            case ("_", str(digits), _) if re.fullmatch("bv[0-9]+", digits):
                return int(digits[2:])
            case (("_", "extract", int(high), int(low)), bits):
                return value(bits) % 2 ** (high + 1) >> low
            case (("_", "zero_extend", _), bits):
                return value(bits)
            case (str(name), *arguments) if name in _COMPARISONS:
                return all(_COMPARISONS[name](*pair) for pair in pairwise(map(value, arguments)))
            case (str(name), *arguments) if name in _FUNCTIONS and arguments:
                return _FUNCTIONS[name](list(map(value, arguments)))
        raise InputError(f"a model cannot be read through the term {excerpt(term)}")

    return lambda terms: [bool(value(term)) for term in terms]
