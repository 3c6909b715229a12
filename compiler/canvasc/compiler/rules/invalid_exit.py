"""A node exits a loop but is not in one, or would exit a map.

This is about the `exit_loop` tool and an `exit` with `scope: loop`. A shared node must
be inside a loop wherever it is used. An `exit` cannot leave a `map`, whose other
elements are still running; an `end` there ends its own element.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..cfg.regions import Leaf, exit_scope, isolated_leaves
from ..diagnostics import Code, Diagnostic, Hint, Location
from .rule import Rule, make_canvas, make_llm, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    isolated_scopes = dict(isolated_leaves(analysis.regions))
    for leaf in analysis.regions:
        if not isinstance(leaf, Leaf) or not (scope := exit_scope(leaf)):
            continue
        node = leaf.node
        has_no_loop = scope == "loop" and not leaf.in_loop
        exits_workflow = scope != "loop" and node.type == "exit"
        location = Location(node.field("tools" if node.type == "llm" else "scope"))
        if leaf in isolated_scopes and (has_no_loop or exits_workflow):
            message = f"{node.title} cannot leave {isolated_scopes[leaf].title}"
            hint = "to end only what runs in there, branch to an `end` node"
            yield Diagnostic(Code.INVALID_EXIT, message, location, hint)
        elif has_no_loop:
            hint = Hint(
                "put it in a `loop`, or use an `exit` node with `scope: workflow`",
                in_forms="put it in a `loop`, or use an `exit` node whose `scope` is `workflow`",
            )
            yield Diagnostic(
                Code.INVALID_EXIT, f"{node.title} has no loop to leave", location, hint
            )


RULE = Rule(
    Code.INVALID_EXIT,
    __doc__,
    example=make_canvas(
        make_node("main", "sequential", "polish"),
        make_llm("polish", "Polish, or call exit_loop.", tools=["exit_loop"]),
    ),
    fix=("sequential", "loop"),
    check=check,
)
