"""Prints the tables and draws the chart of the scheduler's benchmark."""

SHAPES = ("chain", "fan-out", "loop")
PEERS = ("LangGraph", "pydantic-graph", "ADK")
COLUMNS = [(shape, state) for state in ("small", "1 MB") for shape in SHAPES]


def report(costs, sizes, uneven_seconds):
    heads = (
        shape if state == "small" else f"{shape}, 1 MB" for shape, state in COLUMNS
    )
    print(f"| CPU µs a step | {' | '.join(heads)} |\n|{' --- |' * 7}")
    for engine in dict.fromkeys(case[0] for case in costs):
        cells = (costs[engine, *column, 1000] for column in COLUMNS)
        print(
            f"| {engine} | {' | '.join(f'{c:,.0f}' if c > 20 else f'{c:.1f}' for c in cells)} |"
        )

    for engine in ("canvasc", "canvasc, durable"):
        cells = (f"{costs[engine, shape, 'small', 10_000]:.1f}" for shape in SHAPES)
        print(f"| {engine}, 10,000 steps | {' | '.join(cells)} | | | |")

    def worst(ours, theirs, shapes, figures=costs, states=("small", "1 MB")):
        cases = [(shape, state, 1000) for shape in shapes for state in states]
        return max(
            figures[ours, *c] / figures[other, *c] for c in cases for other in theirs
        )

    durable, sqlite, straight = (
        "canvasc, durable",
        ["LangGraph, SQLite"],
        ("chain", "loop"),
    )
    growth = max(
        costs[engine, shape, "small", 10_000] / costs[engine, shape, "small", 1000]
        for engine in ("canvasc", durable)
        for shape in SHAPES
    )
    model_step = {
        name: costs[name, "models", "small", 20] for name in ("canvasc", durable, "ADK")
    }
    megabytes = (
        sizes[name, "chain", "1 MB", 1000] / 1e6 for name in (durable, *sqlite)
    )
    print("\n| Measure, at its worst | Result | Target |\n| --- | --- | --- |")
    for name, result, target in (
        (
            "In memory / LangGraph, chain and loop",
            worst("canvasc", PEERS[:1], straight),
            0.1,
        ),
        (
            "In memory / LangGraph, fan-out",
            worst("canvasc", PEERS[:1], ["fan-out"]),
            0.2,
        ),
        ("In memory / the fastest peer", worst("canvasc", PEERS, SHAPES), 1),
        (
            "Durable / LangGraph with SQLite, chain and loop",
            worst(durable, sqlite, straight),
            0.1,
        ),
        (
            "File size with 1 MB of state ({:.1f} MB / {:,.0f} MB)".format(*megabytes),
            worst(durable, sqlite, straight, sizes, ["1 MB"]),
            0.01,
        ),
        ("A step among 10,000 / among 1000", growth, 1.5),
        ("Uneven branches / their critical path", uneven_seconds[0] / 1.1, 1.05),
        ("The same, drawn with edges", uneven_seconds[1] / 1.1, 1.05),
        (
            f"A model's step in memory / under ADK's Runner ({model_step['ADK']:,.0f} µs)",
            model_step["canvasc"] / model_step["ADK"],
            1,
        ),
        (
            "The same, durable / ADK's Runner in memory",
            model_step[durable] / model_step["ADK"],
            1,
        ),
    ):
        print(
            f"| {name} | {result:.3g}{'' if result <= target else ' (missed)'} | at most {target} |"
        )


def draw_chart(costs, path):
    from matplotlib import pyplot

    pyplot.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "canvasc"}
    names = [
        "canvasc",
        "pydantic-graph",
        "LangGraph",
        "ADK",
        "canvasc, durable",
        "LangGraph, SQLite",
    ]
    figure, panels = pyplot.subplots(
        1, 3, figsize=(10, 2.8), sharey=True, layout="constrained"
    )
    for panel, shape in zip(panels, SHAPES, strict=True):
        values = [costs[name, shape, "small", 1000] for name in names]
        colours = [
            "#2563eb" if name.startswith("canvasc") else "#9ca3af" for name in names
        ]
        panel.bar_label(
            panel.barh(names, values, color=colours), fmt="{:,.0f}", padding=3
        )
        panel.set(title=f"{shape} of 1000", xticks=[], xlim=(0, max(values) * 1.2))
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.supxlabel(
        "CPU microseconds a step, with small state; shorter is better", size=10
    )
    figure.savefig(path, metadata={"Date": None, "Creator": None})
