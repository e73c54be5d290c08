"""Messages to the logger `thermosat`. The library itself prints only `on_terminal`.

Importing `logging` takes a tenth of the time of an easy `solve`. Nobody can be listening before it
has been imported, so a message is dropped until then.
"""

import os
import sys

NAME = "thermosat"
TERMINAL_VARIABLE = "THERMOSAT_TERMINAL"  # How a worker learns of its parent's terminal.
DEBUG, INFO = 10, 20  # As in `logging`.


def is_verbose() -> bool:
    """Return whether debugging messages are wanted."""
    logging = sys.modules.get("logging")
    return bool(logging and logging.getLogger(NAME).isEnabledFor(DEBUG))


def debug(message: str) -> None:
    """Log a detail, which the command line shows under `--verbose`."""
    _log(DEBUG, message, {})


def info(message: str, **extra: object) -> None:
    """Log progress, which the command line always shows."""
    _log(INFO, message, extra)


def terminal() -> str:
    """Return the name of the terminal that shows the user's standard error, or ""."""
    if hasattr(os, "ttyname") and os.isatty(2):  # 2 is standard error.
        return os.ttyname(2)
    return os.environ.get(TERMINAL_VARIABLE, "")


def on_terminal(message: str) -> None:
    """Tell a person who is watching why they have to wait. This works in a worker too."""
    if name := terminal():
        with open(os.open(name, os.O_WRONLY | os.O_NOCTTY), "w") as screen:  # noqa: PTH123
            print(f"thermosat: {message}", file=screen)


def _log(level: int, message: str, extra: dict[str, object]) -> None:
    if logging := sys.modules.get("logging"):
        logging.getLogger(NAME).log(level, "%s", message, extra=extra)
