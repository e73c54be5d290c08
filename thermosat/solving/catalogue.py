"""`list`: what there is to choose from."""

from collections.abc import Iterable, Mapping
from typing import Any

from thermosat.files import PathLike
from thermosat.options import Option
from thermosat.solving.config import formula_kind
from thermosat.solving.declarations import PRESOLVE
from thermosat.solving.registry import Extensions, registry_for


def catalogue(
    *, plugins: Iterable[PathLike] = (), solvers: Mapping[str, str] | None = None
) -> dict[str, list[dict[str, Any]]]:
    """The `encodings` and `backends`, as `thermosat list --json` prints them."""
    registry = registry_for(Extensions.read(plugins, solvers))
    encodings = [
        {
            "name": entry.name,
            "kind": "strategy" if entry.is_strategy else "encoding",
            "formula": formula_kind(entry, registry),
            "backend": entry.backend,
            "options": _options([*entry.options.values(), PRESOLVE]),
            "doc": entry.doc,
        }
        for entry in registry.encodings().values()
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
    return {"encodings": encodings, "backends": backends}


def _options(options: Iterable[Option]) -> list[dict[str, Any]]:
    return [{"name": o.name, "default": o.default, "choices": list(o.choices)} for o in options]
