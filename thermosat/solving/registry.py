"""Every encoding and backend by name. Built-in files load as a user's own do, when needed."""

import linecache
import os
import sys
import types
from collections.abc import Iterable, Mapping
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from thermosat.backends import builtin_backends
from thermosat.backends.base import Backend
from thermosat.errors import InputError, unknown
from thermosat.files import PathLike, bundled
from thermosat.formats.text import located, read_text
from thermosat.solving.declarations import DECLARED, Encoding

ENTRY_POINT_GROUP = "thermosat.plugins"


class Extensions(NamedTuple):
    """What a user adds, as plain data. Workers get the source, so a later edit cannot reach a
    run in progress, and a cluster needs no shared disk."""

    plugins: tuple[tuple[str, str], ...] = ()  # Path and source.
    solvers: tuple[tuple[str, str], ...] = ()  # Name and command line.

    @classmethod
    def read(
        cls, plugins: Iterable[PathLike] = (), solvers: Mapping[str, str] | None = None
    ) -> "Extensions":
        if isinstance(plugins, str | os.PathLike):
            plugins = [plugins]
        sources = {}
        for path in plugins:
            with located(os.fspath(path)):
                sources[Path(path).resolve()] = os.fspath(path), read_text(path)
        return cls(tuple(sources.values()), tuple((solvers or {}).items()))


class Registry:
    def __init__(self, extensions: Extensions) -> None:
        self.extensions = extensions
        self._encodings: dict[str, Encoding] = {}
        self._backends: dict[str, Backend] = {}
        self._loaded: set[str] = set()
        self.added: list[str] = []  # The encodings of the user's files.
        if extensions.plugins:
            self._load_builtins()  # So that a duplicate name is noticed.
        for path, source in extensions.plugins:
            names = self._load_file(path, source)
            self.added += [name for name in names if name in self._encodings]
        for name, command in extensions.solvers:
            from thermosat.backends.external import external_backend

            self._add(external_backend(name, command))

    def encoding(self, name: str) -> Encoding:
        if name not in self._encodings:
            self._load_builtins(only=name)
        if name not in self._encodings and name not in self.encodings():
            raise unknown("encoding", name, self._encodings)
        return self._encodings[name]

    def backend(self, name: str) -> Backend:
        found = self._backends.get(name)
        found = found or next((entry for entry in builtin_backends() if entry.name == name), None)
        found = found or self.backends().get(name)
        if found is None:
            raise unknown("backend", name, self.backends())
        return found

    def encodings(self) -> dict[str, Encoding]:
        self._load_entry_points()
        return dict(sorted(self._encodings.items()))

    def backends(self) -> dict[str, Backend]:
        self._load_entry_points()
        return {entry.name: entry for entry in builtin_backends()} | self._backends

    def _first_time(self, what: str) -> bool:
        new = what not in self._loaded
        self._loaded.add(what)
        return new

    def _load_builtins(self, only: str | None = None) -> None:
        if self._first_time("strategies"):
            for strategy in import_module("thermosat.solving.strategies").STRATEGIES:
                self._add(strategy)
        if only not in self._encodings:
            for path in sorted(bundled("encodings").glob("*.py")):
                if only in (None, path.stem.replace("_", "-")) and self._first_time(str(path)):
                    self._load_file(str(path), path.read_text(encoding="utf-8"))

    def _load_entry_points(self) -> None:
        from importlib.metadata import entry_points

        self._load_builtins()
        for point in entry_points(group=ENTRY_POINT_GROUP):
            if not self._first_time(point.module):
                continue
            try:
                module = import_module(point.module)
            except (Exception, SystemExit) as error:
                raise InputError(f"plug-in {point.name} ({point.value}): {error!r}") from error
            path = module.__file__ or point.module
            given = [Path(file).resolve() for file, _ in self.extensions.plugins]
            if Path(path).resolve() not in given:
                self._adopt(module, path, read_text(path))

    def _load_file(self, path: str, source: str) -> list[str]:
        """Compiled afresh, because a cached `.pyc` misses a second edit within the second."""
        module = types.ModuleType(f"thermosat_plugin_{abs(hash((path, source))):x}")
        module.__file__ = path
        sys.modules[module.__name__] = module  # Dataclasses look their module up.
        linecache.cache[path] = len(source), None, source.splitlines(keepends=True), path
        try:
            exec(compile(source, path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise InputError(f"{path}: {_describe(error, path)}") from error
        return self._adopt(module, path, source)

    def _adopt(self, module: types.ModuleType, path: str, source: str) -> list[str]:
        declared: list[Encoding | Backend] = getattr(module, DECLARED, [])
        with located(path):
            if not declared:
                raise InputError("it declares nothing; mark a function with @encoding(NAME)")
            for entry in declared:
                if isinstance(entry, Encoding):
                    self._add(entry._replace(file=path, source=source))
                else:
                    self._add(entry._replace(fingerprint=f"{entry.fingerprint} {digest(source)}"))
        return [entry.name for entry in declared]

    def _add(self, entry: Encoding | Backend) -> None:
        if isinstance(entry, Encoding):
            if earlier := self._encodings.get(entry.name):
                where = earlier.file or "thermosat"
                raise InputError(f"the encoding {entry.name} is already declared in {where}")
            self._encodings[entry.name] = entry
        else:
            if entry.name in self._backends or any(
                b.name == entry.name for b in builtin_backends()
            ):
                raise InputError(f"there is already a backend called {entry.name}")
            self._backends[entry.name] = entry


def digest(text: str) -> str:
    from hashlib import sha256

    return sha256(text.encode(errors="replace")).hexdigest()[:16]


def _describe(error: BaseException, path: str) -> str:
    from traceback import extract_tb

    lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == path]
    if isinstance(error, SyntaxError) and not lines:
        return f"line {error.lineno}: {error.msg}"
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return f"line {lines[-1]}: {cause}" if lines else cause


@lru_cache(maxsize=8)
def registry_for(extensions: Extensions) -> Registry:
    return Registry(extensions)
