"""Reads the settings that one of ADK's objects was made with, and turns them into data."""

import inspect
import json
from contextlib import suppress
from typing import Any

from google.adk.agents import (
    BaseAgent,
    LlmAgent,
    LoopAgent,
    ParallelAgent,
    SequentialAgent,
)
from google.adk.workflow import BaseNode, FunctionNode, JoinNode, Workflow
from google.genai.types import Schema
from pydantic import BaseModel, PydanticUserError, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema, to_jsonable_python

from ..result import Json
from .objects import LOST_PARTS, Unsupported

# A canvas has its own equivalent of these classes, but not of their subclasses.
ADK_CLASSES = (
    LlmAgent,
    SequentialAgent,
    ParallelAgent,
    LoopAgent,
    Workflow,
    JoinNode,
    FunctionNode,
)
# ADK sets these fields by itself, or they are read apart from the others.
_INTERNAL_FIELDS = {
    "name",
    "parent_agent",
    "graph",
    "rerun_on_resume",
    "wait_for_output",
    "llm_client",
}
_LIBRARY_MODULES = ("google.adk.", "pydantic.", "builtins", "abc", "typing")


def given_fields(model: BaseModel) -> dict[str, Any]:
    """Returns the fields that differ from their defaults.

    For a subclass of the project's own, only the fields that were passed in count, since the
    class sets the others again whenever it is made.
    """
    class_ = type(model)
    is_subclass = isinstance(model, (*ADK_CLASSES, BaseAgent)) and class_ not in (
        *ADK_CLASSES,
        BaseAgent,
    )
    given = {}
    for name, value in model:
        if name in _INTERNAL_FIELDS or value is None:
            continue
        field = class_.model_fields.get(name)
        if field and is_subclass and name not in model.model_fields_set:
            continue
        if not field or value != _default_of(field):
            given[name] = value
    return given


def can_be_rebuilt(node: BaseNode) -> bool:
    """Tells whether the node's class, given its fields as keywords, surely makes the same node."""
    class_ = type(node)
    own_classes = [
        base
        for base in class_.__mro__
        if not base.__module__.startswith(_LIBRARY_MODULES)
    ]
    if class_ not in own_classes or _has_setup_code(class_, own_classes):
        return False
    adk_class = next(
        base
        for base in class_.__mro__
        if base not in own_classes and issubclass(base, BaseNode)
    )
    attributes = {
        *class_.__private_attributes__,
        *(node.__pydantic_private__ or ()),
        *vars(node),
    }
    if attributes - {*class_.model_fields, *adk_class.__private_attributes__}:
        return False
    if any(field.alias for field in class_.model_fields.values()):
        return False
    # A default may have been changed in place, and would then not be passed in.
    return all(
        getattr(node, name) == _default_of(field)
        for name, field in class_.model_fields.items()
        if name not in node.model_fields_set | _INTERNAL_FIELDS
    )


def _has_setup_code(class_: type[BaseNode], own_classes: list[type]) -> bool:
    """Tells whether code of the project's runs when the class is made."""
    if any("__init__" in vars(own) for own in own_classes):
        return True
    decorators = class_.__pydantic_decorators__
    validators: list[Any] = [
        *decorators.field_validators.values(),
        *decorators.model_validators.values(),
    ]
    # pydantic wraps `model_post_init` in each class that has or inherits private attributes.
    functions = [inspect.unwrap(class_.model_post_init)]
    functions += [validator.func for validator in validators]
    own_modules = {own.__module__ for own in own_classes}
    return any(function.__module__ in own_modules for function in functions)


def _default_of(field: FieldInfo) -> Any:
    return field.get_default(call_default_factory=True, validated_data={})


def as_dict(value: Any) -> Any:
    """Turns a pydantic model, and those in its fields, into dicts of their given fields."""
    if isinstance(value, BaseModel):
        return {name: as_dict(item) for name, item in given_fields(value).items()}
    return value


def as_json(value: Any) -> Any:
    """Returns the value if JSON can hold it exactly, and otherwise an `Unsupported`."""
    with suppress(TypeError, ValueError):
        data = json.loads(json.dumps(value, allow_nan=False))
        # A tuple, or a number as a key, comes back changed.
        if data == value:
            return data
    if isinstance(value, type):
        return Unsupported(
            f"the class `{value.__name__}`, which has no place on a canvas"
        )
    if inspect.isroutine(value):
        return Unsupported("a function")
    return Unsupported(f"a {type(value).__name__}")


def as_json_schema(output_schema: Any) -> Json | Unsupported:
    """Returns the JSON Schema of an `output_schema`, which lists what it leaves out."""
    if isinstance(output_schema, dict):
        return output_schema
    if isinstance(output_schema, Schema):
        return output_schema.json_schema.model_dump(
            mode="json", exclude_none=True, by_alias=True
        )
    generator = _SchemaGenerator()
    try:
        schema = generator.generate(TypeAdapter(output_schema).core_schema)
    except PydanticUserError:
        return Unsupported("a class that has no JSON Schema")
    return schema | {LOST_PARTS: generator.lost_parts}


class _SchemaGenerator(GenerateJsonSchema):
    """Keeps constant default factories as defaults, and records what a schema cannot hold."""

    def __init__(self) -> None:
        super().__init__()
        self.lost_parts: list[str] = []

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        model, result = schema["cls"], super().model_schema(schema)
        decorators = model.__pydantic_decorators__
        if decorators.field_validators or decorators.model_validators:
            self.lost_parts.append(f"the validators of `{model.__name__}`")
        for name, field in model.model_fields.items():
            factory = field.default_factory
            if not factory:
                continue
            field_schema = result.get("properties", {}).get(field.alias or name)
            if field_schema is not None and _is_constant(factory):
                field_schema["default"] = to_jsonable_python(factory())
            else:
                self.lost_parts.append(f"the `default_factory` of `{name}`")
        return result


def _is_constant(factory: Any) -> bool:
    """Accepts a built-in type, and a function that uses no name, such as `lambda: ["a"]`."""
    code = getattr(factory, "__code__", None)
    if code:
        return not (code.co_names or code.co_freevars or code.co_argcount)
    return factory in (list, dict, set, tuple, str, int, float, bool)
