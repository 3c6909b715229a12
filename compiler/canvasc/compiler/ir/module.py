"""A workflow as a tree of agents. Each is in the tree once, under names of its own."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NewType

from .expressions import Expression
from .schemas import Record
from .tools import Builtin, HandoffTool, McpTools

# A label cannot pass for either of these without going through `lower.names`.
PythonName = NewType("PythonName", str)
AgentName = NewType("AgentName", str)


class Names(NamedTuple):
    variable: PythonName
    agent: AgentName
    # None for an agent that no node stands for, such as the sequence of a branch.
    node_id: str | None
    description: str = ""


@dataclass(frozen=True)
class Prompt:
    text: str
    # Whether ADK's own templating gives this text the meaning that it has on a canvas.
    suits_adk: bool = False


class Endpoint(NamedTuple):
    client: Literal["gemini", "litellm"]
    model: str
    base_url: str = ""
    key_variable: str = ""


class Sampling(NamedTuple):
    temperature: float | None = None
    top_p: float | None = None
    max_output_tokens: int | None = None


class Symbol(NamedTuple):
    """`from module import name as alias`, then `alias.attributes`."""

    module: str
    name: str
    alias: PythonName
    attributes: tuple[str, ...]


class SchemaClass(NamedTuple):
    name: PythonName
    record: Record
    # The attribute for each of the record's properties.
    attributes: dict[str, PythonName]


class AgentTool(NamedTuple):
    agent: Llm | Subflow


Tool = Builtin | Symbol | McpTools | AgentTool | HandoffTool


@dataclass(frozen=True)
class Llm:
    names: Names
    endpoint: Endpoint
    sampling: Sampling
    instruction: Prompt
    context: str = "conversation"
    message: Prompt | None = None
    # The classes of its reply, each after those that it uses.
    schema: tuple[SchemaClass, ...] = ()
    output_key: str | None = None
    tools: tuple[Tool, ...] = ()
    # By kind, such as "before_model".
    callbacks: dict[str, tuple[Symbol, ...]] = field(default_factory=dict)
    # The agent whose words it is shown as a user's, and not quoted.
    partner: AgentName | None = None
    checks: tuple[Symbol, ...] = ()
    gives_reply: bool = False
    visible: bool = False
    # The tools that need approval: as objects, or by the name that the model calls them.
    confirm: tuple[Symbol | McpTools | str, ...] = ()
    # The models that hand off to each other have the same one.
    family: str | None = None
    # The seconds for which the model may be silent, if the canvas gives them.
    timeout: float | None = None


@dataclass(frozen=True)
class Handoff:
    """Follows a model that has a HandoffTool. With no children it gives a route."""

    names: Names
    children: tuple[Agent, ...]
    model: AgentName
    # The model's name for each child.
    targets: tuple[str, ...]


@dataclass(frozen=True)
class ActiveAgent:
    """Runs the model that has the conversation. With no children it gives a route."""

    names: Names
    children: tuple[Agent, ...]
    settings: dict[str, Any]


@dataclass(frozen=True)
class HandoffLoop:
    """Repeats a ActiveAgent and a HandoffCheck gate while models hand off."""

    names: Names
    children: tuple[ActiveAgent, Gate]


@dataclass(frozen=True)
class Map:
    names: Names
    body: Graph
    over: Expression
    list_name: str
    item: str
    max_concurrency: int
    # The keys that the body is given. None for all.
    reads: tuple[str, ...] | None
    output_key: str | None
    # For each element: what takes the place of the user's message, and what failures say.
    message: Prompt | None = None
    where: Prompt | None = None


@dataclass(frozen=True)
class Subflow:
    names: Names
    # Another module's, or the body of a node that is used as a tool.
    body: Symbol | Graph
    inputs: dict[str, Expression]
    reads: tuple[str, ...] | None
    output_key: str | None
    # Otherwise it starts with the user's message alone.
    joins_conversation: bool = False
    # Further keys that it writes, each with the body's key that fills it.
    exports: dict[str, str] = field(default_factory=dict)


class External(NamedTuple):
    """The runtimes have to know this about a leaf that reaches outside the process."""

    # A mock makes up a result that fits this JSON Schema.
    result: dict[str, Any]
    # Temporal sends the leaf only these keys.
    reads: tuple[str, ...]


@dataclass(frozen=True)
class Call:
    """A call is a simple leaf: one class of the shim runs it, with these keyword arguments."""

    names: Names
    # The class is in this module of the shim, such as `nodes.step`.
    module: str
    agent_class: str
    # They are JSON data, in which a Prompt, an Expression or a Symbol may stand.
    arguments: dict[str, Any]
    # The package has to list these in its `requirements.txt`.
    requirements: tuple[str, ...] = ()
    external: External | None = None


@dataclass(frozen=True)
class OwnAgent:
    names: Names
    agent_class: Symbol
    arguments: dict[str, Any]


@dataclass(frozen=True)
class AdkNode:
    names: Names
    node: Symbol
    arguments: dict[str, Any]
    node_name: str | None
    output_key: str | None
    route_key: str | None
    gives_reply: bool


@dataclass(frozen=True)
class Checked:
    """Holds its one child, a hand-written agent, to its outputs."""

    names: Names
    children: tuple[OwnAgent]
    outputs: tuple[str, ...]
    gives_reply: bool


@dataclass(frozen=True)
class Exit:
    names: Names
    scope: Literal["loop", "workflow"]
    when: Expression | None = None


@dataclass(frozen=True)
class Sequence:
    names: Names
    children: tuple[Agent, ...]
    # Whether an exit can pass through it.
    has_exit: bool = False


@dataclass(frozen=True)
class Parallel:
    names: Names
    children: tuple[Agent, ...]
    # The keys of each child, if a function beneath must be kept from seeing them.
    hidden_writes: dict[AgentName, tuple[str, ...]]


@dataclass(frozen=True)
class Loop:
    names: Names
    children: tuple[Agent, ...]
    has_exit: bool
    max_iterations: int | None
    max_visits: int | None
    repeat_while: Expression | None
    until: Expression | None
    judges: tuple[AgentName, ...]


class Tests(NamedTuple):
    """The first test that holds decides. None stands for no branch."""

    branches: tuple[tuple[Expression, str | None], ...]
    otherwise: str | None


class Cases(NamedTuple):
    subject: Expression
    subject_text: str
    branches: tuple[tuple[tuple[str, ...], str | None], ...]
    has_default: bool
    default: str | None


class Routes(NamedTuple):
    router: Symbol
    branches: dict[str, str | None]
    reads: tuple[str, ...] | None


@dataclass(frozen=True)
class Choice:
    names: Names
    children: tuple[Agent, ...]
    class_name: PythonName
    decision: Tests | Cases | Routes
    # Otherwise it decides on one of its children, by name.
    gives_route: bool = False


@dataclass(frozen=True)
class Attempts:
    names: Names
    children: tuple[Agent]
    attempts: int
    seconds: float | None
    error_key: str
    watched_by: dict[AgentName, float | None]


GateKind = Literal[
    "Begin",
    "Finish",
    "Gate",
    "JoinNode",
    "LoopGate",
    "RetryGate",
    "ExitIf",
    "Mark",
    "FollowMark",
    "JoinCheck",
    "Catch",
    "ExitCheck",
    "Return",
    "Membership",
    "IfPresent",
    "HubTranscript",
    "HandoffCheck",
]


@dataclass(frozen=True)
class Gate:
    """A node of a flowchart that only steers it."""

    names: Names
    kind: GateKind
    settings: dict[str, Any]
    tests: dict[str, Expression | None]


class Edge(NamedTuple):
    # None is the start.
    source: Names | None
    route: str | None
    target: Names


@dataclass(frozen=True)
class Graph:
    """The root for the target `workflow`, or a body: all nodes side by side, and edges."""

    names: Names
    children: tuple[Agent, ...]
    edges: tuple[Edge, ...]
    # What the shim needs to put a run's events in canvas order: see `shim.places`.
    places: dict[str, dict[str, Any]]


Container = (
    Sequence
    | Parallel
    | Loop
    | Choice
    | Checked
    | Attempts
    | Handoff
    | ActiveAgent
    | HandoffLoop
    | Graph
)
Agent = Llm | Call | OwnAgent | AdkNode | Exit | Gate | Map | Subflow | Container


class Input(NamedTuple):
    type: str | None = None
    has_default: bool = False
    default: Any = None
    description: str = ""


class CoverageProbe(NamedTuple):
    """When this attribute of the agent gives this answer, a run goes this way."""

    agent: AgentName
    attribute: str
    answer: str | bool | tuple[str, str | None] | None
    # A node's id, and what that node then does.
    way: tuple[str, str]


class Module(NamedTuple):
    canvas_id: str
    name: str
    description: str
    # For a subflow, its module.
    package: PythonName
    # The target, and why it was chosen.
    target: str
    root: Agent
    inputs: dict[str, Input]
    # Keys that start each turn unset.
    resets: tuple[str, ...]
    output: Expression | None
    requirements: tuple[str, ...]
    # Copies of the user's files, by their path in the package.
    user_code: dict[str, str]
    # What its conditions want of each node that calls a model, for mock replies.
    wishes: dict[str, list[Any]]
    tool_outputs: dict[str, dict[str, Any]]
    # The ids of the models that a node runs of its own accord, each with that node's.
    parts: dict[str, str]
    # What a failure calls an agent: the drawn node that it stands for.
    titles: dict[AgentName, str]
    forks: tuple[CoverageProbe, ...]
    subflows: tuple[Module, ...] = ()
    # The name of the canvas's file, and its data files by their path in the package.
    canvas_file: str = ""
    data_files: tuple[tuple[str, bytes], ...] = ()


def inner_agents(agent: Agent) -> tuple[Agent, ...]:
    if isinstance(agent, Llm):
        return tuple(tool.agent for tool in agent.tools if isinstance(tool, AgentTool))
    if isinstance(agent, Map | Subflow) and isinstance(agent.body, Graph):
        return (agent.body,)
    return agent.children if isinstance(agent, Container) else ()


def children_first(agent: Agent) -> Iterator[Agent]:
    for child in inner_agents(agent):
        yield from children_first(child)
    yield agent
