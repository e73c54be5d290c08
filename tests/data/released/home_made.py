from pysat.solvers import Minicard

from thermosat.plugin import Solver, backend


@backend(
    "home-made",
    formulas=["cnf", "cnf+cardinality"],
    abilities=["incremental", "assumptions", "budgets", "counters"],
    version="1",
)
class HomeMade(Solver):
    """A backend with every method that release 0.1.0 calls."""

    def __init__(self, cnf, lie: bool = False):
        self.solver, self.lie = Minicard(bootstrap_with=cnf.clauses), lie
        for literals, bound in cnf.at_mosts:
            self.solver.add_atmost(literals, bound)

    def solve(self):
        return self.solver.solve() and not self.lie

    def solve_within(self, conflicts, assumptions=()):
        self.solver.conf_budget(conflicts)
        return self.solver.solve_limited(assumptions)

    def core(self):
        return self.solver.get_core() or []

    def values(self, terms):
        model = set(self.solver.get_model())
        return [term in model for term in terms]

    def forbid(self, terms, values):
        self.solver.add_clause([-term if value else term for term, value in zip(terms, values)])

    def counters(self):
        return self.solver.accum_stats()

    def close(self):
        self.solver.delete()
