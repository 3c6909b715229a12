"""A `workforce`: a plan, a loop over waves of ready subtasks, and a composer.

Each wave is a map. Its body is a loop of attempts around a switch on the worker.
"""

from ...shim.nodes.workforce import NEW_WORKER
from ..canvas.model import Node
from ..cfg.regions import IsolatedScope
from ..ir import module as ir
from ..ir.expressions import Call, Constant, Key, Operation
from ..ir.schemas import TEXT, Collection, Property, Record, Scalar, Schema
from ..nodes.teams import WorkforceConfig
from ..providers import ModelChoice
from ..syntax.templates import literal
from . import calls
from . import team_prompts as prompts
from .graph_builder import Port
from .isolated_scopes import keys_used_in
from .joins import Exits
from .names import Scope
from .team import Team
from .workflow_nodes import Lay, NodeLowering

_FAILURES = Call("len", (Key("_failures"),))
_PROGRESS = ("_subtasks", "_ready", "_results")


class WorkforceLowering:
    """`work` and `lay` are those of the body that does one subtask."""

    def __init__(
        self, place: IsolatedScope, model: ModelChoice, work: NodeLowering, lay: Lay
    ) -> None:
        assert isinstance(place.owner.config, WorkforceConfig)
        self._place, self._config = place, place.owner.config
        self._work, self._lay, self._leaves = work, lay, work.leaves
        self._team = Team(place, place.owner, work.leaves, model)
        nodes = [
            child.node for child in work.leaves.analysis.topology.children(place.owner)
        ]
        self._workers = dict(zip(nodes, place.children, strict=True))
        self._ids = tuple(node.id for node in self._workers)
        listed = "\n".join(map(_described, self._workers))
        self._team.facts = {"workers": literal(listed), "new": NEW_WORKER}

    def lower(self) -> ir.Subflow:
        team, builder, config = self._team, self._team.builder, self._config
        reads = keys_used_in(self._place, self._leaves.analysis)
        ports = team.begin()
        planner = team.llm(
            team.part("planner"),
            prompts.PLANNER,
            "_plan",
            self._plan_schema(),
            checks=(self._shims("fault_in_plan"),),
        )
        ports = builder.after(
            self._step("take_plan", ["_plan"], _PROGRESS), builder.aside(planner, ports)
        )
        waves = team.helper("waves")
        with builder.room(waves), builder.loop():
            builder.gate("LoopGate", waves, ports, {"repeat_while": Key("_ready")})
            wave = ir.Map(
                team.part("subtasks"),
                self._subtask_body(),
                Key("_ready"),
                "_ready",
                "_subtask",
                config.max_concurrency,
                None if reads is None else (*reads, "_task"),
                "_reports",
                message=ir.Prompt(prompts.BRIEF),
                where=ir.Prompt("on subtask `{_subtask.id}` ({_subtask.task})"),
            )
            ports = builder.after(wave, [Port(waves, "again")])
            taking = self._step(
                "take_reports", ["_subtasks", "_ready", "_reports"], _PROGRESS
            )
            builder.connect(builder.after(taking, ports), waves)
        results = calls.broadcast(team.helper("results"), ir.Prompt(prompts.RESULTS))
        ports = builder.after(results, [Port(waves, "done")])
        ports = builder.after(
            team.llm(team.part("composer"), prompts.COMPOSER, "_work"), ports
        )
        return team.finished(ports, "_subtasks", reads)

    def _subtask_body(self) -> ir.Graph:
        team, builder, most = self._team, self._work.builder, self._config.max_attempts
        ports = builder.after(
            calls.assign(
                team.helper("takes subtask"),
                {"_failures": [], "_workers": list(self._ids)},
            ),
            [Port(None)],
        )
        schema = _record(worker=(Scalar("string", choices=self._ids), ""))
        ports = builder.aside(
            team.llm(team.part("coordinator"), prompts.COORDINATOR, "_choice", schema),
            ports,
        )
        attempts, exits = team.helper("attempts"), Exits()
        # Each attempt opens the room afresh, so no worker hears what is left of another's.
        with builder.room(attempts):
            with builder.loop():
                builder.gate("LoopGate", attempts, ports, max_iterations=most)
                ports = self._reassigning([Port(attempts, "again")])
                ports = builder.after(
                    self._step(
                        "pick_worker",
                        ["_choice", "_failures", "_workers"],
                        ("_worker",),
                    ),
                    ports,
                )
                ports = self._attempt(attempts, ports, exits)
                if failed := builder.then(
                    "Catch",
                    team.helper("attempt failed"),
                    exits.get("failure", []),
                    has_failed=True,
                    error_key="_error",
                ):
                    noting = self._step(
                        "note_failure",
                        ["_subtask", "_worker", "_error", "_failures"],
                        ("_failures",),
                    )
                    builder.connect(builder.after(noting, failed), attempts)
            builder.then(
                "Catch",
                team.helper("gives up"),
                [Port(attempts, "done")],
                has_failed=True,
                attempts=most,
            )
            builder.then(
                "Return",
                team.helper("reports"),
                ports + exits.get("workflow", []),
                keys=["_worker", "_failures"],
            )
        return builder.as_graph(team.helper("subtask"))

    def _reassigning(self, ports: list[Port]) -> list[Port]:
        if not self._may_reassign:
            return ports
        team = self._team
        has_failed_twice = Operation(">=", (_FAILURES, Constant(2)))
        choice = self._choice(
            "failed twice", ir.Tests(((has_failed_twice, "true"),), "false"), ports
        )
        schema = _record(
            worker=(Scalar("string", choices=(*self._ids, NEW_WORKER)), ""),
            instruction=(
                TEXT,
                "For a new worker: who it is, and how it works. Else empty.",
            ),
        )
        reassigner = team.llm(
            team.part("reassigner"), prompts.REASSIGNER, "_choice", schema
        )
        return [
            *self._work.builder.aside(reassigner, [Port(choice, "true")]),
            Port(choice, "false"),
        ]

    def _attempt(
        self, attempts: ir.Names, ports: list[Port], exits: Exits
    ) -> list[Port]:
        team, scope = self._team, Scope(frozenset(["__DEFAULT__"]), " worker", " ")
        ids = [*self._ids, *[NEW_WORKER] * self._may_reassign]
        routes = [scope.claim(id_) for id_ in ids]
        tests = tuple(
            (Operation("==", (Key("_worker"), Constant(id_))), route)
            for id_, route in zip(ids[:-1], routes, strict=False)
        )
        choice = self._choice("which worker", ir.Tests(tests, routes[-1]), ports)
        ends = []
        with self._work.watched_by(attempts, None):
            for worker, route in zip(self._workers.values(), routes, strict=False):
                ends += self._lay(worker, [Port(choice, route)], team.model, exits)
            if self._may_reassign:
                new = team.llm(team.part("new_worker"), prompts.NEW_WORKER, None)
                ends += self._work.part(new, [Port(choice, routes[-1])], exits)
        return ends

    @property
    def _may_reassign(self) -> bool:
        return self._config.max_attempts > 2

    def _choice(self, name: str, tests: ir.Tests, ports: list[Port]) -> ir.Names:
        names = self._team.helper(name)
        class_name = self._leaves.namer.class_name(names.agent)
        return self._work.builder.add(
            ir.Choice(names, (), class_name, tests, gives_route=True), ports
        )

    def _plan_schema(self) -> Record:
        subtask = _record(
            f"{self._team.names.agent} subtask",
            id=(TEXT, "A short name, which no other subtask has"),
            task=(TEXT, "What is to be done"),
            depends_on=(
                Collection("array", TEXT),
                "The ids of the subtasks whose results it needs",
            ),
            worker=(Scalar("string", choices=self._ids), ""),
        )
        bounds = (("min_length", 1), ("max_length", self._config.max_subtasks))
        return _record(subtasks=(Collection("array", subtask, bounds), ""))

    def _step(
        self, function: str, reads: list[str], outputs: tuple[str, ...]
    ) -> ir.Call:
        return calls.step(
            self._team.helper(function),
            self._shims(function),
            tuple(reads),
            outputs,
        )

    def _shims(self, function: str) -> ir.Symbol:
        return self._leaves.imported("._shim.nodes.workforce", function)


def _described(worker: Node) -> str:
    about = " ".join(worker.config.description.split())
    label = worker.label if worker.label != worker.id else ""
    return f"- {worker.id}" + f" ({label})" * bool(label) + f": {about}" * bool(about)


def _record(title: str = "", /, **fields: tuple[Schema, str]) -> Record:
    properties = {
        name: Property(schema, True, about, None)
        for name, (schema, about) in fields.items()
    }
    return Record(title, "", properties, "ignore")
