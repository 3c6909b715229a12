"""Lowers a whole canvas, and each of its subflows, to an `ir.Module`."""

import re

from ...shim.core.placeholders import PREFIXES
from ..analysis import Analysis
from ..dataflow.types import GivenKey, input_type
from ..ir import interface
from ..ir import module as ir
from ..ir.schemas import Record, options_of
from ..open_work import open_work_in
from ..providers import ModelChoice
from .agents import AgentLowering
from .environment import environment_of
from .leaves import LeafLowering
from .mock_constraints import lower_mock_constraints, lower_tool_outputs
from .names import Namer, package_name
from .parallel_branches import branches_by_node
from .subflows import Subflows, default_model
from .workflow import WorkflowLowering, lower_body


def lower(analysis: Analysis) -> ir.Module:
    namer, subflows = Namer(analysis.canvas.settings.name, analysis.fields), Subflows()
    model = default_model(analysis, ModelChoice())
    main = _module(LeafLowering(analysis, namer, subflows, lower_body), model)
    modules = []
    # Lowering a subflow may add further ones to the list.
    for subflow in subflows.in_order:
        inner = subflow.analysis
        inner_namer = Namer(inner.canvas.settings.name, inner.fields, main=namer)
        leaves = LeafLowering(inner, inner_namer, subflows, lower_body)
        module = _module(leaves, subflow.model)
        modules.append(module._replace(package=subflows.names[subflow]))
    analyses = [analysis, *(subflow.analysis for subflow in subflows.in_order)]
    data_files = analysis.source.user_code.data_files()
    for module in (main, *modules):
        data_files.update(module.data_files)
    open_work = [work for analysis in analyses for work in open_work_in(analysis)]
    return main._replace(
        open_work=tuple(dict.fromkeys(work.what for work in open_work)),
        open_functions=tuple(sorted({work.function for work in open_work} - {""})),
        subflows=tuple(modules),
        environment=environment_of([main, *modules], analyses),
        user_code=analysis.source.user_code.files(),
        data_files=tuple(sorted(data_files.items())),
    )


def _module(leaves: LeafLowering, model: ModelChoice) -> ir.Module:
    analysis, settings = leaves.analysis, leaves.analysis.canvas.settings
    assert analysis.region_tree
    lowering = AgentLowering if analysis.target == "agents" else WorkflowLowering
    root = lowering(leaves).root(analysis.region_tree.root, model)
    inputs = {
        key: interface.Input(
            input_type(spec),
            spec.is_optional,
            spec.value_if_left_out,
            spec.description,
            spec.enum,
            spec.max_length,
        )
        for key, spec in sorted(analysis.canvas.inputs.items())
        if not isinstance(spec, GivenKey)
    }
    implicit = analysis.implicit_inputs
    inputs |= {
        key: interface.Input() for key in sorted(implicit) if not implicit[key].optional
    }
    kept = {*inputs, *analysis.canvas.inputs, *settings.persist}
    kept |= analysis.isolated_keys.keys()
    resets = (
        key
        for key in analysis.written
        if key not in kept and not key.startswith(PREFIXES)
    )
    is_main = not analysis.source.is_subflow
    return ir.Module(
        canvas_id=settings.id,
        name=settings.name,
        description=settings.description,
        package=package_name(settings.name),
        target=analysis.target,
        has_answers=leaves.answers.count > 0,
        target_reason=_reason_for_target(analysis),
        root=root,
        inputs=inputs,
        resets=tuple(sorted(resets)) if is_main else (),
        output=_output(leaves) if is_main else None,
        requirements=tuple(line.strip() for line in settings.requirements),
        user_code={},
        canvas_file=analysis.source.path,
        mock_constraints=lower_mock_constraints(analysis),
        parts=leaves.parts,
        titles=leaves.namer.titles,
        owners=leaves.namer.owners,
        deciders=leaves.deciders.by_agent,
        handoff_targets={name: node.id for node, name in leaves.handoffs.names.items()},
        coverage_probes=tuple(leaves.probes),
        tool_outputs=lower_tool_outputs(analysis),
        branches=branches_by_node(analysis),
        data_files=tuple(leaves.knowledge.files.items()),
        reads_user_files=is_main and _reads_user_files(analysis),
    )


def _reads_user_files(analysis: Analysis) -> bool:
    """The user's Python may read `user_files` too, without declaring that it does."""
    return analysis.reads_user_files or any(
        re.search(r"""["']user_files["']""", text)
        for text in analysis.source.user_code.files().values()
    )


def _output(leaves: LeafLowering) -> interface.Output | None:
    condition = leaves.analysis.output
    expression = leaves.expression(None, condition)
    if not (condition and expression):
        return None
    types = set()
    if typed := leaves.analysis.typed_condition(None, condition):
        for value in typed.values:
            for option in options_of(value.schema):
                types.add("object" if isinstance(option, Record) else option.type)
    known = () if "any" in types else tuple(sorted(types))
    return interface.Output(expression, condition.text.strip(), known)


def _reason_for_target(analysis: Analysis) -> str:
    if analysis.wanted_target:
        return "as asked"
    reasons = analysis.reasons_for_workflow
    if reasons:
        return reasons[0].text
    return "containers and branches are all that it needs"
