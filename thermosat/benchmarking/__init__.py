"""Planning, running, storing and comparing runs."""
