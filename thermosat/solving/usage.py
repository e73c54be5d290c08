"""The code that a configuration can come to run, found without running it."""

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
    files: dict[str, bytes]  # Of plug-ins, built-in ones too, by their path within their folder.
    modules: set[str]  # What those import from anywhere else, and the parts of ours that serve.
    backends: dict[str, Backend]


def uses(config: Config) -> Uses:
    """A string that names an encoding or a backend is taken to be a use of it."""
    registry, found = config.registry, Uses({}, set(), {})
    pending: list[Method | Backend] = [config.method, config.backend]
    texts = [str(value) for value in config.options.values()]
    seen = set()
    for entry in pending:  # The list grows as it is read.
        if (type(entry), entry.name) in seen:
            continue
        seen.add((type(entry), entry.name))
        if isinstance(entry, Backend):
            found.backends[entry.name] = entry
            found.modules.update(entry.modules)
        texts += _read(entry.module, found)
        names = {text.partition(":")[0] for text in texts}
        pending += [m for m in map(registry.find, sorted(names)) if m and m.encoder]
        if config.method.encoder is None:  # Only a strategy can load another solver.
            pending += [
                b for name, b in registry.backends().items() if name in names and b.available
            ]
    if config.presolve != "off":
        found.modules.add("thermosat.solving.presolve")
    if len(best_route(formula_kinds(config.method, registry), config.backend) or ()) > 1:
        found.modules.add("thermosat.formula.lowerings")
    return found


def _read(module: str, found: Uses) -> Iterator[str]:
    """Take in the module that declares something. Gives the strings in its files."""
    folder = folder_of(module)
    if folder is None:  # Ours, or an installed plug-in.
        found.modules.add(module)
        if not module.startswith("thermosat."):
            yield from mentions(Path(sys.modules[module].__file__ or "").read_bytes(), "").strings
        return
    entry = Path(sys.modules[module].__file__ or "").relative_to(folder.path).as_posix()
    for name, content in closure(folder.path, entry, dict(folder.files)).items():
        # Two folders may hold different files of one name.
        found.files[name if found.files.get(name, content) == content else f"{name} again"] = (
            content
        )
        if name == entry or name.endswith(".py"):
            said = mentions(content, package_of(name))
            outside = [m for m in said.imports if home_of(m, folder.path, name) is None]
            found.modules.update(through_the_api(outside))
            yield from said.strings


def through_the_api(imports: Iterable[str]) -> set[str]:
    """With each name of `thermosat.plugin` replaced by the module that it comes from."""
    homes, names = thermosat.plugin._HOMES, set(imports)
    api = {name.removeprefix("thermosat.plugin.") for name in names} & {*homes, "*"}
    if "thermosat.plugin" in names and (not api or "*" in api):
        api = set(homes)
    return {name for name in names if not name.startswith("thermosat.plugin")} | {
        homes[n] for n in api
    }


def preload(config: Config) -> None:
    """Import now what a run would import late, so that no clock sees it."""
    found = uses(config)
    late = {"pysat.pb"} if "pb" in config.target.lowering else set()
    if found.modules & {"thermosat.formula.cardinality", "thermosat.formula.lowerings"}:
        late.add("pysat.card")
    for module in sorted(found.modules | late):
        with suppress(Exception):  # Not every name is a module, and a run reports what it lacks.
            import_module(module)
    for backend in found.backends.values():
        backend.preload()
    if folder := folder_of(config.method.module):
        for name in found.files:
            if name.endswith(".py") and (folder.path / name).is_file():
                with suppress(Exception):
                    folder.load(name)
