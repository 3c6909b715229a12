"""Behaviour that an import could easily change is either kept, or noted with its line."""

from pathlib import Path

from ..cli.processes import call, save
from ..support.model_server import calling
from ..support.running import Chat
from .comparing import assert_same_calls, configs, imported
from .test_python import HEAD, original, project

KEPT = """
from . import notes
from .tools import add

class Stamp(BaseAgent):
    def __init__(self, name, times):
        super().__init__(name=name)
        self._text = "x" * times

    async def _run_async_impl(self, ctx):
        delta = {"stamp": self._text}
        yield Event(author=self.name, actions=EventActions(state_delta=delta))

class Maybe(BaseAgent):
    wanted: bool = True
    flag_key: str = ""

    async def _run_async_impl(self, ctx):
        yield Event(author=self.name, state={"flag": 1} if self.wanted else {})

def prepare(callback_context):
    notes.keep(callback_context)

def split():
    return ["a", "b"]

@node(rerun_on_resume=True)
async def ask(ctx: Context, node_input: list):
    ctx.state["all"] = "+".join(node_input)
    await ctx.run_node(LlmAgent(name="Inner", instruction="Add.", tools=[add]), "1, 2", use_as_output=True)

def pick(node_input: str):
    return Event(output="unsaid", route=node_input)

def other():
    return Event(route="other")

def model(name):
    return LlmAgent(name=name, instruction=name + " {all} {stamp} {flag?} {total}")

each = LlmAgent(name="Each", instruction="One.", parallel_worker=True, max_parallel_workers=1)
early = LlmAgent(name="Early", instruction="At {hour}", before_agent_callback=prepare)
root_agent = Workflow(name="Flow", edges=[
    (START, Stamp("Stamp", 2), Maybe(name="Maybe", wanted=False, flag_key="flag"), split, each, ask, pick),
    (pick, {"yes": model("Lower"), "Yes": early}),
    (early, other, {"default": model("Named"), DEFAULT_ROUTE: model("Rest")}),
])
"""
NOTED = """
import datetime, uuid
from pathlib import Path
from google.adk.events import RequestInput
from pydantic import Field

class Order(BaseModel):
    items: list[str] = Field(default_factory=lambda: ["tea"])
    number: str = Field(default_factory=lambda: str(uuid.uuid4()))
    day: datetime.date

def leave(tool_context):
    tool_context.actions.transfer_to_agent = "Other"
    return (Path(__file__).parent / "prices.csv").read_text()

def wait(ctx):
    if not ctx.resume_inputs:
        yield RequestInput(message="Go on?")
    yield Event(route=["a", "b"])

def log(callback_context):
    print(callback_context.agent_name)

def made(number):
    return LlmAgent(name=f"Made{number}", instruction="On {topic}")

LIMIT = int(os.getenv("TOKEN_LIMIT", "5"))
desk = LlmAgent(
    name="Desk",
    instruction="See db://me:hunter2@db/x",
    output_schema=Order,
    tools=[leave, FunctionTool(log, require_confirmation=lambda: True), AgentTool(made(1), include_plugins=False, propagate_grounding_metadata=True)],
)
box = SequentialAgent(name="Box", sub_agents=[desk], before_agent_callback=log)
root_agent = Workflow(name="Flow", edges=[(START, wait, {"a": box})])
"""


def test_subtle_behaviour_is_kept(models):
    save(
        "shop/notes.py",
        "def keep(context):\n    s = context.state\n    s.update(dict(hour=9))\n",
    )
    canvas, _ = imported(project(KEPT))
    inner = [calling("add", a=1, b=2), "Yes"]
    script = {"": ["A", "B", *inner]}
    calls = assert_same_calls(original, models, script, ["workflow"])
    assert calls[-2:] == [("Early", "At 9"), ("Rest", "Rest A+B xx  3")]
    assert configs(canvas)["Stamp"]["nodeName"] == "Stamp" and "inputs" not in canvas
    assert configs(canvas)["Maybe"]["args"] == {"wanted": False, "flag_key": "flag"}
    models.script(**script)
    events = Chat(next(Path("workflow").iterdir())).say().events
    assert "unsaid" not in str([event.content for event in events])


def test_a_parallel_worker_is_mocked(models):
    each = "LlmAgent(name='Each', instruction='One.', parallel_worker=True)"
    imported(project(f"root_agent = Workflow(name='Flow', edges=[(START, {each})])"))
    done = call("run", "c.json", "Hello", "--mock")
    assert (done.stdout, models.calls) == ('["Mock reply 1 from Each."]\n', [])


def test_each_difference_is_noted_at_its_line():
    canvas, printed = imported(project(NOTED))
    lines = (HEAD + NOTED).splitlines()
    for source, note in [
        ("output_schema=", "the `default_factory` of `number`"),
        ("output_schema=", "the format `date`"),
        (".transfer_to_agent", "`Desk`: its code sets `transfer_to_agent`"),
        ("__file__", "the files that it finds through `__file__`"),
        ("yield RequestInput", "`wait`: its code asks with `RequestInput`"),
        ("route=[", "several routes at once"),
        (".agent_name", "`agent_name` is the step's name"),
        ("Made{", "`topic`: nothing is seen to write this key"),
        ("TOKEN_LIMIT", "this variable while it is not set"),
        ("hunter2", "`instruction` held a secret"),
        ("hunter2", "`build` copies this file"),
        ("tools=[", "which calls of a tool need approval"),
        ("tools=[", "`include_plugins`"),
        ("tools=[", "`propagate_grounding_metadata`"),
        ("root_agent =", "its last output is said to the user"),
    ]:
        number = next(n for n, line in enumerate(lines, 1) if source in line)
        place = f"shop/agent.py:{number}:"
        notes_there = [line for line in printed.splitlines() if line.startswith(place)]
        assert any(note in line for line in notes_there), (note, printed)
    assert "hunter2" not in str(canvas) + printed
    assert configs(canvas)["Desk"]["outputSchema"]["properties"]["items"][
        "default"
    ] == ["tea"]
