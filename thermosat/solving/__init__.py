"""The registry, configurations and strategies: the one path from a puzzle to its fillings."""
