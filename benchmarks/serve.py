"""Times `canvasc serve` beside `adk api_server`. Run it with `python -m`, on Linux."""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import chdir, contextmanager, suppress
from itertools import count
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import aiohttp
from tests.support.canvases import canvas, llm, seq
from tests.support.temporal_server import free_port

HERE = Path(__file__).absolute().parent
CANVASC = [sys.executable, "-m", "canvasc"]
KEY = "only-for-the-benchmark-0123456789"
USERS, TURNS = 50, 4
MESSAGE = "My order has not come yet. Where is it, and when will it be here?"
# Each piece of the model's reply has this, and the whole has it so many times.
WORDS, REPEATS = "A reply.", 40
CANVASES = {
    "one": canvas(seq(llm("a", "Help the customer."))),
    "three": canvas(
        seq(
            llm("a", "Say what the customer wants.", key="x"),
            llm("b", "Draft an answer to {x}.", key="y"),
            llm("c", "Polish {y}."),
        )
    ),
}
_numbers = count()


class Latency(NamedTuple):
    """The model's seconds until the first of its eight pieces, and between them."""

    first: float
    between: float

    @property
    def whole(self):
        return self.first + 7 * self.between


NONE, REALISTIC = Latency(0, 0), Latency(0.5, 0.05)


class Server(NamedTuple):
    url: str
    pid: int

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def resources(self):
        """Returns its resident megabytes, its threads and its open files."""
        folder = Path(f"/proc/{self.pid}")
        pages = int((folder / "statm").read_text().split()[1])
        megabytes = pages * os.sysconf("SC_PAGE_SIZE") / 2**20
        threads, files = (len(os.listdir(folder / name)) for name in ("task", "fd"))
        return megabytes, threads, files


@contextmanager
def started(command, port, is_ready):
    log = Path(f"log-{port}")
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as process,
    ):
        try:
            server = Server(f"http://127.0.0.1:{port}", process.pid)
            while not is_ready(server, log):
                assert process.poll() is None, log.read_text()
                time.sleep(0.1)
            yield server
        finally:
            process.kill()


def is_healthy(server, log):
    with suppress(OSError), urllib.request.urlopen(f"{server.url}/health"):
        return True
    return False


def model(latency):
    port = free_port()
    os.environ["GOOGLE_GEMINI_BASE_URL"] = f"http://127.0.0.1:{port}"
    command = [sys.executable, HERE / "slow_model.py", *map(str, (port, *latency))]
    return started(command, port, lambda _, log: "ready" in log.read_text())


def canvasc_server():
    port, packages = free_port(), [f"generated/{name}" for name in CANVASES]
    options = [f"--port={port}", f"--store=store-{port}"]
    return started([*CANVASC, "serve", *packages, *options], port, is_healthy)


def adk_server():
    port = free_port()
    command = [
        *(sys.executable, "-m", "google.adk.cli", "api_server", "generated"),
        f"--port={port}",
        f"--session_service_uri=sqlite:///sessions-{port}.db",
        "--artifact_service_uri=memory://",
        "--auto_create_session",
        "--no-reload",
        "--log_level=warning",
    ]
    return started(command, port, is_healthy)


class Turn(NamedTuple):
    package: str
    user: str
    conversation: str
    # So many turns of the conversation have gone before it.
    earlier: int
    is_streamed: bool


# Each of these gives the path and the body by which one protocol asks for a turn.


def own_request(turn):
    return f"/v1/workflows/{turn.package}/runs", {
        "message": MESSAGE,
        "conversation": turn.conversation,
        "user": turn.user,
        "stream": turn.is_streamed,
    }


def openai_request(turn):
    asked = {"role": "user", "content": MESSAGE}
    replied = {"role": "assistant", "content": f"{WORDS} " * REPEATS}
    return "/v1/chat/completions", {
        "model": turn.package,
        "messages": [asked, replied] * turn.earlier + [asked],
        "user": turn.user,
        "stream": turn.is_streamed,
    }


def adk_request(turn):
    return "/run_sse" if turn.is_streamed else "/run", {
        "appName": turn.package,
        "userId": turn.user,
        "sessionId": turn.conversation,
        "newMessage": {"role": "user", "parts": [{"text": MESSAGE}]},
        "streaming": turn.is_streamed,
    }


def gemini_request(turn):
    path = "/v1beta/models/gemini:streamGenerateContent?alt=sse"
    return path, {"contents": [{"role": "user", "parts": [{"text": MESSAGE}]}]}


async def take(client, request):
    """Returns the seconds until the reply's first words, or None if the turn has failed."""
    path, body = request
    began, first, received = time.perf_counter(), None, b""
    try:
        async with client.post(path, json=body) as response:
            async for chunk in response.content.iter_any():
                received += chunk
                if first is None and WORDS.encode() in received:
                    first = time.perf_counter() - began
    except aiohttp.ClientError:
        return None
    is_whole = received.count(WORDS.encode()) >= REPEATS
    return first if response.ok and is_whole and b'"error":"' not in received else None


def converse(server, request_for, package, is_streamed, *, users, turns, spread=0):
    """Lets each user take turns without a pause, and returns what `take` gave for each.

    The users begin within `spread` seconds, and begin a conversation every `TURNS`.
    """

    async def user(client, number):
        await asyncio.sleep(spread * number / users)
        results = []
        for index in range(turns):
            if index % TURNS == 0:
                conversation = f"conversation-{next(_numbers)}"
            turn = Turn(
                package, f"user-{number}", conversation, index % TURNS, is_streamed
            )
            results.append(await take(client, request_for(turn)))
        return results

    async def all_users():
        headers = {"Authorization": f"Bearer {KEY}"}
        async with aiohttp.ClientSession(server.url, headers=headers) as client:
            lists = await asyncio.gather(*(user(client, n) for n in range(users)))
        return [result for results in lists for result in results]

    return asyncio.run(all_users())


def warm_up(server, request_for, packages=CANVASES):
    for package in packages:
        results = converse(server, request_for, package, True, users=2, turns=1)
        assert None not in results, f"{request_for.__name__} fails for {package}"


def rate_and_cpu(server, request_for, package, is_streamed):
    """Returns the turns a second, the CPU milliseconds of each, and how many failed."""
    began, cpu = time.perf_counter(), server.cpu_seconds()
    results = converse(
        server, request_for, package, is_streamed, users=USERS, turns=TURNS
    )
    seconds, cpu = time.perf_counter() - began, server.cpu_seconds() - cpu
    failed = results.count(None)
    finished = len(results) - failed
    return finished / seconds, 1000 * cpu / finished, failed


def throughput(options):
    print(
        "| Nodes | Model | Reply | Turns a second | ADK's | Ratio (target: 2) "
        "| CPU ms a turn | ADK's | Ratio | Failed turns | ADK's |"
    )
    print("| --- " * 11 + "|")
    for latency, is_streamed in ((NONE, False), (REALISTIC, True)):
        with model(latency), canvasc_server() as ours, adk_server() as theirs:
            both = ((ours, own_request), (theirs, adk_request))
            for server, request_for in both:
                warm_up(server, request_for)
            for package in CANVASES:
                rounds = [
                    [rate_and_cpu(*side, package, is_streamed) for side in both]
                    for _ in range(options.rounds)
                ]
                print_rounds(rounds, package, latency, is_streamed)


def print_rounds(rounds, package, latency, is_streamed):
    (rate, cpu, failed), (adk_rate, adk_cpu, adk_failed) = (
        map(median, zip(*side, strict=True)) for side in zip(*rounds, strict=True)
    )
    print(
        f"| {package} | {latency.whole:g} s | {'streamed' if is_streamed else 'whole'} "
        f"| {rate:.1f} | {adk_rate:.1f} | {rate / adk_rate:.2f} "
        f"| {cpu:.1f} | {adk_cpu:.1f} | {cpu / adk_cpu:.2f} "
        f"| {failed:g} | {adk_failed:g} |",
        flush=True,
    )


def first_token(options):
    rows = {}
    for latency, users, turns in ((NONE, 1, 50), (REALISTIC, USERS, TURNS)):
        with model(latency) as direct, canvasc_server() as ours, adk_server() as theirs:
            times = {}
            for name, server, request_for in (
                ("direct", direct, gemini_request),
                ("canvasc's own stream", ours, own_request),
                ("canvasc's OpenAI stream", ours, openai_request),
                ("adk api_server", theirs, adk_request),
            ):
                warm_up(server, request_for, ["one"])
                load = {"users": users, "turns": turns, "spread": latency.whole}
                results = converse(server, request_for, "one", True, **load)
                times[name] = [1000 * first for first in results if first is not None]
        usual = median(times.pop("direct"))
        for name, firsts in times.items():
            added = [first - usual for first in firsts]
            cell = f"{median(added):.1f} / {quantiles(added, n=20)[-1]:.1f}"
            rows.setdefault(name, []).append(cell)
    print(
        "| ms added before the first token, median / 95% (target: 25) "
        f"| One user | {USERS} users |\n| --- | --- | --- |"
    )
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


def memory(options):
    print("| After so many turns | Resident MB | Threads | Open files |")
    print("| --- | --- | --- | --- |")
    # A tenth of the turns is taken at a time, in these ways.
    ways = [(own_request, False), (own_request, True), (openai_request, True)]
    turns = max(1, options.turns // USERS // 10)
    samples = []
    with model(NONE), canvasc_server() as server:
        for tenth in range(10):
            request_for, is_streamed = ways[tenth % len(ways)]
            results = converse(
                server, request_for, "one", is_streamed, users=USERS, turns=turns
            )
            assert None not in results
            # The server has yet to see that the users have closed their connections.
            time.sleep(0.2)
            megabytes, threads, files = sample = server.resources()
            samples.append(sample)
            taken = len(samples) * len(results)
            print(f"| {taken:,} | {megabytes:.1f} | {threads} | {files} |", flush=True)
    pairs = zip(samples[-1], samples[len(ways) - 1], strict=True)
    ratios = " | ".join(f"{last / early:.2f}" for last, early in pairs)
    print(f"| The last row / the third (target: flat) | {ratios} |")


PARTS = {"throughput": throughput, "first-token": first_token, "memory": memory}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="run one part")
    parser.add_argument("--rounds", type=int, default=1, help="of `throughput`")
    parser.add_argument("--turns", type=int, default=10_000, help="of `memory`")
    options = parser.parse_args()
    for name in list(os.environ):
        if name.startswith(("GOOGLE_", "GEMINI_", "ADK_", "OTEL_", "CANVASC_")):
            del os.environ[name]
    os.environ.update(GOOGLE_API_KEY=KEY, CANVASC_API_KEY=KEY, NO_PROXY="127.0.0.1")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, drawn in CANVASES.items():
            Path(f"{name}.json").write_text(json.dumps(drawn | {"name": name}))
            build = [*CANVASC, "build", f"{name}.json"]
            subprocess.run(build, check=True, capture_output=True)
        for name in [options.only] if options.only else PARTS:
            PARTS[name](options)
            print()


if __name__ == "__main__":
    main()
