"""The command `list`, which prints the encodings, backends and lowerings with their options."""

import json
import textwrap
from argparse import Namespace
from typing import Any

from thermosat.cli import common, flags
from thermosat.solving.catalogue import catalogue
from thermosat.support.errors import printable
from thermosat.support.options import spell

MAX_OPTIONS = 12  # Shown for one backend, since CaDiCaL has over a hundred. Chosen by trial.


FLAGS = [flags.JSON, *flags.EXTENSIONS]


def run(options: Namespace) -> int:
    entries = catalogue(**flags.keywords(options, catalogue))
    if options.json:
        print(json.dumps(entries))
        return common.DONE
    print("Encodings and strategies. Each also takes presolve=off|bounds|lookahead.")
    for encoding in entries["encodings"]:
        print(f"\n{encoding['name']}  ({encoding['formula']}, on {encoding['backend']})")
        for paragraph in _paragraphs(encoding["doc"]):
            _indented(paragraph)
        for option in encoding["options"]:
            if option["name"] != "presolve":
                _indented(f"- {_option(option)}")
    print("\nBackends\n")
    for backend in entries["backends"]:
        print(f"{backend['name']:<14} {printable(backend['summary'])}")
        facts = [f"takes {', '.join(backend['formulas'])}", ", ".join(backend["abilities"])]
        named = list(map(_option, backend["options"]))
        if len(named) > MAX_OPTIONS:
            named = [*named[:MAX_OPTIONS], f"... {len(named)} options in all: see --json"]
        _indented("; ".join(filter(None, [*facts, *named])), depth=15)
        if not backend["available"]:
            _indented(f"not installed: {backend['install']}", depth=15)
    print("\nLowerings. Their options go with the backend's.\n")
    for step in entries["lowerings"]:
        _indented("; ".join([f"{step['from']} to {step['to']}", *map(_option, step["options"])]))
    return common.DONE


def _paragraphs(doc: str) -> list[str]:
    for heading in ("Source:", "Strength:"):
        doc = doc.replace(f"\n{heading}", f"\n\n{heading}")
    return [" ".join(paragraph.split()) for paragraph in doc.split("\n\n") if paragraph.strip()]


def _option(option: dict[str, Any]) -> str:
    # The default comes first, and only once.
    values = dict.fromkeys(v for v in [option["default"], *option["choices"]] if v is not None)
    return f"{option['name']}={'|'.join(map(spell, values)) or 'N'}"


def _indented(text: str, depth: int = 4) -> None:
    print(textwrap.indent(textwrap.fill(printable(text), width=100 - depth), " " * depth))
