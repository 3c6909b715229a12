"""The base class of an `outputSchema` that describes a list.

OpenAI and Claude demand an object at the root of a schema, and so do a tool's parameters.
So a model is asked for an object whose one field, `items`, is the list.
"""

from typing import Any, ClassVar

from pydantic import (
    BaseModel,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)


class ListReply(BaseModel):
    """A subclass declares `items`. It reads the object or a bare list, and dumps the list."""

    canvasc_is_list: ClassVar[bool] = True

    @model_validator(mode="before")
    @classmethod
    def _wrap(cls, value: Any) -> Any:
        return {"items": value} if isinstance(value, list) else value

    @model_serializer(mode="wrap")
    def _unwrap(self, serialize: SerializerFunctionWrapHandler) -> Any:
        return serialize(self)["items"]
