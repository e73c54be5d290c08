"""Tables in LaTeX, as floats that suit a paper of one column or two and need no package."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median

from thermosat.rendering.tables import Entry, Name, Seconds, Table, number
from thermosat.support.errors import printable
from thermosat.support.files import file_name

_ESCAPES = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*`"},  # After a row's end these would be arguments.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "{''}",
    "ß": r"\ss{}",
    "æ": r"\ae{}",
    "Æ": r"\AE{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "×": r"$\times$",
}
# LaTeX's command for each combining accent: grave, acute, hat, tilde, umlaut, ring, caron, cedilla.
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc"))
MAX_NAME_LENGTH = 20  # A longer label is replaced by a short name. Chosen by trial.
MAX_CELL_LENGTH = 120  # In characters, because a row cannot break across pages.
MAX_UNBROKEN = 8  # A word of more characters may be broken anywhere. Chosen by trial.
MAX_ROWS = 36  # A float cannot break across pages, so a longer table is cut into parts.
MAX_FLOATS = 12  # LaTeX holds back only so many floats, so a page is ended after this many.
# Estimated widths in points: of the text in LNCS, of one of two columns, and of the gap between the
# columns of a table.
_LINE, _COLUMN, _GAP = 340, 215, 6
_DIGIT_WIDTHS = {r"\footnotesize": 4.8, r"\scriptsize": 4.0}  # In points, the larger font first.
# This defines a label unless an earlier table of the document has, so that reports can be combined.
_PREAMBLE = r"""\providecommand{\thermosatlabel}[1]{\ifcsname thermosat:#1\endcsname\else
  \expandafter\gdef\csname thermosat:#1\endcsname{}\label{#1}\fi}
"""


def latex_text(text: str) -> str:
    """Return the text with LaTeX's special characters escaped."""
    return "".join(_marks(text))


def _marks(text: str) -> Iterator[str]:
    """Yield each character in LaTeX. One that pdfLaTeX has no glyph for becomes its code point."""
    for mark in unicodedata.normalize("NFC", printable(text)):
        letter, *accents = list(unicodedata.normalize("NFD", mark))
        if mark in _ESCAPES or mark.isascii():
            yield _ESCAPES.get(mark, mark)
        elif letter.isascii() and letter.isalpha() and "".join(accents) in _ACCENTS:
            yield f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
        else:
            yield from f"(U+{ord(mark):04X})"


def _breakable(text: str) -> str:
    """Return escaped text in which a long word can be broken across lines."""
    marks = list(_marks(text))
    if len(marks) > MAX_CELL_LENGTH:
        marks[MAX_CELL_LENGTH:] = "..."
    if len(marks) <= MAX_UNBROKEN:
        return "".join(marks)
    parts, unbroken = [], 0
    for mark in marks:
        unbroken = 0 if mark in " :,@=/-" else unbroken + 1
        parts.append(mark)
        if mark in ":,@=/":
            parts.append(r"\allowbreak{}")
        elif unbroken >= MAX_UNBROKEN:
            parts.append(r"\penalty900{}")  # A break that LaTeX takes only as a last resort.
    return "".join(parts)


def latex_files(
    tables: Sequence[Table], comments: Sequence[str], path: Path, setting: str
) -> dict[Path, str]:
    """Return files for `\\input`: `NAME.tex` with every table, and `NAME-KEY.tex` with each alone.

    Each table has the labels `tab:NAME-KEY` and `tab:thermosat-KEY`, and its caption ends with the
    sentence `setting`. A long label is replaced by a short name, which the caption explains.
    """
    short: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for label in dict.fromkeys(entry for table in tables for entry in _names(table)):
        if len(label) > MAX_NAME_LENGTH and re.search("[:@]", label):
            method = re.split("[:@]", label)[0][:12]  # Cut, to leave room for the number.
            counts[method] += 1
            short[label] = f"{method} #{counts[method]}"
    prefix = re.sub(r"[^A-Za-z0-9]+", "-", path.stem)
    floats = {table.key: _floats(table, short, prefix, setting) for table in tables}
    files = {
        path.with_name(f"{path.stem}-{file_name(key)}.tex"): _PREAMBLE + _joined(parts)
        for key, parts in floats.items()
    }
    heading = "".join(f"% {latex_text(comment)}\n" for comment in comments)
    everything = _joined([part for parts in floats.values() for part in parts])
    return {path: _PREAMBLE + heading + everything, **files}


def _names(table: Table) -> list[str]:
    return [entry for row in table.rows for entry in row if isinstance(entry, Name)]


def _joined(floats: Sequence[str]) -> str:
    pages = ["\n\n".join(floats[at : at + MAX_FLOATS]) for at in range(0, len(floats), MAX_FLOATS)]
    return "\n\\clearpage\n".join(pages) + "\n"


def _column(header: str, entries: Sequence[Entry], short: Mapping[str, str]) -> list[str]:
    """Return the header and the cells of a column, with all times in one unit."""
    times = [entry for entry in entries if isinstance(entry, Seconds)]
    unit, scale = ("ms", 1000) if times and median(times) < 1 else ("s", 1)
    shortened = [short.get(e, e) if isinstance(e, Name) else e for e in entries]
    cells = [number(e * scale) + e.mark if isinstance(e, Seconds) else e for e in shortened]
    return [f"{header} ({unit})" if times else header, *cells]


def _floats(table: Table, short: Mapping[str, str], prefix: str, setting: str) -> list[str]:
    """Return the floats of one table. One that is too wide for a column spans both."""
    columns = [_column(h, entries, short) for h, *entries in zip(table.headers, *table.rows)]
    texts, numbers = columns[: table.text_columns], columns[table.text_columns :]
    size, widths, total = _widths(texts, numbers)
    layout = "".join(f"p{{{width:.0f}pt}}" for width in widths) + "r" * len(numbers)
    header, *rows = (
        [rf"\raggedright {_breakable(cell)}" for cell in row[: len(texts)]]
        + [latex_text(cell) for cell in row[len(texts) :]]
        for row in zip(*columns)
    )
    for place, column in enumerate(numbers, len(texts)):
        header[place] = (
            r"\shortstack[r]{\strut " + r"\\".join(map(latex_text, _stacked(column[0]))) + "}"
        )
    head, *body = (" & ".join(row) + r" \tabularnewline" for row in [header, *rows])
    keys = "".join(rf"\thermosatlabel{{tab:{each}-{table.key}}}" for each in (prefix, "thermosat"))
    kind, floats = "table" if total <= _COLUMN else "table*", []
    for start in range(0, len(body), MAX_ROWS):
        names = _names(table._replace(rows=table.rows[start : start + MAX_ROWS]))
        meanings = [f"{short[name]} is {name}." for name in dict.fromkeys(names) if name in short]
        opening = (
            [f"{table.title}, continued."] if start else [f"{table.title}.", table.legend, setting]
        )
        words = " ".join([*opening, *meanings]).split()
        caption = " ".join(
            _breakable(w) if len(w) > MAX_NAME_LENGTH else latex_text(w) for w in words
        )
        lines = [
            rf"\begin{{{kind}}}[tp]",
            rf"\caption{{{caption}}}{keys}",
            rf"\smallskip\centering{size}\setlength{{\tabcolsep}}{{{_GAP / 2:g}pt}}",
            r"\renewcommand{\arraystretch}{1.15}",
            rf"\begin{{tabular}}{{@{{}}{layout}@{{}}}}",
            r"\hline",
            head,
            r"\hline",
            *body[start : start + MAX_ROWS],
            r"\hline",
            r"\end{tabular}",
            rf"\end{{{kind}}}",
        ]
        floats.append("\n".join(lines))
    return floats


def _stacked(header: str) -> list[str]:
    """Return the lines of a header, which is broken before a bracket and after `best`."""
    return re.split(r" (?=\()|(?<=best) ", header)


def _widths(texts: list[list[str]], numbers: list[list[str]]) -> tuple[str, list[float], float]:
    """Return the font size, the width of each text column, and that of the whole table."""
    # The largest font in which the table fits is taken, or else the smallest. The factors 1.2 and
    # 1.05 allow for letters, which can be wider than digits.
    for size, digit in _DIGIT_WIDTHS.items():  # noqa: B007
        taken = sum(
            max(1.2 * max(map(len, _stacked(h))), *map(len, cells), 0) for h, *cells in numbers
        )
        room = _LINE - digit * taken - _GAP * (len(texts) + len(numbers) - 1)
        widths = [digit * (1.05 * max(map(len, column)) + 1) for column in texts]
        if sum(widths) <= room:
            break
    while sum(widths) > room and max(widths) > digit * MAX_UNBROKEN:
        widths[widths.index(max(widths))] -= 1
    return size, widths, _LINE - room + sum(widths)
