"""A `roleplay` and a `workforce` each run several models that are not drawn as nodes."""

from typing import Annotated

from pydantic import Field

from ..ir.schemas import TEXT
from .config import Config, ContainerConfig, ModelConfig
from .field_types import (
    Count,
    Mark,
    Template,
)
from .form_hints import MORE, section
from .spec import NodeSpec


class TeamConfig(Config):
    """A role-play and a workforce share these fields."""

    llm: ModelConfig | None = Field(None, alias="modelConfig", title="Model")
    task: Template = Field("", description="By default the user's message.")
    planner_instruction: Annotated[Template, section("Prompts")] = ""
    output_key: str = Field("", description="The key that gets the output.")


class RoleplayConfig(TeamConfig):
    """Two models, one of which directs the other until the task is done."""

    assistant_role: Annotated[str, Mark.REQUIRED] = Field(
        "", description="Who does the work."
    )
    user_role: Annotated[str, Mark.REQUIRED] = Field("", description="Who directs it.")
    assistant_instruction: Annotated[Template, section("Prompts")] = ""
    user_instruction: Annotated[Template, section("Prompts")] = ""
    specifier_instruction: Annotated[Template, section("Prompts")] = ""
    specify_task: bool = Field(True, title="Make the task specific first")
    plan_task: bool = Field(True, title="Plan the task first")
    max_turns: Count = 10
    done_signal: Annotated[str, Field(pattern="\\w"), MORE] = Field(
        "TASK_DONE", description="What the user role says to end it."
    )
    transcript_key: Annotated[str, MORE] = Field(
        "", description="Gets all that was said."
    )


class WorkforceConfig(TeamConfig, ContainerConfig):
    """Workers, among whom a planner and a coordinator share out a task."""

    coordinator_instruction: Annotated[Template, section("Prompts")] = ""
    reassigner_instruction: Annotated[Template, section("Prompts")] = ""
    new_worker_instruction: Annotated[Template, section("Prompts")] = ""
    composer_instruction: Annotated[Template, section("Prompts")] = ""
    max_attempts: Annotated[Count, MORE] = Field(3, description="For each subtask.")
    max_subtasks: Annotated[Count, MORE] = 12
    max_concurrency: Annotated[Count, MORE] = Field(
        8, description="The subtasks at once."
    )
    subtasks_key: Annotated[str, MORE] = Field(
        "", description="Gets the subtasks and their results."
    )


ROLEPLAY = NodeSpec(
    "roleplay",
    RoleplayConfig,
    "One model directs another until a task is done.",
    group="Teams",
    output=TEXT,
    effect="nested",
    needs_workflow=True,
)
WORKFORCE = NodeSpec(
    "workforce",
    WorkforceConfig,
    "Shares out a task among its children.",
    group="Teams",
    output=TEXT,
    effect="nested",
    needs_workflow=True,
)
