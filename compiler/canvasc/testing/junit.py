"""Writes the verdicts of scenarios as JUnit XML.

All text is made printable first, as XML cannot hold control characters.
"""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..compiler.diagnostics.render import printable, render
from .suites import Suite, Verdict


def junit_xml(verdicts: Mapping[Suite, Sequence[Verdict]]) -> str:
    root = Element("testsuites", name="canvasc")
    root.extend([_suite_element(suite, own) for suite, own in verdicts.items()])
    for total in ("tests", "failures", "errors"):
        root.set(total, str(sum(int(element.attrib[total]) for element in root)))
    indent(root)
    return tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _suite_element(suite: Suite, verdicts: Sequence[Verdict]) -> Element:
    """A file with errors is reported as one test, called `reading`."""
    file, errors = printable(suite.path.as_posix()), 1 if suite.diagnostics else 0
    element = Element(
        "testsuite",
        tests=str(len(verdicts) + errors),
        failures=str(sum(1 for verdict in verdicts if verdict.faults)),
        errors=str(errors),
        name=file,
        time=f"{sum(verdict.seconds for verdict in verdicts):.3f}",
    )
    if suite.diagnostics:
        case = SubElement(
            element, "testcase", classname=file, name="reading", file=file
        )
        error = SubElement(
            case, "error", message=printable(suite.diagnostics[0].message)
        )
        error.text = "\n".join(map(render, suite.diagnostics))
    for verdict in verdicts:
        name = printable(f"{verdict.case.name}[{verdict.runtime}]")
        case = SubElement(element, "testcase", classname=file, name=name, file=file)
        case.set("time", f"{verdict.seconds:.3f}")
        if verdict.faults:
            message = printable(verdict.faults[0].mismatch.what)
            SubElement(case, "failure", message=message).text = verdict.report
    return element
