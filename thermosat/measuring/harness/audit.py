"""Records what a process really reads, through Python's audit hooks (PEP 578).

An input is the path of a file, the path of a listed folder with a slash at its end, `$NAME` for an
environment variable, or `*` once a program has been started, since that can read anything.
"""

import os
import shutil
import sys
import sysconfig
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

# These three are beginnings of paths. Code without a file has a name such as `<frozen os>`, and no
# real path begins like that.
_STANDARD_LIBRARY = (sysconfig.get_path("stdlib"), "<")
_HARNESS = (__file__.rpartition("/")[0], sys.argv[0].rpartition("/")[0])  # Ours and the worker's.
_NO_INPUTS = ("/proc/", "/sys/", "/dev/", os.environ.get("TMPDIR", "<"), *_HARNESS)
# What Python and Numba derive from source files, and the records of installed packages.
_DERIVED = ("/__pycache__/", ".pyc", ".nbi", ".nbc", ".dist-info", ".egg")


class Recorder:
    """Collects inputs from the moment when it is made.

    Attributes:
        inputs: Those seen so far.
        on_new: Is called with each further one.
        uncalled: The file and first line of each declared method that has not been called.
        watched: The files that become inputs if a method of this name is called.
    """

    def __init__(self) -> None:
        self.inputs: set[str] = set()
        self.on_new: Callable[[str], None] = lambda name: None
        self.uncalled: dict[str, tuple[str, int]] = {}
        self.watched: dict[str, str] = {}
        handlers: dict[str, Callable[..., None]] = {
            "open": self._opened,
            "exec": lambda code: self._file(getattr(code, "co_filename", None)),
            "import": lambda name, file, *rest: self._file(file),  # A compiled module.
            "ctypes.dlopen": self._file,
            "sqlite3.connect": self._file,
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "subprocess.Popen": self._started,
            "os.exec": self._started,
            "os.posix_spawn": self._started,
            "os.system": lambda command: self._started("sh", os.fsdecode(command).split()),
            "thermosat.declare": self._declared,
            "thermosat.call": self._called,
        }

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                handlers[event](*arguments)

        sys.addaudithook(hook)
        self._watch_variables()

    def add_imported_modules(self) -> None:
        """Add the modules that were imported before the recording began."""
        for module in list(sys.modules.values()):
            self._file(getattr(module, "__dict__", {}).get("__file__"))

    def _add(self, name: str) -> None:
        if name not in self.inputs:
            self.inputs.add(name)
            self.on_new(name)

    def _file(self, path: object, ending: str = "") -> None:
        if not isinstance(path, str | bytes | os.PathLike) or os.fsdecode(path)[:1] in ("", "<"):
            return
        name = os.path.abspath(os.fsdecode(path))  # noqa: PTH100  # Much quicker than pathlib.
        is_derived = any(part in name for part in _DERIVED)
        if not (is_derived or name.startswith(_NO_INPUTS) or _is_standard(name)):
            self._add(name + ending)

    def _opened(self, path: object, mode: object, flags: int) -> None:
        if not flags & (os.O_WRONLY | os.O_TRUNC):
            self._file(path)

    def _listed(self, folder: object) -> None:
        if _is_asked_by_a_plugin():
            self._file(folder or ".", ending="/")

    def _started(self, program: Any, arguments: Iterable[Any], *rest: object) -> None:
        self._add("*")
        self._file(shutil.which(os.fsdecode(program)))
        # Any word of its command may name a file, even as in `--options=FILE`.
        for argument in map(os.fsdecode, arguments):
            for word in argument.replace("=", " ").split():
                if os.path.isfile(word):  # noqa: PTH113  # It may be too long for a path.
                    self._file(word)

    def _declared(self, name: str, file: str, line: int) -> None:
        self.uncalled[name] = file, line

    def _called(self, name: str) -> None:
        self.uncalled.pop(name, None)
        if name in self.watched:
            self.on_new(self.watched.pop(name))

    def _watch_variables(self) -> None:
        """Wrap the reading of `os.environ`, which raises no audit event."""
        variables: Any = type(os.environ)
        read = variables.__getitem__

        def recorded(environment: object, name: Any) -> Any:
            if name not in ("TMPDIR", b"TMPDIR") and _is_asked_by_a_plugin():
                self._add(f"${os.fsdecode(name)}")
            return read(environment, name)

        variables.__getitem__ = recorded


def _is_standard(file: str) -> bool:
    return file.startswith(_STANDARD_LIBRARY) and "-packages/" not in file


def _is_asked_by_a_plugin() -> bool:
    """Return whether the nearest caller outside the standard library is a user's own code.

    The import system and libraries look at many folders and variables that change no result.
    """
    frame: FrameType | None = sys._getframe()
    while frame:
        file, module = frame.f_code.co_filename, frame.f_globals.get("__name__", "")
        if module.startswith(("importlib", "thermosat.", "subprocess", "shutil", "tempfile")):
            return False
        if not (_is_standard(file) or file.startswith(_HARNESS)):
            return "-packages/" not in file or module.startswith("thermosat_plugin_")
        frame = frame.f_back
    return False
