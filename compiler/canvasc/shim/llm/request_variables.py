"""The feature that calls no model while a variable of an `http` node is missing."""

from google.adk.agents import InvocationContext

from ..core.events import Events
from ..http.variables import check_all_variables
from .model_run import ModelRun


class RequestVariables(ModelRun):
    """A run in a package whose requests read the environment."""

    def run_agent(self, parent_context: InvocationContext) -> Events:
        check_all_variables()
        return super().run_agent(parent_context)
