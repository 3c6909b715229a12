from typing import Any

LONGEST = {"title": 60, "blurb": 400}


def check(state: dict[str, Any]) -> dict[str, Any]:
    """The result joins the conversation, so the writers hear of the problems."""
    problems = [
        f"The {part} has {len(state[part])} characters; {most} are allowed."
        for part, most in LONGEST.items()
        if len(state[part]) > most
    ]
    return {"problems": problems, "result": " ".join(problems) or None}


def next_state(state: dict[str, Any]) -> str:
    return "writing" if state["problems"] else "END"
