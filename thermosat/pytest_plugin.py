"""A pytest plug-in that checks the answers of a suite's configurations, and can run the gate.

pytest imports this module at every start, so the rest of thermosat is imported only when one of
the flags is given. docs/ci.md describes their use.
"""

from __future__ import annotations

import warnings
from collections.abc import Generator, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

import pytest

import thermosat

MAX_LISTED_RUNS = 10  # In the message of one failure. The others are only counted.

_ANSWERED = ("solved", "unsolvable")
_Run = dict[str, Any]  # A run as `thermosat.bench` returns it.


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the plug-in's flags."""
    group = parser.getgroup("thermosat")
    group.addoption(
        "--thermosat",
        metavar="SUITE",
        help="check the answers of each configuration of this thermosat suite",
    )
    group.addoption(
        "--thermosat-against",
        metavar="REV",
        help="also run the thermosat gate on that suite, against this git revision",
    )


def pytest_configure(config: pytest.Config) -> None:
    """Refuse a gate that has no suite, because ignoring the flag would look like a pass."""
    if config.getoption("thermosat_against") is not None and config.getoption("thermosat") is None:
        raise pytest.UsageError("--thermosat-against needs --thermosat SUITE")


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, None]:
    """Add the suite to whatever the session has collected, even if that is nothing."""
    outcome = yield
    if isinstance(collector, pytest.Session) and collector.config.option.thermosat is not None:
        suite = SuiteCollector.from_parent(collector, name="thermosat", nodeid="thermosat")
        outcome.get_result().result.append(suite)


class SuiteCollector(pytest.Collector):
    """The suite that `--thermosat` names."""

    def collect(self) -> Iterator[pytest.Item]:
        """Yield an item for each configuration, and one for the gate if it was requested."""
        from thermosat.measuring.plan import make_plan
        from thermosat.measuring.revision import Revision
        from thermosat.workflows.sides import planned

        try:
            with chdir(_folder_of_the_suite(self.config)):
                plan = make_plan(self.config.option.thermosat, configs=(), keywords={})
                described = planned(Revision.running(plan.plugins, plan.solvers), plan)
        except thermosat.InputError as error:
            raise self.CollectError(f"--thermosat: {error}") from None
        for config in described:
            yield AnswersItem.from_parent(self, label=config.record.label)
        if self.config.option.thermosat_against is not None:
            yield GateItem.from_parent(self, name="gate")


def _folder_of_the_suite(config: pytest.Config) -> Path:
    """Return where pytest was started, or its root if the suite is named in its configuration."""
    suite, params = config.option.thermosat, config.invocation_params
    is_typed = any(
        argument in (suite, f"--thermosat={suite}") for argument in map(str, params.args)
    )
    return config.rootpath if not is_typed and (config.rootpath / suite).exists() else params.dir


class _SuiteItem(pytest.Item):
    fixturenames: tuple[str, ...] = ()  # Many a conftest.py expects these of every item.

    def reportinfo(self) -> tuple[Path, int, str]:
        """Return the place and the heading under which a failure is shown."""
        return self.path, 0, f"thermosat {self.name}"

    @contextmanager
    def running(self) -> Iterator[str]:
        """Give the suite's name, in the folder that it is relative to. Bad input fails the item."""
        try:
            with chdir(_folder_of_the_suite(self.config)):
                yield self.config.option.thermosat
        except (thermosat.InputError, thermosat.SolverError) as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None


class AnswersItem(_SuiteItem):
    """A test that one configuration answers every puzzle of the suite, correctly and in time."""

    def __init__(self, *, label: str, **keywords: Any) -> None:
        super().__init__(name=f"answers[{label}]", **keywords)
        self.label = label

    def runtest(self) -> None:
        """Fail unless every run gave a correct answer, and warn of any that is unconfirmed."""
        with self.running() as suite:
            runs = thermosat.bench(suite, [self.label]).runs
        if failed := [run for run in runs if run["status"] not in _ANSWERED]:
            lines = list(dict.fromkeys(map(_describe_run, failed)))
            heading = f"{self.label} gave no correct answer in {len(failed)} of {len(runs)} runs"
            rest = ["..."] if len(lines) > MAX_LISTED_RUNS else []
            pytest.fail("\n".join([heading, *lines[:MAX_LISTED_RUNS], *rest]), pytrace=False)
        if any(run.get("confirmed") is False for run in runs):
            warnings.warn(
                f"the reference could not confirm every claim of {self.label}", stacklevel=1
            )


class GateItem(_SuiteItem):
    """A test that the working tree passes the gate against a revision."""

    def runtest(self) -> None:
        """Pass only if the gate passed. If it was inconclusive, skip."""
        with self.running() as suite:
            ruling = thermosat.gate(suite, against=self.config.option.thermosat_against)
        from thermosat.rendering.rulings import as_text

        if ruling.outcome == "inconclusive":
            pytest.skip(as_text(ruling))
        if ruling.outcome != "passed":
            pytest.fail(as_text(ruling), pytrace=False)
        if ruling.with_result("warning"):
            warnings.warn(as_text(ruling), stacklevel=1)


def _describe_run(run: _Run) -> str:
    from thermosat.support.errors import printable

    return printable(": ".join(filter(None, [run["puzzle"], run["status"], run.get("message")])))
