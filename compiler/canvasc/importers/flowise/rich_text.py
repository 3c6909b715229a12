"""Turns the HTML that Flowise's editor saves into the Markdown that its models are sent.

Flowise does this with Turndown's default rules, less its escaping. Python's converters lay
lists and breaks out in other ways, which would change every prompt.
"""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

# Later versions of the editor save Markdown, which may have tags of the prompt's own.
_HTML = re.compile(r"\s*<(p|div|h[1-6]|ul|ol|blockquote|pre|table)\b", re.IGNORECASE)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = (
    *("p", "div", "ul", "ol", "li", "blockquote", "pre", "hr", *_HEADINGS),
    *("table", "thead", "tbody", "tr", "td", "th"),
)
_MARKS = {"strong": "**", "b": "**", "em": "_", "i": "_", "code": "`"}
_MAX_DEPTH = 100


def is_html(text: str) -> bool:
    return bool(_HTML.match(text))


def as_markdown(text: str) -> str:
    if not is_html(text):
        return text
    parser = _Parser()
    parser.feed(text)
    parser.close()
    return _content_of(parser.open[0]).lstrip("\t\r\n").rstrip()


@dataclass(eq=False)
class _Element:
    tag: str
    attributes: dict[str, str | None] = field(default_factory=dict)
    children: list["_Element"] = field(default_factory=list)
    # Only a piece of text, whose tag is "", has this.
    text: str = ""


class _Parser(HTMLParser):
    """Builds the tree, and collapses white space as a browser does."""

    def __init__(self) -> None:
        super().__init__()
        self.open = [_Element("root")]
        # This is the latest text on the current line.
        self._latest: _Element | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._end_line_at(tag)
        element = _Element(tag, dict(attrs))
        self.open[-1].children.append(element)
        if tag not in ("br", "hr", "img") and len(self.open) < _MAX_DEPTH:
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        self._end_line_at(tag)
        for depth in range(len(self.open) - 1, 0, -1):
            if self.open[depth].tag == tag:
                del self.open[depth:]
                break

    def handle_data(self, data: str) -> None:
        piece = _Element("", text=data)
        if all(element.tag != "pre" for element in self.open):
            piece.text = re.sub(r"[ \t\r\n]+", " ", data)
            if not self._latest or self._latest.text.endswith(" "):
                piece.text = piece.text.removeprefix(" ")
            if not piece.text:
                return
            self._latest = piece
        self.open[-1].children.append(piece)

    def _end_line_at(self, tag: str) -> None:
        if self._latest and (tag in _BLOCKS or tag == "br"):
            self._latest.text = self._latest.text.removesuffix(" ")
            self._latest = None


def _content_of(parent: _Element) -> str:
    """Joins the children, with at most one blank line between two of them."""
    pieces, breaks, number = [], 0, 0
    for child in parent.children:
        text = _written(child, parent, number)
        number += child.tag == "li"
        body = text.strip("\n")
        breaks = min(2, max(breaks, len(text) - len(text.lstrip("\n"))))
        if body:
            pieces += ["\n" * breaks, body]
            breaks = len(text) - len(text.rstrip("\n"))
    return "".join(pieces) + "\n" * breaks


def _written(element: _Element, parent: _Element, number: int) -> str:
    tag = element.tag
    if not tag:
        return element.text
    if tag == "br":
        return "  \n"
    if tag == "hr":
        return "\n\n* * *\n\n"
    if tag == "pre":
        return "\n\n    " + _text_of(element).replace("\n", "\n    ") + "\n\n"
    content = _content_of(element)
    if tag not in _BLOCKS:
        return _inline(element, content)
    is_last = parent.children[-1] is element
    if tag == "li":
        return _list_item(content, parent, number) + ("" if is_last else "\n")
    if tag in ("ul", "ol") and parent.tag == "li" and is_last:
        return "\n" + content
    if not content.strip():
        return "\n\n"
    if tag in ("h1", "h2"):
        content += "\n" + ("=" if tag == "h1" else "-") * len(content)
    elif tag in _HEADINGS:
        content = f"{'#' * int(tag[1])} {content}"
    elif tag == "blockquote":
        content = "> " + content.strip("\n").replace("\n", "\n> ")
    return f"\n\n{content}\n\n"


def _inline(element: _Element, content: str) -> str:
    """Keeps the spaces at the ends outside the marks."""
    if not (words := content.strip()):
        return content
    if element.tag == "a" and (address := element.attributes.get("href")):
        return content.replace(words, f"[{words}]({address})", 1)
    mark = _MARKS.get(element.tag, "")
    return content.replace(words, f"{mark}{words}{mark}", 1)


def _list_item(content: str, parent: _Element, number: int) -> str:
    start = parent.attributes.get("start") or ""
    number += int(start) if re.fullmatch("[0-9]{1,9}", start) else 1
    bullet = f"{number}.  " if parent.tag == "ol" else "*   "
    body = content.strip("\n") + ("\n" if content.endswith("\n") else "")
    return bullet + body.replace("\n", "\n    ")


def _text_of(element: _Element) -> str:
    return element.text + "".join(map(_text_of, element.children))
