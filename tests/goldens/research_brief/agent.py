"""
Generated workflow: Research Brief
Description: Looks at a question from three sides at once, has the findings challenged,
and writes a brief.

Written by canvasc. To change it, edit research_brief.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent, ParallelAgent, SequentialAgent

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt

historian = LlmAgent(
    name="Historian",
    model="gemini-3.5-flash",
    instruction="Explain how the user's question came about, in five bullet points.",
    output_key="background",
)
rt.as_node(historian)

analyst = LlmAgent(
    name="Analyst",
    model="gemini-3.5-flash",
    instruction=(
        "List the strongest evidence that bears on the user's question. Say how sure "
        "you are of each item, and never invent a source."
    ),
    output_key="evidence",
)
rt.as_node(analyst)

strategist = LlmAgent(
    name="Strategist",
    model="gemini-3.5-flash",
    instruction="List the realistic courses of action, each with its main cost.",
    output_key="options",
)
rt.as_node(strategist)

gather = ParallelAgent(
    name="Gather",
    sub_agents=[historian, analyst, strategist],
    before_agent_callback=rt.Fork(),
)

skeptic = LlmAgent(
    name="Skeptic",
    model="gemini-3.5-flash",
    instruction="Name the three weakest claims in the research so far, and why.",
    output_key="doubts",
)
rt.as_node(skeptic)

gap_finder = LlmAgent(
    name="GapFinder",
    model="gemini-3.5-flash",
    instruction="Name what the research so far has left out.",
    output_key="gaps",
)
rt.as_node(gap_finder)

challenge = ParallelAgent(
    name="Challenge", sub_agents=[skeptic, gap_finder], before_agent_callback=rt.Fork()
)

writer = LlmAgent(
    name="Writer",
    model="gemini-3.5-flash",
    instruction=rt.Template("""\
Write a brief of at most {max_words} words for {audience}. Lead with your \
recommendation.

## Background
{background}

## Evidence
{evidence}

## Options
{options}

## Be frank about
{doubts}
{gaps}"""),
    output_key="brief",
)
rt.as_node(writer, context="request", gives_reply=True)

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
turn = rt.Turn(
    inputs={
        "audience": rt.Input(
            type="string",
            default="a busy executive",
            description="Who will read the brief",
        ),
        "max_words": rt.Input(type="integer", default=300),
    },
    resets=["background", "brief", "doubts", "evidence", "gaps", "options"],
)

root_agent = SequentialAgent(
    name="ResearchBrief",
    sub_agents=[gather, challenge, writer],
    before_agent_callback=turn.begin,
    after_agent_callback=turn.end,
)
rt.as_root(root_agent)
