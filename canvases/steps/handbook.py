import re

from google.adk.agents import Context

SECTIONS = {
    "Holidays": "Staff have 28 days of holiday a year, and part-time staff a share.",
    "Expenses": "Claim travel expenses within 60 days, with the receipts.",
    "Remote work": "Anyone may work from home on three days a week.",
}


def search_handbook(query: str) -> dict[str, str]:
    """The two sections of the staff handbook that best match the query's words."""
    wanted = _words(query)
    scores = {
        name: len(wanted & _words(f"{name} {text}")) for name, text in SECTIONS.items()
    }
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    return {name: SECTIONS[name] for name in best if scores[name]}


async def remember(callback_context: Context) -> None:
    await callback_context.add_session_to_memory()


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))
