"""This loopback Gemini answers after a delay. It takes its port and the seconds.

It keeps connections alive. A streamed reply comes in pieces, the first after the delay,
and the others each after as many seconds as an optional third argument gives. It also
answers as OpenAI does, but then does not stream.
"""

import asyncio
import json
import re
import sys
from contextlib import suppress

USAGE = {"promptTokenCount": 20, "candidatesTokenCount": 80, "totalTokenCount": 100}
PIECES = 8
PIECE = "A reply. " * 5
DELAY = float(sys.argv[2])
BETWEEN_PIECES = float(sys.argv[3]) if len(sys.argv) > 3 else 0


def response(text, is_last):
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}}
    if not is_last:
        return json.dumps({"candidates": [candidate]})
    return json.dumps(
        {
            "candidates": [candidate | {"finishReason": "STOP"}],
            "usageMetadata": USAGE,
        }
    )


def head_for(media_type, length):
    return f"HTTP/1.1 200 OK\r\nContent-Type: {media_type}\r\nContent-Length: {length}\r\n\r\n"


BODY = response(PIECE * PIECES, True)
REPLY = (head_for("application/json", len(BODY)) + BODY).encode()
MESSAGE = {"role": "assistant", "content": PIECE * PIECES}
COMPLETION = json.dumps(
    {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "gpt-4o",
        "choices": [{"index": 0, "message": MESSAGE, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 20, "completion_tokens": 80, "total_tokens": 100},
    }
)
OPENAI_REPLY = (head_for("application/json", len(COMPLETION)) + COMPLETION).encode()
EVENTS = [
    f"data: {response(PIECE, number == PIECES)}\r\n\r\n".encode()
    for number in range(1, PIECES + 1)
]
STREAM_HEAD = head_for("text/event-stream", sum(map(len, EVENTS))).encode()


async def answer(reader, writer):
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            await reader.readexactly(
                int(re.search(rb"(?i)content-length: (\d+)", head)[1])
            )
            if b":streamGenerateContent" not in head:
                await asyncio.sleep(DELAY + BETWEEN_PIECES * (PIECES - 1))
                writer.write(OPENAI_REPLY if b"/chat/completions" in head else REPLY)
                continue
            await asyncio.sleep(DELAY)
            writer.write(STREAM_HEAD + EVENTS[0])
            for event in EVENTS[1:]:
                await asyncio.sleep(BETWEEN_PIECES)
                writer.write(event)
    writer.close()


async def serve():
    server = await asyncio.start_server(
        answer, "127.0.0.1", int(sys.argv[1]), backlog=1024
    )
    print("ready", flush=True)
    await server.serve_forever()


asyncio.run(serve())
