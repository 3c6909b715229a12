"""
Generated workflow: Course Builder
Description: Plans lessons, has each written by the draft-and-critique canvas, and
introduces the whole.

Written by canvasc. To change it, edit course_builder.json and run `canvasc build`.
"""

from typing import Literal

from google.adk.agents import LlmAgent
from google.adk.workflow import START, Workflow
from pydantic import BaseModel, Field

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt
from . import subflow_draft_and_critique

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
begin, finish = rt.turn(
    resets=["introduction", "lessons", "plan"],
    output=lambda state: [state["introduction"], state["lessons"]],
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

# Every path starts here, so that the Workflow has one first node.
each_lesson_body_begin = rt.Gate(name="EachLesson_body_begin")

write_lesson = rt.SubflowAgent(
    name="WriteLesson",
    body=subflow_draft_and_critique.root_agent,
    inputs={
        "good_enough": lambda state: 7,
        "user_input": lambda state: (
            "A " + state["lesson"]["level"] + " lesson: " + state["lesson"]["title"]
        ),
    },
)

# Every path ends here, where the output is returned to the caller.
each_lesson_body_finish = rt.Return(name="EachLesson_body_finish")

# The map runs this for each element, on a copy of the state.
each_lesson_body = Workflow(
    name="EachLesson_body",
    edges=[(START, each_lesson_body_begin, write_lesson, each_lesson_body_finish)],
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

root_agent = Workflow(
    name="Course_Builder",
    edges=[(START, begin, planner, each_lesson, introducer, finish)],
)
rt.as_root_workflow(root_agent)
