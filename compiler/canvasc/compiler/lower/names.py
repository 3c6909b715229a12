"""Turning any text into names that Python and ADK accept, the same way everywhere."""

import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache

# Each Python knows a different Unicode. This frozen one is in all of them.
from unicodedata import ucd_3_2_0 as unicode

from ..canvas.model import Node
from ..diagnostics import one_line
from ..ir.module import AgentName, Names, PythonName
from ..reserved import KEYWORDS, MODULES, VARIABLES

_LONGEST = 60
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_NOT_ASCII_WORD = re.compile(r"[^A-Za-z0-9_]+")


class Scope:
    """Hands out each name once, numbering the later ones."""

    def __init__(self, reserved: frozenset[str], suffix: str, joint: str = "_") -> None:
        self._reserved, self._suffix, self._joint = reserved, suffix, joint
        self._taken: dict[str, int] = {}

    def claim(self, wanted: str) -> str:
        if wanted in self._reserved:
            wanted += self._suffix
        name = wanted
        while name in self._taken or name in self._reserved:
            self._taken[wanted] = self._taken.get(wanted, 1) + 1
            name = f"{wanted}{self._joint}{self._taken[wanted]}"
        self._taken[name] = 1
        return name


class Namer:
    """The names of one generated module."""

    def __init__(
        self, canvas_name: str, nodes: Iterable[Node], agents: Scope | None = None
    ) -> None:
        # What a failure calls each agent, where that is not the agent's own name.
        self.titles: dict[AgentName, str] = {}
        self._title = one_line(canvas_name)
        self._agents = agents or Scope(frozenset(["user"]), "_agent")
        self._globals = Scope(VARIABLES | KEYWORDS, "_agent")
        self._of_nodes = {
            identifier(n.label, n.id, n.type, start="node_") for n in nodes
        }

    def for_another_module(self, canvas_name: str, nodes: Iterable[Node]) -> "Namer":
        """Agents' names are unique in the whole package."""
        return Namer(canvas_name, nodes, self._agents)

    @contextmanager
    def standing_for(self, node: Node | None) -> Iterator[None]:
        """The agents that are named inside stand for this node, if one is given."""
        outer = self._title
        if node:
            self._title = _title_of(node)
        yield
        self._title = outer

    def names_of(self, node: Node) -> Names:
        with self.standing_for(node):
            agent = self.agent(node.label, node.id, node.type)
        return Names(self.variable(agent), agent, node.id, node.config.description)

    def made_up(self, wanted: str, node: Node | None = None) -> Names:
        """With `node`, a run knows the agent by that node's id."""
        with self.standing_for(node):
            agent = self.spare(wanted)
        return Names(self.variable(agent), agent, node.id if node else None)

    def spare(self, *texts: str) -> AgentName:
        """Not one that a node will want, as a model's name is part of its prompt."""
        name = identifier(*texts, start="node_")
        return self._claim(f"{name}_flow" if name in self._of_nodes else name)

    def agent(self, *texts: str) -> AgentName:
        """From the first of the texts that has letters or digits."""
        return self._claim(identifier(*texts, start="node_"))

    def _claim(self, wanted: str) -> AgentName:
        name = AgentName(self._agents.claim(wanted))
        if name != self._title:
            self.titles[name] = self._title
        return name

    def variable(self, text: str) -> PythonName:
        return PythonName(self._globals.claim(snake_case(text)))

    def alias(self, imported: str) -> PythonName:
        name = identifier(imported, "module", start="module_")
        return PythonName(self._globals.claim(name + "_" * (name in VARIABLES)))

    def class_name(self, *texts: str) -> PythonName:
        words = identifier(*texts, start="Model_").split("_")
        name = "".join(_upper(word[:1]) + word[1:] for word in words)
        # A name without case could be hidden by a field of the same name.
        if name in VARIABLES | KEYWORDS or not (name.isascii() or name[0].isupper()):
            name += "Model"
        return PythonName(self._globals.claim(name))


def _title_of(node: Node) -> str:
    if node.label == node.id:
        return one_line(node.id)
    return f"{one_line(node.label)} (node {one_line(node.id)!r})"


def identifier(*texts: str, start: str) -> str:
    name = next(filter(None, map(_words_of, texts)))
    return name if unicode.category(name[0])[0] == "L" else start + name


@lru_cache(maxsize=1 << 15)
def snake_case(name: str) -> str:
    name = _WORD_START.sub("_", name)
    return name.lower() if name.isascii() else "".join(map(_lower, name))


def package_name(canvas_name: str) -> PythonName:
    """ADK takes only ASCII here, and the name must not hide a module."""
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
