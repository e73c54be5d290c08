"""Backends for programs that speak SMT-LIB or the protocol of the SAT or PB Competition.

`external_backend` makes one from `--solver NAME=COMMAND`. A `Command` is that text, parsed. For
each formula, a `_Program` writes the file and reads the answer, and `run_program` runs the process.
"""

import os
import re
import selectors
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from thermosat.backends.base import Ability, Backend, Solver
from thermosat.formula.answers import Claim, read_claim
from thermosat.formula.base import Formula, Kind
from thermosat.formula.drat import as_drat
from thermosat.formula.kinds import kinds_written_as, write
from thermosat.support.errors import (
    InputError,
    NoAnswerError,
    SolverError,
    excerpt,
    located,
    require_posix,
)
from thermosat.support.files import digest, protect
from thermosat.support.memory import PEAK, tree_mb
from thermosat.support.options import Option, Value, spell, valid_name

FORMATS = {"{cnf}": "dimacs", "{opb}": "opb", "{smt2}": "smt2"}
PROOF = "{proof}"

# `{name}`, `{name=default}` or `{name=default|other}`, but not a shell's `${name}`.
_PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z][\w-]*)(?:=([^{}\s,@]+))?\}")
_COUNTER = re.compile(r"\{counter:([\w -]+)=(.+)\}", re.DOTALL)  # `{counter:name=pattern}`.

# clasp adds 20 where it has also seen that there is no other model, and 1 where it was cut short.
_EXIT_STATUSES = {"satisfiable": (0, 10, 30), "unsatisfiable": (0, 20), "unknown": (0, 1)}
# The output that is kept, in bytes, beyond twice the size of the formula. Chosen by trial.
_MAX_LOG_BYTES = 2**23
_TRIAL_SECONDS = 10  # For a formula of one clause. Chosen by trial, to let a JVM start.

# The seconds between two polls of the program grow from the first figure to the second, so that a
# short run is not kept waiting and a long one is not disturbed. Chosen by trial.
MIN_POLL_SECONDS, MAX_POLL_SECONDS, POLL_GROWTH = 0.0005, 0.02, 1.3

_peak_mb = 0.0  # `run_program` raises it, and `take_peak_mb` resets it.


def external_backend(name: str, text: str) -> Backend:
    """Return the backend for `--solver NAME=COMMAND`.

    Raises:
        InputError: If the name or the command is malformed, or the program is not found.
    """
    with located(f"solver {name}"):
        require_posix("a program as a solver")
        command = Command.parse(text)
        if (program := shutil.which(command.words[0])) is None:
            raise InputError(f"no program {command.words[0]!r} was found")
    if "{cnf}" not in text and command.input == "{cnf}":  # `parse` had to guess where it goes.
        command = _with_the_formula_in_place(command)
    # A script may be an argument of its interpreter, so files among the arguments count too.
    # Each, even in `--flag=FILE`, is part of the fingerprint and must not be overwritten.
    arguments = [word.rpartition("=")[2] for word in command.words[1:]]
    files = list(filter(os.path.isfile, [program, *arguments]))
    for file in files:
        protect(file)
    contents = [digest(Path(file).read_bytes()) for file in files]

    def load(formula: Formula[Any], /, proof: bool = False, **options: Value) -> _Program:
        return _Program(command, formula, proof, options)

    standard = kinds_written_as(FORMATS[command.input])
    # z3's extension is passed on if an encoding uses it, but no lowering introduces it.
    extended: list[Kind] = ["smt+pb"] if "smt" in standard else []
    abilities: dict[Ability, object] = {"proofs": command.proves, "counters": command.counters}
    return Backend(
        valid_name(name),
        f"the program {text}",
        load,
        formulas=standard + extended,
        abilities={ability for ability, has in abilities.items() if has},
        fingerprint=f"{Path(program).name} {digest(repr([text, *contents]))[:12]}",
        module=__name__,
        listed_options=command.options.copy,
        lowered_to=standard,
        is_program=True,
        counter_names=command.counters,
    )


class Command(NamedTuple):
    """The command line of an outside solver, with placeholders for files and options."""

    words: list[str]  # Split as a shell would, but never run by one.
    input: str  # Which of `FORMATS` stands for the formula's file.
    options: dict[str, Option]
    counters: dict[str, re.Pattern[str]]

    @classmethod
    def parse(cls, text: str) -> "Command":
        """Return the command that this text describes. Raise InputError if it is malformed."""
        words, counters, options = [], {}, {}
        try:
            for word in shlex.split(text):
                if counter := _COUNTER.fullmatch(word):
                    counters[counter[1]] = re.compile(counter[2], re.MULTILINE)
                else:
                    words.append(word)
        except (ValueError, re.error) as error:
            raise InputError(str(error)) from None
        for name, pattern in counters.items():
            if pattern.groups != 1:
                raise InputError(
                    f"the pattern of {excerpt(name)} needs one (group), for the number"
                )
        inputs = [mark for mark in FORMATS if any(mark in word for word in words)]
        if len(inputs) > 1:
            raise InputError(f"a command takes one of {', '.join(FORMATS)}")
        for name, values in _PLACEHOLDER.findall(" ".join(words)):
            # An option may appear again without its values, which must not erase them.
            if f"{{{name}}}" not in (*FORMATS, PROOF) and (values or name not in options):
                choices = tuple(values.split("|")) if "|" in values else ()
                options[name] = Option(name, default=values.split("|")[0] or None, choices=choices)
        if not inputs:  # The formula then goes before the proof, or else last.
            words.insert(words.index(PROOF) if PROOF in words else len(words), "{cnf}")
        return cls(words, inputs[0] if inputs else "{cnf}", options, counters)

    @property
    def proves(self) -> bool:
        """Whether the program can be asked to write a proof."""
        return self.input == "{cnf}" and any(PROOF in word for word in self.words)

    def filled_in(self, formula: str, proof: str | None, options: Mapping[str, Value]) -> list[str]:
        """Return the words to run, with the placeholders replaced.

        A placeholder with no value stays as it is, because the braces may be the program's own.
        """
        values = {name: spell(value) for name, value in options.items()}
        values |= {self.input.strip("{}"): formula, "proof": proof or os.devnull}
        words = []
        for before, word in zip(["", *self.words], self.words):
            # An unwanted proof file is left out, unless a flag would then lack its value.
            may_be_a_flags_value = word == PROOF and before.startswith("-")
            if proof or PROOF not in word or may_be_a_flags_value:
                words.append(_PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), word))
        return words

    def counts(self, output: str) -> dict[str, int]:
        """Return, for each counter, the last number that its pattern finds in the output."""
        found = {name: pattern.findall(output) for name, pattern in self.counters.items()}
        digits = {name: each[-1].replace(",", "").strip() for name, each in found.items() if each}
        return {name: int(text) for name, text in digits.items() if text.isdecimal()}


def _with_the_formula_in_place(command: Command) -> Command:
    """Return the command with the formula's file on the right side of the proof's file.

    `cadical -q {proof}` wants the formula first, and `picosat -R {proof}` wants it last. Only the
    program can tell the two apart, so it is tried on a formula of one clause.
    """
    words, place = command.words, command.words.index("{cnf}")
    # The doubt arises only in `-flag {cnf} {proof}`, where the flag may want the proof.
    if words[place + 1 : place + 2] != [PROOF] or not words[place - 1].startswith("-"):
        return command
    with (
        tempfile.NamedTemporaryFile("w", suffix=".cnf") as file,
        suppress(OSError, subprocess.TimeoutExpired),
    ):
        file.write("p cnf 1 1\n1 0\n")
        file.flush()
        trial = command.filled_in(file.name, proof=None, options={})
        done = subprocess.run(trial, input=b"", capture_output=True, timeout=_TRIAL_SECONDS)
        if b"SATISFIABLE" not in done.stdout:
            return command._replace(words=[*words[:place], *words[place + 1 :], "{cnf}"])
    return command


class _Program(Solver[Any]):
    """An outside program, with the formula written to a temporary file."""

    def __init__(
        self, command: Command, formula: Formula[Any], proof: bool, options: Mapping[str, Value]
    ) -> None:
        self._command, self._format = command, FORMATS[command.input]
        self._folder = tempfile.TemporaryDirectory(prefix=f"thermosat-{os.getpid()}-")
        file = Path(self._folder.name, f"formula.{command.input.strip('{}')}")
        self._proof = file.with_suffix(".drat")
        size = file.write_text(write(formula, self._format))
        self._max_output = _MAX_LOG_BYTES + 2 * size  # A model can be longer than its formula.
        self._words = command.filled_in(str(file), str(self._proof) if proof else None, options)
        self._counts: dict[str, int] = {}

    def solve(self) -> bool:
        name = self._words[0]
        status, output, errors = run_program(self._words, self._max_output)
        self._counts = self._command.counts(f"{output}\n{errors}")
        try:
            self._claim: Claim = read_claim(output, self._format)
        except InputError as error:
            raise SolverError(f"{name}: {error}") from None
        said = self._claim.status
        # Asked for a model after unsat, z3 complains and exits 1.
        expected = (0, 1) if self._format == "smt2" else _EXIT_STATUSES.get(said or "", ())
        if said is None or status not in expected:
            line = "sat or unsat" if self._format == "smt2" else "s"
            fault = f"said {said}" if said else f"printed no {line} line"
            last_line = (errors.strip() or output.strip()).split("\n")[-1]
            words = f": {last_line[-200:]}" if last_line else ""
            raise SolverError(f"{name} {fault} and ended with status {status}{words}")
        if said == "unknown":
            raise NoAnswerError(f"{name} gave up")
        if said == "satisfiable" and self._claim.values is None:
            raise SolverError(
                f"{name} printed no {'model' if self._format == 'smt2' else 'v lines'}"
            )
        return said == "satisfiable"

    def values(self, terms: Sequence[Any]) -> Sequence[bool]:
        assert self._claim.values is not None
        return self._claim.values(terms)

    def counters(self) -> dict[str, int]:
        return self._counts

    def proof(self) -> bytes:
        return as_drat(self._proof.read_bytes()) if self._proof.exists() else b""

    def close(self) -> None:
        self._folder.cleanup()


def run_program(command: Sequence[str], max_output: int) -> tuple[int, str, str]:
    """Run a program to its end, kill its children, and return its status, output and errors.

    Only the last `max_output` bytes of each stream are kept, since the answer is at the end.
    """
    global _peak_mb
    output, errors = bytearray(), bytearray()
    pause = MIN_POLL_SECONDS
    with _start(command) as process, selectors.PollSelector() as pipes:
        try:
            pipes.register(cast(IO[bytes], process.stdout), selectors.EVENT_READ, output)
            pipes.register(cast(IO[bytes], process.stderr), selectors.EVENT_READ, errors)
            while process.poll() is None:
                _read(pipes, pause, max_output)
                _peak_mb = max(_peak_mb, tree_mb(process.pid, PEAK))
                # A program that has closed both pipes is about to end.
                longest = MAX_POLL_SECONDS if pipes.get_map() else MIN_POLL_SECONDS
                pause = min(pause * POLL_GROWTH, longest)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        # Take what is left without waiting, since a child that escaped may hold the pipes open.
        while _read(pipes, seconds=0, max_output=max_output):
            pass
    return process.returncode, output.decode(errors="replace"), errors.decode(errors="replace")


def _start(command: Sequence[str]) -> "subprocess.Popen[bytes]":
    try:
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, process_group=0
        )
    except OSError as error:
        raise SolverError(f"{command[0]} could not start: {error.strerror}") from None


def _read(pipes: selectors.BaseSelector, seconds: float, max_output: int) -> bool:
    """Wait this long for output, add it to each pipe's buffer, and return whether any came."""
    ready = pipes.select(seconds)
    for pipe, _ in ready:
        if chunk := os.read(pipe.fd, 2**16):
            pipe.data.extend(chunk)
            del pipe.data[:-max_output]
        else:
            pipes.unregister(pipe.fd)
    return bool(ready)


def take_peak_mb() -> float:
    """Return the highest resident memory seen in any program since the last call.

    `getrusage` cannot tell, because a new program inherits the peak of the process that starts it.
    """
    global _peak_mb
    peak, _peak_mb = _peak_mb, 0.0
    return peak
