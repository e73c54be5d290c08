"""An encoding of each clue as a multi-valued decision diagram (MDD)."""

from typing import Literal

from thermosat.plugin import Cnf, Encoded, InputOrder, Puzzle, encoding, sum_inputs


@encoding("mdd", backend="cadical195")
def mdd(
    puzzle: Puzzle, form: Literal["edges", "monotone"] = "edges", inputs: InputOrder = "spatial"
) -> Encoded:
    """A decision diagram for each clue, with a layer for each chain and a node for each sum.

    `edges` has a variable for each node and each edge. `monotone` has node variables only, in
    one diagram that bounds the filled cells and another that bounds the empty ones.
    Source: Abío, Gange, Mayer-Eichberger and Stuckey, "On CNF encodings of decision diagrams"
    (CPAIOR 2016).
    Strength: in both forms, unit propagation finds every cell that bounds propagation forces.
    """
    cnf = Cnf()
    with cnf.group("cells"):
        filled = cnf.variables(puzzle.cells)
    with cnf.group("no gaps"):
        for before, after in puzzle.steps:
            cnf.implies(filled[after], filled[before])
    for line in puzzle.clued_lines:
        chains = [[filled[cell] for cell in chain] for chain in sum_inputs(puzzle, line, inputs)]
        if form == "edges":
            exact_diagram(cnf, chains, line.clue)
        else:
            # A chain fills from its bulb end, and so it empties from its other end.
            empty = [[-literal for literal in reversed(chain)] for chain in chains]
            monotone_diagram(cnf, chains, line.clue)
            monotone_diagram(cnf, empty, len(line.cells) - line.clue)
    return Encoded(cnf, filled)


def exact_diagram(cnf: Cnf, chains: list[list[int]], total: int) -> None:
    """Require a path from the sum 0 to the sum `total`. A node says that the path visits it."""
    seen, remaining = 0, sum(map(len, chains))
    with cnf.group("nodes"):
        nodes = cnf.variables([0])
        cnf.add(nodes.values())  # The root holds. A layer maps each partial sum to its node.
    for chain in chains:
        seen, remaining = seen + len(chain), remaining - len(chain)
        counts = range(len(chain) + 1)
        with cnf.group("nodes"):
            # Only the sums that can be reached, and from which the total still can be.
            following = cnf.variables(range(max(0, total - remaining), min(seen, total) + 1))
        with cnf.group("chain counts"):
            equals = cnf.variables(counts)
            for count in counts:
                # The chain has this count if its cell before that place is filled and the next not.
                bounds = [chain[count - 1]] if count > 0 else []
                if count < len(chain):
                    bounds.append(-chain[count])
                cnf.add([equals[count], *[-bound for bound in bounds]])
                cnf.clauses += [[-equals[count], bound] for bound in bounds]
        with cnf.group("edges"):
            # An edge implies its two nodes and its count, and each of those needs some edge.
            edges_at: dict[int, list[int]] = {
                end: [] for ends in (nodes, equals, following) for end in ends.values()
            }
            for partial, node in nodes.items():
                for count in counts:
                    if partial + count in following:
                        edge = cnf.variable()
                        for end in node, equals[count], following[partial + count]:
                            cnf.implies(edge, end)
                            edges_at[end].append(edge)
            cnf.clauses += [[-end, *edges] for end, edges in edges_at.items()]
        nodes = following


def monotone_diagram(cnf: Cnf, chains: list[list[int]], bound: int) -> None:
    """Require a sum of at most `bound`. A node says that the sum so far is at least its own."""
    seen, remaining = 0, sum(map(len, chains))
    with cnf.group("nodes"):
        nodes = cnf.variables([0])
        cnf.add(nodes.values())  # The root holds.
        for chain in chains:
            seen, remaining = seen + len(chain), remaining - len(chain)
            # A smaller sum needs no node, because the remaining chains cannot make it too large.
            following = cnf.variables(range(max(0, bound - remaining + 1), min(seen, bound) + 1))
            for partial, node in nodes.items():
                for count in range(min(len(chain), bound + 1 - partial) + 1):
                    # Negated for a clause: the node holds, and the chain has `count` or more.
                    premise = [-node, -chain[count - 1]] if count else [-node]
                    if partial + count > bound:
                        cnf.add(premise)
                    elif partial + count in following:
                        cnf.add([*premise, following[partial + count]])
            nodes = following
