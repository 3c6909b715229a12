"""Converts a loop, and the node that ends one."""

from itertools import takewhile

from ...result import Json
from ..conditions import Conditions, is_any_of, negated
from ..converter import Converter, Exit, Exits, connect
from ..fields import as_number, as_objects, as_selector, as_text
from ..values import Output, type_named
from .assigner import as_formula, constant_of
from .iteration import nodes_inside

_USUAL_ROUNDS = 10


class Loop(Converter):
    def outputs(self) -> dict[str, Output]:
        outputs: dict[str, Output] = {}
        # This has the first value of each variable, by its key.
        self._first_values: Json = {}
        for variable in as_objects(self.data.get("loop_variables")):
            name, type_ = (
                as_text(variable.get("label")),
                type_named(variable.get("var_type")),
            )
            key, nullable = self.builder.new_key(name), False
            if variable.get("value_type") == "variable":
                source = self.read(variable.get("value"))
                if source.secret:
                    self.note(
                        "not carried over",
                        "a variable that copies a secret, as none may reach the state",
                    )
                self._first_values[key], nullable = source.required, source.nullable
            else:
                self._first_values[key] = as_formula(
                    constant_of(variable.get("value"), type_)
                )
            outputs[name] = Output(key, type_, nullable=nullable)
        self._round_key = ""
        if self.is_read("loop_round") and "loop_round" not in outputs:
            self._round_key = self.new_key("round")
            self._first_values[self._round_key] = "None"
            outputs["loop_round"] = Output(self._round_key, "number", nullable=True)
        return outputs

    def draw(self) -> None:
        if self._first_values:
            self.add(
                "custom", {"assign": self._first_values}, f"Before {self.node.title}"
            )
        tests, is_any = (
            as_objects(self.data.get("break_conditions")),
            is_any_of(self.data),
        )
        rounds = int(as_number(self.data.get("loop_count")) or _USUAL_ROUNDS)
        config: Json = {"maxIterations": max(rounds, 1)}
        # Before a round, the first test of a missing value makes the whole condition false.
        early = list(takewhile(self._is_known_before, tests))
        nodes_before = len(self.drawn)
        if early and (is_any or early == tests):
            config["while"] = negated(Conditions(self).group(early, is_any))
        is_enough = early == tests and len(self.drawn) == nodes_before
        loop = self.add("loop", config)
        outer, self.parent = self.parent, loop.id
        self.open_exits = []
        self._begin_round()
        body = self.context.draw_body(self.node, loop.id)
        # The edges inside lead on from the one child.
        first = (node.id for node in self.drawn if node.parent == loop.id)
        loop.children = [next(first, body.entry)]
        for way in self.open_exits:
            connect(self.builder, way, body.entry)
        if not is_enough:
            self.open_exits = body.ends
            loop.config["until"] = Conditions(self, after_body=True).group(
                tests, is_any
            )
        self.parent, self.open_exits = outer, [Exit(loop.id)]

    def _is_known_before(self, test: Json) -> bool:
        selector, context = as_selector(test.get("variable_selector")), self.context
        if selector and any(node.id == selector[0] for node in nodes_inside(self)):
            return False
        value = context.variables.look_up(
            selector, context.schedule.start_of(self.node)
        )
        return not value.may_be_missing

    def _begin_round(self) -> None:
        if stale := self._stale_keys():
            self.add("custom", {"unset": stale}, "Forget the last round")
        if self._round_key:
            self.add(
                "custom",
                {"assign": {self._round_key: f"first({self._round_key}, 0) + 1"}},
                "Count the round",
            )

    def _stale_keys(self) -> list[str]:
        """Returns the keys that a round may read without having written them."""
        schedule, variables = self.context.schedule, self.context.variables
        inside, end = nodes_inside(self), schedule.end_of(self.node.id)
        owners = [
            "sys",
            "env",
            "conversation",
            *(n.id for n in schedule.nodes if n not in inside),
        ]
        outside = {
            output.key
            for owner in owners
            for output in variables.outputs_of(owner).values()
        }
        keys = []
        for node in inside:
            for name, output in variables.outputs_of(node.id).items():
                is_sure = (
                    schedule.presence(node, end, output.handle) == "always"
                    and not output.may_be_missing
                )
                if variables.is_read(node.id, name) and not (
                    is_sure or output.is_for_body
                ):
                    keys.append(output.key)
        return [key for key in dict.fromkeys(keys) if key and key not in outside]


class LoopEnd(Converter):
    def draw(self) -> Exits | None:
        container = self.context.app.nodes.get(self.node.parent)
        if container and container.type == "loop":
            self.add("exit", {"scope": "loop"})
            return {}
        self.note(
            "not carried over", "it ends no loop, as it is not directly inside one"
        )
        self.add("noop")
        return None
