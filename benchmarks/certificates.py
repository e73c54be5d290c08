"""Measure what certificates cost: python benchmarks/certificates.py [--smoke | FILE...]

For each unsolvable puzzle that `auto` decides within the limit, this prints the time of the plain
solve, of producing a certificate and of checking it, with the file's size and the checker's peak
memory. Each is a call in a fresh process, forked from one that has imported the solvers and
loaded the compiled kernels.
"""

from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import thermosat
from thermosat import Puzzle
from thermosat.proofs.checker.propagation import check as check_kernel
from thermosat.proofs.producer import prove
from thermosat.solving.config import configured
from thermosat.solving.usage import preload
from thermosat.support.limits import Call, Failure, Reply, Worker

HERE = Path(__file__).resolve()
HELD_OUT = [HERE.with_name("held-out.jsonl"), HERE.with_name("held-out-frontier.jsonl")]
SMOKE = [HERE.with_name("corpus") / "ci.jsonl"]
SOLVE_LIMIT = 10  # Seconds.


def import_solvers() -> None:
    preload(configured("auto"), configured("local"))
    check_kernel.compiled  # noqa: B018  # Reading it compiles.


def solve(puzzle: Puzzle) -> None:
    assert thermosat.solve(puzzle).status == "unsolvable"


def produce(puzzle: Puzzle, path: Path) -> None:
    path.write_text(prove(puzzle, 0).text)


def check(puzzle: Puzzle, path: Path) -> None:
    assert thermosat.check_certificate(puzzle, path).solution_count == 0


def measure(worker: Worker, function: str, *arguments: object, limit: float | None = None) -> Reply:
    reply = worker.call(Call(f"{HERE}:{function}", arguments), limit)
    if isinstance(reply.value, Failure) and reply.value.status != "timeout":
        raise SystemExit(f"{function} failed: {reply.value.message}")
    return reply


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=HELD_OUT, help="puzzles (default: held out)")
    parser.add_argument("--smoke", action="store_true", help="use the small puzzles of `ci`")
    options = parser.parse_args()
    files = SMOKE if options.smoke else options.files
    puzzles = [p for file in files for p in thermosat.load(file) if p.expect == "unsolvable"]
    solving = producing = checking = 0.0
    print(f"{'puzzle':36} solve s  produce s  check s   lines      kB  peak MB  added MB")
    with closing(Worker(Call(f"{HERE}:import_solvers"))) as worker, TemporaryDirectory() as folder:
        path = Path(folder, "certificate")
        for puzzle in puzzles:
            solved = measure(worker, "solve", puzzle, limit=SOLVE_LIMIT)
            if isinstance(solved.value, Failure):
                print(f"{puzzle.name:36} not decided in {SOLVE_LIMIT} s, so left out")
                continue
            produced = measure(worker, "produce", puzzle, path)
            checked = measure(worker, "check", puzzle, path)
            solving += solved.seconds
            producing += produced.seconds
            checking += checked.seconds
            text, (peak_mb, added_mb) = path.read_text(), checked.usage
            print(
                f"{puzzle.name:36} {solved.seconds:7.2f} {produced.seconds:10.2f} "
                f"{checked.seconds:8.2f} {len(text.splitlines()):7} {len(text) / 1000:7.0f} "
                f"{peak_mb:8.0f} {added_mb:9.0f}",
                flush=True,
            )
    if not solving:
        raise SystemExit("no unsolvable puzzle was decided, so nothing was measured")
    print(f"producing: {producing / solving:.1f} times the plain solve")
    print(f"checking: {checking / solving:.1f} times the plain solve")


if __name__ == "__main__":
    main()
