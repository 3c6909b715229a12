"""
Generated workflow: Translator
Description: Translates message after message, with a glossary that grows as it goes.

Written by canvasc. To change it, edit translator.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent, SequentialAgent
from google.adk.tools.exit_loop_tool import exit_loop

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt

first_draft = LlmAgent(
    name="FirstDraft",
    model="gemini-3.5-flash",
    instruction=rt.Template("""\
Translate the message into {language}. Leave placeholders such as \\{name} as they \
are.

Glossary:
{glossary?}"""),
    output_key="translation",
)
rt.as_node(first_draft, context="request")

editor = LlmAgent(
    name="Editor",
    model="gemini-3.5-flash",
    instruction=(
        "If the translation is faithful and natural, call exit_loop. If not, reply "
        "with a better one."
    ),
    tools=[exit_loop],
    output_key="translation",
)
rt.as_node(
    editor,
    message=rt.Template("""\
Original: {user_input}
Translation: {translation}"""),
)

polish = rt.GuardedLoopAgent(name="Polish", max_iterations=2, sub_agents=[editor])

lexicographer = LlmAgent(
    name="Lexicographer",
    model="gemini-3.5-flash",
    instruction=(
        "Add this translation's specialist terms to the glossary, and reply with all "
        "of it."
    ),
    output_key="glossary",
)
rt.as_node(
    lexicographer,
    message=rt.Template("""\
Glossary: {glossary?}
Original: {user_input}
Translation: {translation}"""),
)

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
turn = rt.Turn(
    inputs={"language": rt.Input(type="string", default="French")},
    resets=["translation"],
    output=lambda state: state["translation"],
)

root_agent = SequentialAgent(
    name="Translator",
    sub_agents=[first_draft, polish, lexicographer],
    before_agent_callback=turn.begin,
    after_agent_callback=turn.end,
)
rt.as_root(root_agent)
