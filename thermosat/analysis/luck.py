"""Tells luck from merit on single puzzles, by how far the costs vary between shuffled repeats.

Both uses work on the logarithms of the costs, whose spread is far more even than their own.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thermosat.analysis.ratios import ROUNDING_ERROR, t_critical
from thermosat.analysis.sign_flips import Floats
from thermosat.analysis.standings import Standing

# The virtual best leaves the overall leader only for a lead of this many standard errors.
CLEAR_LEAD = 2
# A few repeats can agree by chance. So a puzzle's variance is moved up towards the mean of all
# puzzles, which counts as this many further repeats (Smyth's moderated t test, 2004).
PRIOR_REPEATS = 4


class PuzzleWin(NamedTuple):
    """A puzzle on which `config` and `base` differ by more than their shuffles vary.

    `ratio` is the typical cost of `config` over that of `base`.
    """

    puzzle: str
    config: str
    base: str
    ratio: float


def shows_luck(standings: Sequence[Standing]) -> bool:
    """Return whether the runs show how much is luck, which takes several shuffled repeats."""
    has_repeats = all(standing.values.shape[1] > 1 for standing in standings)
    return has_repeats and all(run.trial.shuffled for s in standings for run in s.runs)


def _variances(logs: Floats) -> Floats:
    """Return each puzzle's variance between repeats, given logs by member, puzzle and repeat."""
    own = logs.var(axis=2, ddof=1).mean(axis=0)
    degrees = len(logs) * (logs.shape[2] - 1)
    moderated = (degrees * own + PRIOR_REPEATS * own.mean()) / (degrees + PRIOR_REPEATS)
    return np.asarray(np.maximum(own, moderated))


def puzzle_wins(standing: Standing, base: Standing, alpha: float) -> list[PuzzleWin]:
    """Return the puzzles on which two configurations differ, with a Bonferroni correction."""
    usable = standing.comparable_with(base) & ~standing.unconfirmed & ~base.unconfirmed
    rows = np.flatnonzero(usable.all(axis=1) & ~np.isnan(standing.values + base.values).any(axis=1))
    if not len(rows):
        return []
    base_logs, own_logs = np.log(base.values[rows]), np.log(standing.values[rows])
    repeats, gaps = base.values.shape[1], (own_logs - base_logs).mean(axis=1)
    # A two-sample t test on each puzzle: each side adds its variance and its degrees of freedom.
    errors = np.sqrt(2 * _variances(np.array([base_logs, own_logs])) / repeats)
    degrees = 2 * (repeats - 1) + min(PRIOR_REPEATS, len(rows) - 1)
    is_clear = np.abs(gaps) > t_critical(degrees, alpha / len(rows)) * errors + ROUNDING_ERROR
    return [
        PuzzleWin(base.puzzles[rows[n]].name, standing.label, base.label, float(np.exp(gaps[n])))
        for n in np.argsort(-gaps, kind="stable")
        if is_clear[n]
    ]


def virtual_best(members: Sequence[Standing]) -> Standing | None:
    """Return the virtual best solver, and set each member's `contribution` to it.

    For each repeat, it chooses a member on each puzzle by the other repeats, and is scored on this
    one. It keeps to the first member, which has the lowest PAR-2, unless another is clearly ahead.
    """
    members = [member for member in members if member.known and not member.unconfirmed.any()]
    if len(members) < 2 or not shows_luck(members):
        return None
    values = np.array([member.values for member in members])  # By member, puzzle and repeat.
    compared = np.array([member.comparable_with(members[0]) for member in members])
    # It can choose only on the puzzles where all runs compare, and those must be the majority.
    rows = np.flatnonzero((compared & ~np.isnan(values)).all(axis=(0, 2)))
    if len(rows) <= np.isfinite(members[0].means).sum() / 2:
        return None
    logs, repeats = np.log(values[:, rows]), values.shape[2]
    # Each repeat is forecast by the mean of the others. A gap between two has twice the variance.
    forecasts = (logs.sum(axis=2, keepdims=True) - logs) / (repeats - 1)
    margin = CLEAR_LEAD * np.sqrt(2 * _variances(logs) / (repeats - 1))[:, None] + ROUNDING_ERROR
    best, second = np.argsort(forecasts, axis=0, kind="stable")[:2]
    lowest, next_lowest = np.sort(forecasts, axis=0)[:2]
    choice = np.zeros(values.shape[1:], int)  # A member's index, by puzzle and repeat.
    choice[rows] = np.where(forecasts[0] - lowest > margin, best, 0)

    def chosen(table: np.ndarray, which: np.ndarray) -> np.ndarray:
        # For each puzzle and repeat, the entry of the member that `which` names.
        return np.asarray(np.take_along_axis(table, which[None], axis=0)[0])

    scores = chosen(values, choice)
    # Where the best member is clearly ahead, it is credited with what the second would cost more.
    saved = np.where(
        next_lowest - lowest > margin, chosen(values[:, rows], second) - scores[rows], 0
    )
    for index, member in enumerate(members):
        member.contribution = 1 + float(saved[best == index].sum() / np.nansum(scores))
    censored = chosen(np.array([member.censored for member in members]), choice)
    runs = [
        run for index, m in enumerate(members) for run in m.runs if choice[m.place(run)] == index
    ]
    return replace(
        members[0],
        label="virtual best",
        runs=runs,
        values=scores,
        censored=censored,
        wins=None,
        contribution=None,
    )
