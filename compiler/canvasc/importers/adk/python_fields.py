"""The settings that one of ADK's objects was made with."""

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
from pydantic import BaseModel

from .objects import Unnamed

STOCK = (
    LlmAgent,
    SequentialAgent,
    ParallelAgent,
    LoopAgent,
    Workflow,
    JoinNode,
    FunctionNode,
)
# ADK sets these by itself.
_INTERNAL = {
    "name",
    "parent_agent",
    "graph",
    "rerun_on_resume",
    "wait_for_output",
    "llm_client",
}


def is_made_by_fields(node: BaseNode) -> bool:
    """Whether its class, given its fields as keywords, is sure to make the same node."""
    class_ = type(node)
    own = [
        c
        for c in class_.__mro__
        if not c.__module__.startswith(
            ("google.adk.", "pydantic.", "builtins", "abc", "typing")
        )
    ]
    stock = next(c for c in class_.__mro__ if c not in own and issubclass(c, BaseNode))
    checks = class_.__pydantic_decorators__
    validators: list[Any] = [
        *checks.field_validators.values(),
        *checks.model_validators.values(),
    ]
    # pydantic gives each class with private attributes, its bases' too, a `model_post_init`.
    functions = [
        inspect.unwrap(class_.model_post_init),
        *(one.func for one in validators),
    ]
    return (
        class_ in own
        and not any("__init__" in vars(c) for c in own)
        and not any(f.__module__ == c.__module__ for f in functions for c in own)
        and {
            *class_.__private_attributes__,
            *(node.__pydantic_private__ or ()),
            *vars(node),
        }
        <= {*class_.model_fields, *stock.__private_attributes__}
        and not any(field.alias for field in class_.model_fields.values())
        # A default may have been changed in place.
        and all(
            getattr(node, name)
            == field.get_default(call_default_factory=True, validated_data={})
            for name, field in class_.model_fields.items()
            if name not in node.model_fields_set | _INTERNAL
        )
    )


def given(model: BaseModel) -> dict[str, Any]:
    """Its fields that are not as they would be by default. A class of one's own has its own."""
    stock = next((c for c in (*STOCK, BaseAgent) if isinstance(model, c)), type(model))
    fields = type(model).model_fields
    return {
        name: value
        for name, value in model
        if name not in _INTERNAL
        and (
            name in model.model_fields_set or name not in fields or type(model) is stock
        )
        and (
            name not in fields
            or value
            != fields[name].get_default(call_default_factory=True, validated_data={})
        )
        and value is not None
    }


def as_plain(model: Any) -> Any:
    return (
        {name: as_plain(value) for name, value in given(model).items()}
        if isinstance(model, BaseModel)
        else model
    )


def as_data(value: Any) -> Any:
    with suppress(TypeError, ValueError):
        # A tuple or a number as a key would come back changed.
        if (data := json.loads(json.dumps(value, allow_nan=False))) == value:
            return data
    if isinstance(value, type):
        return Unnamed(f"the class `{value.__name__}`, which has no place on a canvas")
    return Unnamed(
        "a function" if inspect.isroutine(value) else f"a {type(value).__name__}"
    )
