"""Cardinality constraints as clauses.

`exactly` and `one_sided` count unrelated literals, with PySAT's encodings. `unary_sum` counts
literals that come in sorted lists, with a totalizer or merging network that uses their order.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Literal, NamedTuple

from thermosat.formula.cnf import Clauses

SumMethod = Literal["totalizer", "sequential", "merge"]

CardType = Literal[
    "cardnetwrk", "sortnetwrk", "seqcounter", "totalizer", "mtotalizer", "kmtotalizer", "shared"
]


def exactly(
    cnf: Clauses, literals: Sequence[int], bound: int, type: CardType = "cardnetwrk"
) -> None:
    """Add clauses that hold when exactly `bound` of the literals are true.

    Args:
        cnf: The formula, which also supplies the auxiliary variables.
        literals: The literals to count.
        bound: How many must be true. An impossible bound adds the empty clause.
        type: One of PySAT's encodings, which is built once for each direction, or `shared` for
            one odd-even merging network that serves both directions.
    """
    if not 0 <= bound <= len(literals):
        cnf.add([])
        return
    if type == "shared":
        unary_sum(cnf, [[literal] for literal in literals], bound, "merge")
        return
    # `CardEnc.equals` builds the same two halves, then copies and rescans every clause.
    for half in ("atleast", "atmost"):
        one_sided(cnf, half, literals, bound, type)


def one_sided(cnf: Clauses, side: str, literals: Sequence[int], bound: int, type: str) -> None:
    """Add PySAT's encoding of one inequality, where `side` is `atleast` or `atmost`."""
    from pysat.card import CardEnc, EncType

    encode = getattr(CardEnc, side)
    encoded = encode(literals, bound, top_id=cnf.variable_count, encoding=getattr(EncType, type))
    cnf.clauses += encoded.clauses
    # For a trivial bound `nv` is below `top_id`, and trusting it would reuse variables.
    cnf.variable_count = max(cnf.variable_count, encoded.nv)


class _Unary(NamedTuple):
    """A number from `low` to `low + len(digits)`; digit i says that it exceeds `low + i`."""

    low: int
    digits: Sequence[int]
    size: int  # How many literals it counts.


def unary_sum(
    cnf: Clauses, inputs: Sequence[Sequence[int]], total: int, method: SumMethod = "totalizer"
) -> None:
    """Add clauses that hold when exactly `total` literals of the sorted inputs are true.

    Each input is a number in unary, and they are added two at a time up a tree. Every node keeps
    only the values that the total leaves it, which are at most the total, and at least what the
    inputs outside the node cannot supply.

    Args:
        cnf: The formula, which also supplies the auxiliary variables.
        inputs: Lists of literals. The caller must ensure that each literal implies those before it.
        total: How many must be true. An impossible total adds the empty clause.
        method: `totalizer` is a balanced tree of adders, `sequential` adds one input at a time
            with the same adder, and `merge` is a balanced tree of odd-even merging networks.
    """
    spare = sum(map(len, inputs)) - total  # How many must be false.
    if total < 0 or spare < 0:
        cnf.add([])
        return

    def trimmed(low: int, digits: Sequence[int], size: int) -> _Unary:
        # The total decides the digits outside `first:last`, so they become unit clauses.
        first, last = max(0, size - spare - low), total - low
        if first or last < len(digits):
            cnf.clauses += [[digit] for digit in digits[:first]]
            cnf.clauses += [[-digit] for digit in digits[last:]]
        return _Unary(low + first, digits[first:last], size)

    def add(left: _Unary, right: _Unary) -> _Unary:
        size = left.size + right.size
        if method == "merge":
            return trimmed(left.low + right.low, _merge(cnf, left.digits, right.digits), size)
        low = max(0, size - spare)
        result = _Unary(low, cnf.block(min(size, total) - low), size)
        _adder(cnf, left, right, result)
        return result

    leaves = [trimmed(0, digits, len(digits)) for digits in inputs]
    if total == 0 or spare == 0:
        return  # Trimming has fixed every literal.
    if method == "sequential":
        reduce(add, leaves)
    else:
        _balanced(add, leaves)


def _balanced(add: Callable[[_Unary, _Unary], _Unary], leaves: Sequence[_Unary]) -> _Unary:
    """Return the sum of the leaves, added up a balanced binary tree."""
    if len(leaves) == 1:
        return leaves[0]
    middle = len(leaves) // 2
    return add(_balanced(add, leaves[:middle]), _balanced(add, leaves[middle:]))


def _adder(cnf: Clauses, left: _Unary, right: _Unary, result: _Unary) -> None:
    """Encode left + right = result, as in the totalizer of Bailleux and Boufkhad (CP 2003).

    With each number counted from its own `low`, the values i and j add up to k. The clauses are

        left < i  or  right < j  or  result >= k
        left > i  or  right > j  or  result <= k

    Each table holds the literal for one of these six comparisons. An entry is empty where the
    number's range already makes the comparison false.
    """
    shift = left.low + right.low - result.low
    top = len(result.digits)
    nothing: list[list[int]] = [[]]
    left_under = nothing + [[-digit] for digit in left.digits]
    right_under = nothing + [[-digit] for digit in right.digits]
    left_over = [[digit] for digit in left.digits] + nothing
    right_over = [[digit] for digit in right.digits] + nothing
    result_reaches = [[digit] for digit in result.digits] + nothing
    result_within = nothing + [[-digit] for digit in result.digits]
    append = cnf.clauses.append
    for i, (under, over) in enumerate(zip(left_under, left_over)):
        # k stays within -1 to top + 1, since the clauses further out follow from those.
        for j in range(max(0, -1 - shift - i), min(len(right_under), top + 2 - shift - i)):
            k = i + j + shift
            if k > 0:
                append([*under, *right_under[j], *result_reaches[k - 1]])
            if k < top:
                append([*over, *right_over[j], *result_within[k + 1]])


def _merge(cnf: Clauses, left: Sequence[int], right: Sequence[int]) -> list[int]:
    """Return the outputs of Batcher's odd-even merging network (1968), for any two lengths."""
    if not left or not right:
        return [*left, *right]
    if len(left) == len(right) == 1:
        return _comparator(cnf, left[0], right[0])
    evens = _merge(cnf, left[::2], right[::2])
    odds = _merge(cnf, left[1::2], right[1::2])
    merged = [evens[0]]
    for odd, even in zip(odds, evens[1:]):
        merged += _comparator(cnf, odd, even)
    paired = len(merged) // 2  # The number of comparators. At most one output is left over.
    return merged + odds[paired:] + evens[paired + 1 :]


def _comparator(cnf: Clauses, a: int, b: int) -> list[int]:
    either, both = cnf.block(2)
    cnf.clauses += [[-a, either], [-b, either], [a, b, -either]]
    cnf.clauses += [[a, -both], [b, -both], [-a, -b, both]]
    return [either, both]  # The two inputs, sorted with true first.
