"""The IR of one canvas: a tree of agents, in which each agent has names of its own.

Each class here is one kind of statement in generated code. The union `Agent` is closed, so
the type checker finds every `match` that a new kind has to be added to.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from .deciders import Decider
from .expressions import Expression
from .interface import EnvironmentVariable, Input, Output
from .knowledge import KnowledgeBase, KnowledgeTool
from .models import Endpoint, Fallback, Sampling
from .names import AgentName, Names, PythonName, Symbol
from .schemas import Record
from .tools import Builtin, HandoffTool, McpTools


@dataclass(frozen=True)
class Prompt:
    text: str
    # It is true if ADK's own templating gives the text the meaning that it has on a canvas.
    suits_adk: bool = False
    # A team's module holds the text in a constant of this name.
    constant: PythonName | None = None
    # A plain template has an index after these keys, as in `{rows[0]}`.
    indexed: tuple[str, ...] = ()
    is_jinja: bool = False
    # In Jinja, the keys and fields of these names are empty where they are not set.
    optional: tuple[str, ...] = ()
    # These inputs and parameters are also empty there if they are null, as when left out.
    optional_inputs: tuple[str, ...] = ()
    # This is rendered after the text.
    then: Prompt | None = None


class SchemaClass(NamedTuple):
    name: PythonName
    record: Record
    # This has the attribute for each of the record's properties.
    attributes: dict[str, PythonName]
    # It is true if the reply is a list, which is the record's one property.
    is_list: bool = False


class AgentTool(NamedTuple):
    agent: Llm | Subflow | Call
    # The model calls it by this name.
    name: AgentName
    # These are the classes of its `parameters`, each after those that it uses.
    parameters: tuple[SchemaClass, ...] = ()


class LongRunningTool(NamedTuple):
    function: Symbol


Tool = (
    Builtin
    | Symbol
    | LongRunningTool
    | McpTools
    | AgentTool
    | HandoffTool
    | KnowledgeTool
)


@dataclass(frozen=True)
class Llm:
    names: Names
    endpoint: Endpoint
    sampling: Sampling
    instruction: Prompt
    context: str = "conversation"
    message: Prompt | None = None
    # These are the classes of its reply, each after those that it uses.
    schema: tuple[SchemaClass, ...] = ()
    output_key: str | None = None
    tools: tuple[Tool, ...] = ()
    # The callbacks are listed by kind, such as "before_model".
    callbacks: dict[str, tuple[Symbol, ...]] = field(default_factory=dict)
    # The model is shown this agent's words as a user's, and not as a quotation.
    partner: AgentName | None = None
    checks: tuple[Symbol, ...] = ()
    # These mend a reply that does not fit its schema, and this key gets what was wrong.
    defaults: dict[str, Any] | None = None
    invalid_key: str = ""
    gives_reply: bool = False
    visible: bool = False
    allow_empty: bool = False
    # These tools need approval. A string is the name by which the model calls one.
    confirm: tuple[Symbol | McpTools | str, ...] = ()
    # The result of each of these tools is the model's reply.
    return_direct: tuple[Symbol | McpTools | str, ...] = ()
    # It is sent the files that these give, or with None the user's uploads.
    attach: tuple[Expression, ...] | None = None
    # Models that hand off to each other have the same family.
    family: str | None = None
    # The model may be silent for so many seconds, if the canvas says so.
    timeout: float | None = None
    fallbacks: tuple[Fallback, ...] = ()
    # With these roles and texts, it has no instruction and is shown no conversation.
    messages: tuple[tuple[str, Prompt], ...] = ()
    history: int | None = None
    max_tool_rounds: int | None = None
    # The text that this function returns follows the instruction.
    instruction_from: Symbol | None = None
    # These belong to the message whose role is "conversation". Its replies are by node id.
    replies: dict[str, str] = field(default_factory=dict)
    last_messages: int | None = None

    @property
    def models(self) -> tuple[Fallback, ...]:
        """Lists its own model, and then its fallbacks."""
        return Fallback(self.endpoint, self.sampling, self.timeout), *self.fallbacks


@dataclass(frozen=True)
class Handoff:
    """Runs the child that a model has handed off to. With no children it gives a route."""

    names: Names
    children: tuple[Agent, ...]
    # It looks at what this agent has just done.
    after: AgentName
    # These are the names by which the model knows the children.
    targets: tuple[str, ...]


@dataclass(frozen=True)
class ActiveAgent:
    """Runs the model that has the conversation. With no children it gives a route."""

    names: Names
    children: tuple[Agent, ...]
    settings: dict[str, Any]


@dataclass(frozen=True)
class HandoffLoop:
    """Repeats an ActiveAgent and a HandoffCheck gate while models hand off."""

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
    # The body is given these keys, or with None all of them.
    reads: tuple[str, ...] | None
    output_key: str | None
    # `message` replaces the user's message, and `where` names the element in a failure.
    message: Prompt | None = None
    where: Prompt | None = None
    has_answers: bool = False
    index: str = ""
    flatten: bool = False
    on_error: str = "fail"
    # These keys pass from each element to the next, and then out.
    carry: tuple[str, ...] = ()


class TeamModule(NamedTuple):
    """The body of a workforce or a role-play is written to a module of its own."""

    name: PythonName
    kind: Literal["workforce", "role-play"]
    label: str
    # The module's header has this account of how the team works.
    summary: str
    # These are the module's constants. Several prompts may contain `shared_text`.
    prompts: tuple[Prompt, ...]
    shared_text: Prompt | None = None


@dataclass(frozen=True)
class Subflow:
    """Runs another canvas, a team, or a container that is used as a tool."""

    names: Names
    body: Symbol | Graph
    inputs: dict[str, Expression]
    reads: tuple[str, ...] | None
    output_key: str | None
    # Without this, the body starts with the user's message alone.
    joins_conversation: bool = False
    # It also writes these keys, each from the body's key that is given beside it.
    exports: dict[str, str] = field(default_factory=dict)
    team: TeamModule | None = None
    has_answers: bool = False


class External(NamedTuple):
    """The runtimes have to know this about a leaf that reaches outside the process."""

    # A mock makes up a result that fits this JSON Schema. With None, the leaf itself runs.
    result: dict[str, Any] | None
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
    question_key: str | None = None
    context: str | None = None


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
    # It is true if an exit can pass through the sequence.
    has_exit: bool = False


@dataclass(frozen=True)
class Parallel:
    names: Names
    children: tuple[Agent, ...]
    # This has each child's keys, if a function beneath must be kept from seeing them.
    hidden_writes: dict[AgentName, tuple[str, ...]]
    max_concurrency: int | None = None


@dataclass(frozen=True)
class Loop:
    names: Names
    children: tuple[Agent, ...]
    has_exit: bool
    max_iterations: int | None
    max_visits: int | None
    repeat_while: Expression | None
    until: Expression | None
    # These children only decide whether to go on, so their replies are not the output.
    evaluators: tuple[AgentName, ...]


class Tests(NamedTuple):
    """The first test that holds decides. None stands for no branch."""

    branches: tuple[tuple[Expression, str | None], ...]
    # An expression here computes the branch.
    otherwise: str | Expression | None


class Cases(NamedTuple):
    """The branch whose case matches the subject is taken."""

    subject: Expression
    subject_text: str
    branches: tuple[tuple[tuple[str, ...], str | None], ...]
    has_default: bool
    default: str | None


class Routes(NamedTuple):
    """A function of the user's names the branch."""

    router: Symbol
    branches: dict[str, str | None]
    reads: tuple[str, ...] | None


@dataclass(frozen=True)
class Choice:
    """Runs one of its children, which `decision` names. With no children it gives a route."""

    names: Names
    children: tuple[Agent, ...]
    decision: Tests | Cases | Routes


@dataclass(frozen=True)
class Attempts:
    """Gives its one child retries, a timeout and an error key."""

    names: Names
    children: tuple[Agent]
    attempts: int
    seconds: float | None
    error_key: str
    # These containers around it catch its failure. Each is given with its timeout.
    watched_by: dict[AgentName, float | None]
    # It waits so many seconds between attempts, or else longer after each.
    delay: float | None = None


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
    """A gate is a node that only steers a Workflow. `kind` names its class."""

    names: Names
    kind: GateKind
    settings: dict[str, Any]
    tests: dict[str, Expression | None]


class Edge(NamedTuple):
    # A source of None is the start.
    source: Names | None
    route: str | None
    target: Names


class BranchLimit(NamedTuple):
    """Only so many of these branches run at once. Each is given with all its nodes."""

    max_concurrency: int
    branches: tuple[tuple[PythonName, ...], ...]


@dataclass(frozen=True)
class Graph:
    """A graph is an ADK Workflow: the root for the target `workflow`, or a body."""

    names: Names
    children: tuple[Agent, ...]
    edges: tuple[Edge, ...]
    # The shim puts a run's events in canvas order by these: see `shim.workflow.positions`.
    positions: dict[str, dict[str, Any]]
    # An inner limit comes before those around it.
    limits: tuple[BranchLimit, ...] = ()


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


class CoverageProbe(NamedTuple):
    """When this attribute of the agent gives this answer, a run takes this branch."""

    agent: AgentName
    attribute: str
    answer: str | bool | tuple[str, str | None] | None
    # The branch is known by a node's id, and by what that node then does.
    branch_id: tuple[str, str]


class Module(NamedTuple):
    """This is one canvas. The main one also has its subflows, and the files to copy."""

    canvas_id: str
    name: str
    description: str
    # For a subflow, this is the name of its module.
    package: PythonName
    target: str
    target_reason: str
    root: Agent
    inputs: dict[str, Input]
    # These keys start each turn unset.
    resets: tuple[str, ...]
    # Without this, the output is the last reply.
    output: Output | None
    requirements: tuple[str, ...]
    # These are copies of the user's files, by their paths in the package.
    user_code: dict[str, str]
    # A mock's reply for each node has to meet these, so that a mock run can finish.
    mock_constraints: dict[str, list[Any]]
    tool_outputs: dict[str, dict[str, Any]]
    # These are the parallel branches around each node: see `lower.parallel_branches`.
    branches: dict[str, list[str]]
    # This maps the id of each part of a team to the id of the team's node.
    parts: dict[str, str]
    # A failure calls each agent by the drawn node that it stands for.
    titles: dict[AgentName, str]
    # This has the id of that node, where there is one.
    owners: dict[AgentName, str]
    deciders: dict[AgentName, Decider]
    # This has the id of the node for each name by which models hand off.
    handoff_targets: dict[str, str]
    coverage_probes: tuple[CoverageProbe, ...]
    subflows: tuple[Module, ...] = ()
    # These are the environment variables of the whole package.
    environment: tuple[EnvironmentVariable, ...] = ()
    # This is the canvas's path from the main canvas's folder.
    canvas_file: str = ""
    # These are its data files, by their paths in the package.
    data_files: tuple[tuple[str, bytes], ...] = ()
    # It is true if the package reads that key. Only the main module says so.
    reads_user_files: bool = False
    has_answers: bool = False
    # These describe all that the package has yet to be given, and name the functions in it.
    open_work: tuple[str, ...] = ()
    open_functions: tuple[str, ...] = ()

    @property
    def takes_files(self) -> bool:
        types = {declared.type for declared in self.inputs.values()}
        return self.reads_user_files or bool(types & {"file", "files"})


def inner_agents(agent: Agent) -> tuple[Agent, ...]:
    """Returns the agent's children, its body, or the agents that it has as tools."""
    if isinstance(agent, Llm):
        return tuple(tool.agent for tool in agent.tools if isinstance(tool, AgentTool))
    if isinstance(agent, Map | Subflow) and isinstance(agent.body, Graph):
        return (agent.body,)
    return agent.children if isinstance(agent, Container) else ()


def bases_of(agent: Agent) -> list[KnowledgeBase]:
    """Returns the knowledge bases that the agent searches, itself or with its tools."""
    if isinstance(agent, Llm):
        return [tool.base for tool in agent.tools if isinstance(tool, KnowledgeTool)]
    return agent.arguments.get("bases", []) if isinstance(agent, Call) else []


def server_tools_of(agent: Agent) -> list[McpTools]:
    """Returns the tools from MCP servers that the agent calls, itself or through its model."""
    if isinstance(agent, Llm):
        return [tool for tool in agent.tools if isinstance(tool, McpTools)]
    return agent.arguments.get("tools", []) if isinstance(agent, Call) else []


def children_first(agent: Agent) -> Iterator[Agent]:
    for child in inner_agents(agent):
        yield from children_first(child)
    yield agent
