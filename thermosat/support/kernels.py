"""Functions that Numba compiles to machine code when they are first needed."""

import sys
from collections.abc import Callable
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from thermosat.support import log

NO_NUMBA = "Numba is not installed; it may have no wheel for this version of Python yet"


class Kernel:
    """A function that Numba can compile. `Context.compile` returns the compiled function.

    Compiled code releases the GIL and does not notice Ctrl-C, so keep each call to a few
    milliseconds.

    Attributes:
        function: The plain Python function.
    """

    def __init__(self, function: Callable[..., Any], signature: str) -> None:
        self.function, self._signature = function, signature
        # Numba's cache imports this module again, and a plug-in's module has no lasting name.
        function.__module__ = __name__

    @staticmethod
    def can_compile() -> bool:
        """Return whether Numba is installed, without importing it."""
        return find_spec("numba") is not None

    @property
    def is_loaded(self) -> bool:
        """Whether `compiled` can be read without a wait."""
        return "compiled" in vars(self)  # Where `cached_property` keeps its value.

    @cached_property
    def compiled(self) -> Callable[..., Any]:
        """The machine code, from Numba's cache if it is there. No worker's limit counts this."""
        sys.audit("thermosat.loading", True)  # A worker's `Link` lifts its limits until False.
        try:
            return self._compile()
        finally:
            sys.audit("thermosat.loading", False)

    def _compile(self) -> Callable[..., Any]:
        from numba import njit
        from numba.core.event import Listener, install_listener

        log.debug(f"loading the kernel {self.function.__name__}")
        dispatcher = njit(nogil=True, fastmath=True)(self.function)
        try:
            dispatcher.enable_caching()
        except RuntimeError:
            log.debug("no folder is writable, so the kernel is compiled in every process")

        class Notice(Listener):  # type: ignore[misc]
            def on_start(self, event: Any) -> None:
                if event.data["dispatcher"] is dispatcher:
                    log.on_terminal("compiling a kernel to machine code; only its first use waits")

            def on_end(self, event: Any) -> None:
                pass

        with install_listener("numba:compile", Notice()):
            dispatcher.compile(self._signature)
        dispatcher.disable_compile()  # Other argument types must not compile on the clock.
        compiled: Callable[..., Any] = dispatcher
        return compiled


def kernel(signature: str) -> Callable[[Callable[..., Any]], Kernel]:
    """Mark a function as a `Kernel`, given its argument types in Numba's notation."""
    return lambda function: Kernel(function, signature)
