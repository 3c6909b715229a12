"""Two server processes share PostgreSQL and Temporal, and no folder but that of files."""

import base64
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path

import openai
import pytest
from fastapi.testclient import TestClient

from ..cli.processes import Started, call, wait_until
from ..serve.servers import (
    API_KEY,
    REVIEWER_KEY,
    client_for,
    events_in,
)
from ..support.canvases import PROJECT, canvas, human, llm, node, par, seq
from ..support.model_server import ModelServer, calling
from ..support.postgres_server import HOW_TO_GET, INITDB, PASSWORD, PostgresServer
from ..support.temporal_server import TemporalServer, free_port
from ..test_docs import blocks

STEPS = """
import os, time
from pathlib import Path
from google.genai.types import Part

def note(state):
    with open(Path(os.environ["BOARD"], "log"), "a") as file:
        print(ascii(state["user_input"]), file=file)

def hold(state):
    gate = Path(os.environ["BOARD"], "hold " + state["user_input"][:20].replace("\\0", ""))
    if gate.exists():
        Path(f"{gate} reached").touch()
    while gate.exists():
        time.sleep(0.01)

def tally(state):
    if state["user_input"] == "fail":
        raise ValueError("the inner cause")
    seen = [*state.get("seen", []), state["user_input"]]
    return {"seen": seen, "user:turns": state.get("user:turns", 0) + 1}

async def keep(text: str, tool_context):
    earlier = await tool_context.load_artifact("user:note")
    await tool_context.save_artifact("user:note", Part(text=text))
    return {"earlier": earlier and earlier.text}
"""


def step(name, **config):
    return node(name, "custom", function=f"steps.py:{name}", **config)


def say(id_, text):
    return node(id_, "answer", text=text)


def review(id_):
    return human(
        id_, f"{id_} {{user_input}}?", id_, choices=["yes", "no"], ask="reviewer"
    )


CANVASES = [
    canvas(
        seq(step("note"), step("hold"), step("tally", outputs=["seen", "user:turns"])),
        name="tally",
        persist=["seen"],
        output='{"seen": seen, "turns": state["user:turns"]}',
    ),
    canvas(
        seq(
            llm("triage", key="verdict", visible=False),
            say("first", "Checking. "),
            step("hold"),
            review("refund"),
            step("note"),
            say("last", "It is {refund}."),
        ),
        name="refund",
    ),
    canvas(
        seq(par(review("legal"), review("money")), say("last", "{legal} {money}")),
        name="both",
    ),
    canvas(llm("talker", tools=["steps.py:keep"]), name="talk"),
    canvas(node("read", "document", file="user_files", outputKey="text"), name="read"),
]


class Server:
    """A `canvasc serve` in a folder of its own."""

    def __init__(self, started):
        self.started, self.url = started, None
        wait_until(
            lambda: "\n" in started.read("stdout") or not started.process.is_alive()
        )
        assert started.process.is_alive(), self.log
        self.url = started.read("stdout").split()[-1]
        self.user = client_for(self.url, API_KEY)
        self.reviewer = client_for(self.url, REVIEWER_KEY)

    @property
    def log(self):
        return self.started.read("stderr")

    def post(self, workflow, message, key=None, **body):
        headers = {"Idempotency-Key": key} if key else None
        path = f"/v1/workflows/{workflow}/runs"
        return self.user.post(path, json={"message": message, **body}, headers=headers)

    def run(self, *arguments, **body):
        response = self.post(*arguments, **body)
        assert response.is_success, response.text + self.log
        return response.json()

    def read(self, run):
        return self.user.get(f"/v1/runs/{run['runId']}").json()

    def until(self, status, run):
        return wait_until(lambda: (now := self.read(run))["status"] == status and now)

    def turns(self, conversation, **query):
        found = self.user.get(f"/v1/conversations/{conversation}", params=query)
        return [(turn["message"], turn["status"]) for turn in found.json()["turns"]]

    def reviews(self, user):
        return self.reviewer.get("/v1/questions", params={"user": user}).json()[
            "questions"
        ]

    def approve(self, question, answer="yes", **body):
        path = f"/v1/questions/{question['id']}/answer"
        return self.reviewer.post(path, json={"answer": answer, **body})


class Site:
    """What the servers share. Steps log to its board, and wait at the gates that are there."""

    def __init__(self, folder, postgres, models):
        self.folder, self.postgres, self.models = folder, postgres, models
        (folder / "steps.py").write_text(STEPS)
        (folder / "log").touch()
        for drawn in CANVASES:
            (folder / f"{drawn['name']}.json").write_text(json.dumps(drawn))
        self.environment = os.environ | models.environment()
        self.environment |= {
            "BOARD": str(folder),
            "CANVASC_FILES": str(folder / "files"),
            "CANVASC_API_KEY": API_KEY,
            "CANVASC_REVIEWER_KEY": REVIEWER_KEY,
        }

    def start(self, names, *options, **variables):
        sources = [self.folder / f"{name}.json" for name in names]
        home = self.folder / f"home {free_port()}"
        home.mkdir()
        shared = ("--runtime", "temporal", "--sessions", self.postgres.uri)
        words = ("serve", *sources, "--port", 0, *shared, *options)
        return Started(*words, env=self.environment | variables, cwd=home)

    def times_logged(self, message):
        return (self.folder / "log").read_text().splitlines().count(ascii(message))

    @contextmanager
    def holding(self, message):
        """Yields a function that waits until a step is held."""
        gate = self.folder / f"hold {message}"
        gate.touch()
        try:
            yield lambda: wait_until(Path(f"{gate} reached").exists)
        finally:
            gate.unlink()


@pytest.fixture(scope="module")
def site(temporal, tmp_path_factory):
    if not INITDB:
        pytest.skip(HOW_TO_GET)
    with PostgresServer() as postgres, ModelServer() as models:
        yield Site(tmp_path_factory.mktemp("site"), postgres, models)
        models.shutdown()


@pytest.fixture(scope="module")
def servers(site):
    """They start together, on a database that has no tables yet."""
    names = [drawn["name"] for drawn in CANVASES]
    with site.start(names) as one, site.start(names) as two:
        both = Server(one), Server(two)
        yield both
        for server in both:
            assert PASSWORD not in server.log and "Traceback" not in server.log
            assert not list(site.folder.glob("home */*"))


def at_once(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda function: function(), calls))


def text_in(events):
    return "".join(data["text"] for name, data in events if name == "text")


def test_a_conversation_goes_on_through_any_server_and_users_stay_apart(servers):
    one, two = servers
    first = one.run("tally", "a\0é", conversation="c", user="ann")
    assert two.read(first) == first
    second = two.run("tally", "b", conversation="c", user="ann")
    assert second["output"] == {"seen": ["a\0é", "b"], "turns": 2}
    assert one.run("tally", "c", user="ann")["output"] == {"seen": ["c"], "turns": 3}
    long_name = "b" * 256
    for user in (long_name, None):
        other = one.run("tally", "d", conversation="c", user=user)
        assert other["output"] == {"seen": ["d"], "turns": 1}
    assert one.turns("c", user="ann") == [("a\0é", "finished"), ("b", "finished")]
    assert two.turns("c", user=long_name) == [("d", "finished")]
    assert two.user.get(f"/v1/runs/{first['runId']}?user=bob").status_code == 404
    assert two.user.get("/v1/runs/%00").status_code == 404


def test_messages_through_two_servers_take_turns(servers):
    messages = [f"m{number}" for number in range(6)]
    runs = at_once(
        *(
            lambda n=n: servers[n % 2].run("tally", messages[n], conversation="busy")
            for n in range(6)
        )
    )
    order = [message for message, _ in servers[0].turns("busy")]
    assert sorted(order) == messages
    for message, run in zip(messages, runs, strict=True):
        assert run["output"]["seen"] == order[: order.index(message) + 1]


def test_an_idempotency_key_that_two_servers_get_is_one_run(site, servers):
    one, two = servers
    runs = at_once(*(lambda s=s: s.run("tally", "once", key="k") for s in servers))
    assert runs[0] == runs[1] == two.run("tally", "once", key="k")
    assert site.times_logged("once") == 1
    assert one.post("tally", "other", key="k").status_code == 409
    assert one.post("tally", "once", key="k", conversation="new").status_code == 409
    assert one.run("tally", "once", key="k", user="ann")["runId"] != runs[0]["runId"]


def test_two_answers_count_once(site, servers):
    one, two = servers
    asked = events_in(
        one.post("refund", "r1", conversation="r", user="rita", stream=True).text
    )
    waiting = asked[-1][1]
    assert (waiting["status"], waiting["questions"]) == ("waiting", [])
    assert (waiting["usage"]["calls"], waiting["waitsForReviewer"]) == (1, True)
    assert two.run("refund", "hello?", conversation="r", user="rita") == waiting
    (question,) = two.reviews("rita")
    assert question["prompt"] == "refund r1?"
    assert two.user.get("/v1/questions?user=rita").json() == {"questions": []}
    own = two.user.post(
        f"/v1/questions/{question['id']}/answer", json={"answer": "yes"}
    )
    assert (own.status_code, two.approve(question, "perhaps").is_client_error) == (
        404,
        True,
    )
    answers = at_once(*(lambda s=s: s.approve(question, stream=True) for s in servers))
    taken, refused = sorted(answers, key=lambda answer: answer.status_code)
    assert (taken.status_code, refused.status_code) == (200, 409)
    assert (site.times_logged("r1"), one.reviews("rita")) == (1, [])
    assert one.turns("r") == [("r1", "finished")]
    assert text_in(asked) == "Checking. "
    assert text_in(events_in(taken.text)) == "Checking. It is yes."


def test_text_comes_before_the_run_stops(site, servers):
    body = {"message": "slow", "stream": True}
    with ExitStack() as stack:
        with site.holding("slow"):
            request = servers[0].user.stream(
                "POST", "/v1/workflows/refund/runs", json=body
            )
            lines = stack.enter_context(request).iter_lines()
            assert any("Checking. " in line for line in lines)
        assert "waiting" in "".join(lines)


def test_any_server_cancels_a_running_a_queued_and_a_waiting_run(site, servers):
    one, two = servers
    with site.holding("stuck") as until_held:
        runs = [
            one.run("tally", m, conversation="x", wait=False) for m in ("stuck", "next")
        ]
        runs.append(one.run("both", "b", user="cora"))
        until_held()
        assert two.user.delete("/v1/conversations/x").status_code == 409
        for run in reversed(runs):
            cancelled = two.user.post(f"/v1/runs/{run['runId']}/cancel").json()
            assert cancelled["status"] == "cancelled"
        assert one.run("tally", "on", conversation="x")["output"]["seen"] == ["on"]
    assert (site.times_logged("next"), one.reviews("cora")) == (0, [])


def test_a_failure_is_in_the_log_and_not_in_the_reply(servers):
    failed = servers[0].run("tally", "fail", conversation="f")
    assert failed["status"] == "failed" and "inner" not in json.dumps(failed)
    assert "the inner cause" in servers[0].log + servers[1].log
    assert servers[1].run("tally", "on", conversation="f")["status"] == "finished"
    noise = base64.b64encode(os.urandom(2_200_000)).decode()
    assert servers[0].post("tally", noise).status_code == 413


def test_a_chat_and_a_users_artifacts_go_on_through_any_server(site, servers):
    site.models.script(
        talker=[
            calling("keep", text="first"),
            "One.",
            calling("keep", text="second"),
            "Two.",
        ]
    )
    messages = [
        {"role": "user", "content": "Earlier"},
        {"role": "assistant", "content": "Elsewhere"},
    ]
    for server, message in zip(servers, ("Now", "Again"), strict=True):
        client = openai.OpenAI(
            base_url=f"{server.url}/v1", api_key=API_KEY, max_retries=0
        )
        messages.append({"role": "user", "content": message})
        reply = client.chat.completions.create(
            model="talk", messages=messages, user="tom"
        )
        messages.append(
            {"role": "assistant", "content": reply.choices[0].message.content}
        )
    assert [message["content"] for message in messages[3::2]] == ["One.", "Two."]
    sent = json.dumps(site.models.last("talker").body)
    assert all(
        text in sent for text in ("Elsewhere", "Now", "One.", '"earlier": "first"')
    )


def test_an_edited_message_goes_on_from_the_state_before_it(servers):
    def chat(server, *texts):
        roles = cycle(("user", "assistant"))
        messages = [{"role": next(roles), "content": text} for text in texts]
        body = {"model": "tally", "messages": messages, "user": "eve"}
        reply = server.user.post("/v1/chat/completions", json=body).json()
        return reply["choices"][0]["message"]["content"]

    first = chat(servers[0], "a")
    assert json.loads(chat(servers[1], "a", first, "b"))["seen"] == ["a", "b"]
    assert json.loads(chat(servers[0], "a", first, "c"))["seen"] == ["a", "c"]


def test_an_sdks_retry_joins_its_run_through_another_server(servers):
    body = {"model": "tally", "messages": [{"role": "user", "content": "Again"}]}
    runs = {
        server.user.post(
            "/v1/chat/completions",
            json=body | {"user": "ray"},
            headers={"x-stainless-retry-count": str(retries)},
        ).headers["x-canvasc-run-id"]
        for retries, server in enumerate(servers)
    }
    assert len(runs) == 1


def test_deleting_leaves_nothing_of_a_conversation_anywhere(site, servers, temporal):
    one, two = servers
    file = {"name": "a.txt", "data": base64.b64encode(b"very private").decode()}
    run = one.run("read", "forget me", key="d", conversation="gone", files=[file])
    assert run["output"] == ["very private"]
    waiting = one.run("both", "forget me", conversation="gone too", user="dan")

    def traces():
        rows = "".join(
            site.postgres.ask(f"SELECT * FROM {table}")
            for table in ("sessions", "events")
        )
        files = [p for p in (site.folder / "files").rglob("*") if p.is_file()]
        return ["forget me" in rows, any(b"private" in p.read_bytes() for p in files)]

    def histories_with_text():
        found = []
        for each in (run, waiting):
            ids = f"'{each['runId']}', 'conversation-{each['runId'][:24]}'"
            listing = temporal.ask(
                "workflow", "list", "-o", "json", "-q", f"WorkflowId IN ({ids})"
            )
            found += [entry["execution"]["runId"] for entry in json.loads(listing)]
        return found

    before = set(wait_until(lambda: len(found := histories_with_text()) == 4 and found))
    assert traces() == [True, True]
    for name in ("gone", "gone too"):
        assert two.user.delete(f"/v1/conversations/{name}").status_code == 204
        assert one.user.get(f"/v1/conversations/{name}").status_code == 404
    assert (traces(), one.reviews("dan")) == ([False, False], [])
    assert one.user.get(f"/v1/runs/{run['runId']}").status_code == 404
    wait_until(lambda: not before & set(histories_with_text()))


def test_the_runs_of_a_killed_server_go_on_and_are_stored_once(site, servers):
    """Only a `canvasc worker` takes steps here, so no step is cut off."""
    names, own_queue = ["tally", "refund"], {"TEMPORAL_TASK_QUEUE": "apart"}
    sources = [site.folder / f"{name}.json" for name in names]
    with (
        Started("worker", *sources, env=site.environment | own_queue),
        site.start(names, "--no-worker", CANVASC_FILES="", **own_queue) as doomed,
    ):
        first = Server(doomed)
        refused = first.post("tally", "file", files=["data:text/plain;base64,YQ=="])
        assert refused.is_client_error and "CANVASC_FILES" in refused.text
        with site.holding("kill") as until_held:
            first.run("tally", "before", conversation="k")
            runs = [
                first.run("tally", m, conversation="k", wait=False)
                for m in ("kill", "after")
            ]
            asking = first.run("refund", "kill", user="kim", wait=False)
            until_held()
            doomed.kill()
        with site.start(names, "--no-worker", **own_queue) as started:
            heir = Server(started)
            assert heir.until("finished", runs[1])["output"]["seen"] == [
                "before",
                "kill",
                "after",
            ]
            assert heir.turns("k") == [
                (m, "finished") for m in ("before", "kill", "after")
            ]
            heir.until("waiting", asking)
            assert (len(heir.reviews("kim")), site.times_logged("kill")) == (1, 1)
            os.kill(started.process.pid, signal.SIGTERM)
            assert started.done().returncode == 0


def test_a_database_that_is_down_refuses_requests_and_loses_no_turn(site, servers):
    one, two = servers
    with site.holding("outage") as until_held:
        run = one.run("tally", "outage", conversation="down", wait=False)
        until_held()
        site.postgres.stop()
    try:
        refused = one.post("tally", "lost", conversation="down")
        assert (refused.status_code, two.user.get("/health").status_code) == (503, 503)
        assert "cannot use the sessions' database" in one.log
        wait_until(lambda: "a conversation has to wait" in one.log + two.log)
    finally:
        site.postgres.start()
    two.until("finished", run)
    assert one.turns("down") == [("outage", "finished")]


def test_a_temporal_that_is_down_refuses_requests_and_nothing_is_stored(site, tmp_path):
    with ExitStack() as stack:
        with TemporalServer(tmp_path) as temporal:
            started = site.start(
                ["tally"], "--no-worker", "--address", temporal.address
            )
            server = Server(stack.enter_context(started))
        refused = server.post("tally", "never", conversation="never")
        assert (refused.status_code, server.user.get("/health").status_code) == (
            503,
            503,
        )
        assert "cannot use Temporal" in server.log
        assert server.user.get("/v1/conversations/never").status_code == 404


def test_the_page_on_serving_mounts_one_of_several_servers(site, monkeypatch):
    Path("canvases").symlink_to(PROJECT / "canvases")
    (code,) = blocks("docs/how-to/serving.md", "python")
    code = code.replace("mock=True", 'mock=True, runtime="temporal"')
    monkeypatch.setenv("CANVASC_SESSIONS", site.postgres.uri)
    monkeypatch.setenv("CANVASC_API_KEY", "a-long-random-key")
    monkeypatch.setenv("TEMPORAL_TASK_QUEUE", "mounted")
    exec(code, names := {})  # noqa: S102 - the page is ours
    key = {"authorization": "Bearer a-long-random-key"}
    with TestClient(names["app"], headers=key) as client:
        run = client.post("/agent/v1/workflows/haiku/runs", json={"message": "Winter"})
    assert run.json()["output"] == "Mock reply 1 from poet."


@pytest.mark.parametrize(
    ("uri", "expected"),
    [
        ("postgresql://canvasc:wrong-secret@{place}", "password authentication failed"),
        ("postgresql://canvasc:1/wrong-secret@{place}", "not well formed"),
        ("nonsense://canvasc:wrong-secret@{place}", "cannot use the sessions' URI"),
    ],
)
def test_a_wrong_uri_is_reported_without_its_password(site, uri, expected):
    uri = uri.format(place=site.postgres.uri.partition("@")[2])
    words = ("serve", site.folder / "tally.json", "--port", 0, "--runtime", "temporal")
    done = call(*words, env=site.environment | {"CANVASC_SESSIONS": uri})
    assert done.returncode == 1 and expected in done.stderr
    assert "wrong-secret" not in done.stderr + done.stdout
