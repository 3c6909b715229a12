"""The format of a `NAME.test.json`, which holds the scenarios of one canvas."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StrictBool, TypeAdapter, ValidationError
from pydantic.json_schema import models_json_schema

from ..compiler.nodes.field_types import AnyCase, Count, JsonModel, Key, Refs

RuntimeName = Literal["bsp", "adk"]
# A scripted result of a tool may have these fields beside `returns`.
EFFECTS = frozenset(["writes", "exits", "final"])
RESULT_FIELDS = EFFECTS | {"returns", "raises"}


def _as_flag(value: Any) -> Any:
    """Reads what pydantic takes for a boolean, such as "true", and leaves all else."""
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValidationError:
        return value


class PromptCheck(JsonModel):
    contains: Refs = ()
    not_contains: Refs = ()
    # Calls count from 1. Without this, all of the node's calls are searched.
    call: Count | None = None


class Expectation(JsonModel):
    keeps_empty = frozenset(["output", "path"])

    path: tuple[str, ...] | None = None
    not_run: Refs = ()
    state: dict[Key, Any] = Field(default_factory=dict)
    output: Any = None
    output_contains: Refs = ()
    # Each is a PromptCheck, or a list of them.
    prompts: dict[Key, Any] = Field(default_factory=dict)
    # This is true for any failure, or text that the failure's message must contain.
    failure: StrictBool | str = False
    # This is true for any question, or the nodes that ask.
    waits_at: StrictBool | Refs = False


class Turn(JsonModel):
    """One message, with what answers its calls and what it is expected to do."""

    description: str = ""
    message: str = ""
    # These paths are from the scenario file's folder, as are those of file inputs.
    files: Refs = ()
    inputs: dict[Key, Any] = Field(default_factory=dict)
    replies: dict[Key, Any] = Field(default_factory=dict)
    tool_results: dict[Key, tuple[Any, ...]] = Field(default_factory=dict)
    # The replies are meant to call these tools, although their nodes lack them.
    unknown_tools: Refs = ()
    answers: dict[Key, Refs] = Field(default_factory=dict)
    expect: Expectation | None = None

    @property
    def scripts(self) -> dict[str, Mapping[str, Sequence[Any]]]:
        """Returns the fields whose entries a run uses up, by their names in the file."""
        return {
            "replies": self.replies,
            "toolResults": self.tool_results,
            "answers": self.answers,
        }


class Scenario(Turn):
    """One turn, or with `turns` a conversation. Its own replies then serve all turns."""

    name: str = ""
    turns: tuple[Any, ...] = ()
    runtimes: tuple[Annotated[RuntimeName, AnyCase], ...] = ("bsp", "adk")
    # With "delegate", placeholders also call nodes and take handoffs, as under `--mock`.
    mock: Annotated[Literal[False, True, "delegate"], BeforeValidator(_as_flag)] = False
    allow_unused: bool = False


class ScenarioFile(JsonModel):
    ignored = frozenset(["$schema"])

    # This is the canvas's path from this file, if it is not the NAME.json beside it.
    canvas: str = ""
    description: str = ""
    scenarios: tuple[Any, ...]


def json_schema() -> dict[str, Any]:
    """Returns the JSON Schema of a scenario file, which editors use to complete it."""
    models = (ScenarioFile, Scenario, Turn, PromptCheck)
    _, schema = models_json_schema([(model, "validation") for model in models])
    definitions = schema["$defs"]
    # These are read one by one, so that a fault in one does not hide the others.
    file = definitions.pop("ScenarioFile")
    file["properties"]["scenarios"]["items"] = {"$ref": "#/$defs/Scenario"}
    definitions["Scenario"]["properties"]["turns"]["items"] = {"$ref": "#/$defs/Turn"}
    check = {"$ref": "#/$defs/PromptCheck"}
    definitions["Expectation"]["properties"]["prompts"]["additionalProperties"] = {
        "anyOf": [check, {"type": "array", "items": check}]
    }
    draft = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": draft, **file, "$defs": definitions}
