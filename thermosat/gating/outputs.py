"""A verdict for the terminal, as Markdown and as JUnit XML."""

from xml.etree import ElementTree

from thermosat.errors import printable
from thermosat.gating.findings import Verdict
from thermosat.reporting import tables


def _table(verdict: Verdict) -> tables.Table:
    headers = ["layer", "configuration", "result", "finding"]
    return tables.Table("", headers, verdict.findings, text_columns=len(headers))


def as_text(verdict: Verdict) -> str:
    return f"{tables.terminal(_table(verdict))}\n\ngate: {verdict.outcome}\n"


def as_markdown(verdict: Verdict) -> str:
    return f"## thermosat gate: {verdict.outcome}\n\n{tables.markdown(_table(verdict))}\n"


def as_junit(verdict: Verdict) -> bytes:
    """A test case for each layer and configuration. One that compared nothing is skipped."""
    suite = ElementTree.Element("testsuite", name="thermosat gate")
    for layer, config in dict.fromkeys(finding[:2] for finding in verdict.findings):
        findings = [finding for finding in verdict.findings if finding[:2] == (layer, config)]
        case = ElementTree.SubElement(
            suite, "testcase", classname=f"gate.{layer}", name=printable(config or "all")
        )
        if failures := [finding.message for finding in findings if finding.result == "fail"]:
            ElementTree.SubElement(case, "failure", message=printable("; ".join(failures)))
        elif all(finding.result == "notice" for finding in findings):
            ElementTree.SubElement(case, "skipped", message=printable(findings[0].message))
        output = ElementTree.SubElement(case, "system-out")
        output.text = "\n".join(printable(finding.message) for finding in findings)
    if verdict.outcome == "nothing comparable":
        case = ElementTree.SubElement(suite, "testcase", classname="gate", name="coverage")
        ElementTree.SubElement(case, "error", message=verdict.outcome)
    suite.set("tests", str(len(suite)))
    for attribute, tag in ("failures", "failure"), ("errors", "error"), ("skipped", "skipped"):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"
