"""Every example holds a conversation of two turns with every provider.

OpenAI's model and Claude take turns: where one is an example's default model under ADK's
Runner, the other replaces its models on the scheduler.
"""

import asyncio
import json
from itertools import cycle

import pytest

from canvasc.bsp import Store
from canvasc.compiler.pipeline import compile_canvas
from canvasc.run import Runner
from canvasc.run.overrides import Overrides
from canvasc.run.package.loaded import LoadedPackage
from canvasc.service.files import CanvasFile

from ..support.canvases import EXAMPLES, plan
from ..support.model_server import Reply
from ..support.running import Chat, write_package
from ..support.web_server import Reply as WebReply
from .models import CLAUDE, GEMINI, OPENAI

INPUTS = {
    "sql_assistant": {"tables": "CREATE TABLE pets (name)"},
    # Otherwise the message would fit, and no model would be called.
    "shortener": {"limit": 3},
}
# The first choice that ends a run, where a person is asked.
ANSWERS = {"press_release": ("approve", "publish")}


def using(tool, **arguments):
    return Reply(tool=tool, arguments=arguments, thought="A tool will help.")


# Any other reply is made up by the server.
REPLIES = {
    "FrontDesk": [
        using("transfer_to_agent", agent_name=n) for n in ("Tracking", "Returns")
    ],
    "OrderFinder": using("find_order", number="a-1002"),
    "Returns": using("PolicyExpert", request="A used lamp?"),
    "Helper": [
        using("handbook", query="holiday"),
        "Yes",
        using("load_memory", query="Hello"),
    ],
    "Assistant": [
        using("find_order", number="A-1"),
        "Sent",
        using("policies", query="refund"),
    ],
    "Editor": ["Better", using("exit_loop"), using("exit_loop")],
    "Team_planner": [plan(rivals="researcher", advert="writers rivals")] * 2,
}


def examples_with(*models):
    """Pairs each example with one of the models, which are taken in turn."""
    return [
        pytest.param(path, model, id=f"{path.stem}-{model}")
        for path, model in zip(EXAMPLES, cycle(models))
    ]


@pytest.fixture(autouse=True)
def surroundings(models, web, monkeypatch, tmp_path):
    web.reply_to = lambda request: WebReply({"price": 2})
    for service in ("SHOP", "ERP"):
        monkeypatch.setenv(f"{service}_API_URL", web.url)
        monkeypatch.setenv(f"{service}_API_TOKEN", "test-token")
    models.fill_schemas = True
    models.script(**REPLIES)
    monkeypatch.setenv("PANEL_ANTHROPIC_KEY", "panel-key")
    monkeypatch.setenv("ANALYST_DATABASE", str(tmp_path / "empty.db"))


def package_of(path, folder, model=None):
    drawn = json.loads(path.read_bytes())
    if model:
        drawn.setdefault("defaults", {})["modelConfig"] = {"model": model}

    file = CanvasFile(path)
    found, package = compile_canvas(
        json.dumps(drawn).encode(),
        path.name,
        file.read_beside,
        list_folder=file.list_beside,
    )
    assert package, found
    return write_package(package, folder / package.name)


@pytest.mark.parametrize(
    ("path", "model"), examples_with(GEMINI) + examples_with(OPENAI, CLAUDE)
)
def test_as_the_default_model_under_adks_runner(models, tmp_path, path, model):
    chat = Chat(package_of(path, tmp_path, model))
    for message in ("Hello", "And again"):
        result = chat.say(message, **INPUTS.get(path.stem, {}))
        if path.stem in ANSWERS:
            result = chat.answer(*ANSWERS[path.stem])
        assert result.output and not result.questions
    assert model.rpartition("/")[2] in {call.model for call in models.calls}


@pytest.mark.parametrize(("path", "model"), examples_with(CLAUDE, OPENAI))
def test_in_place_of_every_model_on_the_scheduler(models, tmp_path, path, model):
    """This is what `canvasc run --model` does."""
    workflow = LoadedPackage(package_of(path, tmp_path))
    inputs = INPUTS.get(path.stem, {})
    overrides = Overrides(workflow, model=model)
    runner = Runner(workflow.root, store=Store(tmp_path / "runs"), overrides=overrides)

    async def converse():
        result = None
        for message in ("Hello", "And again"):
            result = await runner.ainvoke(message, inputs=inputs, after=result)
            if path.stem in ANSWERS:
                node, answer = ANSWERS[path.stem]
                result = await runner.aresume(result.run_id, answer=answer, node=node)
            assert result.output and not result.questions

    asyncio.run(converse())
    assert {call.model for call in models.calls} == {model.rpartition("/")[2]}
