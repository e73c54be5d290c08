"""The GitHub Action, run against local repositories and a mock of GitHub's API on loopback."""

import json
import re
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import parse_qs, urlsplit

import pytest
from helpers import FOUR, ROOT, needs, plugin, run

from thermosat import InputError
from thermosat import github_action as action

EXAMPLE = ROOT / "examples/plugin-repository"
BOT, STRANGER = {"login": "github-actions[bot]", "type": "Bot"}, {"login": "eve", "type": "User"}

pytestmark = needs("git")


class MockApi(BaseHTTPRequestHandler):
    """The comments of pull request 7 of owner/lab."""

    def reply(self, status, content=None):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/user":
            return self.reply(403 if self.server.user is BOT else 200, self.server.user)
        assert url.path == "/repos/owner/lab/issues/7/comments"
        size, page = (int(parse_qs(url.query)[key][0]) for key in ("per_page", "page"))
        return self.reply(200, self.server.comments[size * (page - 1) : size * page])

    def do_POST(self):
        comments = self.server.comments
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]
        if self.headers["Authorization"] != "Bearer secret" or len(body) > 65_536:
            return self.reply(422)
        if self.server.refusal:
            return self.reply(self.server.refusal)
        if self.command == "PATCH":
            number = int(self.path.removeprefix("/repos/owner/lab/issues/comments/"))
            comments[number]["body"] = body
        else:
            comments.append({"id": len(comments), "user": self.server.user, "body": body})
        return self.reply(200, {})

    do_PATCH = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def api(monkeypatch, tmp_path):
    """Start the mock, and set the environment as a runner does for a pull request."""
    with HTTPServer(("127.0.0.1", 0), MockApi) as server:
        server.comments, server.user, server.refusal = [], BOT, None
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name, value in {
            "GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": tmp_path / "event.json",
            "GITHUB_JOB": "gate",
            "GITHUB_OUTPUT": tmp_path / "output",
            "GITHUB_REPOSITORY": "owner/lab",
            "GITHUB_STEP_SUMMARY": tmp_path / "summary",
            "GITHUB_WORKFLOW": "checks",
            "INPUT_TOKEN": "secret",
            "no_proxy": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, str(value))
        yield server
        server.shutdown()


def git(*arguments):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def commit(message):
    git("add", ".")
    git("commit", "-q", "--allow-empty", "-m", message)
    return git("rev-parse", "HEAD")


@pytest.fixture
def checkout(monkeypatch, tmp_path):
    """Make a pull request whose trunk has moved on, and check out one commit of it."""

    def make(revision="merge", **faults):
        git("init", "-q", "-b", "trunk", "origin")
        monkeypatch.chdir("origin")
        Path("suite.toml").write_text(
            f'puzzles = ["{FOUR}"]\nplugins = ["{plugin()}"]\nconfigs = ["mine"]\nrepeats = 1'
        )
        commits = {"fork": commit("Start"), "trunk": [commit("Move on") for _ in range(3)][-1]}
        git("checkout", "-q", "-b", "topic", commits["fork"])
        plugin(**faults)
        commits["head"] = [commit("Change") for _ in range(3)][-1]
        git("checkout", "-q", "--detach", "trunk")
        git("merge", "-q", "topic", "-m", "Merge")
        commits["merge"] = git("rev-parse", "HEAD")
        git("init", "-q", tmp_path / "checkout")
        monkeypatch.chdir(tmp_path / "checkout")
        git("remote", "add", "origin", (tmp_path / "origin").as_uri())
        git("fetch", "-q", "--depth=1", "origin", commits[revision])
        git("checkout", "-q", commits[revision])
        monkeypatch.setenv("GITHUB_SHA", commits["merge"])
        ends = {"base": {"sha": commits["trunk"]}, "head": {"sha": commits["head"]}}
        commits["event"] = {"pull_request": {"number": 7, **ends}}
        (tmp_path / "event.json").write_text(json.dumps(commits["event"]))
        monkeypatch.setenv("INPUT_SUITE", "suite.toml")
        return commits

    return make


def bodies(api):
    return [comment["body"].partition("\n")[2] for comment in api.comments]


def test_a_shallow_merge_commit_is_compared_with_its_base(checkout):
    commits = checkout()
    revision = action.fetch_revision(action.default_revision(commits["event"]))
    assert git("rev-parse", revision) == commits["trunk"]
    assert git("rev-parse", "--is-shallow-repository") == "true"


def test_a_shallow_head_commit_is_compared_with_the_merge_base(checkout):
    commits = checkout("head")
    revision = action.fetch_revision(action.default_revision(commits["event"]))
    assert revision == commits["trunk"] + "..."
    assert git("merge-base", commits["trunk"], "HEAD") == commits["fork"]


def test_a_branch_is_fetched_by_its_name(checkout):
    checkout("head")
    assert action.fetch_revision("trunk...") == "origin/trunk..."


@pytest.mark.parametrize("revision", ["nowhere", "--all"])
def test_an_unknown_revision_gets_advice(checkout, revision):
    checkout()
    with pytest.raises(InputError, match="fetch-depth: 0"):
        action.fetch_revision(revision)


@pytest.mark.parametrize(
    ("event", "revision"),
    [
        ({"before": "abc"}, "abc"),
        ({"before": "0" * 40}, "HEAD^1"),
        ({"before": "abc", "forced": True}, "HEAD^1"),
        ({"merge_group": {"base_sha": "abc"}}, "abc"),
        ({}, "HEAD^1"),
    ],
)
def test_other_events_are_compared_with_where_they_started(event, revision):
    assert action.default_revision(event) == revision


def test_an_event_that_would_compare_the_base_with_itself_is_refused(monkeypatch):
    monkeypatch.setenv("GITHUB_EVENT_NAME", "pull_request_target")
    with pytest.raises(InputError, match="use pull_request"):
        action.default_revision({})


def test_only_inputs_that_are_set_become_flags(monkeypatch):
    monkeypatch.setenv("INPUT_FAIL_ON", "never")
    monkeypatch.setenv("INPUT_CACHE", "")
    monkeypatch.setenv("INPUT_SUITE", "--update")
    assert action.gate_arguments("A") == ["--against=A", "--fail-on=never", "--", "--update"]


def test_an_annotation_names_the_place_and_escapes_the_text():
    finding = {"result": "fail", "config": "a:b=1,c=2", "message": "5%\r\n::error::x"}
    finding |= {"file": "lab/a,b.py", "line": 3, "command": "thermosat profile"}
    assert list(action.annotations(action.GateResult(1, "failed", [finding]))) == [
        "::error title=thermosat gate%3A a%3Ab=1%2Cc=2,file=lab/a%2Cb.py,line=3"
        "::5%25%0D%0A::error::x%0ATo reproduce it: thermosat profile"
    ]


def test_a_failure_that_does_not_fail_the_job_is_annotated_as_a_warning():
    findings = [{"result": result, "config": "", "message": result} for result in ("pass", "fail")]
    annotations = action.annotations(action.GateResult(0, "failed", findings))
    assert list(annotations) == ["::warning title=thermosat gate::fail"]


@pytest.mark.parametrize("user", [BOT, {"login": "maintainer", "type": "User"}])
def test_a_second_run_updates_the_comment(api, user):
    api.user = user
    action.publish_comment(7, "first")
    action.publish_comment(7, "second")
    assert bodies(api) == ["second"]


def test_the_comment_is_found_on_a_later_page_among_those_of_other_workflows(api):
    api.comments += [{"id": number, "user": BOT, "body": "\nother"} for number in range(200)]
    action.publish_comment(7, "first")
    api.comments.append({"id": 201, "user": BOT, "body": "\nlater"})
    action.publish_comment(7, "second")
    assert bodies(api) == ["other"] * 200 + ["second", "later"]


@pytest.mark.parametrize("name", ["GITHUB_WORKFLOW", "INPUT_SUITE", "INPUT_COMMENT_KEY"])
def test_each_gate_has_a_comment_of_its_own(api, monkeypatch, name):
    action.publish_comment(7, "one")
    monkeypatch.setenv(name, "another -->")
    action.publish_comment(7, "two")
    assert bodies(api) == ["one", "two"]


def test_a_copy_of_the_marker_in_someone_elses_comment_is_ignored(api):
    action.publish_comment(7, "theirs")
    api.comments[0]["user"] = STRANGER
    action.publish_comment(7, "ours")
    assert bodies(api) == ["theirs", "ours"]


def test_a_long_comment_is_cut_to_the_limit(api):
    action.publish_comment(7, "é finding\n" * 10_000)
    assert bodies(api)[0].endswith("é finding\n\nThe rest is in the job summary.\n")


@pytest.mark.parametrize(("refusal", "shown"), [(403, "^::notice::.*fork"), (500, "^::warning::")])
def test_a_comment_that_is_refused_is_only_reported(api, capsys, refusal, shown):
    api.refusal = refusal
    action.publish_comment(7, "text")
    assert re.search(shown, capsys.readouterr().out)


def test_a_wrong_encoding_fails_the_job_and_is_reported_everywhere(checkout, api, tmp_path):
    checkout(before="lines = []")
    outcome = run(sys.executable, "-m", "thermosat.github_action")
    assert outcome.status == 1
    assert "\n::error title=thermosat gate%3A mine" in outcome.out
    assert (tmp_path / "output").read_text() == "outcome=failed\n"
    assert "thermosat gate: failed" in (tmp_path / "summary").read_text()
    assert bodies(api) == [(tmp_path / "summary").read_text()]


@pytest.mark.slow
@pytest.mark.thorough
def test_a_harmless_change_passes(checkout, api, monkeypatch, tmp_path):
    checkout(before="# A comment.")
    monkeypatch.setenv("INPUT_COMMENT", "false")
    assert action.main() == 0
    assert (tmp_path / "output").read_text() == "outcome=passed\n"
    assert not api.comments


def test_a_gate_that_cannot_run_replaces_an_earlier_verdict(checkout, api):
    checkout(before="not valid Python")
    action.publish_comment(7, "passed")
    assert action.main() == 2
    assert "did not finish" in bodies(api)[0]


def test_a_plugin_gets_no_token_and_its_output_is_not_read_as_commands(checkout, capfd):
    checkout()
    Path("mine.py").write_text(
        "import os; raise ValueError(f'::error:: {os.getenv(\"INPUT_TOKEN\")}')"
    )
    action.main()
    log = capfd.readouterr().out
    assert re.search(r"(?s)::stop-commands::(\w+)\n.*::error:: None\n.*\n::\1::\n", log)


@pytest.fixture
def definition():
    return pytest.importorskip("yaml").safe_load((ROOT / "action.yml").read_text())


def test_no_expression_is_expanded_inside_a_script(definition):
    assert not [step for step in definition["runs"]["steps"] if "${{" in step["run"]]


def test_every_input_reaches_the_environment_under_its_own_name(definition):
    passed = {k: v for step in definition["runs"]["steps"] for k, v in step.get("env", {}).items()}
    assert passed == {
        "INPUT_" + name.upper().replace("-", "_"): "${{ inputs." + name + " }}"
        for name in definition["inputs"]
    }


def test_the_manual_shows_the_example_workflow():
    assert (EXAMPLE / ".github/workflows/gate.yml").read_text() in (ROOT / "docs/ci.md").read_text()


@needs("actionlint")
def test_actionlint_accepts_the_action_and_the_example_workflows(definition):
    git("init", "-q")
    shutil.copytree(EXAMPLE / ".github", ".github")
    Path("vendor/thermosat").mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", "vendor/thermosat")
    # actionlint does not read the steps of an action, so they are also given as a workflow.
    workflow = {
        "on": {"workflow_call": {"inputs": {n: {"type": "string"} for n in definition["inputs"]}}},
        "jobs": {"steps": {"runs-on": "ubuntu-latest", "steps": definition["runs"]["steps"]}},
    }
    Path(".github/workflows/steps.yml").write_text(json.dumps(workflow, indent=1))
    outcome = run("actionlint")
    assert outcome.status == 0, outcome.out
