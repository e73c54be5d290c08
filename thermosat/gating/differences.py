"""What else differs between two trees: dependencies, and the costs that a change owns up to."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from thermosat.errors import InputError, excerpt, located
from thermosat.files import read_text
from thermosat.gating.findings import Finding

ALLOWANCES = ".gate-allow"

_LISTS = ("*requirements*.txt", "*requirements*.in", "*constraints*.txt", "requirements/*.txt")
_OTHERS = ("*.lock", "pylock*.toml", "environment.y*ml", "setup.cfg", "setup.py", ".python-version")
_MOST_NAMED = 8


class Allowance(NamedTuple):
    """A line such as `order* 25% the sums now propagate further`."""

    pattern: str
    percent: float
    reason: str


def allowances(base: Path, head: Path) -> list[Allowance]:
    """Only lines that the base lacks count, so that one cannot cover a later change as well."""
    with located(ALLOWANCES):
        old, new = (
            [line.strip() for line in read_text(file).split("\n")] if file.is_file() else []
            for file in (base / ALLOWANCES, head / ALLOWANCES)
        )
        found = []
        for number, line in enumerate(new, 1):
            if line and line not in old and not line.startswith("#"):
                match = re.fullmatch(r"(.+?)\s+\+?([0-9]{1,5}(?:\.[0-9]+)?) ?%\s+(\S.*)", line)
                if match is None:
                    raise InputError(
                        f"line {number}: write WHAT PERCENT% REASON, not {excerpt(line)}"
                    )
                found.append(Allowance(match[1], float(match[2]), match[3]))
    return found


def allowance_for(subject: str, allowed: list[Allowance]) -> Allowance | None:
    matching = [a for a in allowed if subject == a.pattern or fnmatchcase(subject, a.pattern)]
    return max(matching, key=lambda allowance: allowance.percent, default=None)


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _requirements(tree: Path) -> dict[str, set[str]]:
    """By the dependency's name, all that the tree says of it."""
    lines: list[str] = []
    with suppress(InputError, ValueError, TypeError, AttributeError):
        for file in [file for pattern in _LISTS for file in tree.rglob(pattern)]:
            lines += read_text(file).split("\n")
        for file in tree.rglob("pyproject.toml"):
            project = tomllib.loads(read_text(file)).get("project", {})
            for group in (
                project.get("dependencies", []),
                *project.get("optional-dependencies", {}).values(),
            ):
                lines += group
    said: dict[str, set[str]] = {}
    for line in lines:
        if name := re.match(r"\s*([A-Za-z0-9][\w.-]*)", line):
            said.setdefault(_canonical(name[1]), set()).add(
                "".join(line.partition(" #")[0].split())
            )
    return said


def not_compared(base: Path, head: Path, versions: list[Mapping[str, str]]) -> Iterator[Finding]:
    """`versions` are what each side really has installed."""
    before, after = ({_canonical(k): v for k, v in side.items() if k} for side in versions)
    upgraded = [n for n in sorted(before.keys() & after.keys()) if before[n] != after[n]]
    if upgraded:
        shown = [f"{name} {before[name]} against {after[name]}" for name in upgraded[:_MOST_NAMED]]
        yield Finding("time", "", "notice", f"compared with other versions: {', '.join(shown)}")
    old, new = _requirements(base), _requirements(head)
    # One that only one revision asks for is used by that one alone, and so is compared.
    changed = [n for n in sorted(old.keys() & new.keys()) if old[n] != new[n] and n not in upgraded]
    changed += [
        n
        for n in sorted(old.keys() ^ new.keys())
        if n not in upgraded and any("==" in s for s in old.get(n) or new[n])
    ]
    if not upgraded:
        files = {
            f.relative_to(tree) for tree in (base, head) for p in _OTHERS for f in tree.glob(p)
        }
        changed += [
            str(file) for file in sorted(files) if _content(base / file) != _content(head / file)
        ]
    if changed:
        names = ", ".join(changed[:_MOST_NAMED]) + (" and more" if changed[_MOST_NAMED:] else "")
        message = (
            f"not compared: the revisions differ in {names}, but both sides ran on the same "
            "installation; see --base-python"
        )
        yield Finding("time", "", "warning", message)


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None
