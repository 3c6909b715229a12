"""Remarks on the Python files that `build` will copy into the package."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ...compiler.diagnostics import listed
from ...compiler.user_code.modules import UserCode, UserCodeError
from ...shim.core.secret_detection import find_api_keys, is_secret
from ..result import ImportNote
from ..secrets import in_prose, unclaimed
from .source_code import assignments_in, last_name, place_of, source_of, tree_of

_SECRET = "`build` copies this file, with the secret on this line. Read that from the environment"
_DATA = "of the files that it finds through `{}`, `build` copies those in the canvas's `files`, now {}. Add any whose name it computes"


def copied_code(folder: Path, named: Iterable[str]) -> UserCode:
    """Loads the files that are `named` from the canvas's `folder`, with their imports."""
    code = UserCode(lambda p: source_of(folder / p) if (folder / p).is_file() else None)
    for path in named:
        # `check` reports it.
        with suppress(UserCodeError):
            code.load(path)
    return code


def remarks_on(
    folder: Path, code: UserCode, secrets: Collection[str], data: Sequence[str]
) -> Iterator[ImportNote]:
    """`secrets` are those found elsewhere, and `data` is the canvas's `files`."""
    for path in code.originals():
        file = folder.joinpath(path).resolve()
        tree, text = tree_of(file), file.read_text("utf-8", "replace")
        # From the text, as a comment may hold one too.
        lines = {text.count("\n", 0, key.start()) + 1 for key in find_api_keys(text)}
        for line in sorted(lines | set(_lines_with_secrets(tree, secrets))):
            yield ImportNote("secret", place_of(file, line), _SECRET)
        for lookup in code.lookups_in(path):
            remark = _DATA.format(lookup.text, listed(data))
            yield ImportNote("differs", place_of(file, lookup.line), remark)


def _lines_with_secrets(tree: ast.Module, secrets: Collection[str]) -> Iterator[int]:
    named = [(last_name(target), value) for target, value in assignments_in(tree)]
    for node in ast.walk(tree):
        match node:
            case ast.keyword(arg=str(name)):
                named.append((name, node.value))
            case ast.Dict():
                names = (str(getattr(key, "value", "")) for key in node.keys)
                named += zip(names, node.values, strict=True)
            case ast.Constant(value=str(text)) if (
                any(secret in text for secret in secrets)
                or in_prose(text, "", unclaimed) != text
            ):
                yield node.lineno
    for name, value in named:
        # Plain words are more often the name of a key or of a variable.
        if (
            isinstance(value, ast.Constant)
            and isinstance(value.value, str)
            and is_secret(name, value.value)
            and not re.fullmatch(r"[a-z_: ]*|[A-Z_]*", value.value)
        ):
            yield value.lineno
