"""Times imported Dify apps beside Dify's own engine. Run it with `python -m`.

Dify's server sends each template to a sandbox service, which compiles it anew. Here the
engine renders it in its own process with no sandbox, which can only be cheaper. One row
also keeps the compiled templates, as Dify does not. Neither side's model uses a network.
"""

import asyncio
import json
import subprocess
import tempfile
import time
import warnings
from contextlib import chdir
from functools import partial
from pathlib import Path
from statistics import median
from uuid import uuid4

from google.adk.runners import InMemoryRunner
from google.adk.workflow import START, FunctionNode, Workflow
from google.genai.types import Content, Part
from tests.importers.dify import apps
from tests.importers.dify.running import import_app
from tests.support.canvases import PROJECT

from canvasc.bsp import Store
from canvasc.run import Runner
from canvasc.run.overrides import Overrides
from canvasc.service.loading import loaded
from canvasc.service.reporting import SILENT

ROUNDS, RUNS = 7, 3
INPUTS = {"text": "An order"}
ENGINE = "Dify's engine"
EMPTY = "ADK's Runner, on as many empty hand-written nodes"
REPLY = "A reply."


def branching_app(blocks=25):
    """A block is a template, a condition on its text, and a template for each answer."""
    nodes, edges = [apps.start(text="text-input")], ["start > text0"]
    earlier = {"yes": "start.text", "no": "start.text"}
    for n in range(blocks):
        text = f"{{{{ (yes or no)[:20] }}}} in step {n}"
        read = {"text": f"text{n}.output"}
        nodes += [
            apps.template(f"text{n}", text, **earlier),
            apps.if_else(f"if{n}", true=apps.condition(read["text"], "contains", "OR")),
            apps.template(f"yes{n}", "{{ text | lower }}", **read),
            apps.template(f"no{n}", "{{ text | upper }}", **read),
        ]
        then = f"text{n + 1}" if n + 1 < blocks else "end"
        edges += [f"text{n} > if{n}:true > yes{n} > {then}"]
        edges += [f"if{n}:false > no{n} > {then}"]
        earlier = {"yes": f"yes{n}.output", "no": f"no{n}.output"}
    last = apps.end(result=earlier["no" if blocks % 2 else "yes"])
    return apps.workflow(*nodes, last, edges=";".join(edges))


def model_app(length=100):
    nodes, earlier = [apps.start(text="text-input")], "start.text"
    for n in range(length):
        nodes.append(apps.llm(f"ask{n}", f"user: Improve this: {{{{#{earlier}#}}}}"))
        earlier = f"ask{n}.text"
    return apps.workflow(*nodes, apps.end(result=earlier))


def on_dify(engine, app, keeps_templates):
    turn = {"inputs": INPUTS, "replies": {"": REPLY}}
    job = {"app": app, "turn": turn, "runs": RUNS, "keeps_templates": keeps_templates}
    print(json.dumps(job), file=engine.stdin, flush=True)
    return json.loads(engine.stdout.readline())


def timed(run):
    async def repeat():
        began = time.process_time()
        for _ in range(RUNS):
            output = await run()
        return output, time.process_time() - began

    return asyncio.run(repeat())


async def on_adk(runner):
    session = await runner.session_service.create_session(
        app_name=runner.app_name, user_id="user", state=INPUTS
    )
    message = Content(role="user", parts=[Part(text="Hello")])
    async for event in runner.run_async(
        user_id="user", session_id=session.id, new_message=message
    ):
        if event.content and event.content.parts:
            last = event.content.parts[0].text
    return json.loads(last)


async def on_scheduler(runner):
    return (await runner.ainvoke("Hello", inputs=INPUTS)).output


def empty_workflow(length):
    """Returns the least that ADK's Runner can do for a path of so many nodes."""

    async def nothing(): ...

    nodes = [FunctionNode(func=nothing, name=f"n{n}") for n in range(length)]
    runner = InMemoryRunner(Workflow(name="empty", edges=[(START, *nodes)]))
    return lambda: runner.run_debug("Hello", session_id=uuid4().hex, quiet=True)


def root_of(package):
    """Returns the package's root agent, whose models all give the engine's reply."""
    if not package.model_agents:
        return package.root
    replies = [REPLY] * 10 * RUNS * (ROUNDS + 1)
    script = {node: replies for _, node in package.model_agents}
    return Overrides(package, script=script).bound_root()


def measured(engine, app, length):
    """Returns the CPU milliseconds of a run in each way. So many nodes run in it."""
    import_app(app)
    kept_open = Store("open")
    with loaded(Path("app.json"), None, SILENT) as source, kept_open.holding("all"):
        root = root_of(source.package)
        ours = {
            "ADK's Runner": partial(on_adk, InMemoryRunner(root)),
            "The scheduler": partial(on_scheduler, Runner(root, store=None)),
            "The same, stored": partial(on_scheduler, Runner(root, store=Store())),
            "The same, with the store kept open": partial(
                on_scheduler, Runner(root, store=kept_open)
            ),
        }
        ways = {
            ENGINE: partial(on_dify, engine, app, False),
            "The same, keeping compiled templates": partial(on_dify, engine, app, True),
        } | {name: partial(timed, run) for name, run in ours.items()}
        ways[EMPTY] = partial(timed, empty_workflow(length))
        times, outputs = {name: [] for name in ways}, []
        for _ in range(ROUNDS + 1):
            for name, way in ways.items():
                output, seconds = way()
                if name != EMPTY:
                    outputs.append(output)
                times[name].append(1000 * seconds / RUNS)
    assert outputs[0]["result"] and outputs == outputs[:1] * len(outputs), outputs
    return {name: median(taken[1:]) for name, taken in times.items()}


def main():
    warnings.simplefilter("ignore")
    command = [PROJECT / ".tools/dify/bin/python", "-m", "benchmarks.dify_engine"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    columns = []
    with subprocess.Popen(command, cwd=PROJECT, **pipes) as engine:
        for app, length in ((branching_app(), 75), (model_app(), 100)):
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                columns.append(measured(engine, app, length))
    print(
        "| CPU ms a run | 100 templates and conditions | Ratio (target: 0.25) "
        "| 100 models | Ratio |\n| --- | --- | --- | --- | --- |"
    )
    for name in columns[0]:
        cells = (f"{c[name]:.1f} | {c[name] / c[ENGINE]:.2f}" for c in columns)
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
