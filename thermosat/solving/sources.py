"""Static analysis of the modules and files that a Python file depends on."""

import ast
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import NamedTuple

from thermosat.solving.loader import home_of
from thermosat.support.errors import InputError
from thermosat.support.files import decode, read_bytes

MAX_NAME_CHARACTERS = 200  # A longer string is assumed not to name a file or a method.
_SUFFIXES = [*EXTENSION_SUFFIXES, ".py"]


class Mentions(NamedTuple):
    """What the source of one file refers to."""

    imports: frozenset[str]  # `from a import b` gives both a and a.b, and b may be no module.
    strings: frozenset[str]  # Short constants, any of which may name a file or a method.
    finds_files: bool  # Whether it uses `__file__`, and so may open files beside it.


@lru_cache(maxsize=1024)
def mentions(source: bytes, package: str) -> Mentions:
    """Return what the source refers to at any depth. Relative imports start from `package`."""
    imports, strings, finds_files = set(), set(), False
    pending: list[ast.AST] = []
    with (
        suppress(SyntaxError, ValueError, RecursionError),
        warnings.catch_warnings(action="ignore"),
    ):
        pending.append(ast.parse(decode(source)))  # A syntax error is reported on import.
    for node in pending:  # The list grows as it is read.
        children = list(ast.iter_child_nodes(node))
        match node:
            case ast.If(ast.Name("TYPE_CHECKING")):
                children = list(node.orelse)  # The body never runs.
            case ast.FunctionDef() | ast.ClassDef():
                # A decorator names only the default backend, which may not be the one in use.
                children = [child for child in children if child not in node.decorator_list]
            case ast.Import(names):
                imports |= {alias.name for alias in names}
            case ast.ImportFrom(module, names, level):
                # `level` counts the leading dots: one is `package`, two its parent, and so on.
                parts = package.split(".") if level else []
                start = [*parts[: len(parts) - level + 1], module or ""]
                for name in ["", *[alias.name for alias in names]]:  # "" is the module itself.
                    imports.add(".".join(filter(None, [*start, name])))
            case ast.Constant(str(text)) if (
                0 < len(text) < MAX_NAME_CHARACTERS and text.isprintable()
            ):
                strings.add(text)
            case ast.Name("__file__"):
                finds_files = True
        pending += children
    return Mentions(frozenset(imports - {""}), frozenset(strings), finds_files)


def gather(path: Path) -> tuple[Path, str, tuple[tuple[str, bytes], ...]]:
    """Return a plug-in's folder, its path within that, and the content of every file it uses."""
    if path.is_dir():
        if not (path / "__init__.py").is_file():
            raise InputError("a plug-in is a Python file, or a folder with an __init__.py")
        path = path / "__init__.py"
    content, path = read_bytes(path), path.resolve()
    folder = path.parent
    while (folder / "__init__.py").is_file() and folder.name.isidentifier():
        folder = folder.parent
    entry = path.relative_to(folder).as_posix()
    return folder, entry, tuple(sorted(closure(folder, entry, {entry: content}).items()))


def closure(folder: Path, entry: str, known: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the content of `entry` and of the files in the folder that it transitively uses.

    Files in `known` are not read again.
    """
    files: dict[str, bytes] = {}
    pending = [entry]
    # A package may import its modules dynamically, so all of them count.
    if entry.endswith("/__init__.py"):
        pending += [p.relative_to(folder).as_posix() for p in (folder / entry).parent.rglob("*.py")]
    for name in pending:  # The list grows as it is read.
        if name not in files:
            files[name] = known[name] if name in known else read_bytes(folder / name)
            if name == entry or name.endswith(".py"):
                used = _used(folder, name, files[name])
                pending += [file.relative_to(folder).as_posix() for file in used]
    return files


def package_of(name: str) -> str:
    """Return the dotted name of the package that holds a file, given its relative path."""
    return ".".join(Path(name).parts[:-1])


def _used(folder: Path, name: str, source: bytes) -> Iterator[Path]:
    """Yield the files in the folder that this file imports or names."""
    found, package = mentions(source, package_of(name)), package_of(name)
    modules = {package, *found.imports}
    if b"import_module" in source:  # Then any string that looks like a module's name may be one.
        modules |= {text for text in found.strings if text.replace(".", "").isidentifier()}
    for module in {dotted.lstrip(".") for dotted in modules}:
        if module and (home := home_of(module, folder, name)) is not None:
            parts = f"{home}.{module}".strip(".").split(".")
            for depth in range(1, len(parts) + 1):  # Importing a.b imports a too.
                stem = folder.joinpath(*parts[:depth])
                candidates = [stem / "__init__.py", *[Path(f"{stem}{s}") for s in _SUFFIXES]]
                yield from list(filter(Path.is_file, candidates))[:1]  # Python takes the first.
    if found.finds_files:
        for text in found.strings:
            with suppress(OSError):  # Data, or a library for ctypes.
                file = (folder / name).parent / text
                if not Path(text).is_absolute() and ".." not in file.parts and file.is_file():
                    yield file
