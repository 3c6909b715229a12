"""Keeps API keys out of messages, which end up in build logs."""

import re

# The formats of OpenAI, Anthropic, Google, Groq, xAI and Hugging Face.
_STARTS = ("sk-", "AIza", "gsk_", "xai-", "hf_")
_API_KEY = re.compile(
    rf"(?<![\w-])(?:{'|'.join(_STARTS)})(?=[\w-]{{0,99}}[^\W_]{{20}})[\w-]{{32,}}",
    re.ASCII,
)
# The names of variables and headers that hold one.
SECRET_NAME = r"(?:[\w-]{0,60}[_-])?(?:api[_-]?key|access[_-]?key|secret[_-]?key|private[_-]?key|token|secret|password|passwd|authorization|cookie)"
_SECRET = re.compile(
    r'"api_?key"\s*:\s*"(?!\$\{)([^"]+)'
    r'|"api_?key_?env_?var"\s*:\s*"(?!(?-i:\$?\{?[A-Z_][A-Z0-9_]*\}?)")([^"]+)'
    rf'|"{SECRET_NAME}"\s*:\s*"([^"{{]+)"'
    r'|://([^/@"\s{]{1,300})@'
    r'|[?&](?:api[_-]?)?(?:key|token)=(?!\$\{)([^&"\s]+)',
    re.IGNORECASE,
)


def find_api_keys(text: str) -> list[re.Match[str]]:
    # Plain searches are much quicker than the pattern, and nearly always enough.
    return list(_API_KEY.finditer(text)) if any(s in text for s in _STARTS) else []


def masked(text: str) -> str:
    """The text at the same length, with asterisks for what looks like a key."""
    text = _API_KEY.sub(lambda key: "*" * len(key[0]), text)
    return _SECRET.sub(_with_group_hidden, text)


def _with_group_hidden(match: re.Match[str]) -> str:
    start, end = (at - match.start() for at in match.span(match.lastindex or 0))
    return match[0][:start] + "*" * (end - start) + match[0][end:]
