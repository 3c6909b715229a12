"""A Workflow's edges. A nested one is drawn flat, between a node to enter by and one to leave by."""

from collections import defaultdict
from collections.abc import Callable

from .conversion import Draft
from .custom_nodes import parts_of
from .objects import AdkObject, Code, Fields, Link

_DEFAULT_ROUTE = "__DEFAULT__"


def draw_graph(
    workflow: Fields,
    draft: Draft,
    draw: Callable[[AdkObject], tuple[str, str]],
    is_nested: bool,
) -> tuple[str, str]:
    """`draw` gives the ids that a node is entered and left by, as this does."""
    name, links = workflow.found.name, workflow.take("edges", list, [])
    entry = draft.add(
        name,
        "noop" if is_nested else "start",
        description=draft.prose(
            workflow.take("description", str, ""), workflow, "description"
        ),
    )["id"]
    ends: dict[AdkObject | None, tuple[str, str]] = {None: (entry, entry)}
    leaving: dict[AdkObject | None, list[Link]] = defaultdict(list)
    for link in links:
        leaving[link.source].append(link)
        for found in (link.source, link.target):
            if found and found not in ends:
                ends[found] = draw(found)
    last = []
    for found, (_, out) in ends.items():
        routed = [link for link in leaving[found] if link.routes]
        for link in (link for link in leaving[found] if not link.routes):
            draft.connect(out, ends[link.target][0])
        if routed and found:
            cases = [
                (route, ends[link.target][0])
                for link in routed
                for route in link.routes
            ]
            last += _branch(found, out, cases, draft)
        last += [out] * (not leaving[found])
    _remark_on_shape(workflow, leaving)
    if not is_nested:
        if any(one and one.kind != "LlmAgent" and not leaving[one] for one in ends):
            workflow.differs(
                "edges",
                "its last output is said to the user, also one that ADK would only return",
            )
        return entry, entry
    exit_ = draft.add(f"{name}_done", "noop")["id"]
    for id_ in last:
        draft.connect(id_, exit_)
    return entry, exit_


def _branch(
    found: AdkObject, id_: str, cases: list[tuple[object, str]], draft: Draft
) -> list[str]:
    """Gives the node where the path ends if no route matches, as it may in ADK.

    These are guards, as a switch ignores case and has its own meaning for `default`.
    """
    key, fields = f"{id_}_route", draft.fields_of(found)
    if "adkNode" in (config := draft.nodes[id_]["data"]["config"]):
        config["routeKey"] = key
        codes = (part for part in parts_of(found) if isinstance(part, Code))
        for effects in filter(None, map(draft.effects.get, codes)):
            if effects.computed_route or not effects.is_read:
                fields.differs_at(
                    effects.computed_route or found.place,
                    "if it names several routes at once the run fails, where ADK follows them all",
                )
    else:
        fields.lost("", f"how it names its route. Have it write the key `{key}`")
    branch = draft.add(f"after_{id_}", "condition")["id"]
    draft.connect(id_, branch)
    targets: dict[object, list[str]] = defaultdict(list)
    for route, target in cases:
        targets[route].append(target)
    unmatched = []
    if _DEFAULT_ROUTE not in targets:
        targets[_DEFAULT_ROUTE] = unmatched = [draft.add(f"{id_}_done", "noop")["id"]]
    for route, ids in targets.items():
        # Only the first guard that holds is followed, so a fan-out starts after it.
        start = draft.add(f"{id_}_fan_out", "noop")["id"] if ids[1:] else ids[0]
        guard = "" if route == _DEFAULT_ROUTE else f"state[{key!r}] in [{route!r}]"
        draft.connect(branch, start, guard)
        for target in ids if ids[1:] else ():
            draft.connect(start, target)
    return unmatched


def _remark_on_shape(
    workflow: Fields, leaving: dict[AdkObject | None, list[Link]]
) -> None:
    def reached(
        start: AdkObject, stop: AdkObject | None, through_joins: bool
    ) -> list[AdkObject]:
        found = [start]
        for one in found:
            if one is not stop and (through_joins or one.kind != "JoinNode"):
                found += [
                    link.target
                    for link in leaving.get(one, ())
                    if link.target not in found
                ]
        return found

    if any(
        link.target.kind == "LlmAgent" for links in leaving.values() for link in links
    ):
        workflow.differs(
            "edges",
            "a model is shown the output before it as quoted data, and after a node with no output it is shown the last one that there was",
        )
    for source, links in leaving.items():
        for link in (link for link in links if link.routes):
            if source in reached(link.target, None, True):
                workflow.differs(
                    "edges",
                    f"the cycle through `{link.target.name}` is unbounded in ADK, and here fails after `maxVisits` rounds (25)",
                )
        together = [
            link
            for link in links
            if not link.routes
            or [other.routes for other in links].count(link.routes) > 1
        ]
        paths = [reached(link.target, source, False) for link in together]
        met = (
            one
            for path in paths
            for one in path
            if sum(one in other for other in paths) > 1
        )
        if again := next(
            (one for one in met if one.kind != "JoinNode" and one is not source), None
        ):
            workflow.differs(
                "edges",
                f"`{again.name}` runs once, when its paths have met, where ADK without a JoinNode runs it once for each",
            )
