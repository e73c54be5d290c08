"""The logic of the GitHub Action in action.yml, which runs this module as a program.

It finds the revision to compare with, runs `thermosat gate`, and publishes the findings as a job
summary, as annotations and as one comment on the pull request. Every input arrives in an
environment variable, so no user's text passes through a shell.
"""

import json
import os
import secrets
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from http import HTTPStatus
from http.client import HTTPException
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from thermosat.cli.common import BAD_INPUT, NO_ANSWER
from thermosat.measuring.repository import git
from thermosat.support.errors import InputError, excerpt, located, printable
from thermosat.support.files import digest, read_text, write_file

# These three limits are GitHub's.
MAX_ANNOTATIONS = 10  # Of each level, in one step.
MAX_COMMENT_BYTES = 65_000  # The limit is 65,536, which leaves room for the marker and a note.
COMMENTS_PER_PAGE = 100

REQUEST_TIMEOUT_SECONDS = 30  # GitHub itself ends a request after 10 seconds.

# Each of these inputs is passed to the gate as the flag of the same name, if it is set.
GATE_INPUTS = ("baseline", "threshold", "warn-threshold", "fail-on", "measure", "cache", "build")

_NO_VERDICT = "## thermosat gate: error\n\nThe gate did not finish. The job's log says why.\n"

Json = dict[str, Any]


class GateResult(NamedTuple):
    """What one run of the gate produced. The outcome is `error` if it reached no verdict."""

    status: int
    outcome: str = "error"
    findings: Sequence[Json] = ()
    summary: str = _NO_VERDICT


def main() -> int:
    """Run the action, and return the gate's exit status."""
    event = json.loads(read_text(os.environ["GITHUB_EVENT_PATH"]))
    try:
        if _input("comment") not in ("", "true", "false"):
            raise InputError(f"comment is true or false, not {excerpt(_input('comment'))}")
        result = run_gate(fetch_revision(_input("against") or default_revision(event)))
    except InputError as error:
        print(workflow_command("error", str(error)))
        result = GateResult(BAD_INPUT)
    for annotation in annotations(result):
        print(annotation)
    write_file(os.environ["GITHUB_STEP_SUMMARY"], result.summary, append=True)
    write_file(os.environ["GITHUB_OUTPUT"], f"outcome={result.outcome}\n", append=True)
    if "pull_request" in event and _input("comment") != "false":
        publish_comment(event["pull_request"]["number"], result.summary)
    return result.status


def _input(name: str) -> str:
    return os.environ.get("INPUT_" + name.upper().replace("-", "_"), "").strip()


def default_revision(event: Json) -> str:
    """Return the revision from which the change that triggered the workflow started."""
    if os.environ["GITHUB_EVENT_NAME"] == "pull_request_target":
        raise InputError("on pull_request_target the base is checked out; use pull_request")
    if pull_request := event.get("pull_request"):
        head = _git("rev-parse", "HEAD")
        if head == os.environ["GITHUB_SHA"] and head != pull_request["head"]["sha"]:
            # By default, the checkout is the pull request merged into its base, the first parent.
            return "HEAD^1"
        return f"{pull_request['base']['sha']}..."
    if merge_group := event.get("merge_group"):
        return str(merge_group["base_sha"])
    if event.get("before", "").strip("0") and not event.get("forced"):  # A new branch has zeros.
        return str(event["before"])
    return "HEAD^1"


def fetch_revision(revision: str) -> str:
    """Fetch as much history as a comparison with `revision` needs, and return its local name.

    A checkout has only one commit by default. One more suffices for most pull requests, so that
    is tried before the whole history. A branch such as `main` is known locally as `origin/main`.
    """
    name, dots, end = revision.partition("...")  # `main...` asks for the merge base with main.
    with located("the checkout cannot be read; has actions/checkout run?"):
        head = git("rev-parse", "HEAD")
    branches = "+refs/heads/*:refs/remotes/origin/*"
    if _git("rev-parse", "--is-shallow-repository") == "true":
        fetches = [
            ["--no-tags", "--deepen=1", "origin", head],
            ["--tags", "--unshallow", "origin", head, branches],
        ]
    else:
        fetches = [["--tags", "origin", branches]]
    while (local := _local_name(name)) is None:
        if not fetches:
            raise InputError(
                f"cannot find or fetch the revision {excerpt(name, limit=80)}; "
                "check its name, or give actions/checkout `fetch-depth: 0`"
            )
        _git("fetch", *fetches.pop(0))
    return local + dots + end


def _local_name(name: str) -> str | None:
    """Return the name under which a revision shares history with HEAD here, or None."""
    for candidate in name, f"origin/{name}":
        if _git("merge-base", "--end-of-options", candidate, "HEAD"):
            return candidate
    return None


def _git(*arguments: str) -> str | None:
    """Return what git printed, or None if it failed."""
    try:
        return git(*arguments)
    except InputError:
        return None


def gate_arguments(against: str) -> list[str]:
    """Return the gate's arguments, in a form in which no value can be taken for a flag."""
    flags = [f"--{name}={_input(name)}" for name in GATE_INPUTS if _input(name)]
    return [f"--against={against}", *flags, "--", _input("suite") or "ci"]


def run_gate(against: str) -> GateResult:
    """Run the gate in a process of its own, which does not get the token, and collect its files."""
    environment = {name: value for name, value in os.environ.items() if name != "INPUT_TOKEN"}
    with TemporaryDirectory() as folder:
        summary, findings = Path(folder, "summary.md"), Path(folder, "findings.json")
        command = [sys.executable, "-P", "-m", "thermosat", "gate"]
        command += [f"--summary={summary}", f"--json={findings}", *gate_arguments(against)]
        # The log holds names and plug-ins' output, which must not be read as workflow commands.
        resume = secrets.token_hex()
        print(f"::stop-commands::{resume}", flush=True)
        status = subprocess.run(command, env=environment, stderr=subprocess.STDOUT).returncode
        print(f"\n::{resume}::", flush=True)
        if not (summary.exists() and findings.exists()):
            return GateResult(status if status > 0 else NO_ANSWER)
        ruling = json.loads(read_text(findings))
        return GateResult(status, ruling["outcome"], ruling["findings"], read_text(summary))


def annotations(result: GateResult) -> Iterator[str]:
    """Yield a workflow command for each failure and warning, in the gate's order of importance."""
    failure_level = "error" if result.status else "warning"  # As under `fail-on: never`.
    for kind, level in ("fail", failure_level), ("warning", "warning"):
        findings = [finding for finding in result.findings if finding["result"] == kind]
        for finding in findings[:MAX_ANNOTATIONS]:
            lines = [finding["message"]]
            if finding.get("command"):
                lines.append(f"To reproduce it: {finding['command']}")
            if accept := finding.get("waiver") or finding.get("update_command"):
                lines.append(f"To accept it: {accept}")
            title = ": ".join(filter(None, ["thermosat gate", finding["config"]]))
            place = {"file": finding.get("file"), "line": finding.get("line")}
            yield workflow_command(level, "\n".join(lines), {"title": title, **place})


def workflow_command(name: str, message: str, properties: Mapping[str, Any] | None = None) -> str:
    """Return one line that the runner reads as a command, escaped as GitHub's toolkit does it."""

    def escaped(text: object, special: str) -> str:
        # Each special character becomes % and its code, as in a URL.
        return printable(str(text).translate({ord(c): f"%{ord(c):02X}" for c in special}))

    given = {key: value for key, value in (properties or {}).items() if value}
    pairs = ",".join(key + "=" + escaped(value, "%\r\n:,") for key, value in given.items())
    return f"::{name} {pairs}".rstrip(" ") + "::" + escaped(message, "%\r\n")


def publish_comment(number: int, summary: str) -> None:
    """Create or update this gate's comment. A failure to do so does not change the verdict."""
    # A hidden marker tells this gate's comment from those of other gates on the pull request.
    identity = [os.environ["GITHUB_WORKFLOW"], os.environ["GITHUB_JOB"]]
    identity += map(_input, ["working-directory", "suite", "comment-key"])
    marker = f"<!-- thermosat-gate {digest(json.dumps(identity))} -->"
    body = {"body": f"{marker}\n{_shortened(summary)}"}
    issues = f"repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    try:
        if (comment_id := _find_comment(f"{issues}/{number}/comments", marker)) is None:
            _request("POST", f"{issues}/{number}/comments", body)
        else:
            _request("PATCH", f"{issues}/comments/{comment_id}", body)
    except (OSError, HTTPException, ValueError) as error:
        level, cause = "warning", str(error)
        if isinstance(error, HTTPError) and error.code == HTTPStatus.FORBIDDEN:
            level = "notice"
            cause = "the token lacks `pull-requests: write`, as it does for a fork's pull request"
        print(workflow_command(level, f"No comment was posted: {cause}. See the job summary."))


def _shortened(summary: str) -> str:
    if len(data := summary.encode()) <= MAX_COMMENT_BYTES:
        return summary
    whole_lines = data[:MAX_COMMENT_BYTES].decode(errors="ignore").rpartition("\n")[0]
    return whole_lines + "\n\nThe rest is in the job summary.\n"


def _find_comment(path: str, marker: str) -> int | None:
    """Return the id of our comment. Anyone can copy a marker, so the author must match too."""
    login = _own_login()
    for page in count(1):
        comments = _request("GET", f"{path}?per_page={COMMENTS_PER_PAGE}&page={page}")
        for comment in comments:
            author = comment.get("user") or {}
            is_ours = author.get("login") == login if login else author.get("type") == "Bot"
            if is_ours and (comment.get("body") or "").startswith(marker):
                return int(comment["id"])
        if len(comments) < COMMENTS_PER_PAGE:
            break
    return None


def _own_login() -> str | None:
    """Return the owner of a personal token, or None for a bot's token, which may not ask."""
    try:
        return str(_request("GET", "user")["login"])
    except HTTPError as error:
        if error.code == HTTPStatus.FORBIDDEN:
            return None
        raise


def _request(method: str, path: str, body: Json | None = None) -> Any:
    """Call GitHub's REST API, and return the decoded response."""
    request = Request(
        f"{os.environ['GITHUB_API_URL']}/{path}",
        data=json.dumps(body).encode() if body else None,
        headers={"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
        method=method,
    )
    request.add_unredirected_header("Authorization", f"Bearer {_input('token')}")
    with urlopen(request, timeout=REQUEST_TIMEOUT_SECONDS) as response:
        return json.load(response)


if __name__ == "__main__":
    sys.exit(main())
