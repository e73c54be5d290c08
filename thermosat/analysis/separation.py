"""Corrections for multiple comparisons, and the letters that display their outcome."""

from collections.abc import Mapping
from itertools import combinations
from string import ascii_letters

Pair = tuple[int, int]


def bonferroni_alpha(count: int, alpha: float) -> float:
    """Return the significance level for each pair among `count` configurations.

    This is the Bonferroni correction.

    Source: O. J. Dunn, "Multiple comparisons among means" (1961).
    """
    return alpha / max(1, count * (count - 1) // 2)


def holm_significant_pairs(p_values: Mapping[Pair, float], alpha: float) -> set[Pair]:
    """Return the significant pairs, with a family-wise error rate of at most `alpha`.

    Source: S. Holm, "A simple sequentially rejective multiple test procedure" (1979).
    """
    significant: set[Pair] = set()
    for pair in sorted(p_values, key=p_values.__getitem__):
        if p_values[pair] > alpha / (len(p_values) - len(significant)):
            break
        significant.add(pair)
    return significant


def letters(count: int, apart: set[Pair]) -> list[str]:
    """Return a compact letter display: two rows share a letter exactly when they are not apart.

    Each letter is a maximal group of rows of which no two differ significantly. The groups are
    found greedily, so their number need not be the smallest possible.

    Source: H.-P. Piepho, "An algorithm for a letter-based representation of all-pairwise
    comparisons" (2004), for the display.

    >>> letters(3, {(0, 2)})
    ['a', 'ab', 'b']
    """
    groups: list[list[int]] = []
    covered: set[Pair] = set()
    for i in range(count):
        for j in range(i, count):
            if (i, j) in apart or (i, j) in covered or (i == j and any(i in g for g in groups)):
                continue
            group = sorted({i, j})
            for k in range(count):
                if k not in group and all((min(k, m), max(k, m)) not in apart for m in group):
                    group.append(k)
            groups.append(group)
            covered.update(combinations(sorted(group), 2))
    alphabet = len(ascii_letters)
    names = [ascii_letters[n % alphabet] + "'" * (n // alphabet) for n in range(len(groups))]
    return ["".join(name for name, group in zip(names, groups) if i in group) for i in range(count)]
