"""Whether a variable, an option, a header or a field is named like a secret."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET = re.compile(
    r"\w*(keys?|token|secrets?|passw\w*|passphrase|passcode|pass|pwd?|auth|credentials?|creds?|cookies?)"
    r"|authorization|bearer|jwt|pat|pin|psk|sig|signature"
)
_LOOKALIKES = {"bypass", "compass", "hotkey", "hotkeys", "monkey", "turkey"}
# `--no-auth` is a switch.
_SWITCHES = {"no", "skip", "disable", "enable", "use", "require", "allow", "max"}
# `AUTH_MODE` says something about a secret, and holds none.
_ABOUT = re.compile(
    r"mode|type|method|scheme|provider|enabled|disabled|required|limit|count|budget|size|length|ttl|timeout|expiry"
    r"|path|file|dir|sock|url|uri|endpoint|host|port|domain|name|user|username|scopes?|prefix|format|env|var|error"
)
_OTHER_KEY = re.compile(
    r"\b(input|output|result|state|route|sort|primary|partition|cache|public|project) keys?$"
)


def is_secret_name(name: str) -> bool:
    words = [word.lower() for word in _WORD.findall(name)]
    return (
        any(_SECRET.fullmatch(word) and word not in _LOOKALIKES for word in words)
        and words[0] not in _SWITCHES
        and not _ABOUT.fullmatch(words[-1])
        and not _OTHER_KEY.search(" ".join(words))
    )
