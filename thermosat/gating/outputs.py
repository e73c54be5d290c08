"""A ruling for the terminal and as Markdown, JSON and JUnit XML; and a history's tables."""

import json
from collections.abc import Sequence
from xml.etree import ElementTree

from thermosat.errors import plural, printable
from thermosat.gating.findings import Finding, Ruling
from thermosat.gating.trend import History
from thermosat.reporting import tables


def _grain(finding: Finding) -> str:
    if finding.layer != "time" or not finding.config or finding.measure is None:
        return ""
    return (
        "puzzle"
        if finding.puzzle
        else "family"
        if finding.family
        else "phase"
        if finding.phase
        else ""
    )


def worth_showing(findings: Sequence[Finding]) -> list[Finding]:
    """Of the verdicts by phase, family and puzzle, only each configuration's worst that fails."""
    worst: dict[tuple[str, str], Finding] = {}
    for finding in sorted(findings, key=lambda finding: finding.ratio or 0):
        if _grain(finding) and finding.result in ("fail", "warning"):
            worst[finding.config, _grain(finding)] = finding
    shown = list(map(id, worst.values()))
    return [finding for finding in findings if not _grain(finding) or id(finding) in shown]


def _table(findings: Sequence[Finding]) -> tables.Table:
    headers = ["layer", "configuration", "result", "finding"]
    return tables.Table("", headers, findings, text_columns=len(headers))


def _headline(ruling: Ruling) -> str:
    warnings = ruling.with_result("warning")
    return ruling.outcome + (f", with {plural(len(warnings), 'warning')}" if warnings else "")


def as_text(ruling: Ruling) -> str:
    return (
        f"{tables.terminal(_table(worth_showing(ruling.findings)))}\n\ngate: {_headline(ruling)}\n"
    )


def as_markdown(ruling: Ruling) -> str:
    """One line when all is well. Otherwise what is not well comes first, and the rest is folded."""
    shown = worth_showing(ruling.findings)
    failures = sorted((f for f in shown if f.result == "fail"), key=lambda f: -(f.ratio or 1e9))
    leading = failures + [finding for finding in shown if finding.result == "warning"]
    if not leading and ruling.outcome in ("passed", "updated"):
        configs = {finding.config for finding in shown if finding.result == "pass"} - {""}
        measures = " and ".join(sorted({f.measure for f in shown if f.measure})) or "work"
        return (
            f"**thermosat gate: {ruling.outcome}** ({plural(len(configs), 'configuration')}, by "
            f"{measures})\n"
        )
    lines = [f"## thermosat gate: {_headline(ruling)}", ""]
    for finding in leading:
        subject = f"**{tables.markdown_text(finding.config)}** " if finding.config else ""
        label = "warning: " if finding.result == "warning" else ""
        lines.append(f"- {label}{subject}{tables.markdown_text(finding.message)}")
    if rest := [finding for finding in shown if finding.result not in ("fail", "warning")]:
        summary = f"<details><summary>{plural(len(rest), 'other finding')}</summary>"
        lines += ["", summary, "", tables.markdown(_table(rest)), "", "</details>"]
    return "\n".join(lines) + "\n"


def as_json(ruling: Ruling) -> str:
    findings = [finding.to_data() for finding in ruling.findings]
    return json.dumps({"outcome": ruling.outcome, "findings": findings}, indent=1) + "\n"


def as_junit(ruling: Ruling) -> bytes:
    """A test case for each layer and configuration. One that compared nothing is skipped."""
    shown = worth_showing(ruling.findings)
    suite = ElementTree.Element("testsuite", name="thermosat gate")
    for layer, config in dict.fromkeys(finding[:2] for finding in shown):
        findings = [finding for finding in shown if finding[:2] == (layer, config)]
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
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"


def trend_tables(history: History) -> list[tables.Table]:
    labels = list(dict.fromkeys(label for commit in history.commits for label in commit.ratios))
    subjects = {commit.commit: commit.subject for commit in history.commits}
    trend = [
        [
            *(c.commit[:10], f"not measured: {c.fault}" if c.fault else c.subject),
            *[f"{c.ratios[label]:.3f}" if label in c.ratios else "" for label in labels],
        ]
        for c in history.commits
    ]
    steps = [[m.commit[:10], subjects[m.commit], m.config, m.message] for m in history.steps]
    creep = [[m.since[:10], m.commit[:10], m.config, m.message] for m in history.creep]
    return [
        tables.Table(f"Trend of {history.measure}", ["commit", "subject", *labels], trend, 2),
        tables.Table("Steps", ["commit", "subject", "configuration", "change"], steps, 4),
        tables.Table(
            "Creep that no single commit shows", ["from", "to", "configuration", "change"], creep, 4
        ),
    ]
