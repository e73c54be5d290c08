"""Finding the files that ship with thermosat, and writing files safely."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]

PACKAGE = Path(__file__).resolve().parent


def bundled(folder: str) -> Path:
    """A top-level folder of the project: inside the package in a wheel, beside it in a clone."""
    in_wheel = PACKAGE / "_bundled" / folder
    return in_wheel if in_wheel.is_dir() else PACKAGE.parent / folder


def write_file(path: PathLike, content: str | bytes) -> None:
    """Write all of `content` or none of it, so that a failure keeps what was there."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    target = Path(path)
    if target.exists() and not target.is_file():  # A device or a pipe cannot be replaced.
        target.write_bytes(data)
        return
    target = target.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(data)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
