"""Decides where data files go, so that a copied module finds them from `__file__`.

A file lies at the same relative path from a module's copy as it did from the module.
A copy's folders may have other names, such as `my_steps` for `my-steps`, so a file that
two modules can reach may be needed in two places.
"""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from .data_files import DataFiles


class Reader(NamedTuple):
    """A module that looks for files beside itself."""

    folder: str
    # The folder of its copy, from the top of all the copies.
    copy_folder: str
    text: str


class Layout(NamedTuple):
    # The top of the copies, from the package. It is nested as deep as the data needs:
    # with `../data`, modules go into `user_code/user_code`, beside `user_code/data`.
    top: str
    # The data files, by their path in the package.
    files: dict[str, bytes]
    # Two different files that would have the same path, if there are such.
    clash: tuple[str, str] | None


def lay_out(name: str, readers: Sequence[Reader], data: DataFiles) -> Layout:
    """Places the data for the modules that are copied into the folder `name`."""
    places = {
        (_place(path, reader, data), path)
        for reader in readers
        for path in data.contents
    }
    depth = max((_levels_up(place) for place, _ in places), default=0)
    top = "/".join([name] * (depth + 1))
    sources: dict[str, str] = {}
    clash = None
    for place, path in sorted(places):
        other = sources.setdefault(posixpath.normpath(f"{top}/{place}"), path)
        if data.contents[other] != data.contents[path]:
            clash = other, path
    return Layout(top, {place: data.contents[p] for place, p in sources.items()}, clash)


def _place(path: str, reader: Reader, data: DataFiles) -> str:
    """Gives a file's path from the top of the copies, which may lead above that."""
    levels = max(_levels_up(path), _levels_up(reader.folder))
    home = "/".join(_folder_name(n, reader, data) for n in reversed(range(levels)))
    way = posixpath.relpath(f"/{home}/{path}", f"/{home}/{reader.folder}")
    return posixpath.normpath(posixpath.join(reader.copy_folder, way))


def _folder_name(levels_up: int, reader: Reader, data: DataFiles) -> str:
    """Names the canvas's folder, or one above it, on a module's way to a file.

    The real name may differ between checkouts, so it is used only for a module that lies
    outside that folder and spells the name out.
    """
    name = (
        data.folder_name(levels_up) if levels_up < _levels_up(reader.folder) else None
    )
    if name and re.search(rf"[\"'/]{re.escape(name)}[\"'/]", reader.text):
        return name
    return "_canvas"


def _levels_up(path: str) -> int:
    return path.split("/").count("..")
