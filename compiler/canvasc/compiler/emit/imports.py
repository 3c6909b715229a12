"""The imports of a generated module: only those that it uses, in isort's order."""

from collections import defaultdict
from itertools import groupby

from ..ir.module import Symbol

_NAMES = {
    "typing": "Annotated Any Literal",
    "google.adk.agents": (
        "BaseAgent InvocationContext LlmAgent LoopAgent ParallelAgent SequentialAgent"
    ),
    "google.adk.models": "Gemini",
    "google.adk.models.lite_llm": "LiteLlm",
    "google.adk.tools.exit_loop_tool": "exit_loop",
    "google.adk.tools.agent_tool": "AgentTool",
    "google.adk.tools.enterprise_search_tool": "enterprise_web_search_tool",
    "google.adk.tools.google_maps_grounding_tool": "google_maps_grounding",
    "google.adk.tools.google_search_tool": "google_search",
    "google.adk.tools.load_artifacts_tool": "load_artifacts_tool",
    "google.adk.tools.load_memory_tool": "load_memory_tool",
    "google.adk.tools.preload_memory_tool": "preload_memory_tool",
    "google.adk.tools.url_context_tool": "url_context",
    "google.adk.workflow": "START JoinNode Workflow",
    "google.genai.types": "GenerateContentConfig",
    "pydantic": "BaseModel ConfigDict Field",
    "._shim.nodes.adk_node": "AdkNode",
    "._shim.nodes.assign": "SetAgent",
    "._shim.nodes.attempts": "Attempts",
    "._shim.workflow.gates": "ExitCheck Follow Gate Leave Mark Reached Retries Rounds Settle",
    "._shim.workflow.large_graphs": "make_room_for",
    "._shim.nodes.branching": "run_chosen take_route",
    "._shim.core.events": "Events",
    "._shim.nodes.exits": "ExitAgent ExitableSequentialAgent",
    "._shim.agents.fork": "Fork",
    "._shim.llm.gemini_key": "KeyedGemini",
    "._shim.nodes.hand_over": "HandOver HandOverTool",
    "._shim.nodes.human": "HumanAgent",
    "._shim.llm.mcp_servers": "McpServer McpTools in_package",
    "._shim.nodes.nested": "HandBack MapAgent SubflowAgent",
    "._shim.llm.model_agent": "as_node",
    "._shim.agents.root": "as_root",
    "._shim.workflow.root_workflow": "as_root_workflow",
    "._shim.nodes.staying": "HandoffCheck HandoffLoop WhoAnswers",
    "._shim.core.inputs": "Input",
    "._shim.llm.litellm_key": "key_from no_key",
    "._shim.agents.loop": "GuardedLoopAgent",
    "._shim.core.loose": (
        "among as_case as_number compare declares is_in no_case_for not_none same_text"
    ),
    "._shim.nodes.noop": "NoopAgent",
    "._shim.nodes.own_agent": "CheckedAgent",
    "._shim.workflow.rooms": "IfPresent Members Minutes Say",
    "._shim.nodes.routing": "Router run_routed",
    "._shim.core.state": "State",
    "._shim.nodes.step": "StepAgent",
    "._shim.core.template": "Template",
    "._shim.core.turn": "Turn",
}
MODULE_OF = {name: module for module, names in _NAMES.items() for name in names.split()}


class Imports:
    def __init__(self) -> None:
        self.used: set[str] = set()
        self._symbols: set[tuple[str, str, str]] = set()

    def __call__(self, name: str) -> str:
        """Notes that the module uses this name, and gives it back."""
        self.used.add(name)
        return name

    def symbol(self, symbol: Symbol) -> str:
        self._symbols.add((symbol.module, symbol.name, symbol.alias))
        return ".".join((symbol.alias, *symbol.attributes))

    def shim_modules(self) -> set[str]:
        modules = [MODULE_OF[name] for name in self.used] + [
            s[0] for s in self._symbols
        ]
        return {m.removeprefix("._shim.") for m in modules if m.startswith("._shim.")}

    def sections(self) -> tuple[tuple[tuple[str, str], ...], ...]:
        """The standard library, other packages, then this one: modules with names."""
        names: dict[str, list[str]] = defaultdict(list)
        for name in self.used:
            names[MODULE_OF[name]].append(name)
        for module, name, alias in self._symbols:
            names[module].append(name if name == alias else f"{name} as {alias}")
        modules = sorted(names, key=lambda module: (_section(module), module))
        return tuple(
            tuple((m, ", ".join(sorted(names[m], key=_by_kind))) for m in section)
            for _, section in groupby(modules, _section)
        )


def _section(module: str) -> int:
    return 0 if module == "typing" else 2 if module.startswith(".") else 1


def _by_kind(name: str) -> tuple[bool, bool, str, str]:
    return not name.isupper(), not name[0].isupper(), name.lower(), name
