"""`context: "auto"`: a model is shown a brief of the conversation, in place of all of it."""

from typing import Any

from google.adk.agents import InvocationContext, LlmAgent
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.utils.instructions_utils import inject_session_state
from google.genai.types import GenerateContentConfig

_ROLE = (
    "You brief an agent that will not see this conversation. Write down what the user "
    "wants, and every fact, decision and exact wording that the agent needs for its "
    "task. Leave out the rest, and do not do the task yourself."
)


def briefing_fields() -> dict[str, Any]:
    """What turns a copy of the node's agent into the writer of its brief."""
    return {
        "instruction": _ROLE,
        "tools": [],
        "output_schema": None,
        "generate_content_config": GenerateContentConfig(),
        # In this mode ADK does not tell the model that it is the agent.
        "mode": "single_turn",
    }


async def briefing_task(agent: LlmAgent, ctx: InvocationContext) -> str:
    context = ReadonlyContext(ctx)
    instruction, is_filled_in = await agent.canonical_instruction(context)
    if not is_filled_in:
        instruction = await inject_session_state(instruction, context)
    return f"The agent's task:\n\n{instruction}\n\nWrite its brief."
