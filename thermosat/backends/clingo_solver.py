"""clingo, on one thread. Grounding counts as loading."""

from collections.abc import Sequence
from typing import Literal

from thermosat.backends.base import Backend, Solver
from thermosat.errors import SolverError
from thermosat.formula.asp import Asp

Preset = Literal["auto", "frumpy", "jumpy", "tweety", "handy", "crafty", "trendy"]


class ClingoSolver(Solver[str]):
    def __init__(self, program: Asp, configuration: Preset = "auto") -> None:
        import clingo

        messages: list[str] = []
        self._control = clingo.Control(
            [f"--configuration={configuration}"], logger=lambda _, text: messages.append(text)
        )
        self._shown: Sequence[clingo.Symbol] = ()
        self._solved = False
        try:
            self._control.add("base", [], program.program())
            self._control.ground([("base", [])])
        except RuntimeError as error:
            raise SolverError(f"clingo: {' '.join(messages) or error}") from None

    def solve(self) -> bool:
        with self._control.solve(yield_=True) as search:
            model = search.model()
            if model is not None:
                self._shown = model.symbols(shown=True)
            elif not search.get().unsatisfiable:
                raise SolverError("clingo stopped without an answer")
        self._solved = True
        return model is not None

    def values(self, terms: Sequence[str]) -> list[bool]:
        true = set(map(str, self._shown))
        return [term in true for term in terms]

    def forbid(self, terms: Sequence[str], values: Sequence[bool]) -> None:
        import clingo

        with self._control.backend() as backend:
            atoms = [backend.add_atom(clingo.parse_term(term)) for term in terms]
            backend.add_rule([], [atom if value else -atom for atom, value in zip(atoms, values)])

    def counters(self) -> dict[str, int]:
        if not self._solved:
            return {}
        search = self._control.statistics["solving"]["solvers"]
        return {"conflicts": int(search["conflicts"]), "decisions": int(search["choices"])}


BACKENDS = [
    Backend(
        "clingo",
        "clingo",
        ClingoSolver,
        formulas=["asp"],
        abilities={"incremental", "counters"},
        modules=["clingo"],
        distributions=["clingo"],
    )
]
