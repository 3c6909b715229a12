"""Loads the workflows that a host serves, and refuses at once those that cannot run."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from ...bsp import Store
from ...errors import CannotRun
from ...run.metadata import RunOptions
from ...run.package.agents import agents_used_by
from ...run.package.protocol import options_of
from ..reporting import SILENT, Reporter
from ..runs import PreparedWorkflow, prepared
from .replies import Speakers, speakers_of
from .views import InputView, WorkflowView

# A key with one of these prefixes is not a conversation's own, so no caller may set it.
_RESERVED_PREFIXES = ("user:", "app:", "temp:")


class HostedWorkflow(NamedTuple):
    """A loaded workflow, with what callers are told of it."""

    prepared: PreparedWorkflow
    view: WorkflowView
    speakers: Speakers

    @property
    def stored_name(self) -> str:
        """Keeps mock runs apart, so that no real model or step goes on from made-up replies."""
        name, options = self.view.name, self.prepared.options
        return f"{name}/mock" if options.mock or options.replies else name


@contextmanager
def hosted(
    sources: Sequence[Path],
    store: Store,
    *,
    runtime: str = "bsp",
    mock: bool = False,
    model: str | None = None,
    replies: Path | None = None,
    allow_network: bool = False,
    server: dict[str, str] | None = None,
    reporter: Reporter = SILENT,
) -> Iterator[dict[str, HostedWorkflow]]:
    """Loads canvases and packages, and yields them by their packages' names."""
    workflows: dict[str, HostedWorkflow] = {}
    script = str(replies.absolute()) if replies else None
    with ExitStack() as stack:
        for source in sources:
            path = str(source.absolute())
            options = RunOptions(
                path, runtime, {}, model, mock, script, None, server, allow_network
            )
            workflow = stack.enter_context(
                prepared(
                    options, store, reporter, checks_inputs=False, records_prompts=False
                )
            )
            package = workflow.package
            name = package.folder.name
            if name in workflows:
                other = workflows[name].prepared.options.source
                raise CannotRun(
                    f"{other} and {path} would both be served as `{name}`",
                    "give one of the canvases, or of the packages' folders, another name",
                )
            if package.why_not_ready and not (mock or replies):
                hint = (
                    "`canvasc check` says what to do, and `--mock` serves it as it is"
                )
                raise CannotRun(package.why_not_ready, hint)
            view = WorkflowView(
                name=name,
                inputs=_inputs_of(workflow),
                asks_reviewer=_asks_reviewer(workflow),
            )
            workflows[name] = HostedWorkflow(workflow, view, speakers_of(package))
        yield workflows


def _asks_reviewer(workflow: PreparedWorkflow) -> bool:
    for agent in agents_used_by(workflow.package.root):
        options = options_of(agent)
        if getattr(agent, "ask", None) == "reviewer" or (options and options.confirm):
            return True
        tools = getattr(agent, "tools", ())
        if any(getattr(tool, "is_long_running", False) for tool in tools):
            return True
    return False


def _inputs_of(workflow: PreparedWorkflow) -> dict[str, InputView]:
    return {
        key: InputView(
            type=declared.type,
            required=declared.required,
            default=None if declared.required else declared.fresh_default(),
            description=declared.description,
            # A package that an earlier release has built has neither of these.
            enum=getattr(declared, "enum", ()),
            max_length=getattr(declared, "max_length", None),
        )
        for key, declared in workflow.package.declared.items()
        if not key.startswith(_RESERVED_PREFIXES)
    }
