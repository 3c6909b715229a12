"""Reads each format that needs a library. Headings, lists and tables become Markdown."""

import datetime
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from ..core.errors import Unusable
from .markdown import as_markdown

ENCRYPTED = "it is encrypted: save a copy that has no password"
# A small file can hold far more than its size, so these bound the work on it.
MAX_PDF_CONTENT_BYTES = 100_000_000
MAX_CHARACTERS = 50_000_000
MAX_TAGS = 1_000_000

# A font that does not say which letters its shapes are gives these characters.
_NOT_A_LETTER = re.compile(r"[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")


def too_large(limit: int) -> Unusable:
    return Unusable(f"it unpacks to more than the limit of {limit // 1_000_000} MB")


def check_tags(count: int, limit: int) -> None:
    if count > limit:
        raise Unusable(f"it unpacks to more than the limit of {limit:,} tags")


def pdf_text(data: bytes) -> str:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError, LimitReachedError

    try:
        pages = list(PdfReader(io.BytesIO(data)).pages)
        _check_contents(pages)
        texts = [page.extract_text().strip() for page in pages]
    except FileNotDecryptedError:
        raise Unusable(ENCRYPTED) from None
    except LimitReachedError as error:
        raise Unusable(f"it unpacks to more than the limit ({error})") from None
    text = "".join(texts)
    if not text:
        raise Unusable(
            "it has no text, and may be a scan: "
            "run OCR on it, or give it to a model with `attach`"
        )
    if len(_NOT_A_LETTER.findall(text)) > len(text) / 4:
        raise Unusable(
            "its fonts do not say which letters they draw, so it has no text to copy: "
            "run OCR on it, or give it to a model with `attach`"
        )
    for index, page in enumerate(pages):
        if not texts[index] and "/XObject" in (_entry(page, "/Resources") or ()):
            texts[index] = f"[Page {index + 1} has no text, and may be a scan.]"
    return "\n\n".join(filter(None, texts))


def _check_contents(pages: list[Any]) -> None:
    """Refuses too much content, and damage, of which pypdf would make garbled text."""
    from pypdf.generic import StreamObject

    size = 0
    for number, page in enumerate(pages, 1):
        contents = _entry(page, "/Contents")
        for item in contents if isinstance(contents, list) else [contents]:
            stream = item and item.get_object()
            if not isinstance(stream, StreamObject):
                continue
            size += len(stream.get_data())
            if size > MAX_PDF_CONTENT_BYTES:
                raise too_large(MAX_PDF_CONTENT_BYTES)
            if _entry(stream, "/Filter") in ("/FlateDecode", ["/FlateDecode"]):
                # The base class gives the bytes as they are in the file.
                packed = StreamObject.get_data(stream)
                try:
                    zlib.decompressobj().decompress(packed, MAX_PDF_CONTENT_BYTES)
                except zlib.error:
                    raise Unusable(
                        f"it is corrupt (page {number} is damaged)"
                    ) from None


def _entry(dictionary: Any, key: str) -> Any:
    """Returns an entry of a PDF's dictionary, which may be a reference to its value."""
    value = dictionary.get(key)
    return None if value is None else value.get_object()


def encoding_declared_in(html: bytes) -> str | None:
    from bs4.dammit import EncodingDetector

    return EncodingDetector.find_declared_encoding(html, is_html=True)


def html_text(html: str) -> str:
    from bs4 import BeautifulSoup

    check_tags(html.count("<"), MAX_TAGS)
    # Python's own parser would nest the items of a list whose end tags are left out.
    page = BeautifulSoup(html, "lxml")
    spans = (str(cell["colspan"]) for cell in page.find_all(colspan=True))
    # Markdown has a cell for each column that a cell spans.
    check_tags(sum(int(span[:4]) for span in spans if span.isdecimal()), MAX_TAGS)
    try:
        return as_markdown(page)
    except RecursionError:
        raise Unusable("its tags are nested too deeply") from None


def word_text(data: bytes) -> str:
    import mammoth  # type: ignore[import-untyped]

    converted = mammoth.convert_to_html(
        io.BytesIO(data), convert_image=lambda image: []
    )
    return html_text(converted.value)


def excel_text(data: bytes) -> str:
    from openpyxl import load_workbook  # type: ignore[import-untyped]

    results = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    formulas = load_workbook(io.BytesIO(data), read_only=True)
    sections, size = [], 0
    for sheet in results.worksheets:
        rows = []
        for values in _rows_of(sheet, formulas[sheet.title]):
            cells = [cell_text(value) for value in values]
            # One long text may be in every cell, and is in the file only once.
            size += len(cells) + sum(map(len, cells))
            if size > MAX_CHARACTERS:
                raise too_large(MAX_CHARACTERS)
            rows.append(cells)
        if table := _table(rows):
            sections.append(f"## {sheet.title}\n\n{table}")
    return "\n\n".join(sections)


def _rows_of(results: Any, formulas: Any) -> Iterator[list[Any]]:
    """Yields each row's values. A formula that was saved with no result stands for itself."""
    # The size that a sheet claims to have is often wrong.
    results.reset_dimensions()
    formulas.reset_dimensions()
    for cells, written in zip(results.rows, formulas.values, strict=True):
        yield [
            formula if cell.value is None and cell.data_type == "n" else cell.value
            for cell, formula in zip(cells, written, strict=True)
        ]


def cell_text(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        # Excel shows 15 digits, and keeps rounding errors beyond them.
        return f"{value:.15g}"
    return "" if value is None else str(value)


def powerpoint_text(data: bytes) -> str:
    from pptx import Presentation

    sections = []
    for number, slide in enumerate(Presentation(io.BytesIO(data)).slides, 1):
        texts = list(_shape_texts(slide.shapes))
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes and notes.text.strip():
            texts.append(f"Notes: {notes.text}")
        if body := "\n\n".join(text for text in texts if text.strip()):
            sections.append(f"## Slide {number}\n\n{body}")
    # PowerPoint breaks a line within a paragraph with a vertical tab.
    return "\n\n".join(sections).replace("\v", "\n")


def _shape_texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            yield _table([cell.text for cell in row.cells] for row in shape.table.rows)
        else:
            yield from _shape_texts(getattr(shape, "shapes", ()))


def _table(rows: Iterable[list[str]]) -> str:
    """Returns the rows that have any text as a Markdown table."""
    filled = []
    for row in rows:
        cells = [" ".join(cell.split()).replace("|", "\\|") for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            filled.append(cells)
    if not filled:
        return ""
    width = max(map(len, filled))
    header = filled[0] + [""] * (width - len(filled[0]))
    lines = [header, ["---"] * width, *filled[1:]]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
