"""Guesses which code a configuration will run, so that a worker can import it off the clock.

A miss costs no correctness. The code is then imported when it is needed, usually in the warm-up.
"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import thermosat.plugin
from thermosat.backends.base import Backend
from thermosat.solving.config import Config, best_route, formula_kinds
from thermosat.solving.declarations import Method
from thermosat.solving.loader import folder_of, home_of
from thermosat.solving.sources import closure, mentions, package_of


class Uses(NamedTuple):
    """The code that a configuration may run."""

    files: set[str]  # The files of plug-ins and built-in encodings, by relative path.
    modules: set[str]  # Other modules that those import, and the parts of thermosat in use.
    entries: list[Method | Backend]  # The configuration's own, and those that their code names.


def uses(config: Config) -> Uses:
    """Return the code that a configuration may run.

    This is an over-approximation: any string that names an encoding or a backend counts as a use of
    it.
    """
    registry, found = config.scope, Uses(files=set(), modules=set(), entries=[])
    pending: list[Method | Backend] = [config.method, config.backend]
    texts = [str(value) for value in config.options.values()]
    for entry in pending:  # The list grows as it is read.
        if entry in found.entries:
            continue
        found.entries.append(entry)
        if isinstance(entry, Backend):
            found.modules.update(entry.modules)
        texts += _read(entry.module, found)
        names = {text.partition(":")[0] for text in texts}  # Without any options.
        pending += [m for m in map(registry.find_method, sorted(names)) if m and m.encoder]
        if config.method.encoder is None:  # Only a strategy can load another solver.
            pending += [b for b in map(registry.find_backend, sorted(names)) if b and b.available]
    if config.presolve != "off":
        found.modules.add("thermosat.puzzle.logic.bounds")
    route = best_route(formula_kinds(config.method, registry), config.backend)
    if route and len(route) > 1:  # It leads to another kind of formula.
        found.modules.add("thermosat.formula.lowerings")
    return found


def _read(module: str, found: Uses) -> Iterator[str]:
    """Add a module and what it uses to `found`, and yield the string constants in its files."""
    folder = folder_of(module)
    if folder is None:  # Part of thermosat, or an installed plug-in.
        found.modules.add(module)
        if not module.startswith("thermosat."):
            yield from mentions(
                Path(sys.modules[module].__file__ or "").read_bytes(), package=""
            ).strings
        return
    entry = Path(sys.modules[module].__file__ or "").relative_to(folder.path).as_posix()
    for name, content in closure(folder.path, entry, folder.files).items():
        found.files.add(name)
        if name == entry or name.endswith(".py"):
            said = mentions(content, package_of(name))
            outside = [m for m in said.imports if home_of(m, folder.path, name) is None]
            found.modules.update(through_the_api(outside))
            yield from said.strings


def through_the_api(imports: Iterable[str]) -> set[str]:
    """Return the imports, with names from `thermosat.plugin` replaced by their modules."""
    homes, names = thermosat.plugin._HOMES, set(imports)
    api = {name.removeprefix("thermosat.plugin.") for name in names} & {*homes, "*"}
    if "thermosat.plugin" in names and (not api or "*" in api):
        api = set(homes)  # The whole module is imported, so any of its names may be used.
    others = {name for name in names if not name.startswith("thermosat.plugin")}
    return others | {homes[name] for name in api}


def preload(*configs: Config) -> None:
    """Import the modules that their runs would import lazily, so that the imports are not timed."""
    for config in configs:
        found = uses(config)
        # PySAT's encoders are imported only when a formula first needs them.
        late = {"pysat.pb"} if "pb" in config.target.lowering else set()
        if found.modules & {"thermosat.formula.cardinality", "thermosat.formula.lowerings"}:
            late.add("pysat.card")
        for module in sorted(found.modules | late):
            # Not every name is a module, and a run reports what it lacks.
            with suppress(Exception):
                import_module(module)
        for kernel in config.method.kernels:
            kernel.compiled  # noqa: B018  # Reading it compiles.
        if folder := folder_of(config.method.module):
            for name in sorted(found.files):
                if name.endswith(".py") and (folder.path / name).is_file():
                    with suppress(Exception):
                        folder.load(name)
