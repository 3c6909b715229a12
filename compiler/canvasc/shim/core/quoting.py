"""Marking another agent's words as data."""

# ADK's markers, so that a model is shown quoted replies in one form only.
_BEGIN = "<<<BEGIN_QUOTED_AGENT_CONTENT>>>"
_END = "<<<END_QUOTED_AGENT_CONTENT>>>"
_MARKERS = (
    _BEGIN,
    _END,
    "<<<BEGIN_SYSTEM_INSTRUCTION>>>",
    "<<<END_SYSTEM_INSTRUCTION>>>",
)


def quotation(author: str, text: str) -> str:
    # Without this, a reply could close its own quotation.
    for marker in _MARKERS:
        text = text.replace(marker, "<<<ELIDED_MARKER>>>")
    return f"[{author}] said:\n{_BEGIN}\n{text}\n{_END}"
