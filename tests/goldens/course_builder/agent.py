"""
Generated workflow: Course Builder
Description: Plans lessons, has each written by the draft-and-critique canvas, and introduces the whole.

Written by canvasc. To change it, edit the canvas and run `canvasc build`.
"""

from typing import Literal

from google.adk.agents import LlmAgent
from google.adk.workflow import START, Workflow
from pydantic import BaseModel, Field

from . import _shim as rt
from . import subflow_draft_and_critique

workflow_turn = rt.Turn(
    resets=["introduction", "lessons", "plan"],
    output=lambda state: [state["introduction"], state["lessons"]],
)

begin = rt.Gate(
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
rt.as_node(planner)

each_lesson_body_begin = rt.Gate(
    name="EachLesson_body_begin",
)

write_lesson = rt.SubflowAgent(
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

each_lesson_body_finish = rt.Return(
    name="EachLesson_body_finish",
)

each_lesson_body = Workflow(
    name="EachLesson_body",
    edges=[
        (START, each_lesson_body_begin, write_lesson),
        (write_lesson, each_lesson_body_finish),
    ],
)

each_lesson = rt.MapAgent(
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
rt.as_node(introducer, context="auto")

finish = rt.Gate(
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
rt.as_root_workflow(root_agent)
