"""Converts the end nodes of a workflow, which together give the canvas's `output`."""

from ..app import SOURCE
from ..converter import Context, Converter
from ..fields import as_objects, as_text
from ..helpers.merging import merge_outputs


class End(Converter):
    """It is drawn with no config. `draw_output` adds that once all the ends are known."""

    def draw(self) -> None:
        fields = {
            as_text(output.get("variable")): self.read(output.get("value_selector"))
            for output in as_objects(self.data.get("outputs"))
        }
        pairs = (f"{name!r}: {value.or_null}" for name, value in fields.items())
        self.result = f"{{{', '.join(pairs)}}}"
        # In a container, our `end` would also stop the paths beside it.
        goes_on = self.node.parent or self.context.schedule.targets(self.node, SOURCE)
        self.add("noop" if goes_on else "end")

    def store_in(self, key: str) -> None:
        self.drawn[0].type = "custom"
        self.drawn[0].config["assign"] = {key: self.result}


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
        results = ", ".join(f"state.get({own!r})" for own in keys)
        config = {
            "function": context.steps.helper(merge_outputs),
            "arguments": {"results": f"[{results}]"},
            "outputKey": key,
        }
        merge = builder.add_node("Merge the outputs", "custom", config)
        for end, own in zip(ends, keys, strict=True):
            end.store_in(own)
            builder.add_edge(end.drawn[0].id, merge.id)
    return key if one_runs else f"first({key}, {{}})"
