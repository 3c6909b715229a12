"""A `custom` node with `arguments` calls a plain function, which knows nothing of the state."""

from collections.abc import Callable, Mapping
from typing import Any

from google.adk.agents import InvocationContext
from pydantic import Field

from ..core.formulas import Formulas, evaluated
from ..core.json_data import as_json
from ..core.state import State
from ..core.threads import awaitable
from ..files.step_access import file_parameters_of
from .step import StepAgent


class FunctionAgent(StepAgent):
    """Calls `function(**arguments)`. What it returns is the node's result."""

    # `adk web` fails on a field that it cannot write as JSON, unless it is excluded.
    arguments: Formulas = Field(exclude=True)

    def keywords(self, state: Mapping[str, Any]) -> dict[str, Any]:
        return evaluated(self.arguments, State(state))

    async def _call(self, state: dict[str, Any], ctx: InvocationContext) -> Any:
        files = self.file_functions(self.file_parameters(self.function), ctx)
        return await awaitable(self.function)(**self.keywords(state), **files)

    def file_parameters(self, function: Callable[..., Any]) -> list[str]:
        return file_parameters_of(function, taken=self.arguments)

    def settle(
        self,
        returned: Any,
        own: Mapping[str, Any],
        given: dict[str, Any],
        state: Mapping[str, Any],
    ) -> tuple[dict[str, Any], Any]:
        result = as_json(self.output_key or "result", returned)
        return {self.output_key: result} if self.output_key else {}, result
