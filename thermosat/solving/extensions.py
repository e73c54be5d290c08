"""What a user adds to the registry, as plain data that can be sent to another process."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from thermosat.solving.declarations import DECLARED, METHOD
from thermosat.support.errors import InputError, excerpt, located
from thermosat.support.files import PathLike
from thermosat.support.lists import listed

# The text of a configuration, or a function that `@encoding` or `@strategy` has declared.
Configuration = str | Callable[..., object]


class PluginFiles(NamedTuple):
    """A snapshot of a plug-in and of the files that it uses.

    Because of the snapshot, an edit cannot affect a run in progress, and a cluster needs no shared
    disk.
    """

    path: str  # As the user gave it.
    folder: str  # Where its imports are looked for: beside it, or beside its package.
    entry: str  # Its own file, relative to that folder.
    files: tuple[tuple[str, bytes], ...] = ()  # The relative path and the content of each.

    @classmethod
    def generated(cls, entry: str, source: str) -> "PluginFiles":
        """Return a plug-in that has no file, but only this source."""
        return cls(path="", folder=str(Path.cwd()), entry=entry, files=((entry, source.encode()),))


Plugin = PathLike | PluginFiles


def with_functions(
    configs: Configuration | Iterable[Configuration], plugins: Plugin | Iterable[Plugin]
) -> tuple[list[str], list[Plugin]]:
    """Return the configurations as text, and the plug-ins with one more for each function.

    A function is pickled by value with all that it refers to, so it needs no file, and any change
    to it changes its plug-in.
    """
    texts, plugins = [], listed(plugins)
    for config in listed(configs):
        if isinstance(config, str):
            texts.append(config)
            continue
        import cloudpickle

        if (method := getattr(config, METHOD, None)) is None:
            raise InputError(f"{excerpt(config)} is not marked with @encoding or @strategy")
        try:
            pickled = cloudpickle.dumps(method)
        except Exception as error:
            raise InputError(f"{method.name} cannot be sent to a worker: {error}") from None
        source = f"import pickle\n\n{DECLARED} = [pickle.loads({pickled!r})]\n"
        texts.append(method.name)
        plugins.append(PluginFiles.generated(f"function_{method.name}.py", source))
    return texts, plugins


class Extensions(NamedTuple):
    """The user's plug-ins and solver programs."""

    plugins: tuple[PluginFiles, ...] = ()
    solvers: tuple[tuple[str, str], ...] = ()  # Name and command line.
    # Further extensions, which are loaded only if a name is not found without them.
    spare: "Extensions | None" = None

    @classmethod
    def read(
        cls, plugins: Iterable[Plugin] = (), solvers: Mapping[str, str] | None = None
    ) -> "Extensions":
        """Return the extensions for these plug-ins and solver commands, reading the files."""
        found = {}
        for plugin in listed(plugins):
            if not isinstance(plugin, PluginFiles):
                from thermosat.solving.sources import gather

                with located(os.fspath(plugin)):
                    folder, entry, files = gather(Path(plugin))
                plugin = PluginFiles(os.fspath(plugin), str(folder), entry, files)
            found[plugin.folder, plugin.entry] = plugin  # One that is given twice counts once.
        return cls(tuple(found.values()), tuple(dict(solvers or {}).items()))

    @property
    def all_plugins(self) -> tuple[PluginFiles, ...]:
        """The plug-ins, with the spare ones."""
        return self.plugins + (self.spare.plugins if self.spare else ())

    def moved(self, root: Path) -> "Extensions":
        """Write the plug-ins' files at their own paths below `root`, and refer to those."""
        plugins = []
        for plugin in self.plugins:
            folder = root / plugin.folder.lstrip("/")
            for name, content in plugin.files:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            plugins.append(plugin._replace(folder=str(folder)))
        return Extensions(
            tuple(plugins), self.solvers, spare=self.spare.moved(root) if self.spare else None
        )
