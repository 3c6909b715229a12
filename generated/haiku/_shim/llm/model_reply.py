"""Puts a node's reply together from all that its model says in one run.

The reply is the text beside each tool call, and then the model's answer or the result of
a tool that has ended the run. What an `afterAgent` callback says comes after it.
"""

import json
from typing import Any

from google.adk.agents import InvocationContext, LlmAgent
from google.adk.events import Event
from google.genai.types import Part
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from ..adk_compat import structured_value
from ..core.errors import Unusable
from ..core.events import Notes, add_notes, latest_first, new_event, notes_on, parts_of
from ..core.state import as_text, writing
from ..core.visibility import attachments_in, hidden, parts_said, text_said, with_parts
from .model_run import ModelRun, described, joined, reply_value
from .node_options import NodeOptions
from .replies import faults_in, schema_of

CANNOT_WAIT = (
    "it has to wait for a person, which a run can do only on the target `workflow`, "
    "and not inside a map, a subflow or a tool"
)


class Reply:
    def __init__(self, agent: LlmAgent, options: NodeOptions) -> None:
        self._agent, self._options, self._schema = agent, options, schema_of(agent)
        # Whether events come from the model and its tools, and not from an agent callback.
        self.is_under_way = False
        self.has_ended = False
        self._handoff: str | None = None

    def from_flow(
        self, ctx: InvocationContext, event: Event, final_calls: list[str]
    ) -> Event:
        """An event of ADK's flow, as it is to be logged."""
        if event.partial:
            # A schema may yet refuse it.
            return hidden(event) if self._schema else self._addressed(event)
        if event.long_running_tool_ids and not self._options.can_wait:
            raise Unusable(f"{CANNOT_WAIT} (`{_asker(event)}` asks)")
        add_notes(event, {"in_run": True})
        if self._options.family:
            add_notes(event, {"family": self._options.family})
        self._take_handoff(ctx, event)
        if event.get_function_responses():
            ids = [one.id for one in event.get_function_responses()]
            if final := [id_ for id_ in final_calls if id_ in ids]:
                add_notes(event, {"final_calls": final})
            # ADK repeats an agent tool's final result as text, and `closing` does that.
            parts = [part for part in parts_of(event.content) if part.text is None]
            return with_parts(event, parts)
        if parts_said(event) and not event.get_function_calls():
            run = ModelRun(ctx, self._agent.name)
            if not run.open_questions:
                self._end_on_answer(event, run)
        return self._addressed(event)

    def is_ended_by_tool(self, run: ModelRun) -> bool:
        if any(refusal.get("is_last") for refusal in run.noted("refusal")):
            return True
        # A callback can end it too, and that is not among the final calls.
        results = run.last_results
        return bool(run.ending_results) or bool(
            results
            and results.author != "user"
            and results.actions.skip_summarization
            and not results.actions.requested_tool_confirmations
        )

    def may_go_on(self, run: ModelRun) -> bool:
        """Whether the model is to be called. With a schema, it could only make an answer up."""
        if run.open_questions:
            return run.has_interim_results and not self._schema
        return not self.is_ended_by_tool(run)

    def closing(self, ctx: InvocationContext, run: ModelRun) -> Event:
        """The last event of a run in which the model has given no answer of its own."""
        ending = run.ending_results
        results = ending or run.last_results
        assert results
        value: Any = None if self._schema else joined(run.texts) or None
        event = new_event(ctx, self._agent.name)
        if "exit_loop" in run.tools_called[-1]:
            value = None
        elif (ending or results.actions.skip_summarization) and not (
            results.actions.escalate or run.noted("transfer")
        ):
            result = _final_result(results)
            event = with_parts(event, [Part(text=as_text(result))])
            add_notes(event, {"is_result": True})
            if self._schema:
                value = self._fitted(result)
            else:
                value = joined([value, as_text(result)]) if value else result
        if value is not None and value != text_said(event):
            add_notes(event, {"output": value})
        self._end(event, run, value)
        return self._addressed(event)

    def from_callback(self, ctx: InvocationContext, event: Event) -> Event:
        """A `beforeAgent` callback says the whole reply, and `afterAgent` adds to it."""
        if not parts_said(event):
            return event
        text = text_said(event) or described(attachments_in(event))
        notes: Notes = {"ends_run": True}
        if self.has_ended:
            notes |= {"is_footer": True, **self._handoff_notes(text)}
            if isinstance(earlier := self._as_logged(ctx), str):
                notes["said_before"] = earlier
            else:
                notes["output"] = earlier
        elif self._schema:
            notes["json_key"] = ""
        if not text_said(event) and "output" not in notes:
            notes["output"] = joined([notes.get("said_before", ""), text])
        if self._options.family:
            notes["family"] = self._options.family
        add_notes(event, notes)
        return self._addressed(event)

    def announced(self, ctx: InvocationContext) -> Event:
        """The whole reply in one message, for a model that has called the node as a tool."""
        event = new_event(ctx, self._agent.name, notes={"is_announcement": True})
        text = as_text(self._as_logged(ctx))
        return with_parts(event, [Part(text=text)]) if text else event

    def _as_logged(self, ctx: InvocationContext) -> Any:
        for event in latest_first(ctx):
            if event.author == self._agent.name and "ends_run" in notes_on(event):
                return reply_value(event)
        return ""

    def _end_on_answer(self, event: Event, run: ModelRun) -> None:
        text = text_said(event)
        if self._schema:
            add_notes(event, {"json_key": self._agent.output_key or ""})
        elif run.texts:
            add_notes(event, {"said_before": joined(run.texts)})
        if self._schema and self._agent.output_key:
            value = structured_value(self._schema, text)
        elif self._schema:
            value = json.loads(text)
        else:
            value = joined([*run.texts, text]) or described(attachments_in(event))
            if not (run.texts or text):
                add_notes(event, {"output": value})
        self._end(event, run, value)

    def _end(self, event: Event, run: ModelRun, value: Any) -> None:
        self.has_ended = True
        transfers = [*run.noted("transfer"), notes_on(event).get("transfer")]
        self._handoff = next(filter(None, reversed(transfers)), None)
        notes: Notes = {"ends_run": True, **self._handoff_notes(as_text(value))}
        if self._options.family:
            notes["family"] = self._options.family
        if value is not None and (key := self._agent.output_key):
            event.actions.state_delta.update(writing({key: value}))
        add_notes(event, notes)

    def _handoff_notes(self, text: str) -> Notes:
        if not self._handoff:
            return {}
        if self._options.gives_reply and text:
            return {"handoff": self._handoff, "preface": text}
        return {"handoff": self._handoff}

    def _take_handoff(self, ctx: InvocationContext, event: Event) -> None:
        """The node after this one makes the transfer, so ADK must not see it."""
        if not (wanted := event.actions.transfer_to_agent):
            return
        tools: list[Any] = self._agent.tools
        handoff = next((tool for tool in tools if hasattr(tool, "target_named")), None)
        if not (target := handoff and handoff.target_named(wanted)):
            raise Unusable(
                f"it transferred to `{wanted}`, which is not in its subAgents"
            )
        handoff.check_count(ctx, self._options.family)
        add_notes(event, {"transfer": target})
        event.actions.transfer_to_agent = None
        if event.get_function_responses():
            event.actions.skip_summarization = True

    def _fitted(self, result: Any) -> Any:
        assert self._schema
        try:
            return structured_value(self._schema, as_text(result))
        except ValidationError as error:
            cause = f"the result of its last tool breaks the outputSchema: {faults_in(error)}"
            raise Unusable(cause) from None

    def _addressed(self, event: Event) -> Event:
        if not self._options.is_spoken:
            return hidden(event)
        if "ends_run" in notes_on(event):
            add_notes(event, {"is_spoken": True})
        return event


def _final_result(results: Event) -> Any:
    """What the tool returned, or a list if several calls have ended the run together."""
    responses = results.get_function_responses()
    final = notes_on(results).get("final_calls", ())
    values = []
    for response in [one for one in responses if one.id in final] or responses:
        fields = to_jsonable_python(response.response or {}, fallback=str)
        # ADK wraps whatever is not a dict.
        values.append(fields["result"] if fields.keys() == {"result"} else fields)
    return values if len(values) > 1 else values[0]


def _asker(event: Event) -> str:
    call = next(
        call
        for call in event.get_function_calls()
        if call.id in (event.long_running_tool_ids or ())
    )
    original = (call.args or {}).get("originalFunctionCall", {})
    return str(original.get("name", call.name))
