"""The puzzle as an answer set program."""

from thermosat.plugin import Asp, Encoded, Puzzle, encoding

# Choose any cells. Then forbid a filled cell after an empty one, and a count other than its clue.
RULES = """\
{ filled(0..H-1,0..W-1) } :- size(H,W).
:- step(R0,C0,R,C), filled(R,C), not filled(R0,C0).
:- row_clue(R,K), #count { C : filled(R,C) } != K.
:- column_clue(C,K), #count { R : filled(R,C) } != K.
#show filled/2.
"""


@encoding("asp", backend="clingo")
def asp(puzzle: Puzzle) -> Encoded:
    """A choice atom a cell; each clue is a `#count` aggregate.

    Steps from cell to cell are facts, so any number of turns in a row needs no rule of its own.
    With `cores`, clingo's threads split the search and share their nogoods.
    Source: the usual guess-and-check style of answer set programming.
    Strength: as `native`, each clue alone is arc-consistent and knows nothing of chains.
    """
    program = Asp()
    with program.group("rules"):
        for rule in RULES.splitlines():
            program.add(rule)
    with program.group("no gaps"):
        program.fact("size", puzzle.height, puzzle.width)
        for before, after in puzzle.steps:
            program.fact("step", *before, *after)
    with program.group("clues"):
        for line in puzzle.clued_lines:
            program.fact(f"{line.axis}_clue", line.number, line.clue)
    return Encoded(program, {cell: program.atom("filled", *cell) for cell in puzzle.cells})
