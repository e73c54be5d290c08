"""Finds methods and backends by name, and loads the files that declare them only when needed."""

import sys
from _thread import RLock
from collections.abc import Iterable
from contextlib import redirect_stdout
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from thermosat.backends import builtin_backends
from thermosat.backends.base import Backend
from thermosat.solving.declarations import DECLARED, Method
from thermosat.solving.extensions import Extensions, PluginFiles
from thermosat.solving.loader import Folder
from thermosat.support import log
from thermosat.support.errors import InputError, located, reraise_interrupt, unknown
from thermosat.support.files import bundled

ENTRY_POINT_GROUP = "thermosat.plugins"

_loading = RLock()


class Registry:
    """The built-in methods and backends, together with those of plug-ins and outside programs.

    Built-in encodings are loaded in the same way as a user's own files. A plug-in or a program that
    the user names hides a built-in one of the same name, and an installed plug-in does not.

    Raises:
        InputError: If a plug-in cannot be loaded, or declares a name that is taken.
    """

    def __init__(self, extensions: Extensions) -> None:
        self.extensions = extensions
        self.added: list[Method | Backend] = []  # What the user's files and commands declare.
        self._methods: dict[str, Method] = {}  # Those that are not built in.
        self._built_in: dict[str, Method] = {}
        self._backends: dict[str, Backend] = {}
        self._adopted: set[str] = set()
        self._has_loaded_the_rest = False
        with _loading:
            self._builtins = Folder(bundled("encodings"), {})
            files = self._builtins.path.glob("[!_]*.py")  # The others are helpers.
            self._files = {path.stem.replace("_", "-"): path for path in files}
            self._load(extensions)

    def method(self, name: str) -> Method:
        """Return the encoding or strategy of this name, or raise InputError."""
        if (found := self.find_method(name) or self.methods().get(name)) is None:
            raise unknown("encoding", name, self.methods())
        return found

    def backend(self, name: str) -> Backend:
        """Return the backend of this name, or raise InputError."""
        if (found := self.find_backend(name) or self.backends().get(name)) is None:
            raise unknown("backend", name, self.backends())
        return found

    def find_method(self, name: str) -> Method | None:
        """Return the method of this name or None, and load no other file to look for it."""
        return self._methods.get(name) or self._builtin(name)

    def find_backend(self, name: str) -> Backend | None:
        """Return the backend of this name or None, and load no plug-in to look for it."""
        built_in = (entry for entry in builtin_backends() if entry.name == name)
        return self._backends.get(name) or next(built_in, None)

    def methods(self) -> dict[str, Method]:
        """Return every encoding and strategy, in the order of their names."""
        self._load_the_rest()
        built_in = {
            entry.name: entry for path in self._files.values() for entry in self._declared(path)
        }
        return dict(sorted((built_in | self._methods).items()))

    def backends(self) -> dict[str, Backend]:
        """Return every backend, whether or not its library is installed."""
        self._load_the_rest()
        return {entry.name: entry for entry in builtin_backends()} | self._backends

    def is_built_in(self, entry: Method | Backend) -> bool:
        """Return whether a method or a backend is thermosat's own."""
        return entry.name not in (self._methods if isinstance(entry, Method) else self._backends)

    def __reduce__(self) -> tuple[object, ...]:
        return registry_for, (self.extensions,)  # Another process loads the same files.

    def _load(self, extensions: Extensions) -> None:
        for plugin in extensions.plugins:
            self._load_plugin(plugin)
        for name, command in extensions.solvers:
            from thermosat.backends.external import external_backend

            self.added.append(external_backend(name, command))
            self._add(self.added[-1])

    def _builtin(self, name: str) -> Method | None:
        if name in self._files and name not in self._built_in:
            self._built_in |= {entry.name: entry for entry in self._declared(self._files[name])}
        return self._built_in.get(name)

    def _declared(self, path: Path) -> list[Method]:
        with _loading:
            module = self._builtins.load(path.name)
        return [entry._replace(module=module.__name__) for entry in getattr(module, DECLARED, [])]

    def _load_the_rest(self) -> None:
        """Load the spare extensions, and the installed plug-ins."""
        with _loading:
            if self._has_loaded_the_rest:
                return
            from importlib.metadata import entry_points

            self._load(self.extensions.spare or Extensions())
            given = {Path(plugin.folder, plugin.entry) for plugin in self.extensions.all_plugins}
            for point in entry_points(group=ENTRY_POINT_GROUP):
                try:
                    with redirect_stdout(sys.stderr):
                        module = import_module(point.module)
                except (Exception, SystemExit) as error:
                    reraise_interrupt(error)
                    raise InputError(f"plug-in {point.name} ({point.value}): {error!r}") from error
                if Path(module.__file__ or "").resolve() not in given:
                    inside = [
                        m for n, m in list(sys.modules.items()) if n.startswith(f"{point.module}.")
                    ]
                    with located(module.__file__):
                        self._adopt([module, *inside], may_hide=False)
            self._has_loaded_the_rest = True

    def _load_plugin(self, plugin: PluginFiles) -> None:
        neighbours = [
            other for other in self.extensions.all_plugins if other.folder == plugin.folder
        ]
        files = {name: content for other in neighbours for name, content in other.files}
        folder = Folder(Path(plugin.folder), files)
        log.debug(f"loading the plug-in {plugin.path or plugin.entry}")
        with located(plugin.path or plugin.entry):
            try:
                with redirect_stdout(sys.stderr):
                    module = folder.load(plugin.entry)
            except (Exception, SystemExit) as error:
                reraise_interrupt(error)
                raise InputError(_describe(error, plugin)) from error
            self.added += self._adopt([module, *folder.loaded(dict(plugin.files))])

    def _adopt(
        self, modules: list[ModuleType], may_hide: bool = True
    ) -> Iterable[Method | Backend]:
        """Register what these modules declare, and return the new entries."""
        if not any(hasattr(module, DECLARED) for module in modules):
            raise InputError("it declares nothing; mark a function with @encoding(NAME)")
        entries = []
        for module in modules:
            if module.__name__ not in self._adopted:
                self._adopted.add(module.__name__)
                for entry in getattr(module, DECLARED, []):
                    find = self.find_method if isinstance(entry, Method) else self.find_backend
                    if not may_hide and find(entry.name):
                        raise InputError(
                            f"the name {entry.name} is taken; rename it, or give the file as "
                            "--plugin to use it in place of the built-in one"
                        )
                    entries.append(entry._replace(module=module.__name__))
                    self._add(entries[-1])
        return entries

    def _add(self, entry: Method | Backend) -> None:
        if isinstance(entry, Backend):
            if entry.name in self._backends:
                raise InputError(f"there is already a backend called {entry.name}")
            self._backends[entry.name] = entry
            return
        if earlier := self._methods.get(entry.name):
            where = sys.modules[earlier.module].__file__
            raise InputError(f"the encoding {entry.name} is already declared in {where}")
        self._methods[entry.name] = entry


def _describe(error: BaseException, plugin: PluginFiles) -> str:
    """Return the cause of an error, with the last line of the user's own code that led to it."""
    from traceback import extract_tb

    names = {str(Path(plugin.folder, name)): name for name, _ in plugin.files}
    places = [(frame.filename, frame.lineno) for frame in extract_tb(error.__traceback__)]
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.filename in names:
        places, cause = [(error.filename, error.lineno)], error.msg
    for file, line in reversed(places):
        if name := names.get(file):
            return (
                f"line {line}: {cause}" if name == plugin.entry else f"{name}, line {line}: {cause}"
            )
    return cause


@lru_cache(maxsize=8)
def registry_for(extensions: Extensions) -> Registry:
    """Return the registry for these plug-ins and programs. Recent ones are reused."""
    return Registry(extensions)
