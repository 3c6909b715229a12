"""The imports of a generated module: only those that it uses, in isort's order.

The whole shim is one import, `from . import _shim as rt`. A package's
`_shim/__init__.py` re-exports the names that its modules reach through `rt`.
"""

from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

from ..ir.names import Symbol
from ..reserved import LIBRARY_MODULE_OF, SHIM_ALIAS

# The names that generated code can use, by the module of the shim that defines them.
_SHIM_NAMES = {
    "agents.fork": "Fork",
    "agents.loop": "GuardedLoopAgent",
    "agents.root": "as_root",
    "core.expressions": (
        "as_exact_case as_numbers comparable first from_json in_order lookup read_part "
        "required"
    ),
    "core.inputs": "Input",
    "core.jinja_template": "JinjaTemplate",
    "core.loose": (
        "among as_case as_number compare declares is_in no_case_for not_none same_text"
    ),
    "core.state": "State",
    "core.template": "Template",
    "core.turn": "Turn",
    "llm.api_keys": "KeyedGemini",
    "llm.fallbacks": "Fallback",
    "llm.list_replies": "ListReply",
    "llm.litellm_key": "key_from no_key",
    "llm.mcp_servers": "McpServer McpTools in_package",
    "llm.model_agent": "as_node",
    "llm.model_variables": "model_from_env",
    "nodes.adk_node": "AdkNode",
    "nodes.attempts": "with_attempts",
    "nodes.branching": "router",
    "nodes.exits": "ExitAgent ExitableSequentialAgent",
    "nodes.handoffs": "Handoff HandoffTool",
    "nodes.nested": "Return MapAgent SubflowAgent",
    "nodes.nested_answers": "AnsweringMapAgent AnsweringSubflowAgent",
    "nodes.own_agent": "CheckedAgent",
    "nodes.routing": "RouterAgent",
    "nodes.sticky_handoffs": "HandoffCheck HandoffLoop ActiveAgent",
    "workflow.gates": (
        "Catch ExitCheck ExitIf FollowMark Gate JoinCheck LoopGate Mark RetryGate"
    ),
    "workflow.large_graphs": "raise_recursion_limit",
    "workflow.hubs": "IfPresent Membership HubTranscript",
    "workflow.root_workflow": "as_root_workflow turn",
}
SHIM_MODULE_OF = {
    name: module for module, names in _SHIM_NAMES.items() for name in names.split()
}
_SHIM_PREFIX = "._shim."
_SHIM_COMMENT = (
    "This support code makes ADK's agents mean what their nodes mean on the canvas."
)


class _Import(NamedTuple):
    module: str
    names: str
    comment: str = ""


class Imports:
    """Collects the names that one module uses, while its statements are written."""

    def __init__(self) -> None:
        self.library_names: set[str] = set()
        # Each name that is reached through `rt`, with its module in the shim.
        self.shim_names: dict[str, str] = {}
        self._symbols: set[tuple[str, str, str]] = set()

    def __call__(self, name: str) -> str:
        """Returns the code for a name from a library or from the shim."""
        if name in LIBRARY_MODULE_OF:
            self.library_names.add(name)
            return name
        return self.from_shim(SHIM_MODULE_OF[name], name)

    def from_shim(self, module: str, name: str) -> str:
        """Returns the code for a name in a module of the shim, such as `nodes.step`."""
        known = self.shim_names.setdefault(name, module)
        assert known == module, f"both {known} and {module} export {name}"
        return f"{SHIM_ALIAS}.{name}"

    def symbol(self, symbol: Symbol) -> str:
        """Returns the code for a symbol of the user's, of this package or of the shim."""
        if symbol.module.startswith(_SHIM_PREFIX):
            start = self.from_shim(
                symbol.module.removeprefix(_SHIM_PREFIX), symbol.name
            )
        else:
            self._symbols.add((symbol.module, symbol.name, symbol.alias))
            start = symbol.alias
        return ".".join((start, *symbol.attributes))

    def from_package(self, module: str, name: str) -> str:
        """Returns a name that another generated module defines, such as `.agent`."""
        self._symbols.add((module, name, name))
        return name

    def sections(self) -> tuple[tuple[_Import, ...], ...]:
        """Returns the import statements, grouped as isort groups them."""
        names: dict[str, list[str]] = defaultdict(list)
        for name in self.library_names:
            names[LIBRARY_MODULE_OF[name]].append(name)
        for module, name, alias in self._symbols:
            names[module].append(name if name == alias else f"{name} as {alias}")
        statements = [
            _Import(module, ", ".join(sorted(imported, key=_by_kind)))
            for module, imported in names.items()
        ]
        if self.shim_names:
            statements.append(_Import(".", f"_shim as {SHIM_ALIAS}", _SHIM_COMMENT))
        statements.sort(key=lambda statement: (_section(statement), statement))
        return tuple(tuple(section) for _, section in groupby(statements, _section))


def shim_exports(shim_names: dict[str, str]) -> tuple[tuple[str, str], ...]:
    """Returns `(module, name)` for each line of `_shim/__init__.py`."""
    ordered = sorted(shim_names, key=lambda name: (shim_names[name], _by_kind(name)))
    return tuple((shim_names[name], name) for name in ordered)


def _section(statement: _Import) -> int:
    """The standard library comes first, then other packages, and then this one."""
    if statement.module == "typing":
        return 0
    return 2 if statement.module.startswith(".") else 1


def _by_kind(name: str) -> tuple[bool, bool, str, str]:
    """Constants come first, then classes, and then functions."""
    return not name.isupper(), not name[0].isupper(), name.lower(), name
