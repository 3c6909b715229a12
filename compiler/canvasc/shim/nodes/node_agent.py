"""The base class of the shim's agents that call no model."""

from typing import ClassVar

from google.adk.agents import BaseAgent
from pydantic import ConfigDict


class NodeAgent(BaseAgent):
    # Pydantic then makes validators only for the subclasses that a canvas uses.
    model_config = ConfigDict(defer_build=True)

    # After each step a Workflow asks all its nodes for this, and pydantic is slow to
    # say that it is missing. Among 1000 nodes, that would be most of a run.
    mode: ClassVar[None] = None
