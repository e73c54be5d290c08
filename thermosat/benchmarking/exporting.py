"""A whole suite as formula files, for solvers that run elsewhere."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from thermosat.benchmarking.plan import Sources, listed
from thermosat.benchmarking.suites import select
from thermosat.errors import InputError
from thermosat.files import PathLike, check_outputs, file_names, protecting_inputs, write_file
from thermosat.solving.exchange import ENDINGS, check_exportable, exported
from thermosat.solving.extensions import Extensions
from thermosat.solving.registry import registry_for
from thermosat.solving.sweeps import expand

MANIFEST = "manifest.json"


@protecting_inputs()
def export_all(
    sources: Sources,
    configs: Iterable[str],
    folder: PathLike,
    *,
    to: str | None = None,
    shuffle: int | None = None,
    filter: str | None = None,
    format: str | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
) -> list[dict[str, Any]]:
    """Write `folder/CONFIGURATION/PUZZLE.ending` for each pair. Gives the manifest's entries."""
    selection = select(listed(sources), filter, format)
    extensions = Extensions.read(
        [*selection.plugins, *listed(plugins)], selection.solvers | dict(solvers or {})
    )
    resolved = expand(configs, registry_for(extensions), installed=False)
    if not resolved:
        raise InputError("there is no configuration to export")
    for config in resolved:
        check_exportable(config)
    check_outputs(Path(folder, MANIFEST))
    puzzles, entries = [entry.puzzle for entry in selection.entries], []
    for config, home in zip(resolved, file_names(config.label for config in resolved)):
        for puzzle, name in zip(puzzles, file_names(puzzle.name for puzzle in puzzles)):
            text, written_as, size = exported(puzzle, config, to, shuffle)
            write_file(Path(folder, file := f"{home}/{name}{ENDINGS[written_as]}"), text)
            entries.append(
                {
                    "file": file,
                    "format": written_as,
                    "config": config.label,
                    "spec": config.spec,
                    "puzzle": puzzle.name,
                    "puzzle_id": puzzle.id,
                    "family": puzzle.family,
                    "rows": puzzle.height,
                    "columns": puzzle.width,
                    "size": size,
                    "expect": puzzle.expect,
                    "shuffle": shuffle,
                }
            )
    write_file(Path(folder, MANIFEST), "[\n" + ",\n".join(map(json.dumps, entries)) + "\n]\n")
    return entries
