"""The working tree of a git repository, and a copy of another revision of it."""

import os
import subprocess
from pathlib import Path

from thermosat.errors import InputError


def _git(*arguments: str, cwd: Path | None = None, index: Path | None = None) -> str:
    environment = os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {})
    try:
        done = subprocess.run(["git", *arguments], cwd=cwd, env=environment, capture_output=True)
    except FileNotFoundError:
        raise InputError("--against needs git, which was not found") from None
    if done.returncode:
        raise InputError(f"git {arguments[0]}: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


class Repository:
    """The repository around the current folder, and one revision of it."""

    def __init__(self, revision: str) -> None:
        self.root = Path(_git("rev-parse", "--show-toplevel")).resolve()
        try:
            self.commit = _git("rev-parse", "--verify", "--end-of-options", revision + "^{commit}")
        except InputError:
            raise InputError(
                f"git has no revision {revision!r} here; in a shallow clone, fetch it first"
            ) from None

    def check_out(self, folder: Path) -> Path:
        """Through an index of its own, so that nothing in the repository is touched."""
        tree, index = folder.resolve() / "tree", folder / "index"
        tree.mkdir()
        _git("read-tree", self.commit, cwd=self.root, index=index)
        _git("checkout-index", "--all", f"--prefix={tree}/", cwd=self.root, index=index)
        return tree

    def files(self) -> set[Path]:
        """The working tree's own files: neither ignored nor part of an installed package."""
        listing = _git(
            "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=self.root
        )
        names = filter(None, listing.split("\0"))
        return {self.root / name for name in names if "site-packages" not in name}
