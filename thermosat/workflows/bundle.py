"""`report --bundle`: a folder from which a reviewer can run a study again."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path

from msgspec.structs import asdict, replace

from thermosat.analysis.report import Report
from thermosat.measuring.commands import command_line, plans_by_setup
from thermosat.measuring.environment import PYTHON
from thermosat.measuring.inputs import library_version
from thermosat.measuring.merging import Study, by_label, evidence_for, grouped
from thermosat.measuring.records import Header, Run
from thermosat.measuring.revision import Subject
from thermosat.measuring.suites import select
from thermosat.puzzle import Puzzle
from thermosat.puzzle.formats import convert
from thermosat.rendering.writing import report_files
from thermosat.solving.declarations import DECLARED
from thermosat.solving.extensions import Extensions
from thermosat.support.errors import InputError, located, plural
from thermosat.support.files import PACKAGE, bundled, write_file
from thermosat.workflows.recorded import in_folder_of, reloaded

_README = """\
# A thermosat study

    sh run.sh

installs the versions in `requirements.txt` into `.venv`, and runs the study again into
`rerun.jsonl`, with the copy of thermosat in this folder. It rebuilds the tables in `rerun/`, and
ends by saying whether it has reproduced the stored answers, formulas and counters. Times depend on
the machine, and so do the counters of configurations that use several cores. The study was made
with {python}; set `PYTHON` to choose an interpreter.

`results.jsonl` holds the original runs, and `report.md` and `tables/` their tables.
{more}"""
_SCRIPT = """\
#!/bin/sh
set -e
cd "$(dirname "$0")"
"${{PYTHON:-python3}}" -m venv .venv
.venv/bin/python -m pip install --quiet -r requirements.txt
export PYTHONPATH="$PWD/lib"
# Status 1 means that a run was wrong or crashed, which the stored one may have been too.
thermosat() {{ .venv/bin/python -m thermosat "$@" || [ $? = 1 ]; }}
{commands}
thermosat report rerun.jsonl {flags} --out rerun/report.md
thermosat report rerun.jsonl {flags} --out rerun/tables/report.tex
thermosat report rerun.jsonl {flags}
.venv/bin/python -m thermosat.workflows.reproduction results.jsonl rerun.jsonl
"""


@contextmanager
def new_bundle(study: Study, report: Report, folder: Path) -> Iterator[None]:
    """Write a bundle, and remove it again if the writing or the enclosed block does not finish.

    An interrupted command can therefore be run again as it was.

    Raises:
        InputError: The folder is not empty, or the study's code or puzzles cannot be found.
    """
    existed = folder.exists()
    if existed and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: a bundle goes into a new or empty folder")
    with located("--bundle"):
        files = _contents(study, report)
    try:
        for name, content in files.items():
            write_file(folder / name, content)
            if content[:2] in ("#!", b"#!", b"\x7fE"):  # A script, or a program in ELF.
                (folder / name).chmod(0o755)
        yield
    except BaseException:
        for entry in folder.iterdir() if folder.is_dir() else ():  # It may not have been made yet.
            if entry.is_dir():
                shutil.rmtree(entry)
            else:
                entry.unlink()
        if not existed and folder.is_dir():
            folder.rmdir()
        raise


def _contents(study: Study, report: Report) -> dict[str, str | bytes]:
    """Return the files of the bundle by name."""
    bundle, plans, plan_of = _Bundle(), [], plans_by_setup(study.plans)
    if strays := [run for run in study.runs if run.config.setup not in plan_of]:
        raise InputError(
            f"the results do not say how {strays[0].config.label} was run; run bench on it"
        )
    for plan in study.plans:
        if runs := [run for run in study.runs if plan_of[run.config.setup] is plan]:
            bundle.add(plan, runs)
            # The plan is narrowed to what the bundle holds, so that nothing seems to be missing.
            setups, puzzles = {r.config.setup for r in runs}, {r.puzzle.id for r in runs}
            configs = [config for config in plan.configs if config.setup in setups]
            plans.append(replace(plan, configs=configs, puzzles=sorted(puzzles), shard=(1, 1)))
    certificates, more = _certificates(study), ""
    if certificates:
        more += "\n`certificates/` holds the certificates, which `thermosat verify` can check.\n"
    if bundle.programs:
        more += f"\nInstall these programs first: {', '.join(sorted(bundle.programs))}.\n"
    kept = Study(study.runs, plans, [], evidence_for(study.runs, study.evidence)).public()
    results = [*kept.plans, *kept.runs, *kept.references]
    tables = report_files(report, Path("report.md")) | report_files(
        report, Path("tables/report.tex")
    )
    return {
        **bundle.files,
        **certificates,
        **_own_source(),
        "README.md": _README.format(python=PYTHON, more=more),
        "run.sh": _SCRIPT.format(commands="\n".join(bundle.commands), flags=_flags(report)),
        "requirements.txt": "".join(sorted(_pinned(bundle.libraries), key=str.lower)),
        "results.jsonl": "".join(json.dumps(line) + "\n" for line in results),
        **{path.as_posix(): text for path, text in tables.items()},
    }


class _Bundle:
    """The files, libraries, commands and outside programs that a study needs."""

    def __init__(self) -> None:
        self.files: dict[str, str | bytes] = {}
        self.libraries: set[str] = set()
        self.commands: list[str] = []
        self.programs: set[str] = set()

    def add(self, plan: Header, runs: Sequence[Run]) -> None:
        """Add what these runs of one plan need."""
        suffix = f"-{len(self.commands) + 1}" if self.commands else ""  # For each later plan.
        plugins, against = list[str](), None
        for revision, its_runs in grouped(runs, lambda run: run.config.revision).items():
            if revision:
                against = f"revisions/{Path(plan.against).name}/"
            records = [group[0].config for group in by_label(its_runs).values()]
            with reloaded(plan, records) as (_, subjects):
                late = {name for run in its_runs for name in run.measurement.inputs}
                plugins += self._code(subjects, late, root=against or "", home=f"plugins{suffix}")
        programs = [shlex.split(command)[0] for command in plan.solvers.values()]
        self.programs.update(name for name in programs if name.removeprefix("./") not in self.files)
        with in_folder_of(plan):
            self.files[f"puzzles{suffix}.jsonl"] = convert(_puzzles(runs, plan), "json")
        labels = list(dict.fromkeys(label.partition("#")[0] for label in by_label(runs)))
        suite = {
            "puzzles": [f"puzzles{suffix}.jsonl"],
            "configs": labels,
            "plugins": list(dict.fromkeys(plugins)),
        }
        keys = suite | {k: v for k, v in asdict(plan.settings).items() if v not in (None, "")}
        lines = [f"{key} = {_toml(value)}\n" for key, value in keys.items()]
        for table, values in ("solvers", plan.solvers), ("names", plan.names):
            lines += [f"{table}.{_toml(key)} = {_toml(text)}\n" for key, text in values.items()]
        self.files[f"suite{suffix}.toml"] = "".join(lines)
        command = command_line(
            [f"suite{suffix}.toml"],
            labels,
            plan.settings,
            plugins=[],
            solvers={},
            filter=None,
            against=against,
        )
        self.commands.append(f"{command} --jobs={plan.jobs} --out=rerun.jsonl")

    def _code(self, subjects: Sequence[Subject], late: set[str], root: str, home: str) -> list[str]:
        """Add what one revision's runs read, and return the paths of its plug-ins.

        Args:
            subjects: The configurations of that revision.
            late: What the runs read once they were under way, which may be data and not code.
            root: The revision's folder in the bundle.
            home: The folder for plug-ins in `root`. Those of several folders get numbered ones.
        """
        revision, entries = subjects[0].revision, []
        plugins = Extensions.read(revision.plugins).plugins
        folders = list(dict.fromkeys(Path(plugin.folder) for plugin in plugins))
        homes = {
            folder: f"{home}/{number}" if len(folders) > 1 else home
            for number, folder in enumerate(folders, start=1)
        }
        for plugin in plugins:
            place = homes[Path(plugin.folder)]
            self.files |= {f"{root}{place}/{name}": content for name, content in plugin.files}
            entries.append(f"{place}/{plugin.entry}")
        plugin_files = {Path(each.folder, name) for each in plugins for name, _ in each.files}
        launch, inputs = revision.launch, revision.inputs
        on_path = [Path(entry).resolve() for entry in (launch.front if launch else sys.path)]
        working = launch.folder if launch else inputs.root
        for name in sorted(late.union(*[subject.code.digests for subject in subjects])):
            path = inputs.root / name
            self.libraries.update(
                release.partition("==")[0] for release in library_version(name).split()
            )
            if not path.is_file() or library_version(name) or _is_ours(path):
                continue
            # A file goes wherever the run could look for it: beside a plug-in, on the import path,
            # or in the working folder.
            places = {folder: homes[folder] for folder in homes if path.is_relative_to(folder)}
            importable = [folder for folder in on_path if path.is_relative_to(folder)]
            if path.suffix in (".py", ".so") and importable and path not in plugin_files:
                innermost = max(importable, key=lambda folder: len(folder.parts))
                places[innermost] = "lib"
                if _is_installed_plugin(path.relative_to(innermost)):
                    entries.append(f"lib/{path.relative_to(innermost)}")
            targets = [f"{place}/{path.relative_to(folder)}" for folder, place in places.items()]
            may_be_data = name in late or not places or path.suffix != ".py"
            if may_be_data and path.is_relative_to(working):
                targets.append(str(path.relative_to(working)))
            for target in targets:
                self.files.setdefault(root + target, path.read_bytes())
        return entries


def _is_installed_plugin(file: Path) -> bool:
    """Return whether a file, relative to the import path, is a module that declares methods."""
    module = ".".join(file.with_suffix("").parts).removesuffix(".__init__")
    return hasattr(sys.modules.get(module), DECLARED)


def _is_ours(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in (PACKAGE, bundled("encodings")))


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _puzzles(runs: Sequence[Run], plan: Header) -> list[Puzzle]:
    """Return the puzzles of these runs, from the plan or from the files that they came from."""
    found = {puzzle.id: puzzle for puzzle in map(Puzzle.from_data, plan.unfiled)}
    for origin in filter(None, {run.puzzle.origin for run in runs} - {"-"}):  # "-" is stdin.
        with suppress(InputError):
            found |= {entry.puzzle.id: entry.puzzle for entry in select([origin]).entries}
    wanted = {run.puzzle.id: run.puzzle for run in runs}
    if lost := [info for key, info in wanted.items() if key not in found]:
        where = f"in {lost[0].origin}" if lost[0].origin else "in any file"
        raise InputError(
            f"{lost[0].name} is not {where}, nor are {plural(len(lost) - 1, 'other')}; restore "
            "them, or leave them out with --filter"
        )
    return sorted((found[key] for key in wanted), key=lambda puzzle: puzzle.name)


def _pinned(names: set[str]) -> Iterator[str]:
    """Yield a pinned requirement for these libraries, thermosat's, and all that they need."""
    pending, seen = ["thermosat", *sorted(names)], set()
    for name in pending:  # The list grows as it is read.
        with suppress(metadata.PackageNotFoundError):
            if (found := metadata.distribution(name)).name not in seen:
                seen.add(found.name)
                needs = [
                    need for need in found.requires or () if "extra" not in need.partition(";")[2]
                ]
                pending += [re.split(r"[^\w.-]", need)[0] for need in needs]  # Only the names.
                if name != "thermosat":
                    yield f"{found.name}=={found.version}\n"


def _own_source() -> dict[str, bytes]:
    """Return the files of thermosat itself, which cannot be installed from a package index."""
    homes = {"thermosat": PACKAGE}
    for part in "encodings", "benchmarks/suites", "benchmarks/corpus":
        homes[f"thermosat/_bundled/{part}"] = bundled(part)
    return {
        f"{home}/{file.relative_to(folder).as_posix()}": file.read_bytes()
        for home, folder in homes.items()
        for file in folder.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }


def _certificates(study: Study) -> dict[str, bytes]:
    """Return the certificates of the study's puzzles, if its last plan names a folder of them."""
    plan = study.plans[-1]
    if not (folder := plan.certificates):
        return {}
    with in_folder_of(plan):
        certified = any(run.measurement.certificate == "certified" for run in study.runs)
        if certified and not Path(folder).is_dir():
            raise InputError(f"{folder}: the folder of certificates is missing")
        wanted = {run.puzzle.id for run in study.runs}
        files = [file for file in Path(folder).glob("*.cert") if file.stem in wanted]
        return {f"certificates/{file.name}": file.read_bytes() for file in files}


def _flags(report: Report) -> str:
    """Return the flags with which `report` makes the same tables of the runs in the bundle."""
    question, words = report.question, [f"--rank-by={report.metric}"]
    words += [f"--by={question.by}"] if question.by else []
    words += [f"--relative-to={question.relative_to}"] if question.relative_to else []
    words += ["--pair", *question.pair] if question.pair else []
    words += ["--why", *question.why] if question.why else []
    return shlex.join(words)
