"""`thermosat export`: write formulas for other solvers, or a certificate for a DRAT checker."""

from argparse import Namespace
from pathlib import Path

from thermosat.cli import common, flags
from thermosat.cli.flags import Flag
from thermosat.proofs.exporting import export, export_drat
from thermosat.puzzle.formats import load_one
from thermosat.solving.exchange import ENDINGS
from thermosat.support.errors import InputError, plural
from thermosat.support.files import STANDARD_INPUT, check_outputs, is_folder, write_file

# Reversed, so that an ending which two formats share, such as .lp, means the first of them.
_FORMAT_BY_ENDING = {ending: format for format, ending in reversed(ENDINGS.items())}
_DRAT_ENDINGS = (".cnf", ".drat")


FLAGS = [
    Flag(
        "sources",
        nargs="+",
        metavar="FILE|DIR|SUITE",
        help="puzzles, or with --to drat [PUZZLE] CERTIFICATE; - is standard input",
    ),
    Flag("--config", action="append", metavar="C", help="the encoding and its options"),
    Flag(
        "--to",
        choices=[*ENDINGS, "drat"],
        help="(default: what fits the encoding and OUT's ending)",
    ),
    flags.out(
        "OUT",
        "a file, or DIR/ for many and a manifest (default: standard output); "
        "drat goes to OUT.cnf and OUT.drat (default: beside the certificate)",
    ),
    Flag(
        "--shuffle",
        type=int,
        metavar="SEED",
        help="rename the variables and reorder the constraints",
    ),
    flags.FILTER,
    flags.FORMAT,
    *flags.EXTENSIONS,
]


def run(options: Namespace) -> int:
    ending = Path(options.out or "").suffix.lower()
    if options.to == "drat" or (ending == ".drat" and not options.to and not options.config):
        _export_certificate(options)
    elif not options.config:
        raise InputError("give --config to export a formula, or --to drat for a certificate")
    elif options.out and is_folder(options.out):
        _export_folder(options)
    else:
        _export_formula(options, options.to or _FORMAT_BY_ENDING.get(ending))
    return common.DONE


def _export_formula(options: Namespace, to: str | None) -> None:
    if len(options.sources) > 1 or len(options.config) > 1 or options.filter:
        raise InputError("several puzzles or configurations go to a folder: give -o DIR/")
    puzzle = load_one(options.sources[0], options.format)
    with common.diverted():
        text = export(puzzle, options.config[0], to, **flags.keywords(options, export))
    common.emit(text, options.out)


def _export_folder(options: Namespace) -> None:
    from thermosat.workflows.exporting import MANIFEST, export_all

    with common.diverted():
        entries = export_all(
            options.sources, options.config, options.out, **flags.keywords(options, export_all)
        )
    common.complain(f"wrote {plural(len(entries), 'formula')} and {MANIFEST} to {options.out}")


def _export_certificate(options: Namespace) -> None:
    if options.config or options.shuffle is not None or options.filter:
        raise InputError("--to drat takes no --config, --shuffle or --filter")
    *puzzle_files, certificate = options.sources
    if len(puzzle_files) > 1:
        raise InputError("--to drat takes one certificate, which may come after its puzzle")
    puzzle = load_one(puzzle_files[0], options.format) if puzzle_files else None
    cnf_path, proof_path = _drat_paths(certificate, options.out)
    exported = export_drat(certificate, puzzle)
    check_outputs(cnf_path, proof_path)  # Again, now that the certificate counts as an input.
    write_file(cnf_path, exported.cnf)
    write_file(proof_path, exported.proof)
    common.complain(f"wrote {cnf_path} and {proof_path}")


def _drat_paths(certificate: str, out: str | None) -> list[Path]:
    """Return the paths of the CNF and the proof. A file that nobody named is never replaced."""
    if out == STANDARD_INPUT or (certificate == STANDARD_INPUT and not out):
        raise InputError("--to drat writes two files, so give -o NAME for NAME.cnf and NAME.drat")
    if not out or is_folder(out):
        stem = "stdin" if certificate == STANDARD_INPUT else Path(certificate).stem
        base = Path(out or Path(certificate).parent, stem)
    elif Path(out).suffix.lower() in _DRAT_ENDINGS:
        base = Path(out).with_suffix("")
    else:
        base = Path(out)
    paths = [Path(f"{base}{ending}") for ending in _DRAT_ENDINGS]
    check_outputs(*paths)
    for path in paths:
        if not out and path.exists():
            raise InputError(f"{path} exists; give -o {base} to replace it, or another name")
    return paths
