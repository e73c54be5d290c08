"""Measure how often a report claims a difference: python benchmarks/levels.py [--trials N]

Simulated runs go through the report's own code. Their times are log-normal, over puzzles that
differ a great deal. Every column but the last counts false claims, and should stay below 6%.

The second table is for copies of one configuration with shuffled repeats. They differ by luck
alone, or also by a drift between the commands that ran them.
"""

from argparse import ArgumentParser
from collections.abc import Callable
from itertools import product
from random import Random
from statistics import fmean

from msgspec.structs import replace
from tabulate import tabulate

from thermosat.analysis.standings import standings
from thermosat.analysis.summary import Summary
from thermosat.measuring.merging import Study, by_label
from thermosat.measuring.records import ConfigRecord, Measurement, PuzzleInfo, Run, Trial, Verdict

PUZZLE_SPREAD = 1.0  # The standard deviation of the logarithm of a puzzle's hardness.
RUN_NOISE = 0.3  # The same for the noise of one run.
SHUFFLE_NOISE = 0.5  # The same for the luck of one shuffle.
LIMITS = {  # The time limit of each scenario, in seconds.
    "plain": 1e6,
    "timeouts": 2.4,  # About a fifth of the runs reach it.
    "ties": 1e6,  # Times are rounded to whole seconds, so that many differences are equal.
    "ties and timeouts": 1.5,  # Every run takes one second or times out.
}


def simulated_runs(rng: Random, puzzles: int, factors: list[float], scenario: str) -> list[Run]:
    """Return a run on each puzzle for each configuration, which is slower by its factor."""
    limit, runs = LIMITS[scenario], []
    trial = Trial(key="", task="solve", timeout=limit, repeat=0, seed=0, host="")
    configs = [ConfigRecord(label=f"c{n}", spec="", code="", setup="") for n in range(len(factors))]
    for number in range(puzzles):
        name, hardness = str(number), rng.lognormvariate(0, PUZZLE_SPREAD)
        puzzle = PuzzleInfo(
            name=name,
            id=name,
            family=str(number % 2),
            rows=9,
            columns=9,
            origin="",
            expect=rng.choice(["solvable", "unsolvable"]),
            features={"entropy": rng.random()},
        )
        for config, factor in zip(configs, factors):
            seconds = hardness * factor * rng.lognormvariate(0, RUN_NOISE)
            seconds = max(1, round(seconds)) if "ties" in scenario else seconds
            answer = "solved" if puzzle.expect == "solvable" else "unsolvable"
            status = answer if seconds < limit else "timeout"
            measurement = Measurement(status=status, measures={"seconds": min(seconds, limit)})
            runs.append(Run(puzzle, config, trial, measurement, Verdict(status)))
    return runs


def lucky_runs(rng: Random, puzzles: int, repeats: int, drift: float) -> list[Run]:
    """Return shuffled runs of three copies. With a `drift`, each copy has its own invocation."""
    runs = []
    for repeat in range(repeats):
        for run in simulated_runs(Random(puzzles), puzzles, [1, 1, 1], "plain"):
            copy = int(run.config.label[1:])
            typical = Random(run.puzzle.id).lognormvariate(0, PUZZLE_SPREAD)
            seconds = typical * (1 + drift) ** copy * rng.lognormvariate(0, SHUFFLE_NOISE)
            invocation = str(copy) if drift else ""
            trial = replace(run.trial, repeat=repeat, shuffled=True, invocation=invocation)
            measurement = replace(run.measurement, measures={"seconds": seconds})
            runs.append(replace(run, trial=trial, measurement=measurement))
    return runs


def luck(puzzles: int, repeats: int, drift: float, trials: int) -> list[float | None]:
    """Return the share of studies with any win, and two ratios of the virtual best.

    Those are the mean and the extreme of its PAR-2 over the leader's, or None if it is not shown.
    """
    rng, claims, ratios = Random(f"{puzzles} {repeats} {drift}"), 0, []
    for _ in range(trials):
        summary = Summary(Study(lucky_runs(rng, puzzles, repeats, drift), []))
        claims += bool(summary.ranking.winner or summary.puzzle_wins)
        if best := summary.ranking.virtual_best:
            ratios.append(best.par2 / summary.ranking.ranked[0].par2)
    if not ratios:
        return [claims / trials, None, None]
    return [claims / trials, fmean(ratios), max(ratios, key=lambda ratio: abs(ratio - 1))]


def ranking_claims(runs: list[Run]) -> bool:
    """Return whether the ranking, or that of a family, sets any two configurations apart."""
    summary = Summary(Study(runs, []))
    return any(
        ranking.significant_wins for ranking in [summary.ranking, *summary.families.values()]
    )


def typical_ratio_claims(runs: list[Run]) -> bool:
    """Return whether the interval of the typical ratio excludes 1."""
    base, head = standings(by_label(runs), "total")
    ratio = head.against(base).ratio("t")
    return bool(ratio and ratio.distinct)


def bins_claim(runs: list[Run]) -> bool:
    """Return whether `--by` sets configurations apart in any bin, or finds that a ratio changes."""
    summary = Summary(Study(runs, []), by="entropy")
    return bool(summary.dependences) or any(
        ranking.significant_wins for ranking in summary.group_rankings
    )


def dependence_claims(runs: list[Run]) -> bool:
    """Return whether `--by` finds that a ratio changes with a feature, which here has no effect."""
    return bool(Summary(Study(runs, []), by="entropy").dependences)


def rate(
    claims: Callable[[list[Run]], bool],
    puzzles: int,
    factors: list[float],
    scenario: str,
    trials: int,
) -> float:
    """Return the share of simulated studies in which a claim is made."""
    rng = Random(f"{puzzles} {factors} {scenario}")
    return (
        sum(claims(simulated_runs(rng, puzzles, factors, scenario)) for _ in range(trials)) / trials
    )


COLUMNS = {
    "2 alike": (ranking_claims, [1, 1]),
    "12 alike": (ranking_claims, [1] * 12),
    "typical ratio": (typical_ratio_claims, [1, 1]),
    "--by, alike": (bins_claim, [1, 1]),
    "--by, even gap": (dependence_claims, [1, 2]),
    "a factor of 2": (ranking_claims, [1, 2]),
}

if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000, help="studies for each cell")
    trials = parser.parse_args().trials
    rows = []
    for puzzles, scenario in product((10, 40), LIMITS):
        # Twelve configurations have 66 pairs to test, so they get a quarter of the trials.
        rates = [
            rate(
                claims,
                puzzles,
                factors,
                scenario,
                trials if len(factors) == 2 else trials // 4 or 1,
            )
            for claims, factors in COLUMNS.values()
        ]
        rows.append([puzzles, scenario, *rates])
    print(tabulate(rows, ["puzzles", "scenario", *COLUMNS], "pipe", floatfmt=".1%"))

    cases = product((10, 40), (3, 5), (0, 0.2))
    rows = [[*case, *luck(*case, trials // 2 or 1)] for case in cases]
    headers = ["puzzles", "repeats", "drift", "any win", "virtual best, mean", "extreme"]
    print("", tabulate(rows, headers, "pipe", floatfmt=".1%", missingval="not shown"), sep="\n")
