"""Knowledge bases give the same passages on Temporal as on the scheduler."""

from ..knowledge.samples import POLICIES, retrieve, searching, sources
from ..support.canvases import each, human, llm, seq
from .test_parity import compare  # noqa: F401 - it is a fixture


def test_searches_in_a_map_in_a_tool_and_after_a_pause(compare):  # noqa: F811
    steps = [
        retrieve(timeout=30),
        human("ok", "Is it {found}?"),
        each(
            "['bicycle', 'Peru']",
            retrieve(id_="one", key=None, query="{item}"),
            outputKey="all",
        ),
        llm("ask", tools=["knowledge:docs"]),
    ]
    drawn = searching(seq(*steps), embedding={"model": "openai/text-embedding-3-small"})
    _, (state, _, _) = compare(drawn, POLICIES, 4, ["refund"])
    assert sources(state["found"])[0] == "docs/refunds.md"
    assert sources(state["all"][0])[0] == "docs/warranty.txt"
