"""Shows on standard error what the library logs, and a progress bar on a terminal."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import Any

from tqdm import tqdm

from thermosat.cli.common import complain
from thermosat.support import log

_bars: "list[tqdm[Any]]" = []  # Those on the screen, which a message must clear first.


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        for bar in _bars:
            bar.clear()
        complain(record.getMessage())
        if hasattr(record, "pending"):  # The message that says how many runs there are to do.
            for bar in _bars:
                bar.reset(total=record.pending)


@contextmanager
def showing_the_log(verbose: bool) -> Iterator[None]:
    """Print progress while the block runs, and with `verbose` every detail."""
    logger, handler = logging.getLogger(log.NAME), _Handler()
    level = logger.level
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def progress_bar(total: int | None, unit: str) -> Iterator["tqdm[Any]"]:
    """Show a progress bar if on a terminal. Its clock keeps running during a long item."""

    def keep_moving() -> None:
        while not finished.wait(timeout=1):
            bar.refresh()

    finished = Event()
    # To tqdm, `disable=None` means "only on a terminal".
    with tqdm(total=total, unit=unit, disable=None, leave=False, miniters=1) as bar:
        Thread(target=keep_moving, daemon=True).start()
        _bars.append(bar)
        try:
            yield bar
        finally:
            _bars.pop()
            finished.set()
