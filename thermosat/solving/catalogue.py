"""Describes the available encodings, backends and lowerings, for the command `list`."""

from collections.abc import Iterable, Mapping
from typing import Any

from thermosat.formula.kinds import KINDS, options_along
from thermosat.solving.config import formula_kinds
from thermosat.solving.declarations import PRESOLVE
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import registry_for
from thermosat.support.files import PathLike
from thermosat.support.options import Option


def catalogue(
    *, plugins: Iterable[PathLike] = (), solvers: Mapping[str, str] | None = None
) -> dict[str, list[dict[str, Any]]]:
    """Return the `encodings`, `backends` and `lowerings`, as `thermosat list --json` prints them.

    Args:
        plugins: Files or packages that declare further methods and backends.
        solvers: The commands of outside solvers, by backend name.

    Raises:
        InputError: If a plug-in or a command is invalid.
    """
    registry = registry_for(Extensions.read(plugins, solvers))
    encodings = [
        {
            "name": entry.name,
            "kind": "encoding" if entry.encoder else "strategy",
            "formula": formula_kinds(entry, registry)[0],  # The likeliest.
            "backend": entry.backend,
            "options": _options([*entry.options.values(), PRESOLVE]),
            "doc": entry.doc,
        }
        for entry in registry.methods().values()
    ]
    backends = [
        {
            "name": entry.name,
            "summary": entry.summary,
            "formulas": list(entry.formulas),
            "abilities": sorted(entry.abilities),
            "options": _options(entry.options.values()),
            "available": entry.available,
            "version": entry.version if entry.available else None,
            "install": None if entry.available else entry.install,
        }
        for entry in registry.backends().values()
    ]
    lowerings = [
        {
            "name": f"{kind} to {target}",
            "from": kind,
            "to": target,
            "options": _options(options_along([kind, target]).values()),
        }
        for kind, about in KINDS.items()
        for target in about.lowerings
    ]
    return {"encodings": encodings, "backends": backends, "lowerings": lowerings}


def _options(options: Iterable[Option]) -> list[dict[str, Any]]:
    return [{"name": o.name, "default": o.default, "choices": list(o.choices)} for o in options]
