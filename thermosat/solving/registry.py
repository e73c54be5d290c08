"""Finds methods and backends by name, and loads the files that declare them only when needed."""

import sys
from _thread import RLock  # `threading` takes longer to import.
from contextlib import redirect_stdout
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from thermosat.backends import builtin_backends
from thermosat.backends.base import Backend
from thermosat.solving.declarations import DECLARED, Method
from thermosat.solving.extensions import Extensions, PluginFiles
from thermosat.solving.loader import Folder
from thermosat.support import log
from thermosat.support.errors import InputError, located, reraise_interrupt, unknown
from thermosat.support.files import bundled

ENTRY_POINT_GROUP = "thermosat.plugins"

Entry = TypeVar("Entry", Method, Backend)

_loading = RLock()


class Registry:
    """The built-in methods and backends, together with those of plug-ins and outside programs.

    Built-in encodings are loaded in the same way as a user's own files. A plug-in or a program that
    the user names hides a built-in one of the same name, and an installed plug-in does not.

    Attributes:
        added: What the user's files and commands declare.

    Raises:
        InputError: If a plug-in cannot be loaded, or declares a name that is taken.
    """

    def __init__(self, extensions: Extensions) -> None:
        self.extensions = extensions
        self._outside: dict[tuple[type, str], Any] = {}  # What is not built in, by type and name.
        self._loaded_built_ins: dict[str, Method] = {}  # The files are loaded on demand.
        self._has_loaded_the_rest = False
        with _loading:
            self._encodings_folder = Folder(bundled("encodings"), files={})
            files = self._encodings_folder.path.glob("[!_]*.py")  # The others are helpers.
            self._encoding_files = {path.stem.replace("_", "-"): path for path in files}
            self._load(extensions)
        self.added: list[Method | Backend] = list(self._outside.values())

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
        return self._outside.get((Method, name)) or self._built_in_method(name)

    def find_backend(self, name: str) -> Backend | None:
        """Return the backend of this name or None, and load no plug-in to look for it."""
        built_in = (entry for entry in builtin_backends() if entry.name == name)
        return self._outside.get((Backend, name)) or next(built_in, None)

    def methods(self) -> dict[str, Method]:
        """Return every encoding and strategy, in the order of their names."""
        for name in self._encoding_files:
            self._built_in_method(name)  # This loads its file.
        return dict(sorted((self._loaded_built_ins | self._all_outside(Method)).items()))

    def backends(self) -> dict[str, Backend]:
        """Return every backend, whether or not its library is installed."""
        return {entry.name: entry for entry in builtin_backends()} | self._all_outside(Backend)

    def is_built_in(self, entry: Method | Backend) -> bool:
        """Return whether a method or a backend is thermosat's own."""
        return (type(entry), entry.name) not in self._outside

    def __reduce__(self) -> tuple[object, ...]:
        return registry_for, (self.extensions,)  # Another process loads the same files.

    def _load(self, extensions: Extensions) -> None:
        for plugin in extensions.plugins:
            self._load_plugin(plugin)
        for name, command in extensions.solvers:
            from thermosat.backends.external import external_backend

            self._add(external_backend(name, command))

    def _built_in_method(self, name: str) -> Method | None:
        if name in self._encoding_files and name not in self._loaded_built_ins:
            with _loading:
                module = self._encodings_folder.load(self._encoding_files[name].name)
            self._loaded_built_ins |= {entry.name: entry for entry in _declared(module)}
        return self._loaded_built_ins.get(name)

    def _all_outside(self, kind: type[Entry]) -> dict[str, Entry]:
        self._load_the_rest()
        return {entry.name: entry for entry in self._outside.values() if isinstance(entry, kind)}

    def _load_the_rest(self) -> None:
        """Load the installed plug-ins, and the user's spare ones.

        A worker gets as spare those that its configuration was not seen to use. They are loaded
        only if a name is missing without them, so that they do not add to its cost.
        """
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
                    submodules = [
                        loaded
                        for name, loaded in list(sys.modules.items())
                        if name.startswith(f"{point.module}.")
                    ]
                    with located(module.__file__):
                        self._adopt([module, *submodules], may_hide=False)
            self._has_loaded_the_rest = True

    def _load_plugin(self, plugin: PluginFiles) -> None:
        # Plug-ins in one folder form one package, so that they share the modules that they import.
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
            self._adopt([module, *folder.loaded(dict(plugin.files))])

    def _adopt(self, modules: list[ModuleType], may_hide: bool = True) -> None:
        """Register what these modules declare. With `may_hide`, a built-in name may be reused."""
        if not any(hasattr(module, DECLARED) for module in modules):
            raise InputError("it declares nothing; mark a function with @encoding(NAME)")
        for entry in _declared(*modules):
            find = self.find_method if isinstance(entry, Method) else self.find_backend
            if not may_hide and find(entry.name) not in (None, entry):
                raise InputError(
                    f"the name {entry.name} is taken; rename it, or give the file as "
                    "--plugin to use it in place of the built-in one"
                )
            self._add(entry)

    def _add(self, entry: Method | Backend) -> None:
        """Register an entry. It may come twice, since two plug-ins can share a module."""
        earlier = self._outside.setdefault((type(entry), entry.name), entry)
        if earlier != entry:
            what = "encoding" if isinstance(entry, Method) else "backend"
            where = sys.modules[earlier.module].__file__
            raise InputError(f"the {what} {entry.name} is already declared in {where}")


def _declared(*modules: ModuleType) -> list[Any]:
    """Return the methods and backends that these modules declare."""
    return [
        entry._replace(module=module.__name__)
        for module in modules
        for entry in getattr(module, DECLARED, [])
    ]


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
