"""A `hub` is a group chat. `broadcast` and `membership` nodes work only inside one."""

from typing import Annotated, Any

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from ..ir.schemas import LIST
from .config import Config, RepeatingConfig
from .field_types import (
    Count,
    Expression,
    Mark,
    Refs,
    Template,
)
from .form_hints import MORE, NODE_ID
from .spec import NodeSpec


class HubConfig(RepeatingConfig):
    """A group chat, in which the children speak in turn."""

    announcement: Template = Field("", description="Said before the first round.")
    rounds: Count | None = Field(None, description="With no condition either, 1.")
    # Editors save it on every node, so it is only warned of.
    max_iterations: SkipJsonSchema[Any] = None
    output: Annotated[Expression, MORE] = Field(
        "", description="In place of the transcript."
    )
    output_key: str = Field("", description="The key that gets the transcript.")


class BroadcastConfig(Config):
    """A message to all who are in the hub."""

    message: Annotated[Template, Mark.REQUIRED] = Field(
        "", description="Shown as a user's turn."
    )


class MembershipConfig(Config):
    """Adds participants to the hub, or removes them."""

    add: Annotated[Refs, NODE_ID] = Field((), description="Who joins.")
    remove: Annotated[Refs, NODE_ID] = Field((), description="Who leaves.")


HUB = NodeSpec(
    "hub",
    HubConfig,
    "A group chat, in which its children speak in turn.",
    group="Teams",
    output=LIST,
    needs_workflow=True,
)
BROADCAST = NodeSpec(
    "broadcast",
    BroadcastConfig,
    "Says something to all who are in the hub.",
    group="Teams",
    runs="workflow.hubs:Broadcast",
)
MEMBERSHIP = NodeSpec(
    "membership",
    MembershipConfig,
    "Adds participants to the hub, or removes them.",
    group="Teams",
    runs="workflow.hubs:Membership",
)
