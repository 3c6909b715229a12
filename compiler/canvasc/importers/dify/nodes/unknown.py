"""Converts a node whose work an export does not describe, such as one of a newer type, to open work."""

from ...result import Json
from ..app import SOURCE
from ..converter import Converter, Exit, Exits
from ..fields import as_object
from ..tools.arguments import expression_for
from ..tools.open_work import open_function
from ..tools.uses import Given, ToolUse
from ..values import Output, type_named
from ..variables import selectors_in


class Unknown(Converter):
    """Its function is given the values that the node names, and returns those that others read."""

    def handles(self) -> list[str]:
        edges = self.context.app.edges
        used = [edge.handle for edge in edges if edge.source == self.node.id]
        return [h for h in dict.fromkeys(used) if h != "fail-branch"] or [SOURCE]

    def outputs(self) -> dict[str, Output]:
        self._key = self.new_key()
        declared: Json = as_object(
            as_object(self.data.get("output_schema")).get("properties")
        )
        types = {
            name: as_object(schema).get("type") for name, schema in declared.items()
        }
        self._types = {
            name: type_named(types.get(name)) for name in sorted(self.names_read())
        }
        return {
            name: Output(self._key, type_, (name,), nullable=type_ == "any")
            for name, type_ in self._types.items()
        }

    def draw(self) -> Exits | None:
        to_do = f"do what Dify's node of the type `{self.node.type}` does"
        return self.draw_open_work(to_do, self._values_named(), self._key, self._types)

    def draw_open_work(
        self, to_do: str, given: dict[str, Given], key: str, types: dict[str, str]
    ) -> Exits | None:
        handles, title = self.handles(), self.node.title
        if len(handles) > 1:
            types = types | {"branch": "string"}
            to_do += f". Return one of {', '.join(handles)} as `branch`"
        use = ToolUse("", "", "", title, title, "", {}, given=given)
        step = open_function(self, [use], types, to_do)
        arguments = {
            keyword: expression_for(self, given[name], {}, is_required=False)
            for name, keyword in step.keywords.items()
        }
        config = {"function": step.reference, "arguments": arguments, "outputKey": key}
        node = self.add("custom", config)
        *tested, last = handles
        exits = {h: [Exit(node.id, condition=f"{key}.branch == {h!r}")] for h in tested}
        return exits | {last: [Exit(node.id)]}

    def _values_named(self) -> dict[str, Given]:
        given = {}
        for selector in dict.fromkeys(selectors_in(self.data)):
            owner, output = selector[:2]
            outputs = self.context.variables.outputs_of(owner)
            if owner != self.node.id and output in outputs:
                name = selector[-1]
                while name in given:
                    name += "_"
                given[name] = Given(list(selector), is_selector=True)
        return given
