"""The HTTP server routes requests, sends scripted replies and injects faults."""

import itertools
import json
import os
import socket
import struct
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from . import anthropic, embeddings, gemini, ollama, openai
from .calls import Refusal
from .replies import Reply, Stream, halves
from .schemas import minimal_value

_PROVIDERS = {
    ":generateContent": gemini,
    ":streamGenerateContent": gemini,
    "/chat/completions": openai,
    "/v1/messages": anthropic,
    "/api/chat": ollama,
}


class ModelServer(ThreadingHTTPServer):
    """An agent with no scripted reply left answers "<its name> <call number>".

    While `fill_schemas` is set, it answers with a made-up value instead, if the call has
    a response schema or ADK's `set_model_response` tool. A refused request goes into
    `refusals` and not into `calls`, and takes no scripted reply.
    """

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # These outlast `reset`, as a conversation that holds ids and signatures may.
        self.signatures = {}
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.calls, self.held, self.most_held = [], [], 0
        self.everything_received = []
        self.refusals = []
        # These are Gemini's caches, by name. They never expire, but a test can remove them.
        self.caches = {}
        self.fill_schemas = False
        # These are the requests for vectors. `script(embedding=...)` makes one fail.
        self.embedding_calls, self.synonyms, self.max_embedding_batch = [], [], None
        self._replies = defaultdict(list)

    def script(self, **replies):
        for agent, given in replies.items():
            for reply in given if isinstance(given, list) else [given]:
                reply = json.dumps(reply) if isinstance(reply, dict) else reply
                self._replies[agent].append(
                    Reply(reply) if isinstance(reply, str) else reply
                )

    def calls_of(self, agent):
        return [call for call in self.calls if call.agent == agent]

    def last(self, agent):
        return self.calls_of(agent)[-1]

    @property
    def order(self):
        return [call.agent for call in self.calls]

    def answer(self, call):
        with self._lock:
            self.calls.append(call)
            if waiting := self._replies[call.agent]:
                return waiting.pop(0)
            number = len(self.calls_of(call.agent))
        if self.fill_schemas and call.schema is not None:
            return Reply(json.dumps(minimal_value(call.schema)))
        if self.fill_schemas and "set_model_response" in call.tools:
            schema = {"type": "object"} | call.parameters["set_model_response"]
            return Reply(tool="set_model_response", arguments=minimal_value(schema))
        return Reply(f"{call.agent} {number}")

    def answer_embedding(self, call):
        with self._lock:
            waiting = self._replies["embedding"]
            reply = waiting.pop(0) if waiting else Reply()
            if reply.status == 200:
                self.embedding_calls.append(call)
        return reply

    @property
    def embedded(self):
        """Lists every text that a vector was given for."""
        return [text for call in self.embedding_calls for text in call.texts]

    def new_id(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def environment(self):
        return {
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GOOGLE_API_KEY": "usual-google-key",
            "OPENAI_BASE_URL": self.url,
            "OPENAI_API_KEY": "usual-openai-key",
            "ANTHROPIC_API_BASE": self.url,
            "ANTHROPIC_API_KEY": "usual-anthropic-key",
            "OLLAMA_API_BASE": self.url,
            "OLLAMA_API_KEY": "usual-ollama-key",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
            "NO_PROXY": "127.0.0.1",
        }

    def handle_error(self, request, client_address):
        """A client that was cancelled hangs up, which is no fault of the server's."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    # Only with chunked encoding can a client tell a broken stream from one that ended.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self._receive()
        route = urlsplit(self.path).path
        for ending, provider in _PROVIDERS.items():
            if route.endswith(ending):
                return self._generate(provider, body)
        for ending, provider in embeddings.ROUTES.items():
            if route.endswith(ending):
                return self._embed(provider, body)
        if route.endswith("/cachedContents"):
            return self._manage_cache(gemini.create_cache, body)
        if route.endswith("/api/show"):
            return self._send_json(200, {"template": "tools", "model_info": {}})
        return self.send_error(404)

    def do_DELETE(self):
        self._receive()
        _, folder, name = urlsplit(self.path).path.partition("cachedContents/")
        if not folder:
            return self.send_error(404)
        return self._manage_cache(gemini.delete_cache, folder + name)

    def _receive(self):
        length = int(self.headers.get("Content-Length", 0))
        data = self.rfile.read(length)
        if len(data) < length:
            raise ConnectionAbortedError
        body = json.loads(data or "{}")
        self.server.everything_received.append((self.path, str(self.headers), body))
        return body

    def _manage_cache(self, action, argument):
        try:
            self._send_json(200, action(argument, self.server))
        except Refusal as refusal:
            self._refuse(gemini, refusal)

    def _generate(self, provider, body):
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = provider.read(self.path, headers, body, self.server)
        try:
            provider.check(call, body, self.server)
        except Refusal as refusal:
            refusal.call = call
            return self._refuse(provider, refusal)
        reply = self.server.answer(call)
        self._hold(reply.delay)
        if reply.reset:
            no_lingering = struct.pack("ii", 1, 0)
            self.connection.setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, no_lingering
            )
            os.close(self.connection.detach())
        if reply.drop or reply.reset:
            self.close_connection = True
            return None
        if reply.error_after is not None and reply.status == 200:
            reply = replace(reply, status=500)
        if call.streamed and (reply.status == 200 or reply.error_after is not None):
            stream = provider.stream(reply, call, self.server)
            return self._send_stream(provider, stream, reply)
        if reply.status != 200:
            return self._send_error(provider, reply)
        return self._send_whole(provider, reply, call)

    def _embed(self, provider, body):
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = embeddings.read(provider, self.path, headers, body)
        try:
            embeddings.check(provider, call, self.server)
        except Refusal as refusal:
            return self._refuse(provider, refusal)
        reply = self.server.answer_embedding(call)
        self._hold(reply.delay)
        if reply.status != 200:
            return self._send_error(provider, reply)
        return self._send_json(200, embeddings.whole(provider, call, self.server))

    def _hold(self, seconds):
        self.server.held.append(self)
        self.server.most_held = max(self.server.most_held, len(self.server.held))
        time.sleep(seconds)
        # The server may have been reset in the meantime.
        with suppress(ValueError):
            self.server.held.remove(self)

    def _refuse(self, provider, refusal):
        self.server.refusals.append(refusal)
        reply = Reply(status=refusal.status, message=refusal.message)
        self._send_error(provider, reply)

    def _send_error(self, provider, reply):
        self._send_json(reply.status, provider.error(reply), reply.retry_after)

    def _send_whole(self, provider, reply, call):
        whole = provider.whole(reply, call, self.server)
        is_cut = reply.cut_after is not None or reply.break_after is not None
        if not is_cut and not reply.stall:
            return self._send_json(200, whole)
        first, rest = halves(json.dumps(whole))
        stream = Stream([first], rest, content_type="application/json")
        faults = Reply(stall=reply.stall, break_after=1 if is_cut else None)
        return self._send_stream(provider, stream, faults)

    def _send_stream(self, provider, stream, reply):
        pieces, ending = stream.pieces, stream.ending
        if reply.cut_after is not None:
            pieces, ending = pieces[: reply.cut_after], ""
        if reply.break_after is not None:
            pieces, ending = pieces[: reply.break_after], ""
        if reply.error_after is not None:
            pieces, ending = pieces[: reply.error_after], provider.error_event(reply)
        self._send_headers(
            200, {"Content-Type": stream.content_type, "Transfer-Encoding": "chunked"}
        )
        self._send_chunks([stream.opening, *pieces[:1]])
        time.sleep(reply.stall)
        for piece in [*pieces[1:], ending]:
            time.sleep(reply.pace)
            self._send_chunks([piece])
        if reply.break_after is None:
            self.wfile.write(b"0\r\n\r\n")

    def _send_chunks(self, texts):
        for text in texts:
            # An empty chunk would end the body.
            if data := text.encode():
                self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def _send_json(self, status, value, retry_after=""):
        data = json.dumps(value).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(data)}
        if retry_after:
            headers["Retry-After"] = retry_after
        self._send_headers(status, headers)
        self.wfile.write(data)

    def _send_headers(self, status, headers):
        self.send_response(status)
        # Clients outlive the event loop of a test, and so must keep no connection.
        self.send_header("Connection", "close")
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *arguments):
        pass
