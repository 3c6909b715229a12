"""Renders the rules' documentation, for `canvasc explain` and for docs/reference/diagnostics.md."""

from difflib import ndiff

from .advice import ADVICE
from .checking import advice_for, check_canvas
from .diagnostics.render import render
from .rules import RULES
from .rules.rule import Rule

ALL_RULES = (*RULES, *ADVICE)


def summary(rule: Rule) -> str:
    """Returns the first line of the rule's explanation."""
    return (rule.explanation or "").partition("\n")[0]


def reference() -> str:
    """Returns the text of docs/reference/diagnostics.md."""
    rows = (
        f"| [{rule.code}](#{rule.code.lower()}) | {rule.severity} | {summary(rule)} |\n"
        for rule in ALL_RULES
    )
    return (
        "# Diagnostics\n\n"
        "<!-- Generated from compiler/canvasc/compiler/rules by `make update`. -->\n\n"
        "`canvasc explain CODE` prints one of these. Errors stop a build; warnings\n"
        "fail only `canvasc check --strict`; advice fails nothing.\n\n"
        "| Code | Severity | When |\n| --- | --- | --- |\n"
        + "\n".join(["".join(rows), *map(explain, ALL_RULES)])
    )


def explain(rule: Rule) -> str:
    """Returns a rule's page in Markdown, with the message that its example really gets."""
    name = "example.json"
    found, analysis = check_canvas(rule.example.encode(), name, rule.read_beside)
    if analysis and rule in ADVICE:
        found = advice_for(analysis, name)
    message = "\n".join(map(render, found))
    lines = ndiff(
        rule.example.splitlines(), rule.example.replace(*rule.fix).splitlines()
    )
    diff = "\n".join(line for line in lines if line[0] in "+-")
    files = "".join(
        f"```python\n# {path}\n{text}```\n\n" for path, text in rule.files.items()
    )
    return (
        f"## {rule.code}\n\n"
        f"*{rule.severity.capitalize()}.* {(rule.explanation or '').strip()}\n\n"
        f"```json\n{rule.example}```\n\n{files}"
        f"```text\n{message}```\n\n"
        f"To fix it:\n\n```diff\n{diff}\n```\n"
    )
