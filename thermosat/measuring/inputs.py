"""Digests of what a run has read, from which its identity is made.

A file of a library that was installed from a package index stands for that library's version. Any
other file counts by its content. `harness/audit.py` records the inputs, and lists their kinds.
"""

import ast
import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from thermosat.solving.extensions import PluginFiles
from thermosat.support.files import decode, digest

WHOLE_TREE = "*"  # The input of a run that has started a program, which can read anything.
SHIPPED = "thermosat-shipped"  # On a cluster, a plug-in lies at its own path below such a folder.
# Matches a path as far as its entry in site-packages, such as `/venv/lib/site-packages/pysat`.
_IN_A_LIBRARY = re.compile(r"(?P<site>.*-packages)/(?P<entry>[^/]+)")


class Code(NamedTuple):
    """What a worker has loaded for one configuration.

    Attributes:
        digests: The digest of each input, by its name.
        watched: The file of each method whose body is left out, since it is not expected to run.
    """

    digests: dict[str, str]
    watched: dict[str, str]

    @property
    def digest(self) -> str:
        """One digest for all of it, which is the same wherever the files lie."""
        return digest(repr(sorted((Path(name).name, d) for name, d in self.digests.items())))


class Inputs:
    """Names and digests the inputs of one revision. A path below `root` is named relative to it.

    Args:
        root: The copy of the revision, or else the working folder.
        plugins: Snapshots, whose contents are what ran whatever the disk now holds.
        is_copy: Whether `root` holds the whole revision and nothing else.

    Attributes:
        name: Gives the name under which a recorded input is stored.
        digest: Gives the digest of a named input as it first was seen, or "" if it is absent.
    """

    def __init__(
        self, root: Path, plugins: Iterable[PluginFiles] = (), is_copy: bool = False
    ) -> None:
        self.root, self._is_copy = root, is_copy
        self._snapshots = {
            Path(plugin.folder, name): content
            for plugin in plugins
            for name, content in plugin.files
            if name.endswith(".py") or name == plugin.entry
        }
        self.name, self.digest = cache(self._name), cache(self._digest)

    def _name(self, recorded: str) -> str:
        if not recorded.startswith("/"):
            return recorded
        found = _IN_A_LIBRARY.match(recorded)
        if found and library_version(found.group()):
            return found.group()
        path = Path(recorded.split(SHIPPED)[-1])  # Where the client of a cluster has the file.
        path = path.parent.resolve() / path.name  # A link to a file keeps its own name.
        name = f"./{path.relative_to(self.root)}" if path.is_relative_to(self.root) else str(path)
        return name + "/" if recorded.endswith("/") else name

    def digests(self, recorded: Iterable[str]) -> dict[str, str]:
        """Return the digest of each recorded input, by its name."""
        return {name: self.digest(name) for name in map(self.name, recorded)}

    def are_unchanged(self, digests: Mapping[str, str]) -> bool:
        """Return whether a run that read these inputs would read the same again."""
        return all(self.digest(name) == stored for name, stored in digests.items())

    def _digest(self, name: str) -> str:
        path = self.root / name
        if name == WHOLE_TREE:
            return self.folder_digest(self.root) if self._is_copy else ""
        if name.startswith("$"):  # An environment variable.
            return digest(os.environ[name[1:]]) if name[1:] in os.environ else ""
        if version := library_version(name):
            return version
        with suppress(OSError):
            if name.endswith("/"):
                return digest(
                    repr(sorted(e.name for e in path.iterdir() if e.name != "__pycache__"))
                )
            if path in self._snapshots or path.suffix == ".py":
                return digest(self._source(path).replace(b"\r\n", b"\n"))
            if path.is_file():
                with path.open("rb") as file:
                    return hashlib.file_digest(file, "sha256").hexdigest()[:16]
        return ""

    def folder_digest(self, folder: Path) -> str:
        """Return a digest of every file below a folder of the revision."""
        skipped = {"__pycache__", "_bundled"}  # Only an installed copy has the second.
        files = [f for f in folder.rglob("*") if f.is_file() and skipped.isdisjoint(f.parts)]
        return digest(repr(sorted(self.digests(map(str, files)).items())))

    def _source(self, path: Path) -> bytes:
        return self._snapshots[path] if path in self._snapshots else path.read_bytes()

    def code(self, ready: Mapping[str, Any], methods: Collection[str]) -> Code:
        """Return the code of a configuration that uses these methods, in a worker that is ready.

        The bodies of other methods are left out, so that editing one encoding of a file or a
        package does not touch the others. If a run calls one after all, its file is an input.
        """
        unused = {name: place for name, place in ready["uncalled"].items() if name not in methods}
        code = Code(
            self.digests(ready["inputs"]),
            watched={name: file for name, (file, _line) in unused.items()},
        )
        for file in set(code.watched.values()):
            starts = {line for its_file, line in unused.values() if its_file == file}
            with suppress(OSError):  # A function from a notebook has no file.
                source = decode(self._source(self.root / self.name(file)))
                code.digests[self.name(file)] = digest(_without_bodies(source, starts))
        return code


def _without_bodies(source: str, starts: Collection[int]) -> str:
    """Return the source without the bodies of the decorated functions that start on these lines."""
    lines = source.split("\n")
    for node in reversed(ast.parse(source).body):  # From the end, so that line numbers still hold.
        if isinstance(node, ast.FunctionDef) and any(
            d.lineno in starts for d in node.decorator_list
        ):
            del lines[node.body[0].lineno - 1 : node.end_lineno]
    return "\n".join(lines)


@cache
def library_version(path: str) -> str:
    """Return `name==version` if the path is that of a package from an index, and otherwise ""."""
    releases = [record.parent for record in _records_of(path)]
    # An installer writes this file for a package that came from a folder or a URL (PEP 610).
    if any((release / "direct_url.json").exists() for release in releases):
        return ""
    return " ".join(release.stem.replace("-", "==") for release in releases)


def installed_from(file: str) -> str:
    """Return the URL from which an installed file came, if it came from no index."""
    found = _IN_A_LIBRARY.match(file)
    for record in _records_of(found.group()) if found else ():
        with suppress(OSError, ValueError):
            return str(json.loads(record.with_name("direct_url.json").read_text()).get("url", ""))
    return ""


def _records_of(path: str) -> list[Path]:
    """Return the RECORD files that list an entry of site-packages."""
    if not (found := _IN_A_LIBRARY.fullmatch(path)):
        return []
    # A line of a RECORD is `path,hash,size`, and the entry is either a folder or a single file.
    starts = f"\n{found['entry']}/", f"\n{found['entry']},"
    records = _records(found["site"]).items()
    return [file for file, text in records if any(start in text for start in starts)]


@cache
def _records(site: str) -> dict[Path, str]:
    # `importlib.metadata.packages_distributions` takes thirty times as long.
    files = sorted(Path(site).glob("*.dist-info/RECORD"))
    return {file: "\n" + file.read_text(errors="replace") for file in files}
