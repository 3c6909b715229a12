"""Generates random flows and their canvases, and interprets them as a reference.

A flow is a list of vertices in order, each with routes: lists of later vertices. A vertex
is a model, a switch, a parallel container, or a cycle round a flow of its own.
"""

import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from random import Random

from canvasc.compiler.cfg import joins, path_conditions, routes
from canvasc.compiler.lower import joins as join_lowering

from .canvases import canvas, edge, llm, node, par


@dataclass(eq=False)
class Vertex:
    name: str
    kind: str
    routes: list = field(default_factory=lambda: [[]])
    # These are a container's children, or a cycle's flow, which begins and ends with a model.
    inside: list = field(default_factory=list)


def random_flow(random, size, depth=0, names=None):
    names = names or (f"n{i}" for i in itertools.count())
    flow = []
    for index in range(size):
        kinds = ["llm"] * 4 + ["switch"] * 2 + ["parallel"]
        if depth < 2:
            kinds += ["loop edge", "branch back"]
        vertex = Vertex(
            next(names), random.choice(kinds) if 0 < index < size - 1 else "llm"
        )
        if vertex.kind == "switch":
            vertex.routes = [[], []]
        elif vertex.kind == "parallel":
            vertex.inside = [Vertex(next(names), "llm") for _ in range(2)]
        elif vertex.kind != "llm":
            vertex.inside = random_flow(random, random.randint(1, 4), depth + 1, names)
        for source in random.sample(flow, min(len(flow), random.choice([1, 1, 2, 3]))):
            random.choice(source.routes).append(vertex)
        flow.append(vertex)
    for vertex in flow[:-1]:
        for route in vertex.routes:
            # In a cycle every path comes to its end. Outside, most may end anywhere.
            if not route and (depth or vertex.kind == "switch"):
                route.append(flow[-1])
    return flow


def canvas_of(
    flow, instruction=lambda vertex: "Go.", key=lambda vertex: f"key_{vertex.name}"
):
    nodes, edges = [], []

    def first(vertex):
        return (
            first(vertex.inside[0])
            if vertex.kind in ("loop edge", "branch back")
            else vertex.name
        )

    def model(vertex):
        return llm(vertex.name, instruction(vertex), key(vertex))

    def add(vertices):
        for vertex in vertices:
            sources = [(vertex.name, {})]
            if vertex.kind == "llm":
                nodes.append(model(vertex))
            elif vertex.kind == "parallel":
                nodes.append(par(*map(model, vertex.inside), id_=vertex.name))
            elif vertex.kind == "switch":
                nodes.append(llm(vertex.name, key=f"key_{vertex.name}"))
                nodes.append(
                    node(
                        choice := f"{vertex.name}?",
                        "condition",
                        condition=f"'yes' in key_{vertex.name}",
                    )
                )
                edges.append(edge(vertex.name, choice))
                sources = [(choice, {"label": "true"}), (choice, {"label": "false"})]
            else:
                add(vertex.inside)
                last = vertex.inside[-1].name
                sources, again = (
                    [(last, {})],
                    edge(last, first(vertex), when=f"'yes' in key_{last}"),
                )
                if vertex.kind == "loop edge":
                    again |= {
                        "type": "loop",
                        "data": again["data"] | {"maxIterations": 2},
                    }
                edges.append(again)
            for (source, marks), route in zip(sources, vertex.routes, strict=True):
                edges.extend(edge(source, first(target), **marks) for target in route)

    add(flow)
    return canvas(*nodes, edges=edges)


def reply(seed, name, number):
    says_yes = Random(f"{seed} {name} {number}").random() < 0.45
    return f"{name} {number} {'yes' if says_yes else 'no'}"


class Interpreter:
    """Runs the vertices one at a time. `shown` has the replies that each call sees."""

    def __init__(self, seed):
        self.seed, self.calls, self.state, self.shown = (
            seed,
            Counter(),
            {},
            defaultdict(list),
        )

    def run(self, flow, before=frozenset()):
        """Runs a flow, and returns all the replies up to its end."""
        reached, past = {flow[0]}, defaultdict(lambda: before)
        for vertex in flow:
            after, taken = past[vertex], []
            if vertex in reached:
                after = self.run_vertex(vertex, past[vertex])
                is_no = vertex.kind == "switch" and not self.said_yes(vertex)
                taken = vertex.routes[1 if is_no else 0]
            reached.update(taken)
            # What comes before a node on the canvas does so whichever routes are taken.
            for target in itertools.chain(*vertex.routes):
                past[target] |= after
            past[None] |= after
        return past[None]

    def run_vertex(self, vertex, before):
        if vertex.kind == "parallel":
            return before.union(
                *(self.run_vertex(child, before) for child in vertex.inside)
            )
        if vertex.inside:
            for round_ in itertools.count(1):
                before = self.run(vertex.inside, before)
                if not self.said_yes(vertex.inside[-1]) or (
                    vertex.kind == "loop edge" and round_ == 2
                ):
                    return before
        self.calls[vertex.name] += 1
        self.shown[vertex.name].append(before)
        self.state[f"key_{vertex.name}"] = said = reply(
            self.seed, vertex.name, self.calls[vertex.name]
        )
        return before | {said}

    def said_yes(self, vertex):
        return "yes" in self.state[f"key_{vertex.name}"]


def treat_as_huge(monkeypatch, is_approximate):
    """Lowers the thresholds at which the algorithms for huge graphs take over."""
    monkeypatch.setattr(routes, "_MAX_PAIRWISE", 1)
    monkeypatch.setattr(join_lowering, "_MOST_SIGNALS", 1)
    if is_approximate:
        monkeypatch.setattr(joins, "_BASE_STEPS", 0)
        monkeypatch.setattr(joins, "_STEPS_PER_EDGE", 0)
        monkeypatch.setattr(path_conditions, "_APPROXIMATE_AFTER", 2)
