"""Converts Execute Flow to a subflow, if the export of the flow that it runs is at hand.

An export does not hold its own id, so that file has to be named `ID.json`, beside this one.
"""

import re
from collections.abc import Callable

from ...compiler.lower.names import snake_case
from ..reading.fields import as_text
from ..result import ImportResult
from ..steps.file import Parameter
from .conversion import Conversion
from .converter import Converter
from .export import Flow, Node, is_agentflow, read_flow

_MAX_DEPTH = 8
_TEXT = {"type": "string"}


class CalledFlows(Converter):
    def execute_flow(
        self, node: Node, draw: Callable[[Flow, tuple[Conversion, ...]], ImportResult]
    ) -> None:
        id_ = re.sub(r"[^\w-]", "", as_text(node.setting("SelectedFlow")))[:100]
        question = self.texts.expression(
            node, self.variables.read(node, node.setting("Input"))
        )
        if as_text(node.setting("OverrideConfig")).strip("{} "):
            self.conversion.note("not carried over", node, "its Override Config")
        flow = self.conversion.flow
        path = flow.path.with_name(f"{id_}.json")
        callers = (*self.conversion.callers, self.conversion)
        is_cycle = any(caller.flow.path == path for caller in callers)
        if is_cycle or len(callers) > _MAX_DEPTH or not is_agentflow(str(path)):
            to_do = f"run the other flow, or save its export as {path.name} beside this one's and import again"
            if is_cycle or not id_:
                to_do = "run the other flow, and return its answer"
            returns = self.variables.expected_result(node)
            step = self.steps.open_work(
                node.label, to_do, [Parameter("question", _TEXT)], returns
            )
            self.conversion.define(node, "custom", step.config({"question": question}))
            return
        if (identity := f"flow {id_}") not in self.conversion.shared:
            called = read_flow(path)._replace(name=self.conversion.chains[node].main.id)
            self.conversion.shared[identity] = self._include(draw(called, callers))
        canvas, inputs = self.conversion.shared[identity]
        config = {"canvas": canvas, "inputs": {"user_input": question, **inputs}}
        self.conversion.define(node, "subflow", config)

    def _include(self, called: ImportResult) -> tuple[str, dict[str, str]]:
        """Returns the path of the flow's canvas, and expressions for its inputs."""
        inputs, name = {}, called.canvas["name"]
        for key, spec in called.canvas.get("inputs", {}).items():
            if spec.get("required") is False:
                inputs[key] = self.variables.server_input(key, **spec).expression
        return self.builder.add_subflow(
            f"{snake_case(self.builder.name)}_flows/{name}", called
        ), inputs
