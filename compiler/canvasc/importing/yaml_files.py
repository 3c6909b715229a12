"""One YAML file as plain data, whose mappings know their lines."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from ..limits import MAX_BYTES, MAX_DEPTH
from .found import CannotImport

_MOST_VALUES = 200_000


class Mapping(dict[Any, Any]):
    place: str
    places: dict[Any, str]


class _Loader(yaml.SafeLoader):
    file_name: str

    def mapping(self, node: yaml.MappingNode) -> Iterator[Mapping]:
        yield (mapping := Mapping())
        mapping.place, seen = self._place(node), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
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


def read_yaml(path: Path) -> Mapping:
    if path.stat().st_size > MAX_BYTES:
        raise CannotImport(f"{path}: the file is larger than {MAX_BYTES >> 20} MB", "")
    try:
        loader = _Loader(path.read_bytes())
        loader.file_name = str(path)
        data = loader.get_single_data()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise CannotImport(f"{path}:{line}: broken YAML: {cause}", "") from None
    except yaml.reader.ReaderError as error:
        raise CannotImport(
            f"{path}: at character {error.position + 1}, {error.reason}",
            "save it as UTF-8 text",
        ) from None
    except (RecursionError, ValueError) as error:
        raise CannotImport(f"{path}: broken YAML: {error}", "") from None
    if not isinstance(data, Mapping):
        what = "is empty" if data is None else "is not a mapping"
        raise CannotImport(
            f"{path}:1: the file {what}", "an agent's file has fields such as `name`"
        )
    _check_size(data, path)
    return data


def _check_size(data: Any, path: Path) -> None:
    """Aliases can make a small file a huge or an endless value."""
    level, count = [data], 0
    for _ in range(MAX_DEPTH):
        inside = [
            one.values() if isinstance(one, dict) else one
            for one in level
            if isinstance(one, dict | list)
        ]
        if (count := count + sum(map(len, inside))) > _MOST_VALUES:
            break
        if not (level := [value for values in inside for value in values]):
            return
    raise CannotImport(
        f"{path}: it has over {_MOST_VALUES:,} values, or {MAX_DEPTH} levels", ""
    )
