"""Lowers a `roleplay` to two models that take turns in a loop."""

from ..cfg.regions import Leaf
from ..ir import module as ir
from ..ir.expressions import Constant, FunctionCall, Key, Operation
from ..nodes.teams import RoleplayConfig
from ..providers import ModelChoice
from ..syntax.templates import literal
from . import calls
from . import team_prompts as prompts
from .graph_builder import Port
from .leaves import LeafLowering
from .team import Team

_SUMMARY = (
    "One model directs and another does the work, in turns, until the first is content."
)


def lower_roleplay(leaf: Leaf, leaves: LeafLowering, model: ModelChoice) -> ir.Subflow:
    config, team = leaf.node.config, Team(leaf, leaf.node, leaves, model)
    assert isinstance(config, RoleplayConfig)
    team.facts = {
        "user": literal(config.user_role),
        "assistant": literal(config.assistant_role),
        "turns": str(config.max_turns),
        "signal": literal(config.done_signal.strip()),
        "plan": prompts.PLAN if config.plan_task else "",
    }
    keys_read = {read.key for read in leaves.analysis.fields[leaf.node].reads}
    reads = tuple(sorted(keys_read - {"user_input"}))
    with team.in_own_module():
        ports = _prepare(team, config, team.begin())
        ports = _take_turns(team, config, ports)
        return team.finish(ports, "_transcript", reads, "role-play", _SUMMARY)


def _prepare(team: Team, config: RoleplayConfig, ports: list[Port]) -> list[Port]:
    if config.specify_task:
        why = "The task may be vague, so this model makes it specific before the two begin."
        specifier = team.llm(team.part("specifier", why), prompts.SPECIFIER, "_task")
        ports = team.builder.unheard(specifier, ports)
    if config.plan_task:
        why = "This model breaks the task into steps, so that the two have a plan to follow."
        planner = team.llm(team.part("planner", why), prompts.STEP_PLANNER, "_plan")
        ports = team.builder.unheard(planner, ports)
    return ports


def _take_turns(team: Team, config: RoleplayConfig, ports: list[Port]) -> list[Port]:
    builder = team.builder
    opener = team.undrawn(
        "opens",
        "The dialogue opens here, with no work done yet. Only its two models see it.",
    )
    user = team.part(
        "user", "This model directs the work, and says when it is complete."
    )
    assistant = team.part(
        "assistant", "This model does the work. Its last reply is the output."
    )
    with builder.conversation_scope(opener):
        ports = builder.after(calls.assign(opener, {"_work": ""}), ports)
        with builder.loop():
            turns = team.undrawn(
                "turns", "The two may never agree, so their turns are counted."
            )
            builder.gate("LoopGate", turns, ports, max_iterations=config.max_turns)
            director = team.llm(
                user, prompts.USER_ROLE, "_said", partner=assistant.agent
            )
            ports = builder.after(director, [Port(turns, "again")])

            why = "The signal ends the dialogue, but only once there is some work to return."
            is_done = team.undrawn("is done", why)
            signal = FunctionCall(
                "declares", (Key("_said"), Constant(config.done_signal.strip()))
            )
            when = Operation("and", (Key("_work"), signal))
            builder.gate("ExitIf", is_done, ports, {"when": when})

            worker = team.llm(
                assistant, prompts.ASSISTANT_ROLE, "_work", partner=user.agent
            )
            builder.connect(builder.after(worker, [Port(is_done, "on")]), turns)
    why = "Later nodes cannot see the dialogue, so it is written down for them."
    transcript = builder.gate(
        "HubTranscript",
        team.undrawn("transcript", why),
        [Port(turns, "done"), Port(is_done, "exit")],
        scope=opener.agent,
        speakers={user.agent: config.user_role, assistant.agent: config.assistant_role},
        output_key="_transcript",
    )
    return [Port(transcript)]
