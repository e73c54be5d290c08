"""Two things that callers often need of a collection: its groups, and a list in place of one."""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

K = TypeVar("K")
T = TypeVar("T")


def group_by(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Return the items by their key, in the order in which each key first appears."""
    found: dict[K, list[T]] = {}
    for item in items:
        found.setdefault(key(item), []).append(item)
    return found


def listed(given: Any) -> list[Any]:
    """Return an argument that may be one thing or several as a list.

    A string, a path and a named tuple are each one thing.
    """
    is_one = isinstance(given, str | os.PathLike) or hasattr(given, "_fields")
    return [given] if is_one or not isinstance(given, Iterable) else list(given)
