"""Loads a `.env` file, unless that would take minutes or fill the memory."""

import io
import os
import re
from pathlib import Path

from dotenv import load_dotenv
from dotenv.parser import parse_stream

_REFERENCE = re.compile(r"\$\{([^}:$]*)")
_MOST_LINES = 5_000
_MOST_CHARACTERS = 1024 * 1024


class UnusableEnvFile(Exception):
    """A `.env` file is refused. The arguments are the message and what to do about it."""


def load_nearest_env_file(package: Path) -> None:
    """As under `adk run`, the nearest `.env` is loaded, and overrides nothing."""
    for folder in (package, *package.parents):
        if (folder / ".env").is_file():
            load_env_file(folder / ".env")
            return


def load_env_file(path: Path) -> None:
    """Sets those of the file's variables that the environment does not have yet."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MOST_CHARACTERS + 1)
    except UnicodeDecodeError:
        text = "\0"
    # UTF-16 without a byte order mark decodes, to text that no variable can hold.
    if "\0" in text:
        raise UnusableEnvFile(f"{path} is not UTF-8 text", "save it as UTF-8")
    is_long = len(text) > _MOST_CHARACTERS or text.count("\n") > _MOST_LINES
    if is_long or _filled_in_length(text) > _MOST_CHARACTERS:
        raise UnusableEnvFile(
            f"{path} has over {_MOST_LINES:,} lines, or 1 MB with its variables filled in",
            "keep only settings and keys in it",
        )
    load_dotenv(stream=io.StringIO(text))


def _filled_in_length(text: str) -> int:
    """Measures the file without building its values, as each line may double the last."""
    total, lengths = len(text), {name: len(value) for name, value in os.environ.items()}
    for binding in parse_stream(io.StringIO(text)):
        if total > _MOST_CHARACTERS:
            break
        value = binding.value or ""
        names = _REFERENCE.findall(value)
        filled_in = sum(lengths.get(name, 0) for name in names)
        if binding.key and binding.key not in os.environ:
            lengths[binding.key] = len(value) + filled_in
        total += filled_in
    return total
