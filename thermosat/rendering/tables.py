"""Tables and numbers as text, escaped for the terminal, for Markdown and for CSV."""

import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from tabulate import tabulate

from thermosat.analysis.costs import METRICS
from thermosat.analysis.ratios import Ratio
from thermosat.support.errors import printable

WIDTH = 100  # Of the terminal, in characters.
MAX_LISTED = 5  # A sentence names at most this many items, and counts the others.
MAX_INTERVAL_FACTOR = 1e4  # An interval that reaches further than this says nothing.
CENSORED_MARK = "*"

_MARKDOWN = {"<": "&lt;", ">": "&gt;", "&": "&amp;", **{m: "\\" + m for m in "\\`*_[]|~$#"}}


class Seconds(float):
    """A time, whose unit is left to the output format."""

    mark = ""


class CensoredSeconds(Seconds):
    """A mean time that includes the penalties of runs that were stopped at a limit."""

    mark = CENSORED_MARK


class Name(str):
    """A configuration's label, which a format may shorten."""


Entry = str | Seconds


def shown(entry: Entry) -> str:
    """Return the text of a table entry."""
    return duration(entry) + entry.mark if isinstance(entry, Seconds) else entry


class Table(NamedTuple):
    """A table that any output format can render."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Entry]]
    text_columns: int = 1  # This many columns are aligned left. The others hold numbers.
    key: str = ""  # The end of the table's label in LaTeX.
    legend: str = ""

    @property
    def alignment(self) -> list[str]:
        """`left` or `right`, for each column."""
        return ["left" if i < self.text_columns else "right" for i in range(len(self.headers))]


def terminal(table: Table) -> str:
    """Return the table as plain text. The widest text column is folded to fit `WIDTH`."""
    rows = [[printable(shown(cell)) for cell in row] for row in table.rows]
    # `tabulate` pads each header by two spaces, and puts two more between the columns.
    widths = [
        max([len(header) + 2, *map(len, cells)]) for header, *cells in zip(table.headers, *rows)
    ]
    while rows and sum(widths) + 2 * (len(widths) - 1) > WIDTH:
        widest = max(range(table.text_columns), key=widths.__getitem__)
        if widths[widest] <= len(table.headers[widest]) + 2:
            break
        widths[widest] -= 1
    folded = [list(map(fold, row, widths)) for row in rows]
    alignment = table.alignment if rows else None
    headers = list(map(printable, table.headers))
    text = tabulate(folded, headers, disable_numparse=True, colalign=alignment)
    return "\n".join(line.rstrip() for line in text.splitlines())


def fold(text: str, width: int) -> str:
    """Return the text in lines of at most this width, broken where the parts of a name meet."""
    lines = [""]
    for part in re.split(r"(?<=[:, ])|(?=@)", text):  # After ":", "," or a space, and before "@".
        if lines[-1] and len(lines[-1] + part.rstrip()) > width:
            lines.append("")
        lines[-1] += part
    return "\n".join(piece for line in lines for piece in textwrap.wrap(line, width))


def wrapped(note: str) -> str:
    """Return a sentence folded to the width of the terminal."""
    return textwrap.fill(printable(note), WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def markdown_text(text: str) -> str:
    """Return the text with Markdown's special characters escaped."""
    return printable(text).translate(str.maketrans(_MARKDOWN))


def markdown(table: Table) -> str:
    """Return the table in Markdown."""
    rule = [":--" if side == "left" else "--:" for side in table.alignment]
    header, *rows = (
        [markdown_text(shown(cell)) for cell in row] for row in [table.headers, *table.rows]
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def csv_cell(value: object) -> object:
    """Return the value, with a leading quote if a spreadsheet would run it as a formula."""
    dangerous = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if dangerous else value


def listing(items: Sequence[str]) -> str:
    """Return the first few items as part of a sentence.

    >>> listing(["a", "b", "c"])
    'a, b and c'
    """
    if len(items) > MAX_LISTED + 1:
        items = [*items[:MAX_LISTED], f"{len(items) - MAX_LISTED:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def duration(seconds: float) -> str:
    """Return a time in milliseconds, or in seconds if it would round to 1,000 ms or more."""
    return f"{number(seconds * 1000)} ms" if seconds < 0.9995 else f"{number(seconds)} s"


def number(value: float) -> str:
    """Return a number with about three significant digits, and never with an exponent."""
    # From 9.995 and from 99.95, a value rounds up to one more digit before the point.
    for below, decimals in (0.1, 3), (9.995, 2), (99.95, 1):
        if value < below:
            return f"{value:.{decimals}f}"
    return f"{value:,.0f}"


def percent(share: float | None) -> str:
    """Return a share as a whole percentage, or nothing if it is unknown."""
    return "" if share is None else f"{share:.0%}"


def cost_entry(value: float | None, metric: str, censored: bool) -> Entry:
    """Return the table entry for a cost, which is marked if it includes censored runs."""
    if value is None:
        return "unknown"
    if METRICS[metric].kind != "time":
        return number(value) + (CENSORED_MARK if censored else "")
    return CensoredSeconds(value) if censored else Seconds(value)


def with_interval(ratio: Ratio | None) -> str:
    """Return a ratio with its interval, which is left out if the puzzles are too few for one."""
    if ratio is None or not ratio.pairs:
        return ""
    known = ratio.high < MAX_INTERVAL_FACTOR * ratio.value
    return number(ratio.value) + (f" ({number(ratio.low)}-{number(ratio.high)})" if known else "")
