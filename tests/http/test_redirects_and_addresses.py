"""The guard on private addresses is tried only on the tests' own loopback servers."""

import pytest

from canvasc.shim.core.errors import WorkflowError
from canvasc.shim.http import addresses
from canvasc.shim.http.addresses import is_public

from ..support.web_server import Reply, redirect

PRIVATE = """
    127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254
    100.64.0.1 192.0.0.192 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 168.63.129.16
    :: ::1 fe80::1 fe80::1%eth0 fec0::1 fd00:ec2::254 ff0e::1 2001:db8::1 2001::1
    ::ffff:127.0.0.1 ::ffff:a9fe:a9fe ::127.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1
    64:ff9b:1::1 2002:7f00:1::
"""
PUBLIC = "8.8.8.8 172.32.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::8.8.8.8"


def test_addresses_are_classified():
    assert [address for address in PRIVATE.split() if is_public(address)] == []
    assert all(map(is_public, PUBLIC.split()))


@pytest.mark.parametrize(
    "host",
    ["127.0.0.1", "localhost", "127.1", "2130706433", "0x7f.1", "[::ffff:7f00:1]"],
)
def test_a_private_host_from_the_state_is_refused(web, send, host):
    place = f"{host}:{web.server_port}"
    for url, value in [("{v}", f"http://{place}/"), ("http://{v}/", place)]:
        with pytest.raises(WorkflowError, match="private address.*`allowPrivate`"):
            send(url, {"v": value})
    assert web.requests == []


def test_allow_private_lets_it_through(web, send):
    assert send("{v}/a", {"v": web.url}, allow_private=True)["status"] == 200


@pytest.fixture
def public_once(monkeypatch):
    """Makes the first address that is judged count as public, though it is our own."""
    verdicts = iter([True])
    monkeypatch.setattr(addresses, "is_public", lambda text: next(verdicts, False))


def use_proxy(server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", "")


def test_the_connection_goes_to_the_address_that_was_checked(
    web, other_web, send, monkeypatch, public_once
):
    async def look_up(host):
        return ["127.0.0.1"]

    monkeypatch.setattr(addresses, "addresses_of", look_up)
    use_proxy(other_web, monkeypatch)
    # Only the look-up above leads to the server, which does not listen on `::1`.
    host = f"[::1]:{web.server_port}"
    send("http://{v}/", {"v": host}, method="POST", json_body={"a": 1})
    [request] = web.requests
    assert (request.headers["Host"], request.json) == (host, {"a": 1})
    assert other_web.requests == []


@pytest.mark.parametrize("is_from_state", [True, False])
def test_a_public_host_cannot_redirect_to_a_private_one(
    web, other_web, send, public_once, is_from_state
):
    web.replies["/"] = redirect(other_web.url)
    with pytest.raises(WorkflowError, match="private address"):
        send("{v}" if is_from_state else web.url, {"v": web.url})
    assert (len(web.requests), other_web.requests) == (1, [])


def test_a_named_host_goes_through_the_proxy_and_counts_as_public(
    web, other_web, send, monkeypatch
):
    use_proxy(other_web, monkeypatch)
    other_web.replies["/a"] = redirect(f"http://localhost:{web.server_port}/")
    with pytest.raises(WorkflowError, match="private address"):
        send(web.url + "/a")
    assert [request.target for request in other_web.requests] == [web.url + "/a"]
    assert web.requests == []


def test_credentials_follow_a_redirect_only_within_the_host(web, other_web, send):
    web.replies = {"/": redirect("/b", 307), "/b": redirect(other_web.url, 308)}
    headers = {"Authorization": "a", "Cookie": "b=1", "X-Shop": "c"}
    send(web.url, method="POST", headers=headers, json_body={"n": 1})
    same, [other] = web.requests[1], other_web.requests
    assert {name: same.headers[name] for name in headers} == headers
    assert not any(name in other.headers for name in headers)
    assert same.json == other.json == {"n": 1}


def test_a_secret_in_the_body_or_the_query_does_not_follow(
    web, other_web, send, monkeypatch
):
    monkeypatch.setenv("SHOP_TOKEN", "t0ken-for-the-shop")
    web.replies["/"] = lambda request: redirect(other_web.url + request.target, 307)
    for place in ("form", "json_body", "query"):
        with pytest.raises(WorkflowError, match=r"must not be sent \${SHOP_TOKEN}"):
            send(web.url, method="POST", **{place: {"t": "${SHOP_TOKEN}"}})
    assert other_web.requests == []


def test_a_post_is_followed_by_a_get_after_303(web, send):
    web.replies = {"/": redirect("/done", 303), "/done": Reply(b"Done")}
    assert send(web.url, method="POST", body="pay")["text"] == "Done"
    assert [(r.method, r.body) for r in web.requests] == [
        ("POST", b"pay"),
        ("GET", b""),
    ]


@pytest.mark.parametrize(
    ("location", "message"),
    [("/", "more than 10 times"), ("file:///etc/passwd", "not http or https")],
)
def test_a_redirect_that_leads_nowhere_fails(web, send, location, message):
    web.replies["/"] = redirect(location)
    with pytest.raises(WorkflowError, match=message):
        send(web.url)
