"""These tests draw with the mouse, in a real browser."""

import json
import shutil
from itertools import pairwise
from pathlib import Path

from playwright.sync_api import expect

from ..support.canvases import (
    EXAMPLES,
    PROJECT,
    arrows,
    canvas,
    compiled,
    if_,
    llm,
    node,
    par,
    seq,
)

TRIAGE = json.loads((PROJECT / "canvases/support_triage.json").read_bytes())


def children_of(drawn):
    return {
        entry["id"]: entry["data"]["children"]
        for entry in drawn["nodes"]
        if entry.get("data", {}).get("children")
    }


def test_support_triage_is_drawn_mended_built_and_run(studio):
    page = studio()
    wanted = {entry["id"]: entry["data"] for entry in TRIAGE["nodes"]}

    def add(title, id_, point, **fields):
        config = wanted[id_].get("config", {})
        texts = {"instruction": "instruction", "output_key": "outputKey"}
        texts |= {"condition": "condition"}
        given = {name: config[key] for name, key in texts.items() if key in config}
        page.add(title, point, id=id_, label=wanted[id_]["label"], **given | fields)
        if "context" in config:
            page.button("Conversation").click()
            page.field("Context").select_option(config["context"])

    page.button("More").click()
    page.fill(**{field: TRIAGE[field] for field in ("id", "name", "description")})
    page.button("Add to Inputs").click()
    page.fill(input_name="company", default="Acme")

    add("Sequential", "main", page.pane_at(0.5, 0.2))
    schema = json.dumps(wanted["classify"]["config"]["outputSchema"])
    add("LLM", "classify", page.foot_of("main"))
    page.button("Edit Output schema as JSON").click()
    page.fill(output_schema=schema)
    page.button("Model settings").click()
    page.fill(temperature="0")
    add("Switch", "route", page.foot_of("main"))
    page.fill(switch=wanted["route"]["config"]["switch"])
    expect(page.handle("route", "case:billing")).to_be_visible()
    add("LLM", "reply", page.foot_of("main"))
    x, y = page.at("reply", y=0)
    add("If / else", "urgent", (x, y - 15))
    for id_, case in {
        "billing": "billing",
        "technical": "technical",
        "general": "default",
    }.items():
        add("LLM", id_, page.foot_of("main"))
        page.connect("route", f"case:{case}", id_)
        page.button("Run it only on this branch").click()
    page.drag(page.at(page.handle("urgent", "true")), page.at("urgent", 1.4, 1))
    page.page.get_by_role("dialog").get_by_role("button", name="Python").click()
    page.fill(id="flag", label="FlagForOnCall")
    page.field("Action").select_option("set")
    page.button("Add to Set").click()
    page.fill(key="escalation")
    page.field("escalation").fill(wanted["flag"]["config"]["set"]["escalation"])
    expect(page.problem_count).to_have_text("No problems")

    page.select("reply")
    prompt = wanted["reply"]["config"]["instruction"]
    page.fill(instruction=prompt.replace("{solution}", "{soluton}"))
    expect(page.node("reply").get_by_label("Has an error")).to_be_visible()
    page.select("classify")
    page.problems.get_by_role("button", name="did you mean solution").click()
    expect(page.field("Instruction")).to_be_focused()
    page.page.keyboard.press("Control+End")
    for _ in "on}":
        page.page.keyboard.press("Backspace")
    page.page.keyboard.press("Enter")
    expect(page.field("Instruction")).to_have_value(prompt)
    expect(page.problem_count).to_have_text("No problems")
    expect(page.python.locator("[aria-current=true]").first).to_contain_text(
        'name="Replier"'
    )

    assert children_of(page.saved()) == children_of(TRIAGE)
    page.button("Build").click()
    expect(page.page.get_by_role("alert")).to_contain_text(
        "Built generated/support_triage"
    )
    built = Path("generated/support_triage/agent.py")
    golden = (PROJECT / "tests/goldens/support_triage/agent.py").read_text()
    # The header names the canvas's file.
    assert built.read_text() == golden.replace("support_triage.json", "canvas.json")

    page.run("I was charged twice")
    page.expect_run("finished")
    assert {"classify", "billing", "reply"} <= page.nodes_with_status("done")
    assert {"technical", "general"} <= page.nodes_with_status("unvisited")
    page.select("reply")
    blocks = page.side.get_by_role("article").get_by_role("figure")
    expect(blocks).to_contain_text(
        [
            "Base it on: Mock reply 1 from BillingSpecialist.",
            "I was charged twice",
            "Reply Mock reply 1 from Replier.",
            'Wrote reply "Mock reply 1 from Replier."',
        ]
    )


def test_nodes_are_ordered_moved_copied_and_deleted_and_all_is_undone(studio):
    page = studio(canvas(seq(llm("a"), llm("b"), par(llm("c"), llm("d"), id_="both"))))
    before = page.file.read_bytes()

    page.move("b", page.at("a", y=-0.2))
    page.move("a", page.at("d", x=1.05))
    assert children_of(page.saved()) == {"main": ["b", "both"], "both": ["c", "d", "a"]}
    assert "position" not in page.file.read_text()

    page.move("b", page.pane_at(0.5, 0.08))
    expect(page.problems).to_contain_text("ORPHAN_NODE")
    page.select("b")
    page.button("Make it the root").click()
    page.connect("b", "out", page.node("main").locator("header"))
    expect(page.problem_count).to_have_text("No problems")
    drawn = page.saved()
    assert (drawn["rootAgentId"], drawn["edges"]) == (
        "b",
        [{"source": "b", "target": "main"}],
    )

    page.select("both")
    page.page.keyboard.press("Control+d")
    page.select("c")
    page.page.keyboard.press("Delete")
    assert children_of(page.saved()) == {
        "main": ["both", "both_2"],
        "both": ["d", "a"],
        "both_2": ["c_2", "d_2", "a_2"],
    }

    page.select("both")
    page.button("Move a up").click()
    after = page.saved()
    assert children_of(after)["both"] == ["a", "d"]

    for name in ("Undo", "Redo"):
        while page.button(name).is_enabled():
            page.button(name).click()
        assert page.saved() == (json.loads(before) if name == "Undo" else after)


def test_an_edges_problem_is_on_the_edge_and_its_field_offers_keys(studio):
    drawn = canvas(llm("a", key="verdict"), llm("b", key="later"))
    page = studio(drawn)
    page.connect("a", "out", "b")
    page.connect("b", "out", "a")
    page.fill(condition="verdic == 'no'")
    expect(
        page.page.locator(".edge[data-severity=error][data-kind=loop]")
    ).to_have_count(1)
    page.select("a")
    page.problems.get_by_role("button").click()
    expect(page.field("Condition")).to_be_focused()
    expect(page.side.get_by_role("group").get_by_role("button")).to_have_text(
        ["later", "verdict", "user_input", "user_files"]
    )


def test_code_is_shown_for_either_target_and_a_node_stays_where_it_is_put(studio):
    drawn = canvas(seq(llm("a"), llm("b")))
    page = studio(drawn)
    for target in ("workflow", "agents"):
        page.python.get_by_role("button", name=target).click()
        code = compiled(drawn | {"target": target}).files["agent.py"]
        shown = "".join(code.split())
        page.page.wait_for_function(
            "wanted => document.querySelector('.python pre').textContent.replace(/\\s/g, '') == wanted",
            arg=shown,
        )
    page.button("Use it").click()
    assert page.saved()["target"] == "agents"

    (x, y), still = page.at(page.node("a").locator("header")), page.at("b")
    page.move("a", (x - 20, y + 2))
    assert page.at("b") == still
    moved = page.at("a")[0] - still[0]
    assert -30 < moved < -10
    page.saved()
    page.page.reload()
    assert page.at("a")[0] - page.at("b")[0] == moved
    page.button("Lay out").click()
    assert page.at("a")[0] == page.at("b")[0]


def test_a_field_or_a_type_that_is_new_in_the_schema_needs_no_code(studio):
    page = studio(canvas(node("a", "noop")))

    def with_more(route):
        answer = route.fetch().json()
        definitions = answer["schema"]["$defs"]
        definitions["Dice"] = {"properties": {"sideCount": {"type": "integer"}}}
        rule = json.dumps(definitions["NodeEntry"]["allOf"][0])
        rule = rule.replace('"llm"', '"dice"').replace("LlmConfig", "Dice")
        definitions["NodeEntry"]["allOf"].append(json.loads(rule))
        route.fulfill(json=answer)

    page.page.route("**/api/format?*", with_more)
    page.page.reload()
    page.add("Dice", page.pane_at(0.5, 0.2), side_count="6")
    assert page.saved()["nodes"][1]["data"] == {"config": {"sideCount": 6}}


def test_what_is_typed_arrives_as_it_was_typed(studio):
    page = studio(
        canvas(
            seq(
                llm("first", key="k"),
                node("a", "llm", output_key="x", instruction="Go."),
            )
        )
    )
    keyboard = page.page.keyboard
    page.select("a")
    expect(page.side.get_by_role("button", name="k", exact=True)).to_be_visible()
    page.button("Edit Output schema as JSON").click()
    for label, text in {
        "Instruction": '{\n"a": {{k\n',
        "Output key": "y",
        "Output schema": '{"type": "string"}',
    }.items():
        page.field(label).click()
        keyboard.press("Control+a")
        keyboard.press("Backspace")
        keyboard.type(text)
    page.button("Add to Tools").click()
    keyboard.type("exit_loops")
    keyboard.press("Backspace")
    assert [*page.saved()["nodes"][2]["data"]["config"].items()] == [
        ("output_key", "y"),
        ("instruction", '{\n"a": {{k}}'),
        ("outputSchema", {"type": "string"}),
        ("tools", ["exit_loop"]),
    ]


FIND_LAYOUT_FLAWS = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const solid = all(".card, .container > header, .edge-label").map((e) => [e, e.getBoundingClientRect()]);
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const pointsOfEdges = all(".react-flow__edge-path").flatMap((path) => {
    const toScreen = path.getScreenCTM(), length = Math.ceil(path.getTotalLength() / 4);
    return Array.from({length}, (_, at) => path.getPointAtLength(4 * at).matrixTransform(toScreen));
  });
  const isCrossed = (box) =>
    pointsOfEdges.some(({x, y}) => meet({left: x + 2, right: x - 2, top: y + 2, bottom: y - 2}, box));
  return [
    ...solid.flatMap(([a, r], i) => solid.slice(0, i).filter(([, s]) => meet(r, s))
      .map(([b]) => `${a.textContent} overlaps ${b.textContent}`)),
    ...all(".flow header b, .flow header small, .handle-label, .output-key, .edge-label")
      .filter((e) => e.scrollWidth > e.clientWidth).map((e) => `${e.textContent} is clipped`),
    ...solid.filter(([e, r]) => e.matches(".card") && isCrossed(r))
      .map(([e]) => `an edge crosses ${e.textContent}`),
  ];
}"""


def test_every_example_is_drawn_clearly_and_saved_unchanged(studio, tmp_path):
    shutil.copytree(PROJECT / "canvases", tmp_path, dirs_exist_ok=True)
    page = studio()
    for example in EXAMPLES:
        shutil.copy(example, page.file)
        page.page.reload()
        drawn = json.loads(example.read_bytes())
        expect(page.problem_count).to_have_text("No problems")
        expect(page.page.locator(".react-flow__node")).to_have_count(
            len(drawn["nodes"])
        )
        expect(page.page.locator("[data-id^='edge #']")).to_have_count(
            len(drawn.get("edges", []))
        )
        assert page.page.evaluate(FIND_LAYOUT_FLAWS) == [], example.name
        with page.page.expect_response("**/api/save?*") as saving:
            page.page.keyboard.press("Control+s")
        assert "error" not in saving.value.json()
        assert page.file.read_bytes() == example.read_bytes()


def test_a_drawing_from_left_to_right_with_smaller_nodes_is_drawn_clearly(studio):
    places = {"a": (0, 1), "choice": (1, 1), "b": (2, 0), "c": (2, 2), "d": (3, 1)}
    edges = arrows("a>choice choice>b:true choice>c:false b>d c>d d~a")
    drawn = canvas(llm("a"), if_("user_input == 'x'"), *map(llm, "bcd"), edges=edges)
    for entry in drawn["nodes"]:
        column, row = places[entry["id"]]
        entry["position"] = {"x": 200 * column, "y": 100 * row}
    page = studio(drawn)
    expect(page.page.locator(".edge")).to_have_count(6)
    assert page.page.evaluate(FIND_LAYOUT_FLAWS) == []
    (x, y), (next_x, _) = page.at(page.handle("choice", "true")), page.at("b", x=0)
    assert page.at("choice")[0] < x < next_x
    assert y < page.at(page.handle("choice", "false"))[1]

    # The panel of runs is wider than the inspector.
    page.page.get_by_role("tab", name="Runs").click()
    expect(page.node("d")).to_be_in_viewport(ratio=0.99)


def test_a_key_is_one_problem_on_all_its_readers_and_advice_is_apart(studio):
    readers = [llm(id_, "{reserch} {reserch}") for id_ in "bc"]
    page = studio(canvas(seq(llm("a", key="research"), *readers)))
    for id_ in "bc":
        expect(page.node(id_).get_by_label("Has an error")).to_be_visible()
    expect(page.problems.get_by_role("button", name="did you mean")).to_have_count(1)

    for id_ in "bc":
        page.select(id_)
        page.fill(instruction="Go.")
    suggestions = page.problems.get_by_role("button", name="suggestion")
    expect(suggestions).to_be_visible()
    expect(page.problem_count).to_have_text("No problems")
    expect(page.problems.get_by_role("listitem")).to_have_count(0)
    expect(page.page.locator("[data-severity]")).to_have_count(0)
    suggestions.click()
    page.problems.get_by_role("button", name="nothing reads research").click()
    expect(page.field("Output key")).to_be_focused()
    page.fill(instruction="{research}")
    expect(page.problem_count).to_have_text("1 error")
    expect(suggestions).to_be_hidden()


def test_a_large_canvas_opens_on_its_start_untangled_and_a_node_can_be_found(studio):
    """It is like an imported app: from left to right, and with added nodes."""
    ids = [f"step{number}" for number in range(20)]
    nodes = [{"id": id_, "type": "noop"} for id_ in ids]
    # The chain winds back and ends far above its start. Two of its nodes have no position.
    for number, entry in enumerate(nodes[:-2]):
        entry["position"] = {"x": number % 6 * 300, "y": number // 6 * -900}
    edges = [{"source": a, "target": b} for a, b in pairwise(ids)]
    page = studio({"name": "c", "rootAgentId": "step0", "nodes": nodes, "edges": edges})
    expect(page.node("step0")).to_be_in_viewport()
    assert page.node("step0").bounding_box()["width"] > 130
    assert all(page.at(a)[0] < page.at(b)[0] for a, b in pairwise(ids))
    expect(page.page.get_by_role("img", name="Map of the canvas")).to_be_visible()

    page.select("step0")
    page.page.get_by_label("Find a node").fill("step19x")
    page.page.keyboard.press("Backspace")
    page.page.keyboard.press("Enter")
    expect(page.field("Id")).to_have_value("step19")
    expect(page.node("step19")).to_be_in_viewport()
    expect(page.page.locator(".react-flow__node")).to_have_count(20)
