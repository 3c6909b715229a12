"""The verdicts of `canvasc test` as JUnit XML."""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..compiler.diagnostics.render import printable, render
from .suites import Suite, Verdict


def junit_xml(verdicts: Mapping[Suite, Sequence[Verdict]]) -> str:
    """All text is made printable first, as XML cannot hold control characters."""
    root = Element("testsuites", name="canvasc")
    for suite, own in verdicts.items():
        file, errors = printable(suite.path.as_posix()), int(not suite.subject)
        counts = {
            "tests": len(own) + errors,
            "failures": sum(bool(v.faults) for v in own),
            "errors": errors,
        }
        seconds = sum(verdict.seconds for verdict in own)
        element = SubElement(
            root,
            "testsuite",
            {k: str(n) for k, n in counts.items()},
            name=file,
            time=f"{seconds:.3f}",
        )
        if errors:
            case = SubElement(
                element, "testcase", classname=file, name="reading", file=file
            )
            error = SubElement(
                case, "error", message=printable(suite.diagnostics[0].message)
            )
            error.text = "\n".join(map(render, suite.diagnostics))
        for verdict in own:
            name = printable(f"{verdict.case.name}[{verdict.runtime}]")
            case = SubElement(
                element,
                "testcase",
                classname=file,
                name=name,
                file=file,
                time=f"{verdict.seconds:.3f}",
            )
            for _, first in verdict.faults[:1]:
                SubElement(
                    case, "failure", message=printable(first.what)
                ).text = verdict.report
    for total in ("tests", "failures", "errors"):
        root.set(total, str(sum(int(element.attrib[total]) for element in root)))
    indent(root)
    return tostring(root, encoding="unicode", xml_declaration=True) + "\n"
