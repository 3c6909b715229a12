"""`check` finds a request that cannot be right, and knows the shape of a response."""

import pytest

from ..support.canvases import canvas, codes, compiled, diagnostics, if_, llm, node, seq

URL = "https://shop.example/"
POST = {"method": "post"}


def found(**config):
    drawn = canvas(node("call", "http", **{"url": URL} | config))
    return [(d.severity, d.code, d.message) for d in diagnostics(drawn)]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"url": "shop.example/a"}, "does not begin with `http://`"),
        ({"url": "ftp://shop.example"}, "does not begin with `http://`"),
        ({"url": "{user_input}.shop.example"}, "does not begin with `http://`"),
        ({"url": {"jinja": "shop.example/{{ user_input }}"}}, "does not begin with"),
        ({"url": "https:///a"}, "has no host"),
        ({"url": "https://shop.example{user_input}"}, "straight after the URL's host"),
        ({"url": URL + "${A-B}"}, "names no environment variable"),
        ({"method": "FETCH"}, "`method` must be `GET`"),
        (POST | {"json": {"a": 1}, "body": "b"}, "two bodies, `json` and `body`"),
        ({"headers": {"X Shop:": "a"}}, "not the name of a header"),
        ({"headers": {"Content-Length": 1}}, "follows from the body"),
        ({"headers": {"X-A": "1", "x-a": "2"}}, "given twice"),
        ({"headers": {"X-A": "1\nX-B: 2"}}, "line break"),
        ({"headers": {"Authorization": "Bearer hunter2"}}, "must not hold a secret"),
        ({"headers": {"X-Api-Key": {"jinja": "hunter2"}}}, "must not hold a secret"),
        ({"url": URL + "?api_key=hunter2&q={user_input}"}, "must not hold a secret"),
        (POST | {"json": {"a": [{"password": "hunter2"}]}}, "must not hold a secret"),
    ],
)
def test_errors(config, words):
    [(severity, _, message)] = found(**config)
    assert severity == "error" and words in message


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"json": {"a": 1}}, "sends a body with GET"),
        (POST | {"body": '{"q": "{user_input}"}'}, "not escaped"),
        (POST | {"body": "Total: ${user_input}"}, "reads the environment"),
        ({"url": "{user_input}", "query": {"k": "${SHOP_TOKEN}"}}, "whichever host"),
        ({"url": "https://{user_input}/", "headers": {"Cookie": "${C}"}}, "whichever"),
    ],
)
def test_warnings(config, words):
    [(severity, _, message)] = found(**config)
    assert severity == "warning" and words in message


@pytest.mark.parametrize(
    "config",
    [
        {"url": "${SHOP}/a/{user_input}?token=${TOKEN}"},
        {"url": "http://${HOST}:${PORT}/"},
        {"url": "https://me:${PASSWORD}@{user_input}.shop.example"},
        {"url": {"jinja": "{{ user_input }}/a?token={{ user_input | trim }}"}},
        {"headers": {"Authorization": "Bearer {user_input}"}},
        {"json": {}, "form": {}, "body": "", "query": None},
        POST | {"json": {"max_tokens": 5, "key": "created_at", "file": "a.pdf"}},
    ],
)
def test_what_is_no_fault(config):
    assert found(**config) == []


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("r.status == 200 and r.json.a[0].b and r.headers['x-a'] == 'b'", []),
        ("r.body == 'a'", ["UNKNOWN_KEY"]),
        ("r.status.lower() == 'ok'", ["INVALID_CONDITION"]),
        ("r.headers['ETag'] == 'a'", ["INVALID_REQUEST"]),
    ],
)
def test_the_shape_of_the_result_is_known(condition, expected):
    call = node("call", "http", url=URL, outputKey="r")
    assert codes(canvas(seq(call, if_(condition, llm("a"))))) == expected


def test_the_manifest_has_each_variable_and_the_package_its_library():
    body = {"a": [{"jinja": "${IN_JINJA}"}, {"file": "part.md"}]}
    drawn = canvas(node("call", "http", url="${SHOP}/", json=body, **POST))
    files = compiled(drawn, {"part.md": "${IN_FILE}"}).contents()
    for name in ("SHOP", "IN_JINJA", "IN_FILE"):
        assert f'"{name}"' in files["manifest.json"].decode()
    assert b"httpx" in files["requirements.txt"]
