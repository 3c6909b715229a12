"""These steps give the results of tools the shape that they have in Dify."""

import json
from typing import Any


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


def json_objects(text: str) -> list[dict[str, Any]]:
    """Returns the objects in a tool's text, which has one, a list of them, or none."""
    try:
        data = json.loads(text)
    except ValueError:
        data = None
    items = data if isinstance(data, list) else [data]
    objects = [item for item in items if isinstance(item, dict)]
    return objects or [{"data": []}]
