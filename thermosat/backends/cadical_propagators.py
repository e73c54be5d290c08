"""Propagators on CaDiCaL, through PySAT's binding of IPASIR-UP.

The interface is that of Fazekas, Niemetz, Preiner, Kirchweger, Szeider and Biere, "IPASIR-UP:
User Propagators for CDCL" (SAT 2023). Two facts keep conflict counts comparable with those of an
eager encoding:

- Reasons are given as external clauses, and not as propagated literals. PySAT asks for literals
  only once between two decisions, so CaDiCaL would decide before a fixed point is reached.
- CaDiCaL does not count a false external clause as a conflict. They are counted here, and they
  are charged to the conflict budget.
"""

import signal
import threading
from collections.abc import Callable, Sequence
from math import inf

from thermosat.backends.callbacks import Callbacks, guarded
from thermosat.formula.lazy import LazyCnf


class ExternalPropagator(Callbacks):
    """The object that CaDiCaL calls. PySAT fixes the names of its callbacks."""

    is_lazy = False  # In IPASIR-UP, "lazy" would mean that only complete models are checked.

    def __init__(self, formula: LazyCnf) -> None:
        super().__init__(formula)
        self.conflicts = 0
        self.conflict_limit = inf
        self.activation: int | None = None  # The assumption to deny at that limit.
        self._wants_interrupts = False  # Whether the next callback is to take over Ctrl-C.
        self._true: set[int] = set()
        self._fixed: set[int] = set()  # True at the root, so never undone.
        self._levels: list[list[int]] = [[]]  # The literals assigned at each decision level.
        self._reasons: list[list[int]] = []  # Those that CaDiCaL has yet to be given.
        self._clause: list[int] = []  # What `has_clause` has prepared for `add_clause`.

    def search(self, run: Callable[[], bool | None]) -> bool | None:
        """Run a search in which Ctrl-C, like any exception, waits for CaDiCaL to return.

        PySAT's own handler would jump out of a running callback and corrupt the interpreter.
        PySAT installs it as the search starts, so the first callback replaces it.
        """
        usual = signal.getsignal(signal.SIGINT)
        is_main = threading.current_thread() is threading.main_thread()
        handles_interrupts = is_main and callable(usual)
        self._wants_interrupts = handles_interrupts
        try:
            answer = run()
        finally:
            self._wants_interrupts = False
            if handles_interrupts:
                signal.signal(signal.SIGINT, usual)
        self.raise_error()
        return answer

    def _interrupt(self, number: int, frame: object) -> None:
        self.error = KeyboardInterrupt()

    def _assign(self, literal: int, fixed: bool = False) -> None:
        if fixed:  # This can be said at any level, and of a literal that is already true.
            self._fixed.add(literal)
        if literal not in self._true:
            self._true.add(literal)
            self._levels[-1].append(literal)
            self.queue.assign(literal)

    on_assignment = guarded(_assign)

    @guarded
    def on_new_level(self) -> None:
        self._levels.append([])

    @guarded
    def on_backtrack(self, level: int) -> None:
        undone = [x for xs in self._levels[level + 1 :] for x in xs if x not in self._fixed]
        del self._levels[level + 1 :]
        self._true.difference_update(undone)
        self.queue.unassign(undone)
        self._reasons.clear()

    def has_clause(self) -> bool:
        has_clause = self._prepare_clause()
        if self.error is not None:
            self._clause = []  # The empty clause ends the search.
            return True
        return bool(has_clause)

    @guarded
    def _prepare_clause(self) -> bool:
        if self._wants_interrupts:
            signal.signal(signal.SIGINT, self._interrupt)
            self._wants_interrupts = False
        if self.activation and self.conflicts >= self.conflict_limit:
            self._clause, self.activation = [-self.activation], None
            return True
        while self._reasons or self._refill():
            # The first literal is the implied one. An earlier reason may have assigned it since.
            reason = self._reasons.pop()
            if not reason or -reason[0] in self._true:
                self.conflicts += 1
            elif reason[0] in self._true:
                continue
            elif all(-literal in self._fixed for literal in reason[1:]):
                self._assign(reason[0], fixed=True)  # CaDiCaL 1.9.5 does not report our units.
            self._clause = reason
            return True
        return False

    def _refill(self) -> bool:
        self._reasons = self.queue.next_reasons()[::-1]  # Reversed, since `pop` takes the last.
        return bool(self._reasons)

    def add_clause(self) -> list[int]:
        return self._clause

    def check_model(self, model: Sequence[int]) -> bool:
        return bool(self._check_model(model))

    @guarded
    def _check_model(self, model: Sequence[int]) -> bool:
        for literal in model:
            self._assign(literal)
        self.queue.wake_all()
        return not self._refill()

    def propagate(self) -> list[int]:
        return []  # Inferences go through `add_clause` instead.

    def decide(self) -> int:
        return 0  # CaDiCaL's own heuristic decides.
