"""Reads what a canvas's `knowledge` names: its documents, and its retrievers' Python."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ..canvas.document import KnowledgeSpec
from ..canvas.model import Canvas, LocatedName, Node
from ..diagnostics import Code, Diagnostic, JsonPath, Location, Report, code_span
from ..nodes.document import LIBRARIES_BY_EXTENSION
from ..nodes.retrieve import RetrieveConfig
from ..syntax.refs import Ref
from ..syntax.tools import tools_of
from ..user_code.modules import UserCode
from .fields import load_ref

_OFFICE = (".docx", ".xlsx", ".xlsm", ".pptx")
_HTML = (".html", ".htm", ".xhtml")
_ZIP = b"PK\x03\x04"
# One pattern may match a whole folder of pictures, and a few of them make the point.
_MOST_FAULTS_OF_A_PATTERN = 5
_LEAVE_OUT = "or narrow the pattern so that it is left out, as in `docs/**/*.md`"


@dataclass
class Knowledge:
    """This is one entry of `knowledge`, with the files that it names."""

    spec: KnowledgeSpec
    retriever: Ref | None = None
    # This has each document's bytes by its source, which is its path from the canvas.
    documents: dict[str, bytes] = field(default_factory=dict)
    # These libraries read the documents that are not plain text.
    libraries: set[str] = field(default_factory=set)
    # These folders have yet to be filled. Each is given by the path of its pattern.
    empty_folders: dict[JsonPath, str] = field(default_factory=dict)


def read_knowledge(
    canvas: Canvas, user_code: UserCode, folder: str, report: Report
) -> dict[str, Knowledge]:
    bases = {}
    for name, spec in canvas.knowledge.items():
        base = bases[name] = Knowledge(spec)
        if spec.retriever:
            path: JsonPath = ("knowledge", name, "retriever")
            base.retriever, _ = load_ref(
                spec.retriever, path, "retriever", user_code, folder, report
            )
        for index, pattern in enumerate(spec.files):
            path = ("knowledge", name, "files", index)
            if empty := user_code.data.empty_folder_of(pattern, folder):
                base.empty_folders[path] = empty
                continue
            files = user_code.data.read(pattern, folder, path, report)
            faults = list(_add_documents(base, files, folder, Location(path)))
            report.extend(faults[:_MOST_FAULTS_OF_A_PATTERN])
    return bases


def bases_named_by(node: Node) -> list[LocatedName]:
    """Returns the bases that a `retrieve` node searches, or that a model has as tools."""
    if isinstance(node.config, RetrieveConfig):
        names = enumerate(node.config.bases)
        return [LocatedName(name, node.field("from", index)) for index, name in names]
    tools = (tool for tool in tools_of(node) if tool.kind == "knowledge")
    return [LocatedName(tool.name, tool.path) for tool in tools]


def _add_documents(
    base: Knowledge, files: dict[str, bytes], folder: str, location: Location
) -> Iterator[Diagnostic]:
    """Adds the files that may be readable, and yields a diagnostic for each other one."""
    errors, warnings = [], []
    for path, content in files.items():
        source = _path_from(folder, path)
        if not content.removeprefix(b"\xef\xbb\xbf").strip():
            message = f"the document {code_span(source)} is empty"
            hint = f"fill it, delete it, {_LEAVE_OUT}"
            code = Code.INVALID_KNOWLEDGE
            warnings.append(
                Diagnostic(code, message, location, hint, severity="warning")
            )
        elif libraries := _libraries_for(source, content):
            base.documents[source] = content
            base.libraries.update(libraries)
        elif cause := _why_unreadable(source, content):
            message = f"the document {code_span(source)} cannot be read: {cause}"
            hint = f"convert it, {_LEAVE_OUT}"
            errors.append(Diagnostic(Code.INVALID_KNOWLEDGE, message, location, hint))
        else:
            base.documents[source] = content
    yield from errors + warnings


def _libraries_for(source: str, content: bytes) -> tuple[str, ...]:
    """A document that needs any is first read by the package, as they are optional here."""
    suffix = PurePosixPath(source).suffix.lower()
    if b"%PDF-" in content[: 1024 if suffix == ".pdf" else 5]:
        return LIBRARIES_BY_EXTENSION[".pdf"]
    expected = _OFFICE if content.startswith(_ZIP) else _HTML
    return LIBRARIES_BY_EXTENSION[suffix] if suffix in expected else ()


def _why_unreadable(source: str, content: bytes) -> str:
    if content.startswith(_ZIP):
        return "it is a ZIP archive, and is not named .docx, .xlsx or .pptx"
    # This imports asyncio, which takes a tenth of a small build.
    from ...shim.files.documents import UnreadableDocument, document_text

    try:
        document_text(content, source)
    except UnreadableDocument as error:
        return str(error).removeprefix(f"cannot read {source!r}: ")
    return ""


def _path_from(folder: str, path: str) -> str:
    """Returns a path from a subflow's folder. Both are given from the main canvas's."""
    if not folder:
        return path
    # Without a root that is deep enough, the working directory would fill in for `..`.
    root = "/up" * (folder.count("..") + path.count("..") + 1)
    return posixpath.relpath(f"{root}/{path}", f"{root}/{folder}")
