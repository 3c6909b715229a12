"""Converts a Custom Function, whose JavaScript is the body of an async function."""

import re
from typing import Any

from ...shim.core.secret_detection import is_secret, is_secret_name
from ..canvas.spelling import object_expression
from ..foreign_code.javascript import add_javascript
from ..reading.fields import as_text
from ..secrets.patterns import environment_name
from .converter import Converter
from .export import Node, pairs
from .rich_text import as_markdown
from .schemas import object_of
from .variables import state_changed_by_code

_GLOBAL_VARIABLE = re.compile(r"""\$vars\??(?:\.(\w+)|\[['"](\w+)['"]\])""")
_WITH_STATE = (
    "const result = await (async () => {{\n{code}\n}})();\n"
    "return {{ result: result ?? '', state: $flow.state }};"
)


class Functions(Converter):
    def custom_function(self, node: Node) -> None:
        code = as_text(node.setting("JavascriptFunction"))
        arguments, environment = self._arguments(node, code)
        if names := dict.fromkeys(a or b for a, b in _GLOBAL_VARIABLE.findall(code)):
            for name in names:
                if is_secret_name(name):
                    environment[f"$vars_{name}"] = environment_name(name)
                elif value := self.variables.global_variable(node, name):
                    arguments[f"$vars_{name}"] = value.expression
            fields = ", ".join(f'"{name}": $vars_{name}' for name in names)
            code = f"const $vars = {{ {fields} }};\n{code}"
        if re.search(r"\$flow\.state\s*=(?!=)|\$flow\.state\[\w+\]\s*=(?!=)", code):
            text = "what its code writes to the state under a computed name. Use `outputKey` or `assign`"
            self.conversion.note("not carried over", node, text)
        returns = self.variables.expected_result(node)
        if changed := state_changed_by_code(node):
            code = _WITH_STATE.format(code=code)
            returns = object_of(
                {"result": returns, "state": object_of({name: {} for name in changed})}
            )
        step = add_javascript(
            self.steps,
            node.label,
            code,
            node.origin("code"),
            arguments=[*arguments, *environment],
            expected=returns,
            environment=environment,
            form="body",
        )
        self.conversion.define(node, "custom", step.config(arguments))
        if changed:
            self._keep_changes(node, changed)

    def _arguments(
        self, node: Node, code: str
    ) -> tuple[dict[str, Any], dict[str, str]]:
        """Returns the code's variables: those with an expression, and those from the environment."""
        arguments, environment = {}, {}
        given = pairs(node.setting("InputVariables"), "variableName", "variableValue")
        for name, written in given.items():
            if not re.fullmatch(r"\w+", name):
                continue
            text = self.variables.with_environment(as_markdown(as_text(written)))
            found = re.fullmatch(r"\$\{(\w+)\}", text)
            if found and is_secret_name(found[1]):
                environment[f"${name}"] = found[1]
            elif "{{" not in text and is_secret(name, text):
                environment[f"${name}"] = self.variables.variable_for(node, name, text)
            else:
                value = self.variables.read(node, written, name)
                arguments[f"${name}"] = self.texts.expression(node, value)
        if "$input" in code and "$input" not in arguments | environment:
            arguments["$input"] = self.texts.expression(node, self.variables.request)
        if "$flow" in code and "$flow" not in environment:
            arguments["$flow"] = self._flow_object(node, code)
        return arguments, environment

    def _flow_object(self, node: Node, code: str) -> str:
        """Gives `$flow` only what the code may read, so that a parallel node can write the rest."""
        names = [name for name in self.variables.state if name in code]
        if re.search(r"\$flow(?!\??\.(?!state\b)|\??\.state\??\.\w)", code):
            names = list(self.variables.state)
        fields = {"state": self.variables.whole_state(names)}
        if "input" in code:
            fields["input"] = self.texts.expression(node, self.variables.request)
        for name in ("sessionId", "chatId", "chatflowId"):
            if name in code:
                fields[name] = self.variables.session_value(name).expression
        return object_expression(fields)

    def _keep_changes(self, node: Node, changed: list[str]) -> None:
        key = self.builder.new_key(f"{node.label} returned")
        self.conversion.define(node, "custom", {"outputKey": key})
        values = {}
        for name in changed:
            target = self.variables.state[name].expression
            values[target] = f"first({key}.state[{name!r}], '')"
        self.conversion.add_after(node, "Keep the state", "custom", {"assign": values})
        self.conversion.chains[node].result = self.conversion.add_after(
            node, f"{node.label}: result", "template", {"template": f"{{{key}.result}}"}
        )
