"""Answer set programs in clingo's language."""

from collections.abc import Sequence
from random import Random

from thermosat.formula.base import Formula, Kind, Size, permuted


class Asp(Formula[str]):
    """Facts and rules. A term is a ground atom that the program shows, as `atom` spells it.

    >>> Asp.atom("filled", 0, 2)
    'filled(0,2)'
    """

    def __init__(self) -> None:
        super().__init__()
        self.facts: list[str] = []
        self.rules: list[str] = []

    @staticmethod
    def atom(predicate: str, *arguments: int | str) -> str:
        return f"{predicate}({','.join(map(str, arguments))})" if arguments else predicate

    def fact(self, predicate: str, *arguments: int | str) -> None:
        self.facts.append(self.atom(predicate, *arguments) + ".")

    def add(self, rule: str) -> None:
        """One statement, with its full stop."""
        self.rules.append(rule)

    @property
    def kind(self) -> Kind:
        return "asp"

    def size(self) -> Size:
        return {"facts": len(self.facts), "rules": len(self.rules)}

    def forbid(self, terms: Sequence[str], values: Sequence[bool]) -> None:
        body = [atom if value else f"not {atom}" for atom, value in zip(terms, values)]
        self.add(f":- {', '.join(body)}.")

    def shuffled(self, terms: Sequence[str], rng: Random) -> tuple["Asp", list[str]]:
        # The grounder numbers atoms as it meets them, so a new order of facts renames them too.
        other = Asp()
        other.facts, other.rules = permuted(self.facts, rng), permuted(self.rules, rng)
        return other, list(terms)

    def content(self) -> object:
        return self.facts, self.rules

    def program(self) -> str:
        return "\n".join(self.rules + self.facts) + "\n"
