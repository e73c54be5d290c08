"""What is wrong with a puzzle or with a board, and what to do next."""
