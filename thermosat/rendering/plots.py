"""What all plots share: the style of each configuration, logarithmic axes, and saving."""

import io
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from thermosat.measuring.records import ConfigRecord
from thermosat.rendering.tables import fold
from thermosat.support.errors import printable
from thermosat.support.lists import group_by

# Grey is left out, for the lines that are no configuration's.
COLOURS = [
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d62728",
    "#9467bd",
    "#56b4e9",
    "#8c564b",
    "#e377c2",
    "#aab017",
    "#111111",
    "#17d0c0",
]
MARKERS = "os^Dv<>Pph*d"
DASHES = [(), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (2.2, 2.2), (8, 1.5), (4, 1, 1, 1, 1, 1)]
# The usual methods take the styles in this order, so that they look the same in every report.
USUAL_METHODS = ["native", "order", "cardnet", "smt-pb", "smt-levels", "asp", "auto", "local"]
PRINT_FONT = 7  # In points.
MAX_LABEL_LENGTH = 70  # In characters.
FIGURE_CHARACTERS = 44  # This many fit across a figure.

_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # A dollar sign in a name is a dollar sign.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # TrueType, because publishers refuse the default Type 3 fonts.
    "axes.titlesize": "medium",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e3e6ea",
}


class Style(NamedTuple):
    """How one configuration's curve looks. The fields are arguments of matplotlib's `plot`."""

    color: str
    marker: str
    dashes: tuple[float, ...]


def styles(configs: Iterable[ConfigRecord]) -> dict[str, Style]:
    """Return a style for each configuration, by its label.

    A method with its options has one colour and one marker on every solver, and the dashes tell the
    solvers apart. The colour follows from the method's name, unless another has taken it.
    """

    def preference(config: ConfigRecord) -> tuple[bool, bool, int, str]:
        # The usual methods choose first, then the working tree, and then the plainest label.
        return (
            config.encoding not in USUAL_METHODS,
            bool(config.revision),
            len(config.label),
            config.label,
        )

    ordered = sorted(configs, key=preference)
    solvers = sorted({config.spec.partition("@")[2] for config in ordered})
    numbers = _style_numbers(ordered)
    chosen, has_several_solvers = {}, len(numbers) < len(ordered)
    for config in ordered:
        number = numbers[config.method_version]
        solver = solvers.index(config.spec.partition("@")[2]) if has_several_solvers else 0
        chosen[config.label] = Style(
            color=COLOURS[number % len(COLOURS)],
            # Once the solvers have used up the dashes, the marker moves on.
            marker=MARKERS[(number + solver // len(DASHES)) % len(MARKERS)],
            dashes=DASHES[(solver if has_several_solvers else number) % len(DASHES)],
        )
    return chosen


def _style_numbers(configs: Iterable[ConfigRecord]) -> dict[tuple[str, str], int]:
    """Give each version of a method a number of its own, which picks its colour and marker.

    A number goes to the first method that wants its colour. The others get the next that is free.
    """
    wanted = {c.method_version: _usual_colour(c.encoding or c.label) for c in configs}
    numbers = {rivals[0]: n for n, rivals in group_by(wanted, wanted.__getitem__).items()}
    for method in [method for method in wanted if method not in numbers]:
        # When all colours are taken, a new lap through them begins, with other markers.
        lap_start = len(numbers) // len(COLOURS) * len(COLOURS)
        choices = [lap_start + (wanted[method] + n) % len(COLOURS) for n in range(len(COLOURS))]
        numbers[method] = next(n for n in choices if n not in numbers.values())
    return numbers


def _usual_colour(method: str) -> int:
    if method in USUAL_METHODS:
        return USUAL_METHODS.index(method)
    return zlib.crc32(ascii(method).encode()) % len(COLOURS)  # `hash` differs between processes.


@contextmanager
def _in_our_style(name: str, font_size: float) -> Iterator[None]:
    settings: dict[Any, Any] = _SETTINGS | {"svg.hashsalt": name, "font.size": font_size}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def drawn(draw: Callable[[], Figure]) -> Figure:
    """Return a figure in the project's style, which it keeps when a notebook shows or saves it."""
    with _in_our_style("", PRINT_FONT):
        figure = draw()
        figure.draw_without_rendering()  # Ticks take their style when they are first drawn.
    return figure


def saved(
    draw: Callable[[], Figure], name: str, format: str, font_size: float = PRINT_FONT
) -> bytes:
    """Draw a figure in the project's style, and return its file, the same bytes each time."""
    output = io.BytesIO()
    undated = {"Date": None} if format == "svg" else {"CreationDate": None}
    with _in_our_style(name, font_size):
        draw().savefig(output, format=format, metadata=undated)
    return output.getvalue()


def short(label: str, width: int = FIGURE_CHARACTERS) -> str:
    """Return a user's text cut to a bounded length, and folded into lines of this width."""
    label = printable(label)
    if len(label) > MAX_LABEL_LENGTH:
        label = f"{label[:40]}...{label[-27:]}"
    return fold(label, width)


def seconds_tick(value: float) -> str:
    """Return the label of a tick on an axis of time."""
    return f"{value * 1000:g} ms" if value < 1 else f"{number_tick(value)} s"


def number_tick(value: float) -> str:
    """Return the label of a tick on an axis of counts or ratios."""
    return f"{value:,.0f}" if value >= 1000 else f"{value:g}"


def label_log_axis(axis: Axis, text: Callable[[float], str], ticks: int = 6) -> None:
    """Put about this many plain labels on a logarithmic axis whose limits are already set."""
    low, high = axis.get_view_interval()
    if high < 5 * low:  # So narrow a range is nearly linear, and may hold no power of ten.
        axis.set_major_locator(MaxNLocator(ticks - 1, steps=[1, 2, 5, 10]))
    else:
        # Three labels in each decade if there is room for them, and otherwise one.
        multiples = (1, 2, 5) if high < low * 10 ** (ticks / 3) else (1,)
        axis.set_major_locator(LogLocator(subs=multiples, numticks=ticks + 2))
    axis.set_major_formatter(FuncFormatter(lambda value, _: text(value)))
    axis.set_minor_formatter(NullFormatter())
