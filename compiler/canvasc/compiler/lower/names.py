"""Turns any text into names that Python and ADK accept.

The same text gives the same name on every machine and in every version of Python, because
stored runs know their steps by these names.
"""

import re
import zlib
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache

# Each Python knows a different Unicode. This frozen one is in all of them.
from unicodedata import ucd_3_2_0 as unicode

from ..canvas.model import Node
from ..diagnostics import one_line
from ..ir.names import AgentName, Names, PythonName
from ..reserved import KEYWORDS, MODULES, VARIABLES

_LONGEST = 60
_RESERVED = VARIABLES | KEYWORDS
# ADK keeps this name for the author of the user's messages.
_USER = frozenset(["user"])
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_NOT_ASCII_WORD = re.compile(r"[^A-Za-z0-9_]+")


class Scope:
    """A scope hands out each name once. A name that is asked for again gets a number."""

    def __init__(
        self,
        reserved: frozenset[str],
        suffix: str,
        joint: str = "_",
        taken_elsewhere: Container[str] = (),
    ) -> None:
        """A reserved name gets `suffix`. `joint` goes between a name and its number."""
        self._reserved, self._suffix, self._joint = reserved, suffix, joint
        self._taken_elsewhere = taken_elsewhere
        self._taken: dict[str, int] = {}

    def __contains__(self, name: object) -> bool:
        return name in self._taken

    def claim(self, wanted: str) -> str:
        if wanted in self._reserved:
            wanted += self._suffix
        name = wanted
        while name in self or name in self._reserved or name in self._taken_elsewhere:
            self._taken[wanted] = self._taken.get(wanted, 1) + 1
            name = f"{wanted}{self._joint}{self._taken[wanted]}"
        self._taken[name] = 1
        return name


class Namer:
    """A namer hands out the names of one canvas.

    Agents' names are unique in the whole package. A variable belongs to one module, which
    is the canvas's or a team's. Imports, classes and MCP servers may appear in several of
    those, so their names are kept free in all of them.
    """

    def __init__(
        self, canvas_name: str, nodes: Iterable[Node], main: "Namer | None" = None
    ) -> None:
        """A subflow's namer is given the `main` canvas's."""
        # A failure calls each agent by its title, where that is not the agent's own name.
        self.titles: dict[AgentName, str] = {}
        # This has the id of the node that each agent stands for.
        self.owners: dict[AgentName, str] = {}
        self._title, self._owner = one_line(canvas_name), ""
        self._agents: Scope = main._agents if main else Scope(_USER, "_agent")
        self._modules: Scope = main._modules if main else Scope(frozenset(), "")
        self._folder_scope: Scope = (
            main._folder_scope if main else Scope(frozenset(), "")
        )
        self._folders: dict[tuple[str, str], str] = main._folders if main else {}
        self._all_variables: set[str] = set()
        self._shared = Scope(_RESERVED, "_agent", taken_elsewhere=self._all_variables)
        self._variables = Scope(_RESERVED, "_agent", taken_elsewhere=self._shared)
        self._names_of_nodes = {
            identifier(node.label, node.id, node.type, start="node_") for node in nodes
        }

    @contextmanager
    def standing_for(self, node: Node | None) -> Iterator[None]:
        """The agents that are named inside stand for this node, if one is given."""
        outer = self._title, self._owner
        if node:
            self._title, self._owner = title_for(node.id, node.label), node.id
        yield
        self._title, self._owner = outer

    @contextmanager
    def in_new_module(self, wanted: str) -> Iterator[PythonName]:
        """The variables that are named inside belong to a new module. Yields its name."""
        name = package_name(wanted)
        module = self._modules.claim(name)
        while module in self._shared or module in self._all_variables:
            module = self._modules.claim(name)
        self._shared.claim(module)
        outer = self._variables
        self._variables = Scope(_RESERVED, "_agent", taken_elsewhere=self._shared)
        yield PythonName(module)
        self._variables = outer

    def names_of(self, node: Node) -> Names:
        with self.standing_for(node):
            agent = self.agent(node.label, node.id, node.type)
        return Names(self.variable(agent), agent, node.id, node.config.description)

    def undrawn(
        self, wanted: str, why: str, node: Node | None = None, variable: str = ""
    ) -> Names:
        """Names an agent that the user did not draw. `why` becomes the comment above it.

        With `node`, a run knows the agent by that node's id.
        """
        with self.standing_for(node):
            agent = self.spare(wanted)
        node_id = node.id if node else None
        return Names(self.variable(variable or agent), agent, node_id, comment=why)

    def spare(self, *texts: str) -> AgentName:
        """Returns a name that no node will want, since a model's name is in its prompt."""
        name = identifier(*texts, start="node_")
        return self._claim(f"{name}_flow" if name in self._names_of_nodes else name)

    def agent(self, *texts: str) -> AgentName:
        """Returns a name made from the first of the texts that has letters or digits."""
        return self._claim(identifier(*texts, start="node_"))

    def variable(self, text: str) -> PythonName:
        return self.constant(snake_case(text))

    def constant(self, name: str) -> PythonName:
        """Returns a name in the present module, with its case as it is given."""
        claimed = self._variables.claim(name)
        self._all_variables.add(claimed)
        return PythonName(claimed)

    def shared_variable(self, text: str) -> PythonName:
        return PythonName(self._shared.claim(snake_case(text)))

    def folder(self, canvas_file: str, base: str) -> str:
        """Names a knowledge base's folder, which is one however often a subflow is used."""
        if (canvas_file, base) not in self._folders:
            name = snake_case(identifier(base, "base", start="base_"))
            self._folders[canvas_file, base] = self._folder_scope.claim(name)
        return self._folders[canvas_file, base]

    def alias(self, imported: str) -> PythonName:
        """Returns the name under which a module or a symbol of the user's is imported."""
        name = identifier(imported, "module", start="module_")
        return PythonName(self._shared.claim(f"{name}_" if name in VARIABLES else name))

    def class_name(self, *texts: str) -> PythonName:
        words = identifier(*texts, start="Model_").split("_")
        name = "".join(_upper(word[:1]) + word[1:] for word in words)
        # A name without case could be hidden by a field of the same name.
        if name in _RESERVED or not (name.isascii() or name[0].isupper()):
            name += "Model"
        return PythonName(self._shared.claim(name))

    def _claim(self, wanted: str) -> AgentName:
        name = AgentName(self._agents.claim(wanted))
        if name != self._title:
            self.titles[name] = self._title
        if self._owner:
            self.owners[name] = self._owner
        return name


def title_for(id_: str, label: str) -> str:
    """Returns what a run's failure calls a node."""
    if label == id_:
        return one_line(id_)
    return f"{one_line(label)} (node {one_line(id_)!r})"


def identifier(*texts: str, start: str) -> str:
    """Joins the words of the first text that has any. `start` goes before a digit."""
    name = next(filter(None, map(_words_of, texts)))
    return name if unicode.category(name[0])[0] == "L" else start + name


@lru_cache(maxsize=1 << 15)
def snake_case(name: str) -> str:
    name = _WORD_START.sub("_", name)
    return name.lower() if name.isascii() else "".join(map(_lower, name))


def package_name(canvas_name: str) -> PythonName:
    """Returns a name that ADK accepts, which has to be ASCII, and that hides no module."""
    letters = unicode.normalize("NFKD", canvas_name[:200])
    kept = "".join(c for c in letters if unicode.category(c) != "Mn")
    name = snake_case(_words_of(_NOT_ASCII_WORD.sub(" ", kept)))
    if lost := [c for c in kept if not c.isascii() and unicode.category(c)[0] == "L"]:
        # Otherwise all names in Chinese, say, would share one folder.
        name = f"{name or 'workflow'}_{zlib.crc32(''.join(lost).encode()):08x}"
    if not name[:1].isalpha():
        name = f"workflow_{name}".rstrip("_")
    return PythonName(f"{name}_workflow" if name in MODULES | KEYWORDS else name)


@lru_cache(maxsize=1 << 15)
def _words_of(text: str) -> str:
    text = text[: _LONGEST * 4]
    if text.isascii():
        text = _NOT_ASCII_WORD.sub("_", text)
    else:
        text = "".join(
            c if _is_wordy(c) else "_" for c in unicode.normalize("NFKC", text)
        )
    return re.sub("__+", "_", text).strip("_")[:_LONGEST].rstrip("_")


def _is_wordy(character: str) -> bool:
    return (
        unicode.category(character) in ("Lu", "Ll", "Lo", "Lm", "Mn", "Mc", "Nd")
        and f"a{character}".isidentifier()
    )


def _lower(character: str) -> str:
    return _if_stable(character.lower(), character)


def _upper(character: str) -> str:
    return _if_stable(character.upper(), character)


def _if_stable(changed: str, original: str) -> str:
    return changed if len(changed) == 1 and _is_wordy(changed) else original
