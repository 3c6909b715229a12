"""Times `canvasc run` on many small requests and on one large one, against a loopback server."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

# Each case has a number of requests, and the rows of 100 bytes in each response.
CASES = ((1, 1), (100, 1), (1000, 1), (1, 9_000), (1, 90_000))
ROUNDS = 3


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.connections.add(self.client_address)
        rows = [{"text": f"{number:086}"} for number in range(int(self.path[1:]))]
        body = json.dumps(rows).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def processor_seconds():
    """Returns what child processes have used, which varies less than the clock does."""
    used = os.times()
    return used.children_user + used.children_system


def seconds_for(folder, sizes):
    command = [sys.executable, "-m", "canvasc", "run", "canvas.json", "Go"]
    began = processor_seconds()
    done = subprocess.run(
        [*command, "--input", f"sizes={sizes}"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    assert json.loads(done.stdout) == sizes
    return processor_seconds() - began


def canvas_for(port):
    request = {"url": f"http://127.0.0.1:{port}/{{item}}", "outputKey": "got"}
    each = {"children": ["get"], "config": {"over": "sizes", "output": "len(got.json)"}}
    return {
        "name": "fetcher",
        "rootAgentId": "each",
        "inputs": {"sizes": {"type": "array"}},
        "nodes": [
            {"id": "each", "type": "map", "data": each},
            {"id": "get", "type": "http", "data": {"config": request}},
        ],
    }


if __name__ == "__main__":
    print("| Requests | Each response | CPU seconds | Connections |")
    print("| --- | --- | --- | --- |")
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        Path(folder, "canvas.json").write_text(
            json.dumps(canvas_for(server.server_port))
        )
        for requests, rows in CASES:
            server.connections = set()
            taken = median(
                seconds_for(folder, [rows] * requests) for _ in range(ROUNDS)
            )
            connections = len(server.connections) / ROUNDS
            print(
                f"| {requests} | {rows / 10:,g} kB | {taken:.1f} | {connections:.0f} |"
            )
        server.shutdown()
