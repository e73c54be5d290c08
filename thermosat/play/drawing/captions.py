"""The names of puzzles on a PDF sheet: choosing a font, and shortening a name to fit."""

import unicodedata
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from reportlab.pdfbase.pdfmetrics import registerFont, stringWidth
from reportlab.pdfbase.ttfonts import TTFError, TTFont

from thermosat.support.errors import excerpt, install_hint, plural, printable

_STANDARD_FONT = "Helvetica-Bold"  # Every PDF reader has it, but it covers only Windows-1252.
_UNICODE_FONT = "DejaVuSans-Bold"  # It adds the rest of Latin, Greek, Cyrillic and more.
MIN_CHARACTERS, MAX_CHARACTERS = 4, 200  # Of a shortened name. No page is 200 characters wide.


class Caption(NamedTuple):
    """A line of text. `focus` is the index of a character that shortening must keep, or 0."""

    text: str
    font: str
    focus: int = 0

    def fitted(self, points: float, width: float) -> str:
        """Return as much of the text as fits the width, at this font size."""
        for length in range(min(len(self.text), MAX_CHARACTERS), MIN_CHARACTERS, -1):
            if stringWidth(text := self._shortened(length), self.font, points) <= width:
                return text
        return self._shortened(MIN_CHARACTERS)

    def _shortened(self, length: int) -> str:
        """Return the start of the text, followed by the part around the focus or by the end.

        >>> Caption("abcdefghijklmnop", "Helvetica", focus=9)._shortened(6)
        'abc…ijk…'
        >>> Caption("abcdefghijklmnop", "Helvetica")._shortened(6)
        'abc…nop'
        """
        if length >= len(self.text):
            return self.text
        head = length // 2
        tail = length - head
        focus = self.focus if self.focus >= head else len(self.text)
        start = min(max(focus - tail // 2, head), len(self.text) - tail)
        before = "…" if start > head else ""
        after = "…" if start + tail < len(self.text) else ""
        return self.text[:head] + before + self.text[start : start + tail] + after


def numbered_captions(names: Sequence[str]) -> list[Caption]:
    """Return a numbered caption for each name, which keeps what distinguishes it from the others.

    A character that no available font can show is written as its code point, with a warning.
    """
    cleaned = [unicodedata.normalize("NFC", printable(name)) for name in names]
    texts = ["".join(map(_character_or_code_point, name)) for name in cleaned]
    if uncovered := [name for name, text in zip(cleaned, texts) if name != text]:
        advice = "" if _unicode_font() else f"; for more scripts, {install_hint('plots')}"
        warnings.warn(
            f"no font covers the script of {plural(len(uncovered), 'name')}, such as "
            f"{excerpt(uncovered[0])}, so the sheet shows code points{advice}",
            stacklevel=2,
        )
    shared = _shared_prefix_lengths(texts)
    captions = []
    for number, text in enumerate(texts, 1):
        prefix = f"{number}. "
        font = _STANDARD_FONT if _is_western(text) else _UNICODE_FONT
        captions.append(Caption(prefix + text, font, focus=len(prefix) + shared[text]))
    return captions


def _shared_prefix_lengths(texts: Sequence[str]) -> dict[str, int]:
    """Return, for each text, the length of the longest prefix that it shares with another."""
    lengths = dict.fromkeys(texts, 0)
    for first, second in pairwise(sorted(lengths)):  # The closest text is a neighbour in order.
        shared = next((i for i, (a, b) in enumerate(zip(first, second)) if a != b), len(first))
        lengths[first], lengths[second] = max(lengths[first], shared), shared
    return lengths


def _is_western(text: str) -> bool:
    return len(text.encode("cp1252", "ignore")) == len(text)


def _character_or_code_point(character: str) -> str:
    if _is_western(character):
        return character
    font = _unicode_font()
    # ReportLab would set Arabic or Hebrew from left to right, which is unreadable.
    is_right_to_left = unicodedata.bidirectional(character) in ("R", "AL")
    if font and ord(character) in font.face.charToGlyph and not is_right_to_left:
        return character
    return f"[{ord(character):04X}]"


@cache
def _unicode_font() -> TTFont | None:
    """Register and return DejaVu Sans from Matplotlib's copy or the system's, if there is one."""
    files = [f"{_UNICODE_FONT}.ttf"]  # ReportLab looks for a bare name among the system's fonts.
    if (matplotlib := find_spec("matplotlib")) and matplotlib.origin:
        files.insert(0, str(Path(matplotlib.origin).parent / "mpl-data/fonts/ttf" / files[0]))
    for file in files:
        with suppress(TTFError):
            font = TTFont(_UNICODE_FONT, file)
            registerFont(font)
            return font
    return None
