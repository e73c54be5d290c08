"""What a caller asks to have measured: the puzzles, the configurations and the limits."""

import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from thermosat.measuring.records import Settings
from thermosat.measuring.suites import Selection, select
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


@dataclass(kw_only=True)
class Plan(Selection):
    """A selection with the caller's arguments applied. Making one loads no plug-in.

    Its `configs` may be sweeps, which each revision resolves for itself. Its `plugins`, `solvers`
    and `build` are those of the suites, extended or replaced by the given ones.

    Attributes:
        adds_plugins: Whether the plug-ins' methods and `given_solvers` are to join the `configs`.
    """

    sources: list[PathLike | Puzzle]
    filter: str | None
    format: str | None
    settings: Settings
    adds_plugins: bool
    given_plugins: list[Plugin]
    given_solvers: dict[str, str]
    given_build: str | None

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

    A conflict limit raises the time limit to `BACKSTOP_SECONDS`, so that load decides no status.
    Only a `timeout` that the caller gives prevents that. If the conflict limit is the suite's, then
    so does the suite's `timeout`, which was chosen to go with it.
    """
    require_posix("measuring")
    selection = select(sources := listed(sources), keywords.get("filter"), keywords.get("format"))
    given = {k: keywords[k] for k in Settings.__struct_fields__ if keywords.get(k) is not None}
    settings = {**(fallbacks or {}), **selection.suite_settings, **given}
    if "conflicts" in given or ("conflicts" in settings and "timeout" not in settings):
        settings["timeout"] = given.get("timeout", BACKSTOP_SECONDS)
    # A limit of 10 and one of 10.0 must be recorded alike.
    settings |= {name: float(value) for name, value in settings.items() if "timeout" in name}
    if (program := settings.get("drat_trim")) and not shutil.which(program):
        raise InputError(f"no program {program!r} was found")
    texts, plugins = with_functions(configs, keywords.get("plugins", ()))
    solvers, build = dict(keywords.get("solvers") or {}), keywords.get("build")
    selection = replace(
        selection,
        configs=texts or selection.configs or list(CORE_CONFIGS),
        plugins=[*selection.plugins, *plugins],
        solvers=selection.solvers | solvers,
        build=selection.build if build is None else build,
    )
    return Plan(
        **vars(selection),
        sources=sources,
        filter=keywords.get("filter"),
        format=keywords.get("format"),
        settings=Settings(**settings),
        adds_plugins=not texts,
        given_plugins=plugins,
        given_solvers=solvers,
        given_build=build,
    )
