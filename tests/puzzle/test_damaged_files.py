"""A stored file in which one field is changed to anything gives a result or a short message."""

import json
import tomllib
from pathlib import Path

import pytest
from helpers import (
    FOUR,
    SIX,
    one,
    save,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import thermosat
from thermosat.measuring.baseline import read_baseline
from thermosat.measuring.suites import select
from thermosat.workflows.gating.costs import Thresholds
from thermosat.workflows.gating.work import work_findings

GONE = object()


VALUES = st.sampled_from(
    [
        GONE,
        None,
        True,
        0,
        -1,
        3,
        10**30,
        0.5,
        1e308,
        float("nan"),
        "",
        "text",
        "**.json",
        "\0",
        [],
        [0],
        ["a"],
        {},
        {"a": None},
        {"a": 1},
    ]
)


def places(value, path=()):
    children = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


def changed(original, data):
    copy = json.loads(json.dumps(original))
    *path, last = data.draw(st.sampled_from(list(places(copy))))
    holder = copy
    for key in path:
        holder = holder[key]
    if (value := data.draw(VALUES)) is GONE:
        del holder[last]
    else:
        holder[last] = value
    return copy


@pytest.fixture(scope="module")
def results():
    made = thermosat.bench([FOUR, SIX], ["native|order"])
    return [*made.plans, *made.runs[:3]]


@given(data=st.data())
@settings(max_examples=150)
def test_any_edit_of_a_results_file_gives_a_result_or_a_message(cli, results, data):
    Path("r").write_text("".join(json.dumps(line) + "\n" for line in changed(results, data)))
    for command in (
        ["report", "r"],
        [
            "report",
            "r",
            "-o",
            f"out.{data.draw(st.sampled_from(['csv', 'tex', 'json', 'md']))}",
            "--by",
            "size",
        ],
        ["report", "r", "--replay", "4x4"],
        ["compare", "r", "r"],
    ):
        status, _, err = cli(*command)
        assert status != 2 or err.startswith(("thermosat: r: ", "thermosat: no run has")), err


@pytest.mark.parametrize(
    ("line", "change", "field"),
    [
        (1, {"size": None}, "size"),
        (1, {"load_seconds": "x"}, "load_seconds"),
        (0, {"shard": "x"}, "shard"),
        (0, {"settings": {"repeats": None}}, "settings.repeats"),
    ],
)
def test_a_damaged_field_is_named_with_its_file_and_line(cli, results, line, change, field):
    lines = [each | (change if n == line else {}) for n, each in enumerate(results)]
    Path("r").write_text("".join(json.dumps(each) + "\n" for each in lines))
    assert cli("report", "r").err.startswith(f"thermosat: r: line {line + 1}: {field}: ")


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    path = tmp_path_factory.mktemp("baseline") / "b.json"
    thermosat.gate(SIX, ["native"], baseline=path, update=True)
    return json.loads(path.read_text())


@given(data=st.data())
@settings(max_examples=120)
def test_any_edit_of_a_baseline_gives_a_result_or_a_message(baseline, data):
    Path("good").write_text(json.dumps(baseline))
    Path("b").write_text(json.dumps(changed(baseline, data)))
    try:
        old, new, entries = read_baseline("b"), read_baseline("good"), select([SIX]).entries
        assert all(f.message for f in work_findings(old, new, entries, Thresholds(10, 10)))
    except thermosat.InputError as error:
        assert str(error).startswith("b: ")


SUITE = """puzzles = ["puzzles.jsonl"]
configs = ["native"]
plugins = []
filter = "size>1"
task = "solve"
timeout = 1
memory = 99
repeats = 2
seed = 1
shuffle = true
solvers = { s = "sh" }
"""


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(item)}" for key, item in value.items()) + "}"
    return (
        f"[{', '.join(map(as_toml, value))}]"
        if isinstance(value, list)
        else json.dumps(value).replace("NaN", "nan")
    )


@given(data=st.data())
@settings(max_examples=100)
def test_any_edit_of_a_suite_gives_a_result_or_a_message(cli, data):
    save([one(FOUR)])
    suite = changed(tomllib.loads(SUITE), data)
    Path("s.toml").write_text(
        "".join(f"{key} = {as_toml(value)}\n" for key, value in suite.items())
    )
    status, out, err = cli("bench", "s.toml", "--dry-run")
    assert "runs to do" in out if status == 0 else err.count("\n") == 1


def test_a_bad_pattern_in_a_suite_is_named_with_its_line(cli):
    Path("s.toml").write_text('timeout = 1\npuzzles = ["**.json"]\n')
    assert "s.toml: line 2: puzzles: " in cli("bench", "s.toml").err
