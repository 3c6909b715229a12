"""Checks a record of random gestures on the board against what the compiler makes of them.

`studio/src/model/gestures.test.ts` writes the record. For a longer hunt, have it write
another, and name that here:

    (cd studio && VITE_WALKS=2000 VITE_RECORD=/tmp/hunt.jsonl npx vitest run gestures -u)
    GESTURES=/tmp/hunt.jsonl pytest tests/studio/test_gestures.py
"""

import json
import os
from collections import defaultdict
from pathlib import Path

from canvasc.compiler.checking import examine_canvas
from canvasc.compiler.diagram import picture_of

RECORD = Path(os.getenv("GESTURES", Path(__file__).parent / "fixtures/gestures.jsonl"))
# A canvas that is being drawn may have these, and still have one clear meaning.
UNFINISHED = ("ORPHAN_NODE", "UNREACHABLE_NODE", "MISSING_CASE")
ADDING = (
    "add",
    "add after",
    "insert",
    "draw to a new node",
    "draw out of the container",
)


def paths_in(drawn):
    """Returns the steps that can follow each step and each branch, or else the errors."""
    sources = {edge["source"] for edge in drawn.get("edges", [])}
    # A condition that has no branch yet is drawn as going on, whatever it finds.
    idle = {n["id"] for n in drawn["nodes"] if n["type"] == "condition"} - sources
    nodes = [
        {"id": n["id"], "type": "noop", "parentId": n.get("parentId")}
        if n["id"] in idle
        else n
        for n in drawn["nodes"]
    ]
    text = json.dumps(drawn | {"nodes": nodes}).encode()
    diagnostics, analysis = examine_canvas(text, "canvas.json", {}.get)
    errors = [
        found
        for found in diagnostics
        if found.severity == "error" and found.code not in UNFINISHED
    ]
    if errors:
        return errors
    picture = picture_of(analysis)
    ids = {entry["id"]: entry for entry in drawn["nodes"]}
    names = [box.label.partition("\n")[0] for box in picture.boxes]
    names = [name if name in ids else index for index, name in enumerate(names)]
    targets = defaultdict(set)
    for arrow in picture.arrows:
        source = names[arrow.source]
        targets[source].add(names[arrow.target])
        for branch in ("true", "false"):
            if source in idle or branch in arrow.label.replace(":", ",").split(", "):
                targets[f"{source}:{branch}"].add(names[arrow.target])

    def after(name):
        reached = list(targets[name])
        for step in reached:
            reached += targets[step] - set(reached)
        return {step for step in reached if step in ids}

    steps = [name for name in names if name in ids]
    tests = [step for step in steps if step.startswith("if")]
    branches = [f"{test}:{branch}" for test in tests for branch in ("true", "false")]
    return {name: after(name) for name in steps + branches}


def fault_in(step, before, after):
    """Says how a gesture has changed the order of steps that it was not made on."""
    name, *touched = step["gesture"]
    drawn = {key: set(later.split()) for key, later in step["paths"].items()}
    # In a cycle, a round ends when all its paths have, which the board has no line for.
    has_cycle = any(key in later for key, later in after.items())
    if has_cycle and drawn.keys() == after.keys():
        drawn = {key: drawn[key] | after[key] for key in drawn}
    if drawn != after:
        wrong = sorted(k for k in drawn | after if drawn.get(k) != after.get(k))
        return f"the board draws other paths from {wrong} than the compiler finds"
    if name == "start" or "Could not" in step["notice"]:
        return None
    # A condition that is deleted or moved takes its branches with it.
    takes_branches = name in ("delete", "move") and any(
        "data" in edge or "label" in edge or "sourceHandle" in edge
        for edge in step["edges before"]
        if edge["source"] in touched
    )
    kept = before.keys() & after.keys()
    if name == "connect":
        # A pale edge from the source gives way to the new one.
        source = touched[1]
        kept = {k for k in kept if source not in before[k] | {k.partition(":")[0]}}
        lost = [k for k in kept if before[k] - after[k]]
        return lost and f"paths from {sorted(lost)} are lost"
    if takes_branches:
        return None
    ignored = set(touched if name in ("delete", "move") else ())
    if lost := {
        k for k in before.keys() - after.keys() if k.split(":")[0] not in ignored
    }:
        return f"{sorted(lost)} no longer run"
    ignored |= after.keys() - before.keys()
    if name.startswith("draw"):
        # The new path may lead to steps that this branch did not lead to before.
        kept -= {f"{touched[1]}:true", f"{touched[1]}:false"}
    changed = [
        key
        for key in kept
        if key.partition(":")[0] not in ignored
        and before[key] - ignored != after[key] - ignored
    ]
    if changed:
        return f"what follows {sorted(changed)} has changed"
    if name.startswith("draw") and touched[1] in after:
        added, source = touched
        if added not in after[source]:
            return "the new step does not follow its source"
    return None


def faults():
    """Yields each fault with the two steps between which it arose."""
    previous = before = None
    for step in map(json.loads, RECORD.read_text().splitlines()):
        name = step["gesture"][0]
        # Once a walk has made a canvas with errors, the rest of it proves nothing.
        if name != "start" and not isinstance(before, dict):
            continue
        after = paths_in(step["canvas"])
        step["edges before"] = previous["canvas"].get("edges", []) if previous else []
        if isinstance(after, dict):
            fault = fault_in(step, before, after)
        else:
            # A step can be added anywhere, though not every path across a cycle is clear.
            is_wrong = name in ("start", *ADDING) and after[0].code != "UNCLEAR_FLOW"
            fault = is_wrong and f"the compiler says: {after[0].message}"
        if fault:
            yield fault, previous, step
        previous, before = step, None if fault else after


def test_each_gesture_means_what_the_board_draws_and_changes_nothing_else():
    assert [
        (fault, step["gesture"], step["canvas"]) for fault, _, step in faults()
    ] == []
