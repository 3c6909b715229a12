"""A response becomes data within limits, whatever the server sends."""

import gzip
import itertools
import json
import logging
import traceback
import zlib

import pytest

from canvasc.shim.core.errors import WorkflowError
from canvasc.shim.nodes import http

from ..support.web_server import Reply

SECRET = "tok/3n+9f&8e7d"


def test_a_result_has_four_parts(web, send):
    web.replies["/"] = Reply({"id": 7}, 201, {"X-Left": "9"})
    result = send(web.url)
    assert result.pop("headers")["x-left"] == "9"
    assert result == {"status": 201, "text": '{"id": 7}', "json": {"id": 7}}


def test_a_status_outside_2xx_fails_unless_it_is_accepted(web, send):
    web.replies["/a"] = Reply(b"No such\norder", 404)
    message = f"GET {web.url}/a was answered with 404 Not Found: No such order"
    with pytest.raises(WorkflowError, match=message):
        send(web.url + "/a?private=1")
    assert send(web.url + "/a", accept_any_status=True)["status"] == 404


@pytest.mark.parametrize(
    ("text", "codec", "content_type"),
    [
        ("café €", "cp1252", "text/plain; charset=ISO-8859-1"),
        ("café", "cp1252", "text/plain"),
        ("日本語①", "cp932", 'text/html; charset="Shift_JIS"'),
        ('<meta charset="koi8-r">да', "koi8-r", "text/html"),
        ('<?xml version="1.0" encoding="gb2312"?>喆', "gbk", "application/xml"),
        ('{"a": "é"}', "utf-16", "application/json"),
        ('{"a": "é"}', "utf-8-sig", "application/json; charset=utf-8"),
        ("é", "utf-8", "text/plain; charset=unheard-of"),
        ("é", "utf-8", "text/plain; charset=zlib"),
    ],
)
def test_text_is_decoded_by_its_charset(web, send, text, codec, content_type):
    web.replies["/"] = Reply(text.encode(codec), headers={"Content-Type": content_type})
    assert send(web.url)["text"] == text


@pytest.mark.parametrize(
    ("path", "content_type", "disposition", "name"),
    [
        ("/draw", "image/png", "", "file.png"),
        ("/a/b%20c.png?x=1", "image/png; charset=utf-8", "", "b c.png"),
        ("/", "image/png", "attachment; filename*=UTF-8''..%2F%C3%A9.png", "é.png"),
    ],
)
def test_a_binary_body_is_a_file(web, send, path, content_type, disposition, name):
    headers = {"Content-Type": content_type, "Content-Disposition": disposition}
    web.replies[path.partition("?")[0]] = Reply(b"\x89PNG\0\xff", headers=headers)
    result = send(web.url + path)
    assert result["text"] == ""
    assert [*result["file"].values()][:3] == [name, "image/png", 6]


def test_text_is_a_file_only_as_an_attachment(web, send, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "t0ken-for-the-shop")
    headers = {"Content-Type": "text/csv"}
    web.replies["/"] = Reply(b"t0ken-for-the-shop", headers=headers)
    assert send(web.url).keys() == {"status", "headers", "text", "json"}
    headers["Content-Disposition"] = 'attachment; filename="a.csv"'
    result = send(web.url, query={"token": "${SHOP_TOKEN:-}"})
    assert result["text"] == "${SHOP_TOKEN}"
    assert result["file"]["size"] == len("${SHOP_TOKEN}")


@pytest.mark.parametrize(
    ("body", "data"),
    [
        (b"", None),
        (b"{broken", None),
        (b"[NaN, 1]", [None, 1]),
        (b"[1e999]", None),
        (b'["\\ud83d!"]', ["?!"]),
        (b"[" * 500 + b"]" * 500, None),
        (b"[" * 50_000, None),
    ],
    ids=range(7),
)
def test_json_is_only_what_can_be_stored(web, send, body, data):
    web.replies["/"] = Reply(body)
    result = send(web.url)
    assert (result["text"], result["json"]) == (body.decode(), data)


@pytest.mark.parametrize(
    ("coding", "compress"),
    [
        ("gzip", gzip.compress),
        ("gzip, gzip", lambda data: gzip.compress(gzip.compress(data))),
        ("deflate", zlib.compress),
        ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ],
)
def test_the_limit_holds_after_decompression(web, send, coding, compress):
    packed, headers = compress(b"a" * 1000), {"Content-Encoding": coding}
    web.replies["/"] = Reply(packed, headers=headers)
    web.replies["/cut"] = Reply(packed[:-6], headers=headers)
    assert send(web.url, max_bytes=1000)["text"] == "a" * 1000
    with pytest.raises(WorkflowError, match="more than 999 bytes.*`maxBytes`"):
        send(web.url, max_bytes=999)
    with pytest.raises(WorkflowError, match="damaged"):
        send(web.url + "/cut")


def test_a_huge_reply_is_refused_by_default(web, send):
    web.replies["/endless"] = Reply(itertools.repeat(b"a" * 65536))
    web.replies["/declared"] = Reply(
        iter([]), headers={"Content-Length": "99999999999"}
    )
    for path in web.replies:
        with pytest.raises(WorkflowError, match="more than 10,000,000 bytes"):
            send(web.url + path)
    assert send(web.url + "/declared", method="HEAD")["status"] == 200


def test_a_reply_that_trickles_runs_out_of_time(web, send, monkeypatch):
    def trickle():
        while not web.has_stopped.wait(0.01):
            yield b"a"

    monkeypatch.setattr(http, "DEFAULT_SECONDS", 0.1)
    web.replies["/"] = Reply(trickle())
    with pytest.raises(WorkflowError, match="timed out after 0.1 s.*`timeout`"):
        send(web.url)


def test_a_post_that_is_cut_off_is_not_sent_again(web, send):
    web.replies["/"] = lambda request: None
    with pytest.raises(WorkflowError, match="POST .* failed: Server disconnected"):
        send(web.url, method="POST", body="pay")
    assert len(web.requests) == 1


def echo(status):
    def reply(request):
        sent = {"target": request.target, "body": request.body.decode()}
        text = json.dumps(sent | dict(request.headers)).replace("/", "\\/")
        return Reply(text.encode(), status, {"X-Echo": request.target})

    return reply


@pytest.mark.parametrize(
    ("url", "fields"),
    [
        ("http://HOST/", {"headers": {"Authorization": "Bearer ${SHOP}"}}),
        ("http://HOST/", {"query": {"api_key": "${SHOP}"}}),
        ("http://HOST/?token=${SHOP}", {}),
        ("http://me:${SHOP}@HOST/", {}),
        (
            "http://HOST/",
            {"method": "POST", "json_body": {"a": {"password": "${SHOP}"}}},
        ),
        ("http://HOST/", {"method": "POST", "form": {"secret": "${SHOP}"}}),
    ],
)
def test_a_secret_that_is_echoed_reaches_nothing(
    web, send, monkeypatch, caplog, url, fields
):
    monkeypatch.setenv("SHOP", SECRET)
    caplog.set_level(logging.DEBUG)
    url = url.replace("http://", "").replace("HOST", web.url.removeprefix("http://"))
    web.replies["/"] = [echo(200), echo(401)]
    result = send(f"http://{url}", **fields)
    with pytest.raises(WorkflowError, match="401") as failure:
        send(f"http://{url}", **fields)
    assert "${SHOP}" in result["text"] and "${SHOP}" in str(result["json"])
    shown = f"{result}{traceback.format_exception(failure.value)}{caplog.text}"
    assert "8e7d" not in shown and "bWU6" not in shown


def test_a_variable_that_is_no_secret_stays_in_the_response(web, send, monkeypatch):
    monkeypatch.setenv("SHOP_URL", web.url)
    monkeypatch.setenv("REGION", "europe-west1")
    web.replies["/"] = Reply({"next": f"{web.url}/2", "region": "europe-west1"})
    result = send("${SHOP_URL}/", headers={"X-Region": "${REGION}"})
    assert result["json"] == web.replies["/"].body
