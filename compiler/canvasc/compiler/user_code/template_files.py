"""Reads the files that hold templates. Their text is compiled into the package.

However an editor has saved a file, its text is the same: it has no byte order mark, its
lines end in a line feed, and the line breaks at its end are dropped.
"""

import json
import posixpath
import re
from functools import cache

from ..diagnostics import TextFile, code_span
from ..limits import MAX_BYTES
from ..nodes.field_types import JINJA_SUFFIXES, TemplateObject
from .data_files import ReadFile
from .file_patterns import ListFolder, is_env_file

_TEXT_SUFFIXES = (".md", ".txt")


class TemplateFileError(Exception):
    """A file cannot be used as a template. The arguments are the message and the hint."""


class MissingTemplateFile(TemplateFileError):
    """No file has this path."""


def looks_like_template_file(text: str) -> bool:
    """Says whether the text is a fixed path that ends as a template's does."""
    suffixes = (*_TEXT_SUFFIXES, *JINJA_SUFFIXES)
    is_fixed_path = not re.search(r"[{}:\n]|^[/\\~]", text)
    return is_fixed_path and text.strip().lower().endswith(suffixes)


def path_of_template(written: str, folder: str) -> str | None:
    """Returns the normalised path that a canvas in `folder` names, if that is relative."""
    written = written.strip()
    if re.match(r"[/\\~]|\w:|$", written) or not written.isprintable():
        return None
    return posixpath.normpath(posixpath.join(folder, written.replace("\\", "/")))


class TemplateFiles:
    """This reads each template file of a canvas and its subflows once."""

    def __init__(self, read_file: ReadFile, list_folder: ListFolder) -> None:
        self._read_file, self._list_folder = read_file, cache(list_folder)
        # This has each file, or why it cannot be used, by its path from the outermost canvas.
        self._files: dict[str, TextFile | TemplateFileError] = {}

    def read(self, written: str, folder: str) -> TextFile:
        """Returns the file that a canvas in `folder` names, or raises `TemplateFileError`."""
        path = path_of_template(written, folder)
        if path is None:
            hint = (
                "give the file's path from the canvas's folder, so it builds anywhere"
            )
            raise TemplateFileError(
                f"{code_span(written.strip())} is not a relative path", hint
            )
        if path not in self._files:
            try:
                self._files[path] = TextFile(path, self._text_at(path))
            except TemplateFileError as error:
                self._files[path] = error
        found = self._files[path]
        if isinstance(found, TemplateFileError):
            raise found.with_traceback(None)
        return found

    def text_of(self, template: TemplateObject, folder: str) -> str:
        """Returns a template's text. One that is not read from a file has its own."""
        if template.form == "jinja":
            return template.text
        if template.is_in_data and not looks_like_template_file(template.text):
            return template.text
        try:
            return self.read(template.text, folder).text
        except TemplateFileError:
            return template.text

    def _text_at(self, path: str) -> str:
        shown, (folder, name) = code_span(path), posixpath.split(path)
        links = (entry.name for entry in self._list_folder(folder) if entry.is_env_link)
        if is_env_file(name) or name in links:
            message = f"{shown} is a `.env` file, and those are never copied"
            raise TemplateFileError(message, "name the file that has the template")
        data = self._read_file(path)
        if data is None:
            hint = "the path is from the canvas's folder"
            raise MissingTemplateFile(f"there is no file {shown}", hint)
        if len(data) > MAX_BYTES:
            message = f"{shown} is larger than {MAX_BYTES >> 20} MB"
            raise TemplateFileError(message, "pass large data as an input")
        hint = "save it as plain text, with the encoding UTF-8"
        try:
            text = data.decode(json.detect_encoding(data))
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            message = f"line {line} of {shown} is not {error.encoding.upper()} text"
            raise TemplateFileError(message, hint) from None
        if "\0" in text:
            raise TemplateFileError(f"{shown} is not a text file", hint)
        return re.sub(r"\r\n?", "\n", text).rstrip("\n")
