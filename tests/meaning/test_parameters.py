"""Tests a node with `parameters`, which a model calls with typed arguments."""

import pytest

from ..providers.models import three_providers
from ..support.canvases import (
    assign,
    canvas,
    codes,
    diagnostics,
    each,
    if_,
    llm,
    node,
    par,
    record,
    seq,
    subflow,
)
from ..support.model_server import Reply as ModelReply
from ..support.model_server import calling
from ..support.running import Chat
from ..support.web_server import Reply

ORDER = {
    "type": "object",
    "properties": {
        "id": {"type": "number", "minimum": 1, "description": "The order."},
        "detail": {"type": "string", "enum": ["brief", "full"], "default": "brief"},
        "note": {"type": "string"},
    },
    "required": ["id"],
}


def finder(web, **config):
    query = {"detail": "{detail}", "note": "{note}"}
    url = web.url + "/orders/{id}"
    return node("find", "http", url=url, query=query, parameters=ORDER, **config)


def caller(**config):
    return llm("a", tools=["agent:find"], **config)


def test_an_http_node_is_a_tool_whose_keys_stay_inside(run, models, web):
    calls = [("find", {"id": 7.0}), ("find", {"id": 8, "note": "a&b", "detail": None})]
    models.script(a=[ModelReply(calls=calls), "Found"])
    main = seq(assign("set", note="outer"), caller(), llm("b", "{note}"))
    result = run(canvas(main, finder(web, outputKey="order")))
    assert sorted(request.target for request in web.requests) == [
        "/orders/7?detail=brief",
        "/orders/8?detail=brief&note=a%26b",
    ]
    first = models.last("a").results[0]
    assert (first["status"], first["json"]) == (200, {"ok": True})
    assert result.state == {"note": "outer"}


def test_bad_arguments_go_back_to_the_model_and_not_to_the_reviewer(
    graph_chat, models, web
):
    bad = calling("find", id="seven", detail="long")
    models.script(a=[bad, calling("find", id=7), "Found"])
    talk = graph_chat(canvas(caller(confirm=["agent:find"]), finder(web)))
    [question] = talk.say().questions.values()
    [told] = models.last("a").results
    assert "id: Input should be a valid number; detail: " in told["error"]
    assert question in ("find", "Allow find(id=7)?") and web.requests == []
    assert talk.answer("a", "yes").output == "Found"
    assert [request.target for request in web.requests] == ["/orders/7?detail=brief"]


def test_a_model_as_a_tool_reads_them_and_still_writes_its_key(run, models):
    models.script(a=[calling("find", id=7), "Found"], find=['{"days": 2}'])
    tool = llm(
        "find",
        "On {id}{note}.",
        "eta",
        parameters=ORDER,
        outputSchema=record(days="integer"),
    )
    result = run(canvas(seq(caller(), llm("b", "{eta.days?}")), tool))
    asked = models.last("find")
    assert (asked.instruction, asked.shown) == (
        "On 7.",
        ['{"id": 7, "detail": "brief"}'],
    )
    assert models.last("a").results == [{"days": 2}]
    assert result.state == {"eta": {"days": 2}}


def test_several_models_know_the_tool_by_one_name(run, models):
    models.script(**{id_: [calling("find", text="refund"), "Found"] for id_ in "ab"})
    parameters = record(text="string")
    tool = node("find", "retrieve", from_=["k"], query="{text}", parameters=parameters)
    callers = par(caller(), llm("b", tools=["agent:find"]))
    drawn = canvas(callers, tool, knowledge={"k": {"files": ["a.md"]}})
    run(drawn, {"a.md": "A refund takes days."})
    for id_ in "ab":
        assert models.last(id_).results[0]["result"][0]["source"] == "a.md"


STEPS = "def double(state):\n    return {'result': [2 * state['id']]}"
INNER = canvas(llm("inner", "N={n}"), inputs={"n": {"type": "number"}}, output="[n]")


@pytest.mark.parametrize(
    ("tool", "result"),
    [
        (node("find", "custom", function="steps.py:double", parameters=ORDER), [14]),
        (subflow("find", "sub.json", inputs={"n": "id"}, parameters=ORDER), [7]),
        (
            each(
                "[id, 1]",
                assign("x", y=1),
                id_="find",
                output="item + id",
                parameters=ORDER,
            ),
            [14, 8],
        ),
        (seq(if_("id > 5", llm("big")), id_="find", parameters=ORDER), "big 1"),
    ],
    ids=["function", "subflow", "map", "container"],
)
def test_any_node_gives_its_result_as_data(graph_chat, models, tool, result):
    models.script(a=[calling("find", id=7), "Found"])
    graph_chat(canvas(caller(), tool), {"steps.py": STEPS, "sub.json": INNER}).say()
    assert models.last("a").results == [{"result": result}]


def test_with_an_error_key_the_model_is_told_the_failure(graph_chat, models, web):
    web.replies["/orders/7"] = Reply(b"Gone", 410)
    models.script(a=[calling("find", id=7), "Sorry"])
    drawn = canvas(caller(), finder(web, errorKey="fault", retry=2))
    assert graph_chat(drawn).say().output == "Sorry"
    assert "410 Gone" in models.last("a").results[0]["error"]
    assert len(web.requests) == 2


@three_providers
def test_each_provider_is_shown_the_schema_as_it_was_written(build, models, model):
    place = {"type": "object", "properties": {"title": {"type": "string"}}}
    properties = ORDER["properties"] | {
        "from": place,
        "stops": {"type": "array", "items": place},
    }
    schema = ORDER | {"properties": properties}
    drawn = canvas(caller(modelConfig={"model": model}), llm("find", parameters=schema))
    Chat(build(drawn)).say()
    assert (models.last("a").parameters["find"], models.refusals) == (schema, [])


@pytest.mark.parametrize(
    ("nodes", "code"),
    [
        ([llm("find", parameters=ORDER)], "INVALID_TOOL"),
        ([caller(), llm("find", parameters={"type": "array"})], "INVALID_SCHEMA"),
        (
            [caller(), llm("find", parameters=record(user_input="string"))],
            "INVALID_KEY",
        ),
        ([caller(), llm("find", "{detial}", parameters=ORDER)], "UNKNOWN_KEY"),
        ([caller(), llm("find", "{id.x}", parameters=ORDER)], "UNKNOWN_KEY"),
        (
            [
                caller(),
                seq(if_("id.lower() == 'a'", llm("b")), id_="find", parameters=ORDER),
            ],
            "INVALID_CONDITION",
        ),
    ],
)
def test_faults_are_reported(nodes, code):
    assert codes(canvas(*nodes)) == [code]


@pytest.mark.parametrize("tool", [llm("find"), seq(llm("inner"), id_="find")])
def test_a_parameter_is_no_key_outside_its_tool(tool):
    tool["data"].setdefault("config", {})["parameters"] = ORDER
    [found] = diagnostics(canvas(seq(caller(), llm("b", "{detail}")), tool))
    assert found.message == "`detail` is never set when it is read here"
