"""Runs canvases in this process, as a command with `--cache` or `--max-cost` does."""

import asyncio
import json
from contextlib import ExitStack

from canvasc.bsp import Store
from canvasc.run.calls.throttle import Throttle
from canvasc.run.metadata import RunOptions
from canvasc.service.runs import WorkflowSession, prepared
from canvasc.service.spending import Spending

from ..support.canvases import llm

GEMINI = "gemini-2.5-flash"
# A reply that the test does not script has one token of input and one of output.
CALL = (0.30 + 2.50) / 1e6


def gemini(id_, instruction="Go.", key=None, **config):
    return llm(id_, instruction, key, **{"modelConfig": {"model": GEMINI}} | config)


class Project:
    """A folder with a store, in which each call of `run` or `resume` is a new command."""

    def __init__(self, folder):
        self.folder, self.store = folder, Store(folder / "store")

    def options(self, drawn, runtime="bsp", **changes):
        path = self.folder / f"canvas_{len(list(self.folder.glob('*.json')))}.json"
        path.write_text(json.dumps(drawn))
        options = RunOptions(str(path), runtime, {}, None, False, None)
        return options._replace(**changes)

    def run(self, *workflows, message="Hi", spending=None, session=None, calls=None):
        """Runs the workflows at once. For one alone, it returns its outcome and no list."""
        spending = spending or Spending(uses_cache=True)

        async def run_all(loaded):
            if calls:
                throttle = Throttle(calls)
                for workflow in loaded:
                    await workflow.share_model_calls(throttle, len(loaded))
            sessions = [WorkflowSession(one, **session or {}) for one in loaded]
            return await asyncio.gather(*(one.start(message) for one in sessions))

        with ExitStack() as stack:
            loaded = [
                stack.enter_context(prepared(options, self.store, spending=spending))
                for options in workflows
            ]
            outcomes = asyncio.run(run_all(loaded))
        return outcomes if len(outcomes) > 1 else outcomes[0]

    def resume(self, options, outcome, spending=None):
        with prepared(options, self.store, spending=spending) as workflow:
            return asyncio.run(WorkflowSession(workflow).resume(outcome.result.run_id))
