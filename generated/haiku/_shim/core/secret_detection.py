"""Decides what is a secret, from its name and from its form.

`check`, `import` and the redaction of errors all ask this module, so they agree. Some
names leave no doubt, such as `DB_PASS`. Others, such as `ACME_KEY`, hold a secret
unless their value reads like an ordinary setting.
"""

import re
from collections.abc import Iterator
from enum import IntEnum, auto
from functools import lru_cache

Span = tuple[int, int]


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()))


# These find and judge the words of a name. Each is matched against one whole word, in lower case.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = _any_of(
    r"""\w*(?:secrets?|passwords?|passwd|passphrase|passcode|pwd|pass|token|apikeys?)
    \w{0,6}pw psk pat jwt bearer authorization credentials? creds? cookies?"""
)
_DOUBTFUL_WORD = re.compile(
    r"(\w*?)(?:keys?|auth)|tokens|pin|salt|pepper|sig|signature|hmac|mnemonic|sas"
)
_LOOKALIKE = _any_of(
    r"""(?:by|com|encom|ask|over|under|sur|tres|multi|low|high|band)pass
    (?:hot|mon|don|tur|turn|hoc|joc|whis|val)keys? oauth xauth"""
)
# Before `key` or `auth`, one of these words settles the doubt.
_CREDENTIAL_QUALIFIER = _any_of(
    """api access secret private priv auth app application client consumer master admin
    root service role account subscription license licence encryption decryption signing
    crypto aes hmac jwt session shared deploy ssh webhook write basic proxy redis
    rediscli stripe openai anthropic claude gemini google azure aws groq mistral cohere
    openrouter sendgrid mailgun twilio supabase tavily serpapi pinecone maps"""
)
# Before `key`, `token` or `pass`, one of these words gives it another meaning.
_OTHER_QUALIFIER = {
    "key": _any_of(
        """sort primary foreign partition range hash row shard group order index unique
        lookup search cache routing route idempotency dedup object input output result
        state error transcript subtasks project issue public pub publishable site prefix meta"""
    ),
    "token": _any_of("bos eos pad unk sep cls mask stop start end page next per"),
    "signature": _any_of("email mail"),
    "pass": _any_of("first second last single two multi render low high must"),
}
# `--no-auth` is a switch, and `MAX_TOKENS` a limit.
_SWITCH = _any_of("no skip disable enable use require allow is has show max min num")
# `AUTH_MODE` says something about a secret, and holds none.
_PROPERTY = _any_of(
    """mode type method scheme provider backend enabled disabled required limit count
    budget size length bits ttl timeout expiry expires expiration lifetime age rate
    threshold seconds minutes hours days path file filename dir directory folder sock
    url uri endpoint host port domain region name names user username email scopes?
    issuer audience algorithm prefix suffix format version env var error arn field
    column policy command cmd helper store manager profile vault realm pattern separator
    encoding symbol address samesite score criteria header"""
)
# What these name may look like a key, and is none.
_PUBLIC = _any_of(
    """public pub publishable site id arn address name names url uri endpoint path file
    sort partition cache idempotency dedup object"""
)
# `DB_PASSWORD_PROD` is a password as surely as `DB_PASSWORD` is.
_VARIANT = _any_of(
    """base value data hex b json prod production dev test staging live old new previous
    primary secondary backup admin root ro rw v"""
)

_FLAG = re.compile(
    r"(?i)|true|false|yes|no|on|off|enabled|disabled|none|null|0|1|ntlm|bearer|basic|oauth2?"
)
_LOCATION = re.compile(
    r"(?:~|\.\.?|/[A-Za-z][a-z]{2,12}|[A-Za-z]:)[\\/].*|[a-z+]+://\S*"
    r"|[\w ./\\~-]*\.(?:json|pem|key|p12|pfx|crt|txt|ya?ml|toml|ini|csv)|[\w./-]*/id_\w+"
)
# These are values such as `created_at`, `userId`, `ENG` or `30s`. Generated keys have no such words.
_ORDINARY_WORD = r"(?:[A-Z]?[a-z]{1,12}(?:[A-Z][a-z]{1,12}){0,2}|[A-Z]{1,10})"
_ORDINARY_VALUE = re.compile(
    rf"{_ORDINARY_WORD}(?:(?:[_.:/, ](?:{_ORDINARY_WORD}|[vq]?\d{{1,4}})){{1,4}}|-{_ORDINARY_WORD})?"
    r"|[\d.]{1,5}[a-z]{0,2}|[A-Z]{2,10}-?\d{1,5}|(?i:value|val|item)\d{1,2}"
)
# A generated key has a long run in which letters and digits often take turns.
_GENERATED = re.compile(
    r"(?=[A-Za-z0-9]{16})(?:[A-Za-z]*\d+[A-Za-z]+){2}|[A-Za-z]+\d{8}[A-Za-z0-9]{7}"
)
_TELLING_VALUE = re.compile(r"(?i)^[spr]k[_-]|secret|passw|token|\bkey\b")
# These are values such as `me:${PASSWORD}`, or `{key}` in an instruction.
_PLACEHOLDER = re.compile(r"(?:[^\s:]*:)?(?:\$?\{[\w:?]+\}[^\w${]*)+|\*+")

# These are the formats of model providers, GitHub, GitLab, Slack, Stripe and AWS.
_LONG_KEY_STARTS = ("sk-", "AIza", "gsk_", "xai-", "hf_")
_TOKEN_STARTS = (
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-"),
    *("xoxa-", "xoxb-", "xoxp-", "xoxs-", "sk_live_", "rk_live_", "sk_test_", "AKIA"),
)
_API_KEY = re.compile(
    rf"(?<![\w-])(?:{'|'.join(_LONG_KEY_STARTS)})(?=[\w-]{{0,99}}[^\W_]{{20}})[\w-]{{32,}}"
    rf"|\b(?:{'|'.join(_TOKEN_STARTS)})[\w-]{{16,}}",
    re.ASCII,
)

AUTH_SCHEME = r"(?i:(?:bearer|basic|token) +)?"
# In each pattern the last group is the secret. Where there is a group called `name`,
# `is_secret` decides. These forms give a secret away in any text, even in prose.
SURE_FORMS = (
    # A password may hold `@` and `/`, so it ends at the last `@`. A port is no password.
    r'://(?![^\s/@]*:\d+/)([^\s/:"]*:[^\s"]{0,300}|(?![a-z_.-]{1,15}@)[^\s/"]{1,300})@',
    r"(?<![^\s=\"'`(])(?!(?:npm|jsr|github|mailto):)[\w.-]{1,60}:(?!//)([^\s\"]{1,300})@(?:tcp|unix)\(",
    r"[?&](?P<name>[\w-]{1,60})=([^\s&#\"'`]*[^\s&#\"'`.,)\\])",
    r"[?&]key=([^\s&#\"'`]*[^\s&#\"'`.,)\\])",
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s*([\w+/=][\w+/=\s]*)",
    r"\b(eyJ[\w-]{8,}\.[\w-]+\.[\w-]+)",
    r"\bBearer +((?=\S*\d)[\w.~+/=-]{15,}[\w=])",
)
# These are the ways in which a setting, such as a program's argument, names a value.
NAMED_FORMS = (
    # This is the whole of an argument, with any spaces in it.
    rf"(?s)\A(?P<name>[\w.-]{{1,60}})(?:=|: +|(?<=-Key):|:(?=Bearer |Basic )){AUTH_SCHEME}(.+)",
    rf"(?<![\w-])(?P<name>[\w-]{{1,60}})\\?[\"']?(?:\s*[=:]\s*| )\\?(?P<quote>[\"']){AUTH_SCHEME}(.+?)\\?(?<![^\\]\\)(?P=quote)",
    r";\s*(?P<name>[\w ]{1,60})=([^;\"']+)",
    rf"(?<![\w/@-])(?P<name>[\w-]{{1,60}})[\"']?\s?(?:=|:(?=\s))\s?{AUTH_SCHEME}([^\s&\"',;{{\[]+)",
    r"(?<![^\s\"'])(?P<name>--[\w-]{1,60}) +([^\s\"'-][^\s\"']*)",
)


class _Verdict(IntEnum):
    ORDINARY = auto()
    # `SEARCH_KEY` or `TOKEN_USER` holds a secret only if the value looks like one.
    UNLIKELY = auto()
    DOUBTFUL = auto()
    SECRET = auto()


def is_secret_name(name: str) -> bool:
    """Says whether a variable, a header, an option or a field may hold a secret."""
    return _judge_name(name) in (_Verdict.DOUBTFUL, _Verdict.SECRET)


def is_secret(name: str, value: str) -> bool:
    """Says whether the whole value is a secret, given the name that it is kept under."""
    value = value.strip()
    # One of AWS's keys may begin as a path does.
    is_location = _LOCATION.fullmatch(value) and not re.fullmatch(
        r"(?=.*[A-Z]{3})[A-Za-z0-9/+]{40}", value
    )
    if _FLAG.fullmatch(value) or is_location or is_placeholder(value):
        return False
    if name == "GOOGLE_APPLICATION_CREDENTIALS":
        return value.startswith("{")
    # To a shell `PWD` is a folder, but in a connection string it is the password.
    if name == "PWD":
        return not value.startswith(("/", "."))
    if name.lower().endswith("tokens") and value.isdigit():
        return False
    verdict = _judge_name(name)
    if verdict is _Verdict.UNLIKELY:
        return bool(_GENERATED.search(value) or re.match(r"(?i)(bearer|basic) ", value))
    if verdict is not _Verdict.DOUBTFUL:
        return verdict is _Verdict.SECRET
    # A bare `key` or `key1` is most often sample data, with a value such as `value1`.
    if re.fullmatch(r"(?i)keys?[_-]?\d*", name):
        value = re.sub(r"[_-]?\d{1,2}$", "", value) or value
    return bool(_TELLING_VALUE.search(value)) or not _ORDINARY_VALUE.fullmatch(value)


def is_placeholder(value: str) -> bool:
    """Says whether the text only stands for a secret, as `${TOKEN}` does."""
    return bool(_PLACEHOLDER.fullmatch(value))


def find_api_keys(text: str) -> list[re.Match[str]]:
    """Finds the keys that have a provider's own format."""
    # Plain searches are much quicker than the pattern, and nearly always enough.
    if any(start in text for start in (*_LONG_KEY_STARTS, *_TOKEN_STARTS)):
        # A manual shows a key as `sk-xxxxxxxx...`.
        keys = _API_KEY.finditer(text)
        return [key for key in keys if not key[0].lower().endswith("x" * 12)]
    return []


def secrets_in_prose(text: str) -> list[Span]:
    """Finds the secrets that their form alone gives away. The spans may overlap."""
    spans = [key.span() for key in find_api_keys(text)]
    return spans + [span for form in SURE_FORMS for span in find_form(form, text)]


def secrets_in_setting(text: str) -> list[Span]:
    """Finds the secrets that prose can have, and the values that follow a secret's name."""
    spans = secrets_in_prose(text)
    for form in NAMED_FORMS:
        # In `Cookie: session=${ID}` the secret is the variable's.
        spans += (s for s in find_form(form, text) if "${" not in text[s[0] : s[1]])
    return spans


def find_form(form: str, text: str) -> Iterator[Span]:
    """Finds the secrets of one form, from left to right."""
    pattern, position = re.compile(form), 0
    while match := pattern.search(text, position):
        start, position = match.span(pattern.groups)
        value, name = text[start:position], match.groupdict().get("name")
        if name and not is_secret(name, value):
            # A harmless setting's value may hold other settings.
            position = match.end("name")
        elif value != "$" and not (_FLAG.fullmatch(value) or is_placeholder(value)):
            yield start, position


@lru_cache(maxsize=4096)
def _judge_name(name: str) -> _Verdict:
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or name in ("PWD", "OLDPWD"):
        return _Verdict.ORDINARY
    is_about_secret = _SWITCH.fullmatch(words[0]) or _PROPERTY.fullmatch(words[-1])
    verdict = _Verdict.ORDINARY
    for index, word in enumerate(words):
        meaning = _judge_word(word, words[index - 1] if index else "")
        is_last = all(map(_VARIANT.fullmatch, words[index + 1 :]))
        # `DB_PASSWORD_EU` is a password, but `TOKENS_PER_MINUTE` is no token.
        is_password = word in ("password", "passwd") or (word == "pass" and index)
        if meaning > _Verdict.UNLIKELY and is_about_secret:
            meaning = _Verdict.UNLIKELY
        elif meaning > _Verdict.UNLIKELY and not (is_last or is_password):
            meaning = _Verdict(meaning - 1)
        verdict = max(verdict, meaning)
    is_public = verdict is _Verdict.UNLIKELY and any(map(_PUBLIC.fullmatch, words))
    return _Verdict.ORDINARY if is_public else verdict


def _judge_word(word: str, before: str) -> _Verdict:
    if _LOOKALIKE.fullmatch(word):
        return _Verdict.ORDINARY
    # The qualifier may be part of the word, as in `SORTKEY`.
    doubtful = _DOUBTFUL_WORD.fullmatch(word)
    qualifier = (doubtful and doubtful[1]) or before
    for noun, others in _OTHER_QUALIFIER.items():
        if word.removesuffix("s").endswith(noun) and others.fullmatch(qualifier):
            return _Verdict.UNLIKELY
    if _SECRET_WORD.fullmatch(word):
        return _Verdict.SECRET
    if not doubtful:
        return _Verdict.ORDINARY
    is_settled = _CREDENTIAL_QUALIFIER.fullmatch(qualifier)
    return _Verdict.SECRET if is_settled else _Verdict.DOUBTFUL
