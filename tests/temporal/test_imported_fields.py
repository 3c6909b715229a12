"""The fields that imported workflows rely on mean the same on Temporal."""

from ..bsp.test_working_parity import ALWAYS_CALL, CALL_FIRST
from ..support.canvases import canvas, each, llm, node, seq
from .test_parity import compare  # noqa: F401 - it is a fixture

STEPS = """
calls = []

def fails_every_other_time():
    calls.append(1)
    if len(calls) % 2:
        raise ValueError("not yet")
    return "fine"

def instruction(context):
    return f"The total is {context.state['total']}."

def order():
    '''Orders.'''

def look():
    '''Looks.'''
    return "seen"
"""


def test_the_fields_of_steps_and_models(compare, mcp_port):  # noqa: F811
    fields = {"n": {"type": "integer"}, "word": {"type": "string"}}
    schema = {"type": "object", "properties": fields, "required": ["n", "word"]}
    steps = seq(
        node("begin", "custom", assign={"total": 0, "stale": 1}),
        each(
            "[1, 2, 3]",
            node("add", "custom", assign={"total": "total + item"}),
            carry=["total"],
        ),
        node("forget", "custom", unset=["stale"]),
        node(
            "again",
            "custom",
            function="steps.py:fails_every_other_time",
            arguments={},
            outputKey="tried",
            retry=2,
            retryDelay=0.01,
        ),
        node(
            "halve",
            "mcp",
            server="s",
            tool="divide",
            arguments={"a": "total", "b": 2},
            outputKey="half",
        ),
        llm(
            "extract",
            key="found",
            outputSchema=schema,
            outputDefaults={"n": 0, "word": "none"},
            invalidKey="mended",
        ),
        llm("brief", instructionFrom="steps.py:instruction", allowEmpty=True),
    )
    server = {"url": f"http://127.0.0.1:{mcp_port}/mcp"}
    drawn = canvas(steps, mcpServers={"s": server})
    [(state, _, _)] = compare(drawn, {"steps.py": STEPS}, 15, ["Go"])
    assert (state["total"], state.get("stale"), state["tried"]) == (6, None, "fine")
    assert state["half"]["json"] == {"quotient": 3}
    assert state["found"]["word"] == "none" and "word" in state["mended"]


def test_the_fields_of_tools_and_handoffs(compare):  # noqa: F811
    look, order = ["steps.py:look"], ["steps.py:order"]
    steps = seq(
        llm("a", ALWAYS_CALL, tools=look, maxToolRounds=1, errorKey="limit"),
        llm("b", CALL_FIRST, key="b", tools=look, returnDirect=look),
        llm("c", CALL_FIRST, tools=order, longRunning=order),
        llm("desk", CALL_FIRST, subAgents=["x", "y"], handoff="stay"),
    )
    team = (
        llm("x", CALL_FIRST, handoffTo=["siblings"]),
        llm("y", ALWAYS_CALL, handoffTo=["parent"]),
    )
    drawn = canvas(steps, *team)
    *questions, (state, path, _) = compare(drawn, {"steps.py": STEPS}, 2000, ["Go"])
    assert "maxToolRounds" in state["limit"] and state["b"].endswith("seen")
    assert "the result of order" in questions[0][0][1]
    assert "y desk" in " ".join(path)
