"""Converts a variable aggregator, which gives the first of its variables that exists."""

from typing import Any, NamedTuple

from ..app import SOURCE
from ..converter import Converter, Exit, Exits
from ..fields import as_flag, as_list, as_object, as_objects, as_selector, as_text
from ..values import Output, Value


class _Group(NamedTuple):
    output: Output
    selectors: list[Any]


class Aggregator(Converter):
    def outputs(self) -> dict[str, Output]:
        settings = as_object(self.data.get("advanced_settings"))
        if not as_flag(settings.get("group_enabled")):
            self._groups = [self._group("", self.data)]
            return {"output": self._groups[0].output}
        self._groups, outputs = [], {}
        for entry in as_objects(settings.get("groups")):
            name = as_text(entry.get("group_name"))
            self._groups.append(self._group(name, entry))
            output = outputs[f"{name}.output"] = self._groups[-1].output
            outputs[name] = Output(
                output.key,
                "object",
                formula="{'output': {0}}",
                may_be_missing=output.may_be_missing,
            )
        return outputs

    def draw(self) -> Exits:
        sure = {
            output.key: _first_that_exists(self._candidates(selectors))
            for output, selectors in self._groups
            if not output.may_be_missing
        }
        if sure:
            self.add("custom", {"assign": sure})
        # Where none of its variables exists, a group's key has to stay unset.
        for output, selectors in self._groups:
            values = self._candidates(selectors)
            if output.may_be_missing and values:
                test = " or ".join(value.exists for value in values)
                label = f"Anything for {self.node.title}?"
                choice = self.add("condition", {"condition": test}, label).id
                config = {"assign": {output.key: _first_that_exists(values)}}
                self.add("custom", config, after=[Exit(choice, "true")])
                self.open_exits.append(Exit(choice, "false"))
        if not self.drawn:
            self.add("noop")
        return {SOURCE: self.open_exits}

    def _group(self, name: str, entry: dict[str, Any]) -> _Group:
        selectors = as_list(entry.get("variables"))
        values = self._candidates(selectors)
        types = {value.type for value in values}
        schemas = [value.output.schema for value in values]
        output = Output(
            self.new_key(name),
            types.pop() if len(types) == 1 else "any",
            nullable=any(value.nullable for value in values),
            schema=schemas[0]
            if schemas and schemas.count(schemas[0]) == len(schemas)
            else None,
            may_be_missing=not self._one_exists(values),
        )
        return _Group(output, selectors)

    def _candidates(self, selectors: list[Any]) -> list[Value]:
        """Returns the values that may be the first to exist."""
        moment = self.context.schedule.start_of(self.node)
        values = []
        for selector in selectors:
            value = self.context.variables.look_up(as_selector(selector), moment)
            if value.presence != "never":
                values.append(value)
            if not value.may_be_missing:
                break
        return values

    def _one_exists(self, values: list[Value]) -> bool:
        if any(not value.may_be_missing for value in values):
            return True
        nodes, schedule = self.context.app.nodes, self.context.schedule
        writers = [
            (nodes[value.selector[0]], value.output.handle)
            for value in values
            if not (value.fields or value.output.may_be_missing)
        ]
        return schedule.one_has_run(writers, schedule.start_of(self.node))


def _first_that_exists(values: list[Value]) -> str:
    *earlier, last = values
    if not any(value.nullable or value.output.formula for value in earlier):
        reads = [value.plain for value in earlier]
        if last.may_be_missing and not last.output.formula:
            return f"first({', '.join([*reads, last.plain])}, None)"
        return f"first({', '.join([*reads, last.or_null])})" if reads else last.or_null
    # `first` would pass over a null, which Dify takes.
    choices = [f"{value.plain} if {value.exists} else " for value in earlier]
    return "".join(choices) + last.or_null
