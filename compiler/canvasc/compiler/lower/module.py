"""Lowering a whole canvas, and its subflows."""

from ...shim.core.placeholders import PREFIXES
from ..analysis import Analysis
from ..dataflow.types import input_type
from ..ir import module as ir
from ..providers import ModelChoice
from .agents import AgentLowering
from .leaves import LeafLowering
from .mock_constraints import lower_tool_outputs, lower_wishes
from .names import Namer, package_name
from .subflows import Subflows, default_model
from .workflow import WorkflowLowering, lower_body


def lower(analysis: Analysis) -> ir.Module:
    namer = Namer(analysis.canvas.settings.name, analysis.fields)
    subflows, modules = Subflows(), []
    model = default_model(analysis, ModelChoice())
    main = _module(LeafLowering(analysis, namer, subflows, lower_body), model)
    for used in subflows.waiting:
        leaves = LeafLowering(
            used.analysis,
            namer.for_another_module(
                used.analysis.canvas.settings.name, used.analysis.fields
            ),
            subflows,
            lower_body,
        )
        modules.append(
            _module(leaves, used.model)._replace(package=subflows.names[used])
        )
    return main._replace(
        subflows=tuple(modules),
        user_code=analysis.source.user_code.files(),
        canvas_file=analysis.source.path,
        data_files=tuple(analysis.source.user_code.data_files().items()),
    )


def _module(leaves: LeafLowering, model: ModelChoice) -> ir.Module:
    analysis, settings = leaves.analysis, leaves.analysis.canvas.settings
    assert analysis.region_tree
    lowering = AgentLowering if analysis.target == "agents" else WorkflowLowering
    root = lowering(leaves).root(analysis.region_tree.root, model)
    inputs = {
        key: ir.Input(
            input_type(spec), spec.has_default, spec.default, spec.description
        )
        for key, spec in sorted(analysis.canvas.inputs.items())
    }
    implicit = analysis.implicit_inputs
    inputs |= {
        key: ir.Input() for key in sorted(implicit) if not implicit[key].optional
    }
    kept = {*inputs, *settings.persist, *analysis.isolated_keys}
    resets = (
        k for k in analysis.written if k not in kept and not k.startswith(PREFIXES)
    )
    is_main = not analysis.source.is_subflow
    return ir.Module(
        canvas_id=settings.id,
        name=settings.name,
        description=settings.description,
        package=package_name(settings.name),
        target=f"{analysis.target}: {_reason_for_target(analysis)}",
        root=root,
        inputs=inputs,
        resets=tuple(sorted(resets)) if is_main else (),
        output=leaves.expression(None, analysis.output) if is_main else None,
        requirements=tuple(line.strip() for line in settings.requirements),
        user_code={},
        wishes=lower_wishes(analysis),
        parts=leaves.parts,
        titles=leaves.namer.titles,
        forks=tuple(leaves.forks),
        tool_outputs=lower_tool_outputs(analysis),
    )


def _reason_for_target(analysis: Analysis) -> str:
    if analysis.wanted_target:
        return "as asked"
    reasons = analysis.reasons_for_workflow
    return (
        reasons[0].text if reasons else "containers and branches are all that it needs"
    )
