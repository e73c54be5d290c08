"""The backend for Bitwuzla, an SMT solver for bit-vectors, which is given SMT-LIB text."""

from collections.abc import Sequence
from typing import Any

from thermosat.backends.base import Backend, Solver
from thermosat.formula.smt import Smt, Term, differs, to_text
from thermosat.support.errors import SolverError
from thermosat.support.options import Seed


class BitwuzlaSolver(Solver[Term]):
    """Bitwuzla with a formula of the logic QF_BV loaded."""

    def __init__(self, smt: Smt, seed: Seed | None = None) -> None:
        import bitwuzla

        options = bitwuzla.Options()
        options.set(bitwuzla.Option.PRODUCE_MODELS, True)
        if seed is not None:
            options.set(bitwuzla.Option.SEED, seed)
        self._manager = bitwuzla.TermManager()
        self._parser = bitwuzla.Parser(self._manager, options)
        self._parser.parse(
            "(set-logic QF_BV)\n" + smt.commands(smt.assertions), parse_only=True, parse_file=False
        )
        self._solver: Any = self._parser.bitwuzla()

    def solve(self) -> bool:
        answer = str(self._solver.check_sat())
        if answer not in ("sat", "unsat"):
            raise SolverError("Bitwuzla stopped without an answer")
        return answer == "sat"

    def values(self, terms: Sequence[Term]) -> list[bool]:
        parsed = [self._parser.parse_term(to_text(term)) for term in terms]
        return [self._solver.get_value(term).is_true() for term in parsed]

    def forbid(self, terms: Sequence[Term], values: Sequence[bool]) -> None:
        self._solver.assert_formula(self._parser.parse_term(to_text(differs(terms, values))))


def _objection(smt: Smt) -> str | None:
    return "integer arithmetic" if any(map(_has_integer, smt.assertions)) else None


def _has_integer(term: Term) -> bool:
    if isinstance(term, tuple):
        # The operator is skipped, since the indexes of one such as `extract` are not integer terms.
        return any(map(_has_integer, term[1:]))
    return isinstance(term, int) and not isinstance(term, bool)


BACKENDS = [
    Backend(
        "bitwuzla",
        "Bitwuzla: bit-vectors",
        BitwuzlaSolver,
        formulas=["smt"],
        abilities={"incremental"},
        modules=["bitwuzla"],
        distributions=["bitwuzla"],
        extra="bitwuzla",
        objection=_objection,
    )
]
