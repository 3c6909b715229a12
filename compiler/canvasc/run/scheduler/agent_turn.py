"""An agent's turn on the scheduler: ADK runs it, and it may pause for a person.

What it had done when it paused is kept as its lane's `progress`. It is run again when its
questions have their answers, and goes on from those events.
"""

from contextlib import aclosing
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.auth import AuthCredential
from google.adk.events import Event

from ...bsp.nodes import NOTHING, Lane, Node, Outcome, Waiting
from ...bsp.progress import Text
from ...bsp.replay import note_failure
from ...bsp.state_copy import StateCopy, as_it_stands, changes
from ...shim.core.questions import OpenQuestion, lets_a_tool_run, open_questions
from ...shim.core.state import clearing, without_temp
from ...shim.llm.model_run import MAX_TOOL_ROUNDS
from ..answers import as_question, question_id, without_credentials
from ..calls.recording import Entry, record, recording
from ..calls.tokens import Tokens, counting
from ..package.protocol import Shim, options_of
from ..results import path_in, result_in, tokens_in
from .invocation import as_events
from .routes import EXIT_LOOP, EXIT_WORKFLOW
from .storable import as_json, storable


async def take_turn(agent: BaseAgent, shim: Shim, loop: Any, lane: Lane) -> Outcome:
    """`loop` is the guarded loop around the agent."""
    history = [] if shim.role_of(agent) in ("set", "leaf") else lane.history()
    turn = _Turn(agent, shim, loop, lane, history)
    try:
        with (
            recording(turn.calls, lane.scope.within, len(history)),
            counting(turn.tokens),
        ):
            outcome = await turn.run()
    except Exception:
        # What a map has spent is with the steps inside it.
        tokens = 0 if lane.node.inner else turn.tokens.count
        lane.scope.keep_attempt(lane, Outcome(calls=turn.calls, tokens=tokens))
        raise
    if lane.scope.journal and str(outcome.route).partition("\n")[0] == "failed":
        # Its container tries again, and it may be mended though this step is stored.
        note_failure(lane.scope.journal, lane.node)
    return outcome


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
        self._label = shim.node_of(agent) or agent.name
        self._state = StateCopy(lane.state)
        self._state.update(lane.scope.credentials)
        self._ctx = lane.scope.context(agent, history, self._state)
        self._ctx.branch = shim.branch_of(agent)
        inner = agent.sub_agents[0] if shim.role_of(agent) == "attempts" else agent
        # Only such a model can go on from the results of its tools.
        self._is_canvas_model = bool(options_of(inner))
        self._events: list[Event] = []
        self._written: dict[str, Any] = {}
        self._route: str | None = None
        # What it has been told, and has spent, since its progress was last kept.
        self.calls: list[Entry] = []
        self.tokens = Tokens()

    async def run(self) -> Outcome:
        running, has_approvals = self._agent, False
        if progress := self._lane.progress:
            self._recall(progress)
            running = self._asker()
            has_approvals = self._take_answer()
        is_streamed, listener = False, self._lane.scope.listener
        async with aclosing(running.run_async(self._ctx)) as events:
            async for event in events:
                text = self._shim.text_in(event) if listener else ""
                if text and (event.partial or not is_streamed):
                    listener(Text(self._label, text))
                if is_streamed := bool(event.partial):
                    continue
                self._log(event)
                if has_approvals and _is_settled_result(event):
                    # What a person has approved must not run again, whatever fails next.
                    self._keep_progress()
                    self._lane.scope.may_stop()
                elif self._is_canvas_model and _is_settled_result(event):
                    self._keep_results()
                has_approvals = has_approvals and not event.get_function_calls()
        if questions := open_questions(self._events):
            self._check_can_wait()
            self._keep_progress()
            raise self._waiting(questions)
        return self._outcome()

    def _recall(self, progress: Outcome) -> None:
        for event in as_events(progress.messages):
            self._log(event)
        self._written = dict(progress.writes)
        for key in progress.removed:
            self._written |= clearing(key)
        self._state.update(StateCopy(self._written))

    def _take_answer(self) -> bool:
        """Waits on while a question is open. It says whether a tool is now to be run."""
        asked, has_answer = open_questions(self._events), False
        given = answers_to(self._lane)
        for id_, question in asked.items():
            text = given.get(id_of_question(self._lane, id_))
            if text is not None and (answer := question.answer(text)):
                invocation_id = self._ctx.invocation_id
                self._log(
                    Event(author="user", invocation_id=invocation_id, content=answer)
                )
                has_answer = True
                if not question.wants_secret:
                    record("answers", self._label, text)
        if has_answer and lets_a_tool_run(self._events[-1]):
            # It is kept with the tool's result. If none comes, it is asked for again.
            return True
        if has_answer:
            self._keep_progress()
        if still_open := open_questions(self._events):
            raise self._waiting(still_open)
        return False

    def _log(self, event: Event) -> None:
        shim = self._shim
        if shim.is_flowchart() and event.author != "user":
            event.node_info.path = self._agent.name
        if shim.is_flowchart() or shim.role_of(self._agent) == "handoff check":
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
        return Outcome(
            writes,
            removed,
            as_json("its result", result_in(events, self._agent, self._shim)),
            self._route,
            events,
            self._tokens(),
            path_in(events, self._shim),
            list(self.calls) or (),
        )

    def _tokens(self) -> int:
        if self._lane.node.inner:
            # The result of a map also counts the steps that a resumed run has not repeated.
            return max(self.tokens.count, tokens_in(self._events))
        return self.tokens.count + (self._lane.progress or NOTHING).tokens

    def _keep_progress(self) -> None:
        outcome = self._outcome()
        messages = [
            e.model_dump(mode="json", exclude_none=True) for e in outcome.messages
        ]
        self._lane.scope.keep_progress(self._lane, outcome._replace(messages=messages))
        self.calls.clear()
        self.tokens.count = 0

    def _keep_results(self) -> None:
        """A tool that has run is not run again on resuming, unless the model is stuck."""
        rounds = [event.get_function_calls() for event in self._events]
        names = [calls[0].name for calls in rounds if calls]
        if len(names) >= MAX_TOOL_ROUNDS:
            self._lane.scope.keep_progress(self._lane, Outcome())
        elif names[-1] != "set_model_response":
            self._keep_progress()

    def _asker(self) -> BaseAgent:
        """A hand-written model may have transferred to the one that asked."""
        asking = [event for event in self._events if event.long_running_tool_ids]
        if not (asking and isinstance(self._agent, LlmAgent)):
            return self._agent
        return self._agent.find_agent(asking[-1].author) or self._agent

    def _check_can_wait(self) -> None:
        if reason := self._shim.why_cannot_wait(self._agent):
            raise self._shim.error(
                f"{self._label} has to wait for a person, but {reason}"
            )

    def _waiting(self, questions: dict[str, OpenQuestion]) -> Waiting:
        return Waiting(
            [
                as_question(id_of_question(self._lane, id_), self._label, one)
                for id_, one in questions.items()
            ]
        )


def id_of_question(lane: Lane, call_id: str = "") -> str:
    """A provider may give the same id to calls in different places."""
    invocation_id = lane.scope.base.invocation_id
    return question_id(invocation_id, lane.node.name, lane.after, call_id)


def answers_to(lane: Lane) -> dict[str, str]:
    """The next answer for its paused node. Each tool's result is stored before the next runs."""
    asked = open_questions(as_events(lane.progress.messages)) if lane.progress else {}
    ids = [id_of_question(lane, call_id) for call_id in asked]
    answered = [id_ for id_ in ids if id_ in lane.scope.answers]
    return {id_: lane.scope.answers[id_] for id_ in answered[:1]}


def _is_settled_result(event: Event) -> bool:
    actions = event.actions
    asks_more = actions.requested_tool_confirmations or actions.requested_auth_configs
    return bool(event.get_function_responses()) and not asks_more
