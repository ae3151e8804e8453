"""JUnit XML, kept to what Jenkins' xUnit schema allows and GitLab reads."""

from __future__ import annotations

import json
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from envgen import __version__
from envgen.errors import EnvgenError
from envgen.reports.comparisons import messages_by_subject
from envgen.reports.wording import check_diagnosis, check_title, writable
from envgen.verify.report import CheckResult, Report, Verification


def junit_of_several(verifications: Sequence[Verification]) -> str:
    """A test suite for each profile, with a case for each check and for each error that kept checks from running."""
    root = Element("testsuites", name="envgen")
    taken: set[str] = set()
    for report, errors in verifications:
        _add_suite(root, _unique(report.profile, taken), report, errors)
    _count(root)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_suite(root: Element, title: str, report: Report, errors: Sequence[EnvgenError]) -> None:
    suite = _add(root, "testsuite", name=title)
    _add_properties(suite, report)
    group = f"envgen.{title.replace('.', '_')}"  # Jenkins takes a dot in a class for a package's
    taken: set[str] = set()

    def case(name: str, seconds: float = 0) -> Element:
        return _add(suite, "testcase", classname=group, name=_unique(name, taken), time=f"{seconds:.3f}")

    # Jenkins fails a report with no test in it, so a profile with no checks gets one that is skipped.
    nothing = CheckResult(name="checks", status="skipped", reason="nothing was verified: no check was run")
    for check in report.checks if report.own_checks or errors else (*report.checks, nothing):
        element = case(check_title(check.name, check.device), check.seconds)
        if check.status == "failed":
            _add(element, "failure", _failure(check, report.profile), message=check.reason)
        elif check.status == "skipped":
            _add(element, "skipped", message=check.reason)
        elif check.metrics:
            _add(element, "system-out", json.dumps(check.metrics, ensure_ascii=False))
        # CI tools list cases, and cut a long message short.
        for subject, messages in messages_by_subject(check).items():
            _add(case(f"{check.name}: {subject}"), "failure", "\n".join(messages), message=messages[0])
    for error in errors:
        _add(case("envgen verify"), "error", str(error), message=error.cause, type=type(error).__name__)
    _count(suite)
    suite.set("skipped", str(len(suite.findall("testcase/skipped"))))


def _unique(name: str, taken: set[str]) -> str:
    """`name`, with a number if it is taken. GitLab keeps only one of the cases that share a class and a name."""
    unique = name
    number = 1
    while unique in taken:
        number += 1
        unique = f"{name} ({number})"
    taken.add(unique)
    return unique


def _count(element: Element) -> None:
    """Give it the totals of the cases below it."""
    cases = element.findall(".//testcase")
    element.set("tests", str(len(cases)))
    element.set("failures", str(len(element.findall(".//failure"))))
    element.set("errors", str(len(element.findall(".//error"))))
    element.set("time", f"{sum(float(case.attrib['time']) for case in cases):.3f}")


def _add_properties(suite: Element, report: Report) -> None:
    properties = _add(suite, "properties")
    facts = {
        "envgen": __version__,
        "state": report.state,
        "image": report.image,
        "tag": report.tag,
        "checks_only": "true" if report.checks_only else None,
    }
    for name, value in facts.items():
        if value:
            _add(properties, "property", name=name, value=value)


def _failure(check: CheckResult, profile: str) -> str:
    """GitLab shows the text and not the message, so the text has the reason too."""
    finding = check_diagnosis(check, profile)
    advice = f"likely cause: {finding.cause}\nfix: {finding.fix}" if finding else ""
    return "\n\n".join(filter(None, [check.reason, advice, check.output]))


def _add(parent: Element, tag: str, text: str = "", /, **attributes: str) -> Element:
    element = SubElement(parent, tag, {name: writable(value) for name, value in attributes.items()})
    element.text = writable(text) or None
    return element
