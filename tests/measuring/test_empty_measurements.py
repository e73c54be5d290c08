"""A run that was not really measured is an error, and never a very fast run."""

from helpers import FOUR, needs, plugin, run

import thermosat

STOP_THE_CLOCK = "from thermosat.solving.clock import Clock\nClock.enter = lambda *_: None"


def test_bench_reports_an_error_for_a_run_that_took_no_time():
    [record] = thermosat.bench(FOUR, ["mine"], plugins=[plugin(STOP_THE_CLOCK)]).runs
    assert record["status"] == "error"
    assert "the measurement is empty" in record["message"]


@needs("git")
def test_the_gate_never_passes_a_side_whose_phases_it_cannot_see():
    hide_phases = (
        "from thermosat.solving.clock import Clock\n"
        "Clock._on_phase = property(lambda *_: None, lambda *_: None)"
    )
    plugin()
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.org"
    for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *step)
    path = plugin(hide_phases)
    ruling = thermosat.gate(FOUR, ["mine"], plugins=[path], against="HEAD", measure="time")
    assert ruling.outcome == "failed"
