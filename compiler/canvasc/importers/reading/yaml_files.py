"""Reads a YAML file as plain data, in which each mapping knows its lines.

The file may be anybody's, so it is measured against the limits before any value is built.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import yaml

from ...compiler.limits import (
    MAX_BYTES,
    MAX_DEPTH,
    MAX_EXPRESSION_LENGTH,
    MAX_PLACEHOLDERS,
    MAX_YAML_VALUES,
)
from ..result import CannotImport

if TYPE_CHECKING or not yaml.__with_libyaml__:
    from yaml import SafeLoader
else:
    # The loader in C is ten times as fast.
    from yaml import CSafeLoader as SafeLoader

_LONG_NUMBER = re.compile(rf"[-+\d][\w:.]{{{MAX_EXPRESSION_LENGTH}}}")
# An escaped backslash is matched too, so that a `u` after it is not taken for an escape.
_SURROGATES = re.compile(r"((?:\\u[dD][89a-fA-F][0-9a-fA-F]{2})+)|\\\\")


class Mapping(dict[Any, Any]):
    """A YAML mapping, with its own `file:line` and that of each of its keys."""

    place: str
    places: dict[Any, str]


class _Loader(SafeLoader):
    file_name: str
    allows_repeats: bool

    def mapping(self, node: yaml.MappingNode) -> Iterator[Mapping]:
        # PyYAML wants the empty mapping first, so that aliases can refer to it.
        mapping = Mapping()
        yield mapping
        mapping.place = self._place(node)
        seen = set()
        for key, _ in node.value:
            is_repeat = isinstance(key, yaml.ScalarNode) and key.value in seen
            if is_repeat and not self.allows_repeats:
                raise CannotImport(
                    f"{self._place(key)}: `{key.value}` is given twice", "keep one"
                )
            seen.add(str(key.value))
        mapping.update(self.construct_mapping(node))
        mapping.places = {
            self.construct_object(key): self._place(key) for key, _ in node.value
        }

    def _place(self, node: yaml.Node) -> str:
        return f"{self.file_name}:{node.start_mark.line + 1}"


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.mapping)
# A canvas is JSON, which has no dates.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)
# PyYAML has no meaning for an `=` without quotes.
_Loader.add_constructor("tag:yaml.org,2002:value", lambda loader, node: node.value)


def read_yaml(
    path: Path,
    hint: str,
    max_values: int = MAX_YAML_VALUES,
    allows_repeats: bool = False,
) -> Mapping:
    """Returns the file's top mapping. If it has none, `hint` says what was expected.

    With `allows_repeats`, a key that is given twice has its last value.
    """
    if path.stat().st_size > MAX_BYTES:
        raise CannotImport(f"{path}: the file is larger than {MAX_BYTES >> 20} MB")
    return parse_yaml(path.read_bytes(), path, hint, max_values, allows_repeats)


def parse_yaml(
    text: bytes, path: Path, hint: str, max_values: int, allows_repeats: bool
) -> Mapping:
    """Does the same for a text that has been read from the file."""
    try:
        text = _without_surrogates(text)
        _check_size(text, path, max_values)
        loader = _Loader(text)
        loader.file_name, loader.allows_repeats = str(path), allows_repeats
        data = loader.get_single_data()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise CannotImport(f"{path}:{line}: broken YAML: {cause}") from None
    except yaml.reader.ReaderError as error:
        raise CannotImport(
            f"{path}: at character {error.position + 1}, {error.reason}",
            "save it as UTF-8 text",
        ) from None
    except (RecursionError, ValueError) as error:
        raise CannotImport(f"{path}: broken YAML: {error}") from None
    if not isinstance(data, Mapping):
        what = "is empty" if data is None else "is not a mapping"
        raise CannotImport(f"{path}:1: the file {what}", hint)
    return data


def _without_surrogates(data: bytes) -> bytes:
    """Writes out each character, such as an emoji, that JSON escapes in a way that YAML refuses."""

    def written_out(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        halves: str = json.loads(f'"{found[1]}"')
        return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        # The YAML reader says where the fault is.
        return data
    is_json = re.match(r'\s*\{\s*"', text)
    return _SURROGATES.sub(written_out, text).encode() if is_json else data


class _Size(NamedTuple):
    """The size of a value once its aliases are filled in."""

    values: int = 0
    characters: int = 0
    braces: int = 0
    levels: int = 0

    def plus(self, other: "_Size") -> "_Size":
        return _Size(
            self.values + other.values,
            self.characters + other.characters,
            self.braces + other.braces,
            max(self.levels, other.levels),
        )


def _check_size(text: bytes, path: Path, max_values: int) -> None:
    """Measures the parser's events, as aliases can make a small file huge or endless."""
    anchored: dict[str | None, _Size] = {}
    # This holds the document and its open collections, each with its anchor and size so far.
    open_: list[tuple[str | None, _Size]] = [(None, _Size())]
    total = _Size()
    for event in yaml.parse(text, SafeLoader):
        added = size = _Size()
        match event:
            case yaml.ScalarEvent():
                if not event.style and _LONG_NUMBER.match(event.value):
                    raise _too_much(
                        f"{MAX_EXPRESSION_LENGTH:,} characters in a number", path
                    )
                added = size = _Size(1, len(event.value), event.value.count("{"))
                anchored[event.anchor] = size
            case yaml.AliasEvent():
                added = size = anchored.get(event.anchor, size)
            case yaml.CollectionStartEvent():
                added = _Size(1)
                open_.append((event.anchor, _Size(1)))
                # Until it ends, an alias of it would be inside it.
                anchored[event.anchor] = _Size(levels=MAX_DEPTH)
            case yaml.CollectionEndEvent():
                anchor, inner = open_.pop()
                size = anchored[anchor] = inner._replace(levels=inner.levels + 1)
        anchor, around = open_[-1]
        open_[-1] = (anchor, around.plus(size))
        total = total.plus(added)
        if len(open_) - 1 + size.levels > MAX_DEPTH:
            raise _too_much(f"{MAX_DEPTH} levels", path)
        if total.values > max_values:
            raise _too_much(f"{max_values:,} keys and values", path)
        if total.characters > MAX_BYTES:
            raise _too_much(f"{MAX_BYTES >> 20} MB of text", path)
        if total.braces > MAX_PLACEHOLDERS:
            raise _too_much(f"{MAX_PLACEHOLDERS:,} placeholders and other braces", path)


def _too_much(what: str, path: Path) -> CannotImport:
    return CannotImport(
        f"{path}: it has over {what}", "an alias counts as all that it stands for"
    )
