"""Saves a run as a scenario of its canvas, and runs those, in a run's own process."""

import logging
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

from ...bsp import Store
from ...errors import CanvascError
from ...run.mock.offline import offline_command
from ...service.files import scenarios_beside, shortened
from .chats import turns_of
from .failures import with_labels
from .run_events import Events


def save(request: dict[str, Any], store: Store, events: Events) -> None:
    """Saves the turns of the run's chat up to that run, which builds on those before it."""
    from ...testing.saving import add_scenario

    run_ids = [run.id for run in turns_of(store, store.find(request["runId"]))]
    if request["runId"] in run_ids:
        run_ids = run_ids[: run_ids.index(request["runId"]) + 1]
    else:
        run_ids = [request["runId"]]
    file = shortened(scenarios_beside(Path(request["source"])))
    add_scenario(store, run_ids, request["name"], file, as_turns=len(run_ids) > 1)
    events.end(file=str(file))


def run(request: dict[str, Any], store: Store, events: Events) -> None:
    """Ends with each scenario's name, and with its report if it has failed."""
    from ...testing.results import Results
    from ...testing.suites import Suite, scenario_files

    (file,) = scenario_files([Path(request["source"])])
    logging.getLogger("canvasc").setLevel(logging.CRITICAL)
    results, tests = Results(("bsp", "adk"), "", request["allowNetwork"]), []
    network = nullcontext() if request["allowNetwork"] else offline_command()
    with network, closing(Suite(file)) as suite:
        for fault in suite.diagnostics:
            place = f"{fault.file}, line {fault.main.line}"
            raise CanvascError(f"{place}: {fault.message}", fault.hint)
        for verdicts in results.run(suite):
            reports = [verdict.report for verdict in verdicts if verdict.faults]
            for verdict in verdicts[:1]:
                report = with_labels(reports[0]) if reports else None
                tests.append({"name": verdict.case.name, "report": report})
    events.end(tests=tests)
