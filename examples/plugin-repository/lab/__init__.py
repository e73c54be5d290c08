"""A package of plug-ins. Importing a module is what declares its encodings."""

from lab import chained, counter

__all__ = ["chained", "counter"]
