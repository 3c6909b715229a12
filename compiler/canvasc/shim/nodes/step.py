"""A step is a `custom` node that calls a Python function of the user's."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from google.adk.agents import InvocationContext
from google.adk.events import Event

from ..core.agent_tree import Role
from ..core.errors import Unusable, blamed_on
from ..core.events import Events, Notes, new_event
from ..core.functions import call, state_for
from ..core.json_data import as_json
from ..core.state import State, as_text, is_same
from ..files.step_access import file_functions, file_parameters_of
from .node_agent import NodeAgent


class StepAgent(NodeAgent):
    """Calls `function(state)` and stores what it returns.

    The function must write the keys in `outputs` and no others, because the canvas was
    checked on that promise. Its `result` joins the conversation and fills `output_key`.
    """

    canvasc_role: ClassVar[Role] = Role.STEP
    # canvasc's scheduler calls the function itself, and reaches this through the class.
    file_functions: ClassVar = staticmethod(file_functions)

    function: Callable[..., Any]
    reads: Sequence[str] | None = None
    outputs: Sequence[str] = ()
    output_key: str | None = None

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        given = state_for(self, ctx, self.reads)
        with blamed_on(self.name):
            own = copy.deepcopy(given)
            returned = await self._call(own, ctx)
            writes, result = self.settle(returned, own, given, State(ctx.session.state))
        yield self.event_for(ctx, result, writes)

    async def _call(self, state: dict[str, Any], ctx: InvocationContext) -> Any:
        files = self.file_functions(self.file_parameters(self.function), ctx)
        return await call(self.function, state, ctx, **files)

    def file_parameters(self, function: Callable[..., Any]) -> list[str]:
        """Lists the parameters by which the function asks for access to files."""
        return file_parameters_of(function)

    def settle(
        self,
        returned: Any,
        own: Mapping[str, Any],
        given: dict[str, Any],
        state: Mapping[str, Any],
    ) -> tuple[dict[str, Any], Any]:
        """Returns the writes and the result of a call.

        The function was called on `own`, a copy of `given`, and may have changed it.
        """
        in_place = {
            key: as_json(key, own[key])
            for key in self._declared
            if key in own
            and not (key in given and is_same(own[key], given[key]))
            and not (isinstance(returned, Mapping) and key in returned)
        }
        changes = in_place | self._changes(returned, given)
        return self._writes(changes, state), changes.get("result")

    def event_for(
        self, ctx: InvocationContext, result: Any, writes: Mapping[str, Any]
    ) -> Event:
        notes: Notes = {} if result is None else {"output": result}
        return new_event(
            ctx, self.name, text=as_text(result), writes=writes, notes=notes
        )

    def _changes(self, returned: Any, given: dict[str, Any]) -> dict[str, Any]:
        if returned is None:
            return {}
        if not isinstance(returned, Mapping):
            raise Unusable(
                f"its function returned a {type(returned).__name__}. It must return "
                'None or a dict, such as {"result": value}.'
            )
        # A key that is handed back as it came is not a write. An unchanged `result`
        # still counts, unless it came back as part of the whole state.
        is_whole_state = given.keys() <= returned.keys()
        return {
            key: as_json(key, value)
            for key, value in returned.items()
            if key not in given
            or not is_same(value, given[key])
            or (key == "result" and (not is_whole_state or key in self._declared))
        }

    @property
    def _declared(self) -> list[str]:
        return [*self.outputs, *filter(None, [self.output_key])]

    def _writes(
        self, changes: dict[str, Any], state: Mapping[str, Any]
    ) -> dict[str, Any]:
        writes = dict(changes)
        if "result" in writes:
            if self.output_key:
                writes[self.output_key] = writes["result"]
            if "result" not in self._declared:
                del writes["result"]
        check_outputs(self._declared, writes, state)
        return writes


def check_outputs(
    declared: Sequence[str], writes: Mapping[str, Any], state: Mapping[str, Any]
) -> None:
    """Fails unless a node has written only its declared keys, and left none of them unset."""
    if undeclared := sorted(map(str, writes.keys() - set(declared))):
        raise Unusable(f"it wrote {_listed(undeclared)}, which its outputs do not list")
    if unset := [key for key in declared if key not in writes and key not in state]:
        raise Unusable(f"it left {_listed(unset)} unset, which it is declared to write")


def _listed(keys: list[str]) -> str:
    return ", ".join(f"`{key}`" for key in keys)
