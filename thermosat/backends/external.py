"""Any program that speaks the protocol of the SAT Competition."""

import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from thermosat.backends.base import Backend, Solver
from thermosat.errors import InputError, SolverError
from thermosat.formula.answers import read_answer
from thermosat.formula.cnf import Cnf, truth_values
from thermosat.formula.drat import as_drat
from thermosat.options import valid_name

_EXIT_STATUS = {True: 10, False: 20}


class _Program(Solver[int]):
    def __init__(self, words: Sequence[str], cnf: Cnf, proof: bool) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="thermosat-")
        formula = Path(self._folder.name, "formula.cnf")
        formula.write_text(cnf.dimacs())
        self._proof = formula.with_suffix(".drat")
        self._command = [
            word.replace("{cnf}", str(formula)).replace("{proof}", str(self._proof))
            for word in words
            if proof or "{proof}" not in word
        ]
        self._model: list[int] = []

    def solve(self) -> bool:
        # Files, since a pipe would make us wait for any child that the program leaves behind.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            status = subprocess.call(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                preexec_fn=_limit_memory,
            )
            output.seek(0)
            errors.seek(0)
            printed = output.read().decode(errors="replace")
            last_words = (printed[-300:] + errors.read().decode(errors="replace")[-500:]).strip()
        try:
            satisfiable, self._model = read_answer(printed.splitlines())
        except InputError as error:
            raise SolverError(f"{self._command[0]}: {error}") from None
        if satisfiable is None or status not in (0, _EXIT_STATUS[satisfiable]):
            raise SolverError(
                f"{self._command[0]} ended with status {status} and no valid answer: {last_words}"
            )
        if satisfiable and "\nv" not in "\n" + printed:
            raise SolverError(f"{self._command[0]} printed no v lines")
        return satisfiable

    def values(self, terms: Sequence[int]) -> list[bool]:
        return truth_values(terms, self._model)

    def proof(self) -> bytes:
        return as_drat(self._proof.read_bytes()) if self._proof.exists() else b""

    def close(self) -> None:
        self._folder.cleanup()


def _limit_memory() -> None:
    """A worker's limit includes its own size, which a new program must not inherit as slack."""
    import resource

    if megabytes := os.environ.get("THERMOSAT_MEMORY_MB"):
        inherited, _ = resource.getrlimit(resource.RLIMIT_AS)
        limit = int(megabytes) * 2**20
        if limit < inherited:
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def external_backend(name: str, command: str) -> Backend:
    """`command` is split as a shell would, but never run by one.

    `{cnf}` stands for the formula's file, and is appended if absent. A word with `{proof}` names
    where the program writes a DRAT proof, and is left out unless one is wanted.
    """
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"solver {name}: {error}") from None
    program = shutil.which(words[0]) if words else None
    if program is None:
        raise InputError(f"solver {name}: no program {words[0] if words else ''!r} was found")
    if "{cnf}" not in command:
        proof_at = next((i for i, word in enumerate(words) if word == "{proof}"), len(words))
        words.insert(proof_at, "{cnf}")
    # A script may be an argument of its interpreter, so files among the arguments count too.
    digest = hashlib.sha256(command.encode())
    for path in filter(os.path.isfile, [program, *words[1:]]):
        digest.update(Path(path).read_bytes())

    def load(cnf: Cnf, proof: bool = False) -> _Program:
        return _Program(words, cnf, proof)

    return Backend(
        valid_name(name),
        f"the program {command}",
        load,
        formulas=["cnf"],
        abilities={"proofs"} if "{proof}" in command else set(),
        fingerprint=f"{Path(program).name} {digest.hexdigest()[:12]}",
    )
