"""Solve Thermometers puzzles, and compare encodings of them.

Only the names in `__all__`, `thermosat.plugin` and `thermosat.compat` are public.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thermosat.errors import InputError
    from thermosat.formats import convert, load
    from thermosat.puzzle import Puzzle
    from thermosat.solving.api import solve
    from thermosat.solving.result import Result

__version__ = "0.1.0"

__all__ = ["InputError", "Puzzle", "Result", "convert", "load", "solve"]

# Start-up is felt, so each name is imported when it is first used.
_HOMES = {
    "InputError": "errors",
    "Puzzle": "puzzle",
    "Result": "solving.result",
    "convert": "formats",
    "load": "formats",
    "solve": "solving.api",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
