"""Our own routes, over a real socket and the local host."""

import json
import socket
from base64 import b64encode, encodebytes
from urllib.parse import quote

import pytest

from canvasc.server.api import serving, streams
from canvasc.server.api.bodies import decoded_file
from canvasc.server.api.json_text import json_text
from canvasc.service.hosting import Limits

from ..cli.processes import wait_until
from . import workflows as w
from .servers import API_KEY, REVIEWER_KEY, events_in, served_canvases

ECHO = "/v1/workflows/echo/runs"


def refusal(response):
    error = response.json()["error"]
    assert set(error) == {"message", "type", "param", "code"}
    return response.status_code, error["param"]


def once_stopped(api, run_id):
    def stopped():
        run = api.user.get(f"/v1/runs/{run_id}").json()
        return run["status"] != "running" and run

    return wait_until(stopped)


def connection_to(api):
    port = int(api.url.rpartition(":")[2])
    return socket.create_connection(("127.0.0.1", port), timeout=30)


def first_line_after(api, *parts):
    """Sends a request that is never completed, and returns its answer's first line."""
    with connection_to(api) as connection:
        connection.sendall("\r\n".join(parts).encode())
        return connection.makefile().readline().strip()


def test_a_run_gives_its_reply_and_no_inner_text(api, models):
    models.script(think="inner plan", reply="Hello there")
    response = api.run("talk", message="Hi")
    run = response.json()
    assert (run["status"], run["output"]) == ("finished", "Hello there")
    assert (run["questions"], run["error"], run["usage"]["calls"]) == ([], None, 2)
    assert "inner plan" not in response.text
    assert api.user.get(response.headers["location"]).json() == run


def test_a_failure_does_not_say_why(api):
    response = api.run("broken", message="Hi")
    assert (response.status_code, response.json()["status"]) == (200, "failed")
    assert response.json()["error"] and "inner detail" not in response.text


def test_a_stream_has_the_text_and_ends_with_the_result(api, models):
    models.script(think="inner plan", reply="One two three")
    response = api.run("talk", message="Hi", stream=True)
    assert response.headers["content-type"].startswith("text/event-stream")
    (first, begun), *pieces, (last, run) = events_in(response.text)
    assert (first, last, begun) == ("run", "result", {"runId": run["runId"]})
    assert [piece["text"] for _, piece in pieces] == ["One ", "two ", "three"]
    assert run["output"] == "One two three" and "inner" not in response.text


def test_a_quiet_stream_is_kept_alive_and_its_run_outlives_it(
    api, tmp_path, monkeypatch
):
    monkeypatch.setattr(streams, "KEEP_ALIVE_SECONDS", 0.01)
    body = {"message": str(tmp_path / "go"), "stream": True}
    with api.user.stream("POST", "/v1/workflows/held/runs", json=body) as response:
        assert ": keep-alive" in response.iter_lines()
    run = api.user.get(response.headers["location"]).json()
    assert run["status"] == "running"
    (tmp_path / "go").touch()
    assert once_stopped(api, run["runId"])["output"] == "Released"


def test_a_run_that_is_not_waited_for_can_be_cancelled(api, tmp_path):
    run = api.run("held", message=str(tmp_path / "go"), wait=False, user="ann").json()
    assert (run["status"], run["output"]) == ("running", None)
    path = f"/v1/runs/{run['runId']}"
    assert api.user.get(f"{path}?user=bob").status_code == 404
    assert api.user.get(f"{path}?user=ann").status_code == 200
    assert refusal(api.user.get(f"{path}?user=")) == (400, "user")
    assert refusal(api.user.get(f"{path}?user=bob&user=ann")) == (400, "user")
    assert api.user.post(f"{path}/cancel?user=bob").status_code == 404
    assert api.user.post(f"{path}/cancel", json={"user": "bob"}).status_code == 404
    assert refusal(api.user.get(f"{path}?user_id=bob")) == (400, "user_id")
    assert api.reviewer.post(f"{path}/cancel").status_code == 403
    assert api.user.post(f"{path}/cancel").json()["status"] == "cancelled"
    assert api.user.get(path).json()["status"] == "cancelled"


def test_a_repeated_key_is_one_run(api):
    key = {"Idempotency-Key": "order-1"}
    first, again = (api.run("echo", key, message="Hi").json() for _ in range(2))
    assert first == again
    assert api.run("echo", key, message="Other").status_code == 409
    streamed = api.run("echo", key, message="Hi", stream=True)
    assert events_in(streamed.text)[-1] == ("result", first)


def test_a_conversation_is_found_by_its_id_alone(api):
    id_ = "shop/é \u200c1"
    path = f"/v1/conversations/{quote(id_, safe='')}"
    for message in ("one", "two"):
        api.run("echo", message=message, conversation=id_, user="ann")
    turns = api.user.get(path).json()["turns"]
    assert [(t["message"], t["output"]) for t in turns] == [
        ("one", "You said one"),
        ("two", "You said two"),
    ]
    for method in ("GET", "DELETE"):
        assert api.user.request(method, f"{path}?user=bob").status_code == 404
        assert api.user.request(method, f"{path}?user=").status_code == 404
        assert api.reviewer.request(method, path).status_code == 403
    assert api.user.delete(path).status_code == 204
    assert api.user.get(path).status_code == 404
    assert api.user.get(f"/v1/runs/{turns[0]['runId']}").status_code == 404


def test_an_id_that_several_have_is_never_guessed_at(api):
    path = "/v1/conversations/same"
    for user in ("ann", "bob"):
        api.run("echo", message=user, conversation="same", user=user)
    assert refusal(api.user.get(path)) == (409, "user")
    api.run("echo", message="nobody", conversation="same")
    assert api.user.get(path).json()["turns"][0]["message"] == "nobody"
    assert refusal(api.user.delete(path)) == (409, "user")
    assert api.user.delete(f"{path}?user=").status_code == 204
    api.user.post("/v1/workflows/broken/runs?user=bob", json={"conversation": "same"})
    assert refusal(api.user.get(f"{path}?user=bob")) == (409, "workflow")
    turns = api.user.get(f"{path}?user=bob&workflow=echo").json()["turns"]
    assert [turn["message"] for turn in turns] == ["bob"]


def test_a_user_answers_a_question_once(api):
    run = api.run("asking", message="Hi", user="ann", conversation="sizes").json()
    (question,) = run["questions"]
    assert (run["status"], run["said"]) == ("waiting", "Well. ")
    assert (question["prompt"], question["choices"]) == ("Which size?", ["S", "L"])
    assert api.user.get("/v1/questions").json() == {"questions": [question]}
    assert api.user.get("/v1/questions?user=bob").json() == {"questions": []}
    path = f"/v1/questions/{question['id']}/answer"
    assert api.user.post(path, json={"answer": "L", "user": "bob"}).status_code == 404
    assert api.user.post(f"{path}?user=bob", json={"answer": "L"}).status_code == 404
    assert api.user.post(path, json={"answer": "XL"}).status_code == 400
    assert api.user.post(path, json={"answer": "L"}).json()["output"] == "Well. Size L"
    assert api.user.post(path, json={"answer": "S"}).status_code == 409
    (turn,) = api.user.get("/v1/conversations/sizes").json()["turns"]
    assert turn["answers"] == [{"prompt": "Which size?", "answer": "L"}]


def test_only_the_reviewers_key_sees_and_answers_their_question(api):
    response = api.run("refund", message="Pay me", conversation="claim", user="ann")
    assert (response.json()["status"], response.json()["waitsForReviewer"]) == (
        "waiting",
        True,
    )
    (question,) = api.reviewer.get("/v1/questions").json()["questions"]
    reads = (response.headers["location"], "/v1/questions", "/v1/conversations/claim")
    seen = response.text + "".join(api.user.get(path).text for path in reads)
    assert question["id"] not in seen and "secret sum" not in seen
    path = f"/v1/questions/{question['id']}/answer"
    assert api.user.post(path, json={"answer": "yes"}).status_code == 404
    answered = api.reviewer.post(path, json={"answer": "no", "stream": True})
    assert events_in(answered.text)[-1][1]["output"] == "Refund: no"
    (turn,) = api.user.get("/v1/conversations/claim").json()["turns"]
    assert turn["output"] == "Refund: no"
    assert api.reviewer.post(ECHO, json={"message": "Hi"}).status_code == 403


def test_only_declared_inputs_are_set(api):
    given = {"plan": "pro", "seats": None}
    assert api.run("typed", inputs=given).json()["output"].strip() == "pro 3"
    for inputs, param in (
        ({}, "inputs.plan"),
        ({"plan": "gold"}, "inputs.plan"),
        ({"plan": "pro", "note": "too long"}, "inputs.note"),
        ({"plan": "pro", "user:role": "admin"}, "inputs"),
    ):
        assert refusal(api.run("typed", inputs=inputs)) == (400, param)


TEXT = "Grüße ???>>> " * 10 + "end"
BASE64 = b64encode(TEXT.encode()).decode()


@pytest.mark.parametrize(
    "file",
    [
        {"name": "a.txt", "data": BASE64},
        {"name": "../../a.txt", "data": encodebytes(TEXT.encode()).decode()},
        {"mimeType": "text/plain", "data": BASE64.replace("+", "-").replace("/", "_")},
        {"data": f"data:text/plain;base64,{BASE64}"},
        f"data:text/plain;charset=utf-8;base64,{BASE64}",
        f"data:text/plain,{quote(TEXT)}",
    ],
    ids=range(6),
)
def test_a_file_is_attached_or_is_an_input(api, file):
    for body in ({"files": [file]}, {"inputs": {"paper": file, "photos": [file]}}):
        assert TEXT in api.run("reading", **body).json()["output"]


def test_a_long_data_url_is_unquoted_whole():
    text = "é%a " * 30_000
    assert decoded_file(f"data:,{quote(text)}", "file").data == text.encode()


def test_a_file_is_never_a_path_or_a_link(api, tmp_path, web):
    (path := tmp_path / "private.txt").write_text("private")
    for place in (str(path), path.as_uri(), f"{web.url}/a.txt"):
        for file in (place, {"path": place}, {"url": place}, {"data": place}):
            assert api.run("reading", files=[file]).status_code == 400
            assert api.run("reading", inputs={"paper": file}).status_code == 400
    assert not web.requests


@pytest.mark.parametrize(
    ("body", "says"),
    [
        (b"", "not valid JSON"),
        (b"message=Hi", "not valid JSON"),
        (b"[]", "must be a JSON object"),
        (b'{"message": "\xff"}', "UTF-8"),
        (b'{"message": "\\ud800"}', "column"),
        (b'{"inputs": {"a": NaN}}', "not valid JSON"),
        (b'{"inputs": {"a": 1e999}}', "too large"),
        (b'{"inputs": ' + b"[" * 70 + b"]" * 70 + b"}", "64 levels"),
        (b"[" * 50_000, "not valid JSON"),
        (b'{"mesage": "Hi"}', "no field `mesage`"),
        (b'{"message": 5}', "`message`"),
        (b'{"wait": "no"}', "`wait`"),
        (b'{"user": "a\\u0000"}', "`user`"),
    ],
    ids=range(13),
)
def test_a_bad_body_is_refused_with_its_cause(api, body, says):
    response = api.user.post(ECHO, content=body)
    assert response.status_code == 400 and says in response.json()["error"]["message"]


def test_a_body_may_have_any_content_type_a_byte_order_mark_and_a_nul(api):
    body = '\ufeff{"message": "a\\u0000b", "user": null}\r\n'.encode()
    headers = {"content-type": "application/x-www-form-urlencoded"}
    run = api.user.post(ECHO, content=body, headers=headers).json()
    assert run["output"] == "You said a\0b"


def test_any_output_is_valid_json():
    text = json_text({"half": "\ud83d", "numbers": [float("nan"), float("inf"), 1.5]})
    assert json.loads(text.encode()) == {"half": "\ud83d", "numbers": [None, None, 1.5]}


def test_a_large_body_is_refused_before_it_has_arrived(api):
    head = (f"POST {ECHO} HTTP/1.1", "Host: test", f"Authorization: Bearer {API_KEY}")
    assert " 413 " in first_line_after(api, *head, "Content-Length: 1000001", "", "")
    chunk = ("Transfer-Encoding: chunked", "", f"{1_000_001:x}", "x" * 1_000_001, "")
    assert " 413 " in first_line_after(api, *head, *chunk)
    assert " 401 " in first_line_after(api, *head[:2], "Content-Length: 9", "", "")
    assert api.run("echo", message="x" * 3_000_000).status_code == 413
    assert api.run("echo", inputs={"a": [0] * 100_001}).status_code == 413


def test_all_but_health_needs_the_key(api):
    for header in (
        "",
        "Bearer",
        f"Bearer {API_KEY}x",
        f"Basic {API_KEY}",
        b"Bearer \xe9",
    ):
        for path in ("/v1/workflows", "/v1/questions", "/nowhere", "/health/x"):
            response = api.stranger.get(path, headers={"authorization": header})
            assert refusal(response) == (401, None)
            assert response.headers["www-authenticate"] == "Bearer"
    for path in ("/health", "/healthz"):
        assert api.stranger.get(path).json() == {"status": "ok"}
    for key in (API_KEY, REVIEWER_KEY):
        headers = {"authorization": f"bearer {key}"}
        listed = api.stranger.get("/v1/workflows", headers=headers).json()["workflows"]
        assert listed[0]["name"] == "echo"


def test_unknown_things_are_refused_in_the_one_shape(api):
    for id_ in ("nothing", "%00", "%ff", "x" * 5_000):
        assert api.user.get(f"/v1/runs/{id_}").status_code == 404
        assert api.user.get(f"/v1/conversations/{id_}").status_code == 404
        assert api.run(id_, message="Hi").status_code == 404
    assert refusal(api.user.get("/nowhere")) == (404, None)
    response = api.user.get(ECHO)
    assert (refusal(response), response.headers["allow"]) == ((405, None), "POST")


def test_a_fault_of_the_server_goes_only_to_the_log(api, monkeypatch, caplog):
    async def fail(*arguments):
        raise OSError("/srv/inner")

    monkeypatch.setattr(api.host, "questions", fail)
    response = api.user.get("/v1/questions")
    assert refusal(response) == (500, None) and "inner" not in response.text
    assert "/srv/inner" in caplog.text


ORIGIN = {"origin": "https://shop.example.com"}
PREFLIGHT = ORIGIN | {
    "access-control-request-method": "POST",
    "access-control-request-headers": "authorization, idempotency-key",
}


def test_there_is_no_cors_unless_it_is_asked_for(api):
    responses = [api.stranger.options(ECHO, headers=PREFLIGHT), api.run("echo", ORIGIN)]
    assert not any("access-control-allow-origin" in r.headers for r in responses)


def test_a_stalled_upload_does_not_hold_up_the_end(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(serving, "_CLOSING_SECONDS", 0)
    head = f"POST {ECHO} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {API_KEY}\r\n"
    with served_canvases(tmp_path, w.ECHO) as api:
        connection = connection_to(api)
        connection.sendall(f"{head}Content-Length: 9\r\n\r\n".encode())
        assert api.run("echo", message="Hi").status_code == 200
    with connection:
        assert (connection.recv(100), caplog.text) == (b"", "")


def test_cors_the_limit_of_runs_and_the_drain(tmp_path):
    settings = {"cors_origins": [ORIGIN["origin"]], "drain_seconds": 60}
    options = {
        "files": w.STEPS,
        "settings": settings,
        "limits": Limits(runs_in_flight=1),
    }
    with served_canvases(tmp_path, w.HELD, **options) as api:
        path = "/v1/workflows/held/runs"
        assert api.stranger.options(path, headers=PREFLIGHT).status_code == 200
        other = PREFLIGHT | {"origin": "https://other.example.com"}
        assert api.stranger.options(path, headers=other).status_code == 400
        body = {"message": str(tmp_path / "go"), "stream": True}
        with api.user.stream("POST", path, json=body) as stream:
            full = api.run("held", ORIGIN, message="Hi")
            assert (full.status_code, full.headers["retry-after"]) == (429, "1")
            assert full.headers["access-control-allow-origin"] == ORIGIN["origin"]
            api.begin_drain()
            wait_until(lambda: api.stranger.get("/health").status_code == 503)
            assert api.stranger.get("/health").json() == {"status": "draining"}
            assert api.run("held", message="Hi").status_code == 503
            (tmp_path / "go").touch()
            assert events_in(stream.read().decode())[-1][1]["output"] == "Released"
