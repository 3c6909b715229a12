"""Finds the secrets in a drawn workflow's texts, where a false alarm would do harm.

People leave real keys in prompts and code, but also samples such as `?key=YOUR_KEY`, which
have to stay. So besides its name or its form, a value has to look like a real credential.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...shim.core.secret_detection import (
    AUTH_SCHEME,
    SURE_FORMS,
    find_api_keys,
    find_form,
    is_secret,
    secrets_in_setting,
)

# In each pattern the last group is the secret.
_SERVICE_FORMS = (
    # These are the keys of Dify itself, Tavily, Firecrawl, Jina, Perplexity, Notion and others.
    r"(?<![\w-])((?:app|dataset|tvly(?:-dev|-prod)?|fc|pplx|nvapi)-[A-Za-z0-9]{24,})",
    r"(?<![\w-])((?:jina|ntn|secret|pat|r8)_[\w-]{0,9}[A-Za-z0-9]{24}[\w-]*)",
    r"(?<![\w-])((?:LTAI|AKID|AKLT)[A-Za-z0-9]{12,})",
    r"(?<![\w-])(sk-(?=[\w-]{0,99}\d[A-Za-z]*\d)[\w-]{16,})",
    r"(bce-v3/[\w-]+/\w{20,})",
    r"(?<!\d)(\d{8,10}:AA[\w-]{30,})",
    # Whoever has the address of a webhook or of a hosted MCP server can use it.
    r"://[^\s\"']{0,200}?(?:hooks?|mcp|ftqq)\b[^\s\"'?]{0,200}?/([\w=-]{20,})",
)
_NAME = r"(?<![\w-])(?P<name>[A-Za-z_][\w.-]{0,60})"
# These are `token = "..."`, `"token": "..."`, `token: str = "..."` and `getenv("TOKEN", "...")`.
_NAMED_LITERAL = re.compile(
    rf"""{_NAME}(?:\\?["']\]?)?"""
    r"""(?:: ?\w+ ?=|\s{0,20}(?:[=!]?==?|:|\|\||\?\?)|(?P<comma>(?<=["']),))"""
    rf"""\s{{0,20}}\(?\s{{0,20}}[bfru]?\\?(?P<quote>"{{3}}|["'`]){AUTH_SCHEME}"""
    r"""(?P<value>[^\n"'`]{4,2000}?)\\?(?P=quote)"""
)
# These are `auth=(user, "...")`, `HTTPBasicAuth(user, "...")` and `smtp.login(user, "...")`.
_PASSWORD_ARGUMENT = re.compile(
    r"(?:\bauth ?= ?|BasicAuth|DigestAuth|\.login)\([^,\n]{1,200},\s{0,40}"
    r"""(["'])(?P<value>[^\n"']{4,200})\1\s{0,40}\)"""
)
# This is `user, password = "...", "..."`.
_NAMED_PAIR = re.compile(
    r"""(?<![\w.])(\w{1,60}), ?(\w{1,60}) ?= ?["']([^\n"']{0,200})["'], ?["']([^\n"']{0,200})["']"""
)
# Several clouds call an access key and its secret key AK and SK.
_SHORT_NAME = re.compile(r"(?i)(?:^|_)[as]k$")
# These are `password: ...` and `The API key is ...`, also in Chinese and Japanese.
_NAMED_WORD = re.compile(
    r"(?:(?<![A-Za-z_-])(?P<name>(?i:api |access |secret )?[A-Za-z][A-Za-z_-]{1,60})|密钥|秘钥|密码|令牌|APIキー|パスワード)"
    rf"[\"'`*\\]{{0,3}}(?: ?[:=：是为は]| is|(?<=(?i:key)) |(?<=(?i:token|sword)) )[ \"'`*\\]{{0,4}}{AUTH_SCHEME}"
    r"(?P<value>[A-Za-z0-9][A-Za-z0-9_.~+/=!@#$%^*-]{6,2000}[A-Za-z0-9=!])"
)
_SAMPLE = re.compile(
    r"(?i)x{4}|\*{3}|\.{3}|…|\{\{|\$\{|\{\w*\}|%s|^<.*>$|^\[.*\]$|(?<![a-z\d])"
    r"(?:your|here|placeholder|replace)(?![a-z\d])|^your|[^\x00-\x7f]"
)
_SURE_NAME = re.compile(
    r"(?i)passw|pwd|(?:api|access|app|client).?(?:key|token|secret)"
)
_SIGNED_LINK = re.compile(r"(?i)[?&][\w-]*(?:signature|sign|sig|expires)=")
# A value such as `access_token` is the name of a field, and not what is in it.
_LABEL = re.compile(
    r"(?i)(?:(?:api|access|refresh|client|app|user|auth(?:orization)?|bearer|secret|token"
    r"|key|pass(?:word|wd)?|pwd|cookie|str(?:ing)?|text|x)[ _-]?){1,4}"
)


class Found(NamedTuple):
    start: int
    end: int
    # This is the name that the text keeps the secret under, if it has one.
    name: str = ""


def is_sample(value: str) -> bool:
    """Says whether a value only shows where a secret would go, as `sk-xxxx` does."""
    return bool(_SAMPLE.search(value))


def looks_generated(value: str, shortest: int = 8) -> bool:
    """Says whether a value is unlike the words of a text, and so is not in one by chance."""
    if len(value) < shortest or is_sample(value):
        return False
    has_both = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return bool(has_both or len(re.findall(r"[a-z][A-Z]", value)) > 3)


def is_credential(name: str, value: str) -> bool:
    """Says whether a value that is kept under this name is a real secret."""
    if _SHORT_NAME.search(name):
        return " " not in value and looks_generated(value, shortest=16)
    if not (is_secret(name, value) and re.search(r"[^\W_]", value)) or is_sample(value):
        return False
    # Only some names, such as `password`, make a secret even of an ordinary word.
    if is_secret(name, "word") and not re.search(r"(?i)^tokens?$", name):
        is_phrase = " " in value and not re.search(r"(?i)pass|cookie", name)
        # People choose passwords, but no service issues a short word as a key or a token.
        is_word = re.fullmatch(r"[A-Z]{1,10}|[A-Z]?[a-z]{1,9}", value)
        is_issued = re.search(r"(?i)(?:key|token)$", name)
        return not (is_phrase or (is_word and is_issued) or _LABEL.fullmatch(value))
    return " " not in value and looks_generated(value, shortest=12)


def in_prose(text: str) -> list[Found]:
    """Finds the secrets in a prompt, a description or a note."""
    # Most texts of a file are short names, and every secret in prose is longer.
    if len(text) < 16:
        return []
    named = (f for f in _named_literals(text) if looks_generated(_at(text, f), 12))
    found = [*named, *_named_words(text), *_by_form(text)]
    return _apart(f for f in found if not _is_in_signed_link(text, f))


def in_code(text: str) -> list[Found]:
    """Finds the secrets in a program or in JSON, and in the comments and strings of those."""
    words = (f for f in _named_words(text) if _is_random(_at(text, f)))
    return _apart(
        [*_by_position(text), *_named_literals(text), *words, *_by_form(text)]
    )


def in_setting(name: str, text: str) -> list[Found]:
    """Finds the secrets in a header, a URL or a body, where even a sample needs a variable.

    These are all that `check` would refuse there, and those that code could have.
    """
    value = re.sub(rf"\A{AUTH_SCHEME}", "", text.strip())
    if "{" not in value and is_secret(name, value.replace("*", "x")):
        end = len(text.rstrip())
        return [Found(end - len(value), end, name)]
    found = in_code(text)
    # A reference gives way to a placeholder of the same length, which is no secret.
    text = re.sub(r"\{\{[^{}]*\}\}", lambda m: "{" + "k" * (len(m[0]) - 2) + "}", text)
    for start, end in secrets_in_setting(text):
        before = re.search(r"([\w-]+)[\W]{1,6}\Z", text[max(start - 70, 0) : start])
        if "{" not in text[start:end]:
            found.append(Found(start, end, before[1] if before else ""))
    return _apart(found)


def _by_form(text: str) -> Iterator[Found]:
    for key in find_api_keys(text):
        yield Found(*key.span(), "api key")
    for form in (*SURE_FORMS, *_SERVICE_FORMS):
        for start, end in find_form(form, text):
            value = text[start:end]
            if text.endswith("://", 0, start):
                password = value.partition(":")[2] or value
                if is_credential("password", password) and "{" not in value:
                    yield Found(end - len(password), end, "password")
            # In a text without spaces, the next words follow a value directly.
            elif looks_generated(value := re.split(r"[^\0-~]|[{<)\]]|\\n", value)[0]):
                yield Found(start, start + len(value.rstrip()))


def _by_position(text: str) -> Iterator[Found]:
    for match in _PASSWORD_ARGUMENT.finditer(text):
        if is_credential("password", match["value"]):
            yield Found(*match.span("value"), "password")
    for match in _NAMED_PAIR.finditer(text):
        for name, value in ((1, 3), (2, 4)):
            if is_credential(match[name], match[value]):
                yield Found(*match.span(value), match[name])


def _named_literals(text: str) -> Iterator[Found]:
    position = 0
    while match := _NAMED_LITERAL.search(text, position):
        name = match["name"].rpartition(".")[2]
        # After a comma, only the default of an environment variable is a named value.
        is_value = not match["comma"] or text.endswith(
            ("getenv(", "environ.get("), 0, match.start() - 1
        )
        if is_value and is_credential(name, match["value"]):
            # A word that the code goes on to replace only keeps a place.
            calls = (f".replace({quote}{match['value']}{quote}" for quote in "\"'")
            if not (match["value"].isalpha() and any(call in text for call in calls)):
                yield Found(*match.span("value"), name)
        position = match.end("name")


def _named_words(text: str) -> Iterator[Found]:
    position = 0
    while match := _NAMED_WORD.search(text, position):
        name, value = match["name"] or "password", match["value"]
        is_sure = _SURE_NAME.search(name) and looks_generated(value, 10)
        if is_secret(name, value) and (is_sure or _is_random(value)):
            yield Found(*match.span("value"), name)
        position = match.start("value")


def _is_random(value: str) -> bool:
    """A name in a program may have a digit or two, but not in several places."""
    runs = re.findall(r"\d+", value)
    is_name = len(runs) < 3 and max(map(len, runs), default=0) < 5
    return looks_generated(value, 12) and not is_name


def _is_in_signed_link(text: str, found: Found) -> bool:
    """A signed link is made to be shown, and opens only one file for a time."""
    before = re.split(r"[\s\"']", text[max(found.start - 2000, 0) : found.end])[-1]
    after = re.split(r"[\s\"']", text[found.end : found.end + 2000])[0]
    is_parameter = "?" in before and not re.search(r"(?i)token|key", found.name)
    return is_parameter and bool(_SIGNED_LINK.search(before + after))


def _at(text: str, found: Found) -> str:
    return text[found.start : found.end]


def _apart(candidates: Iterable[Found]) -> list[Found]:
    """Sorts the finds, and of those that overlap keeps the first and longest."""
    kept: list[Found] = []
    for found in sorted(candidates, key=lambda f: (f.start, -f.end)):
        if not kept or found.start >= kept[-1].end:
            kept.append(found)
    return kept
