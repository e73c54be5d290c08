"""A lazy encoding, and the model to copy when you write a propagator."""

from collections.abc import Iterator, Set

from thermosat.plugin import Encoded, LazyCnf, Propagator, Puzzle, encoding


@encoding("lazy", backend="cadical195", formula="cnf+propagator")
def lazy(puzzle: Puzzle) -> Encoded:
    """A variable for each cell, with each clue enforced by propagators that know the chains.

    Python callbacks take most of its time, so compare it with other encodings by conflicts.
    Source: lazy clause generation, by Ohrimenko, Stuckey and Codish (Constraints, 2009).
    Strength: the propagators find every cell that bounds propagation forces.
    """
    cnf = LazyCnf()
    with cnf.group("cells"):
        filled = cnf.variables(puzzle.cells)
    with cnf.group("no gaps"):
        for before, after in puzzle.steps:
            cnf.implies(filled[after], filled[before])
    with cnf.group("clues"):
        for line in puzzle.clued_lines:
            # A chain fills from its bulb end, and so it empties from its other end.
            full = [[filled[cell] for cell in chain] for chain in line.chains]
            empty = [[-literal for literal in reversed(chain)] for chain in full]
            cnf.add_propagator(AtMost(full, line.clue))
            cnf.add_propagator(AtMost(empty, len(line.cells) - line.clue))
    return Encoded(cnf, filled)


class AtMost(Propagator):
    """At most `bound` literals are true. In each chain, a literal implies those before it."""

    def __init__(self, chains: list[list[int]], bound: int) -> None:
        super().__init__(literal for chain in chains for literal in chain)
        self.chains, self.bound = chains, bound

    def propagate(self, true: Set[int]) -> Iterator[list[int]]:
        counts = []
        for chain in self.chains:
            count = 0
            while count < len(chain) and chain[count] in true:
                count += 1
            counts.append(count)
        slack = self.bound - sum(counts)
        if slack < 0:  # Each list that is yielded is a clause, and this one is a conflict.
            yield self.explanation(counts)
            return
        for index, (chain, count) in enumerate(zip(self.chains, counts)):
            # This chain has room for `slack` more, so the literal after those must be false.
            if count + slack < len(chain) and -chain[count + slack] not in true:
                yield [-chain[count + slack], *self.explanation(counts, without=index)]

    def explanation(self, counts: list[int], without: int | None = None) -> list[int]:
        """Return the negation of each chain's last true literal, which stands for its count."""
        return [
            -chain[count - 1]
            for index, (chain, count) in enumerate(zip(self.chains, counts))
            if count and index != without
        ]
