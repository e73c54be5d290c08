"""Builds the shell commands that repeat a plan or a single run."""

import shlex
from collections.abc import Iterable, Mapping

from msgspec.structs import asdict, replace

from thermosat.measuring.records import Header, Run, Settings
from thermosat.measuring.store import read_results
from thermosat.support.errors import InputError, excerpt
from thermosat.support.files import PathLike
from thermosat.support.lists import listed


def command_line(
    sources: Iterable[str],
    specs: Iterable[str],
    settings: Settings,
    plugins: Iterable[str],
    solvers: Mapping[str, str],
    filter: str | None,
    against: str | None = None,
) -> str:
    """Return the `bench` command that requests these runs."""
    # A file's name must not look like a flag. A lone dash is the standard input.
    words = [f"./{name}" if name.startswith("-") and name != "-" else name for name in sources]
    words += [f"--filter={filter}"] if filter else []
    words += [f"--against={against}"] if against else []
    words += [f"--plugin={path}" for path in plugins]
    words += [f"--solver={name}={command}" for name, command in solvers.items()]
    words += [f"--config={spec}" for spec in specs]
    for name, value in asdict(settings).items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, bool):
            words += [flag] if value else ["--no-" + name]
        elif settings.certify or name not in ("certify_timeout", "drat_trim"):
            words += [f"{flag}={value}"] if value not in ("", None) else []
    return shlex.join(["thermosat", "bench", *words])


def plans_by_setup(plans: Iterable[Header]) -> dict[str, Header]:
    """Return the latest plan that names each setup."""
    return {config.setup: plan for plan in plans for config in plan.configs}


def run_command(run: Run, plan: Header) -> str:
    """Return the `bench` command that repeats one run of a plan, with its own shuffle."""
    return command_line(
        sources=[run.puzzle.origin or "-"],
        specs=[run.config.spec],
        settings=replace(plan.settings, repeats=1, seed=run.trial.seed),
        plugins=plan.plugins,
        solvers=plan.solvers,
        filter=f"id={run.puzzle.id}",
        # A name that ends in a slash is a saved folder, which has no commit.
        against=plan.against if plan.against.endswith("/") else run.config.revision,
    )


def replay(
    results: PathLike | Iterable[PathLike], wanted: str | None = None, *, key: str | None = None
) -> list[str]:
    """Return the shell commands that repeat some recorded runs, each with its own shuffle.

    Args:
        results: One results file or several.
        wanted: A puzzle's name, a run's key, or at least the first six characters of a key.
        key: Another name for `wanted`.

    Raises:
        InputError: If a file cannot be read, or no run matches.
    """
    if (wanted is None) == (key is None):
        raise InputError("give the key or the puzzle's name once")
    name, commands = wanted or key or "", []
    for contents in map(read_results, listed(results)):
        plans = plans_by_setup(contents.plans)
        for run in contents.runs:
            # Fewer characters of a key could match by chance.
            by_key = len(name) >= 6 and run.trial.key.startswith(name)
            if (by_key or run.puzzle.name == name) and (plan := plans.get(run.config.setup)):
                commands.append(run_command(run, plan))
    if not commands:
        raise InputError(f"no run has the key or puzzle name {excerpt(name)}")
    return commands
