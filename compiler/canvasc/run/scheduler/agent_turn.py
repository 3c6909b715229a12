"""Lets ADK run one agent as a step of the scheduler. The agent may pause for a person.

The events that it had made when it paused are kept as its lane's `progress`. When its
questions have their answers it is run again, and goes on from those events.
"""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from time import perf_counter
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.auth import AuthCredential
from google.adk.events import Event

from ...bsp.nodes import NOTHING, GraphError, Lane, Node, Outcome, Waiting
from ...bsp.replay import note_failure
from ...bsp.state_copy import StateCopy, as_it_stands, changes
from ...errors import CostLimitReached
from ...shim.core.agent_tree import Role, walk
from ...shim.core.questions import OpenQuestion, lets_a_tool_run, open_questions
from ...shim.core.state import clearing, without_temp
from ...shim.llm.credentials import without_credentials_in
from ...shim.llm.model_run import MAX_TOOL_ROUNDS
from ..answers import as_question, question_id, without_credentials
from ..calls.metering import Meter, metering
from ..calls.recording import Entry, record, recording
from ..details.visits import hide_in_details
from ..package.agents import Trait, traits_of, without_attempts
from ..package.protocol import Shim, options_of
from ..results import path_in, result_in, tolerated_in
from .invocation import as_events
from .outcomes import EXIT_LOOP, EXIT_WORKFLOW, as_json, route_name, storable
from .text_reports import TextReporter


def adk_executor(
    agent: BaseAgent, shim: Shim, loop: Any
) -> Callable[[Lane], Awaitable[Outcome]]:
    """`loop` is the guarded loop around the agent, if there is one."""
    _check_needs_no_adk_runner(agent)
    needs_history = Trait.STATE_ONLY not in traits_of(agent, shim)

    async def run(lane: Lane) -> Outcome:
        history = lane.history() if needs_history else []
        turn = _Turn(agent, shim, loop, lane, history)
        earlier = (lane.progress or NOTHING).usage
        try:
            with (
                recording(turn.calls, lane.scope.within, len(history)),
                metering(earlier, turn.label) as turn.meter,
            ):
                outcome = await turn.run()
            turn.check_not_stopped()
        except Exception:
            lane.clock += turn.extra_seconds
            lane.scope.keep_attempt(lane, Outcome(calls=turn.calls))
            raise
        if lane.scope.journal and route_name(outcome) == "failed":
            # Its container will retry it, so it may be edited although this step is stored.
            note_failure(lane.scope.journal, lane.node)
        return outcome

    return run


def _check_needs_no_adk_runner(agent: BaseAgent) -> None:
    """Only ADK's Runner starts these sub-agents. Here their parent would go on without them."""
    wrapped = getattr(agent, "node", None)
    for inner in walk(wrapped if isinstance(wrapped, BaseAgent) else agent):
        mode = getattr(inner, "mode", None)
        if mode in ("task", "single_turn") and isinstance(inner.parent_agent, LlmAgent):
            raise GraphError(
                f"the scheduler cannot run {inner.name}, a sub-agent with the mode "
                f"{mode!r}: use ADK's Runner (the runtime `adk`), or make it an AgentTool"
            )


class _Turn:
    def __init__(
        self,
        agent: BaseAgent,
        shim: Shim,
        loop: Any,
        lane: Lane,
        history: list[tuple[Node, Outcome]],
    ) -> None:
        self._agent, self._shim, self._loop, self._lane = agent, shim, loop, lane
        self.label = shim.node_of(agent) or agent.name
        self._state = StateCopy(lane.state)
        self._state.update(lane.scope.credentials)
        hide_in_details(self._without_credentials)
        self._ctx = lane.scope.context(agent, history, self._state)
        self._ctx.branch = shim.branch_of(agent)
        # Only the shim's models can go on from the results of their tools.
        self._is_canvas_model = bool(options_of(without_attempts(agent, shim)))
        self._events: list[Event] = []
        self._written: dict[str, Any] = {}
        self._route: str | None = None
        self._side_effects = lane.scope.side_effects_of(lane)
        # These date from when its progress was last kept.
        self.calls: list[Entry] = []
        # This counts from when the node began, and so also before a pause.
        self.meter = Meter()
        self._began = perf_counter()
        self._earlier_seconds = (lane.progress or NOTHING).uncached_seconds

    @property
    def extra_seconds(self) -> float:
        """The node would have taken so much longer with no cache, no queue and no pause."""
        return self._earlier_seconds + self.meter.extra_seconds

    def _without_credentials(self, text: str) -> str:
        return without_credentials_in(as_it_stands(self._state), text)

    def check_not_stopped(self) -> None:
        """Keeps what a callback has made of a refused call from being stored for good."""
        if self.meter.stop:
            raise CostLimitReached(self.meter.stop)

    async def run(self) -> Outcome:
        log, recorder = self._side_effects, self._shim.side_effect_recorder
        token = recorder.set(log.start if log else None)
        try:
            return await self._run()
        finally:
            recorder.reset(token)
            if log:
                log.end()

    async def _run(self) -> Outcome:
        running, has_approvals = self._agent, False
        if progress := self._lane.progress:
            self._restore(progress)
            running = self._asker()
            has_approvals = await self._take_answer()
        listener = self._lane.scope.listener
        texts = TextReporter(self.label, listener) if listener else None
        async with aclosing(running.run_async(self._ctx)) as events:
            async for event in events:
                if texts:
                    texts.report(event, self._shim.text_in(event))
                if event.partial:
                    continue
                self._log(event)
                if has_approvals and _is_final_result(event):
                    # What a person has approved must not run again, whatever fails next.
                    await self._keep_progress()
                    self._lane.scope.may_stop()
                elif self._is_canvas_model and _is_final_result(event):
                    await self._keep_results()
                has_approvals = has_approvals and not event.get_function_calls()
        if questions := open_questions(self._events):
            self._check_can_wait()
            await self._keep_progress()
            raise self._waiting(questions)
        return self._outcome()

    def _restore(self, progress: Outcome) -> None:
        for event in as_events(progress.messages):
            self._log(event)
        self._written = dict(progress.writes)
        for key in progress.removed:
            self._written |= clearing(key)
        self._state.update(StateCopy(self._written))

    async def _take_answer(self) -> bool:
        """Returns whether an answer lets a tool run. Raises Waiting if questions remain."""
        asked, has_answer = open_questions(self._events), False
        given = answers_to(self._lane)
        for question in asked.values():
            ids = _ids_of(self._lane, question)
            text = next((given[id_] for id_ in ids if id_ in given), None)
            if text is not None and (answer := question.answer(text)):
                invocation_id = self._ctx.invocation_id
                self._log(
                    Event(author="user", invocation_id=invocation_id, content=answer)
                )
                has_answer = True
                if not question.wants_secret:
                    record("answers", self.label, text)
        if has_answer and lets_a_tool_run(self._events[-1]):
            # The answer is stored with the tool's result, or else is asked for again.
            return True
        if has_answer:
            await self._keep_progress()
        if still_open := open_questions(self._events):
            raise self._waiting(still_open)
        return False

    def _log(self, event: Event) -> None:
        shim = self._shim
        if shim.is_graph() and event.author != "user":
            event.node_info.path = self._agent.name
        if shim.is_graph() or shim.role_of(self._agent) == Role.HANDOFF_CHECK:
            self._route = shim.route_of(event) or self._route
        elif shim.ends_workflow(event):
            self._route = EXIT_WORKFLOW
        elif event.actions.escalate:
            self._route = self._route or EXIT_LOOP
            event = self._loop.confined(event, self._state) if self._loop else event
        self._state.update(event.actions.state_delta)
        self._written.update(event.actions.state_delta)
        event.actions.state_delta = without_temp(event.actions.state_delta)
        self._ctx.session.events.append(event)
        self._events.append(event)

    def _outcome(self) -> Outcome:
        # What it changed in the session directly counts too, as later agents would see it.
        written = self._written | changes(self._state, self._lane.state)
        for key, value in as_it_stands(self._state).items():
            if isinstance(value, AuthCredential):
                self._lane.scope.credentials[key] = value
                written.pop(key, None)
        writes, removed = storable(written, self._shim)
        events = without_credentials(self._events)
        for event in events:
            for response in event.get_function_responses():
                as_json(f"the result of `{response.name}`", response.response, "base64")
        extra = self.extra_seconds
        return Outcome(
            writes,
            removed,
            as_json("its result", result_in(events, self._agent, self._shim)),
            self._route,
            events,
            self.meter.usage,
            path_in(events, self._shim),
            list(self.calls) or (),
            tolerated_in(events),
            perf_counter() - self._began + extra if extra else 0,
        )

    async def _keep_progress(self) -> None:
        outcome = self._outcome()
        messages = [
            e.model_dump(mode="json", exclude_none=True) for e in outcome.messages
        ]
        self._lane.scope.keep_progress(self._lane, outcome._replace(messages=messages))
        if self._side_effects:
            self._side_effects.drop()
        self.calls.clear()
        await self._lane.scope.wait_for_disk()

    async def _keep_results(self) -> None:
        """Keeps a resumed run from repeating a tool call, unless the model is stuck."""
        self.check_not_stopped()
        rounds = [event.get_function_calls() for event in self._events]
        names = [calls[0].name for calls in rounds if calls]
        if len(names) >= MAX_TOOL_ROUNDS:
            self._lane.scope.keep_progress(self._lane, Outcome())
            await self._lane.scope.wait_for_disk()
        elif names[-1] != "set_model_response":
            await self._keep_progress()

    def _asker(self) -> BaseAgent:
        """Returns the agent that asked, which a hand-written model may have handed off to."""
        asking = [event for event in self._events if event.long_running_tool_ids]
        if not (asking and isinstance(self._agent, LlmAgent)):
            return self._agent
        return self._agent.find_agent(asking[-1].author) or self._agent

    def _check_can_wait(self) -> None:
        if reason := self._shim.why_cannot_wait(self._agent):
            raise self._shim.error(
                f"{self.label} has to wait for a person, but {reason}"
            )

    def _waiting(self, questions: dict[str, OpenQuestion]) -> Waiting:
        return Waiting(
            [
                as_question(_ids_of(self._lane, question)[0], self.label, question)
                for question in questions.values()
            ]
        )


def id_of_question(lane: Lane, call_id: str = "") -> str:
    """Includes the lane's position, because a provider may give two calls the same id."""
    invocation_id = lane.scope.base.invocation_id
    return question_id(invocation_id, lane.node.name, lane.after, call_id)


def _ids_of(lane: Lane, asked: OpenQuestion) -> list[str]:
    """Returns the question's id, and then the one that an earlier release has stored for it.

    That one left out the event, so it was the same if one visit repeated a call's id.
    """
    call_id = asked.call.id or ""
    return [
        id_of_question(lane, f"{asked.event.id} {call_id}"),
        id_of_question(lane, call_id),
    ]


def answers_to(lane: Lane) -> dict[str, str]:
    """Returns the next answer for the lane's paused node.

    Answers are given one at a time, so that each tool's result is stored before the next
    tool runs.
    """
    asked = open_questions(as_events(lane.progress.messages)) if lane.progress else {}
    ids = [id_ for question in asked.values() for id_ in _ids_of(lane, question)]
    answered = [id_ for id_ in ids if id_ in lane.scope.answers]
    return {answered[0]: lane.scope.answers[answered[0]]} if answered else {}


def _is_final_result(event: Event) -> bool:
    """Says whether the event has the results of tools, none of which asks for anything."""
    actions = event.actions
    asks_more = actions.requested_tool_confirmations or actions.requested_auth_configs
    return bool(event.get_function_responses()) and not asks_more
