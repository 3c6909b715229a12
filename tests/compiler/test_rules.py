"""Runs each rule's example, and compares the documented messages with the real ones."""

import pytest

from canvasc.compiler.diagnostics import Code
from canvasc.compiler.diagnostics.render import render
from canvasc.compiler.explain import ALL_RULES, reference
from canvasc.compiler.rules import RULES

from ..support.canvases import PROJECT, codes, compiled, diagnostics

FAULTY = PROJECT / "tests" / "faulty"
each_rule = pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.code.value)


def test_every_code_has_a_rule():
    assert [rule.code for rule in ALL_RULES] == list(Code)


@each_rule
def test_a_rules_example_gets_only_that_diagnostic(rule):
    (found,) = diagnostics(rule.example.encode(), rule.files)
    assert found.code == rule.code
    assert found.severity in rule.severity
    assert found.hint


@each_rule
def test_a_rules_fix_makes_its_example_compile(rule):
    fixed = rule.example.replace(*rule.fix).encode()
    assert codes(fixed, rule.files) == []
    assert "root_agent" in compiled(fixed, rule.files).files["agent.py"]


def test_the_reference_is_what_the_rules_say(matches_file):
    matches_file(reference(), PROJECT / "docs/reference/diagnostics.md")


@pytest.mark.parametrize(
    "path", sorted(FAULTY.glob("*.json")), ids=lambda path: path.stem
)
def test_a_faulty_canvas_gets_the_message_beside_it(path, matches_file):
    steps = {step.name: step.read_bytes() for step in FAULTY.glob("*.py")}
    found = diagnostics(path.read_bytes(), steps)
    assert found
    matches_file("\n".join(map(render, found)), path.with_suffix(".txt"))
