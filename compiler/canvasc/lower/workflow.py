"""Lowering a whole canvas."""

from ..analysis import Analysis
from ..flow.values import input_type
from ..ir import workflow as ir
from ..shim.placeholders import PREFIXES
from .agents import AgentLowering
from .flowchart import FlowchartLowering
from .models import ModelChoice
from .names import package_name
from .wishes import lower_wishes


def lower(analysis: Analysis) -> ir.Workflow:
    assert analysis.outline
    settings = analysis.canvas.settings
    lowering = (AgentLowering if analysis.target == "agents" else FlowchartLowering)(
        analysis
    )
    model = ModelChoice().under(settings.defaults.llm if settings.defaults else None)
    root = lowering.root(analysis.outline.root, model)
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
    kept = {*inputs, *settings.persist}
    resets = (
        k for k in analysis.written if k not in kept and not k.startswith(PREFIXES)
    )
    return ir.Workflow(
        canvas_id=settings.id,
        name=settings.name,
        description=settings.description,
        package=package_name(settings.name),
        target=f"{analysis.target}: {_reason_for_target(analysis)}",
        root=root,
        inputs=inputs,
        resets=tuple(sorted(resets)),
        output=lowering.leaves.expression(None, analysis.output),
        requirements=tuple(line.strip() for line in settings.requirements),
        user_code=analysis.user_code.files(),
        wishes=lower_wishes(analysis),
    )


def _reason_for_target(analysis: Analysis) -> str:
    if analysis.wanted_target:
        return "as asked"
    reasons = analysis.needs_workflow
    return (
        reasons[0].text if reasons else "containers and branches are all that it needs"
    )
