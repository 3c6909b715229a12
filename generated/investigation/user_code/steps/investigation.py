from typing import Any


def next_step(state: dict[str, Any]) -> str:
    wants_more = "further research needed" in state["analysis"].lower()
    return "research" if wants_more else "report"


def report(state: dict[str, Any], history: list[dict[str, Any]]) -> dict[str, Any]:
    """`findings` has only the last round's, and the conversation has them all."""
    findings = [said["content"] for said in history if said["node"] == "research"]
    sections = ["# Findings", *findings, "# Analysis", state["analysis"]]
    return {"result": "\n\n".join(sections)}
