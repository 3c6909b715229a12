"""Writes JUnit XML, for the verdicts of scenarios and for evaluations.

All text is made printable first, as XML cannot hold control characters.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..compiler.diagnostics.render import printable, render
from .suites import Suite, Verdict


@dataclass(frozen=True)
class JunitCase:
    name: str
    seconds: float | None = None
    outcome: Literal["passed", "failure", "error"] = "passed"
    # This says in one line why the case has not passed.
    message: str = ""
    details: str = ""


@dataclass(frozen=True)
class JunitSuite:
    name: str
    file: str
    cases: Sequence[JunitCase]


def junit_document(suites: Iterable[JunitSuite]) -> str:
    root = Element("testsuites", name="canvasc")
    root.extend([_suite_element(suite) for suite in suites])
    for total in ("tests", "failures", "errors"):
        root.set(total, str(sum(int(element.attrib[total]) for element in root)))
    indent(root)
    return tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def junit_xml(verdicts: Mapping[Suite, Sequence[Verdict]]) -> str:
    return junit_document(_scenarios(suite, own) for suite, own in verdicts.items())


def _scenarios(suite: Suite, verdicts: Sequence[Verdict]) -> JunitSuite:
    """A file with errors is reported as one test, called `reading`."""
    cases = []
    if suite.diagnostics:
        details = "\n".join(map(render, suite.diagnostics))
        message = suite.diagnostics[0].message
        cases.append(JunitCase("reading", None, "error", message, details))
    for verdict in verdicts:
        name, seconds = f"{verdict.case.name}[{verdict.runtime}]", verdict.seconds
        if verdict.faults:
            message = verdict.faults[0].mismatch.what
            cases.append(JunitCase(name, seconds, "failure", message, verdict.report))
        else:
            cases.append(JunitCase(name, seconds))
    return JunitSuite(suite.path.as_posix(), suite.path.as_posix(), cases)


def _suite_element(suite: JunitSuite) -> Element:
    name, file = printable(suite.name), printable(suite.file)
    outcomes = [case.outcome for case in suite.cases]
    element = Element(
        "testsuite",
        tests=str(len(outcomes)),
        failures=str(outcomes.count("failure")),
        errors=str(outcomes.count("error")),
        name=name,
        time=f"{sum(case.seconds or 0 for case in suite.cases):.3f}",
    )
    for case in suite.cases:
        child = SubElement(
            element, "testcase", classname=name, name=printable(case.name), file=file
        )
        if case.seconds is not None:
            child.set("time", f"{case.seconds:.3f}")
        details = "\n".join(map(printable, case.details.split("\n")))
        if case.outcome != "passed":
            message = printable(case.message)
            SubElement(child, case.outcome, message=message).text = details
        elif details:
            SubElement(child, "system-out").text = details
    return element
