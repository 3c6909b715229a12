"""
Generated workflow: Model Panel
Description: Puts one question to four providers' models, and reports where they agree.

Written by canvasc. To change it, edit model_panel.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent, ParallelAgent, SequentialAgent
from google.adk.models.lite_llm import LiteLlm
from google.genai.types import GenerateContentConfig

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt

gemini_panelist = LlmAgent(
    name="GeminiPanelist",
    model="gemini-3.5-flash",
    instruction="Answer in one paragraph.",
    generate_content_config=GenerateContentConfig(max_output_tokens=4000),
)
rt.as_node(gemini_panelist)

openai_panelist = LlmAgent(
    name="OpenaiPanelist",
    model=LiteLlm(model="openai/gpt-4.1-mini"),
    instruction="Answer in one paragraph.",
    generate_content_config=GenerateContentConfig(max_output_tokens=4000),
)
rt.as_node(openai_panelist)

claude_panelist = LlmAgent(
    name="ClaudePanelist",
    model=LiteLlm(
        model="anthropic/claude-haiku-4-5",
        **rt.key_from("PANEL_ANTHROPIC_KEY"),
    ),
    instruction="Answer in one paragraph.",
    generate_content_config=GenerateContentConfig(max_output_tokens=4000),
)
rt.as_node(claude_panelist)

local_panelist = LlmAgent(
    name="LocalPanelist",
    model=LiteLlm(model="ollama_chat/llama3.2"),
    instruction="Answer in one paragraph.",
    generate_content_config=GenerateContentConfig(max_output_tokens=4000),
)
rt.as_node(local_panelist)

panel = ParallelAgent(
    name="Panel",
    sub_agents=[gemini_panelist, openai_panelist, claude_panelist, local_panelist],
    before_agent_callback=rt.Fork(),
)

chair = LlmAgent(
    name="Chair",
    model="gemini-3.5-flash",
    instruction=(
        "Four models have answered the user. Say where they agree, where they differ, "
        "and which answer you would trust."
    ),
    generate_content_config=GenerateContentConfig(temperature=0.2),
    output_key="verdict",
)
rt.as_node(chair, gives_reply=True)

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
turn = rt.Turn(resets=["verdict"])

root_agent = SequentialAgent(
    name="ModelPanel",
    sub_agents=[panel, chair],
    before_agent_callback=turn.begin,
    after_agent_callback=turn.end,
)
rt.as_root(root_agent)
