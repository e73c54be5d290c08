"""Reverse unit propagation with two watched literals, as one function that Numba can compile.

A lemma is accepted if assuming its literals false propagates to a conflict (Goldberg and Novikov,
"Verification of proofs of unsatisfiability for CNF formulas", DATE 2003).

The literal of variable v is 2 * v if positive and 2 * v + 1 if negative, so `^ 1` negates it.
Clause c watches its first two literals, as the watches 2 * c and 2 * c + 1. The watches of a
literal form a linked list, which ends in -1. A clue is two at-most constraints, one on the filled
cells of its line and one on the empty cells. Their slack is how many more literals may become true.
"""

from collections.abc import MutableSequence

from thermosat.support.kernels import kernel

Integers = MutableSequence[int]

AXIOM, LEMMA, DELETION, DELETED = range(4)  # The kinds of step. `DELETED` replaces the first two.
UNDECIDED, REFUTED = -1, -2


@kernel("(i8, i8" + ", i4[::1]" * 12 + ")")  # Two integers, and twelve arrays of 32-bit ones.
def check(
    first: int,
    last: int,
    kinds: Integers,
    starts: Integers,
    literals: Integers,
    member_starts: Integers,
    members: Integers,
    constraints: Integers,
    slack: Integers,
    true: Integers,
    trail: Integers,
    first_watch: Integers,
    next_watch: Integers,
    blockers: Integers,
) -> int:
    """Apply the steps from `first` up to `last`. The arrays carry the state to the next call.

    Args:
        first: The index of the first step.
        last: The index after the last step.
        kinds: The kind of each step.
        starts: Where each step's literals start. A deletion holds the index of its clause instead.
        literals: The literals of all steps, with none twice in a clause.
        member_starts: Where the members of each at-most constraint start.
        members: The literals that the constraints count.
        constraints: The two constraints that count each literal: its row's and its column's.
        slack: The slack of each constraint.
        true: Whether each literal is true.
        trail: The true literals in order, from index 1. Index 0 holds their number.
        first_watch: The start of each literal's list of watches.
        next_watch: The watch that follows each watch.
        blockers: For each watch, a literal of its clause. If that is true, the clause is skipped.

    Returns:
        The index of a lemma that does not follow, or else `REFUTED` or `UNDECIDED`.
    """

    def assign(literal: int) -> None:
        true[literal] = 1
        trail[0] += 1
        trail[trail[0]] = literal

    def count(literal: int) -> bool:
        """Count a true literal in its row and its column. Return False on a conflict."""
        for side in range(2):
            constraint = constraints[2 * literal + side]
            slack[constraint] -= 1
            if slack[constraint] < 0:
                return False
            if slack[constraint] == 0:
                for at in range(member_starts[constraint], member_starts[constraint + 1]):
                    if not true[members[at]] and not true[members[at] ^ 1]:
                        assign(members[at] ^ 1)
        return True

    def visit_watches(false: int) -> bool:
        """Move each watch off a literal that has become false. Return False on a conflict."""
        previous, watch = -1, first_watch[false]
        while watch >= 0:
            following, clause, side = next_watch[watch], watch >> 1, watch & 1
            stays = True
            if not true[blockers[watch]]:
                start, end = starts[clause], starts[clause + 1]
                other = blockers[watch] = literals[start + 1 - side]
                if kinds[clause] == DELETED:
                    stays = False
                elif not true[other]:  # Look for a literal that is not false, to watch instead.
                    at = start + 2
                    while at < end and true[literals[at] ^ 1]:
                        at += 1
                    if at < end:
                        new, stays = literals[at], False
                        literals[start + side], literals[at] = new, false
                        next_watch[watch], first_watch[new] = first_watch[new], watch
                    elif true[other ^ 1]:
                        return False
                    else:
                        assign(other)
            if stays:
                previous = watch
            elif previous < 0:
                first_watch[false] = following
            else:
                next_watch[previous] = following
            watch = following
        return True

    def propagate(done: int) -> bool:
        """Propagate the trail after its first `done` literals. Return False on a conflict."""
        counted = visited = done
        is_consistent = True
        while is_consistent and visited < trail[0]:
            if counted < trail[0]:  # Counting is the cheaper of the two, so it goes first.
                counted += 1
                is_consistent = count(trail[counted])
            else:
                visited += 1
                is_consistent = visit_watches(trail[visited] ^ 1)
        return is_consistent

    for step in range(first, last):
        # The first `facts` literals of the trail hold without any assumption.
        start, end, facts = starts[step], starts[step + 1], trail[0]
        if kinds[step] == DELETION:
            kinds[literals[start]] = DELETED  # What the clause has propagated remains true.
            continue
        if kinds[step] == LEMMA:
            saved_slack, follows = slack.copy(), False  # type: ignore[attr-defined]
            for at in range(start, end):
                if true[literals[at]]:
                    follows = True
                elif not true[literals[at] ^ 1]:
                    assign(literals[at] ^ 1)
            if not follows and propagate(facts):
                return step
            for at in range(facts + 1, trail[0] + 1):  # The lemma follows. Undo the assumptions.
                true[trail[at]] = 0
            for at in range(len(slack)):
                slack[at] = saved_slack[at]
            trail[0] = facts

        # Add the clause. Its literals that are not false go to the front, where two are watched.
        not_false = 0
        for at in range(start, end):
            if not true[literals[at] ^ 1]:
                front = start + not_false
                literals[front], literals[at] = literals[at], literals[front]
                not_false += 1
        if not_false == 0:
            return REFUTED
        if not_false >= 2:
            for side in range(2):
                watch, literal = 2 * step + side, literals[start + side]
                next_watch[watch], first_watch[literal] = first_watch[literal], watch
                blockers[watch] = literals[start + 1 - side]
        elif not true[literals[start]]:  # A unit clause.
            assign(literals[start])
            if not propagate(facts):
                return REFUTED
    return UNDECIDED
