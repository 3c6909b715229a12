"""This loopback Gemini answers after a delay. It takes its port and the seconds."""

import asyncio
import json
import re
import sys
from contextlib import suppress

BODY = json.dumps(
    {
        "candidates": [
            {
                "content": {"role": "model", "parts": [{"text": "A reply. " * 40}]},
                "finishReason": "STOP",
            }
        ],
        "usageMetadata": {"totalTokenCount": 100},
    }
)
REPLY = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(BODY)}\r\n\r\n{BODY}".encode()


async def answer(reader, writer):
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            await reader.readexactly(
                int(re.search(rb"(?i)content-length: (\d+)", head)[1])
            )
            await asyncio.sleep(float(sys.argv[2]))
            writer.write(REPLY)
    writer.close()


async def serve():
    server = await asyncio.start_server(
        answer, "127.0.0.1", int(sys.argv[1]), backlog=1024
    )
    print("ready", flush=True)
    await server.serve_forever()


asyncio.run(serve())
