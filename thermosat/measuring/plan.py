"""What a caller asks to have measured: the puzzles, the configurations and the limits."""

import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thermosat.measuring.records import Settings
from thermosat.measuring.suites import Entry, select
from thermosat.puzzle import Puzzle
from thermosat.solving.extensions import Configuration, Plugin, with_functions
from thermosat.support.errors import InputError, require_posix
from thermosat.support.files import PathLike
from thermosat.support.lists import listed

CORE_CONFIGS = ("cardnet", "order", "native", "smt-pb", "smt-levels")
# Under a conflict limit, only a hang should reach the time limit, or results would depend on load.
BACKSTOP_SECONDS = 3600.0

Sources = PathLike | Puzzle | Iterable[PathLike | Puzzle]
Configs = Configuration | Iterable[Configuration]


@dataclass(frozen=True)
class Plan:
    """A request with its suites read. Making one loads no plug-in, and runs nothing.

    Attributes:
        configs: Configurations or sweeps, which each revision resolves for itself.
        adds_plugins: Whether the plug-ins' methods and `given_solvers` are to join them.
        plugins: Those of the suites, and then `given_plugins`. `solvers` is made likewise.
        build: The command to run in the copy of a revision.
    """

    sources: list[PathLike | Puzzle]
    entries: list[Entry]
    configs: list[str]
    adds_plugins: bool
    settings: Settings
    suite_settings: dict[str, Any]
    plugins: list[Plugin]
    solvers: dict[str, str]
    given_plugins: list[Plugin]
    given_solvers: dict[str, str]
    build: str
    given_build: str | None
    names: dict[str, str]
    suites: list[Path]
    filter: str | None
    format: str | None
    notes: list[str]

    @property
    def named_sources(self) -> list[str]:
        """The sources that a command line can name."""
        return [os.fspath(source) for source in self.sources if not isinstance(source, Puzzle)]


def make_plan(
    sources: Sources,
    configs: Configs,
    keywords: Mapping[str, Any],
    fallbacks: Mapping[str, Any] | None = None,
) -> Plan:
    """Read the sources, and combine what their suites say with the caller's keyword arguments.

    Of the `keywords`, this takes the `Settings` and `filter`, `format`, `plugins`, `solvers` and
    `build`. A setting that is None has the suite's value, else its fallback, else its default.
    """
    require_posix("measuring")
    selection = select(sources := listed(sources), keywords.get("filter"), keywords.get("format"))
    given = {k: keywords[k] for k in Settings.__struct_fields__ if keywords.get(k) is not None}
    settings = {**(fallbacks or {}), **selection.settings, **given}
    if "conflicts" in given or ("conflicts" in settings and "timeout" not in settings):
        settings["timeout"] = given.get("timeout", BACKSTOP_SECONDS)
    settings |= {name: float(value) for name, value in settings.items() if "timeout" in name}
    if (program := settings.get("drat_trim")) and not shutil.which(program):
        raise InputError(f"no program {program!r} was found")
    texts, plugins = with_functions(configs, keywords.get("plugins", ()))
    solvers, build = dict(keywords.get("solvers") or {}), keywords.get("build")
    return Plan(
        sources=sources,
        entries=selection.entries,
        configs=texts or selection.configs or list(CORE_CONFIGS),
        adds_plugins=not texts,
        settings=Settings(**settings),
        suite_settings=selection.settings,
        plugins=[*selection.plugins, *plugins],
        solvers=selection.solvers | solvers,
        given_plugins=plugins,
        given_solvers=solvers,
        build=selection.build if build is None else build,
        given_build=build,
        names=selection.names,
        suites=selection.suites,
        filter=keywords.get("filter"),
        format=keywords.get("format"),
        notes=selection.notes,
    )
