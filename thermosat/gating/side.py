"""One revision's code, set up so that it runs nothing of any other."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from thermosat.benchmarking.plan import Plan
from thermosat.benchmarking.suites import names, read_suite
from thermosat.errors import InputError
from thermosat.gating.trees import Repository
from thermosat.limits import Call, Launch, Worker
from thermosat.puzzle import KEYS, Puzzle
from thermosat.solving.warm_up import warm_up_puzzle

PROBE = Path(__file__).with_name("probe.py")
VALGRIND = [
    "valgrind",
    "-q",
    "--tool=cachegrind",
    "--cache-sim=no",
    "--vgdb=no",  # Its pipes for a debugger would outlast a kill.
    "--read-inline-info=no",
    "--demangle=no",
]

_DECLARATION = r"@(\w+\.)*(encoding|strategy|backend)\(\s*(name\s*=\s*)?"
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


def _parts(puzzle: Puzzle) -> list[Any]:
    return list(map(puzzle.to_data().get, KEYS))


class Side:
    """`tree` is a copy of the repository. `shared` is what it uses that no revision holds."""

    def __init__(
        self, name: str, plan: Plan, repository: Repository, tree: Path, python: str | None = None
    ) -> None:
        self.name, self.plan, self.tree, self.python = name, plan, tree, python or sys.executable
        self._repository, self._root = repository, repository.root
        self.shared: list[str] = []
        self.folder = next(filter(Path.is_dir, [self._moved(Path.cwd().resolve()), tree]))
        # An editable install has put folders of the working tree on the path.
        on_path = [Path(entry).resolve() for entry in sys.path]
        moved = [self._moved(folder) for folder in on_path if folder.is_relative_to(self._root)]
        projects = sorted({file.parent for name in _PROJECT_FILES for file in tree.rglob(name)})
        roots = [*moved, *[r for project in [tree, *projects] for r in (project / "src", project)]]
        self.front = [str(folder) for folder in dict.fromkeys(roots) if folder.is_dir()]
        self._path = None if python else list(map(str, on_path))
        self.plugins, self.solvers = self._extensions()

    def _moved(self, path: Path) -> Path:
        return self.tree / path.relative_to(self._root)

    def _own(self, path: Path) -> Path:
        """This side's copy of a file, even if it has none. A file of no revision stays as it is."""
        if path.is_relative_to(self._root) and (
            path in self._repository.files or self._moved(path).exists()
        ):
            return self._moved(path)
        return path

    def _extensions(self) -> tuple[list[str], dict[str, str]]:
        """The plug-ins and solvers of the working tree, as this revision had them."""
        plugins = [self._own(Path(b.folder, b.entry)) for b in self.plan.extensions.plugins]
        self.shared += [str(path) for path in plugins if not path.is_relative_to(self.tree)]
        solvers = dict(self.plan.extensions.solvers)
        for path in [self._own(suite.resolve()) for suite in self.plan.suites]:
            with suppress(InputError):
                if path.is_relative_to(self.tree):
                    suite = read_suite(path)
                    plugins += [(path.parent / name).resolve() for name in names(suite.plugins)]
                    solvers |= suite.solvers
        solvers |= self.plan.request.solvers or {}
        plugins = list(dict.fromkeys(filter(Path.exists, plugins)))
        commands = {name: self._command(text) for name, text in solvers.items()}
        return list(map(str, plugins)), {name: text for name, text in commands.items() if text}

    def _command(self, text: str) -> str | None:
        """None if this revision lacks a file that the command names."""
        words = shlex.split(text)
        words[0] = shutil.which(words[0]) or words[0]
        for place, word in enumerate(words):
            before, equals, name = word.rpartition("=")
            if os.path.isfile(name):  # noqa: PTH113  # It may be too long for a path.
                path = Path(name).absolute()
                own = self._own(path.parent.resolve() / path.name)
                if not own.exists():
                    return None
                if own.is_relative_to(self._root) and ".venv" not in own.parts:
                    self.shared.append(name)
                words[place] = f"{before}{equals}{own}"
            else:
                words[place] = word.replace(f"{self._root}/", f"{self.tree}/")
        return shlex.join(words)

    def look_for(self, labels: Iterable[str]) -> bool:
        """Add the files that declare these, which may have been renamed since. True if any did."""
        wanted = {part.partition(":")[0] for label in labels for part in label.split("@")}
        pattern = _DECLARATION + f"""["']({"|".join(map(re.escape, wanted))})["']"""
        is_library = (self.tree / "thermosat/plugin.py").exists()
        found = [
            str(file)
            for file in sorted(self.tree.rglob("*.py"))
            if str(file) not in self.plugins
            and not (is_library and file.parent == self.tree / "encodings")
            and file.is_file()
            and re.search(pattern.encode(), file.read_bytes())
        ]
        self.plugins += found
        return bool(found)

    def worker(
        self, labels: Iterable[str], counts: Path | None = None, core: int | None = None
    ) -> Worker:
        """With `counts`, it runs under valgrind, which writes to that folder."""
        puzzles = [entry.puzzle for entry in self.plan.entries]
        job = {
            "labels": list(labels),
            "plugins": self.plugins,
            "solvers": self.solvers,
            "puzzles": list(map(_parts, puzzles)),
            "warm_ups": [_parts(warm_up_puzzle(p, small=bool(counts))) for p in puzzles],
            "limit": self.plan.settings.limit,
            "counts": counts and str(counts),
            "core": core,
        }
        launch = Launch([*counting(counts), self.python], self.front, self._path, self.folder)
        return Worker(Call(f"{PROBE}:prepare", [job]), launch)

    def files_used(self, loaded: Iterable[str]) -> list[Path]:
        """Those of its own tree. Any that is another revision's copy stops the comparison."""
        files = set(map(Path, loaded))
        for stray in sorted(files & self._repository.files):
            raise InputError(f"{self.name} imported {stray} from the working tree")
        for stray in sorted(files.intersection(self._installed_from_here(files))):
            raise InputError(
                f"{self.name} imported {stray}, which was installed from this repository and is "
                "not where a project's sources lie; install it with pip install -e"
            )
        return sorted(
            file.relative_to(self.tree) for file in files if file.is_relative_to(self.tree)
        )

    def _installed_from_here(self, loaded: set[Path]) -> Iterator[Path]:
        sites = {str(p) for file in loaded for p in file.parents if p.name.endswith("-packages")}
        for distribution in metadata.distributions(path=sorted(sites)):
            source = json.loads(distribution.read_text("direct_url.json") or "{}")
            origin = Path(unquote(urlparse(source.get("url", "")).path)).resolve()
            if (
                "dir_info" in source
                and not source["dir_info"].get("editable")
                and origin.is_relative_to(self._root)
            ):
                yield from (Path(str(file.locate())).resolve() for file in distribution.files or ())


def counting(folder: Path | None) -> list[str]:
    """What goes before a command so that each of its processes leaves its count there."""
    return (
        [*VALGRIND, f"--cachegrind-out-file={str(folder).replace('%', '%%')}/%p"] if folder else []
    )
