from pathlib import Path

from google.adk.agents import LlmAgent, SequentialAgent


def fail_while_down(callback_context):
    if Path("down").exists():
        raise OSError("it is down")


first = LlmAgent(name="first")
second = LlmAgent(name="second", before_agent_callback=fail_while_down)
root_agent = SequentialAgent(name="pair", sub_agents=[first, second])
