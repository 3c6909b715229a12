"""Keeps API keys out of messages, which end up in build logs."""

import re

# The formats of OpenAI, Anthropic, Google, Groq, xAI and Hugging Face.
API_KEY = re.compile(
    r"(?<![\w-])(?:sk-|AIza|gsk_|xai-|hf_)(?=[\w-]*\d)(?=[\w-]*[A-Z])[\w-]{32,}",
    re.ASCII,
)
_SECRET = re.compile(
    r'"api_?key"\s*:\s*"([^"]+)'
    r'|"api_?key_?env_?var"\s*:\s*"(?!(?-i:\$?\{?[A-Z_][A-Z0-9_]*\}?)")([^"]+)'
    r'|://([^/@"\s]{1,300})@'
    r'|[?&](?:api[_-]?)?(?:key|token)=([^&"\s]+)',
    re.IGNORECASE,
)


def masked(text: str) -> str:
    """The text at the same length, with asterisks for what looks like a key."""
    text = API_KEY.sub(lambda key: "*" * len(key[0]), text)
    return _SECRET.sub(_with_group_hidden, text)


def _with_group_hidden(match: re.Match[str]) -> str:
    start, end = (at - match.start() for at in match.span(match.lastindex or 0))
    return match[0][:start] + "*" * (end - start) + match[0][end:]
