"""The result of `history`, and its tables."""

from dataclasses import dataclass
from typing import NamedTuple

from thermosat.rendering.tables import Table


class Commit(NamedTuple):
    """A commit of a history.

    Attributes:
        ratios: Each configuration's total cost, over its cost at the first commit that has it.
        fault: Why the commit could not be built or measured, or an empty string.
    """

    commit: str
    date: str
    subject: str
    ratios: dict[str, float]
    fault: str


class Move(NamedTuple):
    """A change in the cost or the answers of `config`, from the commit `since` to `commit`.

    Attributes:
        config: The configuration, or an empty string for start-up.
        ratio: That of the total cost on the suite, or on the `family` or `puzzle` if one is named.
        phase: For a slowdown, the phase that added most.
        function: For a slowdown, the function whose cost grew most, which lies in `file`.
    """

    config: str
    since: str
    commit: str
    ratio: float
    message: str
    family: str | None
    puzzle: str | None
    phase: str | None
    function: str | None = None
    file: str | None = None


@dataclass(frozen=True)
class History:
    """The result of `history`.

    Attributes:
        measure: `instructions` or `CPU time`.
        commits: The commits of the range, with the oldest first.
        steps: The changes that a single commit made, for the worse or for the better.
        creep: The slowdowns over several commits, none of which is a step.
    """

    measure: str
    commits: list[Commit]
    steps: list[Move]
    creep: list[Move]


def trend_tables(history: History) -> list[Table]:
    """Return the tables that both the terminal and the page show."""
    labels = list(dict.fromkeys(label for commit in history.commits for label in commit.ratios))
    subjects = {commit.commit: commit.subject for commit in history.commits}
    trend = []
    for commit in history.commits:
        subject = (
            " ".join(f"not measured: {commit.fault}".split()) if commit.fault else commit.subject
        )
        ratios = [f"{commit.ratios[k]:.3f}" if k in commit.ratios else "" for k in labels]
        trend.append([commit.commit[:10], subject, *ratios])
    steps = [[m.commit[:10], subjects[m.commit], m.config, m.message] for m in history.steps]
    creep = [[m.since[:10], m.commit[:10], m.config, m.message] for m in history.creep]
    return [
        Table(f"Trend of {history.measure}", ["commit", "subject", *labels], trend, text_columns=2),
        Table("Steps", ["commit", "subject", "configuration", "change"], steps, text_columns=4),
        Table(
            "Creep that no single commit shows",
            ["from", "to", "configuration", "change"],
            creep,
            text_columns=4,
        ),
    ]
