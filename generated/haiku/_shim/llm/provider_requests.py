"""Adapts a request to what its provider accepts: its tools' names, schemas and files.

Every package has this module, because a plugin may add any of these to a request. What
only the providers behind LiteLLM need is in the `litellm_*` modules.
"""

import re
import unicodedata
import zlib
from collections.abc import Collection
from functools import lru_cache
from typing import Any

from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.tools.set_model_response_tool import SetModelResponseTool
from google.genai.types import (
    Content,
    FunctionDeclaration,
    GenerateContentConfig,
    Part,
    Tool,
)
from pydantic import BaseModel

from ..core.events import parts_of

Schema = dict[str, Any]

USUAL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_GEMINI_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.:-]{0,63}")
_CLAUDE_PARAMETER = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_BEYOND_OPENAPI = {
    "additionalProperties",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "multipleOf",
}


def json_schema_of(model: object) -> Schema | None:
    """Returns the schema of a pydantic class. It is shared, and must not be changed."""
    if isinstance(model, type) and issubclass(model, BaseModel):
        return _json_schema(model)
    return None


@lru_cache(maxsize=1024)
def _json_schema(model: type[BaseModel]) -> Schema:
    return model.model_json_schema()


def adapt_for_gemini(request: LlmRequest) -> None:
    _send_as_json_schema_if_needed(request.config)
    if re.search(r"gemini-[12]\b", request.model or ""):
        request.contents = [
            message
            for content in request.contents
            for message in _with_files_after_results(content)
        ]


def _with_files_after_results(content: Content) -> list[Content]:
    """Moves a result's files to a message after it. Before Gemini 3 it cannot hold one."""
    parts, files = [], []
    for part in parts_of(content):
        if (result := part.function_response) and result.parts:
            for file in result.parts:
                files.append(Part.model_validate(file.model_dump(exclude_none=True)))
            part = Part(function_response=result.model_copy(update={"parts": None}))
        parts.append(part)
    if not files:
        return [content]
    return [Content(role=content.role, parts=parts), Content(role="user", parts=files)]


def _send_as_json_schema_if_needed(config: GenerateContentConfig) -> None:
    """Gemini takes a schema in two ways, and ADK uses the one that expresses less."""
    schema = json_schema_of(config.response_schema)
    if schema and not _fits_openapi(schema):
        config.response_schema, config.response_json_schema = None, schema


def _fits_openapi(schema: dict[str, Any]) -> bool:
    choices = [schema["const"]] if "const" in schema else schema.get("enum", [])
    inner = [
        *schema.get("properties", {}).values(),
        *schema.get("$defs", {}).values(),
        *schema.get("anyOf", []),
        *([schema["items"]] if "items" in schema else []),
    ]
    return (
        bool(schema.keys() & {"type", "anyOf", "$ref"})
        and not schema.keys() & _BEYOND_OPENAPI
        and all(isinstance(choice, str) for choice in choices)
        and all(map(_fits_openapi, inner))
    )


def accepted_name(name: str, rule: re.Pattern[str], taken: Collection[str] = ()) -> str:
    """Returns the name itself if it follows the rule, or else one that is like it."""
    if rule.fullmatch(name):
        return name
    letters = unicodedata.normalize("NFKD", name)
    letters = "".join(char for char in letters if not unicodedata.combining(char))
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", letters)
    if not re.match("[A-Za-z_]", plain):
        plain = f"_{plain}"
    if letters.isascii() and len(plain) <= 64 and plain not in taken:
        return plain
    return f"{plain[:55]}_{zlib.crc32(name.encode(errors='replace')):08x}"


class ToolDeclarations:
    """Declares a request's tools in a form that its provider accepts.

    A name that the provider would refuse is replaced in the request, and put back in the
    reply. So callbacks and the session know a tool only by its real name. Messages and
    tools are copied before they are changed, as other requests may share them.
    """

    def __init__(self, request: LlmRequest, is_gemini: bool) -> None:
        self._request = request
        self._rule = _GEMINI_NAME if is_gemini else USUAL_NAME
        # This maps the real names to those that are sent, where the two differ.
        self._names: dict[str, str] = {}
        # This does the same for the parameters of each tool, by its real name.
        self._parameters: dict[str, dict[str, str]] = {}
        if request.config.tools:
            request.config.tools = [self._tool(tool) for tool in request.config.tools]
        request.contents = [self._message(content) for content in request.contents]

    def restore_names(self, response: LlmResponse) -> None:
        for call in response.get_function_calls():
            call.name = _inverse(self._names).get(call.name or "", call.name)
            if call.args and (parameters := self._parameters.get(call.name or "")):
                call.args = _renamed(call.args, _inverse(parameters))

    def _tool(self, tool: Any) -> Any:
        if not (isinstance(tool, Tool) and tool.function_declarations):
            return tool
        # Of two tools with one name ADK calls the later, and a provider takes neither.
        by_name = {given.name: given for given in tool.function_declarations}
        declarations = [self._declaration(given) for given in by_name.values()]
        return tool.model_copy(update={"function_declarations": declarations})

    def _declaration(self, given: FunctionDeclaration) -> FunctionDeclaration:
        name, declaration = given.name or "", given.model_copy()
        tool = self._request.tools_dict.get(name)
        if isinstance(tool, SetModelResponseTool):
            _declare_whole_schema(declaration, tool.output_schema)
        if "claude" in (self._request.model or "").lower():
            self._parameters[name] = _rename_parameters(declaration)
        declaration.name = self._name(name)
        if declaration.name != name:
            # An instruction may well speak of the tool by its real name.
            declaration.description = f"Also called {name}. {given.description or ''}"
        return declaration

    def _name(self, real: str) -> str:
        if not (real in self._names or self._rule.fullmatch(real)):
            taken = {*self._request.tools_dict, *self._names.values()}
            self._names[real] = accepted_name(real, self._rule, taken)
        return self._names.get(real, real)

    def _message(self, content: Content) -> Content:
        given = parts_of(content)
        if not any(part.function_call or part.function_response for part in given):
            return content
        return Content(role=content.role, parts=[self._part(part) for part in given])

    def _part(self, part: Part) -> Part:
        if (call := part.function_call) and call.name:
            parameters = self._parameters.get(call.name)
            if parameters or self._name(call.name) != call.name:
                args = _renamed(call.args or {}, parameters or {})
                call = call.model_copy(
                    update={"name": self._name(call.name), "args": args}
                )
                return part.model_copy(update={"function_call": call})
        result = part.function_response
        if result and result.name and self._name(result.name) != result.name:
            result = result.model_copy(update={"name": self._name(result.name)})
            return part.model_copy(update={"function_response": result})
        return part


def _declare_whole_schema(declaration: FunctionDeclaration, model: Any) -> None:
    """Adds the bounds that ADK leaves out, which a model would learn only by breaking."""
    if schema := json_schema_of(model):
        # ADK declares each field by its name in Python, which any provider accepts.
        names = {field.alias: name for name, field in model.model_fields.items()}
        declaration.parameters = None
        declaration.parameters_json_schema = _with_properties_renamed(schema, names)


def _rename_parameters(declaration: FunctionDeclaration) -> dict[str, str]:
    """Renames the parameters that Claude would refuse, and returns their new names."""
    schema = declaration.parameters_json_schema or {}
    properties = dict(schema.get("properties") or {})
    names: dict[str, str] = {}
    for real, field in properties.items():
        if not _CLAUDE_PARAMETER.fullmatch(real):
            taken = {*properties, *names.values()}
            names[real] = accepted_name(real, _CLAUDE_PARAMETER, taken)
            if isinstance(field, dict):
                properties[real] = field | {"title": real}
    if names:
        declaration.parameters_json_schema = _with_properties_renamed(
            schema | {"properties": properties}, names
        )
    return names


def _with_properties_renamed(
    schema: dict[str, Any], names: dict[str, str]
) -> dict[str, Any]:
    schema = schema | {"properties": _renamed(schema.get("properties", {}), names)}
    if "required" in schema:
        schema["required"] = [names.get(name, name) for name in schema["required"]]
    return schema


def _renamed(fields: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    return {names.get(name, name): value for name, value in fields.items()}


def _inverse(names: dict[str, str]) -> dict[str, str]:
    return {sent: real for real, sent in names.items()}
