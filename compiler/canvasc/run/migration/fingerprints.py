"""Works out the fingerprint that canvasc 0.1.0 would have stored for one of today's agents.

A fingerprint is a hash of an agent's class, its fields and the source of its functions.
All three are generated differently now, so a stored one cannot be compared with a new
one. Instead, this module describes today's agent as 0.1.0 would have generated it. If that
gives the stored hash, the node has not been edited.

Where 0.1.0 may have generated something else from the same node, nothing can be known, and
the node is not described. A run must never be refused for a change that nobody has made.
"""

import ast
import re
import sys
from collections import Counter
from functools import cached_property
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

from google.adk.agents import BaseAgent

from ...bsp.fingerprints import Fingerprints
from ...compiler.lower.names import snake_case
from ..package.protocol import options_of
from ..scheduler.identity import AgentIdentity, essence_of, is_from_current_shim

# These classes of the shim can be described. Each is given with its name in 0.1.0.
_CLASS_NAMES = {
    **{
        name: name
        for name in (
            *("AdkNode", "Attempts", "CheckedAgent", "ExitAgent", "GuardedLoopAgent"),
            *("HumanAgent", "NoopAgent", "SetAgent", "StepAgent"),
        )
    },
    "Broadcast": "Say",
    "ExitIf": "Leave",
    "Membership": "Members",
}
_EXPRESSION_FIELDS = ("when", "until", "repeat_while")
# An expression with one of these may handle None in a way that 0.1.0 did not.
_MAY_HANDLE_NONE = re.compile(r"\b(not_none|is_in|get)\(| or ")
# 0.1.0 imported these from the shim, and so gave a class or a module another name.
_RESERVED = """
    AdkNode Attempts BaseAgent CheckedAgent Events ExitAgent ExitCheck
    ExitableSequentialAgent Follow Fork Gate GuardedLoopAgent HandBack HandOver
    HandOverTool HumanAgent IfPresent Input InvocationContext KeyedGemini Leave MapAgent
    Mark McpServer McpTools Members Minutes NoopAgent Reached Rounds Router Say SetAgent
    Settle State StepAgent SubflowAgent Template Turn among as_case as_number compare ctx
    declares in_package key_from make_room_for model_hooks no_case_for no_key run_chosen
    run_routed same_text self take_route workflow_turn
"""
# 0.1.0 generated a class like this for each condition node.
_CONDITION_CLASS = '''
class {name}(BaseAgent):
    """{docstring}"""
    def {method}: pass
    def _run_async_impl(self, ctx: InvocationContext) -> Events:
        return {run}
'''
_CHOOSE = "choose(self, state: State) -> str | None"


class _Unknown(Exception):
    """What 0.1.0 generated for the node cannot be told from what is generated now."""


class ReleasedFingerprints(Fingerprints):
    """Takes fingerprints of one imported package's agents, as 0.1.0 would have."""

    def __init__(self, is_workflow: bool) -> None:
        super().__init__()
        self._is_workflow = is_workflow
        self._packages: dict[str, _GeneratedCode] = {}

    def of_agent(self, identity: AgentIdentity, wrapper: str = "") -> str | None:
        """Returns None if it cannot be known. 0.1.0 ran some models inside a `wrapper`."""
        try:
            described = self._identity(identity, is_wrapped=bool(wrapper))
        except _Unknown:
            return None
        if wrapper:
            fields = {"name": wrapper, "sub_agents": [described]}
            described = _agent_identity(_code("Attempts"), fields)
        return self.of(described)

    def _source_of(self, code: FunctionType | type) -> object:
        return getattr(code, "released_source", None) or super()._source_of(code)

    def _identity(self, identity: AgentIdentity, is_wrapped: bool = False) -> object:
        agent, name = identity.agent, type(identity.agent).__name__
        fields = {
            field: essence_of(value, self._whole)
            for field, value in identity.fields().items()
        }
        if not is_from_current_shim(agent):
            return _agent_identity(type(agent), fields)
        package = type(agent).__module__.partition("._shim.")[0]
        code = self._packages.setdefault(package, _GeneratedCode(package))
        if options_of(agent):
            self._add_hooks(agent, fields, code)
            if self._is_workflow:
                fields["include_contents"] = "default"
            if is_wrapped:
                # ADK sets these on the nodes of a Workflow, which it was not one of.
                for field in ("mode", "rerun_on_resume", "sub_agents"):
                    fields.pop(field, None)
                if not fields.get("tools"):
                    fields.pop("tools", None)
            return _agent_identity(_code("LlmAgent"), fields)
        if name in ("ConditionAgent", "RouterAgent"):
            for field in ("choose", "function", "routes", "reads"):
                fields.pop(field, None)
            return _agent_identity(self._condition_class(agent, code), fields)
        if name not in _CLASS_NAMES:
            raise _Unknown
        for field in fields.keys() & _EXPRESSION_FIELDS:
            source = ast.unparse(_released(code.argument(agent, field)))
            fields[field] = _code(("<lambda>", [source], []))
        if "evaluators" in fields:
            fields["judges"] = fields.pop("evaluators")
        if watched_by := getattr(agent, "watched_by", None):
            fields["watched_by"] = watched_by
        if fields.get("seconds") is None:
            fields.pop("seconds", None)
        return _agent_identity(_code(_CLASS_NAMES[name]), fields)

    def _whole(self, agent: BaseAgent) -> object:
        return self._identity(AgentIdentity(agent, is_whole=True))

    def _add_hooks(
        self, agent: Any, fields: dict[str, Any], code: "_GeneratedCode"
    ) -> None:
        """0.1.0 gave a stock LlmAgent the callbacks of a `_Hooks`, which held the user's."""
        if any(type(tool).__name__ == "HandoffTool" for tool in agent.tools):
            raise _Unknown
        if schema := agent.output_schema:
            for text in self._sources.of(schema.__module__, schema.__name__, None):
                code.check_schema(ast.parse(text))
        options = options_of(agent)
        kinds = ("before_model", "after_model", "on_model_error")
        callbacks = [fields.pop(f"{kind}_callback", ()) for kind in kinds]
        hooks = _code("_Hooks")()
        hooks.canvasc_identity = [options.context, options.message]
        if any(callbacks):
            hooks.canvasc_identity += callbacks

        def hook(name: str) -> MethodType:
            return MethodType(_code(f"_Hooks.{name}"), hooks)

        fields["before_model_callback"] = hook("set_messages")
        fields["after_model_callback"] = hook("check_reply")
        fields["on_model_error_callback"] = hook("retry")
        if own := fields.get("on_tool_error_callback"):
            fields["on_tool_error_callback"] = [*own, _code("blame_tool")]
        after = [hook("check_answered"), *fields.get("after_agent_callback", ())]
        turn: Any = getattr(agent.before_agent_callback, "__self__", None)
        if hasattr(turn, "canvasc_protocol"):
            after.append(turn.end)
        fields["after_agent_callback"] = after

    def _condition_class(self, agent: Any, code: "_GeneratedCode") -> Any:
        name = _class_name(agent.name)
        code.check_name(name)
        module, definition = code.definitions[agent.name]
        run = "take_route(self, ctx)" if self._is_workflow else "run_chosen(self, ctx)"
        if not isinstance(definition, ast.FunctionDef):
            docstring = "Runs the branch that the router function names."
            method, run = (
                "router(self) -> Router",
                "run_routed(self, ctx, self.router())",
            )
            function = ast.unparse(code.argument(agent, "function"))
            code.check_name(function.partition(".")[0])
            reads = f", reads={list(agent.reads)!r}" if agent.reads else ""
            call = f"Router({function}, {dict(agent.routes)!r}{reads})"
            body = ast.parse(f"return {call}").body
        elif isinstance(definition.body[-1], ast.Match):
            docstring, method = "Runs the branch whose case matches.", _CHOOSE
            body = _released_switch(_released(definition).body)
        else:
            docstring, method = "Runs the first branch whose condition holds.", _CHOOSE
            body = _released_tests(_released(definition).body)
        text = _CONDITION_CLASS.format(
            name=name, docstring=docstring, method=method, run=run
        )
        tree: Any = ast.parse(text).body[0]
        tree.body[1].body = body
        ast.fix_missing_locations(tree)
        return _code((name, self._sources.used_by(module, [tree])))


class _GeneratedCode:
    """This is the syntax of an imported package's generated modules."""

    def __init__(self, package: str) -> None:
        self._package = package

    @cached_property
    def definitions(self) -> dict[str, tuple[str, ast.Call | ast.FunctionDef]]:
        """Has the module of each agent and the code that makes it, by the agent's name."""
        found: dict[str, tuple[str, ast.Call | ast.FunctionDef]] = {}
        for module, statement in self._statements:
            match statement:
                case ast.FunctionDef(
                    decorator_list=[ast.Call(args=[ast.Constant(value=str(name))])]
                ):
                    found[name] = module, statement
                case ast.Assign(value=ast.Call(keywords=[first, *_]) as call):
                    if first.arg == "name" and isinstance(first.value, ast.Constant):
                        found[str(first.value.value)] = module, call
        return found

    def argument(self, agent: BaseAgent, keyword: str) -> ast.expr:
        _, call = self.definitions[agent.name]
        assert isinstance(call, ast.Call)
        return next(given.value for given in call.keywords if given.arg == keyword)

    def check_name(self, name: str) -> None:
        """Fails if 0.1.0 may have given this class or import another name."""
        was_changed = re.search(r"_\d*$", name) or not name.isascii()
        if was_changed or self._name_counts[name] > 1:
            raise _Unknown

    def check_schema(self, schema: ast.Module) -> None:
        """0.1.0 took a field that is named like a variable for a use of that variable."""
        variables = {"begin", "finish", *map(snake_case, self.definitions)}
        for node in ast.walk(schema):
            if isinstance(node, ast.ClassDef):
                self.check_name(node.name)
            elif isinstance(node, ast.Name) and node.id in variables:
                raise _Unknown

    @cached_property
    def _name_counts(self) -> Counter[str]:
        """Counts what competed for each name in 0.1.0, where conditions were classes."""
        names = Counter(_RESERVED.split())
        for name, (_, definition) in self.definitions.items():
            is_function = isinstance(definition, ast.FunctionDef)
            if is_function or ast.unparse(definition).startswith("rt.RouterAgent("):
                names[_class_name(name)] += 1
        defined = set()
        for _, statement in self._statements:
            if isinstance(statement, ast.ClassDef):
                defined.add(statement.name)
            elif isinstance(statement, ast.ImportFrom):
                defined.update(alias.asname or alias.name for alias in statement.names)
        return names + Counter(defined)

    @cached_property
    def _statements(self) -> list[tuple[str, ast.stmt]]:
        statements = []
        for name, module in list(sys.modules.items()):
            is_inside = name.rpartition(".")[0] == self._package
            if is_inside and not hasattr(module, "__path__"):
                tree = ast.parse(Path(module.__file__ or "").read_bytes())
                statements += [(name, statement) for statement in tree.body]
        return statements


def _code(source: object) -> Any:
    """Returns a stand-in for a class or a function of 0.1.0. The shim's went by their names."""
    return type("Released", (), {"released_source": source})


def _agent_identity(agent_class: type, fields: dict[str, Any]) -> object:
    identity = _code("AgentIdentity")()
    identity.canvasc_identity = agent_class, sorted(fields.items())
    return identity


def _class_name(agent_name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in agent_name.split("_"))


class _WithoutPrefix(ast.NodeTransformer):
    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.value, ast.Name) and node.value.id == "rt":
            return ast.Name(node.attr, ast.Load())
        return self.generic_visit(node)


def _released(tree: ast.AST) -> Any:
    """Returns a copy of code that has expressions in it, as 0.1.0 wrote them."""
    text = ast.unparse(tree)
    if _MAY_HANDLE_NONE.search(text):
        raise _Unknown
    (statement,) = _WithoutPrefix().visit(ast.parse(text)).body
    return statement.value if isinstance(statement, ast.Expr) else statement


def _released_tests(body: list[ast.stmt]) -> list[ast.stmt]:
    """0.1.0 wrote an `if` statement even for a single test, and computed no route."""
    match body[-1]:
        case ast.Return(value=ast.IfExp(test=test, body=chosen, orelse=otherwise)):
            body = [ast.If(test, [ast.Return(chosen)], []), ast.Return(otherwise)]
    match body[-1]:
        case ast.Return(value=ast.Constant()):
            return body
    raise _Unknown


def _released_switch(body: list[Any]) -> list[ast.stmt]:
    """0.1.0 always put the subject of a switch in the variable `value`."""
    if len(body) > 1:
        return body
    (switch,) = body
    assignment = ast.Assign([ast.Name("value", ast.Store())], switch.subject.args[0])
    switch.subject.args = [ast.Name("value", ast.Load())]
    return [assignment, switch]
