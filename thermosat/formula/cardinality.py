"""PySAT's clausal cardinality encodings, made safe to combine."""

from collections.abc import Sequence
from typing import Literal

from thermosat.formula.cnf import Cnf

CardType = Literal[
    "cardnetwrk", "sortnetwrk", "seqcounter", "totalizer", "mtotalizer", "kmtotalizer"
]


def exactly(cnf: Cnf, literals: Sequence[int], bound: int, type: CardType = "cardnetwrk") -> None:
    """Add clauses that hold when exactly `bound` of the literals are true."""
    from pysat.card import CardEnc, EncType

    if not 0 <= bound <= len(literals):
        cnf.add([])
        return
    # `CardEnc.equals` builds the same two halves, then copies and rescans every clause.
    for half in (CardEnc.atleast, CardEnc.atmost):
        encoded = half(literals, bound, top_id=cnf.variable_count, encoding=getattr(EncType, type))
        cnf.clauses += encoded.clauses
        # For a trivial bound `nv` is below `top_id`, and trusting it would reuse variables.
        cnf.variable_count = max(cnf.variable_count, encoded.nv)
