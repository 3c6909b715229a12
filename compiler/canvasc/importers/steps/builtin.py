"""These steps do what several sources have built in. They are copied into a helpers file."""

import time
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

TIME_FORMAT = "%Y-%m-%d %H:%M:%S"


def current_time(format: str = TIME_FORMAT, timezone: str = "UTC") -> str:
    """Returns the current time in a time zone, in a format of `strftime`."""
    try:
        zone = UTC if timezone == "UTC" else ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError):
        return f"Invalid timezone: {timezone}"
    return datetime.now(zone).strftime(format or TIME_FORMAT)


def page_text(status: int, content_type: str, body: str, document: str) -> str:
    """Returns a fetched page's title and main text. `document` is the text of a PDF."""
    from bs4 import BeautifulSoup

    if status != 200:
        return f"URL returned status code {status}."
    if "html" not in content_type:
        return document or body or f"Unsupported content-type [{content_type}] of URL."
    page = BeautifulSoup(body, "html.parser")
    title = page.title.get_text().strip() if page.title else ""
    for clutter in page(
        ["script", "style", "title", "nav", "footer", "aside", "noscript"]
    ):
        clutter.extract()
    main = page.main or page
    for block in main(["p", "div", "br", "li", "tr", "pre", "h1", "h2", "h3", "h4"]):
        block.insert(0, "\n")
        block.append("\n")
    for cell in main(["td", "th"]):
        cell.append(" ")
    lines = (" ".join(line.split()) for line in main.get_text().splitlines())
    text = "\n".join(line for line in lines if line)
    return f"TITLE: {title}\nTEXT:\n\n{text}"


def page_text_arguments(response: str, document: str = "''") -> dict[str, str]:
    """Returns the `arguments` of `page_text`, given the key of an `http` node's response."""
    return {
        "status": f"{response}.status",
        "content_type": f"first({response}.headers['content-type'], '')",
        "body": f"{response}.text",
        "document": document,
    }


def run_details(ctx: Any) -> dict[str, Any]:
    """Says whose run this is. ADK passes the node's context as `ctx`."""
    return {
        "user_id": ctx.user_id,
        "conversation_id": ctx.session.id,
        "workflow_run_id": ctx.invocation_id,
        "timestamp": int(time.time()),
    }
