"""Lowers a `workforce` to a planner, a loop over waves of subtasks, and a composer.

A wave is a map over the subtasks that are ready. The map's body is a loop of attempts
around a switch on the worker. `shim/nodes/workforce.py` has the steps that keep track.
"""

from ..canvas.model import Node
from ..cfg.regions import IsolatedScope
from ..ir import module as ir
from ..ir.expressions import Constant, FunctionCall, Key, Operation
from ..ir.names import Names, PythonName, Symbol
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

_SHIM_MODULE = "nodes.workforce"
# The reassigner answers this when none of the drawn workers will do. The shim has it too.
_NEW_WORKER = "new worker"
_SUMMARY = (
    "A planner splits the task into subtasks, which run in waves as their inputs become "
    "ready. A coordinator gives each to a worker, and a composer writes the answer."
)


def lower_workforce(
    scope: IsolatedScope, model: ModelChoice, nodes: NodeLowering, lay: Lay
) -> ir.Subflow:
    """`nodes` and `lay` build a new Workflow, which becomes the body for one subtask."""
    team = Team(scope, scope.owner, nodes.leaves, model)
    with team.in_own_module():
        return _Workforce(team, scope, nodes, lay).lower()


class _Workforce:
    def __init__(
        self, team: Team, scope: IsolatedScope, nodes: NodeLowering, lay: Lay
    ) -> None:
        assert isinstance(scope.owner.config, WorkforceConfig)
        self._team, self._scope, self._config = team, scope, scope.owner.config
        self._nodes, self._lay, self._leaves = nodes, lay, nodes.leaves
        children = self._leaves.analysis.topology.children(scope.owner)
        self._workers = [child.node for child in children]
        self._ids = tuple(worker.id for worker in self._workers)
        # The first worker gets two attempts, so only a third can go to another.
        self._may_reassign = self._config.max_attempts > 2

    def lower(self) -> ir.Subflow:
        team, builder = self._team, self._team.builder
        workers = ir.Prompt(
            literal("\n".join(["The workers:", *map(_described, self._workers)])),
            constant=self._leaves.namer.constant("WORKERS"),
        )
        team.facts = {"workers": workers.text, "new": _NEW_WORKER}
        reads = keys_used_in(self._scope, self._leaves.analysis)
        ports = self._waves(self._plan(team.begin()), reads)

        why = "The composer has not seen the workers' replies, so it is given their results."
        results = calls.broadcast(
            team.undrawn("results", why),
            team.prompt("RESULTS_MESSAGE", prompts.RESULTS),
        )
        ports = builder.after(results, ports)
        names = team.part("composer", "This model writes the answer from the results.")
        ports = builder.after(team.llm(names, prompts.COMPOSER, "_work"), ports)
        return team.finish(ports, "_subtasks", reads, "workforce", _SUMMARY, workers)

    def _plan(self, ports: list[Port]) -> list[Port]:
        team, name = self._team, PythonName("fault_in_plan")
        why = (
            "This model splits the task into subtasks, and says which depend on which."
        )
        planner = team.llm(
            team.part("planner", why),
            prompts.PLANNER,
            "_plan",
            self._plan_schema(),
            checks=(Symbol(f"._shim.{_SHIM_MODULE}", name, name, ()),),
        )
        ports = team.builder.unheard(planner, ports)
        why = "The subtasks that depend on no other become the first wave, in `_ready`."
        return team.builder.after(self._step("take_plan", "TakePlan", why), ports)

    def _waves(self, ports: list[Port], reads: tuple[str, ...] | None) -> list[Port]:
        team, builder = self._team, self._team.builder
        waves = team.undrawn(
            "waves", "Waves go on for as long as any subtask is ready."
        )
        with builder.conversation_scope(waves), builder.loop():
            builder.gate("LoopGate", waves, ports, {"repeat_while": Key("_ready")})
            why = "The subtasks of a wave do not depend on each other, so they run at once."
            wave = ir.Map(
                team.part("subtasks", why),
                self._subtask_body(),
                Key("_ready"),
                "_ready",
                "_subtask",
                self._config.max_concurrency,
                None if reads is None else (*reads, "_task"),
                "_reports",
                message=team.prompt("SUBTASK_MESSAGE", prompts.SUBTASK),
                where=ir.Prompt("on subtask `{_subtask.id}` ({_subtask.task})"),
            )
            ports = builder.after(wave, [Port(waves, "again")])
            why = "The wave's results make further subtasks ready, which become the next wave."
            take_reports = self._step("take_reports", "TakeReports", why)
            builder.connect(builder.after(take_reports, ports), waves)
        return [Port(waves, "done")]

    def _subtask_body(self) -> ir.Graph:
        team, builder = self._team, self._nodes.builder
        max_attempts = self._config.max_attempts
        why = "Each subtask starts with no failures, and with every worker untried."
        values = {"_failures": [], "_workers": list(self._ids)}
        start = calls.assign(team.undrawn("takes subtask", why), values)
        ports = builder.after(start, [Port(None)])

        names = team.part(
            "coordinator", "This model chooses the worker for one subtask."
        )
        schema = _record(worker=(Scalar("string", choices=self._ids), ""))
        coordinator = team.llm(names, prompts.COORDINATOR, "_choice", schema)
        ports = builder.unheard(coordinator, ports)

        why = "A worker may fail, so each subtask has a limited number of attempts."
        attempts, exits = team.undrawn("attempts", why), Exits()
        # Each attempt opens the scope afresh, so no worker sees what is left of another's.
        with builder.conversation_scope(attempts):
            with builder.loop():
                builder.gate("LoopGate", attempts, ports, max_iterations=max_attempts)
                ports = self._attempt(attempts, exits)
                self._retry(exits.get("failure", []), attempts)
            why = "No attempt is left, so the subtask fails, and the workforce with it."
            builder.gate(
                "Catch",
                team.undrawn("gives up", why),
                [Port(attempts, "done")],
                has_failed=True,
                attempts=max_attempts,
            )
            why = "The subtask is done, so its result is returned with who did it and who failed."
            reports = team.undrawn("reports", why)
            if ends := ports + exits.get("workflow", []):
                builder.gate("Return", reports, ends, keys=["_worker", "_failures"])
        why = "This carries out one subtask, on a copy of the state."
        return builder.as_graph(team.undrawn("subtask", why))

    def _attempt(self, attempts: Names, exits: Exits) -> list[Port]:
        team, ports = self._team, [Port(attempts, "again")]
        if self._may_reassign:
            ports = self._reassign(ports)
        why = "The choice becomes `_worker`, unless that worker has already had its chances."
        pick_worker = self._step("pick_worker", "PickWorker", why)
        switch, routes = self._switch(self._nodes.builder.after(pick_worker, ports))
        ends = []
        with self._nodes.watched_by(attempts, None):
            for worker, route in zip(self._scope.children, routes, strict=False):
                ends += self._lay(worker, [Port(switch, route)], team.model, exits)
            if self._may_reassign:
                why = "If no drawn worker fits, this model plays the one that was described."
                new = team.llm(team.part("new_worker", why), prompts.NEW_WORKER, None)
                ends += self._nodes.part(new, [Port(switch, routes[-1])], exits)
        return ends

    def _reassign(self, ports: list[Port]) -> list[Port]:
        team, builder = self._team, self._nodes.builder
        why = "The first worker gets a second try, and after that the subtask is reassigned."
        check = team.undrawn("failed twice", why)
        test = Operation(">=", (FunctionCall("len", (Key("_failures"),)), Constant(2)))
        builder.add(ir.Choice(check, (), ir.Tests(((test, "true"),), "false")), ports)
        schema = _record(
            worker=(Scalar("string", choices=(*self._ids, _NEW_WORKER)), ""),
            instruction=(
                TEXT,
                "For a new worker: who it is, and how it works. Else empty.",
            ),
        )
        why = "This model chooses another worker, or describes a new one."
        names = team.part("reassigner", why)
        reassigner = team.llm(names, prompts.REASSIGNER, "_choice", schema)
        return [
            *builder.unheard(reassigner, [Port(check, "true")]),
            Port(check, "false"),
        ]

    def _switch(self, ports: list[Port]) -> tuple[Names, list[str]]:
        """Adds the switch on `_worker`. Returns its names, and the route of each worker."""
        ids = [*self._ids, _NEW_WORKER] if self._may_reassign else list(self._ids)
        scope = Scope(frozenset(["__DEFAULT__"]), " worker", " ")
        routes = [scope.claim(id_) for id_ in ids]
        # A route is its worker's id, unless ADK or another worker has taken that name.
        renamed = tuple(
            (Operation("==", (Key("_worker"), Constant(id_))), route)
            for id_, route in zip(ids, routes, strict=True)
            if route != id_
        )
        decision = ir.Tests(renamed, FunctionCall("str", (Key("_worker"),)))
        names = self._team.undrawn(
            "which worker", "Each worker has a route, named by its id."
        )
        return self._nodes.builder.add(ir.Choice(names, (), decision), ports), routes

    def _retry(self, failures: list[Port], attempts: Names) -> None:
        builder = self._nodes.builder
        why = "A worker's failure does not end the run, but is put in `_error`."
        catch = self._team.undrawn("attempt failed", why)
        if not failures:
            return
        builder.gate("Catch", catch, failures, has_failed=True, error_key="_error")
        why = "The next attempt has to know who has failed, so the error joins `_failures`."
        note_failure = self._step("note_failure", "NoteFailure", why)
        builder.connect(builder.after(note_failure, [Port(catch)]), attempts)

    def _plan_schema(self) -> Record:
        needs = "The ids of the subtasks whose results it needs"
        subtask = _record(
            f"{self._team.names.agent} subtask",
            id=(TEXT, "A short name, which no other subtask has"),
            task=(TEXT, "What is to be done"),
            depends_on=(Collection("array", TEXT), needs),
            worker=(Scalar("string", choices=self._ids), ""),
        )
        bounds = (("min_length", 1), ("max_length", self._config.max_subtasks))
        return _record(subtasks=(Collection("array", subtask, bounds), ""))

    def _step(self, role: str, agent_class: str, why: str) -> ir.Call:
        return ir.Call(self._team.undrawn(role, why), _SHIM_MODULE, agent_class, {})


def _described(worker: Node) -> str:
    line = f"- {worker.id}"
    if worker.label and worker.label != worker.id:
        line += f" ({worker.label})"
    if about := " ".join(worker.config.description.split()):
        line += f": {about}"
    return line


def _record(title: str = "", /, **fields: tuple[Schema, str]) -> Record:
    """Takes each field's schema and description. All the fields are required."""
    properties = {
        name: Property(schema, True, description, None)
        for name, (schema, description) in fields.items()
    }
    return Record(title, "", properties, "ignore")
