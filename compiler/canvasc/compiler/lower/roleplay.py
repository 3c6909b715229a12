"""A `roleplay`: two models that take turns in a loop, in a body of their own."""

from ..cfg.regions import Leaf
from ..ir import module as ir
from ..ir.expressions import Call, Constant, Key, Operation
from ..nodes.teams import RoleplayConfig
from ..providers import ModelChoice
from ..syntax.templates import literal
from . import calls
from . import team_prompts as prompts
from .graph_builder import Port
from .leaves import LeafLowering
from .team import Team


def lower_roleplay(leaf: Leaf, leaves: LeafLowering, model: ModelChoice) -> ir.Subflow:
    config, team = leaf.node.config, Team(leaf, leaf.node, leaves, model)
    assert isinstance(config, RoleplayConfig)
    team.facts = {
        "user": literal(config.user_role),
        "assistant": literal(config.assistant_role),
        "turns": str(config.max_turns),
        "signal": literal(config.done_signal.strip()),
        "plan": prompts.PLAN * config.plan_task,
    }
    builder, ports = team.builder, team.begin()
    if config.specify_task:
        ports = builder.aside(
            team.llm(team.part("specifier"), prompts.SPECIFIER, "_task"), ports
        )
    if config.plan_task:
        ports = builder.aside(
            team.llm(team.part("planner"), prompts.STEP_PLANNER, "_plan"), ports
        )

    room, user, assistant = (
        team.helper("opens"),
        team.part("user"),
        team.part("assistant"),
    )
    with builder.room(room):
        # The signal does not count until there is some work.
        ports = builder.after(calls.assign(room, {"_work": ""}), ports)
        with builder.loop():
            turns = builder.gate(
                "LoopGate", team.helper("turns"), ports, max_iterations=config.max_turns
            )
            directing = team.llm(
                user, prompts.USER_ROLE, "_said", partner=assistant.agent
            )
            ports = builder.after(directing, [Port(turns, "again")])
            is_done = Call(
                "declares", (Key("_said"), Constant(config.done_signal.strip()))
            )
            when = Operation("and", (Key("_work"), is_done))
            done = builder.gate("ExitIf", team.helper("is done"), ports, {"when": when})
            working = team.llm(
                assistant, prompts.ASSISTANT_ROLE, "_work", partner=user.agent
            )
            builder.connect(builder.after(working, [Port(done, "on")]), turns)
    ports = builder.then(
        "HubTranscript",
        team.helper("minutes"),
        [Port(turns, "done"), Port(done, "exit")],
        room=room.agent,
        speakers={user.agent: config.user_role, assistant.agent: config.assistant_role},
        output_key="_transcript",
    )
    reads = sorted(
        {read.key for read in leaves.analysis.fields[leaf.node].reads} - {"user_input"}
    )
    return team.finished(ports, "_transcript", tuple(reads))
