"""
Generated workflow: Interview Practice
Description: A hiring manager has a career coach prepare the user for an interview.

Written by canvasc. To change it, edit the canvas and run `canvasc build`.
"""

from google.adk.agents import LlmAgent
from google.adk.workflow import START, Workflow

from . import _shim as rt

workflow_turn = rt.Turn(
    inputs={
        "minutes": rt.Input(
            type="integer", default=45, description="How long the interview is"
        ),
    },
    resets=["guide", "guide_transcript"],
)

begin = rt.Gate(
    name="begin",
    before_agent_callback=workflow_turn.begin,
)

practice_task = rt.SetAgent(
    name="Practice_task",
    values={
        "_task": rt.Template(
            "Prepare likely questions, with notes on good answers, for an interview of "
            "{minutes} minutes for this job: {user_input}"
        ),
    },
)

practice_specifier = LlmAgent(
    name="Practice_specifier",
    model="gemini-3.5-flash",
    instruction=rt.Template("""\
Rewrite the task below so that it is specific enough to start on: say what is to \
be made, for whom, and what would make it good. Keep all that it asks for, and \
add no facts. Reply with the task alone, in at most 80 words.

Who will direct the work: Hiring manager
Who will do it: Career coach

The task:
{_task}"""),
    output_key="_task",
)
rt.as_node(practice_specifier)

practice_planner = LlmAgent(
    name="Practice_planner",
    model="gemini-3.5-flash",
    instruction=rt.Template("""\
Break the task below into a few numbered steps, each small enough for one reply. \
Reply with the steps alone, and do not carry them out.

Who will direct the work: Hiring manager
Who will do it: Career coach
The most turns that they have: 4

The task:
{_task}"""),
    output_key="_plan",
)
rt.as_node(practice_planner)

practice_opens = rt.SetAgent(
    name="Practice_opens",
    values={"_work": ""},
)

practice_turns = rt.LoopGate(
    name="Practice_turns",
    max_iterations=4,
)

practice_user = LlmAgent(
    name="Practice_user",
    model="gemini-3.5-flash",
    instruction=rt.Template("""\
You direct a partner, who does the work. In each message give one clear \
instruction, with what is needed to follow it. Check each answer, and ask for \
what is wrong or missing. Never do the work yourself, and never change roles.

Your role: Hiring manager
Your partner's role: Career coach

The task:
{_task}

The plan:
{_plan}

The most messages that you can send: 4. When your partner's latest answer is the \
complete result, reply with TASK_DONE and nothing else."""),
    output_key="_said",
)
rt.as_node(practice_user, partner="Practice_assistant")

practice_is_done = rt.ExitIf(
    name="Practice_is_done",
    when=lambda state: state["_work"] and rt.declares(state["_said"], "TASK_DONE"),
)

practice_assistant = LlmAgent(
    name="Practice_assistant",
    model="gemini-3.5-flash",
    instruction=rt.Template("""\
A partner directs you, and you do the work. FollowMark each instruction as well \
as you can, and say so if you cannot. Never give instructions, and never change \
roles. Any answer of yours may be taken as the result, so always give all of the \
work as it now stands, and not only what has changed.

Your role: Career coach
Your partner's role: Hiring manager

The task:
{_task}

The plan:
{_plan}"""),
    output_key="_work",
)
rt.as_node(practice_assistant, partner="Practice_user")

practice_minutes = rt.HubTranscript(
    name="Practice_minutes",
    room="Practice_opens",
    speakers={"Practice_user": "Hiring manager", "Practice_assistant": "Career coach"},
    output_key="_transcript",
)

practice_finish = rt.Return(
    name="Practice_finish",
    output=lambda state: state["_work"],
    keys=["_transcript"],
)

practice_body = Workflow(
    name="Practice_body",
    edges=[
        (START, practice_task, practice_specifier, practice_planner),
        (practice_planner, practice_opens, practice_turns),
        (practice_turns, {"again": practice_user, "done": practice_minutes}),
        (
            practice_user,
            practice_is_done,
            {"on": practice_assistant, "exit": practice_minutes},
        ),
        (practice_assistant, practice_turns),
        (practice_minutes, practice_finish),
    ],
)

practice = rt.SubflowAgent(
    name="Practice",
    body=practice_body,
    joins_conversation=True,
    exports={"guide_transcript": "_transcript"},
    reads=["minutes"],
    output_key="guide",
)

finish = rt.Gate(
    name="finish",
    after_agent_callback=workflow_turn.end,
)

root_agent = Workflow(
    name="Interview_Practice",
    edges=[
        (START, begin, practice, finish),
    ],
)
rt.as_root_workflow(root_agent)
