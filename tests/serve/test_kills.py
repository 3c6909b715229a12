"""Fifty users chat with a real server process, which is killed at random moments.

For a longer run, or another order of events, set these:

    KILLS=40 KILL_TURNS=20 KILL_SEED=2 pytest tests/serve/test_kills.py
"""

import asyncio
import os
import random
import re
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import httpx

from canvasc.bsp import Store
from canvasc.service.stored_runs import summary_of

from ..cli.processes import Started, save
from ..support.canvases import canvas, human, if_, llm, node, seq
from ..support.temporal_server import free_port
from .servers import API_KEY, REVIEWER_KEY

USERS = [f"u{number}" for number in range(50)]
TURNS = int(os.environ.get("KILL_TURNS", "2"))
KILLS = int(os.environ.get("KILLS", "2"))
SEED = int(os.environ.get("KILL_SEED", "1"))

STEPS = """
def note(name, state):
    with open("notes", "a") as notes:
        notes.write(f"{name} {state['user_input']}\\n")


def first(state):
    note("first", state)
    return {"user:seen": [*state.get("user:seen", []), state["user_input"]]}


def last(state, history):
    note("last", state)
    said = [entry["content"] for entry in history if entry["role"] == "user"]
    messages = [text for text in said if "/" in text]
    return {"result": {"messages": messages, "seen": state["user:seen"]}}
"""


def shop(url):
    return canvas(
        seq(
            node("first", "custom", function="steps.py:first", outputs=["user:seen"]),
            llm("think"),
            if_(
                "'review' in user_input", human("check", "{user_input}", ask="reviewer")
            ),
            node("pay", "http", url=url, method="POST", query={"for": "{user_input}"}),
            node("last", "custom", function="steps.py:last", outputKey="reply"),
        ),
        name="shop",
        output="reply",
    )


class Callers:
    """They repeat each request until a server has answered it."""

    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self.ended, self.approvals = 0, Counter()

    def client(self, key):
        headers = {"authorization": f"Bearer {key}"}
        return httpx.AsyncClient(
            base_url=self.url,
            headers=headers,
            timeout=60,
            trust_env=False,
            verify=False,
        )

    async def call(self, client, method, path, **options):
        while True:
            try:
                response = await client.request(method, path, **options)
            except (httpx.NetworkError, httpx.RemoteProtocolError):
                await asyncio.sleep(0.2)
            else:
                assert response.status_code in (200, 409), response.text
                return response

    async def chat(self, user, chance):
        """Returns the user's messages, the ids of their runs, and the conversation."""
        messages, runs, unawaited = [], [], 0
        async with self.client(API_KEY) as client:
            for turn in range(TURNS):
                is_reviewed = chance.random() < 0.2
                # The next message is then queued behind this one.
                is_hasty = (
                    not is_reviewed and turn < TURNS - 1 and chance.random() < 0.4
                )
                messages.append(f"{user}/{turn}{'-review' if is_reviewed else ''}")
                body = {"message": messages[-1], "user": user, "conversation": "chat"}
                response = await self.call(
                    client,
                    "POST",
                    "/v1/workflows/shop/runs",
                    json=body | {"wait": not is_hasty},
                    headers={"idempotency-key": str(turn)},
                )
                runs.append((run := response.json())["runId"])
                unawaited += 1
                if is_hasty:
                    continue
                while run["status"] in ("running", "waiting"):
                    await asyncio.sleep(0.2)
                    run = (
                        await self.call(client, "GET", f"/v1/runs/{runs[-1]}")
                    ).json()
                self.ended, unawaited = self.ended + unawaited, 0
            path = f"/v1/conversations/chat?user={user}"
            return (
                messages,
                runs,
                (await self.call(client, "GET", path)).json()["turns"],
            )

    async def review(self):
        """Answers each question twice at once."""
        async with self.client(REVIEWER_KEY) as client:

            async def approve(question):
                path = f"/v1/questions/{question['id']}/answer"
                body = {"answer": "fine", "wait": False}
                response = await self.call(client, "POST", path, json=body)
                self.approvals[question["prompt"]] += response.status_code == 200

            while True:
                listed = (await self.call(client, "GET", "/v1/questions")).json()
                await asyncio.gather(*map(approve, listed["questions"] * 2))
                await asyncio.sleep(0.1)


async def kill_now_and_then(servers, start, callers, chance):
    for moment in sorted(chance.sample(range(len(USERS) * TURNS * 9 // 10), KILLS)):
        while callers.ended < moment or "http://" not in servers[-1].read("stdout"):
            await asyncio.sleep(0.01)
        await asyncio.sleep(chance.uniform(0, 0.3))
        servers[-1].kill()
        servers.append(start())


def test_kills_cause_no_cross_talk_lost_turn_or_doubled_side_effect(
    tmp_path, monkeypatch, models, web
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CANVASC_API_KEY", API_KEY)
    monkeypatch.setenv("CANVASC_REVIEWER_KEY", REVIEWER_KEY)
    save("steps.py", STEPS)
    save("shop.json", shop(f"{web.url}/pay"))
    callers = Callers(port := free_port())

    def start():
        return Started("serve", "shop.json", "--port", port)

    async def everybody():
        async with asyncio.timeout(60 + TURNS * 20), asyncio.TaskGroup() as tasks:
            chance = random.Random(SEED)
            tasks.create_task(kill_now_and_then(servers, start, callers, chance))
            reviewer = tasks.create_task(callers.review())
            chats = [callers.chat(u, random.Random(f"{SEED} {u}")) for u in USERS]
            results = await asyncio.gather(*chats)
            reviewer.cancel()
        return results

    servers = [start()]
    try:
        results = asyncio.run(everybody())
        log = "".join(server.read("stderr") for server in servers)
    finally:
        for server in servers:
            server.__exit__()

    assert "Traceback" not in log
    store, payments = (
        Store(),
        Counter(dict(request.query)["for"] for request in web.requests),
    )
    assert len(store.runs()) == len(USERS) * TURNS
    assert max(payments.values()) == max(callers.approvals.values()) == 1
    for messages, runs, turns in results:
        assert [(turn["message"], turn["runId"]) for turn in turns] == [
            *zip(messages, runs, strict=True)
        ]
        for count, turn in enumerate(turns, 1):
            if turn["status"] == "finished":
                so_far = messages[:count]
                assert turn["output"] == {"messages": so_far, "seen": so_far}
                assert payments[turn["message"]] == 1
            else:
                cause = summary_of(store, store.find(turn["runId"])).error
                assert "may or may not have arrived" in cause
    for call in models.calls:
        assert len(set(re.findall(r"\bu\d+(?=/)", " ".join(call.shown)))) == 1
    # Only a step that was under way at a kill starts again.
    notes = Path("notes").read_text().splitlines()
    assert len(notes) - len(set(notes)) <= KILLS * len(USERS)
    for index, line in enumerate(notes):
        assert (
            not line.startswith("last")
            or line.replace("last", "first") not in notes[index:]
        )
    with closing(sqlite3.connect(store.folder / "runs.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        query = "SELECT 1 FROM steps WHERE label IS NOT NULL GROUP BY run, label HAVING count(*) > 1"
        assert not database.execute(query).fetchall()
    print(Counter(turn["status"] for *_, turns in results for turn in turns))
