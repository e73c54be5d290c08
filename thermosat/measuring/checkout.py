"""Copies a revision of a repository, builds it, and finds its own plug-ins and solver programs."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlparse

from thermosat.measuring.inputs import Inputs, installed_from
from thermosat.measuring.plan import Plan
from thermosat.measuring.repository import Repository
from thermosat.measuring.revision import Revision
from thermosat.measuring.runner import Job
from thermosat.measuring.suites import Selection, read_suite, select
from thermosat.puzzle import Puzzle
from thermosat.solving.extensions import PluginFiles
from thermosat.support import log
from thermosat.support.cleanup import kill_when_closed, scratch_folder
from thermosat.support.errors import InputError
from thermosat.support.files import PACKAGE
from thermosat.support.limits import Launch
from thermosat.support.lists import listed

MAX_BUILD_LINES = 30  # Of a failed build's output, from its end.
# A plug-in's decorator up to the name that it declares, such as `@plugin.encoding(name=`.
_DECLARATION = r"@(\w+\.)*(encoding|strategy|backend)\(\s*(name\s*=\s*)?"
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


class Checkout(Revision):
    """A temporary copy of a commit, or of the working tree if `commit` is empty.

    Both sides of a comparison then lie at paths of one length, and no later edit can reach them.
    The copy is removed when `resources` is closed.

    Raises:
        InputError: If the build fails.
    """

    def __init__(
        self,
        resources: ExitStack,
        plan: Plan,
        repository: Repository,
        commit: str = "",
        python: str | None = None,
    ) -> None:
        self._plan, self._repository, self._root = plan, repository, repository.root
        self.tree = resources.enter_context(scratch_folder()) / "tree"
        super().__init__(
            name=f"revision {commit[:10]}" if commit else "the working tree",
            job=Job(labels=()),
            inputs=Inputs(self.tree, is_copy=True),
            folders=[self.tree],
            commit=commit,
            tag=f"#{commit[:10]}" if commit else "",
        )
        log.debug(f"copying {self.name}")
        if commit:
            repository.check_out(commit, self.tree)
        else:
            repository.copy_working_tree(self.tree)
        here = self._in_copy(Path.cwd().resolve())
        self._working_folder = here if here.is_dir() else self.tree
        self.job = self._built_job(python)

    def _built_job(self, python: str | None) -> Job:
        """Build the copy, and return how to start a worker in it.

        For the build command and the solvers, the caller's arguments count first, then the copy's
        own suite files, and then today's. The plug-ins of all three are loaded.
        """
        plan, plugins = self._plan, list[Path]()
        for plugin in plan.plugins:
            if isinstance(plugin, PluginFiles):
                raise InputError("a function belongs to no revision; give its file as a plug-in")
            plugins.append(Path(plugin).resolve())
        solvers, build = dict(plan.solvers), plan.build
        for path in [self._own(suite.resolve()) for suite in plan.suites]:
            with suppress(InputError):  # This revision may lack the suite.
                suite, _ = read_suite(path)
                plugins += [(path.parent / name).resolve() for name in listed(suite.plugins)]
                solvers |= suite.solvers
                build = suite.build or build
        if plan.given_build is not None:  # An empty one turns the suite's build off.
            build = plan.given_build
        if build:
            self._build(build)
        present = [str(own) for own in dict.fromkeys(map(self._own, plugins)) if own.exists()]
        commands = {k: self._command(text) for k, text in (solvers | plan.given_solvers).items()}
        return Job(
            labels=(),
            launch=self._launch(python),
            plugins=tuple(present),
            solvers=tuple((name, text) for name, text in commands.items() if text),
        )

    def _build(self, command: str) -> None:
        log.info(f"building {self.name}")
        # Nothing is written to this pipe. If we are killed, our end closes, and Linux then kills
        # the build's whole process group, so that no compiler outlives us.
        lifeline, our_end = os.pipe()
        with open(lifeline, "rb"), open(our_end, "wb"):  # noqa: PTH123
            process = subprocess.Popen(
                command,
                shell=True,
                cwd=self._working_folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[lifeline],
                process_group=0,
            )
            kill_when_closed(lifeline, -process.pid)  # A negative id stands for the group.
            try:
                output = process.communicate()[0].decode(errors="replace").splitlines()
            finally:
                if process.poll() is None:  # We were interrupted.
                    os.killpg(process.pid, signal.SIGKILL)
        log.debug("\n".join([f"{command} ended with status {process.returncode}", *output]))
        if process.returncode:
            heading = f"the build of {self.name} failed with status {process.returncode}: {command}"
            raise InputError("\n".join([heading, *output[-MAX_BUILD_LINES:]]))

    def _launch(self, python: str | None) -> Launch:
        our_path = [Path(entry).resolve() for entry in sys.path]
        # An editable install has put folders of the working tree on the path.
        first = [self._in_copy(folder) for folder in our_path if folder.is_relative_to(self._root)]
        projects = {file.parent for name in _PROJECT_FILES for file in self.tree.rglob(name)}
        for project in self.tree, *sorted(projects):
            first += [project / "src", project]
        return Launch(
            python=python or sys.executable,
            front=tuple(str(folder) for folder in dict.fromkeys(first) if folder.is_dir()),
            path=None if python else tuple(map(str, our_path)),  # Another Python keeps its own.
            folder=self._working_folder,
        )

    def _in_copy(self, path: Path) -> Path:
        return self.tree / path.relative_to(self._root)

    def _own(self, path: Path) -> Path:
        """Return where this copy of a file would be, or the file itself if no revision has it."""
        if not path.is_relative_to(self._root) or path.is_relative_to(self.tree):
            return path
        is_versioned = (
            path in self._repository.files or path / "__init__.py" in self._repository.files
        )
        return self._in_copy(path) if is_versioned or self._in_copy(path).exists() else path

    def _command(self, text: str) -> str | None:
        """Return a solver's command with this copy's files, or None if it lacks one of them."""
        words = shlex.split(text)
        words[0] = shutil.which(words[0]) or words[0]
        for place, word in enumerate(words):
            before, equals, name = word.rpartition("=")  # As in `--options=FILE`, or `FILE`.
            if os.path.isfile(name):  # noqa: PTH113  # It may be too long for a path.
                path = Path(name).absolute()
                own = self._own(path.parent.resolve() / path.name)
                if not own.exists():
                    return None
                words[place] = f"{before}{equals}{own}"
            else:
                words[place] = word.replace(f"{self._root}/", f"{self.tree}/")
        return shlex.join(words)

    @cached_property
    def own_selection(self) -> Selection | None:
        """What the plan's sources hold in this revision, or None if it lacks them."""
        suites = {suite.stem: suite for suite in self._plan.suites}  # Shipped ones go by name.
        sources: list[Path | Puzzle] = []
        for source in self._plan.sources:
            if not isinstance(source, Puzzle):
                path = Path(source) if Path(source).exists() else suites.get(str(source), Path())
                source = self._own(path.resolve())
            sources.append(source)
        try:
            return select(sources, self._plan.filter, self._plan.format)
        except InputError:
            return None

    def add_renamed_plugins(self, labels: Iterable[str]) -> bool:
        """Add the files that declare these configurations here, and return whether any do."""
        # A label such as `order:sum=sequential@glucose4` names a method and a solver.
        wanted = {part.partition(":")[0] for label in labels for part in label.split("@")}
        pattern = _DECLARATION + f"""["']({"|".join(map(re.escape, wanted))})["']"""
        # In thermosat's own repository, `encodings` holds the built-in methods, which load anyway.
        is_thermosat = (self.tree / "thermosat/plugin.py").exists()
        found = [
            str(file)
            for file in sorted(self.tree.rglob("*.py"))
            if str(file) not in self.job.plugins
            and not (is_thermosat and file.parent == self.tree / "encodings")
            and file.is_file()
            and re.search(pattern.encode(), file.read_bytes())
        ]
        self.job = self.job._replace(plugins=(*self.job.plugins, *found))
        return bool(found)

    def cannot_run(self, cause: str) -> InputError:
        """Return the error for a copy that does not load, which names any ignored file it needs."""
        cause = cause.replace(f"{self.tree}/", "")
        words = set(re.findall(r"\w+", cause))
        ignored = [name for name in self._repository.ignored_files() if Path(name).stem in words]
        if ignored:
            cause += f"; git ignores {ignored[0]}, so give the command that makes it as --build"
        return InputError(f"{self.name} cannot be run: {cause}")

    def shared_files(self, inputs: Iterable[str]) -> list[str]:
        """Return those inputs that a change could alter, although they lie outside this copy.

        Raises:
            InputError: If a module of another revision is among them.
        """
        shared, installed = [], [*os.get_exec_path(), sys.prefix, sys.base_prefix, str(PACKAGE)]
        # An input inside the copy has a relative name.
        for name in [name for name in inputs if name.startswith("/") and Path(name).is_file()]:
            path, origin = Path(name), unquote(urlparse(installed_from(name)).path)
            if path.suffix == ".py" and path in self._repository.files:
                raise InputError(f"{self.name} imported {name} from the working tree")
            if origin and Path(origin).resolve().is_relative_to(self._root):
                raise InputError(
                    f"{self.name} imported {name}, which was installed from this repository and is "
                    "not where a project's sources lie; install it with pip install -e"
                )
            is_local = path.is_relative_to(self._root) or name.startswith(self.job.plugins)
            is_program = os.access(path, os.X_OK) and path.suffix not in (".py", ".so")
            is_installed = "-packages/" in name or any(map(path.is_relative_to, _real(installed)))
            if (is_local or is_program) and not is_installed:
                shared.append(os.path.relpath(path) if is_local else name)
        return shared


def _real(folders: Iterable[str]) -> list[Path]:
    return [Path(folder).resolve() for folder in folders if Path(folder).is_absolute()]
