"""A table of text, and how each output format keeps that text as text."""

import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from tabulate import tabulate

from thermosat.errors import printable

WIDTH = 100

_LATEX = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",  # After a row's end these would be its arguments.
}
_MARKDOWN = {"<": "&lt;", ">": "&gt;", "&": "&amp;", **{m: "\\" + m for m in "\\`*_[]|~$#"}}


class Table(NamedTuple):
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # The first so many are set left; the others are numbers.

    @property
    def alignment(self) -> list[str]:
        return ["left" if i < self.text_columns else "right" for i in range(len(self.headers))]


def terminal(table: Table) -> str:
    """Fits `WIDTH` by folding the widest text column."""
    rows = [[printable(cell) for cell in row] for row in table.rows]
    widths = [
        max(len(header) + 2, *map(len, cells)) for header, *cells in zip(table.headers, *rows)
    ]
    while rows and sum(widths) + 2 * (len(widths) - 1) > WIDTH:
        widest = max(range(table.text_columns), key=widths.__getitem__)
        if widths[widest] <= len(table.headers[widest]) + 2:
            break
        widths[widest] -= 1
    folded = [list(map(_fold, row, widths)) for row in rows]
    alignment = table.alignment if rows else None
    text = tabulate(folded, table.headers, disable_numparse=True, colalign=alignment)
    return "\n".join(line.rstrip() for line in text.splitlines())


def _fold(text: str, width: int) -> str:
    """Break a long name where its parts meet."""
    lines = [""]
    for part in re.split(r"(?<=[:, ])|(?=@)", text):
        if lines[-1] and len(lines[-1] + part.rstrip()) > width:
            lines.append("")
        lines[-1] += part
    return "\n".join(piece for line in lines for piece in textwrap.wrap(line, width))


def wrapped(note: str) -> str:
    return textwrap.fill(printable(note), WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def markdown_text(text: str) -> str:
    return printable(text).translate(str.maketrans(_MARKDOWN))


def markdown(table: Table) -> str:
    rule = [":--" if side == "left" else "--:" for side in table.alignment]
    header, *rows = ([markdown_text(cell) for cell in row] for row in [table.headers, *table.rows])
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def latex_text(text: str) -> str:
    return printable(text).translate(str.maketrans(_LATEX))


def latex(table: Table) -> str:
    header, *rows = (
        " & ".join(map(latex_text, row)) + r" \\" for row in [table.headers, *table.rows]
    )
    columns = "".join(side[0] for side in table.alignment)
    body = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    caption = rf"\caption{{{latex_text(table.title)}}}"
    return "\n".join(
        [r"\begin{table}", r"\centering", caption, *body, r"\end{tabular}", r"\end{table}"]
    )


def csv_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula; a leading quote stops that."""
    dangerous = isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@")
    return f"'{value}" if dangerous else value


def duration(seconds: float) -> str:
    return f"{number(seconds * 1000)} ms" if seconds < 0.9995 else f"{number(seconds)} s"


def number(value: float) -> str:
    """About three significant digits, and never an exponent."""
    return (
        f"{value:,.{2 if value < 9.995 else 1 if value < 99.95 else 0}f}"
        if value >= 0.1
        else f"{value:.3f}"
    )
