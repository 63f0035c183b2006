"""The report as JUnit XML: a suite for each step, and a case for each condition."""

from __future__ import annotations

from collections import Counter
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pipeproof.texts import counted, printable
from pipeproof.verification.report import Report, Verdict
from pipeproof.verification.text_report import failure_text, sample_text, sentence_of, summary

_TOTALS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render_junit(report: Report, strict: bool = False) -> str:
    """It holds a failure or an error exactly where the exit code is not 0."""
    root = Element("testsuites", name=printable(report.pipeline))
    for step, verdicts in groupby(report.conditions, lambda verdict: verdict.step):
        suite = SubElement(root, "testsuite", name=printable(f"{report.pipeline}.{step}"))
        seen: Counter[str] = Counter()
        for verdict in verdicts:
            name = _name_of(verdict)
            seen[name] += 1  # CI servers merge cases of one name
            case = _case(suite, name if seen[name] == 1 else f"{name} #{seen[name]}")
            _describe(case, report, verdict, strict)
    if report.warnings or report.sample or report.exit_code() == 2:
        _describe_run(SubElement(root, "testsuite", name=printable(report.pipeline)), report, strict)
    for element in (*root, root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        for total, tag in _TOTALS.items():
            element.set(total, str(len(element.findall(f".//{tag}"))))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _name_of(verdict: Verdict) -> str:
    subjects = [verdict.table, *dict.fromkeys([verdict.field, verdict.target])]
    about = ", ".join(filter(None, subjects))
    return f"{verdict.kind} {verdict.name}" + (f" [{about}]" if about else "")


def _case(suite: Element, name: str) -> Element:
    return SubElement(suite, "testcase", classname=suite.attrib["name"], name=printable(name), time="0")


def _describe(case: Element, report: Report, verdict: Verdict, strict: bool) -> None:
    if verdict.status == "skipped":
        reason = printable(verdict.message or "")
        if strict:
            SubElement(case, "failure", message=f"Skipped: {reason}", type="skipped")
        else:
            SubElement(case, "skipped", message=reason)
    elif verdict.status != "passed":
        ocl = [f"  {printable(line.expandtabs())}" for line in (verdict.ocl or "").splitlines()]
        details = "\n".join([failure_text(report, verdict), *["  OCL:"] * bool(ocl), *ocl])
        if verdict.status == "failed" or strict:
            extent = f" ({counted(verdict.violations, 'row')})" * verdict.counts_rows
            message = printable(sentence_of(verdict)) + extent
            SubElement(case, "failure", message=message, type=verdict.status).text = details
        else:
            SubElement(case, "system-out").text = f"Warning:\n{details}"


def _describe_run(suite: Element, report: Report, strict: bool) -> None:
    for warning in map(printable, report.warnings):
        if strict:
            SubElement(_case(suite, warning), "failure", message=warning, type="warning")
        else:
            SubElement(_case(suite, warning), "system-out").text = f"Warning: {warning}"
    if report.sample:
        case, message = _case(suite, "every row is checked"), sample_text(report)
        SubElement(case, "failure" if strict else "skipped", message=message)
    if report.exit_code() == 2:
        SubElement(_case(suite, "something is checked"), "error", message=summary(report))
