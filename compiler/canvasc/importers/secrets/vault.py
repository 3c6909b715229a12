"""Gives each secret of a source an environment variable, and keeps it out of the output.

Every importer uses one vault, which is `CanvasBuilder.vault`. A secret that has been taken from
one place is also taken from every other place that quotes it. The last sweep covers whatever an
importer has copied without asking.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from ...shim.core.redaction import spellings_of, without_secrets
from ...shim.core.secret_detection import is_secret_name
from ..result import ImportNote, ImportResult, Origin
from . import patterns, search
from .patterns import VariableNamer, variable_name
from .search import Found


class SecretVault:
    """The secrets of one source. It can be filled before there is a builder."""

    def __init__(self) -> None:
        # These are all the secrets that were taken out, wherever they were found.
        self.secrets: set[str] = set()
        # By secret, this is the name of its variable.
        self.variables: dict[str, str] = {}
        # These variables were given out by a `namer`, by the wanted name and the secret.
        self._named: dict[tuple[str, str], str] = {}
        self._taken: set[str] = set()
        # The user has to set these variables. Each comes from the place that is given.
        self._needed: dict[str, Origin] = {}
        self._notes: list[ImportNote] = []
        # These are the ways in which a text may quote a secret, with its variable's name.
        self._spellings: dict[str, str] = {}

    def variable_for(self, secret: str, name: str, origin: Origin) -> str:
        """Returns the variable that the user has to set to this secret, which may be empty."""
        variable = self.remember(secret, name, origin)
        self._needed.setdefault(variable, origin)
        return variable

    def namer(self, origin: Origin) -> VariableNamer:
        """Returns a function that gives each secret in this field its variable.

        A secret that came from the environment keeps the variable that it has there.
        """

        def name(wanted: str, secret: str) -> str:
            if variable := patterns.variable_holding(secret):
                return variable
            if (wanted, secret) not in self._named:
                self._named[wanted, secret] = self.variable_for(secret, wanted, origin)
            return self._named[wanted, secret]

        return name

    def remember(self, secret: str, name: str, origin: Origin) -> str:
        """Returns a secret's variable, which need not be set unless something reads it."""
        if secret in self.variables:
            return self.variables[secret]
        self.secrets.add(secret)
        variable = self._new_name(name, origin.owner)
        # Two samples, such as `***`, may stand for different secrets.
        if secret and not search.is_sample(secret):
            self.variables[secret] = variable
        if _cannot_be_chance(secret):
            self._spellings |= spellings_of([(variable, secret)])
        return variable

    def remember_all(self, data: Any, origin: Origin) -> None:
        """Remembers the sure secrets in every text of some JSON data."""
        if isinstance(data, str):
            for start, end, name in search.in_prose(data):
                self.remember(data[start:end], name, origin)
        elif isinstance(data, dict | list):
            for item in data.values() if isinstance(data, dict) else data:
                self.remember_all(item, origin)

    def _new_name(self, name: str, owner: str) -> str:
        """The name has to sound secret, as that is how a run knows to redact its value."""
        if not re.search(r"[A-Za-z]", name):
            name = f"{owner} secret"
        wanted = patterns.environment_name(name).replace("SECRET_SECRET", "SECRET")
        if wanted in ("KEY", "PWD", "AUTH") or not is_secret_name(wanted):
            wanted += "_SECRET"
        return self.claim(wanted)

    def has_variable(self, name: str) -> bool:
        """Says whether `${NAME}` in a text is the import's own, and not the source's."""
        return name in self._taken

    def claim(self, wanted: str) -> str:
        """Returns an unused name for a variable, which need not hold a secret."""
        variable, number = wanted, 1
        while variable in self._taken:
            number += 1
            variable = f"{wanted}_{number}"
        self._taken.add(variable)
        return variable

    def replace(
        self,
        text: str,
        found: Iterable[Found],
        origin: Origin,
        spell: Callable[[str], str] = "${{{}}}".format,
    ) -> tuple[str, list[str]]:
        """Puts `spell(variable)` in place of what was found, and of every known secret.

        Returns the new text and those variables. `require` the ones that are really read.
        """
        spans = {
            (start, end): self.remember(text[start:end], name, origin)
            for start, end, name in found
        }
        for spelling, variable in self._spellings.items():
            if spelling in text:
                pattern = re.escape(spelling)
                if len(spelling) < 12:
                    pattern = rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])"
                for match in re.finditer(pattern, text):
                    spans.setdefault(match.span(), variable)
        pieces, variables, done = [], [], 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= done:
                pieces += [text[done:start], spell(spans[start, end])]
                variables.append(spans[start, end])
                done = end
        return "".join(pieces) + text[done:], list(dict.fromkeys(variables))

    def require(self, variables: Iterable[str], origin: Origin) -> None:
        for variable in variables:
            self._needed.setdefault(variable, origin)

    def clean_setting(self, name: str, text: str, origin: Origin) -> str:
        """Returns a setting that reads `${VARIABLE}` for each secret that is a part of it."""
        text, variables = self.replace(text, search.in_setting(name, text), origin)
        self.require(variables, origin)
        return text

    def clean_prose(self, text: str, origin: Origin) -> str:
        """Returns a text that reads no variable, such as a prompt, without its secrets."""
        text, variables = self.replace(text, search.in_prose(text), origin)
        if variables:
            self.note_hidden(origin)
        return text

    def clean_computed_prose(self, text: str, origin: Origin) -> str:
        """Does the same for a text that the source's code has made.

        Such a text may quote the environment, so the secrets there are looked for too.
        """

        def remember(wanted: str, secret: str) -> str:
            self.secrets.add(secret)
            return wanted

        wanted = variable_name(origin.owner, "secret")
        cleaned = patterns.replace_in_prose(text, wanted, remember)
        if cleaned != text or patterns.has_unset_variable(text):
            note = f"`{origin.field}` held a secret, and reads no variable, so the model now sees `${{...}}` in its place. Have a tool read it from the environment"
            self._notes.append(ImportNote.about("secret", origin, note))
        return cleaned

    def note_hidden(self, origin: Origin) -> None:
        text = "a secret was left out of its text, which has `${...}` in that place"
        self._notes.append(ImportNote.about("secret", origin, text))

    def note_unreadable(self, variable: str, origin: Origin) -> None:
        text = f"it would store a secret, so it gets the text `${{{variable}}}`. Write that in the request that needs it"
        self._notes.append(ImportNote.about("to do", origin, text))

    def note_lost_on_the_way(self, origin: Origin) -> None:
        text = "it reads a secret through a template or a variable, which would store it, so it does not get it. Read its environment variable in this node"
        self._notes.append(ImportNote.about("to do", origin, text))

    def notes(self) -> list[ImportNote]:
        """Returns a note for each variable to set, and for each text that has lost a secret."""
        requests = [
            ImportNote.about("secret", origin, self._request_for(variable, origin))
            for variable, origin in self._needed.items()
        ]
        return requests + self._notes

    def _request_for(self, variable: str, origin: Origin) -> str:
        if variable in self._named.values():
            return f"set `{variable}` to the secret in `{origin.field}`, and take it out of the source"
        return f"set `{variable}` for `{origin.field}`"

    def descriptions(self) -> dict[str, str]:
        """Describes each variable that the user has to set, for `.env.example`."""
        return {
            variable: f"The secret for `{origin.field}` of `{origin.owner}`."
            for variable, origin in self._needed.items()
        }

    def sweep(self, data: Any) -> Any:
        """Returns a text or JSON data with `${VARIABLE}` wherever it quotes a known secret."""
        return without_secrets(data, self._spellings)

    def sweep_result(self, result: ImportResult) -> ImportResult:
        notes = (
            note._replace(text=self.sweep(note.text), owner=self.sweep(note.owner))
            for note in result.notes
        )
        return replace(
            result,
            canvas=self.sweep(result.canvas),
            files=self.sweep(result.files),
            notes=tuple(notes),
            variables=self.sweep(result.variables),
        )


def _cannot_be_chance(secret: str) -> bool:
    """A password such as `admin` is also a word, which a prompt has to keep."""
    if search.looks_generated(secret, shortest=7):
        return True
    shortest = 9 if secret.isdigit() else 16 if secret.isalpha() else 12
    return len(secret) >= shortest and not search.is_sample(secret)
