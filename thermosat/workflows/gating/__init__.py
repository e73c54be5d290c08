"""The commands that compare revisions of a repository: `gate`, `history` and `profile`."""
