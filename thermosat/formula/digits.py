"""The order, direct and binary encodings of a bounded integer, each tied to its unary digits."""

from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Literal

from thermosat.formula.cnf import Clauses

Representation = Literal["order", "direct", "binary"]


def integer(cnf: Clauses, exceeds: Sequence[int], representation: Representation = "order") -> None:
    """Add clauses so that `exceeds[i]` means n > i, for one number n from 0 to `len(exceeds)`.

    Args:
        cnf: The formula, which also supplies the auxiliary variables.
        exceeds: The unary digits of the number.
        representation: `order` uses the digits alone, `direct` adds a variable for each value,
            and `binary` adds a variable for each bit.
    """
    {"order": _order, "direct": _direct, "binary": _binary}[representation](cnf, exceeds)


def _order(cnf: Clauses, exceeds: Sequence[int]) -> None:
    cnf.clauses += [[-higher, lower] for lower, higher in pairwise(exceeds)]


def _direct(cnf: Clauses, exceeds: Sequence[int]) -> None:
    equals = cnf.block(len(exceeds) + 1)
    cnf.add(equals)
    cnf.clauses += [[-a, -b] for a, b in combinations(equals, 2)]
    for i, digit in enumerate(exceeds):
        cnf.add([-digit, *equals[i + 1 :]])
        cnf.add([digit, *equals[: i + 1]])
        cnf.clauses += [[-value, digit if n > i else -digit] for n, value in enumerate(equals)]


def _binary(cnf: Clauses, exceeds: Sequence[int]) -> None:
    bits = cnf.block(len(exceeds).bit_length())
    # Complementing every bit reverses the order, so one comparison serves both directions.
    flipped, largest = [-bit for bit in bits], 2 ** len(bits) - 1
    cnf.clauses += _at_most(bits, len(exceeds))
    for i, digit in enumerate(exceeds):
        # A false digit means n <= i. A true one means n > i, so largest - n < largest - i.
        cnf.clauses += [[digit, *clause] for clause in _at_most(bits, i)]
        cnf.clauses += [[-digit, *clause] for clause in _at_most(flipped, largest - i - 1)]


def _at_most(bits: Sequence[int], bound: int) -> list[list[int]]:
    """Return clauses for `bits <= bound`, where the least significant bit comes first.

    A bit must be 0 where `bound` has a 0, if all the higher 1s of `bound` are matched.
    """
    return [
        [-bits[place], *[-bits[above] for above in range(place, len(bits)) if bound >> above & 1]]
        for place in range(len(bits))
        if not bound >> place & 1
    ]
