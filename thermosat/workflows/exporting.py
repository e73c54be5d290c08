"""Write a whole suite as formula files, for solvers that run elsewhere."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypedDict

from thermosat.formula.base import Size
from thermosat.measuring.plan import Configs, Sources
from thermosat.measuring.suites import select
from thermosat.solving.exchange import ENDINGS, check_exportable, exported
from thermosat.solving.extensions import Extensions, with_functions
from thermosat.solving.registry import registry_for
from thermosat.solving.sweeps import expand
from thermosat.support.errors import InputError
from thermosat.support.files import (
    PathLike,
    check_outputs,
    file_names,
    protecting_inputs,
    write_file,
)
from thermosat.support.lists import listed

MANIFEST = "manifest.json"


class ManifestEntry(TypedDict):
    """The description of one exported formula."""

    file: str  # The path, relative to the folder.
    format: str
    config: str  # The configuration as it was given.
    spec: str  # The configuration with every option resolved.
    puzzle: str  # The puzzle's name.
    puzzle_id: str
    family: str
    rows: int
    columns: int
    size: Size  # The numbers of variables and constraints.
    expect: str | None
    shuffle: int | None


@protecting_inputs()
def export_all(
    sources: Sources,
    configs: Configs,
    folder: PathLike,
    *,
    to: str | None = None,
    shuffle: int | None = None,
    filter: str | None = None,
    format: str | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
) -> list[ManifestEntry]:
    """Write the formula of every puzzle under every configuration, and a manifest of the files.

    Args:
        sources: Puzzles, puzzle files, folders or suites.
        configs: The configurations, which may be sweeps.
        folder: Where to write `manifest.json` and each `CONFIGURATION/PUZZLE.ending`.
        to: `dimacs`, `opb`, `lp`, `smt2` or `asp`. The default fits each encoding.
        shuffle: A seed with which to rename the variables and reorder the constraints.
        filter: An expression that selects among the puzzles.
        format: The format of the puzzle files. By default their content decides.
        plugins: Files of encodings, strategies or backends.
        solvers: The command lines of solver programs, by backend name.

    Returns:
        The entries of the manifest, one for each file.

    Raises:
        InputError: A source is unreadable, or a configuration has no formula in that format.
        SolverError: An encoding failed.
    """
    selection = select(listed(sources), filter, format)
    texts, given = with_functions(configs, plugins)
    extensions = Extensions.read(
        [*selection.plugins, *given], selection.solvers | dict(solvers or {})
    )
    resolved = expand(texts, registry_for(extensions), installed=False)
    if not resolved:
        raise InputError("there is no configuration to export")
    for config in resolved:
        check_exportable(config)
    check_outputs(Path(folder, MANIFEST))
    puzzles = [entry.puzzle for entry in selection.entries]
    entries: list[ManifestEntry] = []
    for config, subfolder in zip(resolved, file_names(config.label for config in resolved)):
        for puzzle, name in zip(puzzles, file_names(puzzle.name for puzzle in puzzles)):
            text, written_as, size = exported(puzzle, config, to, shuffle)
            file = f"{subfolder}/{name}{ENDINGS[written_as]}"
            write_file(Path(folder, file), text)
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
