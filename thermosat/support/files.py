"""Reading and writing files safely, and finding those that ship with thermosat."""

import codecs
import errno
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from json import detect_encoding
from pathlib import Path

from thermosat.support.errors import InputError

PathLike = str | os.PathLike[str]

PACKAGE = Path(__file__).resolve().parent.parent
MAX_BYTES = 256 * 2**20  # The largest input file, as stated in docs/formats.md.
MAX_NAME_BYTES = 255  # The limit on one part of a path in common file systems.
MAX_STEM_BYTES = 100  # Of a name made from a user's text, which leaves room for suffixes.
STANDARD_INPUT = "-"

# The device and inode of each file that the current command has read.
_inputs: ContextVar[set[tuple[int, int]] | None] = ContextVar("inputs", default=None)


def bundled(folder: str) -> Path:
    """Return a top-level folder of the project, whether in a wheel or in a clone."""
    in_wheel = PACKAGE / "_bundled" / folder
    return in_wheel if in_wheel.is_dir() else PACKAGE.parent / folder


def display_name(path: PathLike) -> str:
    """Return the name by which messages refer to an input."""
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


def read_bytes(path: PathLike, is_limited: bool = True) -> bytes:
    """Return the content of a file, or of standard input for `-`.

    Raises:
        InputError: The file cannot be read, or `is_limited` and has more than `MAX_BYTES`.
    """
    too_large = InputError(f"the file is larger than the limit of {MAX_BYTES // 2**20} MB")
    most = MAX_BYTES + 1 if is_limited else -1  # One byte more shows an excess, and -1 reads all.
    try:
        if os.fspath(path) == STANDARD_INPUT:
            data = sys.stdin.buffer.read(most) if sys.stdin else b""
        else:
            size = Path(path).stat().st_size
            if is_limited and size > MAX_BYTES:
                raise too_large
            if not size:  # Neither a pipe nor a device has one, and a device may never end.
                size = most if Path(path).is_fifo() else MAX_BYTES + 1
            with Path(path).open("rb") as file:
                data = file.read(size)
            protect(path)
    except (OSError, ValueError) as error:
        raise InputError(getattr(error, "strerror", None) or str(error)) from None
    if is_limited and len(data) > MAX_BYTES:
        raise too_large
    return data


def read_text(path: PathLike) -> str:
    """Return the content of a file, or of standard input for `-`, as decoded by `decode`."""
    return decode(read_bytes(path))


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("thermosat-1252", _as_windows_1252)


def decode(data: bytes) -> str:
    """Return the text in `data` with Unix line ends, or raise `InputError` if it is binary."""
    # Bytes that are not valid in the detected encoding are read as Windows-1252.
    text = data.decode(detect_encoding(data), errors="thermosat-1252")
    if "\0" in text:
        raise InputError("this is a binary file, not text")
    # DOS ended a file with Ctrl-Z, which is \x1a.
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """Within the block, refuse to overwrite any file that has been read."""
    known = _inputs.get()  # A block within another shares its set.
    token = _inputs.set(set() if known is None else known)
    try:
        yield
    finally:
        _inputs.reset(token)


def protect(path: PathLike) -> None:
    """Record that `path` is an input of the current command, so that no output replaces it."""
    if (inputs := _inputs.get()) is not None and (identity := _identity(path)):
        inputs.add(identity)


def check_outputs(*paths: PathLike | None, folder_allowed: bool = False) -> None:
    """Refuse any output that could not be written. Call this before starting the work.

    Nothing is created or changed. A path that is None is an output that was not requested.

    Raises:
        InputError: A path cannot be written, is a folder, is an input, or is given twice.
    """
    seen = set()
    for path in [path for path in paths if path is not None]:
        try:
            if is_folder(path) and not folder_allowed:
                raise InputError("it is a folder, and a file is needed")
            _probe(_temporary_name(Path(path, "output")) if is_folder(path) else Path(path))
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{path}: cannot be written: {cause}") from None
        if not _is_stream(path):
            _refuse_input(path)
            if (target := Path(path).resolve()) in seen:
                raise InputError(f"{path}: two outputs would go to this one file")
            seen.add(target)


def _probe(path: Path) -> None:
    """Raise the `OSError` that writing to `path` would raise.

    This tries the operation, because permission bits do not reveal read-only mounts and the like.
    """
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        target = path.resolve()
        if any(len(os.fsencode(part)) > MAX_NAME_BYTES for part in target.parts):
            raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG)) from None
        folder = next(parent for parent in target.parents if parent.exists())
        trial = _temporary_name(folder / target.name)
        trial.touch()
        trial.unlink(missing_ok=True)
    else:
        if stat.S_ISREG(mode):  # Opening and closing a pipe would end its reader's input.
            os.close(os.open(path, os.O_WRONLY | os.O_APPEND))


def _refuse_input(path: PathLike) -> None:
    if _identity(path) in (_inputs.get() or ()) and not _is_stream(path):
        raise InputError(f"{path}: the output would replace an input")


def _temporary_name(target: Path) -> Path:
    return target.with_name(f".{file_name(target.name)}.{os.getpid()}.tmp")


def _identity(path: PathLike) -> tuple[int, int] | None:
    """Return the device and inode of a regular file, which all links to it share."""
    with suppress(OSError):
        if stat.S_ISREG((status := Path(path).stat()).st_mode):
            return status.st_dev, status.st_ino
    return None


def _is_stream(path: PathLike) -> bool:
    """Return whether `path` is a device, a pipe or an open descriptor, and so is appended to."""
    target = Path(path)
    by_descriptor = target.as_posix().startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return by_descriptor or (target.exists() and not target.is_file())


def write_file(
    path: PathLike, content: str | bytes, *, append: bool = False, updating: bool = False
) -> None:
    """Write `content` atomically, so that a failure keeps the previous content.

    Args:
        path: The file to write. Missing folders are created.
        content: Bytes, or text to be written as UTF-8.
        append: Add to the end of an existing file instead of replacing it.
        updating: Allow the file to be an input, because it was read in order to be rewritten.

    Raises:
        InputError: The file is an input of the current command.
        OSError: The write failed. The error names `path`.
    """
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    if not updating:
        _refuse_input(path)
    target = Path(path)
    try:
        if _is_stream(target) or (append and target.exists()):
            with target.open("ab") as file:
                file.write(data)
            return
        try:
            _replace(target.resolve(), data)
        except PermissionError:  # A writable file may be in a folder that allows no new ones.
            target.write_bytes(data)
    except OSError as error:  # A failed write names no file.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _replace(target: Path, data: bytes) -> None:
    temporary = _temporary_name(target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("wb") as file:
            if target.exists():  # Set the permissions first, so that private content stays so.
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            file.write(data)
        temporary.replace(target)
    finally:
        if temporary.exists():
            temporary.unlink()


def digest(content: str | bytes) -> str:
    """Return the first 64 bits of the SHA-256 hash of `content`, in hexadecimal."""
    from hashlib import sha256

    data = content.encode(errors="replace") if isinstance(content, str) else content
    return sha256(data).hexdigest()[:16]


def is_folder(path: PathLike) -> bool:
    """Return whether an output is a folder: an existing one, or a name that ends in a slash."""
    return os.fspath(path).endswith(("/", os.sep)) or Path(path).is_dir()


def file_names(texts: Iterable[str]) -> list[str]:
    """Return a file name for each text. The names differ even if letter case is ignored.

    >>> file_names(["a b", "A/B", "c"])
    ['a_b', 'A_B-2', 'c']
    """
    names: dict[str, str] = {}  # By their case-folded form.
    copies: dict[str, int] = {}  # The last number that each stem was given.
    for stem in map(file_name, texts):
        name, key = stem, stem.casefold()
        while name.casefold() in names:
            copies[key] = copies.get(key, 1) + 1
            name = f"{stem}-{copies[key]}"
        names[name.casefold()] = name
    return list(names.values())


def write_files(folder: PathLike, contents: Mapping[str, str | bytes]) -> None:
    """Write several files to a folder, after checking that all of them can be written."""
    check_outputs(*[Path(folder, name) for name in contents])
    for name, content in contents.items():
        write_file(Path(folder, name), content)


def file_name(text: str) -> str:
    """Return a form of the user's text that is safe as part of a file name."""
    kept = "".join(mark if mark.isalnum() or mark in "._-" else "_" for mark in text)
    return kept.lstrip(".-").encode()[:MAX_STEM_BYTES].decode(errors="ignore") or "_"
