"""Parses a `--solver` command into its words, its options and its counter patterns."""

import os
import re
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from thermosat.support.errors import InputError, excerpt
from thermosat.support.options import Option, Value, spell

FORMATS = {"{cnf}": "dimacs", "{opb}": "opb", "{smt2}": "smt2"}
PROOF = "{proof}"

_PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z][\w-]*)(?:=([^{}\s,@]+))?\}")
_COUNTER = re.compile(r"\{counter:([\w -]+)=(.+)\}", re.DOTALL)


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
            if f"{{{name}}}" not in (*FORMATS, PROOF) and (values or name not in options):
                choices = tuple(values.split("|")) if "|" in values else ()
                options[name] = Option(name, values.partition("|")[0] or None, choices)
        if not inputs:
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
        return [
            _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), word)
            for before, word in zip(["", *self.words], self.words)
            # After a flag, it may be that flag's value, and so cannot be left out.
            if proof or PROOF not in word or (word == PROOF and before.startswith("-"))
        ]

    def counts(self, output: str) -> dict[str, int]:
        """Return, for each counter, the last number that its pattern finds in the output."""
        found = {name: pattern.findall(output) for name, pattern in self.counters.items()}
        digits = {name: each[-1].replace(",", "").strip() for name, each in found.items() if each}
        return {name: int(text) for name, text in digits.items() if text.isdecimal()}
