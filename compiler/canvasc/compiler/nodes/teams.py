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
from .spec import NodeSpec


class TeamConfig(Config):
    """A role-play and a workforce share these fields."""

    llm: ModelConfig | None = Field(None, alias="modelConfig")
    task: Template = Field("", description="By default the user's message.")
    planner_instruction: Template = ""
    output_key: str = Field("", description="The key that gets the output.")


class RoleplayConfig(TeamConfig):
    """Two models, one of which directs the other until the task is done."""

    assistant_role: Annotated[str, Mark.REQUIRED] = Field(
        "", description="Who does the work."
    )
    user_role: Annotated[str, Mark.REQUIRED] = Field("", description="Who directs it.")
    assistant_instruction: Template = ""
    user_instruction: Template = ""
    specifier_instruction: Template = ""
    specify_task: bool = True
    plan_task: bool = True
    max_turns: Count = 10
    done_signal: Annotated[str, Field(pattern=r"\w")] = Field(
        "TASK_DONE", description="What the user role says to end it."
    )
    transcript_key: str = ""


class WorkforceConfig(TeamConfig, ContainerConfig):
    """Workers, among whom a planner and a coordinator share out a task."""

    coordinator_instruction: Template = ""
    reassigner_instruction: Template = ""
    new_worker_instruction: Template = ""
    composer_instruction: Template = ""
    max_attempts: Count = Field(3, description="For each subtask.")
    max_subtasks: Count = 12
    max_concurrency: Count = 8
    subtasks_key: str = ""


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
