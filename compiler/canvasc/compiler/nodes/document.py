"""A `document` node turns a file into text."""

from typing import Annotated

from pydantic import Field

from ..ir.schemas import TEXT, Collection, Either
from .config import Config
from .field_types import Expression, Mark
from .spec import NodeSpec

_HTML = ("lxml>=5", "markdownify>=1.2")
# These libraries read each format. Any other file is read as plain text, and needs none.
LIBRARIES_BY_EXTENSION = {
    ".docx": ("mammoth>=1.11", *_HTML),
    ".htm": _HTML,
    ".html": _HTML,
    ".pdf": ("pypdf[crypto]>=7.4",),
    ".pptx": ("python-pptx>=1.0",),
    ".xhtml": _HTML,
    ".xlsm": ("defusedxml>=0.7", "openpyxl>=3.1"),
    ".xlsx": ("defusedxml>=0.7", "openpyxl>=3.1"),
}
DOCUMENT_LIBRARIES = tuple(
    sorted({line for lines in LIBRARIES_BY_EXTENSION.values() for line in lines})
)


class DocumentConfig(Config):
    """The text of a file: plain text, Markdown, HTML, CSV, PDF, Word, Excel or PowerPoint."""

    file: Annotated[Expression, Mark.REQUIRED] = Field(
        "", description="A file or a list of files, such as `user_files`."
    )
    output_key: str = Field(
        "", description="The key that gets the text, or the list of texts."
    )


DOCUMENT = NodeSpec(
    "document",
    DocumentConfig,
    "Reads the text of a file.",
    output=Either((TEXT, Collection("array", TEXT))),
    voice="exact",
    effect="local",
    runs="nodes.document:DocumentAgent",
    requires=DOCUMENT_LIBRARIES,
)
