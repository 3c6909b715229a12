"""
Generated role-play: Practice
Description: One model directs and another does the work, in turns, until the first is
content.

Written by canvasc. To change it, edit interview_practice.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent
from google.adk.workflow import START, Workflow

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt

SPECIFIER_PROMPT = """\
Rewrite the task below so that it is specific enough to start on: say what is to be \
made, for whom, and what would make it good. Keep all that it asks for, and add no \
facts. Reply with the task alone, in at most 80 words.

Who will direct the work: Hiring manager
Who will do it: Career coach

The task:
{_task}"""

PLANNER_PROMPT = """\
Break the task below into a few numbered steps, each small enough for one reply. \
Reply with the steps alone, and do not carry them out.

Who will direct the work: Hiring manager
Who will do it: Career coach
The most turns that they have: 4

The task:
{_task}"""

USER_PROMPT = """\
You direct a partner, who does the work. In each message give one clear \
instruction, with what is needed to follow it. Check each answer, and ask for what \
is wrong or missing. Never do the work yourself, and never change roles.

Your role: Hiring manager
Your partner's role: Career coach

The task:
{_task}

The plan:
{_plan}

The most messages that you can send: 4. When your partner's latest answer is the \
complete result, reply with TASK_DONE and nothing else."""

ASSISTANT_PROMPT = """\
A partner directs you, and you do the work. Follow each instruction as well as you \
can, and say so if you cannot. Never give instructions, and never change roles. Any \
answer of yours may be taken as the result, so always give all of the work as it \
now stands, and not only what has changed.

Your role: Career coach
Your partner's role: Hiring manager

The task:
{_task}

The plan:
{_plan}"""

# The prompts quote the task, so it is put in a key first.
task = rt.SetAgent(
    name="Practice_task",
    values={
        "_task": rt.Template(
            "Prepare likely questions, with notes on good answers, for an interview of "
            "{minutes} minutes for this job: {user_input}"
        ),
    },
)

# The task may be vague, so this model makes it specific before the two begin.
specifier = LlmAgent(
    name="Practice_specifier",
    model="gemini-3.5-flash",
    instruction=rt.Template(SPECIFIER_PROMPT),
    output_key="_task",
)
rt.as_node(specifier)

# This model breaks the task into steps, so that the two have a plan to follow.
planner = LlmAgent(
    name="Practice_planner",
    model="gemini-3.5-flash",
    instruction=rt.Template(PLANNER_PROMPT),
    output_key="_plan",
)
rt.as_node(planner)

# The dialogue opens here, with no work done yet. Only its two models see it.
opens = rt.SetAgent(name="Practice_opens", values={"_work": ""})

# The two may never agree, so their turns are counted.
turns = rt.LoopGate(name="Practice_turns", max_iterations=4)

# This model directs the work, and says when it is complete.
user = LlmAgent(
    name="Practice_user",
    model="gemini-3.5-flash",
    instruction=rt.Template(USER_PROMPT),
    output_key="_said",
)
rt.as_node(user, partner="Practice_assistant")

# The signal ends the dialogue, but only once there is some work to return.
is_done = rt.ExitIf(
    name="Practice_is_done",
    when=lambda state: state["_work"] and rt.declares(state["_said"], "TASK_DONE"),
)

# This model does the work. Its last reply is the output.
assistant = LlmAgent(
    name="Practice_assistant",
    model="gemini-3.5-flash",
    instruction=rt.Template(ASSISTANT_PROMPT),
    output_key="_work",
)
rt.as_node(assistant, partner="Practice_user")

# Later nodes cannot see the dialogue, so it is written down for them.
transcript = rt.HubTranscript(
    name="Practice_transcript",
    scope="Practice_opens",
    speakers={"Practice_user": "Hiring manager", "Practice_assistant": "Career coach"},
    output_key="_transcript",
)

# The team ends here, and returns its work with the record of how it was done.
finish = rt.Return(
    name="Practice_finish", output=lambda state: state["_work"], keys=["_transcript"]
)

# The team's node runs this, on a copy of the state.
body = Workflow(
    name="Practice_body",
    edges=[
        (START, task, specifier, planner, opens, turns),
        (turns, {"again": user, "done": transcript}),
        (user, is_done, {"on": assistant, "exit": transcript}),
        (assistant, turns),
        (transcript, finish),
    ],
)
