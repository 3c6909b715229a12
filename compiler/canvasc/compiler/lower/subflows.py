"""Names the modules that a package has for its subflows."""

from typing import NamedTuple

from ..analysis import Analysis
from ..ir.names import PythonName
from ..providers import ModelChoice
from .names import Scope, package_name


class SubflowModule(NamedTuple):
    analysis: Analysis
    model: ModelChoice


class Subflows:
    """Each file gets a module, and another where it is used under a different model."""

    def __init__(self) -> None:
        self._scope = Scope(frozenset(), "")
        self.names: dict[SubflowModule, PythonName] = {}
        # They are lowered in the order in which they were first used.
        self.in_order: list[SubflowModule] = []

    def name_of(self, analysis: Analysis, inherited: ModelChoice) -> PythonName:
        module = SubflowModule(analysis, default_model(analysis, inherited))
        if module not in self.names:
            wanted = package_name(f"subflow {analysis.canvas.settings.name}")
            self.names[module] = PythonName(self._scope.claim(wanted))
            self.in_order.append(module)
        return self.names[module]


def default_model(analysis: Analysis, inherited: ModelChoice) -> ModelChoice:
    defaults = analysis.canvas.settings.defaults
    return inherited.under(defaults.llm if defaults else None)
