"""False alarms and catches of the whole gate, on a busy machine: python benchmarks/gate_trials.py

It works in a clone of HEAD, and keeps every core busy meanwhile.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from time import perf_counter
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
VICTIMS = ["order", "native", "cardnet", "asp", "smt-pb", "smt-levels"]

# Makes each run of one encoding take a fifth more CPU time, and changes nothing that is counted.
ANCHOR = "    clock.stop()\n    result.seconds"
SLOWDOWN = """\
    clock.stop()
    if attempt.config.encoding.name == {victim!r}:
        from time import process_time

        end = process_time() + 0.2 * clock.cpu_seconds
        clock.enter("solve")
        while process_time() < end:
            pass
"""


def trial(clone: Path) -> tuple[list[str], float]:
    """The configurations that the gate failed, and how long it took."""
    start, junit = perf_counter(), clone.parent / "junit.xml"
    command = [sys.executable, "-m", "thermosat", "gate", "--against", "HEAD", "--junit", junit]
    done = subprocess.run(command, cwd=clone, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    failed = [case.get("name") for case in ElementTree.parse(junit).findall(".//failure/..")]
    return failed, perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--identical", type=int, default=40, help="runs on identical code")
    parser.add_argument("--slowed", type=int, default=20, help="runs with a planted slowdown")
    options = parser.parse_args()
    with ExitStack() as stack:
        clone = Path(stack.enter_context(tempfile.TemporaryDirectory()), "clone")
        subprocess.run(["git", "clone", "-q", ROOT, clone], check=True)
        for _ in range(os.cpu_count() or 1):
            busy = [sys.executable, "-c", "while True: sorted(map(str, range(300_000)))"]
            stack.callback(stack.enter_context(subprocess.Popen(busy)).kill)
        library = clone / "thermosat/solving/result.py"
        source = library.read_text()
        assert source.count(ANCHOR) == 1
        victims = [VICTIMS[n % len(VICTIMS)] for n in range(options.slowed)]
        alarms, catches, times = 0, 0, []
        for victim in victims + [None] * options.identical:
            planted = SLOWDOWN.format(victim=victim) if victim else ""
            library.write_text(source.replace(ANCHOR, planted + ANCHOR))
            failed, seconds = trial(clone)
            alarms += bool(set(failed) - {victim})
            catches += victim in failed
            times.append(seconds)
            print(f"slowed: {victim}; failed: {failed}; {seconds:.0f} s", flush=True)
    print(
        f"runs with a false alarm: {alarms} of {len(times)} ({options.identical} on identical code)"
    )
    print(f"caught: {catches} of {options.slowed}; the longest run took {max(times):.0f} s")


if __name__ == "__main__":
    main()
