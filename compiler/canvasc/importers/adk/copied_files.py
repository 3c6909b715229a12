"""Reviews the Python files that `build` will copy into the package.

They are copied as they are, so their secrets get a note. The data files that they read must be
listed in the canvas's `files`, which is guessed here from the paths that they spell out.
"""

import ast
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from glob import glob
from pathlib import Path

from ...compiler.diagnostics import listed
from ...compiler.user_code.file_patterns import is_env_file
from ...compiler.user_code.modules import UserCode, UserCodeError
from ...shim.core.secret_detection import find_api_keys, is_secret
from ..canvas.builder import CanvasBuilder
from ..result import ImportNote
from ..secrets.patterns import as_wanted, replace_in_prose
from .source_code import assignments_in, last_name, place_of, source_of, tree_of

_SECRET_NOTE = "`build` copies this file, with the secret on this line. Read that from the environment"
_DATA_NOTE = "of the files that it finds through `{}`, `build` copies those in the canvas's `files`, now {}. Add any whose name it computes"
# Each of these leads one folder up from a file, except that `parents[1]` leads two.
_STEP_UP = re.compile(r"\.parent\b|dirname\(|\.parents\[(\d)\]")


def review_copied_files(
    builder: CanvasBuilder, folder: Path, paths: Iterable[str]
) -> None:
    """Sets the canvas's `files`, and adds the notes on these files and all that they import.

    The paths are relative to the canvas's `folder`.
    """

    def read(path: str) -> bytes | None:
        return source_of(folder / path) if (folder / path).is_file() else None

    code = UserCode(read)
    for path in paths:
        # `check` reports a file that cannot be used.
        with suppress(UserCodeError):
            code.load(path)
    builder.data_files = _guess_data_files(folder, code)
    for path in code.originals():
        file = folder.joinpath(path).resolve()
        for line in sorted(set(_lines_with_secrets(file, builder.vault.secrets))):
            note = ImportNote("secret", place_of(file, line), _SECRET_NOTE)
            builder.notes.append(note)
        for lookup in code.lookups_in(path):
            text = _DATA_NOTE.format(lookup.text, listed(builder.data_files or ()))
            note = ImportNote("differs", place_of(file, lookup.line), text)
            builder.notes.append(note)


def _lines_with_secrets(file: Path, known_secrets: Collection[str]) -> Iterator[int]:
    # API keys are looked for in the text, as a comment may hold one too.
    source = file.read_text("utf-8", "replace")
    for key in find_api_keys(source):
        yield source.count("\n", 0, key.start()) + 1
    tree = tree_of(file)
    named = [(last_name(target), value) for target, value in assignments_in(tree)]
    for node in ast.walk(tree):
        match node:
            case ast.keyword(arg=str(name)):
                named.append((name, node.value))
            case ast.Dict():
                names = (str(getattr(key, "value", "")) for key in node.keys)
                named += zip(names, node.values, strict=True)
            case ast.Constant(value=str(text)):
                is_known = any(secret in text for secret in known_secrets)
                if is_known or replace_in_prose(text, "", as_wanted) != text:
                    yield node.lineno
    for name, value in named:
        # Plain words are more often the name of a key or of a variable than a secret.
        if (
            isinstance(value, ast.Constant)
            and isinstance(value.value, str)
            and is_secret(name, value.value)
            and not re.fullmatch(r"[a-z_: ]*|[A-Z_]*", value.value)
        ):
            yield value.lineno


def _guess_data_files(folder: Path, code: UserCode) -> list[str] | None:
    """Returns patterns from the canvas's `folder`, or None if no module looks for files."""
    bases: set[str] = set()
    texts: set[str] = set()
    # One module may work out the folder, and another name the file in it.
    for path in code.originals():
        tree = tree_of(folder / path)
        texts.update(_possible_paths_in(tree))
        if code.lookups_in(path):
            bases.update(_base_folders(path, tree))
    if not bases:
        return None
    patterns = {
        posixpath.normpath(posixpath.join(base, text))
        for base in bases
        for text in texts
    }
    found = {pattern for pattern in patterns if _matches_data(pattern, folder, code)}
    # A folder stands for all that is in it.
    folders = tuple(f"{pattern}/" for pattern in found)
    return sorted(pattern for pattern in found if not pattern.startswith(folders))


def _base_folders(path: str, tree: ast.Module) -> Iterator[str]:
    """Yields the module's folder, and those above it that the module may climb to."""
    most_steps = 1
    for line in ast.unparse(tree).splitlines():
        if "__file__" in line:
            steps = sum(int(index or 0) + 1 for index in _STEP_UP.findall(line))
            most_steps = max(most_steps, steps)
    base = posixpath.dirname(path)
    for _ in range(most_steps):
        yield base
        base = posixpath.join(base, "..")


def _possible_paths_in(tree: ast.AST) -> Iterator[str]:
    """Yields the strings that could be paths, with `*` for what an f-string computes."""
    for node in ast.walk(tree):
        text = _as_path(node)
        # Most f-strings are messages, and `*s` would match files by chance.
        if "*" in text and not re.search(r"\.\w+$|/", text):
            continue
        if re.fullmatch(r"[\w.*][\w ./*-]{0,200}", text) and re.search(r"\w", text):
            yield text


def _as_path(node: ast.AST) -> str:
    """Returns the part of a path that an expression spells out, which may be nothing."""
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


def _matches_data(pattern: str, folder: Path, code: UserCode) -> bool:
    """Tells whether the pattern matches a file that is neither Python nor a `.env`."""
    # A folder of the project's modules, such as one that is put on `sys.path`, is no data.
    if any(path.startswith(f"{pattern}/") for path in code.originals()):
        return False
    matches = glob(pattern, root_dir=folder)
    matches += glob(f"{pattern}/**", root_dir=folder, recursive=True)
    return any(
        (folder / path).is_file()
        and not path.endswith((".py", ".pyc"))
        and not is_env_file(Path(path).name)
        for path in matches
    )
