"""
Generated workflow: Course Builder
Description: Plans lessons, has each written by the draft-and-critique canvas, and introduces the whole.

Written by canvasc. To change it, edit the canvas and run `canvasc build`.
"""

from typing import Literal

from google.adk.agents import LlmAgent
from google.adk.workflow import START, Workflow
from pydantic import BaseModel, Field

from . import subflow_draft_and_critique
from ._shim.core.turn import Turn
from ._shim.llm.model_agent import as_node
from ._shim.nodes.nested import HandBack, MapAgent, SubflowAgent
from ._shim.workflow.gates import Gate
from ._shim.workflow.root_workflow import as_root_workflow

workflow_turn = Turn(
    resets=["introduction", "lessons", "plan"],
    output=lambda state: [state["introduction"], state["lessons"]],
)

begin = Gate(
    name="begin",
    before_agent_callback=workflow_turn.begin,
)


class Lesson(BaseModel):
    title: str
    level: Literal["beginner", "advanced"]


class PlannerOutput(BaseModel):
    lessons: list[Lesson] = Field(min_length=1, max_length=8)


planner = LlmAgent(
    name="Planner",
    model="gemini-3.5-flash",
    instruction="Plan a short course on the user's subject.",
    output_schema=PlannerOutput,
    output_key="plan",
)
as_node(planner)

each_lesson_body_begin = Gate(
    name="EachLesson_body_begin",
)

write_lesson = SubflowAgent(
    name="WriteLesson",
    body=subflow_draft_and_critique.root_agent,
    inputs={
        "good_enough": lambda state: 7,
        "user_input": lambda state: "A "
        + state["lesson"]["level"]
        + " lesson: "
        + state["lesson"]["title"],
    },
)

each_lesson_body_finish = HandBack(
    name="EachLesson_body_finish",
)

each_lesson_body = Workflow(
    name="EachLesson_body",
    edges=[
        (START, each_lesson_body_begin, write_lesson),
        (write_lesson, each_lesson_body_finish),
    ],
)

each_lesson = MapAgent(
    name="EachLesson",
    body=each_lesson_body,
    over=lambda state: state["plan"]["lessons"],
    list_name="plan.lessons",
    item="lesson",
    max_concurrency=4,
    output_key="lessons",
)

introducer = LlmAgent(
    name="Introducer",
    model="gemini-3.5-flash",
    instruction="Introduce the course in one paragraph.",
    output_key="introduction",
)
as_node(introducer, context="auto")

finish = Gate(
    name="finish",
    after_agent_callback=workflow_turn.end,
)

root_agent = Workflow(
    name="Course_Builder",
    edges=[
        (START, begin, planner, each_lesson, introducer),
        (introducer, finish),
    ],
)
as_root_workflow(root_agent)
