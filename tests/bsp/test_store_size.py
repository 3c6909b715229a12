"""Tests that a store grows with what is added, and gives back exactly what it was given."""

import asyncio
import json
import sqlite3
from contextlib import closing
from random import Random

import pytest

from canvasc.bsp import END, START, Graph, Store, StoreError
from canvasc.bsp.nodes import Node, Outcome
from canvasc.bsp.texts import edits_between
from canvasc.run import Runner
from canvasc.run.adk.runtime import AdkRuntime

from ..support.canvases import assign, canvas, human, loop, node, seq
from ..support.random_cases import cases
from ..support.running import import_package


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def size_of(store):
    return sum(file.stat().st_size for file in store.folder.glob("runs.db*"))


def kilobyte(number):
    return Random(number).randbytes(500).hex()


GROWTHS = {
    "list": ([], lambda old, new: [*old, new]),
    "string": ("", lambda old, new: old + new),
    "equal items": ([], lambda old, new: [*old, "x" * 1000]),
    "list, at its front": ([], lambda old, new: [new, *old]),
    "list, in its middle": ([], lambda old, new: sorted([*old, new])),
    "object": ({}, lambda old, new: old | {str(len(old)): new[:900]}),
    "two lists and a count": (
        [{"n": 0, "a": [], "b": []}],
        lambda old, new: [
            {
                "n": old[0]["n"] + 1,
                "a": [*old[0]["a"], new[:500]],
                "b": [*old[0]["b"], new[500:]],
            }
        ],
    ),
}


@pytest.mark.parametrize("growth", GROWTHS)
def test_a_value_that_grows_in_a_loop_is_stored_about_once(store, growth):
    empty, grown = GROWTHS[growth]

    async def add(state):
        return {"n": state["n"] + 1, "log": grown(state["log"], kilobyte(state["n"]))}

    graph = Graph().add_node("add", add).add_edge(START, "add")
    graph.add_dynamic_edge("add", lambda state: "add" if state["n"] < 200 else END)
    result = graph.compile().invoke({"n": 0, "log": empty}, store=store)
    assert size_of(store) < 700_000
    assert graph.compile().resume(result.run_id, store).state == result.state


STEPS = """
from random import Random

def add(state):
    return {"log": [*state["log"], Random(len(state["log"])).randbytes(500).hex()]}

def add_and_say(state):
    return {"result": add(state)["log"]}

def echo(state):
    return {"result": state["user_input"][::-1]}
"""


def step(name, **config):
    return node(name, "custom", function=f"steps.py:{name}", **config)


APPENDERS = {
    "a step's write": (step("add", outputs=["log"]), []),
    "a step's result": (step("add_and_say", outputKey="log"), []),
    "a retried step": (step("add", outputs=["log"], retry=2), []),
    "a template": (assign("add", log="{log} {user_input}"), ""),
}


def root_of(build, first, **fields):
    return import_package(
        build(canvas(first, **fields), {"steps.py": STEPS})
    ).root_agent


@pytest.mark.parametrize("appender", APPENDERS)
def test_appends_in_a_canvass_loop_take_linear_room(build, store, appender):
    add, empty = APPENDERS[appender]
    root = root_of(
        build, loop(add, maxIterations=150), inputs={"log": {"default": empty}}
    )
    result = Runner(root, store=store).invoke(kilobyte(0))
    assert len(json.dumps(result.state["log"])) > 150_000
    # Each version of it in full would be 11 MB.
    assert size_of(store) < 2_000_000


@pytest.mark.parametrize("appender", APPENDERS)
@pytest.mark.parametrize("kind", [Runner, AdkRuntime])
def test_appends_over_turns_take_linear_room(build, store, kind, appender):
    add, empty = APPENDERS[appender]
    inputs = {"log": {"default": empty}}
    root = root_of(build, seq(add), inputs=inputs, persist=["log"])
    sizes = []
    for number in range(36):
        if number % 12 == 0:
            runtime = kind(root, store=store)
        result = asyncio.run(runtime.ainvoke(kilobyte(number), conversation="c"))
        sizes.append(size_of(store))
    assert len(json.dumps(result.state["log"])) > 36_000
    assert_linear(sizes)


def assert_linear(sizes):
    """Growth with the square would make the last third about 1.7 times the second."""
    third = len(sizes) // 3
    second, last = sizes[-third - 1] - sizes[third - 1], sizes[-1] - sizes[-third - 1]
    assert last < 1.25 * second and last / third < 30_000


@pytest.mark.parametrize("kind", [Runner, AdkRuntime])
@pytest.mark.parametrize("by", ["conversation", "after"])
def test_a_turn_stores_what_it_added(build, store, kind, by):
    root = root_of(build, seq(step("echo"), human("ask", "Right?")))
    runtime, last, sizes = kind(root, store=store), None, []
    for number in range(30):
        where = {"conversation": "c"} if by == "conversation" else {"after": last}
        last = asyncio.run(runtime.ainvoke(kilobyte(number)[:300], **where))
        last = asyncio.run(runtime.aresume(last.run_id, answer="yes"))
        sizes.append(size_of(store))
    assert_linear(sizes)


SCALARS = [
    1,
    True,
    1.0,
    0,
    False,
    -0.0,
    None,
    "1",
    "",
    10**30,
    "\x1f7\x1f",
    "\ud800é😀",
]
KEYS = ["a", "b", "crc", "1", "", 'q"\\', "\x1f1\x1f", "messages"]


def random_value(random, depth=0):
    kind = random.randrange(6 if depth < 3 else 3)
    if kind < 2:
        return random.choice(SCALARS)
    if kind == 2:
        piece = random.choice(["x", 'a"b', "é", ',"crc":5}', kilobyte(0)[:40]])
        return piece * random.randrange(400)
    if kind == 3:
        return [random_value(random, depth + 1) for _ in range(random.randrange(6))]
    keys = random.sample(KEYS, random.randrange(5))
    return {key: random_value(random, depth + 1) for key in keys}


def changed(random, value):
    """Returns the value with one change, often one that `==` does not notice."""
    kind = random.randrange(4)
    if isinstance(value, dict) and value:
        key = random.choice(list(value))
        if kind == 0:
            return dict(random.sample(list(value.items()), len(value)))
        if kind == 1:
            return value | {random.choice(KEYS): random_value(random)}
        return value | {key: changed(random, value[key])}
    if isinstance(value, list | str) and value:
        at = random.choice([0, len(value), random.randrange(len(value))])
        if kind == 0:
            return value[:at] + value[at + 1 :]
        if isinstance(value, str):
            return value[:at] + kilobyte(kind)[: random.randrange(900)] + value[at:]
        if kind == 1 or at == len(value):
            return [*value[:at], random_value(random), *value[at:]]
        return [*value[:at], changed(random, value[at]), *value[at + 1 :]]
    if value in (0, 1):
        return random.choice([int(value), bool(value), float(value)])
    return random_value(random)


@pytest.mark.parametrize("seed", range(cases(6)))
def test_any_series_of_values_is_read_back_exactly(store, seed):
    random = Random(seed)
    state = {key: [kilobyte(seed), random_value(random)] for key in "xy"}
    state["z"] = {"a": kilobyte(seed), "b": 1}
    outcomes = []
    with store.begin("r", state) as journal:
        start = json.dumps(state)
        for _ in range(120):
            key = random.choice("xyz")
            state = state | {key: changed(random, state[key])}
            result = random.choice(list(state.values()))
            outcomes.append(Outcome(state, result=result, messages=[{"m": state[key]}]))
            journal.add(Node("n"), 0, outcomes[-1], 0)
    with store.read(store.find("r")) as journal:
        first = random.randrange(120)
        read = [step.outcome for step in journal.steps(first) + journal.steps()]
        expected = outcomes[first:] + outcomes
        assert json.dumps(read, default=dict) == json.dumps(expected, default=dict)
        assert json.dumps(journal.start()) == start
        edited = journal.database.execute("SELECT count(base) FROM texts").fetchone()
    assert edited[0] > 10


@pytest.mark.parametrize("seed", range(cases(2)))
def test_any_series_of_states_survives_from_turn_to_turn(build, store, seed):
    random, root = Random(seed), root_of(build, seq(step("echo")))
    values = {
        key: [kilobyte(seed), {"a": 1, "b": 0}] for key in ("k", "user:k", "app:k")
    }
    Runner(root, store=store).invoke("Hi", conversation="c", inputs=values)
    for _ in range(40):
        key = random.choice(list(values))
        values[key] = changed(random, values[key])
        inputs = {key: values[key]}
        state = (
            Runner(root, store=store)
            .invoke("Hi", conversation="c", inputs=inputs)
            .state
        )
        assert json.dumps({key: state[key] for key in values}) == json.dumps(values)


def test_edits_turn_any_text_into_any_other():
    random = Random(0)
    for _ in range(500):
        pieces = [random.choice(["ab", "a", kilobyte(n)[:99]]) * 9 for n in range(12)]
        old, new = (
            "".join(random.choices(pieces, k=random.randrange(12))) for _ in "12"
        )
        text = old
        for start, end, inserted in edits_between(old, new):
            text = text[:start] + inserted + text[end:]
        assert text == new


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE texts SET content = replace(content, '100', '900')",
        "DELETE FROM texts WHERE base IS NULL",
        "UPDATE texts SET base = id",
    ],
)
def test_damage_to_a_large_value_is_noticed(store, damage):
    with store.begin("r", {}) as journal:
        for amounts in ([100] * 400, [100] * 401):
            journal.add(Node("n"), 0, Outcome({"amounts": amounts}), 0)
    with closing(sqlite3.connect(store.folder / "runs.db")) as database, database:
        database.execute(damage)
    with (
        store.read(store.find("r")) as journal,
        pytest.raises(StoreError, match="damaged"),
    ):
        journal.steps(1)


def test_a_value_that_changes_without_growing_is_read_from_a_short_chain(store):
    with store.begin("r", {}) as journal:
        for number in range(500):
            journal.add(Node("n"), 0, Outcome({"k": f"{kilobyte(0)}{number}"}), 0)
    with store.read(store.find("r")) as journal:
        statements = []
        journal.database.set_trace_callback(statements.append)
        assert journal.steps(499)[0].outcome.writes["k"].endswith("499")
    assert len(statements) < 25
