"""The journal: a JSON Lines file with one writer, which recovers from a torn last line."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from thermosat.support.errors import InputError, located
from thermosat.support.files import PathLike, decode, display_name, read_bytes, write_file

Parser = Callable[[Any], None]  # Takes the value of each line in turn.

MAX_BYTES = 2**40  # A journal grows with a study, so the limit on other input files does not apply.


FORMATS = ("thermosat-results", "thermosat-history")
OPENINGS = ('{"type": "plan", "format": "thermosat-', '{"format": "thermosat-')  # Of a first line.


def read_journal(path: PathLike, parse: Parser) -> bool:
    """Pass each line of a journal to `parse`, and return whether a torn last one was left out."""
    with located(display_name(path)):
        data = read_bytes(path, MAX_BYTES)
        # A power cut can leave zeros where the last line was to be.
        text = decode(data.rstrip(b"\0") if data.startswith(b'{"') else data)
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        for number, line in lines:
            is_first = number == lines[0][0]
            try:
                value = _decode(line)
            except (ValueError, RecursionError):
                is_ours = not is_first or any(o.startswith(line[: len(o)]) for o in OPENINGS)
                if is_ours and number == lines[-1][0]:
                    return True
                value = None
            if is_first and not (isinstance(value, dict) and value.get("format") in FORMATS):
                raise InputError("this is not a thermosat results file")
            with located(f"line {number}"):
                parse(value)
    return False


def _decode(line: str) -> Any:
    return json.loads(line.rstrip().removesuffix(","))


class Journal:
    """A journal that is open for appending. `parse` gets the lines that it held."""

    def __init__(self, path: PathLike, parse: Parser) -> None:
        import fcntl

        self.path = Path(path)
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"{path}: a results file must be an ordinary file")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._is_new = not self.path.exists()
        self._file = self.path.open("a+b", buffering=0)
        try:
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"{path}: another process is writing to it") from None
            except OSError:  # Some network file systems have no locks.
                pass
            source = self.path.absolute() if os.fspath(path) == "-" else path
            self._repair(read_journal(source, parse))
        except InputError as error:
            self._file.close()
            raise InputError(f"{error}; it was left as it is") from None

    def _repair(self, is_torn: bool) -> None:
        """Make the file end in a whole line, in the encoding that we append in."""
        data = self.path.read_bytes()
        if b"\0" in data[:4]:
            raise InputError(f"{self.path}: it was saved as UTF-16; save it as UTF-8 to add to it")
        whole = data.rstrip(b"\0")
        if is_torn:
            whole = whole[: whole.rstrip().rfind(b"\n") + 1]
        if len(whole) < len(data):
            self._file.truncate(len(whole))
        if whole and not whole.endswith(b"\n"):
            self._file.write(b"\n")

    def append(self, value: object) -> None:
        """Write one line through to the operating system."""
        data = json.dumps(value).encode() + b"\n"
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from None

    def rewrite(self, change: Callable[[Any], object]) -> None:
        """Replace each line's value by `change(value)`. Nothing can be appended afterwards."""
        lines = filter(str.strip, decode(self.path.read_bytes()).split("\n"))
        text = "".join(json.dumps(change(_decode(line))) + "\n" for line in lines)
        write_file(self.path, text, updating=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._is_new and not os.fstat(self._file.fileno()).st_size:
            self.path.unlink(missing_ok=True)  # A command that was refused leaves no file behind.
        self._file.close()
