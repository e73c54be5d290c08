"""Reads a git repository, and copies its working tree and its revisions."""

import os
import shutil
import subprocess
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from thermosat.support.errors import InputError, located
from thermosat.support.files import digest

_SUBMODULE = "160000"  # The mode of a submodule in git's index.
# Options for git that turn the filter of Git LFS off, so that pointers stay pointers.
_WITHOUT_LFS = [
    word
    for setting in ("process=", "smudge=", "clean=", "required=false")
    for word in ("-c", f"filter.lfs.{setting}")
]


def git(*arguments: str, cwd: Path | None = None, index: Path | None = None) -> str:
    """Return what git prints, or raise an `InputError` with its own message."""
    # A hook's own GIT_DIR would send every command, a submodule's too, to one repository.
    dropped = ("GIT_DIR", "GIT_INDEX_FILE") if cwd else ()
    kept = {name: value for name, value in os.environ.items() if name not in dropped}
    environment = kept | ({"GIT_INDEX_FILE": str(index)} if index else {})
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=cwd,
            env=environment,
            capture_output=True,
            stdin=subprocess.DEVNULL,
        )
    except FileNotFoundError:
        raise InputError("measuring a revision needs git, which was not found") from None
    if done.returncode:
        raise InputError(f"git failed: {' '.join(os.fsdecode(done.stderr).split())}")
    return os.fsdecode(done.stdout).removesuffix("\n")


class LogEntry(NamedTuple):
    """A commit with its date and the subject of its message."""

    commit: str
    date: str
    subject: str


class Repository:
    """The git repository that contains the current folder."""

    def __init__(self) -> None:
        self.root = Path(git("rev-parse", "--show-toplevel")).resolve()

    def commit(self, revision: str) -> str:
        """Return the full hash of a revision."""
        try:
            return git("rev-parse", "--verify", "--end-of-options", revision + "^{commit}")
        except InputError:
            raise InputError(
                f"git has no revision {revision!r} here; in a shallow clone, fetch it first"
            ) from None

    def base(self, against: str) -> str:
        """Return the commit to compare with: a revision, or the merge base for `A...`."""
        start, dots, end = against.partition("...")
        if not dots and ".." in against:
            trunk = against.partition("..")[0]
            raise InputError(f"--against takes a revision, or {trunk}... for its merge base")
        if not dots:
            return self.commit(against)
        if self.commit(end or "HEAD") != self.commit("HEAD"):
            raise InputError(f"the working tree is what is measured, so check out {end} first")
        tip = self.commit(start or "HEAD")
        try:
            return git("merge-base", tip, "HEAD")
        except InputError:
            raise InputError(
                f"{start} and HEAD have no merge base here; in a shallow clone, fetch more history"
            ) from None

    def is_ancestor(self, commit: str) -> bool:
        """Return whether HEAD descends from the commit. A shallow clone may be unable to tell."""
        is_shallow = git("rev-parse", "--is-shallow-repository") == "true"
        try:
            return git("merge-base", commit, "HEAD") == commit
        except InputError:
            return is_shallow

    def ignored_files(self) -> list[str]:
        """Return the paths that git ignores, where a whole folder counts as one."""
        flags = "--others", "--ignored", "--exclude-standard", "--directory"
        return list(filter(None, git("ls-files", "-z", *flags, cwd=self.root).split("\0")))

    def revisions(self, span: str) -> list[LogEntry]:
        """Return the commits of a range along first parents, with the oldest first.

        The list for A..B starts with A itself, so that the first step shows.
        """
        start, dots, end = span.partition("..")
        tips = (
            [self.commit(end.removeprefix(".") or "HEAD"), "^" + self.commit(start or "HEAD")]
            if dots
            else [self.commit(span)]
        )
        # Each line is the hashes of a commit and of its parents, its date, and its subject.
        log = "log", "--no-show-signature", "--first-parent", "--format=%H %P%x00%cs%x00%s"
        lines = git(*log, "--reverse", *tips, "--").split("\n")  # A subject may hold U+2028.
        if not lines[0]:
            raise InputError(f"the range {span} holds no commit")
        if parents := lines[0].partition("\0")[0].split()[1:]:  # Those of the oldest commit.
            lines.insert(0, git(*log, "--max-count=1", parents[0], "--"))
        return [
            LogEntry(hashes.split()[0], date, subject)
            for hashes, date, subject in (line.split("\0") for line in lines)
        ]

    def check_out(self, commit: str, tree: Path) -> None:
        _check_out(self.root, commit, tree)

    def copy_working_tree(self, tree: Path) -> None:
        """Copy the files of the working tree, so that a later edit cannot reach a measurement."""
        tree.mkdir(parents=True)
        for file in self.files:
            copy = tree / file.relative_to(self.root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy, follow_symlinks=False)

    @cached_property
    def files(self) -> set[Path]:
        """The files of the working tree and its submodules that are not ignored or installed."""
        files = _files(self.root)
        environments = {file.parent for file in files if file.name == "pyvenv.cfg"}
        return {
            file
            for file in files
            if "site-packages" not in file.relative_to(self.root).parts
            and not environments.intersection(file.parents)
        }


def _files(root: Path) -> set[Path]:
    listing = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=root)
    files: set[Path] = set()
    for path in [root / name for name in listing.split("\0") if name]:
        if path.is_symlink() or path.is_file():
            files.add(path)
        elif (path / ".git").exists():
            files |= _files(path)
    return files


def _check_out(root: Path, commit: str, tree: Path) -> None:
    """Write the files of a commit, through a separate index that leaves the repository alone."""
    tree.mkdir(parents=True, exist_ok=True)
    index = tree / ".thermosat-index"
    git("read-tree", "--no-sparse-checkout", commit, cwd=root, index=index)
    settings = [] if _has_lfs_content(root) else _WITHOUT_LFS
    git(*settings, "checkout-index", "--all", f"--prefix={tree}/", cwd=root, index=index)
    entries = git("ls-files", "--stage", "-z", cwd=root, index=index).split("\0")
    index.unlink()
    for entry in entries:
        about, _, name = entry.partition("\t")  # `about` is the mode, the hash and the stage.
        # A submodule that was never checked out here is not in the working tree's side either.
        if about.startswith(_SUBMODULE) and (root / name / ".git").exists():
            _fetch_if_absent(root / name, wanted := about.split()[1])
            _check_out(root / name, wanted, tree / name)


def _fetch_if_absent(submodule: Path, commit: str) -> None:
    """Fetch a submodule's commit, which a shallow clone lacks if a change has moved it."""
    try:
        git("cat-file", "-e", commit, cwd=submodule)
    except InputError:
        with located(f"the submodule {submodule.name} lacks its commit {commit[:10]}"):
            git("fetch", "--no-tags", "origin", commit, cwd=submodule)


def _has_lfs_content(root: Path) -> bool:
    """Return whether the working tree holds the real files of Git LFS, and not their pointers."""
    listing = git("ls-files", "-z", ":(attr:filter=lfs)", cwd=root).split("\0")
    # Git LFS keeps a pointer under 1024 bytes.
    small = [f for f in map(root.joinpath, listing) if f.is_file() and f.stat().st_size < 1024]
    has_pointers = any(file.read_bytes().startswith(b"version https://git-lfs") for file in small)
    return bool(shutil.which("git-lfs")) and not has_pointers


class SavedCopy(Repository):
    """A folder that holds an earlier state of the current folder, in place of a commit."""

    def __init__(self, folder: Path) -> None:
        self.root, self._folder, self.files = Path.cwd().resolve(), folder, set()

    def ignored_files(self) -> list[str]:
        return []

    def check_out(self, commit: str, tree: Path) -> None:
        shutil.copytree(self._folder, tree, symlinks=True)


def source_of(revision: str) -> tuple[Repository, str]:
    """Return where a revision's files are, and its commit. One that ends in a slash is a folder."""
    if not revision.endswith("/"):
        repository = Repository()
        return repository, repository.base(revision)
    if not Path(revision).is_dir():
        raise InputError(f"{revision}: there is no such folder")
    return SavedCopy(Path(revision)), digest(revision)
