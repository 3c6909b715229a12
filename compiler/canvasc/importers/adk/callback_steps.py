"""Draws the callbacks of an agent that is no model as steps before and after its node.

As in ADK, a callback that returns a reply skips the callbacks after it, and one that runs
before the agent skips the agent too.
"""

from .conversion import Conversion, FieldReader
from .objects import CodeRef


def with_callbacks(agent: FieldReader, id_: str, conversion: Conversion) -> list[str]:
    """Returns the ids of the nodes that run in the agent's place, in order."""
    before = agent.take_callbacks("before_agent_callback")
    after = agent.take_callbacks("after_agent_callback")
    ids = [id_, *_steps(after, [], agent, conversion)]
    return _steps(before, ids, agent, conversion)


def _steps(
    callbacks: list[CodeRef],
    rest: list[str],
    agent: FieldReader,
    conversion: Conversion,
) -> list[str]:
    """Returns the callbacks' steps, followed by the nodes `rest`."""
    for code in reversed(callbacks):
        step = conversion.add_node(
            code.name,
            "custom",
            adkNode=conversion.reference_to(code),
            outputs=conversion.analyse_code([code], agent),
        )
        effects = conversion.effects_of(code)
        if "agent_name" in effects.uses:
            agent.note_differs_at(
                effects.uses["agent_name"],
                "its callback is a step of its own, so `agent_name` is the step's name",
            )
        # A reply of its own may be said, whatever comes after it.
        step.config["visible"] = effects.may_return_value or None
        if rest and effects.may_return_value:
            key = step.config["outputKey"] = conversion.add_key(f"{step.id}_reply")
            rest = [_unless_set(key, step.id, rest, conversion)]
        rest = [step.id, *rest]
    return rest


def _unless_set(key: str, step_id: str, ids: list[str], conversion: Conversion) -> str:
    """Adds a condition that runs these nodes only if the key is null."""
    if len(ids) > 1:
        sequence = conversion.add_node(f"after_{step_id}", "sequential")
        sequence.children, ids = ids, [sequence.id]
    condition = conversion.add_node(
        f"unless_{step_id}_replied", "condition", condition=f"{key} is None"
    )
    condition.children = ids
    return condition.id
