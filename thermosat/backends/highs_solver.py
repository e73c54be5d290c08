"""The backend for HiGHS, a mixed-integer solver, which runs on one thread."""

from collections.abc import Sequence
from itertools import accumulate
from math import inf
from typing import Any

from thermosat.backends.base import Backend, Solver
from thermosat.formula.linear import Constraint, Linear, no_good
from thermosat.support.errors import SolverError
from thermosat.support.options import Seed


class HighsSolver(Solver[int]):
    """HiGHS with a 0-1 linear program loaded. The option `simplify` controls its own presolve."""

    def __init__(
        self, program: Linear, seed: Seed | None = None, simplify: bool | None = None
    ) -> None:
        import highspy

        self._highs: Any = highspy.Highs()
        options = {
            "output_flag": False,
            "threads": 1,
            "random_seed": seed or 0,
            "presolve": "off" if simplify is False else "choose",
        }
        for name, value in options.items():
            self._highs.setOptionValue(name, value)
        count = program.variable_count
        self._highs.addVars(count, [0] * count, [1] * count)  # The lower and upper bounds.
        whole = [int(highspy.HighsVarType.kInteger)] * count
        self._highs.changeColsIntegrality(count, range(count), whole)
        self._add(program.constraints)
        self._work = {"nodes": 0, "iterations": 0}

    def _add(self, rows: Sequence[Constraint]) -> None:
        lows, highs = [row.interval(inf)[0] for row in rows], [row.interval(inf)[1] for row in rows]
        # A sparse matrix: all rows in one list, with the place at which each starts.
        starts = [0, *accumulate(len(row.coefficients) for row in rows)]
        columns = [variable - 1 for row in rows for variable in row.coefficients]
        values = [value for row in rows for value in row.coefficients.values()]
        self._highs.addRows(len(rows), lows, highs, len(values), starts[:-1], columns, values)

    def solve(self) -> bool:
        self._highs.run()
        status, info = self._highs.getModelStatus().name, self._highs.getInfo()
        if status not in ("kOptimal", "kInfeasible"):
            raise SolverError(f"HiGHS stopped with status {status}")
        self._work["nodes"] += max(0, info.mip_node_count)
        self._work["iterations"] += max(0, info.simplex_iteration_count)
        return bool(status == "kOptimal")

    def values(self, terms: Sequence[int]) -> list[bool]:
        found = self._highs.getSolution().col_value
        # HiGHS counts from 0, and its values are floats that are close to 0 or 1.
        return [(found[abs(term) - 1] > 0.5) == (term > 0) for term in terms]

    def forbid(self, terms: Sequence[int], values: Sequence[bool]) -> None:
        self._add([no_good(terms, values)])

    def counters(self) -> dict[str, int]:
        return dict(self._work)


BACKENDS = [
    Backend(
        "highs",
        "HiGHS: mixed-integer programming",
        HighsSolver,
        formulas=["linear"],
        abilities={"incremental", "counters"},
        counter_names=["nodes", "iterations"],
        modules=["highspy"],
        distributions=["highspy"],
        extra="highs",
    )
]
