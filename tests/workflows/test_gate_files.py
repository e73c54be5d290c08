"""The gate reads waivers and requirements from the two trees."""

import pytest

from thermosat.workflows.gating.coverage import compare_requirements
from thermosat.workflows.gating.waivers import new_waivers


@pytest.fixture
def trees(tmp_path):
    def write(name, base, head):
        for side, text in ("base", base), ("head", head):
            (tmp_path / side).mkdir(exist_ok=True)
            (tmp_path / side / name).write_text(text)
        return tmp_path / "base", tmp_path / "head"

    return write


def test_only_a_waiver_that_the_base_lacks_counts(trees):
    head = "# A note.\nold 50% then\norder* +25 % a reason\n"
    [waiver] = new_waivers(*trees(".gate-allow", "old 50% then\n", head))
    assert waiver[:3] == ("order*", 25, "a reason")
    assert waiver.covers("order@z3")


def test_a_waiver_without_a_reason_is_refused(trees):
    with pytest.raises(ValueError, match="line 1: write WHAT PERCENT% REASON"):
        new_waivers(*trees(".gate-allow", "", "order 25%\n"))


@pytest.mark.parametrize(("installed", "result"), [("2", "warning"), ("1", "notice")])
def test_a_changed_requirement_is_compared_only_if_the_sides_ran_on_it(trees, installed, result):
    texts = [f"numpy\n-e .\nZ3_solver=={version}  # Note {version}.\n" for version in (1, 2)]
    versions = [{"z3-solver": installed}, {"z3-solver": "2"}]
    [finding] = compare_requirements(*trees("requirements.txt", *texts), versions)
    assert finding.result == result
    assert "z3-solver" in finding.message


def test_a_project_is_not_a_requirement_of_itself(trees):
    project = '[project]\nname = "Lab"\n[project.optional-dependencies]\nall = ["lab[{}]"]\n'
    both = trees("pyproject.toml", project.format("a"), project.format("a,b"))
    assert list(compare_requirements(*both, [{}, {}])) == []


def test_a_waiver_that_repeats_an_older_line_counts(trees):
    line = "order 25% stronger sums\n"
    assert len(new_waivers(*trees(".gate-allow", line, line * 2))) == 1
