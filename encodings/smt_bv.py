"""An SMT encoding in the theory of bit-vectors.

A term is an S-expression as nested tuples: `(("_", "extract", i, j), x)` is bits i down to j of x.
"""

from thermosat.plugin import Encoded, Puzzle, Smt, Term, encoding


@encoding("smt-bv", backend="z3", formula="smt")
def smt_bv(puzzle: Puzzle) -> Encoded:
    """A bit-vector for each thermometer, with each clue as a tree of binary adders.

    Source: the definition of the puzzle, in SMT-LIB's QF_BV.
    Strength: weak. Binary adders are small, but propagate little until most inputs are known.
    """
    smt = Smt()
    bit: dict[tuple[int, int], Term] = {}
    with smt.group("no gaps"):
        for tube in puzzle.thermometers:
            mercury = smt.bit_vector(len(tube))
            bit |= {cell: (("_", "extract", i, i), mercury) for i, cell in enumerate(tube)}
            # Bit 0 is the bulb. No bit may be set unless the one below it is: upper & ~lower = 0.
            upper = ("_", "extract", len(tube) - 1, 1), mercury
            lower = ("_", "extract", len(tube) - 2, 0), mercury
            smt.add(("=", ("bvand", upper, ("bvnot", lower)), smt.bits(0, len(tube) - 1)))
    with smt.group("clues"):
        for line in puzzle.clued_lines:
            width = len(line.cells).bit_length()
            total = _count([bit[cell] for cell in line.cells], width)
            smt.add(("=", total, smt.bits(line.clue, width)))
    return Encoded(smt, {cell: ("=", term, "#b1") for cell, term in bit.items()})


def _count(bits: list[Term], width: int) -> Term:
    """Return the number of set bits, in `width` bits. An adder is only as wide as its sum needs."""
    needed, middle = len(bits).bit_length(), len(bits) // 2
    if len(bits) == 1:
        total = bits[0]
    else:
        total = "bvadd", _count(bits[:middle], needed), _count(bits[middle:], needed)
    return total if width == needed else (("_", "zero_extend", width - needed), total)
