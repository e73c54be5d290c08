"""The public `solve`, which can follow its answer with a certificate."""

import os
from collections.abc import Iterable, Mapping
from time import perf_counter

from thermosat.proofs.producer import Proof, checked_proof
from thermosat.puzzle import Board, Filling, Puzzle
from thermosat.puzzle.formats.solutions import as_board
from thermosat.solving.config import DEFAULT, configured
from thermosat.solving.engine import Engine, SolutionCallback, start_worker
from thermosat.solving.extensions import Configuration
from thermosat.solving.result import Result
from thermosat.support.errors import InputError, SolverError, plural
from thermosat.support.files import STANDARD_INPUT, PathLike, check_outputs, is_folder, write_file

BOARD_REFUSAL = "a certificate is about all solutions of the puzzle, so it cannot go with a board"


class CertifiedResult(Result):
    """The `Result` of a solve that was asked for a certificate.

    Attributes:
        certificate: The path that was written. The result is then `complete`, and the file states
            that the puzzle has exactly `count` solutions. It is None if nothing was written.
        uncertified_reason: Why nothing was written, or "".
    """

    def __init__(self, result: Result) -> None:
        vars(self).update(vars(result))  # Copies every attribute.
        self.certificate: str | None = None
        self.uncertified_reason = ""


def solve(
    puzzle: Puzzle,
    config: Configuration = DEFAULT,
    *,
    limit: int | None = 1,
    each: SolutionCallback | None = None,
    board: Board | PathLike | None = None,
    timeout: float | None = None,
    memory: int | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
    certificate: PathLike | None = None,
) -> Result:
    """Find solutions of a puzzle, each of which has passed the rule checker.

    With `timeout` or `memory`, the work is done in another process, which is killed at the limit.

    Args:
        puzzle: The puzzle.
        config: How to solve it, as `METHOD[:option=value,...][@BACKEND]`.
        limit: How many solutions to look for: 1 to solve, 2 to decide uniqueness, None to count.
        each: A function to call with every solution as it is found.
        board: Decided cells, or a file of them. Only solutions that agree with them count.
        timeout: The limit on time in seconds, which includes producing a certificate.
        memory: The limit on memory in MB.
        plugins: Files of encodings, strategies or backends.
        solvers: The command lines of solver programs, by backend name.
        certificate: A file to receive a proof that the solutions found are all that there are.
            It is left alone if there are more, or if a limit is reached first.

    Returns:
        The result, which is a `CertifiedResult` if a certificate was asked for. A solver's
        failure is reported in its `status`, and is not raised.

    Raises:
        InputError: An argument, or a file that it names, is at fault.

    >>> puzzle = Puzzle([1, 2], [2, 1], [[(0, 0), (0, 1)], [(1, 1), (1, 0)]])
    >>> result = solve(puzzle, limit=2)
    >>> result.status, sorted(result.filled), result.unique
    ('solved', [(0, 0), (1, 0), (1, 1)], True)
    """
    if certificate is not None and board is not None:
        raise InputError(BOARD_REFUSAL)
    with Engine(configured(config, plugins, solvers), timeout, memory) as solver:
        if certificate is None:
            return solver.solve(puzzle, limit, each, as_board(board, puzzle))
        return solve_and_certify(solver, puzzle, limit, each, certificate)


def solve_and_certify(
    solver: Engine, puzzle: Puzzle, limit: int | None, each: SolutionCallback | None, path: PathLike
) -> CertifiedResult:
    """Solve a puzzle, and then write a certificate that the solutions found are all."""
    if os.fspath(path) in ("", STANDARD_INPUT) or is_folder(path):
        raise InputError(f"a certificate needs the name of a file, not {os.fspath(path)!r}")
    check_outputs(path)
    solutions: list[Filling] = []

    def keep(filling: Filling) -> None:
        solutions.append(filling)
        if each:
            each(filling)

    result = CertifiedResult(solver.solve(puzzle, limit, each=keep, board={}))
    if result.status not in ("solved", "unsolvable"):
        result.uncertified_reason = "there is no answer to certify"
        return result
    seconds = None if solver.timeout is None else solver.timeout - result.seconds
    start = perf_counter()
    proof = _prove_within(puzzle, solutions, seconds, solver.memory)
    result.seconds += perf_counter() - start
    if isinstance(proof, str):
        result.uncertified_reason = proof
    elif proof.text is not None:
        write_file(path, proof.text)
        result.certificate, result.complete = os.fspath(path), True
    elif result.complete:  # A proof has no text if there are more solutions than were given.
        result.status, result.complete = "wrong", False
        result.message = "the solver missed a solution, which the search for a certificate found"
        result.uncertified_reason = "the answer is wrong"
    else:
        result.uncertified_reason = (
            f"the puzzle has more than {plural(result.count, 'solution')}, "
            "and a certificate needs a complete count"
        )
    return result


def _prove_within(
    puzzle: Puzzle, solutions: list[Filling], seconds: float | None, memory: int | None
) -> Proof | str:
    """Return the proof for these solutions, or the reason why it could not be finished."""
    if seconds is None and memory is None:
        try:
            return checked_proof(puzzle, max_solutions=len(solutions), known=solutions)
        except (SolverError, MemoryError) as error:
            return str(error) or "memory ran out"
    if seconds is not None and seconds <= 0:
        return "timeout: solving used all of the time"
    from thermosat.support.limits import Call, Failure

    # A worker for `native` has PySAT imported before the limits apply, and the proof needs that.
    with start_worker([configured("native")]) as worker:
        call = Call(checked_proof, (puzzle, len(solutions), solutions))
        value: Proof | Failure = worker.call(call, seconds, memory).value
    return f"{value.status}: {value.message}" if isinstance(value, Failure) else value
