"""Assembles the one file of Python steps that goes beside an imported canvas.

Each method that adds a function returns the reference by which the canvas names it. Functions
of ours go into a file of helpers, so that the steps file has only what its owner will edit. The
files and the folder of prompts are named after the canvas, so that imports can share a folder.
"""

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...compiler.emit import literals
from ...compiler.lower.names import Scope, identifier, snake_case
from ...compiler.reserved import KEYWORDS
from ..canvas.builder import CanvasBuilder
from ..result import Json
from .python_module import Import, PythonModule, is_plain_name
from .python_source import Source, module_names
from .requirements import requirements_of

# A prompt that is longer than this goes into a file of its own.
_LONGEST_INLINE = 300


class Parameter(NamedTuple):
    """A parameter of a function that the user has to write."""

    name: str
    # This is a JSON Schema. Its `description` goes into the function's docstring.
    schema: Json
    required: bool = True


class Step(NamedTuple):
    """A function in the steps file."""

    reference: str
    # By the source's name for each argument, this is the keyword that the function takes.
    keywords: dict[str, str]

    def config(self, expressions: Mapping[str, Any]) -> Json:
        """Returns the config of a `custom` node, given expressions by the source's names."""
        arguments = {word: expressions[name] for name, word in self.keywords.items()}
        return {"function": self.reference, "arguments": arguments}


class StepsFile:
    """The steps of a canvas under construction. Call `finish` before the builder's own."""

    def __init__(self, builder: CanvasBuilder) -> None:
        self.builder = builder
        self.vault = builder.vault
        self.module = PythonModule()
        self._helpers = PythonModule()
        # The names of the canvas's files and folders begin with this.
        self.stem = snake_case(identifier(builder.name, "app", start="app_"))
        self._requirements: set[str] = set()

    def helper(self, function: Callable[..., Any]) -> str:
        """Copies in a function of ours, once, with the definitions and imports that it uses."""
        name = self._helpers.copy(function.__module__, function.__name__)
        return f"{self.stem}_helpers.py:{name}"

    def name_of(self, function: Callable[..., Any]) -> str:
        """Copies in a function as `helper` does, and returns the name for code to call it by."""
        name = self._helpers.copy(function.__module__, function.__name__)
        return self.module.add_import(Import(f"{self.stem}_helpers", name))

    def function(self, title: str, code: str) -> str:
        """Adds code that an importer has written, whose last statement is a function.

        The function is renamed after the title. The code may start with imports.
        """
        source = Source(textwrap.dedent(code))
        return self.reference(self.module.merge(source, title))

    def open_work(
        self,
        title: str,
        to_do: str,
        parameters: Sequence[Parameter] = (),
        returns: Json | None = None,
        description: str = "",
        old_code: str = "",
    ) -> Step:
        """Adds a typed function that only raises NotImplementedError with `TODO: ` and `to_do`.

        `old_code` is kept in comments above it.
        """
        name = self.module.function_name(title)
        keywords = keywords_for([parameter.name for parameter in parameters])
        signature, explained = [], []
        for given, schema, required in sorted(parameters, key=lambda p: not p.required):
            type_ = self.module.annotation(schema, f"{name} {given}")
            if not required:
                type_ = f"{type_.removesuffix(' | None')} | None = None"
            signature.append(f"{keywords[given]}: {type_}")
            if text := " ".join(str(schema.get("description") or "").split()):
                explained.append(f"    {keywords[given]}: {text}")
        result = self.module.annotation(returns or {}, f"{name} result")
        docstring = description.strip() or title
        if explained:
            docstring += "\n\nArgs:\n" + "\n".join(explained)
        if "\n" in docstring:
            docstring += "\n"
        message = literals.string(f"TODO: {to_do}")
        body = f"{literals.docstring(docstring)}\nraise NotImplementedError({message})"
        old_lines = old_code.replace("\0", "").strip("\n").splitlines()
        self.module.add(
            "".join(f"# {line}".rstrip() + "\n" for line in old_lines)
            + f"def {name}({', '.join(signature)}) -> {result}:\n"
            + textwrap.indent(body, "    ")
        )
        return Step(self.reference(name), keywords)

    def in_file_if_long(
        self, template: str | Json, title: str, exact: bool = False
    ) -> str | Json:
        """Returns a plain or a Jinja template as it is, or else the file that it was saved in.

        A file loses the line breaks at its end and its carriage returns, so an `exact` text
        with any stays inline.
        """
        if isinstance(template, str):
            text, suffix = template, ".md"
        else:
            text, suffix = template["jinja"].removesuffix("\n"), ".j2"
        would_change = text.endswith("\n") or "\r" in text
        if len(text) <= _LONGEST_INLINE or (exact and would_change):
            return template
        return self.prompt_file(title, text.rstrip("\n") + "\n", suffix)

    def prompt_file(self, title: str, text: str, suffix: str = ".md") -> Json:
        """Saves a template in the canvas's folder of prompts, and returns its `{"file": ...}`."""
        name = snake_case(identifier(title, "prompt", start="prompt_"))
        path = self.builder.add_file(f"{self.stem}_prompts/{name}{suffix}", text)
        return {"file": path}

    def knowledge_base(self, name: str) -> Json:
        """Adds a knowledge base with an empty folder for the user to fill, and returns its entry."""
        entry = {"files": [self.builder.add_folder(f"{self.stem}_knowledge/{name}")]}
        self.builder.settings.setdefault("knowledge", {})[name] = entry
        return entry

    def script_file(self, name: str, text: str) -> str:
        """Saves a program that a step runs, so that packages have it too. Returns its path."""
        path = self.builder.add_file(f"{self.stem}_scripts/{name}", text)
        self.builder.data_files = [*(self.builder.data_files or []), path]
        return path

    def require(self, requirement: str) -> None:
        """Adds a requirement that no import gives away."""
        self._requirements.add(requirement)

    def finish(self) -> None:
        """Gives the files and their requirements to the builder."""
        name = self.builder.name
        self._save(self.module, "steps", f"The Python steps of {name}.")
        about = f"The functions that canvasc has added for the steps of {name}."
        self._save(self._helpers, "helpers", about)
        if self._requirements:
            listed = self.builder.settings.get("requirements", [])
            self.builder.settings["requirements"] = sorted(
                self._requirements.union(listed)
            )

    def _save(self, module: PythonModule, ending: str, docstring: str) -> None:
        if module.is_empty:
            return
        text = module.text(docstring)
        self.builder.add_file(f"{self.stem}_{ending}.py", text)
        tree = Source(text).tree
        self._requirements |= requirements_of(tree, local=[f"{self.stem}_helpers"])
        if any(use.name == "__file__" for use in module_names(tree)):
            self.builder.data_files = self.builder.data_files or []

    def reference(self, name: str) -> str:
        return f"{self.stem}_steps.py:{name}"


def keywords_for(names: Sequence[str], avoiding: Iterable[str] = ()) -> dict[str, str]:
    """Gives each name a Python parameter, which is the name itself where that is allowed."""
    reserved = frozenset([*KEYWORDS, *avoiding])
    plain = {name for name in names if is_plain_name(name)} - reserved
    scope = Scope(reserved, "_", taken_elsewhere=plain)
    keywords = {}
    for name in dict.fromkeys(names):
        wanted = identifier(name, "value", start="value_")
        keywords[name] = name if name in plain else scope.claim(wanted)
    return keywords
