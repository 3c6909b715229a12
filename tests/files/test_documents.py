"""A document gives its text, or fails with its name and the cause."""

import asyncio
import datetime
import io
import re
import sys
import threading
import tomllib

import pytest
from pypdf import PdfWriter

from canvasc.compiler.nodes.document import DOCUMENT_LIBRARIES
from canvasc.shim.files import documents, formats
from canvasc.shim.files.documents import UnreadableDocument, document_text

from ..support.canvases import PROJECT
from ..support.documents import PNG, excel, pdf, powerpoint, word, zipped

TEXT = "Café 東京\nTotal: 5 €\n"
OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(64)


def encrypted(password):
    writer, buffer = PdfWriter(clone_from=io.BytesIO(pdf("Hidden"))), io.BytesIO()
    writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_plain_text_is_the_same_however_it_was_saved(encoding, line_end):
    data = TEXT.replace("\n", line_end).encode(encoding)
    assert document_text(data, "a.csv") == TEXT


def test_each_format_keeps_its_structure():
    page = b"<meta charset=cp1252><style>p{}</style><h1>Caf\xe9</h1><li>a_b<script>x</script>"
    assert document_text(page, "a.HTML") == "# Café\n\n- a_b"
    assert document_text(pdf("One €", "Two"), "a.pdf") == "One €\n\nTwo"
    table = "| Item | Price |\n| --- | --- |\n| Tea | 3 |"
    letter = word("東京", table=[["Item", "Price"], ["Tea", "3"]])
    assert document_text(letter, "a.docx") == f"東京\n\n{table}"
    rows = [["Item", "Price"], [], ["Tea", 3.0], [datetime.date(2026, 1, 2), 0.1 + 0.2]]
    book = document_text(excel(Sales=rows, Empty=[]), "a.xlsx")
    assert book == f"## Sales\n\n{table}\n| 2026-01-02 | 0.3 |"
    slides = document_text(powerpoint("Plan", "Smile"), "a.pptx")
    assert slides == "## Slide 1\n\nPlan\n\nNotes: Smile"


def test_nothing_is_left_out_without_a_word():
    assert document_text(excel(S=[[2, "=A1*2"]]), "a.xlsx").count("| 2 | =A1*2 |") == 1
    with_images = pdf("One", b"").replace(b"/MediaBox[0 0 612 792]", b" " * 22)
    with_images = re.sub(
        rb" {22}(.*?)/Font", rb"\1/XObject<</I 3 0 R>>  /Font", with_images
    )
    note = "[Page 2 has no text, and may be a scan.]"
    assert document_text(with_images, "a.pdf") == f"One\n\n{note}"
    items = document_text(b"<ol start=3>" + b"<li>a" * 1500, "a.html")
    assert items.startswith("3. a\n4. a") and items.endswith("\n1502. a")


def test_the_content_counts_for_more_than_the_name():
    assert document_text(pdf("One"), "upload") == "One"
    assert document_text(word("One"), "a.pdf") == "One"


def test_a_pdf_that_opens_with_no_password_is_read():
    assert document_text(encrypted(""), "a.pdf") == "Hidden"


def damaged_pdf():
    data = pdf("One", "Two words here, and more and more of them")
    inside_page_two = data.rindex(b"FlateDecode") + 50
    return data[:inside_page_two] + b"\xff" * 8 + data[inside_page_two + 8 :]


UNREADABLE = {
    "empty.txt": (b"", "it is empty"),
    "blank.txt": (b" \n", "it has no text"),
    "latin.csv": ("a\nCafé".encode("cp1252"), "line 2 is not in the encoding UTF-8"),
    "nul.txt": (
        b"Text\nwith\0",
        "its format is not plain text: line 2 has the control",
    ),
    "photo.png": (PNG, "its format is not"),
    "archive.zip": (zipped({"a.txt": "a"}), "its format is not"),
    "letter.rtf": (b"{\\rtf1 Hi}", "its format is not"),
    "text.pdf": (b"Not found", "it is corrupt"),
    "cut.pdf": (pdf("One")[:200], "it is corrupt"),
    "damaged.pdf": (damaged_pdf(), r"it is corrupt \(page 2 is damaged"),
    "wide.html": (b"<td colspan=1000>a" * 1001, "it unpacks to more than the limit"),
    "tags.docx": (word("<a/>" * 1_000_000), "it unpacks to more than the limit"),
    "cut.docx": (word("One")[:-30], "it is corrupt"),
    "scan.pdf": (pdf(b"0 0 9 9 re f"), "it has no text, and may be a scan"),
    "locked.pdf": (encrypted("secret"), "it is encrypted"),
    "locked.docx": (OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "it is encr"),
    "old.doc": (OLD_OFFICE, "it is in Office's format from before 2007"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_document_is_named_with_the_cause(name):
    data, cause = UNREADABLE[name]
    with pytest.raises(UnreadableDocument, match=f"^cannot read '{name}': {cause}"):
        document_text(data, name)


def test_a_document_that_unpacks_to_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(documents, "MAX_UNPACKED_BYTES", 1_000_000)
    monkeypatch.setattr(formats, "MAX_PDF_CONTENT_BYTES", 1_000_000)
    monkeypatch.setattr(formats, "MAX_CHARACTERS", 1_000_000)
    repeated_text = excel(Sheet=[["a" * 30_000]] * 20 + [[None] * 9999 + ["b"]] * 50)
    for data in (word("a" * 1_000_001), pdf(*[b" " * 600_000] * 2), repeated_text):
        with pytest.raises(UnreadableDocument, match="more than the limit of 1 MB"):
            document_text(data, "bomb")


def test_a_missing_library_is_named_with_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdf", None)
    with pytest.raises(UnreadableDocument, match=r"`pypdf`.*'canvasc\[documents\]'"):
        document_text(pdf("One"), "a.pdf")


def test_the_extra_has_what_a_package_requires():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    assert tuple(project["optional-dependencies"]["documents"]) == DOCUMENT_LIBRARIES


def test_converting_leaves_the_event_loop_free(monkeypatch):
    loop_has_run = threading.Event()
    monkeypatch.setattr(formats, "pdf_text", lambda data: str(loop_has_run.wait(30)))

    async def convert():
        asyncio.get_running_loop().call_soon(loop_has_run.set)
        return await documents.document_text_in_thread(pdf("One"), "a.pdf")

    assert asyncio.run(convert()) == "True"
