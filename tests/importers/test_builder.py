"""`CanvasBuilder` on its own: what it builds compiles, and runs as it was drawn."""

import json
from itertools import combinations

import pytest

from canvasc.importers import ImportNote
from canvasc.importers.canvas.builder import CanvasBuilder
from canvasc.importers.canvas.graph import Point, Size
from canvasc.importers.result import Origin

from ..support.canvases import codes

API_KEY = "sk-" + "a1B2" * 10


@pytest.fixture
def builder():
    return CanvasBuilder("Drawn")


def add_model(builder, label, key=None, **options):
    config = {"instruction": "Go.", "outputKey": key}
    return builder.add_node(label, "llm", config, **options).id


def called(models):
    return [call.agent for call in models.calls]


def nodes_of(result):
    return {node["id"]: node for node in result.canvas["nodes"]}


@pytest.mark.parametrize(("message", "branch"), [("Hi", "Short"), ("Hello", "Long")])
def test_a_condition_follows_its_handles(builder, chat, models, message, branch):
    config = {"condition": "len(user_input) > 3"}
    test = builder.add_node("Is it long?", "condition", config).id
    builder.add_edge(test, add_model(builder, "Short"), handle="false")
    builder.add_edge(test, add_model(builder, "Long"), handle="true")
    chat(builder.finish(test).canvas).say(message)
    assert called(models) == [branch]


@pytest.mark.parametrize(("reply", "branch"), [("退款", "Refund"), ("else", "Other")])
def test_a_switch_follows_its_labels(builder, chat, models, reply, branch):
    key = builder.new_key("问题 分类")
    sort = add_model(builder, "Sort", key)
    switch = builder.add_node("分支", "condition", {"switch": key}).id
    builder.add_edge(sort, switch)
    builder.add_edge(switch, add_model(builder, "Other"), label="default")
    builder.add_edge(switch, add_model(builder, "Refund"), label="退款")
    models.script(Sort=reply)
    assert chat(builder.finish(sort).canvas).say().state == {"问题_分类": reply}
    assert called(models) == ["Sort", branch]


def test_the_first_edge_whose_condition_holds_is_taken(builder, chat, models):
    start = builder.add_node("Start", "start").id
    for label, length in [("Long", 9), ("Medium", 3), ("Short", 1)]:
        condition = f"len(user_input) > {length}"
        builder.add_edge(start, add_model(builder, label), condition=condition)
    chat(builder.finish(start).canvas).say("Hello")
    assert called(models) == ["Medium"]


@pytest.mark.parametrize(
    ("verdicts", "rounds"), [(["bad", "good"], 2), (["bad"] * 4, 4)]
)
def test_a_loop_edge_goes_back_within_its_bound(
    builder, graph_chat, models, verdicts, rounds
):
    write, judge = add_model(builder, "Write"), add_model(builder, "Judge", "verdict")
    builder.add_edge(write, judge)
    builder.add_loop_edge(judge, write, condition="verdict == 'bad'", max_iterations=4)
    builder.add_edge(judge, add_model(builder, "Publish"))
    models.script(Judge=verdicts)
    graph_chat(builder.finish(write).canvas).say()
    assert called(models) == ["Write", "Judge"] * rounds + ["Publish"]


def test_a_loop_edge_can_leave_by_a_handle(builder, graph_chat, models):
    judge = add_model(builder, "Judge", "verdict")
    test = builder.add_node("Good?", "condition", {"condition": "verdict == 'good'"}).id
    builder.add_edge(judge, test)
    builder.add_loop_edge(test, judge, handle="false")
    builder.add_edge(test, add_model(builder, "Publish"), handle="true")
    models.script(Judge=["bad", "good"])
    graph_chat(builder.finish(judge).canvas).say()
    assert called(models) == ["Judge", "Judge", "Publish"]


def test_a_container_runs_its_children_in_the_order_given(builder, chat, models):
    second, first = add_model(builder, "Second"), add_model(builder, "First")
    config = {"maxIterations": 2}
    loop = builder.add_node("Twice", "loop", config, children=[first, second])
    chat(builder.finish(loop.id).canvas).say()
    assert called(models) == ["First", "Second"] * 2


def add_loop_with_edges_inside(builder):
    loop = builder.add_node("Twice", "loop", {"maxIterations": 2}).id
    second = add_model(builder, "Second", parent=loop)
    builder.add_edge(add_model(builder, "First", parent=loop), second)
    builder.add_edge(loop, add_model(builder, "After"))
    return loop


def test_edges_order_the_nodes_that_name_their_parent(builder, chat, models):
    chat(builder.finish(add_loop_with_edges_inside(builder)).canvas).say()
    assert called(models) == ["First", "Second"] * 2 + ["After"]


def test_inputs_settings_and_files_reach_the_run(builder, chat):
    builder.add_input("name", type="string")
    builder.add_input("times", default=0)
    code = (
        "def greet(state):\n    return {'text': state['name'] * (state['times'] + 2)}"
    )
    path = builder.add_file("steps/greet.py", code)
    config = {"function": f"{path}:greet", "outputs": ["text"]}
    builder.settings["output"] = "text"
    result = builder.finish(builder.add_node("Greet", "custom", config).id)
    assert chat(result.canvas, result.files).say(name="Jo").output == "JoJo"


def test_ids_are_readable_and_unique_in_any_script(builder):
    labels = [
        "HTTP Request",
        "HTTP request!",
        "Überprüfung",
        "知识检索",
        "🎉",
        "2nd try",
    ]
    ids = [add_model(builder, label) for label in labels]
    assert ids == [
        *("http_request", "http_request_2", "überprüfung", "知识检索"),
        *("llm", "node_2nd_try"),
    ]
    assert [add_model(builder, "Any", id_="Mine") for _ in "ab"] == ["Mine", "Mine_2"]
    nodes = nodes_of(builder.finish(ids[0]))
    assert [nodes[id_]["data"]["label"] for id_ in ids] == labels


def test_only_nodes_that_were_added_can_be_referred_to(builder):
    known = add_model(builder, "Known")
    for refer in (
        lambda: builder.add_edge(known, "gone"),
        lambda: builder.add_loop_edge("gone", known),
        lambda: builder.add_node("Loop", "loop", children=[known, "gone"]),
        lambda: add_model(builder, "Inside", parent="gone"),
    ):
        with pytest.raises(ValueError, match="no node with the id 'gone'"):
            refer()
    assert list(builder.finish(known).canvas) == ["name", "rootAgentId", "nodes"]
    assert list(builder.nodes) == [known]


def test_every_new_key_can_be_written_and_read(builder):
    builder.add_input("topic", default="tea")
    titles = [
        "Topic",
        "User input",
        "class",
        "True",
        "state",
        "",
        "1",
        "Ответ",
        "ответ",
    ]
    keys = [builder.new_key(title) for title in titles]
    assert keys == [
        *("topic_2", "user_input_value", "class_value", "true_value", "state_value"),
        *("key", "key_1", "ответ", "ответ_2"),
    ]
    steps = [add_model(builder, "Write", key) for key in keys]
    config = {"instruction": " ".join(f"{{{key}}}" for key in keys)}
    steps.append(builder.add_node("Read", "llm", config).id)
    builder.settings["output"] = " + ".join(keys)
    root = builder.add_node("Main", "sequential", children=steps)
    assert codes(builder.finish(root.id).canvas) == []


def test_only_empty_fields_are_left_out(builder):
    config = {"a": None, "b": "", "c": [], "d": {}, "e": 0, "f": False, "g": {"h": ""}}
    result = builder.finish(builder.add_node("N", "noop", config).id)
    assert nodes_of(result)["n"]["data"]["config"] == {
        "e": 0,
        "f": False,
        "g": {"h": ""},
    }
    assert list(result.canvas) == ["name", "rootAgentId", "nodes"]


def test_files_get_paths_of_their_own_inside_the_folder(builder):
    paths = [builder.add_file(path, path) for path in ("a/b.md", "a/B.md", "a/b.md")]
    assert paths == ["a/b.md", "a/B_2.md", "a/b_3.md"]
    for path in ("../b.md", "a/../../b.md", "/b.md", "C:b.md", "..\\b.md", ""):
        with pytest.raises(ValueError, match="not a path inside"):
            builder.add_file(path, "")
    assert list(builder.finish(add_model(builder, "A")).files) == paths


def test_given_positions_are_kept(builder):
    loop = builder.add_node("Loop", "loop", position=Point(0, 0), size=Size(400, 200))
    add_model(builder, "Inside", parent=loop.id, position=Point(20.5, 60))
    add_model(builder, "Added", parent=loop.id)
    nodes = nodes_of(builder.finish(loop.id))
    assert (nodes["loop"]["width"], nodes["loop"]["height"]) == (400, 200)
    assert [node.get("position") for node in nodes.values()] == [
        {"x": 0, "y": 0},
        {"x": 20.5, "y": 60},
        None,
    ]


def test_the_automatic_layout_follows_the_flow_and_overlaps_nothing(builder):
    left, right = add_model(builder, "Left"), add_model(builder, "Right")
    both = builder.add_node("Both", "parallel", children=[left, right]).id
    builder.add_edge(right, add_loop_with_edges_inside(builder))
    builder.add_loop_edge("after", both)
    nodes = nodes_of(builder.finish(both))

    def bounds(id_):
        node = nodes[id_]
        x, y = node["position"].values()
        if "parentId" in node:
            parent = nodes[node["parentId"]]["position"]
            x, y = x + parent["x"], y + parent["y"]
        return x, y, x + node.get("width", 240), y + node.get("height", 72)

    contents = {"both": {"left", "right"}, "twice": {"first", "second"}}
    for pair in combinations(nodes, 2):
        outer, inner = sorted(pair, key=lambda id_: id_ not in contents)
        (x, y, right, bottom), (x2, y2, right2, bottom2) = bounds(outer), bounds(inner)
        if inner in contents.get(outer, ()):
            assert x < x2 and y < y2 and right2 < right and bottom2 < bottom
        else:
            assert right < x2 or right2 < x or bottom < y2 or bottom2 < y
    tops = [bounds(id_)[1] for id_ in ("left", "first", "second", "after")]
    assert tops == sorted(set(tops)) and bounds("right")[1] == tops[0]


def test_a_secret_gets_one_variable_and_appears_nowhere(builder):
    def origin_of(field):
        return Origin("app.yml:7", "Search", field)

    server = {"url": "https://a.example/mcp", "headers": {"X-Api-Key": API_KEY}}
    other = server | {"url": "https://a.example/other"}
    names = [
        builder.add_mcp_server(each, origin_of) for each in (server, server, other)
    ]
    assert names == ["a_example", "a_example", "a_example_"]
    variable = builder.vault.namer(origin_of("model"))("UNUSED", API_KEY)
    assert builder.vault.variables == {API_KEY: variable}
    config = {
        "instruction": builder.vault.clean_computed_prose(
            f"Use {API_KEY}.", origin_of("prompt")
        ),
        "modelConfig": {"model": "openai/gpt-5", "apiKeyEnvVar": variable},
        "tools": [f"mcp:{name}" for name in names[1:]],
    }
    result = builder.finish(builder.add_node("Search", "llm", config).id)
    assert API_KEY not in json.dumps([result.canvas, result.notes])
    assert codes(result.canvas) == []
    assert [note.text[:52] for note in result.notes] == [
        "`Search`: set `A_EXAMPLE_X_API_KEY` to the secret in",
        "`Search`: `prompt` held a secret, and reads no varia",
    ]


def test_a_note_is_given_once(builder):
    for _ in range(2):
        builder.note("differs", Origin("app.yml:3", "Sort"), "it ignores case")
    assert builder.finish(add_model(builder, "Sort")).notes == (
        ImportNote("differs", "app.yml:3", "`Sort`: it ignores case", "Sort"),
    )
