"""Reads each format that needs a library. Headings, lists and tables become Markdown."""

import datetime
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..core.errors import Unusable

ENCRYPTED = "it is encrypted: save a copy that has no password"
# A small file can hold far more than its size, so these bound the work on it.
MAX_PDF_CONTENT_BYTES = 100_000_000
MAX_CHARACTERS = 50_000_000

# A font that does not say which letters its shapes are gives these characters.
_NOT_A_LETTER = re.compile(r"[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")


def too_large(limit: int) -> Unusable:
    return Unusable(f"it unpacks to more than the limit of {limit // 1_000_000} MB")


def pdf_text(data: bytes) -> str:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError, LimitReachedError

    try:
        pages = list(PdfReader(io.BytesIO(data)).pages)
        _check_unpacked_size(pages)
        texts = [page.extract_text().strip() for page in pages]
    except FileNotDecryptedError:
        raise Unusable(ENCRYPTED) from None
    except LimitReachedError as error:
        raise Unusable(f"it unpacks to more than the limit ({error})") from None
    text = "\n\n".join(filter(None, texts))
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
    return text


def _check_unpacked_size(pages: list[Any]) -> None:
    size = 0
    for page in pages:
        contents = page.get_contents()
        size += 0 if contents is None else len(contents.get_data())
        if size > MAX_PDF_CONTENT_BYTES:
            raise too_large(MAX_PDF_CONTENT_BYTES)


def encoding_declared_in(html: bytes) -> str | None:
    from bs4.dammit import EncodingDetector

    return EncodingDetector.find_declared_encoding(html, is_html=True)


def html_text(html: str) -> str:
    from markdownify import markdownify

    text = markdownify(
        html,
        heading_style="ATX",
        bullets="-",
        strip=["img"],
        table_infer_header=True,
        escape_asterisks=False,
        escape_underscores=False,
    )
    return text.strip()


def word_text(data: bytes) -> str:
    import mammoth

    converted = mammoth.convert_to_html(
        io.BytesIO(data), convert_image=lambda image: []
    )
    return html_text(converted.value)


def excel_text(data: bytes) -> str:
    from openpyxl import load_workbook

    workbook = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    sections, size = [], 0
    for sheet in workbook.worksheets:
        # The size that a sheet claims to have is often wrong.
        sheet.reset_dimensions()
        rows = []
        for values in sheet.iter_rows(values_only=True):
            cells = [_cell_text(value) for value in values]
            # One long text may be in every cell, and is in the file only once.
            size += len(cells) + sum(map(len, cells))
            if size > MAX_CHARACTERS:
                raise too_large(MAX_CHARACTERS)
            rows.append(cells)
        if table := _table(rows):
            sections.append(f"## {sheet.title}\n\n{table}")
    return "\n\n".join(sections)


def _cell_text(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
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
