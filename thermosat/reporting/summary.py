"""The tables and remarks that every kind of report shows."""

import math
import statistics
from collections import Counter
from functools import cached_property

from thermosat.benchmarking.comparison import Comparison
from thermosat.benchmarking.intervals import Ratio
from thermosat.benchmarking.ranking import ANSWERED, Ranking, Standing, by_field
from thermosat.benchmarking.results import Results
from thermosat.errors import plural
from thermosat.reporting.tables import Table, duration, number

_MOST_FAULTS = 10


def interval(ratio: Ratio | None) -> str:
    known = ratio is not None and ratio.high < math.inf
    return f"{number(ratio.low)}-{number(ratio.high)}" if ratio and known else ""


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


class Summary:
    def __init__(self, results: Results, rank_by: str = "total") -> None:
        self.results = results
        self.ranking = Ranking(results.runs, rank_by)
        self._show = number if rank_by == "conflicts" else duration

    @cached_property
    def families(self) -> dict[str, Ranking]:
        wrong = [standing.label for standing in self.ranking.unranked]
        groups = by_field(self.results.runs, "family")
        return {name: Ranking(runs, self.ranking.metric, wrong) for name, runs in groups.items()}

    @property
    def standings(self) -> list[Standing]:
        return self.ranking.ranked + self.ranking.unranked

    def ranking_table(self) -> Table:
        ranking, rows = self.ranking, []
        places = [(str(place), s) for place, s in enumerate(ranking.ranked, 1)]
        for place, standing in places + [("", best) for best in [ranking.virtual_best] if best]:
            is_first = standing is ranking.ranked[0]
            ratio = None if is_first else standing.ratio_to(ranking.ranked[0])
            rows.append(
                [
                    *(place, standing.label, f"{standing.solved}/{len(standing.runs)}"),
                    *(self._show(standing.par2), self._show(standing.typical)),
                    _percent(standing.share("encode")),
                    *(
                        "1.00" if is_first else number(ratio.value) if ratio else "",
                        interval(ratio),
                    ),
                ]
            )
        for standing in ranking.unranked:
            solved = f"{standing.solved}/{len(standing.runs)}"
            rows.append(["-", standing.label, solved, "wrong", "", "", "", ""])
        headers = ["#", "configuration", "solved", "PAR-2", "typical", "encode", "ratio", "95% CI"]
        measure = {"total": "total time", "solve": "solving time"}.get(ranking.metric, "conflicts")
        return Table(f"Ranking by {measure}", headers, rows, text_columns=2)

    def winners_table(self) -> Table:
        rows = []
        for family, ranking in self.families.items():
            if ranking.ranked and ranking.ranked[0].solved:
                first, *others = ranking.ranked
                cells = [first.label, others[0].label if others else ""]
                cells += [f"{first.solved}/{len(first.runs)}", self._show(first.par2)]
                rows.append([family, *cells, number(others[0].par2 / first.par2) if others else ""])
            else:
                rows.append([family, "none", "", "0", "", ""])
        headers = ["family", "winner", "second", "solved", "PAR-2", "lead"]
        return Table("Winner of each family", headers, rows, text_columns=3)

    def detail_table(self) -> Table:
        rows = []
        for standing in self.standings:
            memory = [run["memory_mb"] for run in standing.runs if "memory_mb" in run] or [0]
            rows.append(
                [
                    standing.label,
                    *[str(standing.statuses[status]) for status in ("timeout", "memout", "error")],
                    *[_percent(standing.share(phase)) for phase in ("load", "solve")],
                    f"{statistics.median(memory):.0f}/{max(memory):.0f}",
                    *self._contribution(standing),
                ]
            )
        headers = [
            "configuration",
            "timeout",
            "memout",
            "error",
            "load",
            "solve",
            "MB",
            "wins",
            "gain",
        ]
        return Table("Failures, phases, memory and contribution to the virtual best", headers, rows)

    def family_table(self) -> Table:
        rows = [
            [
                *(family, s.label, f"{s.solved}/{len(s.runs)}"),
                *(self._show(s.par2), self._show(s.typical), *self._contribution(s)),
            ]
            for family, ranking in self.families.items()
            for s in filter(None, [*ranking.ranked, ranking.virtual_best])
        ]
        headers = ["family", "configuration", "solved", "PAR-2", "typical", "wins", "gain"]
        return Table("By family", headers, rows, text_columns=2)

    @staticmethod
    def _contribution(standing: Standing) -> list[str]:
        wins, gain = standing.wins, standing.contribution
        return ["" if wins is None else str(wins), "" if gain is None else number(gain)]

    def headlines(self) -> list[Table]:
        return [self.ranking_table(), *([self.winners_table()] if len(self.families) > 1 else [])]

    def tables(self) -> list[Table]:
        by_family = [self.winners_table(), self.family_table()] if len(self.families) > 1 else []
        return [self.ranking_table(), self.detail_table(), *by_family]

    @cached_property
    def remarks(self) -> list[str]:
        runs, faults = self.results.runs, self.results.faults
        remarks = [*self.results.notes, *self.ranking.notes]
        remarks += [f"{a} and {b} cannot be told apart" for a, b in self.ranking.ties()]
        remarks += [
            f"{s.label} gave a wrong answer and is not ranked" for s in self.ranking.unranked
        ]
        unanswered = Counter(run["status"] for run in runs if run["status"] not in ANSWERED)
        if unanswered:
            counts = ", ".join(f"{count} {status}" for status, count in sorted(unanswered.items()))
            remarks.append(f"runs without an answer, each counted at twice the limit: {counts}")
        if certificates := Counter(run["certificate"] for run in runs if "certificate" in run):
            counts = ", ".join(f"{n} {verdict}" for verdict, n in sorted(certificates.items()))
            remarks.append(f"proofs of no solution: {counts}")
        # One of each configuration and status first, so that a flood hides nothing.
        firsts = {(run["config"], run["status"]): run for run in reversed(faults)}
        shown = list({id(run): run for run in [*firsts.values(), *faults]}.values())[:_MOST_FAULTS]
        remarks += [
            f"{run['status']}: {run['config']} on {run['puzzle']} (key {run['key'][:8]}): "
            + run.get("message", "")[:300]
            for run in shown
        ]
        if len(faults) > len(shown):
            remarks.append(f"and {plural(len(faults) - len(shown), 'more such run')}")
        return remarks

    def provenance(self) -> tuple[list[str], list[str]]:
        """The commands that reproduce the results, and the versions and machines behind them."""
        plans = self.results.plans
        facts = [f"{name}: {value}" for plan in plans for name, value in plan["versions"].items()]
        facts += [", ".join(f"{k}: {v}" for k, v in plan["machine"].items()) for plan in plans]
        return list(dict.fromkeys(plan["command"] for plan in plans)), list(dict.fromkeys(facts))


def comparison_table(comparison: Comparison) -> Table:
    rows = [
        [
            *(d.config, d.verdict, f"{d.base.solved} to {d.head.solved}"),
            *(duration(d.base.typical), duration(d.head.typical)),
            *(number(d.ratio.value), interval(d.ratio)),
        ]
        for d in comparison.differences
    ]
    headers = ["configuration", "verdict", "solved", "base", "head", "ratio", "95% CI"]
    return Table("Head against base", headers, rows, text_columns=2)
