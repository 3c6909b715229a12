"""Writes a parsed web page as Markdown."""

import textwrap
from collections import Counter
from functools import partial
from typing import Any


def as_markdown(page: Any) -> str:
    from markdownify import MarkdownConverter

    converter: Any = MarkdownConverter(
        heading_style="ATX",
        strip=["img"],
        table_infer_header=True,
        escape_asterisks=False,
        escape_underscores=False,
    )
    # To number an item, markdownify would count all the earlier ones again.
    converter.convert_li = partial(_list_item, Counter())
    return str(converter.convert_soup(page)).strip()


def _list_item(counts: Counter[int], item: Any, text: str, parent_tags: Any) -> str:
    """`counts` has the number of items that each list has had so far."""
    marker, parent = "- ", item.parent
    if parent.name == "ol":
        start = str(parent.get("start"))
        first = int(start[:9]) if start.isdecimal() else 1
        marker = f"{first + counts[id(parent)]}. "
        counts[id(parent)] += 1
    if not text.strip():
        return ""
    return marker + textwrap.indent(text.strip(), " " * len(marker)).lstrip() + "\n"
