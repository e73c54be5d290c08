"""The kinds of formula, their text formats, and the other kinds that each can be lowered to."""

from collections.abc import Collection, Mapping, Sequence
from importlib import import_module
from itertools import pairwise
from typing import Any, NamedTuple

from thermosat.formula.base import Formula, Kind
from thermosat.support.options import Option, Value, options_of

Route = Sequence[Kind]  # From the kind that is there to the kind that is wanted.

_SHOWN_PER_LINE = 20  # Variables. Some readers abort on a long line, even a comment.


class KindInfo(NamedTuple):
    """How one kind of formula is written to a file and translated into other kinds."""

    writers: Mapping[str, str]  # By format, the formula's method that writes it.
    lowerings: Mapping[Kind, str]  # By target, the function of `lowerings`. The best comes first.
    extends: Kind | None = None  # Whatever takes this kind takes that one too.


KINDS: dict[Kind, KindInfo] = {
    "cnf": KindInfo(
        writers={"dimacs": "dimacs"}, lowerings={"linear": "cnf_to_linear", "smt": "to_smt"}
    ),
    "cnf+cardinality": KindInfo(
        writers={},
        lowerings={
            "linear": "cnf_to_linear",
            "cnf": "cardinality_to_clauses",
            "smt+pb": "to_smt_pb",
            "smt": "to_smt",
        },
        extends="cnf",
    ),
    "linear": KindInfo(
        writers={"lp": "lp", "opb": "opb"},
        lowerings={"cnf": "linear_to_cnf", "smt+pb": "to_smt_pb", "smt": "to_smt"},
    ),
    "integer": KindInfo(
        writers={}, lowerings={"linear": "integers_to_linear", "smt": "integers_to_smt"}
    ),
    "smt": KindInfo(writers={"smt2": "smtlib"}, lowerings={}),
    "smt+pb": KindInfo(writers={"smt2": "smtlib"}, lowerings={}, extends="smt"),
    "asp": KindInfo(writers={"asp": "text"}, lowerings={}),
    # Every format leads to `LazyCnf.text`, which says why such a formula cannot be written.
    "cnf+propagator": KindInfo(
        writers=dict.fromkeys(["dimacs", "opb", "lp", "smt2", "asp"], "text"), lowerings={}
    ),
    "none": KindInfo(writers={}, lowerings={}),  # That of a strategy which makes no formula.
}


def route(kind: Kind, taken: Collection[Kind]) -> Route | None:
    """Return the shortest chain of lowerings from `kind` to one of `taken`, or None."""
    wanted = {*taken, *[KINDS[other].extends for other in taken]}
    routes = [[kind]]
    for way in routes:  # A breadth-first search: the list grows as it is read.
        if way[-1] in wanted:
            return way
        routes += [[*way, target] for target in KINDS[way[-1]].lowerings if target not in way]
    return None


def kinds_written_as(format: str) -> list[Kind]:
    """Return a list of the one kind to lower to for this format, or an empty list.

    Only the first kind with the format counts, so that SMT-LIB is written without z3's extension.
    """
    return [kind for kind, about in KINDS.items() if format in about.writers][:1]


def write(formula: Formula[Any], format: str, shown: Sequence[Any] = ()) -> str:
    """Return the formula as text in one of its kind's formats.

    In DIMACS, the variables of `shown` are declared as those on which a model counter projects.
    """
    text: str = getattr(formula, KINDS[formula.kind].writers[format])()
    if format == "dimacs" and shown:
        variables = list(map(str, sorted(set(map(abs, shown)))))
        starts = range(0, len(variables), _SHOWN_PER_LINE)
        lines = [f"c p show {' '.join(variables[at : at + _SHOWN_PER_LINE])} 0\n" for at in starts]
        text = text.replace("\n", "\n" + "".join(lines), 1)  # Just below the header.
    return text


def _functions_along(way: Route) -> list[Any]:
    names = [KINDS[source].lowerings[target] for source, target in pairwise(way)]
    return [getattr(import_module("thermosat.formula.lowerings"), name) for name in names]


def options_along(way: Route) -> dict[str, Option]:
    """Return the options of all the lowerings on a route."""
    return {
        name: option for step in _functions_along(way) for name, option in options_of(step).items()
    }


def lower(
    formula: Formula[Any], terms: Sequence[Any], way: Route, options: Mapping[str, Value]
) -> tuple[Formula[Any], Sequence[Any]]:
    """Return the formula at the end of the route, and the `terms` as that formula names them.

    Terms are literals or expressions. The hints on branching and phases are carried over too.
    """
    for step in _functions_along(way):
        formula.recount()
        its_own = step.__annotations__.keys() & options.keys()  # Those that are its parameters.
        lowered, rename = step(formula, **{name: options[name] for name in its_own})
        lowered.hints = {rename(term): hint for term, hint in formula.hints.items()}
        formula, terms = lowered, list(map(rename, terms))
    return formula, terms
