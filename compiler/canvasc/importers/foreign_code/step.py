"""Writes the part of a step that is the same whatever the language of the author's code."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ...compiler.emit import literals
from ..result import Json, Origin
from ..steps.file import Parameter, Step, StepsFile, keywords_for
from . import helpers


@dataclass
class ForeignStep:
    """A node that runs its author's code."""

    steps: StepsFile
    title: str
    origin: Origin
    # These are the names under which the code is given values.
    arguments: Sequence[str]
    # The result has to fit this JSON Schema of an object. With None it may be anything.
    outputs: Json | None
    # These arguments are secrets, each with the environment variable that holds it.
    environment: Mapping[str, str]
    # These packages are not installed, and each is given with its distribution.
    _missing: dict[str, str] = field(default_factory=dict)

    def keywords(self, avoiding: Iterable[str] = ()) -> dict[str, str]:
        """Returns the function's parameter for each argument."""
        return keywords_for(self.arguments, avoiding)

    def as_step(self, name: str, keywords: Mapping[str, str]) -> Step:
        passed = {k: word for k, word in keywords.items() if k not in self.environment}
        return Step(self.steps.reference(name), passed)

    def result_type(self, name: str) -> str:
        return self.steps.module.annotation(self.outputs or {}, f"{name} result")

    def decorators(self, keywords: Mapping[str, str], variables: Sequence[str]) -> str:
        """`variables` hold the secrets that were taken out of the code itself."""
        lines = ""
        if self._missing:
            names = {key: literals.string(name) for key, name in self._missing.items()}
            decorator = self.steps.name_of(helpers.needs_libraries)
            lines += f"@{decorator}({dict_of(names)})\n"
        if variables or self.environment:
            self.steps.vault.require(
                [*variables, *self.environment.values()], self.origin
            )
            given = [literals.string(variable) for variable in variables]
            given += (
                f"{keywords[name]}={literals.string(variable)}"
                for name, variable in self.environment.items()
            )
            decorator = self.steps.name_of(helpers.uses_secrets)
            lines += f"@{decorator}({', '.join(given)})\n"
        if self.outputs is not None:
            lines += f"@{self.steps.name_of(helpers.checked)}\n"
        return lines

    def add_function(
        self, name: str, keywords: dict[str, str], body: str, variables: Sequence[str]
    ) -> Step:
        """Adds the step's function, whose body is indented already."""
        signature = (
            f"{name}({', '.join(keywords.values())}) -> {self.result_type(name)}"
        )
        self.steps.module.add(
            f"{self.decorators(keywords, variables)}def {signature}:\n{body}"
        )
        return self.as_step(name, keywords)

    def open_work(self, to_do: str, code: str, expected: Json | None = None) -> Step:
        passed = (name for name in self.arguments if name not in self.environment)
        parameters = [Parameter(name, {}) for name in passed]
        for name, variable in self.environment.items():
            to_do += f". Read `{name}` from the environment variable {variable}"
        return self.steps.open_work(
            self.title, to_do, parameters, expected or self.outputs, old_code=code
        )

    def require(self, requirements: Iterable[str], missing: Mapping[str, str]) -> None:
        """`missing` has the distribution of each package that is not installed."""
        for requirement in sorted(requirements):
            self.steps.require(requirement)
        self._missing = dict(missing)
        for requirement in sorted({*missing.values()}):
            text = f"its code needs a library: run `pip install {requirement}`"
            self.steps.builder.note("to do", self.origin, text)


def dict_of(expressions: Mapping[str, str]) -> str:
    pairs = (f"{literals.string(key)}: {value}" for key, value in expressions.items())
    return f"{{{', '.join(pairs)}}}"


def with_plain_line_ends(code: str) -> str:
    return code.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
