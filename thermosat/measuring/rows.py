"""Runs as the rows of one flat table, for a CSV file or a data frame."""

from collections.abc import Mapping, Sequence
from typing import Any

from thermosat.measuring.judge import known_answers
from thermosat.measuring.records import Run
from thermosat.puzzle.logic.features import FEATURES

_COLUMNS = [
    *("puzzle", "family", "rows", "columns", "config", "repeat", "status", "seconds"),
    *("presolve_seconds", "encode_seconds", "load_seconds", "solve_seconds", "decode_seconds"),
    *("cpu_seconds", "memory_mb", "peak_mb", "variables", "clauses", "constraints", "conflicts"),
    *("decisions", "propagations", "unique", "certificate", "message", "spec", "task", "timeout"),
    *("seed", "host", "puzzle_id", "key", "expect", *FEATURES),
    *("conflict_limit", "certificate_reason", "proof", "proof_reason"),
    *("encoding", "backend", "answer", "confirmed", "revision", "invocation"),
]


def flat_rows(runs: Sequence[Run], evidence: Sequence[Run] = ()) -> list[dict[str, Any]]:
    """Return a row for each run. All have the same keys, with None for a missing value.

    Other measures, sizes, counters and parameters follow the fixed columns.
    """
    rows, answers = [], known_answers([*runs, *evidence])
    for run in runs:
        row = {name: value for name, value in run.to_line().items() if name in _COLUMNS}
        row |= run.measurement.measures | {"answer": answers[run.puzzle.id]}
        row |= dict.fromkeys(FEATURES) | run.puzzle.features
        if run.trial.meter == "instructions":
            row["instructions"] = sum(run.measurement.costs.values())
        parts: dict[str, Mapping[str, float]] = {
            "size": run.measurement.size,
            "counter": run.measurement.counters,
            "parameter": run.puzzle.parameters,
        }
        for part, values in parts.items():
            for name, value in values.items():
                row[f"{part} {name}" if name in row else name] = value
        rows.append(row)
    columns = _COLUMNS + sorted({name for row in rows for name in row} - set(_COLUMNS))
    return [{name: row.get(name) for name in columns} for row in rows]
