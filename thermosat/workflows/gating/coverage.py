"""Compares what two revisions gate: their puzzles, methods and limits, and their dependencies."""

import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from thermosat.measuring.plan import Plan
from thermosat.measuring.records import Settings
from thermosat.rendering.findings import Finding, from_to
from thermosat.rendering.tables import listing
from thermosat.support.errors import InputError, plural
from thermosat.support.files import read_text
from thermosat.workflows.sides import Side

_REQUIREMENT_LISTS = (
    "*requirements*.txt",
    "*requirements*.in",
    "*constraints*.txt",
    "requirements/*.txt",
)
# Other files that say what is installed. They are not parsed, but compared as a whole.
_PINNING_FILES = (
    "*.lock",
    "pylock*.toml",
    "environment.y*ml",
    "setup.cfg",
    "setup.py",
    ".python-version",
)


def coverage_findings(plan: Plan, base: Side, head: Side) -> Iterator[Finding]:
    """Yield a warning for each thing that the base's suite had, and that is gone or altered."""
    if (old := base.revision.own_selection) is None:
        return
    kept = {entry.info.id for entry in plan.entries}
    if dropped := [entry.info.name for entry in old.entries if entry.info.id not in kept]:
        count = f"{len(dropped)} of {plural(len(old.entries), 'puzzle')}"
        yield _warning(f"no longer gated: {count} ({listing(dropped)})")
    if base.others:
        yield _warning(f"no longer gated: {listing(base.others)}")
    before, after = Settings(**old.suite_settings), Settings(**plan.suite_settings)
    settings = {
        name: (getattr(before, name), getattr(after, name)) for name in before.__struct_fields__
    }
    if altered := {name: (was, now) for name, (was, now) in settings.items() if was != now}:
        yield _warning(f"the suite's settings have changed: {from_to(altered)}")
    for label, subject in head.subjects.items():
        if (was := base.subjects.get(label, subject).record.spec) != subject.record.spec:
            yield _warning(f"it was {was} and is {subject.record.spec}", label)


def _warning(message: str, config: str = "") -> Finding:
    return Finding("time", config, "warning", message)


def _requirements(tree: Path) -> dict[str, set[Requirement]]:
    """Return the requirements in a tree by their name, without those on its own projects."""
    lines, own = list[str](), set[str]()
    with suppress(InputError, ValueError, TypeError, AttributeError):  # A file may be malformed.
        for file in [file for pattern in _REQUIREMENT_LISTS for file in tree.rglob(pattern)]:
            lines += read_text(file).split("\n")
        for file in tree.rglob("pyproject.toml"):
            project = tomllib.loads(read_text(file)).get("project", {})
            own.add(canonicalize_name(project.get("name", "")))
            extras = project.get("optional-dependencies", {}).values()
            lines += [
                line for group in (project.get("dependencies", []), *extras) for line in group
            ]
    found: dict[str, set[Requirement]] = defaultdict(set)
    for line in lines:
        with suppress(InvalidRequirement):  # Options, paths and comments are no requirements.
            # Cut off a comment, an option such as `--hash`, or the backslash of a continued line.
            requirement = Requirement(str(line).partition(" #")[0].partition(" --")[0].strip(" \\"))
            found[canonicalize_name(requirement.name)].add(requirement)
    return {name: each for name, each in found.items() if name not in own}


def new_requirements(base: Path, head: Path) -> list[str]:
    """Return the requirements of the head's tree on libraries that the base's does not name."""
    old, new = _requirements(base), _requirements(head)
    return sorted(str(line) for name in new.keys() - old.keys() for line in new[name])


def compare_requirements(
    base: Path, head: Path, versions: Sequence[Mapping[str, str]]
) -> Iterator[Finding]:
    """Yield findings on the dependencies of two trees. `versions` are what each side runs with."""
    before, after = ({str(canonicalize_name(k)): v for k, v in side.items()} for side in versions)
    upgraded = {
        name: (before[name], after[name])
        for name in sorted(before.keys() & after.keys())
        if before[name] != after[name]
    }
    if upgraded:
        yield Finding("time", "", "notice", f"compared with other versions: {from_to(upgraded)}")
    old, new = _requirements(base), _requirements(head)
    changed = [name for name in sorted(old.keys() & new.keys()) if old[name] != new[name]]
    # A library that only one revision asks for is used by that one alone, and so is compared,
    # unless the line pins a library that both use.
    for name in sorted(old.keys() ^ new.keys()):
        specifiers = [each for line in old.get(name) or new[name] for each in line.specifier]
        if any(each.operator == "==" for each in specifiers):
            changed.append(name)
    changed = [name for name in changed if name not in upgraded]
    if not upgraded:  # Both sides ran on the same libraries, whatever these files ask for.
        files = {
            f.relative_to(tree)
            for tree in (base, head)
            for pattern in _PINNING_FILES
            for f in tree.glob(pattern)
        }
        changed += [str(f) for f in sorted(files) if _content(base / f) != _content(head / f)]
    if changed:
        message = (
            f"not compared: the revisions differ in {listing(changed)}, but both sides ran on the "
            "same installation; see --base-python"
        )
        yield Finding("time", "", "warning", message)


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None
