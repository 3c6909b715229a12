"""Tests that the retries of OpenAI's SDKs run nothing twice, and that no digest is left."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest

from canvasc.bsp.database import connected

from ..support.canvases import canvas, node, seq
from .servers import API_KEY, served_canvases

# The step adds a line to the file that its message names, and waits for a second file.
STEPS = """
import asyncio
from pathlib import Path


async def charge(state):
    with open(state["user_input"], "a") as ledger:
        ledger.write("charged\\n")
    while not Path(state["user_input"] + ".go").exists():
        await asyncio.sleep(0.005)
"""
TILL = canvas(
    seq(
        node("charge", "custom", function="steps.py:charge"),
        node("say", "answer", text="Paid"),
    ),
    name="till",
)
NAMES = pytest.mark.parametrize("user", ["ann", None])


def serving(folder, **options):
    return served_canvases(folder, TILL, files={"steps.py": STEPS}, **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("retries")


@pytest.fixture(scope="module")
def api(folder):
    with serving(folder) as running:
        yield running


class Ledger:
    def __init__(self, folder):
        self._path = folder / uuid.uuid4().hex
        self._path.touch()
        self.messages = [{"role": "user", "content": str(self._path)}]

    @property
    def charges(self):
        return len(self._path.read_text().split())

    def wait_for(self, charges):
        deadline = time.monotonic() + 30
        while self.charges < charges:
            assert time.monotonic() < deadline
            time.sleep(0.005)

    def release(self):
        self._path.with_suffix(".go").touch()


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path)


def response_to(api, ledger, retries, user=None, headers=None, timeout=60):
    return api.user.post(
        "/v1/chat/completions",
        json={"model": "till", "messages": ledger.messages, "user": user},
        headers={"x-stainless-retry-count": str(retries)} | (headers or {}),
        timeout=timeout,
    )


def run_of(*arguments, **options):
    return response_to(*arguments, **options).headers["x-canvasc-run-id"]


def hang_up(api, ledger, user=None):
    with pytest.raises(httpx.ReadTimeout):
        run_of(api, ledger, 0, user, timeout=0.1)


@NAMES
def test_the_sdks_retry_after_a_timeout_joins_the_first_run(api, ledger, user):
    tries = []

    def note(request):
        tries.append(request)
        if len(tries) == 2:
            ledger.release()

    client = httpx.Client(event_hooks={"request": [note]}, trust_env=False)
    options = {"api_key": API_KEY, "timeout": 0.3, "max_retries": 5}
    with openai.OpenAI(base_url=f"{api.url}/v1", http_client=client, **options) as sdk:
        completion = sdk.chat.completions.create(
            model="till", messages=ledger.messages, user=user
        )
    assert completion.choices[0].message.content == "Paid"
    assert len(tries) > 1 and ledger.charges == 1


def test_each_of_many_callers_who_hang_up_gets_one_run(api, ledger):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: hang_up(api, ledger), range(3)))
        ledger.wait_for(3)
        ledger.release()
        # The first try of the fourth caller has never arrived.
        runs = set(pool.map(lambda _: run_of(api, ledger, 1), range(4)))
    assert len(runs) == ledger.charges == 4


@pytest.mark.parametrize("users", [("ann", "bob"), ("ann", None)])
def test_a_retry_never_joins_the_run_of_another_caller(api, ledger, users):
    with ThreadPoolExecutor() as pool:
        first = pool.submit(run_of, api, ledger, 0, users[0])
        ledger.wait_for(1)
        second = pool.submit(run_of, api, ledger, 1, users[1])
        ledger.wait_for(2)
        ledger.release()
    assert len({first.result(), second.result(), run_of(api, ledger, 1)}) == 3


def test_a_retry_that_may_be_anybodys_is_neither_joined_nor_run(api, ledger):
    with ThreadPoolExecutor() as pool:
        pool.submit(run_of, api, ledger, 0)
        ledger.wait_for(1)
        while_running = response_to(api, ledger, 1)
        ledger.release()
    for response in (while_running, response_to(api, ledger, 1)):
        assert response.json()["error"]["code"] == "retry_ambiguous"
        assert response.headers["x-should-retry"] == "false"
    assert ledger.charges == 1


def test_a_users_retry_gets_a_reply_that_was_lost_and_a_first_try_is_new(api, ledger):
    ledger.release()
    first, second = (run_of(api, ledger, 0, "ann") for _ in range(2))
    assert first != second == run_of(api, ledger, 1, "ann")
    assert ledger.charges == 2


def test_a_try_that_has_passed_its_timeout_behind_a_proxy_is_joined(api, ledger):
    ledger.release()
    first = run_of(api, ledger, 0, headers={"x-stainless-read-timeout": "0.000001"})
    assert run_of(api, ledger, 1) == first


def test_a_retry_joins_its_run_after_a_restart(tmp_path, ledger):
    with serving(tmp_path, settings={"drain_seconds": 0}) as api:
        hang_up(api, ledger)
        ledger.wait_for(1)
    ledger.release()
    with serving(tmp_path) as api:
        run_of(api, ledger, 2)
    with connected(tmp_path / "store") as database:
        assert database.execute("SELECT count(*) FROM requests").fetchone() == (1,)


def keys_in(folder):
    with connected(folder / "store") as database:
        return {key for (key,) in database.execute("SELECT key FROM bookmarks")}


def test_a_conversations_digests_are_deleted_with_it(api, folder, ledger):
    before = keys_in(folder)
    ledger.release()
    run_of(api, ledger, 0, "ann")
    ledger.messages += [{"role": "assistant", "content": "Paid"}, *ledger.messages]
    run = run_of(api, ledger, 0, "ann", {"Idempotency-Key": "second"})
    assert keys_in(folder) - before
    conversation = api.user.get(f"/v1/runs/{run}").json()["conversation"]
    assert api.user.delete(f"/v1/conversations/{conversation}").is_success
    assert keys_in(folder) <= before
