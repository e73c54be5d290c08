"""Reads what earlier releases stored, as the lines of today's results file.

No other module knows an old format. Baselines, certificates and waivers have not changed.
"""

import ast
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from thermosat.measuring.records import Amount, Header, Line, check_version, validated
from thermosat.support.files import digest

# The methods whose names no plug-in could take in releases up to 0.3.0.
_BUILT_IN = {
    "asp",
    "auto",
    "cardnet",
    "cpsat",
    "guided",
    "mip",
    "native",
    "order",
    "smt-bv",
    "smt-levels",
    "smt-pb",
}


def upgraded_run(line: Line, plan: Header | None) -> Line:
    """Return a run of release 0.3.0 or earlier, given the plan that made it, in today's form."""
    if "invocation" in line:  # Only today's runs have this key.
        return line
    line = dict(line)
    if "observed" not in line:
        line["observed"] = _observed_in_release_one(line.get("status"), str(line.get("message")))
    if line.get("certificate") and "conflict_limit" not in line:
        # Releases before 0.3.0, which lack that key, stored the solver's own proof here.
        line |= {"proof": line["certificate"], "certificate": None}
    is_own_solver = plan is not None and str(line.get("backend")) in plan.solvers
    line["built_in"] = str(line.get("encoding")) in _BUILT_IN and not is_own_solver
    line["memory_limit"] = plan.settings.memory if plan else None
    line["shuffled"] = plan is not None and plan.settings.shuffle
    line["invocation"] = digest(f"{plan.started} {plan.command}")[:8] if plan else ""
    return line


def _observed_in_release_one(status: Any, message: str) -> Any:
    """Recover the observed status, which release 0.1.0 overwrote, from its frozen messages."""
    if status == "wrong" and message.startswith(("it claims no", "its proof")):
        return "unsolvable"
    if status == "wrong" and message.startswith("it claims one"):
        return "solved"
    return status


class _CostV1(Struct):
    phases: dict[str, Amount]
    search: str


class _HistoryLine(Struct):
    """A line of a history. Version 1 has `measure` and `costs`, and version 2 `measurements`."""

    commit: str
    circumstances: str
    measure: str = ""
    costs: dict[str, dict[str, _CostV1]] = {}
    measurements: dict[str, Any] = {}


def history_runs(data: Line) -> Iterator[Line]:
    """Yield the runs in a line of a history or a cache from release 0.2.0 or 0.3.0.

    Those releases did not record what a run read, so the runs can be reported but never reused.
    """
    if data.get("version") != 1:
        check_version(data.get("version"), 2)
    line = validated(data, _HistoryLine)
    for label, costs in line.costs.items():
        meter = "instructions" if line.measure == "instructions" else "cpu"
        for puzzle, cost in costs.items():
            yield _run(line, label, puzzle, _solved(meter, cost.phases), meter)
    for key, value in line.measurements.items():
        yield from _version_two_runs(line, key, value)


def _version_two_runs(line: _HistoryLine, key: str, value: Any) -> Iterator[Line]:
    """Yield the runs under one key. That version knew a puzzle only by its place in the suite."""

    def puzzle(index: int) -> str:
        return f"{line.circumstances[:6]}-{index + 1}"

    # Such as `runs order`, with a run for each puzzle.
    if found := re.fullmatch(r"runs (?P<label>\S+)", key):
        for index, fields in enumerate(validated(value, list[Line])):
            yield _run(line, found["label"], puzzle(index), fields, meter="cpu")
    # Such as `instructions order [(0, 0), (0, 1)]`, with a run for each puzzle and repeat listed.
    elif found := re.fullmatch(
        r"instructions (?P<label>\S+) (?P<slots>\[(\(\d+, \d+\)(, )?)*\])", key
    ):
        slots = ast.literal_eval(found["slots"])
        for (index, repeat), fields in zip(slots, validated(value, list[Line])):
            yield _run(line, found["label"], puzzle(index), fields, "instructions", repeat)
    # Such as `turns with COMMIT order 1 7`. Of the two values, the second has this commit's costs.
    elif found := re.fullmatch(
        r"turns with \S+ (?P<label>\S+) (?P<series>[12]) (?P<turn>\d{1,2})", key
    ):
        _, own = validated(value, tuple[Any, list[dict[str, Amount] | None]])
        repeat = 100 * (int(found["series"]) - 1) + int(found["turn"])  # A turn is below 100.
        for index, costs in enumerate(own):
            if costs and found["label"] not in ("start-up", "outside"):
                yield _run(
                    line, found["label"], puzzle(index), _solved("cpu", costs), "cpu", repeat
                )


def _solved(meter: str, costs: dict[str, float]) -> Line:
    seconds = sum(costs.values()) if meter == "cpu" else 0
    return {"observed": "solved", "costs": costs, "measures": {"seconds": seconds}}


def _run(
    line: _HistoryLine, label: str, puzzle: str, fields: Line, meter: str, repeat: int = 0
) -> Line:
    # What a history did not record, such as the size and the time limit, gets a placeholder.
    setup = digest(f"{line.commit} {line.circumstances} {label} {meter}")
    return {
        **fields,
        **validated(fields.get("measures"), dict[str, Amount]),
        "type": "run",
        "status": fields.get("observed"),
        "cells": "",
        "puzzle": puzzle,
        "puzzle_id": puzzle,
        "family": "",
        "rows": 1,
        "columns": 1,
        "origin": "",
        "config": f"{label}#{line.commit[:10]}",
        "spec": label,
        "revision": line.commit,
        "code": line.circumstances,
        "setup": setup,
        "key": digest(f"{setup} {puzzle} {repeat}"),
        "task": "solve",
        "timeout": 10.0,
        "repeat": repeat,
        "seed": repeat,
        "host": "",
        "meter": meter,
        "invocation": setup[:8],
    }
