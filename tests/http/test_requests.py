"""Values stay data in each part of a request."""

from email import message_from_bytes
from urllib.parse import parse_qsl, unquote

import pytest

from canvasc.shim.core.errors import Unusable, WorkflowError
from canvasc.shim.http.urls import fill_url

HOSTILE = "../../admin?x=1&y=2#z @evil.example\\ %2e%2e/ ${SHOP_TOKEN} {v} \"'\r\nX: 1\0 é日本+"


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "s3cr3t+t0ken&x")


def test_a_value_stays_one_segment_and_one_parameter(web, send):
    url = web.url + "/orders/{v}/lines?own={v}&fixed=a%20b"
    send(url, {"v": HOSTILE}, query={"added": "{v}", "key": "${SHOP_TOKEN}"})
    [request] = web.requests
    _, orders, value, lines = request.target.partition("?")[0].split("/")
    assert (orders, unquote(value), lines) == ("orders", HOSTILE, "lines")
    assert request.query == [
        ("own", HOSTILE),
        ("fixed", "a b"),
        ("added", HOSTILE),
        ("key", "s3cr3t+t0ken&x"),
    ]


@pytest.mark.parametrize(
    ("path", "value"), [("{v}", ".."), ("{v}", "."), ("{v}", ""), (".{v}", ".")]
)
def test_a_value_cannot_climb_the_path(web, send, path, value):
    with pytest.raises(WorkflowError, match="would lead to another path"):
        send(f"{web.url}/orders/{path}/lines", {"v": value}, method="DELETE")
    assert web.requests == []


def filled(text, *values, **variables):
    first, *others = text.split("{}")
    pieces = [(first, True)]
    for value, literal in zip(values, others, strict=True):
        pieces += [(value, False), (literal, True)]
    return fill_url(pieces, variables)


@pytest.mark.parametrize(
    ("text", "value", "url", "is_from_state"),
    [
        ("{}", " https://a.example/x?y=1\n", "https://a.example/x?y=1", True),
        ("{}/x", "https://a.example", "https://a.example/x", True),
        ("{}", "https://a.example/${KEY}", "https://a.example/$%7BKEY}", True),
        ("https://{}/x", "[::1]:8", "https://[::1]:8/x", True),
        ("https://{}.a.example", "shop", "https://shop.a.example", True),
        ("http://a.example:{}/", "81", "http://a.example:81/", True),
        (
            "https://{}@a.example",
            "b.example/#",
            "https://b.example%2F%23@a.example",
            False,
        ),
        ("${BASE}/{}", "x", "https://a.example/v1/x", False),
        (
            "https://me:${KEY}@a.example/{}",
            "x",
            "https://me:p%40%2F@a.example/x",
            False,
        ),
        (
            "https://a.example?k=${KEY}&q={}",
            "&",
            "https://a.example?k=p%40%2F&q=%26",
            False,
        ),
    ],
)
def test_a_url_is_filled_in_by_the_place_of_each_value(text, value, url, is_from_state):
    target = filled(text, value, BASE="https://a.example/v1/", KEY="p@/")
    assert target == (url, is_from_state)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("https://{}.a.example/", "evil.example/"),
        ("https://{}.a.example/", "evil.example#"),
        ("https://{}.a.example/", "evil.example\\"),
        ("https://a.example:{}/", "1@evil.example"),
        ("https://a.example{}", ".evil.example"),
        ("${BASE}{}", "@evil.example"),
        ("{}", "file:///etc/passwd"),
        ("{}", "https://a.example/\r\nX: 1"),
    ],
)
def test_a_value_cannot_change_the_host(text, value):
    with pytest.raises(Unusable):
        filled(text, value, BASE="https://a.example")


def test_a_query_repeats_a_list_and_leaves_out_null(web, send):
    query = {"tag": "{tags}", "on": True, "n": 5, "gone": "{unset?}", "where": "{box}"}
    send(web.url, {"tags": ["a", "b"], "box": {"x": 1}}, query=query)
    assert (
        web.requests[0].target == "/?tag=a&tag=b&on=true&n=5&where=%7B%22x%22%3A%201%7D"
    )


def test_json_values_keep_their_types(web, send):
    state = {"n": 3, "rows": [{"ok": True}], "v": HOSTILE}
    body = {"n": "{n}", "in": ["{rows}", "No. {n}"], "v": "{v}", "none": "{unset?}"}
    send(web.url, state, method="POST", json_body=body | {"key": "k=${SHOP_TOKEN}"})
    [request] = web.requests
    assert request.headers["Content-Type"] == "application/json"
    assert request.json == {
        "n": 3,
        "in": [[{"ok": True}], "No. 3"],
        "v": HOSTILE,
        "none": None,
        "key": "k=s3cr3t+t0ken&x",
    }


def test_a_form_is_url_encoded_or_multipart(web, send):
    form = {"v": "{v}", "tag": ["a", 2]}
    expected = [("v", HOSTILE), ("tag", "a"), ("tag", "2")]
    for headers in ({}, {"content-type": "multipart/form-data"}):
        send(web.url, {"v": HOSTILE}, method="POST", form=form, headers=headers)
    plain, multipart = web.requests
    assert parse_qsl(plain.body.decode()) == expected
    assert [(name, data.decode()) for name, _, data in parts_of(multipart)] == expected


def parts_of(request):
    """Returns the field, the file's name and the bytes of each part of a multipart body."""
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n"
    return [
        (
            part.get_param("name", header="content-disposition"),
            part.get_filename(),
            part.get_payload(decode=True),
        )
        for part in message_from_bytes(head.encode() + request.body).get_payload()
    ]


def test_a_body_is_sent_in_the_charset_that_its_header_names(web, send):
    send(web.url, {"v": HOSTILE}, method="PUT", body="<{v}>")
    latin = {"Content-Type": "text/csv; charset=iso-8859-1"}
    send(web.url, method="PUT", body="é", headers=latin)
    assert [request.body for request in web.requests] == [
        f"<{HOSTILE}>".encode(),
        b"\xe9",
    ]


@pytest.mark.parametrize("value", ["a\r\nX-Admin: 1", "a\nX-Admin: 1", "a\rb", "a\0"])
def test_a_value_cannot_start_another_header(web, send, value):
    with pytest.raises(WorkflowError, match="the header `X-Note` has a line break"):
        send(web.url, {"v": value}, headers={"X-Note": "{v}"})
    assert web.requests == []


def test_a_header_takes_any_other_text_and_reads_no_variable_in_it(web, send):
    headers = {"X-Note": "{v}", "X-Count": 2, "X-Gone": "{unset?}"}
    send(web.url, {"v": "é ${SHOP_TOKEN}\n"}, headers=headers)
    sent = web.requests[0].headers
    assert sent["X-Note"].encode("latin-1").decode() == "é ${SHOP_TOKEN}"
    assert (sent["X-Count"], sent["X-Gone"]) == ("2", None)
