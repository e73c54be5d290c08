"""Messages to the logger `thermosat`. The library itself never prints.

Importing `logging` takes a tenth of the time of an easy `solve`. Nobody can be listening before it
has been imported, so a message is dropped until then.
"""

import sys

NAME = "thermosat"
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


def _log(level: int, message: str, extra: dict[str, object]) -> None:
    if logging := sys.modules.get("logging"):
        logging.getLogger(NAME).log(level, "%s", message, extra=extra)
