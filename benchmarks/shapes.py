"""Canvases that can be drawn at any size, one for each feature that `scaling` times."""

from tests.support.canvases import (
    canvas,
    each,
    edge,
    hub,
    llm,
    loop,
    node,
    par,
    seq,
    subflow,
)

FILES = {
    "steps.py": "async def nothing(state): ...\n",
    "inner.json": canvas(seq(node("text", "template", template="Of {user_input}"))),
}


def assigning(id_, **expressions):
    return node(id_, "custom", assign=expressions)


def text(id_, template="Of {user_input}", **config):
    return node(id_, "template", template=template, **config)


def mapped(step, size):
    numbers = {"type": "array", "default": list(range(size))}
    return canvas(seq(each("numbers", step)), inputs={"numbers": numbers})


def chain(size):
    keys = ["user_input", *(f"key{n}" for n in range(size))]
    steps = (
        text(f"n{n}", f"{{{keys[n]}}}", outputKey=keys[n + 1]) for n in range(size)
    )
    return canvas(seq(*steps))


def guarded_edges(size):
    edges = [edge("first", f"n{n}") for n in range(size)]
    edges += [
        edge(f"n{n}", "last", when=f"len(user_input) > {n % 7}") for n in range(size)
    ]
    steps = (text(f"n{n}") for n in range(size))
    return canvas(text("first"), *steps, text("last"), edges=edges)


def diamonds(size):
    """Each diamond is a fork and a join, and has an edge across it, so that it does not nest."""
    pairs = ((0, 1), (0, 2), (1, 3), (2, 3), (1, 4), (3, 4))
    edges = [
        edge(f"n{n + a}", f"n{n + b}") for n in range(0, size, 4) for a, b in pairs
    ]
    return canvas(*(text(f"n{n}") for n in range(size + 1)), edges=edges)


def switch(size):
    route = node("route", "condition", switch="user_input")
    edges = [
        edge("route", f"n{n}", f"case {n}" if n else "default") for n in range(size)
    ]
    return canvas(seq(route), *(text(f"n{n}") for n in range(size)), edges=edges)


def rounds(step, size):
    return canvas(seq(loop(step, maxIterations=size)))


def appends(size):
    append = assigning("append", log=f"log + ['{'word ' * 40}']")
    return canvas(seq(assigning("clear", log="[]"), loop(append, maxIterations=size)))


def subflows(size):
    calls = (subflow(f"n{n}", "inner.json") for n in range(size))
    return canvas(seq(*calls))


def model_tools(size):
    tools = [text(f"n{n}", "A fact.", description="Tells a fact.") for n in range(size)]
    return canvas(seq(llm("ask", tools=[f"agent:n{n}" for n in range(size)])), *tools)


# Each has its usual size, and the function that draws it.
SHAPES = {
    "A chain of templates": (100, chain),
    "Parallel branches": (
        100,
        lambda n: canvas(par(*(text(f"n{i}") for i in range(n)))),
    ),
    "Guarded edges into a join": (100, guarded_edges),
    "A free graph": (100, diamonds),
    "Cases of a switch": (100, switch),
    "Rounds of a step": (
        300,
        lambda n: rounds(node("step", "custom", function="steps.py:nothing"), n),
    ),
    "Rounds of a model": (30, lambda n: rounds(llm("ask"), n)),
    "Appends to a list": (200, appends),
    "Elements of a map": (100, lambda n: mapped(text("one", "{item}"), n)),
    "Subflows": (30, subflows),
    "Rounds of a hub": (10, lambda n: canvas(hub(*map(llm, "abc"), rounds=n))),
    "Tools of a model": (10, model_tools),
}
