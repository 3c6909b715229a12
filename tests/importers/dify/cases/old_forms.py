"""What earlier versions of Dify wrote means the same as today's forms."""

from .. import apps
from ..running import Case, Turn

_TEST = apps.node(
    "test",
    "if-else",
    logical_operator="or",
    conditions=[apps.condition("sys.query", "is", word) for word in ("a", "b")],
)
_EITHER = apps.aggregator("either", "yes.output", "no.output")
_EITHER["data"]["type"] = "variable-assigner"
_BRANCHING = apps.chatflow(
    apps.start(),
    _TEST,
    apps.template("yes", "Yes"),
    apps.template("no", "No"),
    _EITHER,
    apps.answer("say", "{{#either.output#}}"),
    edges="start > test; test:true > yes > either > say; test:false > no > either",
)
del _BRANCHING["kind"], _BRANCHING["version"]

branching = Case(_BRANCHING, Turn("Yes", query="b"), Turn("No", query="c"))
