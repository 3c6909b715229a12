"""Opens a canvas like an imported app: large, from left to right, and with added nodes."""

from itertools import pairwise

from playwright.sync_api import expect


def test_it_opens_on_its_start_untangled_and_a_node_can_be_found(studio):
    ids = [f"step{number}" for number in range(20)]
    nodes = [{"id": id_, "type": "noop"} for id_ in ids]
    # The chain winds back and ends far above its start. Two of its nodes have no position.
    for number, node in enumerate(nodes[:-2]):
        node["position"] = {"x": number % 6 * 300, "y": number // 6 * -900}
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
