"""Makes up ADK projects, each with the replies that its models give."""

import random
from collections import defaultdict

from ..support.model_server import calling

TOOL = """
def count(tool_context):
    tool_context.state["count"] = str(int(tool_context.state.get("count", 0)) + 1)
"""


class RandomProject:
    """A tree of containers, models, sub-agents and agent tools, made from a seed."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._count, self._keys = 0, []
        self.script = defaultdict(list)
        is_desk = self._random.random() < 0.5
        root = self._model(0, can_hand_off=True) if is_desk else self._container(0)
        self.text = f"{TOOL}\nroot_agent = {root}"

    def _name(self):
        self._count += 1
        return f"A{self._count}"

    def _container(self, depth, in_parallel=False):
        kind = self._random.choice(["Sequential", "Parallel", "Loop"])
        in_parallel = in_parallel or kind == "Parallel"
        children = [
            self._container(depth + 1, in_parallel)
            if depth < 2 and self._random.random() < 0.3
            else self._model(depth + 1, in_parallel=in_parallel)
            for _ in range(2)
        ]
        rounds = ", max_iterations=2" if kind == "Loop" else ""
        return f"{kind}Agent(name='{self._name()}', sub_agents=[{', '.join(children)}]{rounds})"

    def _model(self, depth, can_hand_off=False, in_parallel=False, **family):
        chance, name = self._random.random, family.get("name") or self._name()
        fields, actions = {"description": repr(f"Is {name}.")}, []
        # A read beside a parallel write would be a race.
        reads = "" if in_parallel or not self._keys else f"{{{self._keys[-1]}?}}"
        fields["instruction"] = repr(f"{name}. {reads}")
        if chance() < 0.4:
            self._keys.append(name.lower())
            fields["output_key"] = repr(name.lower())
        if not in_parallel and chance() < 0.15:
            fields["include_contents"] = "'none'"
        for way in ("parent", "peers"):
            if way in family and chance() < 0.25:
                fields[f"disallow_transfer_to_{way}"] = "True"
            else:
                actions += family.get(way, [])
        if can_hand_off and (depth == 0 or (depth == 1 and chance() < 0.3)):
            names = [self._name() for _ in range(self._random.randint(1, 3))]
            children = [
                self._model(
                    depth + 1,
                    can_hand_off=True,
                    name=child,
                    parent=[name],
                    peers=[other for other in names if other != child],
                )
                for child in names
            ]
            fields["sub_agents"] = f"[{', '.join(children)}]"
            actions += names * 2
        replies = [calling("transfer_to_agent", agent_name=to) for to in actions]
        if can_hand_off and chance() < 0.4:
            tool = self._name()
            inner = (
                f"LlmAgent(name='{tool}', description='Helps.', instruction='{tool}.')"
            )
            fields["tools"] = f"[count, AgentTool({inner})]"
            replies += [calling("count"), calling(tool, request="Help")]
        for number in range(4):
            self.script[name].append(
                self._random.choice([*replies, f"{name} says {number}"])
            )
        keywords = ", ".join(f"{field}={value}" for field, value in fields.items())
        return f"LlmAgent(name='{name}', {keywords})"
