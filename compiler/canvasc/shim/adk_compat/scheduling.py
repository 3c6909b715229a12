"""The private parts of ADK that decide when a Workflow starts a node."""

from collections.abc import Iterable
from typing import Any

from google.adk.agents import Context
from google.adk.workflow import Workflow
from google.adk.workflow._workflow import join_node_path  # type: ignore[attr-defined]


class HoldingWorkflow(Workflow):
    """A Workflow whose subclass can hold a node back that is ready.

    ADK offers a held node again whenever another has finished, failed or begun to wait.
    """

    def may_start(self, name: str, running: Iterable[str]) -> bool:
        raise NotImplementedError

    def priority_of(self, name: str) -> Any:
        """Ready nodes are offered in the order of this."""
        raise NotImplementedError

    async def _schedule_ready_nodes(self, loop_state: Any, ctx: Context) -> None:
        ready = loop_state.trigger_buffer
        names = sorted(ready, key=self.priority_of)
        loop_state.trigger_buffer = {name: ready[name] for name in names}
        await super()._schedule_ready_nodes(loop_state, ctx)

    async def _start_buffered_node(
        self, loop_state: Any, ctx: Context, node_name: str
    ) -> None:
        # After a pause, ADK replays the finished nodes in their old order, and none may wait.
        running = loop_state.pending_tasks.keys() - loop_state.replayed_nodes
        is_free = self._is_replayed(loop_state, ctx, node_name)
        if is_free or self.may_start(node_name, running):
            await super()._start_buffered_node(loop_state, ctx, node_name)

    def _is_replayed(self, loop_state: Any, ctx: Context, name: str) -> bool:
        parent = ctx.node_path or ""
        run_id = loop_state.run_counters.get(parent, {}).get(name, 0) + 1
        run = loop_state.runs.get(join_node_path(parent, name, str(run_id)))
        if not (run and run.recovered_state):
            return False
        node = self._get_static_node_by_name(name)
        return self._classify_static_replay(node, run.recovered_state)[0]
