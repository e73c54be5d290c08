"""Renders a ruling for the terminal, and as Markdown, JSON and JUnit XML."""

import json
from collections.abc import Iterator
from xml.etree import ElementTree

from thermosat.rendering import tables
from thermosat.rendering.findings import Finding, Ruling
from thermosat.support.errors import plural, printable
from thermosat.support.lists import group_by


def _news(ruling: Ruling) -> list[Finding]:
    """Return what a reviewer needs: the failures, the gains, the warnings and the notices."""
    gains = [f for f in ruling.with_result("pass") if f.change in ("faster", "fixed")]
    rest = ruling.with_result("warning") + ruling.with_result("notice")
    return [f for f in ruling.with_result("fail") + gains + rest if not f.is_detail]


def _label(finding: Finding) -> str:
    return "gain" if finding.result == "pass" else finding.result


def _headline(ruling: Ruling) -> str:
    warnings = ruling.with_result("warning")
    return ruling.outcome + (f", with {plural(len(warnings), 'warning')}" if warnings else "")


def _passes(ruling: Ruling) -> str:
    """Return one clause for each way in which configurations have passed without news."""
    groups: dict[str, list[str]] = {}
    for finding in ruling.with_result("pass"):
        if finding.config and not finding.is_detail and finding.layer in ("work", "time"):
            how = f"{finding.change} in {finding.measure}" if finding.measure else finding.change
            if finding.layer == "work":
                groups.setdefault("within the baseline", []).append(finding.config)
            elif finding.change not in ("faster", "fixed"):
                groups.setdefault(str(how), []).append(finding.config)
    return "; ".join(f"{how}: {tables.listing(configs)}" for how, configs in groups.items())


def next_steps(failures: list[Finding]) -> Iterator[tuple[str, list[str]]]:
    """Yield a heading and lines to copy, for reproducing the first failure and accepting all."""
    if not failures:
        return
    for heading, lines in (
        ("To reproduce the first failure:", [failures[0].command, failures[0].profile_command]),
        (
            "To accept the cost, add this to .gate-allow, with your reason:",
            [f.waiver for f in failures],
        ),
        (
            "To accept the work, run this and commit the baseline:",
            [f.update_command for f in failures],
        ),
    ):
        if present := [printable(line) for line in dict.fromkeys(lines) if line]:
            yield heading, present


def as_text(ruling: Ruling) -> str:
    """Return the news, what to do next, and the outcome."""
    lines = [
        tables.wrapped(": ".join(filter(None, [_label(f), f.config, f.message])))
        for f in _news(ruling)
    ]
    parts = ["\n".join(filter(None, [*lines, tables.wrapped(_passes(ruling))]))]
    parts += ["\n    ".join([h, *rest]) for h, rest in next_steps(ruling.with_result("fail"))]
    return "\n\n".join(filter(None, [*parts, f"gate: {_headline(ruling)}"])) + "\n"


def as_markdown(ruling: Ruling) -> str:
    """Return one line if there is no news, and otherwise the same as `as_text`."""
    passes, news = tables.markdown_text(_passes(ruling)), _news(ruling)
    if not news or (ruling.outcome == "updated" and len(news) == 1):
        return f"**thermosat gate: {ruling.outcome}**" + (f" ({passes})\n" if passes else "\n")
    lines = [f"## thermosat gate: {_headline(ruling)}", ""]
    for finding in news:
        subject = f"**{tables.markdown_text(finding.config)}** " if finding.config else ""
        lines.append(f"- {_label(finding)}: {subject}{tables.markdown_text(finding.message)}")
    if passes:
        lines.append(f"- {passes}")
    for heading, rest in next_steps(ruling.with_result("fail")):
        lines += ["", heading, "", *[f"    {line}" for line in rest]]
    return "\n".join(lines) + "\n"


def as_json(ruling: Ruling) -> str:
    """Return the outcome and every finding, including the details."""
    findings = [finding.to_data() for finding in ruling.findings]
    return json.dumps({"outcome": ruling.outcome, "findings": findings}, indent=1) + "\n"


def as_junit(ruling: Ruling) -> bytes:
    """Return a test case for each layer and configuration, skipped if it compared nothing."""
    shown = [finding for finding in ruling.findings if not finding.is_detail]
    cases = group_by(shown, lambda finding: (finding.layer, finding.config))
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="thermosat gate")
    for (layer, config), findings in cases.items():
        case = ElementTree.SubElement(
            suite, "testcase", classname=f"gate.{layer}", name=printable(config or "all")
        )
        if failures := [finding.message for finding in findings if finding.result == "fail"]:
            ElementTree.SubElement(case, "failure", message=printable("; ".join(failures)))
        elif all(finding.result in ("notice", "warning") for finding in findings):
            ElementTree.SubElement(case, "skipped", message=printable(findings[0].message))
        output = ElementTree.SubElement(case, "system-out")
        output.text = "\n".join(printable(finding.message) for finding in findings)
    if ruling.outcome == "nothing comparable":
        case = ElementTree.SubElement(suite, "testcase", classname="gate", name="coverage")
        ElementTree.SubElement(case, "error", message=ruling.outcome)
    suite.set("tests", str(len(suite)))
    for attribute, tag in ("failures", "failure"), ("errors", "error"), ("skipped", "skipped"):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"
