"""The runtimes know every role, and find each agent of a package once."""

from google.adk.agents import LlmAgent, SequentialAgent
from google.adk.tools import AgentTool

from canvasc.run.package.agents import TRAITS, agents_used_by, leaves_of
from canvasc.run.package.protocol import NO_SHIM
from canvasc.shim.core.agent_tree import Role, walk


def test_every_role_has_its_traits():
    assert TRAITS.keys() == set(Role)


def test_each_agent_is_found_once_although_tools_form_a_cycle():
    helper = LlmAgent(name="helper")
    first = LlmAgent(
        name="first", tools=[AgentTool(helper)], sub_agents=[LlmAgent(name="inner")]
    )
    second = LlmAgent(name="second", tools=[AgentTool(helper)])
    root = SequentialAgent(name="root", sub_agents=[first, second])
    helper.tools.append(AgentTool(root))

    def names(agents):
        return " ".join(agent.name for agent in agents)

    assert names(walk(root)) == "root first inner second"
    assert names(agents_used_by(root)) == "root first inner helper second"
    assert names(leaf for leaf, _ in leaves_of(root, NO_SHIM)) == "first second"
