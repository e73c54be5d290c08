"""Translations from one kind of formula to another.

Each returns the new formula and a function that translates a term. A lowering may add variables,
but it keeps the set of models on the old ones.
"""

from collections.abc import Callable, Mapping
from itertools import pairwise
from math import inf
from typing import Any, Literal

from thermosat.formula.base import Formula
from thermosat.formula.cardinality import one_sided
from thermosat.formula.cnf import Cnf
from thermosat.formula.integers import Bound, Integers
from thermosat.formula.linear import Linear, cardinalities, counting
from thermosat.formula.smt import Smt, Term, any_of

Lowered = tuple[Formula[Any], Callable[[Any], Any]]
Cardinality = Literal[
    "seqcounter", "totalizer", "cardnetwrk", "sortnetwrk", "mtotalizer", "kmtotalizer"
]
PseudoBoolean = Literal[
    "bdd", "totalizer", "seqcounter", "adder", "binmerge", "watchdog", "mixedradix"
]

_PB_OPERATORS = {"<=": "pble", "=": "pbeq", ">=": "pbge"}
_PB_METHODS = {"<=": "leq", "=": "equals", ">=": "geq"}

_same_literal = int  # The translation of terms where variables keep their numbers.


def cardinality_to_clauses(cnf: Cnf, cardinality: Cardinality = "seqcounter") -> Lowered:
    """Replace each native cardinality constraint by one of PySAT's encodings."""
    plain = cnf.copy()
    plain.at_mosts = []
    for literals, bound in cnf.at_mosts:
        one_sided(plain, "atmost", literals, bound, cardinality)
    return plain, _same_literal


def cnf_to_linear(cnf: Cnf) -> Lowered:
    """Write each clause and cardinality constraint as a linear inequality."""
    linear = Linear()
    linear.variable_count = cnf.variable_count
    linear.constraints = [counting(clause, ">=", 1) for clause in cnf.clauses] + cardinalities(cnf)
    return linear, _same_literal


def linear_to_cnf(linear: Linear, pb: PseudoBoolean = "bdd") -> Lowered:
    """Encode each constraint as one clause if possible, and otherwise with PBLib through PySAT."""
    from pysat.pb import EncType, PBEnc

    cnf = Cnf()
    cnf.variable_count = linear.variable_count
    for constraint in linear.constraints:
        weights, bound = constraint.positive()
        if (clause := constraint.clause()) is not None:
            cnf.add(clause)
        elif bound < 0 or not weights:  # PySAT raises on the first, and ignores the second.
            # The sum is never negative, so the constraint always holds if 0 meets it, or never.
            low, high = constraint._replace(bound=bound).interval(inf)
            if not low <= 0 <= high:
                cnf.add([])
        else:
            encoded = getattr(PBEnc, _PB_METHODS[constraint.relation])(
                list(weights),
                list(weights.values()),
                bound,
                top_id=cnf.variable_count,
                encoding=getattr(EncType, pb),
            )
            cnf.clauses += encoded.clauses
            cnf.variable_count = max(cnf.variable_count, encoded.nv)
    return cnf, _same_literal


def to_smt(source: Cnf | Linear) -> Lowered:
    """Translate into standard SMT-LIB, with constraints as sums of `ite` terms."""
    return _to_smt(source, pseudo_boolean=False)


def to_smt_pb(source: Cnf | Linear) -> Lowered:
    """Translate into SMT-LIB, with constraints in z3's pseudo-Boolean extension."""
    return _to_smt(source, pseudo_boolean=True)


def _to_smt(source: Cnf | Linear, pseudo_boolean: bool) -> Lowered:
    clauses = source.clauses if isinstance(source, Cnf) else []
    constraints = cardinalities(source) if isinstance(source, Cnf) else source.constraints
    smt = Smt()
    names = smt.variables(range(1, source.variable_count + 1))
    names |= {-variable: ("not", name) for variable, name in names.items()}
    for clause in clauses:
        smt.add(any_of([names[literal] for literal in clause]))
    for constraint in constraints:
        weights, bound = constraint.positive()
        terms = [names[literal] for literal in weights]
        if (literals := constraint.clause()) is not None:
            smt.add(any_of([names[literal] for literal in literals]))
        elif pseudo_boolean:
            smt._weighted(_PB_OPERATORS[constraint.relation], terms, list(weights.values()), bound)
        else:
            parts = [("ite", term, weight, 0) for term, weight in zip(terms, weights.values())]
            smt.add((constraint.relation, smt.sum(parts), bound))
    return smt, names.__getitem__


def integers_to_smt(program: Integers) -> Lowered:
    """Translate a constraint program into linear integer arithmetic."""
    smt = Smt()
    names = [smt.integer(low, high) for low, high in program.ranges]

    def rename(term: Bound) -> Term:
        variable, value = term
        return (
            (">=", names[variable - 1], value)
            if variable > 0
            else ("<=", names[-variable - 1], -value)
        )

    for coefficients, relation, bound in program.constraints:
        parts = [
            names[v - 1] if c == 1 else ("*", c, names[v - 1]) for v, c in coefficients.items()
        ]
        smt.add((relation, smt.sum(parts), bound))
    for clause in program.clauses:
        smt.add(any_of(list(map(rename, clause))))
    for one, other in program.ties:
        smt.add(("=", rename(one), rename(other)))
    return smt, rename


def integers_to_linear(program: Integers) -> Lowered:
    """Replace each integer by its unary digits, as in the order encoding."""
    linear = Linear()
    true = linear.variable()
    linear.add({true: 1}, "=", 1)
    digits = [linear.block(high - low) for low, high in program.ranges]
    for number in digits:
        for lower, higher in pairwise(number):
            linear.implies(higher, lower)

    def rename(term: Bound) -> int:
        variable, value = term
        if variable < 0:
            return -rename(program.negated(term))
        low, high = program.ranges[variable - 1]
        if value <= low:
            return true
        if value > high:
            return -true
        return digits[variable - 1][value - low - 1]

    for coefficients, relation, bound in program.constraints:
        # An integer is its least value plus its true digits, so each digit gets its coefficient.
        spread: Mapping[int, int] = {d: c for v, c in coefficients.items() for d in digits[v - 1]}
        least = sum(c * program.ranges[v - 1][0] for v, c in coefficients.items())
        linear.add(spread, relation, bound - least)
    linear.constraints += [counting(map(rename, c), ">=", 1) for c in program.all_clauses()]
    return linear, rename
