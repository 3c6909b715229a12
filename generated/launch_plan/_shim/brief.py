"""`context: "auto"`: a model is shown a brief of the conversation, in place of all of it."""

from google.adk.models.llm_request import LlmRequest
from google.genai.types import Content, GenerateContentConfig

from .events import user_message

_ROLE = (
    "You brief an agent that will not see this conversation. Write down what the user "
    "wants, and every fact, decision and exact wording that the agent needs for its "
    "task. Leave out the rest, and do not do the task yourself."
)


def request_for_brief(request: LlmRequest, conversation: list[Content]) -> LlmRequest:
    task = (
        f"The agent's task:\n\n{request.config.system_instruction}\n\nWrite its brief."
    )
    config = GenerateContentConfig(
        system_instruction=_ROLE, http_options=request.config.http_options
    )
    return LlmRequest(
        model=request.model, contents=[*conversation, user_message(task)], config=config
    )
