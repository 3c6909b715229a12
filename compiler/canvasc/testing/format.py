"""The format of a `NAME.test.json`, which holds the scenarios of one canvas."""

from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool

from ..compiler.nodes.field_types import AnyCase, Count, JsonModel, Key, Refs

RuntimeName = Literal["bsp", "adk"]
# A scripted result of a tool may have these fields beside `returns`.
EFFECTS = frozenset(["writes", "exits", "final"])
RESULT_FIELDS = EFFECTS | {"returns", "raises"}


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
    waits_at: Refs = ()


class Scenario(JsonModel):
    name: str = ""
    description: str = ""
    message: str = ""
    inputs: dict[Key, Any] = Field(default_factory=dict)
    replies: dict[Key, Any] = Field(default_factory=dict)
    tool_results: dict[Key, tuple[Any, ...]] = Field(default_factory=dict)
    # The replies are meant to call these tools, although their nodes lack them.
    unknown_tools: Refs = ()
    answers: dict[Key, Refs] = Field(default_factory=dict)
    runtimes: tuple[Annotated[RuntimeName, AnyCase], ...] = ("bsp", "adk")
    mock: bool = False
    allow_unused: bool = False
    expect: Expectation | None = None


class ScenarioFile(JsonModel):
    ignored = frozenset(["$schema"])

    # This is the canvas's path from this file, if it is not the NAME.json beside it.
    canvas: str = ""
    description: str = ""
    scenarios: tuple[Any, ...]
