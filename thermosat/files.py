"""Reading and writing files safely, and finding those that ship with thermosat."""

import codecs
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from json import detect_encoding
from pathlib import Path

from thermosat.errors import InputError

PathLike = str | os.PathLike[str]

PACKAGE = Path(__file__).resolve().parent
MAX_BYTES = 256 * 2**20
STANDARD_INPUT = "-"

_inputs: ContextVar[set[tuple[int, int]] | None] = ContextVar("inputs", default=None)


def bundled(folder: str) -> Path:
    """A top-level folder of the project: inside the package in a wheel, beside it in a clone."""
    in_wheel = PACKAGE / "_bundled" / folder
    return in_wheel if in_wheel.is_dir() else PACKAGE.parent / folder


def display_name(path: PathLike) -> str:
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


def read_bytes(path: PathLike, most: int = MAX_BYTES) -> bytes:
    too_large = InputError(f"the file is larger than the limit of {most // 2**20} MB")
    try:
        if os.fspath(path) == STANDARD_INPUT:
            data = sys.stdin.buffer.read(most + 1) if sys.stdin else b""
        else:
            size = Path(path).stat().st_size
            if size > most:
                raise too_large
            with Path(path).open("rb") as file:
                data = file.read(size or MAX_BYTES + 1)  # Pipes and devices have no size.
            protect(path)
    except (OSError, ValueError) as error:
        raise InputError(getattr(error, "strerror", None) or str(error)) from None
    if len(data) > most:
        raise too_large
    return data


def read_text(path: PathLike) -> str:
    return decode(read_bytes(path))


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("thermosat-1252", _as_windows_1252)


def decode(data: bytes) -> str:
    text = data.decode(detect_encoding(data), "thermosat-1252")
    if "\0" in text:
        raise InputError("this is a binary file, not text")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """Inside the block, no file that has been read can be written over."""
    known = _inputs.get()
    token = _inputs.set(set() if known is None else known)
    try:
        yield
    finally:
        _inputs.reset(token)


def protect(path: PathLike) -> None:
    if (inputs := _inputs.get()) is not None and (identity := _identity(path)):
        inputs.add(identity)


def check_outputs(*paths: PathLike | None) -> None:
    """Refuse now what `write_file` would refuse after the work, and two outputs in one file."""
    given = [path for path in paths if path is not None and not _is_stream(path)]
    for number, path in enumerate(given):
        if _identity(path) in (_inputs.get() or ()):
            raise InputError(f"{path}: the output would replace an input")
        if Path(path).resolve() in [Path(other).resolve() for other in given[:number]]:
            raise InputError(f"{path}: two outputs would go to this one file")


def _identity(path: PathLike) -> tuple[int, int] | None:
    with suppress(OSError):
        if stat.S_ISREG((status := Path(path).stat()).st_mode):
            return status.st_dev, status.st_ino
    return None


def _is_stream(path: PathLike) -> bool:
    """A device or a pipe; or standard output, which may lead to a file that is not ours."""
    target = Path(path)
    by_descriptor = target.as_posix().startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return by_descriptor or (target.exists() and not target.is_file())


def write_file(
    path: PathLike, content: str | bytes, *, append: bool = False, updating: bool = False
) -> None:
    """Write all of `content` or none of it, so that a failure keeps what was there.

    `updating` says that the file was read in order to be rewritten.
    """
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    if not updating:
        check_outputs(path)
    try:
        if _is_stream(path) or (append and Path(path).exists()):
            with Path(path).open("ab") as file:
                file.write(data)
        else:
            _replace(Path(path).resolve(), data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".{target.name[:100]}.{os.getpid()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            if target.exists():  # Before any content is there to be read.
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            file.write(data)
        draft.replace(target)
    finally:
        if draft.exists():
            draft.unlink()


def digest(content: str | bytes) -> str:
    from hashlib import sha256

    data = content.encode(errors="replace") if isinstance(content, str) else content
    return sha256(data).hexdigest()[:16]


def is_folder(path: PathLike) -> bool:
    """As an output: one that exists, or a name that ends in a slash."""
    return os.fspath(path).endswith(("/", os.sep)) or Path(path).is_dir()


def file_names(texts: Iterable[str]) -> list[str]:
    """A different one for each text, even where capitals make no difference."""
    names: dict[str, str] = {}
    for text in texts:
        name, copies = file_name(text), 1
        while name.casefold() in names:
            name = f"{file_name(text)}-{(copies := copies + 1)}"
        names[name.casefold()] = name
    return list(names.values())


def write_files(folder: PathLike, contents: Mapping[str, str | bytes]) -> None:
    """None of them, if one would replace an input."""
    for name in contents:
        check_outputs(Path(folder, name))
    for name, content in contents.items():
        write_file(Path(folder, name), content)


def file_name(text: str) -> str:
    """A user's text as part of a file's name, on any system."""
    kept = "".join(mark if mark.isalnum() or mark in "._-" else "_" for mark in text)
    return kept.lstrip(".-").encode()[:100].decode(errors="ignore") or "_"
