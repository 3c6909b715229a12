"""A loopback web server that keeps each request, and answers as the test has told it to."""

import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Received:
    method: str
    # This is the path with the query, as it was sent.
    target: str
    headers: Message
    body: bytes
    client_port: int

    @property
    def query(self):
        return parse_qsl(urlsplit(self.target).query, keep_blank_values=True)

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    # It is bytes, JSON data, or an iterator of bytes that are sent with no length.
    body: object = b""
    status: int = 200
    headers: dict | None = None


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


class WebServer(ThreadingHTTPServer):
    """`replies` has a Reply for each path, a function of the request, or a list of them."""

    request_queue_size = 128

    def __init__(self, address="127.0.0.1"):
        super().__init__((address, 0), _Handler)
        self.url = f"http://{address}:{self.server_port}"
        self.requests, self.replies = [], {}
        self.has_stopped = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.has_stopped.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that has had enough of a reply just hangs up."""

    def reply_to(self, request):
        self.requests.append(request)
        reply = self.replies.get(urlsplit(request.target).path, Reply({"ok": True}))
        if isinstance(reply, list):
            reply = reply.pop(0)
        return reply(request) if callable(reply) else reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        port = self.client_address[1]
        request = Received(self.command, self.path, self.headers, sent, port)
        reply = self.server.reply_to(request)
        if reply is None:
            self.close_connection = True
            return
        body, headers = reply.body, {}
        if isinstance(body, dict | list):
            body = json.dumps(body).encode()
            headers["Content-Type"] = "application/json"
        if isinstance(body, bytes):
            body, headers["Content-Length"] = [body], str(len(body))
        else:
            headers["Connection"] = "close"
        # This leaves out the date, so that equal requests get equal responses.
        self.send_response_only(reply.status)
        for name, value in (headers | (reply.headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            for chunk in body:
                self.wfile.write(chunk)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = answer

    def log_message(self, *arguments):
        pass
