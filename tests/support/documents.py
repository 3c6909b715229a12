"""Makes small documents of each format, and the parts in which a user uploads them."""

import io
import zipfile
import zlib

from google.genai.types import Blob, Part

from canvasc.shim.files.objects import type_of

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(32))
_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def upload(name, data):
    return Part(inline_data=Blob(data=data, mime_type=type_of(name), display_name=name))


def pdf(*pages, padding=b""):
    """Each page is a line of text, or the bytes of its content stream."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>".encode(),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for page in pages:
        if isinstance(page, str):
            page = b"BT /F 12 Tf 72 720 Td (%b) Tj ET" % page.encode("cp1252")
        packed = zlib.compress(page)
        objects += [
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents %d 0 R"
            b"/Resources<</Font<</F 3 0 R>>>>>>" % (len(objects) + 2),
            _stream(packed, b"/Filter/FlateDecode"),
        ]
    objects.append(_stream(padding))
    data, table = bytearray(b"%PDF-1.4\n"), b"0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    size = len(objects) + 1
    trailer = b"trailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n" % (size, len(data))
    return bytes(data) + b"xref\n0 %d\n%b%b%%%%EOF\n" % (size, table, trailer)


def _stream(data, fields=b""):
    return b"<</Length %d%b>>\nstream\n%b\nendstream" % (len(data), fields, data)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def word(*paragraphs, table=()):
    def paragraph(text):
        return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"

    body = "".join(map(paragraph, paragraphs))
    if table:
        rows = ("".join(f"<w:tc>{paragraph(c)}</w:tc>" for c in row) for row in table)
        body += f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"
    text = f'<w:document xmlns:w="{_WORD}"><w:body>{body}</w:body></w:document>'
    return zipped({"word/document.xml": text})


def excel(**sheets):
    from openpyxl import Workbook

    workbook, buffer = Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(buffer)
    return buffer.getvalue()


def powerpoint(title, notes):
    from pptx import Presentation

    slides, buffer = Presentation(), io.BytesIO()
    slide = slides.slides.add_slide(slides.slide_layouts[0])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = title, notes
    slides.save(buffer)
    return buffer.getvalue()
