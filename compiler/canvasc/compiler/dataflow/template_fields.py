"""Parses a template in whichever form a field has it: text, Jinja or a file."""

from collections.abc import Container

from ..diagnostics import Code, Diagnostic, JsonPath, Location, Report, code_span
from ..nodes.field_types import TemplateObject
from ..syntax.templates import Template, parse_template
from ..user_code.template_files import (
    MissingTemplateFile,
    TemplateFileError,
    TemplateFiles,
    looks_like_template_file,
)


class TemplateParser:
    """`keys` are all the keys of one canvas, and `folder` is the canvas's."""

    def __init__(
        self, keys: Container[str], files: TemplateFiles, folder: str, report: Report
    ) -> None:
        self._keys, self._files = keys, files
        self._folder, self._report = folder, report

    def is_data(self, value: TemplateObject, path: JsonPath) -> bool:
        """Says whether a `{"file": ...}` inside JSON data is only an object with that field.

        It is a template if it names a Jinja file, or a Markdown or text file that exists.
        """
        if not value.is_in_data or value.form == "jinja":
            return False
        if not looks_like_template_file(value.text):
            return True
        try:
            self._files.read(value.text, self._folder)
        except MissingTemplateFile as error:
            if value.is_jinja:
                return False
            message = f"{error.args[0]}, so this object is kept as data"
            hint = "for a template, give its path from the canvas's folder"
            self._report.append(
                Diagnostic(
                    Code.INVALID_TEMPLATE,
                    message,
                    Location((*path, "file")),
                    hint,
                    severity="warning",
                )
            )
            return True
        except TemplateFileError:
            # Parsing it will report why it cannot be read.
            pass
        return False

    def parse(self, value: str | TemplateObject, path: JsonPath) -> Template:
        if isinstance(value, str):
            return parse_template(value, Location(path), self._keys, self._report)
        text, location = value.text, Location((*path, value.form))
        try:
            if value.form == "file":
                file = self._files.read(value.text, self._folder)
                text = file.text
                if not text.strip():
                    message = f"{code_span(file.path)} is empty"
                    raise TemplateFileError(message, "write the template in it")
                location = location._replace(file=file)
        except TemplateFileError as error:
            message, hint = error.args
            self._report.append(Diagnostic(Code.INVALID_REF, message, location, hint))
            return Template(("",))
        if not value.is_jinja:
            return parse_template(text, location, self._keys, self._report)
        # Most canvases have no Jinja, and checking those need not wait for this import.
        from ..syntax.jinja import parse_jinja

        return parse_jinja(text, location, self._keys, self._report)
