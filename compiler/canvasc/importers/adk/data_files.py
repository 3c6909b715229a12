"""Guesses a canvas's `files` from the paths that its Python spells out."""

import ast
import posixpath
import re
from collections.abc import Iterator
from glob import glob
from pathlib import Path

from ...compiler.user_code.file_patterns import is_env_file
from ...compiler.user_code.modules import UserCode
from .source_code import tree_of

# Each of these leads one folder up from a file. `parents[1]` leads two.
_STEP_UP = re.compile(r"\.parent\b|dirname\(|\.parents\[(\d)\]")


def guessed_files(folder: Path, code: UserCode) -> list[str] | None:
    """Gives patterns from the canvas's `folder`, or None if no module looks for files."""
    starts = {
        start
        for path in code.originals()
        if code.lookups_in(path)
        for start in _starts(path, tree_of(folder / path))
    }
    if not starts:
        return None
    # One module may work out the folder, and another name the file in it.
    texts = {
        text for path in code.originals() for text in _paths_in(tree_of(folder / path))
    }
    patterns = {posixpath.normpath(posixpath.join(s, t)) for s in starts for t in texts}
    found = {pattern for pattern in patterns if _names_data(pattern, folder, code)}
    return sorted(p for p in found if not any(p.startswith(f"{f}/") for f in found))


def _starts(path: str, tree: ast.Module) -> Iterator[str]:
    """Gives the module's folder, and those above it that the module may climb to."""
    lines = (line for line in ast.unparse(tree).splitlines() if "__file__" in line)
    climbs = (sum(int(n or 0) + 1 for n in _STEP_UP.findall(line)) for line in lines)
    for levels in range(max([1, *climbs])):
        yield posixpath.join(posixpath.dirname(path), *[".."] * levels)


def _paths_in(tree: ast.AST) -> Iterator[str]:
    """Gives the strings that could be paths, with `*` for what an f-string computes."""
    for node in ast.walk(tree):
        text = _as_path(node)
        # Most f-strings are messages, and `*s` would match files by chance.
        if "*" in text and not re.search(r"\.\w+$|/", text):
            continue
        if re.fullmatch(r"[\w.*][\w ./*-]{0,200}", text) and re.search(r"\w", text):
            yield text


def _as_path(node: ast.AST) -> str:
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=parts):
            return "".join(_as_path(part) or "*" for part in parts).removeprefix("*/")
        case ast.BinOp(op=ast.Div()):
            return _joined([node.left, node.right])
        case ast.Call(func=ast.Attribute(attr="join" | "joinpath"), args=parts):
            return _joined(parts)
    return ""


def _joined(parts: list[ast.expr]) -> str:
    return "/".join(filter(None, map(_as_path, parts)))


def _names_data(pattern: str, folder: Path, code: UserCode) -> bool:
    """A folder of Python, such as one that is put on `sys.path`, is no data."""
    if any(path.startswith(f"{pattern}/") for path in code.originals()):
        return False
    found = glob(pattern, root_dir=folder) + glob(
        f"{pattern}/**", root_dir=folder, recursive=True
    )
    return any(
        (folder / path).is_file()
        and not path.endswith((".py", ".pyc"))
        and not is_env_file(Path(path).name)
        for path in found
    )
