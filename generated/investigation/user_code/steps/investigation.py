from typing import Any


def next_step(state: dict[str, Any]) -> str:
    wants_more = "further research needed" in state["analysis"].lower()
    return "research" if wants_more else "report"


def report(state: dict[str, Any]) -> dict[str, Any]:
    sections = ["# Findings", state["findings"], "# Analysis", state["analysis"]]
    return {"result": "\n\n".join(sections)}
