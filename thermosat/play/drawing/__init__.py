"""Pictures of empty, partly filled or solved puzzles, as single images or as sheets to print."""

from collections.abc import Iterable, Sequence, Set
from pathlib import Path

from thermosat.puzzle import Board, Cell, Puzzle, violations
from thermosat.puzzle.formats.solutions import as_board
from thermosat.support.errors import InputError, unknown
from thermosat.support.files import (
    PathLike,
    check_outputs,
    file_names,
    is_folder,
    write_file,
    write_files,
)
from thermosat.support.lists import listed

ENDINGS = ("svg", "png", "pdf")


def draw(
    puzzle: Puzzle | Iterable[Puzzle],
    out: PathLike,
    filled: Set[Cell] | None = None,
    *,
    board: Board | PathLike | None = None,
    answers: Sequence[Set[Cell]] = (),
    to: str | None = None,
) -> None:
    """Write a picture of each puzzle, or a PDF sheet of them all.

    An SVG or PNG picture shows the solution in place, and a PDF has the solutions on pages at the
    end. A name that no available font can print on a sheet causes a `UserWarning`.

    Args:
        puzzle: One puzzle or several.
        out: A file whose name ends in `.svg`, `.png` or `.pdf`, or a folder for one file per
            puzzle.
        filled: The solution of a single puzzle.
        board: The marks made so far on a single puzzle, or a file that holds them.
        answers: One solution for each puzzle.
        to: `svg`, `png` or `pdf`. The default is the file's ending, or `svg` for a folder.

    Raises:
        InputError: A solution breaks the rules, or `out` cannot be written or cannot hold this many
            puzzles.
    """
    puzzles = listed(puzzle)
    ending = output_format(out, to, len(puzzles))
    check_outputs(out, folder_allowed=True)
    answers = answers if filled is None else [filled]
    if len(answers) not in (0, len(puzzles)) or (board is not None and len(puzzles) > 1):
        raise InputError("each puzzle needs an answer of its own, and a board belongs to one")
    for each, answer in zip(puzzles, answers):
        if broken := violations(each, answer):
            raise InputError(f"that is not a solution: {broken[0]}")
    boards = [as_board(board, each) for each in puzzles]
    solved: list[Board] = [dict.fromkeys(answer, True) for answer in answers]
    if not is_folder(out):
        write_file(out, _file_content(ending, puzzles, boards, solved))
        return
    names = [f"{name}.{ending}" for name in file_names(each.name for each in puzzles)]
    # Each file gets lists of one. Unlike an index, a slice also works if there are no answers.
    parts = [slice(n, n + 1) for n in range(len(puzzles))]
    write_files(
        out,
        {
            name: _file_content(ending, puzzles[part], boards[part], solved[part])
            for name, part in zip(names, parts)
        },
    )


def output_format(out: PathLike, to: str | None, puzzles: int) -> str:
    """Return `svg`, `png` or `pdf`, after checking that `out` can hold this many puzzles."""
    if to not in (None, *ENDINGS):
        raise unknown("format", str(to), ENDINGS)
    ending = to or ("svg" if is_folder(out) else Path(out).suffix.lower().removeprefix("."))
    if ending not in ENDINGS:
        raise InputError(f"{out}: a picture's name ends in .svg, .png or .pdf, and a folder's in /")
    if not puzzles:
        raise InputError("there is no puzzle to draw")
    if puzzles > 1 and ending != "pdf" and not is_folder(out):
        raise InputError(
            f"{out}: a picture holds one puzzle, not {puzzles}; write a .pdf, or to a folder DIR/"
        )
    return ending


def _file_content(
    ending: str, puzzles: Sequence[Puzzle], boards: Sequence[Board], answers: Sequence[Board]
) -> str | bytes:
    if ending == "pdf":
        from thermosat.play.drawing.sheets import sheet

        return sheet(puzzles, boards, answers)

    from thermosat.play.drawing import pictures

    paint = pictures.svg if ending == "svg" else pictures.png
    return paint(puzzles[0], answers[0] if answers else boards[0])
