"""From invented costs by puzzle and phase to the gate's findings. Nothing here is measured."""

from dataclasses import replace
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

from thermosat.analysis.ratios import geometric_mean_ratio
from thermosat.gating.costs import CPU_TIME, INSTRUCTIONS, PhaseCosts
from thermosat.gating.findings import Finding
from thermosat.gating.sampling import run_request, timed_findings
from thermosat.measuring.records import PuzzleInfo
from thermosat.workflows.gate import outcome_of
from thermosat.workflows.plan import Plan, Request
from thermosat.workflows.waivers import Waiver, apply_waivers

PUZZLES = [
    PuzzleInfo(name=f"p{n}", id=str(n), family="ab"[n // 3], rows=9, columns=9, origin="")
    for n in range(6)
]
USUAL = {"encode": 3e6, "load": 3e6, "solve": 3.9e6, "decode": 1e5}
EVERY_SEARCH_DIFFERS = [True] * 6


def judged(factor, measure=INSTRUCTIONS, rounds=1, puzzles=PUZZLES, **options):
    """Return the findings where `factor(round, puzzle, phase)` multiplies the usual costs."""
    places = range(len(puzzles))
    head = [
        [{phase: cost * factor(r, n, phase) for phase, cost in USUAL.items()} for n in places]
        for r in range(rounds)
    ]
    base = [[USUAL] * len(puzzles)] * rounds
    return PhaseCosts(measure, puzzles, base, head, **options).findings("c", 10)


def scaled(puzzles=range(6), **factors):
    return lambda _, n, phase: factors.get(phase, 1) if n in puzzles else 1


def main(*arguments, **options):
    return judged(*arguments, **options)[0]


@pytest.mark.parametrize(
    ("factor", "message"),
    [
        (scaled(load=1.11), "x1.11 in load; x1.03 overall"),
        (scaled(range(3), encode=1.15), "x1.15 in encode on the family a; x1.02 overall"),
        (scaled([4], encode=1.15), "x1.15 in encode on p4; x1.01 overall"),
        (scaled(decode=6), "x5.95 in decode; x1.05 overall"),
    ],
)
def test_a_slowdown_is_one_failing_finding_that_names_its_place(factor, message):
    [failure] = [finding for finding in judged(factor) if finding.result == "fail"]
    assert failure.message == f"slower: instructions {message}"


@pytest.mark.parametrize("factor", [lambda *_: 1.09, scaled(decode=4)])
def test_growth_within_the_threshold_or_in_a_negligible_phase_passes(factor):
    assert main(factor).result == "pass"


def test_the_json_of_a_finding_has_its_numbers_and_place():
    assert main(scaled([4], encode=1.2)).to_data() == {
        "layer": "time",
        "config": "c",
        "result": "fail",
        "measure": INSTRUCTIONS,
        "family": "b",
        "puzzle": "p4",
        "phase": "encode",
        "change": "slower",
        **dict.fromkeys(["ratio", "low", "high"], pytest.approx(1.2, 1e-3)),
        "message": "slower: instructions x1.20 in encode on p4; x1.01 overall",
    }


def test_the_total_is_always_among_the_findings():
    [total] = [finding for finding in judged(scaled(range(3), encode=1.15)) if finding.is_total]
    assert total.ratio == pytest.approx(1.045**0.5, abs=1e-3)


def test_the_phase_that_added_most_is_blamed():
    assert main(scaled(solve=2, decode=20)).phase == "solve"


def test_a_phase_that_only_one_side_has_is_counted():
    costs = PhaseCosts(INSTRUCTIONS, PUZZLES, [[USUAL] * 6], [[USUAL | {"presolve": 5e6}] * 6])
    assert costs.ratio(costs.everywhere, None, 0.05).value == pytest.approx(1.5, 1e-3)


def test_a_phase_that_grew_while_the_run_shrank_passes_and_leads_with_the_gain():
    finding = main(scaled(encode=1.12, solve=0.52))
    assert finding.result == "pass"
    assert finding.message == "faster: instructions x0.85, although encode alone costs x1.12"


def test_a_run_that_grew_is_slower_although_a_phase_shrank():
    assert main(scaled(encode=0.8, solve=1.8)).change == "slower"


def test_a_gain_on_one_family_is_named():
    finding = main(scaled(range(3), encode=0.7))
    assert finding.message == "faster: instructions x0.70 in encode on the family a; x0.95 overall"


@pytest.mark.parametrize(("loss", "result"), [(1.2, "warning"), (2, "fail")])
def test_a_loss_on_one_family_fails_unless_the_summed_cost_shrank_too(loss, result):
    finding = main(lambda _, n, phase: loss if n < 3 else 0.3)
    assert finding.result == result
    assert finding.family == "a"


def test_the_largest_puzzles_are_judged_together_whatever_their_family():
    puzzles = [msgspec.structs.replace(p, rows=20) if p.id in "05" else p for p in PUZZLES]
    finding = main(scaled([0, 5], encode=1.2), puzzles=puzzles)
    assert "in encode on the largest puzzles (180 cells or more)" in finding.message


def test_without_shuffles_a_different_search_is_judged_over_puzzles():
    luck = [3, 0.4, 1, 2, 0.6, 1.1]
    finding = main(
        lambda _, n, phase: luck[n] if phase == "solve" else 1, search_differs=[True] * 6
    )
    assert finding.change == "inconclusive"
    assert finding.result == "warning"


def test_the_encoder_is_judged_exactly_even_where_the_search_differs():
    assert main(scaled([0], encode=1.2), search_differs=EVERY_SEARCH_DIFFERS).result == "fail"


@pytest.mark.parametrize(("rounds", "result"), [(3, "warning"), (24, "fail")])
def test_more_shuffles_decide_a_slowdown_of_the_search_on_one_family(rounds, result):
    noise = np.random.default_rng(1).lognormal(0, 0.5, (rounds, 6))

    def factor(r, n, phase):
        return 1.8 * noise[r, n] if phase == "solve" and n < 3 else 1

    finding = main(factor, rounds=rounds, search_differs=EVERY_SEARCH_DIFFERS, is_shuffled=True)
    assert finding.result == result
    assert finding.family == "a"


@pytest.mark.parametrize(
    ("factor", "spread", "outcome"),
    [
        (1, 0.01, "passed"),
        (1.2, 0.01, "failed"),
        (1.08, 0.5, "inconclusive"),
        (0.9, 0.04, "passed"),
    ],
)
def test_on_cpu_time_only_a_whole_interval_decides(factor, spread, outcome):
    noise = np.random.default_rng(0).lognormal(0, spread, (5, 6))
    findings = judged(lambda r, n, _: factor * noise[r, n], CPU_TIME, rounds=5)
    assert outcome_of(findings, ["time"]) == outcome


def test_on_cpu_time_the_total_is_judged_over_puzzles_and_a_family_over_rounds():
    factors = np.random.default_rng(0).lognormal(0, 0.02, (5, 6))
    findings, logs = judged(lambda r, n, _: factors[r, n], CPU_TIME, rounds=5), np.log(factors)
    family = next(finding for finding in findings if finding.family == "a")
    assert findings[0].high == pytest.approx(geometric_mean_ratio(np.median(logs, axis=0)).high)
    assert family.high == pytest.approx(geometric_mean_ratio(logs[:, :3].mean(1), 0.05 / 2).high)


def test_a_single_puzzle_gets_a_bonferroni_correction_for_all_places_and_phases():
    factors = np.random.default_rng(0).lognormal(0, 0.02, (5, 6))
    findings = judged(lambda r, n, _: factors[r, n], CPU_TIME, rounds=5)
    single = next(finding for finding in findings if finding.puzzle == "p0")
    expected = geometric_mean_ratio(np.log(factors[:, 0]), 0.05 / (5 * 9))
    assert single.high == pytest.approx(expected.high)


def test_too_few_puzzles_for_an_interval_are_never_a_pass():
    finding = main(scaled(), puzzles=PUZZLES[:2], search_differs=[True] * 2)
    assert finding[2:] == ("warning", "inconclusive: instructions x1.00")


def test_a_crashed_run_is_no_value():
    costs = PhaseCosts(CPU_TIME, PUZZLES[:1], [[USUAL]] * 5, [[None]] * 5)
    assert costs.findings("c", 10)[0].change == "inconclusive"


@pytest.mark.parametrize(
    ("findings", "outcome"),
    [
        ([("time", "c", "pass", INSTRUCTIONS, "same")], "passed"),
        ([("time", "c", "warning", INSTRUCTIONS, "slower")], "passed"),
        ([("time", "c", "warning", INSTRUCTIONS, "inconclusive")], "inconclusive"),
        ([("memory", "c", "fail", None, None)], "failed"),
        ([("time", "c", "notice", None, None)], "nothing comparable"),
        ([("time", "", "pass", CPU_TIME, "same")], "nothing comparable"),
        ([("time", "", "warning", CPU_TIME, "inconclusive")], "nothing comparable"),
    ],
)
def test_the_gate_passes_only_if_every_layer_compared_a_configuration(findings, outcome):
    findings = [Finding(*parts, "", measure=m, change=change) for *parts, m, change in findings]
    answers = Finding("answers", "c", "pass", "")
    assert outcome_of([answers, *findings], ["answers", "time"]) == outcome


@pytest.mark.parametrize(("percent", "result"), [(60, "pass"), (40, "fail")])
def test_a_waiver_must_cover_the_worst_place(percent, result):
    findings = judged(lambda _, n, phase: 1.5 if n == 0 else 1.2)
    waived = apply_waivers(findings, [Waiver("c*", percent, "a reason", "")])[0]
    assert waived.result == result
    assert waived.message.startswith("slower")
    assert waived.message.endswith(f"the {percent}% that .gate-allow grants: a reason")


def test_a_finding_still_acts_as_a_named_tuple_of_four():
    finding = main(scaled())
    layer, config, result, message = finding
    assert finding == (layer, config, result, message)
    assert finding._asdict()["message"] == "same: instructions x1.00"
    assert sorted({finding, replace(finding)}) == [finding]


def in_turns(head_cost):
    """Time two invented sides. `head_cost(pass, round, puzzle)` is the head's; the base's is 1."""
    taken, recall = [], lambda key, kind, measure: measure()
    base, head = (SimpleNamespace(generation=0, commit=name, recall=recall) for name in "bh")

    def take(side, place, number):
        taken.append(side.commit)
        return {"solve": head_cost(side.generation, number, place) if side is head else 1}

    def judge(old, new):
        return PhaseCosts(CPU_TIME, PUZZLES, old, new).findings("c", 10)

    return timed_findings((base, head), "c", 6, take, judge)[0], taken


def test_the_sides_take_turns_in_either_order():
    _, taken = in_turns(lambda *_: 1)
    assert {one + other for one, other in zip(taken[::2], taken[1::2])} == {"bh", "hb"}


@pytest.mark.parametrize(
    ("head_cost", "rounds"),
    [(lambda *_: 1, 5), (lambda *_: 2, 10), (lambda _, r, n: 1.1 + (-1) ** r / 20, 31)],
)
def test_more_rounds_are_spent_only_on_doubt(head_cost, rounds):
    assert len(in_turns(head_cost)[1]) == 12 * rounds


def test_a_failure_on_cpu_time_stands_if_new_workers_confirm_it():
    finding, _ = in_turns(lambda *_: 2)
    assert finding[2:] == ("fail", "slower: CPU time x2.00, and again in new workers")


@pytest.mark.parametrize(
    "head_cost",
    [
        lambda second, r, n: 1 if second else 2,
        lambda second, r, n: 1.2 if n == 5 * second else 1,
    ],
)
def test_a_failure_that_is_not_seen_again_at_the_same_place_is_inconclusive(head_cost):
    finding, _ = in_turns(head_cost)
    assert finding.result == "warning"
    assert finding.message.startswith("inconclusive")


def test_the_shuffles_follow_the_seed_of_the_suite():
    plans = [Plan(Request("ci", overrides={"seed": seed})) for seed in (1, 2)]
    seeds = [run_request(plan, 0, round_).seed for plan in plans for round_ in (1, 2)]
    assert len(set(seeds)) == 4


def test_an_undecided_cost_does_not_hide_a_layer_that_compared_nothing():
    noise = np.random.default_rng(0).lognormal(0, 0.5, (5, 6))
    findings = judged(lambda r, n, _: 1.08 * noise[r, n], CPU_TIME, rounds=5)
    assert outcome_of(findings, ["time"]) == "inconclusive"
    assert outcome_of(findings, ["work", "time"]) == "nothing comparable"
