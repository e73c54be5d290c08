"""Output files are checked before any work, written whole, and never replace an input."""

import os
import resource
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import FOUR, ROOT, SIX, THERMOSAT, one, plugin, run

import thermosat
from thermosat import InputError
from thermosat.support.files import check_outputs, file_names, write_file

NOBODY = 65534
UPDATE = "gate", FOUR, "--config", "native", "--baseline", "b", "--update"


@contextmanager
def unprivileged():
    """Give up root, if we have it, because permissions do not apply to root."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.fixture
def public():
    """A folder that anyone may write to, with a read-only folder and a read-only file in it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        (folder / "read-only").touch(0o444)
        (folder / "locked").mkdir()
        (folder / "locked/open").touch()
        (folder / "locked/open").chmod(0o666)
        (folder / "locked").chmod(0o555)
        yield folder


@pytest.mark.parametrize("name", ["locked/new", "locked/deeper/new", "read-only"])
def test_an_output_without_write_permission_is_refused(public, name):
    with unprivileged(), pytest.raises(InputError, match=f"{name}: cannot be written: Permission"):
        check_outputs(public / name)


@pytest.mark.parametrize("name", ["new", "deeper/still/new", "locked/open"])
def test_an_output_that_passes_the_check_can_be_written(public, name):
    with unprivileged():
        check_outputs(public / name)
        write_file(public / name, "content")
    assert (public / name).read_text() == "content"


@pytest.mark.parametrize(
    "path", ["file/x", "folder", "new/", "loop", "", "a\0b", "x" * 300, f"new/{'x' * 300}"], ids=len
)
def test_an_output_that_cannot_be_a_file_is_refused(path):
    Path("file").touch()
    Path("folder").mkdir()
    Path("loop").symlink_to("loop")
    with pytest.raises(InputError, match="cannot be written"):
        check_outputs(path)


def test_a_file_is_refused_as_an_output_folder():
    Path("file").touch()
    with pytest.raises(InputError, match="file/: cannot be written: Not a directory"):
        check_outputs("file/", folder_allowed=True)


def test_checking_creates_nothing():
    check_outputs("new", "deeper/new", None, os.devnull, os.devnull)
    check_outputs("folder/", folder_allowed=True)
    assert not list(Path().iterdir())


def test_two_outputs_cannot_share_a_file():
    with pytest.raises(InputError, match="two outputs"):
        check_outputs("a", "./a")


@pytest.mark.parametrize(
    "command",
    [
        "convert missing --to json -o file/out",
        "convert missing --to json -o file/out/",
        "draw missing -o file/out.svg",
        "draw missing -o file/out/",
        "generate --size 1x1 -o file/out",
    ],
)
def test_a_command_checks_its_output_before_anything_else(cli, command):
    Path("file").touch()
    outcome = cli(*command.split())
    assert outcome.status == 2
    assert "cannot be written" in outcome.err


@pytest.mark.no_cover  # The limit would also stop coverage from writing its data.
def test_a_write_past_the_file_size_limit_names_the_file_and_keeps_its_content():
    Path("out.jsonl").write_text("earlier")
    outcome = run(
        *(*THERMOSAT, "convert", ROOT / "benchmarks/corpus/ci.jsonl", "--to=json", "-oout.jsonl"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # The limit would truncate bytecode.
    )
    assert outcome.err == "thermosat: out.jsonl: File too large\n"
    assert Path("out.jsonl").read_text() == "earlier"


@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ("convert p.json --to ascii -o p.json", "p.json"),
        ("convert p.json --to ascii -o link", "p.json"),
        ("export p.json --plugin mine.py --config mine -o mine.py", "mine.py"),
        ("gate p.json --config native --baseline b.json --junit b.json", "b.json"),
        ("gate p.json --config native --baseline b.json --update --summary b.json", "b.json"),
        ("gate s.toml --baseline b.json --json p.json", "p.json"),
        ("report r.json -o r.json", "r.json"),
        ("draw p.svg -o p.svg", "p.svg"),
        ("bench s.toml --out p.json", "p.json"),
    ],
)
def test_no_output_replaces_an_input(cli, command, victim):
    for name in "p.json", "p.svg":
        shutil.copy(SIX, name)
    Path("link").symlink_to("p.json")
    Path("s.toml").write_text('puzzles = ["p.json"]\nconfigs = ["native"]')
    plugin()
    if "gate" in command:
        thermosat.gate("s.toml", baseline="b.json", update=True)
    if "report" in command:
        thermosat.bench("s.toml", out="r.json")
    before = Path(victim).read_bytes()
    assert cli(*command.split()).status == 2
    assert Path(victim).read_bytes() == before


def test_a_replaced_file_keeps_its_permissions(cli):
    Path("private").touch(0o600)
    cli("convert", FOUR, "--to", "json", "-o", "private")
    assert one("private") == one(FOUR)
    assert Path("private").stat().st_mode & 0o777 == 0o600


def test_a_summary_is_appended_to_its_file(cli):
    Path("step").write_text("earlier\n")
    cli(*UPDATE, "--summary", "step")
    assert Path("step").read_text().startswith("earlier\n**thermosat gate: updated")


def test_a_file_behind_standard_output_is_not_replaced():
    Path("step").write_text("earlier\n")
    with Path("step").open("a") as file:
        subprocess.run([*THERMOSAT, *UPDATE, "--summary", "/dev/stdout"], stdout=file, check=True)
    assert Path("step").read_text().startswith("earlier\n**thermosat gate: updated")


def test_file_names_differ_even_without_letter_case():
    assert file_names(["a", "A", "a-2", "a", "../a"]) == ["a", "A-2", "a-2-2", "a-3", "_a"]
