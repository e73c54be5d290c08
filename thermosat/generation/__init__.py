"""Making puzzles, from gentle to beyond every solver."""
