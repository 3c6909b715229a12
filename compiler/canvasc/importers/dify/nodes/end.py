"""Converts the end nodes of a workflow, which together give the canvas's `output`."""

from ....compiler.limits import MAX_EXPRESSION_LENGTH
from ...canvas.spelling import object_expression
from ...result import Json
from ..app import SOURCE
from ..converter import Context, Converter
from ..fields import as_objects, as_text
from ..helpers.merging import merge_outputs

_LONGEST_PART = MAX_EXPRESSION_LENGTH // 2


class End(Converter):
    """It is drawn with no config. `draw_output` adds that once all the ends are known."""

    def draw(self) -> None:
        fields = {
            as_text(output.get("variable")): self.read(output.get("value_selector"))
            for output in as_objects(self.data.get("outputs"))
        }
        reads = {name: value.or_null for name, value in fields.items()}
        self.result = object_expression(reads)
        if len(self.result) > _LONGEST_PART:
            self.result = self._draw_in_parts(reads)
        # In a container, our `end` would also stop the paths beside it.
        goes_on = self.node.parent or self.context.schedule.targets(self.node, SOURCE)
        self.last = self.add("noop" if goes_on else "end")

    def store_in(self, key: str) -> None:
        self.last.type = "custom"
        self.last.config["assign"] = {key: self.result}

    def _draw_in_parts(self, reads: dict[str, str]) -> str:
        """Builds a result that is too long for one expression, and returns its key."""
        parts: list[dict[str, str]] = [{}]
        for name, read in reads.items():
            if len(object_expression(parts[-1])) > _LONGEST_PART:
                parts.append({})
            parts[-1][name] = read
        values = {self.new_key("part"): object_expression(part) for part in parts}
        self.add("custom", {"assign": values}, f"Outputs of {self.node.title}")
        key = self.new_key("result")
        config = _merging(self.context, list(values), key)
        self.add("custom", config, f"Result of {self.node.title}")
        return key


def _merging(context: Context, results: list[str], key: str) -> Json:
    """Returns the config of a step that merges the objects which these expressions give."""
    return {
        "function": context.steps.helper(merge_outputs),
        "arguments": {"results": f"[{', '.join(results)}]"},
        "outputKey": key,
    }


def draw_output(context: Context, ends: list[End]) -> str:
    """Returns the expression for the workflow's output, given its ends in their order."""
    builder, schedule = context.builder, context.schedule
    nodes = [end.node for end in ends]
    one_runs = schedule.one_has_run(((node, "") for node in nodes), schedule.end_of(""))
    if not ends:
        return "{}"
    if len(ends) == 1 and one_runs:
        return ends[0].result
    key = builder.new_key("outputs")
    if schedule.exclude_each_other(nodes):
        for end in ends:
            end.store_in(key)
    else:
        keys = [end.new_key("outputs") for end in ends]
        config = _merging(context, [f"state.get({own!r})" for own in keys], key)
        merge = builder.add_node("Merge the outputs", "custom", config)
        for end, own in zip(ends, keys, strict=True):
            end.store_in(own)
            builder.add_edge(end.last.id, merge.id)
    return key if one_runs else f"first({key}, {{}})"
