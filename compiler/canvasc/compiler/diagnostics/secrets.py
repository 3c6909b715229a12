"""Keeps secrets out of messages, which end up in build logs."""

from ...shim.core.secret_detection import find_form, secrets_in_setting

# These forms are a canvas's own. They are read as `secret_detection.SURE_FORMS` are.
_IN_CANVAS = (
    # A key is often pasted where the name of its variable belongs.
    r'(?i)"api_?key_?env_?var"\s*:\s*"(?!(?-i:\$?\{?[A-Z_][A-Z0-9_]*\}?)")([^"]+)',
    # An excerpt may end before the closing quote.
    r'"(?P<name>[\w.-]{1,60})"\s*:\s*"((?:[^"\\\n]|\\.)+)',
    r'"(?P<name>[\w.-]{1,60})"\s*:\s*(\d+)',
    r'"(?P<name>--?[\w-]{1,60})"\s*,\s*"(?!--)((?:[^"\\\n]|\\.)+)',
    r'"(?P<name>[\w.-]{1,60})(?:=|: +|:(?!//))((?:[^"\\\n]|\\.)+)',
)


def masked(text: str) -> str:
    """Gives the text at the same length, with asterisks for each secret."""
    spans = secrets_in_setting(text)
    spans += (span for form in _IN_CANVAS for span in find_form(form, text))
    for start, end in spans:
        text = text[:start] + "*" * (end - start) + text[end:]
    return text
