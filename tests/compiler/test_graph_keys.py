"""Compares the data-flow checks on random graphs with trying every set of branches."""

import itertools
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from ..support.canvases import arrows, canvas, codes, diagnostics, edge, llm
from ..support.random_cases import cases
from ..support.random_graphs import canvas_of, random_flow, treat_as_huge


def ancestors_in(flow):
    before = {vertex: set() for vertex in flow}
    for vertex in flow:
        for target in itertools.chain(*vertex.routes):
            before[target] |= before[vertex] | {vertex}
    return before


def every_run(flow):
    for taken in itertools.product(*(vertex.routes for vertex in flow)):
        reached = {flow[0]}
        for vertex, route in zip(flow, taken, strict=True):
            reached.update(route if vertex in reached else ())
        yield reached


def code_by_brute_force(flow, writers, reader):
    before, runs = ancestors_in(flow), list(every_run(flow))

    def race(first, second):
        is_ordered = first in before[second] or second in before[first]
        return not is_ordered and any({first, second} <= run for run in runs)

    if any(race(*pair) for pair in itertools.combinations(writers, 2)):
        return "DUPLICATE_OUTPUT_KEY"
    if any(race(writer, reader) for writer in writers):
        return "PARALLEL_READ"
    earlier = before[reader] & set(writers)
    if all(run & earlier for run in runs if reader in run):
        return None
    return "MAYBE_UNSET_KEY" if earlier else "UNKNOWN_KEY"


def expected_and_found(seed):
    random = Random(seed)
    flow = random_flow(random, random.randint(4, 9), depth=2)
    models = [vertex for vertex in flow if vertex.kind == "llm"]
    reader, *writers = random.sample(models, min(len(models), random.randint(2, 3)))
    drawn = canvas_of(
        flow,
        instruction=lambda vertex: "{notes}" if vertex is reader else "Go.",
        key=lambda vertex: "notes" if vertex in writers else None,
    )
    found = codes(drawn | {"target": "workflow"})
    return code_by_brute_force(flow, writers, reader), found


@settings(max_examples=cases(300))
@given(seed=st.integers(0, 10**6))
def test_there_are_no_false_negatives_and_no_false_positives(seed):
    expected, found = expected_and_found(seed)
    if expected == "DUPLICATE_OUTPUT_KEY":
        assert expected in found
    else:
        assert found == ([expected] if expected else [])


def test_approximate_path_conditions_miss_no_error(monkeypatch):
    treat_as_huge(monkeypatch, is_approximate=True)
    for seed in range(200):
        expected, found = expected_and_found(seed)
        assert found or not expected, seed


def test_the_path_may_come_round_a_cycle_to_its_second_entry():
    nodes = [llm("a"), llm("b", key="x"), llm("c"), llm("d", "{x}")]
    edges = [edge("a", "b", when="user_input == 'b'"), *arrows("a>c c>d b>d d~c")]
    (fault,) = diagnostics(canvas(*nodes, edges=edges))
    assert fault.code == "MAYBE_UNSET_KEY"


def test_an_error_key_cannot_erase_a_value():
    assert codes(canvas(llm("a", key="x", errorKey="x"))) == ["INVALID_KEY"]
    assert codes(canvas(llm("a", errorKey="x"), inputs={"x": {}})) == ["INVALID_KEY"]
