"""What the commands print to a terminal or a pipe, and how they describe themselves."""

import json
import os
import pty
import subprocess
import termios
from importlib.util import find_spec

import pytest
from helpers import (
    FOUR,
    THERMOSAT,
    plugin,
    run,
    save,
    without_clues,
)


@pytest.mark.parametrize(("environment", "has_colour"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_tubes(environment, has_colour):
    reader, writer = pty.openpty()
    plain = {"TERM": "xterm", "NO_COLOR": "", "PYTHONIOENCODING": "utf-8"}
    subprocess.run([*THERMOSAT, "solve", FOUR], stdout=writer, env=os.environ | plain | environment)
    shown = os.read(reader, 10**4).decode()
    os.close(reader)
    os.close(writer)
    assert "●" in shown
    assert ("\x1b[" in shown) == has_colour


@pytest.mark.parametrize(
    ("command", "total"),
    [(["bench", FOUR], "/5"), (["generate", "--size", "6", "--count", "3"], "/3")],
)
def test_a_terminal_gets_a_progress_bar(command, total):
    reader, writer = pty.openpty()
    termios.tcsetwinsize(writer, (24, 100))
    subprocess.run([*THERMOSAT, *command], stdout=subprocess.DEVNULL, stderr=writer, check=True)
    shown = os.read(reader, 10**4).decode(errors="replace")
    os.close(reader)
    os.close(writer)
    assert "%|" in shown
    assert total in shown


def test_a_closed_pipe_ends_the_stream_quietly():
    command = [*THERMOSAT, "solve", save([without_clues(12)]), "--all"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_list_shows_options_and_how_to_install(cli, monkeypatch):
    listed = json.loads(cli("list", "--json", "--plugin", plugin()).out)
    assert {"cardnet", "auto", "mine"} <= {entry["name"] for entry in listed["encodings"]}
    assert {"kissat404", "z3", "clingo"} <= {entry["name"] for entry in listed["backends"]}
    monkeypatch.setattr(
        "thermosat.backends.base.find_spec", lambda name: name != "ortools" and find_spec(name)
    )
    out = cli("list").out
    assert "type=cardnetwrk|sortnetwrk" in out
    assert "not installed: pip install '.[ortools]'" in out


def test_help_names_every_command():
    out = run(*THERMOSAT, "--help").out
    assert all(command in out for command in ("bench", "solve", "gate"))
