"""Resolves configurations in this revision, and describes them as plain data."""

import pickle
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from thermosat.solving.config import Config, NotInstalledError
from thermosat.solving.declarations import Method
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import Registry
from thermosat.solving.sweeps import exercising, expand
from thermosat.solving.usage import Uses, uses
from thermosat.support.errors import InputError


def describe_all(
    registry: Registry, texts: Sequence[str], added: Collection[str] | None
) -> dict[str, Any]:
    """Carry out the entry point's `describe`."""
    if added is not None:
        entries = [e for e in registry.added if isinstance(e, Method) or e.name in added]
        texts = [*texts, *[exercising(entry)[0] for entry in entries]]
    configs: dict[str, Config] = {}
    refused = {}
    for text in texts:
        try:
            for config in expand([text], registry):
                configs.setdefault(config.spec, config)
        except InputError as error:
            refused[text] = refusal(error)
    return {"configs": list(map(_describe, configs.values())), "refused": refused}


def refusal(error: InputError) -> dict[str, Any]:
    """Return why a configuration cannot run, and whether a missing library is the cause."""
    return {"message": str(error), "missing_library": isinstance(error, NotInstalledError)}


def _describe(config: Config) -> dict[str, Any]:
    """Return the fields of `thermosat.measuring.revision.Description`."""
    used, backend = uses(config), config.backend
    return {
        "record": {
            "config": config.label,
            "spec": config.spec,
            "encoding": config.method.name,
            "options": config.all_options,
            "backend": backend.name,
            "backend_options": config.backend_options,
            "portfolio": config.method.is_portfolio,
            "built_in": config.is_built_in,
        },
        "solver_version": backend.version,
        "counts_conflicts": backend.counts("conflicts"),
        "has_budgets": "budgets" in backend.abilities,
        "is_encoding": config.method.encoder is not None,
        "is_complete": config.method.is_complete,
        "methods": [
            config.method.name,
            *[m.name for m in used.entries if config.scope.is_built_in(m)],
        ],
        "imports": sorted(used.modules | used.files),
        "snapshot": pickle.dumps(_narrowed(config.registry.extensions, used)),
    }


def _narrowed(extensions: Extensions, used: Uses) -> Extensions:
    """Return the extensions with only those up front that a configuration is seen to use."""
    files = {sys.modules[entry.module].__file__ for entry in used.entries}
    names = {entry.name for entry in used.entries}
    plugins = tuple(
        plugin
        for plugin in extensions.plugins
        if any(str(Path(plugin.folder, name)) in files for name, _ in plugin.files)
    )
    solvers = tuple(solver for solver in extensions.solvers if solver[0] in names)
    spare = Extensions(
        tuple(plugin for plugin in extensions.plugins if plugin not in plugins),
        tuple(solver for solver in extensions.solvers if solver not in solvers),
    )
    return Extensions(plugins, solvers, spare)
