"""
Generated role-play: Writers
Description: One model directs and another does the work, in turns, until the first is
content.

Written by canvasc. To change it, edit launch_plan.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent
from google.adk.workflow import START, Workflow

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt

USER_PROMPT = """\
You direct a partner, who does the work. In each message give one clear \
instruction, with what is needed to follow it. Check each answer, and ask for what \
is wrong or missing. Never do the work yourself, and never change roles.

Your role: Editor
Your partner's role: Copywriter

The task:
{_task}

The most messages that you can send: 3. When your partner's latest answer is the \
complete result, reply with TASK_DONE and nothing else."""

ASSISTANT_PROMPT = """\
A partner directs you, and you do the work. Follow each instruction as well as you \
can, and say so if you cannot. Never give instructions, and never change roles. Any \
answer of yours may be taken as the result, so always give all of the work as it \
now stands, and not only what has changed.

Your role: Copywriter
Your partner's role: Editor

The task:
{_task}"""

# The prompts quote the task, so it is put in a key first.
task = rt.SetAgent(name="Writers_task", values={"_task": rt.Template("{user_input}")})

# The dialogue opens here, with no work done yet. Only its two models see it.
opens = rt.SetAgent(name="Writers_opens", values={"_work": ""})

# The two may never agree, so their turns are counted.
turns = rt.LoopGate(name="Writers_turns", max_iterations=3)

# This model directs the work, and says when it is complete.
user = LlmAgent(
    name="Writers_user",
    model="gemini-3.5-flash",
    instruction=rt.Template(USER_PROMPT),
    output_key="_said",
)
rt.as_node(user, partner="Writers_assistant")

# The signal ends the dialogue, but only once there is some work to return.
is_done = rt.ExitIf(
    name="Writers_is_done",
    when=lambda state: state["_work"] and rt.declares(state["_said"], "TASK_DONE"),
)

# This model does the work. Its last reply is the output.
assistant = LlmAgent(
    name="Writers_assistant",
    model="gemini-3.5-flash",
    instruction=rt.Template(ASSISTANT_PROMPT),
    output_key="_work",
)
rt.as_node(assistant, partner="Writers_user")

# Later nodes cannot see the dialogue, so it is written down for them.
transcript = rt.HubTranscript(
    name="Writers_transcript",
    scope="Writers_opens",
    speakers={"Writers_user": "Editor", "Writers_assistant": "Copywriter"},
    output_key="_transcript",
)

# The team ends here, and returns its work with the record of how it was done.
finish = rt.Return(
    name="Writers_finish", output=lambda state: state["_work"], keys=["_transcript"]
)

# The team's node runs this, on a copy of the state.
body = Workflow(
    name="Writers_body",
    edges=[
        (START, task, opens, turns),
        (turns, {"again": user, "done": transcript}),
        (user, is_done, {"on": assistant, "exit": transcript}),
        (assistant, turns),
        (transcript, finish),
    ],
)
