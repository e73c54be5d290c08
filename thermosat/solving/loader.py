"""Importing plug-ins. Each folder is a package of its own, so two may both have a `parts.py`."""

import builtins
import sys
from collections.abc import Mapping, Sequence
from functools import cache, partial
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES, FileFinder, ModuleSpec, SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from thermosat.support.files import decode

_PREFIX = "thermosat_plugin_"


class Folder:
    """An import finder for the modules in one folder. The contents in `files` override the disk."""

    def __init__(self, path: Path, files: Mapping[str, bytes]) -> None:
        self.path, self.files = path, files
        # Named after the contents too, so that an edited plug-in is imported afresh.
        self.package = f"{_PREFIX}{abs(hash((path, *sorted(files.items())))):x}"
        if self.package not in sys.modules:
            spec = ModuleSpec(self.package, None, is_package=True)
            spec.submodule_search_locations = [str(path)]
            sys.modules[self.package] = module_from_spec(spec)
            sys.meta_path.insert(0, self)

    def load(self, entry: str) -> ModuleType:
        """Import a file by its path in the folder, since a plug-in's file may have any name."""
        *packages, file = Path(entry).parts
        parent = import_module(".".join([self.package, *packages]))
        if packages and file == "__init__.py":
            return parent
        name = f"{parent.__name__}.{file.removesuffix('.py').replace('.', '_')}"
        if name not in sys.modules:
            loader = _SourceLoader(self, name, str(self.path / entry))
            spec = spec_from_file_location(
                name, loader.path, loader=loader, submodule_search_locations=None
            )
            assert spec is not None
            sys.modules[name] = module = module_from_spec(spec)
            try:
                loader.exec_module(module)
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]

    def loaded(self, among: Mapping[str, bytes]) -> list[ModuleType]:
        """Return the modules that have been imported from any of these files."""
        paths = {str(self.path / name) for name in among}
        ours = [m for name, m in list(sys.modules.items()) if name.startswith(self.package + ".")]
        return [module for module in ours if getattr(module, "__file__", None) in paths]

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        """Return the spec of a source module in this folder, as `importlib` asks of a finder."""
        if not fullname.startswith(self.package + ".") or not path:
            return None
        loader: Any = partial(_SourceLoader, self)
        spec = FileFinder(path[0], (loader, [".py"])).find_spec(fullname)
        # Python's own finders take compiled modules and bare folders.
        return spec if spec and spec.origin else None


def folder_of(module: str) -> Folder | None:
    """Return the folder from which a module was loaded, or None if it is not from a plug-in."""
    folders = (finder for finder in sys.meta_path if isinstance(finder, Folder))
    return next((folder for folder in folders if module.startswith(folder.package + ".")), None)


def home_of(module: str, folder: Path, importer: str) -> str | None:
    """Return the package within a plug-in's folder that provides an absolute import, if any.

    As for a script, a module in the folder takes precedence over an installed one. However, no file
    can shadow itself, thermosat or the standard library.

    Args:
        module: The name that is imported.
        folder: The plug-in's folder.
        importer: The importing file, relative to that folder.

    Returns:
        A dotted name, which is empty for the folder itself, or None if the import is external.
    """
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names or top == "thermosat":
        return None

    def has_module(place: Path) -> bool:
        names = [f"{top}/__init__.py", *[top + ending for ending in [".py", *EXTENSION_SUFFIXES]]]
        return any((place / name).is_file() for name in names)

    if has_module(folder) and importer != f"{top}.py":
        return ""
    # A module beside the importer, or a folder with no `__init__.py`, yields to an installed one.
    for place in Path(importer).parent, Path():
        is_there = has_module(folder / place) or (folder / place / top).is_dir()
        if is_there and not _is_installed(top):
            return ".".join(place.parts)
    return None


def _is_installed(name: str) -> bool:
    try:
        spec = find_spec(name)
    except ValueError:  # It is already imported, and has no spec.
        return True
    return spec is not None and spec.origin is not None


class _SourceLoader(SourceFileLoader):
    """A loader that always compiles, because a cached `.pyc` misses two edits in one second."""

    def __init__(self, folder: Folder, name: str, path: str) -> None:
        super().__init__(name, path)
        self._folder, self._file = folder, Path(path).relative_to(folder.path).as_posix()
        self._home_of = cache(partial(home_of, folder=folder.path, importer=self._file))

    def exec_module(self, module: ModuleType) -> None:
        content = self._folder.files.get(self._file)
        source = decode(Path(self.path).read_bytes() if content is None else content)
        if content is not None:  # Make tracebacks show the code that ran, even after an edit.
            import linecache

            # An entry is (size, time of change, lines, path). With no time, it never expires.
            linecache.cache[self.path] = (
                len(source),
                None,
                source.splitlines(keepends=True),
                self.path,
            )
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        exec(compile(source, self.path, "exec", dont_inherit=True), vars(module))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        """Act as `__import__`, but resolve imports of neighbouring files within the folder."""
        top, is_relative = name.partition(".")[0], level != 0
        # `import a.b` gives the package `a`, whereas `from a.b import c` gives the module `a.b`.
        wanted = name if fromlist else top
        if wanted == "importlib" and not is_relative:
            __import__(name)
            return self._importlib()
        if is_relative or (home := self._home_of(name)) is None:
            return __import__(name, globals, locals, fromlist, level)
        package = f"{self._folder.package}.{home}".rstrip(".")
        module = __import__(f"{package}.{name}", fromlist=fromlist)
        return module if fromlist else sys.modules[f"{package}.{top}"]

    def _importlib(self) -> ModuleType:
        """Return a view of `importlib` whose `import_module` finds neighbouring files too."""

        def beside_or_installed(name: str, package: str | None = None) -> ModuleType:
            if name.startswith("."):
                return import_module(name, package)
            return self._import(name, fromlist=["__name__"])  # The module, and not its package.

        view = ModuleType("importlib")
        vars(view).update(vars(sys.modules["importlib"]), import_module=beside_or_installed)
        # For the submodules that are imported after this copy was made.
        vars(view)["__getattr__"] = partial(getattr, sys.modules["importlib"])
        return view
