"""An `outputSchema` that describes a list."""

import json

import pytest

from ..support.canvases import canvas, codes, each, llm, record, seq
from ..support.model_server import calling
from .models import CLAUDE, COUNTS, GEMINI, OPENAI, TOOLS, four_providers, one_node

ROWS = {"type": "array", "items": record(name="string", price="number"), "maxItems": 2}
TEA = [{"name": "tea", "price": 2.5}]


def mapped(instruction):
    extract = llm("a", "List.", "rows", outputSchema=ROWS)
    return canvas(seq(extract, each("rows", llm("b", instruction), outputKey="notes")))


@four_providers
def test_a_provider_is_asked_for_an_object_and_the_key_gets_the_list(
    talk, models, model
):
    models.script(a={"items": TEA})
    result = talk(one_node(model, outputSchema=ROWS)).say()
    assert models.last("a").schema["required"] == ["items"]
    assert result.state["x"] == json.loads(result.output) == TEA


@pytest.mark.parametrize("model", [GEMINI, OPENAI, CLAUDE])
@pytest.mark.parametrize("rows", [TEA, []])
def test_a_list_goes_with_tools(talk, models, model, rows):
    is_native = model == OPENAI
    answer = {"items": rows} if is_native else calling("set_model_response", items=rows)
    models.script(a=[calling("count"), answer])
    result = talk(one_node(model, outputSchema=ROWS, **COUNTS), TOOLS).say()
    assert result.state == {"calls": 1, "x": rows}
    assert json.loads(result.output) == rows


def test_a_bare_list_is_repaired_and_a_map_runs_over_it(run, models):
    models.script(a=['[{"name": "tea", "price": "2"}]', json.dumps(TEA)])
    result = run(mapped("Price {item.name}."))
    assert "0.price" in models.last("a").messages[-1]
    assert models.last("b").instruction == "Price tea."
    assert result.state == {"rows": TEA, "notes": ["b 1"]}


def test_the_fields_of_its_elements_are_checked():
    assert codes(mapped("Price {item.nmae}.")) == ["UNKNOWN_KEY"]


def test_a_node_with_a_list_can_be_a_tool(talk, models):
    models.script(boss=[calling("a", request="Go."), "Done."], a={"items": TEA})
    drawn = canvas(llm("boss", tools=["agent:a"]), llm("a", outputSchema=ROWS))
    talk(drawn).say()
    assert models.last("boss").results == [{"result": TEA}]
