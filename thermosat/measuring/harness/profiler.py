"""A deterministic profiler that charges a cost to the functions in some folders.

The cost of a call to anything else, such as a library, goes to the caller in those folders, because
that is the code which its author can change.
"""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from types import CodeType, FrameType
from typing import Any

_HARNESS = __file__.rpartition("/")[0]

Key = tuple[str, CodeType | None, CodeType | None]  # The phase, the function and its caller.


class Profiler:
    """A meter that splits a reading, such as CPU time, by phase and by function.

    It is switched on when it is made, so that it knows the callers when the first phase starts.
    """

    def __init__(self, read: Callable[[], float], folders: Sequence[str]) -> None:
        self._read, self._folders = read, tuple(folders)
        # The watched calls in progress. The last is the function, and the one before it the caller.
        self._stack: list[CodeType | None] = [None, None]
        self._costs: dict[Key, float] = {}
        self._calls: Counter[Key] = Counter()
        self._is_watched: dict[str, bool] = {}
        self._phase: str | None = None
        self._since = read()
        sys.settrace(self._on_call)

    @property
    def costs(self) -> dict[str, float]:
        """The cost of each phase."""
        totals = dict.fromkeys([phase for phase, _, _ in self._costs], 0.0)
        for (phase, _, _), cost in self._costs.items():
            totals[phase] += cost
        return totals

    def switch(self, phase: str | None) -> None:
        """Charge what follows to this phase, or to none."""
        self._charge()
        self._phase, self._since = phase, self._read()

    def functions(self) -> list[dict[str, Any]]:
        """Stop, and return a record for each phase, function and caller."""
        sys.settrace(None)
        return [
            {
                "phase": phase,
                "name": code.co_qualname if code else "",
                "caller": caller.co_qualname if caller else "",
                "cost": cost,
                "calls": self._calls[phase, code, caller],
                "file": code.co_filename if code else "",
                "line": code.co_firstlineno if code else 0,
            }
            for (phase, code, caller), cost in self._costs.items()
        ]

    def _watches(self, file: str) -> bool:
        """Return whether a file is in one of the folders, and not in an installation inside it."""
        inside = [file[len(folder) :] for folder in self._folders if file.startswith(folder)]
        return any("-packages/" not in name for name in inside) and not file.startswith(_HARNESS)

    def _charge(self) -> None:
        if self._phase is not None:
            now, key = self._read(), (self._phase, self._stack[-1], self._stack[-2])
            self._costs[key] = self._costs.get(key, 0) + now - self._since

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        if (is_watched := self._is_watched.get(code.co_filename)) is None:
            is_watched = self._is_watched[code.co_filename] = self._watches(code.co_filename)
        if not is_watched or code.co_name[0] == "<":  # A comprehension is part of its function.
            return None
        self._charge()
        self._stack.append(code)
        if self._phase is not None:
            self._calls[self._phase, code, self._stack[-2]] += 1
        frame.f_trace_lines = False
        self._since = self._read()  # Our own work is charged to nobody.
        return self._on_return

    def _on_return(self, frame: FrameType, event: str, argument: object) -> Any:
        if event == "return":
            self._charge()
            self._stack.pop()
            self._since = self._read()
        return self._on_return
