"""The workflows that the tests of hosts share. Their steps keep a record in a folder."""

import json
import os
from pathlib import Path

from ..support.canvases import canvas, human, if_, llm, node, par, seq

FOLDER_VARIABLE = "HOSTING_TEST_FOLDER"

STEPS = '''
import asyncio
import os
from pathlib import Path

from fastapi.openapi.models import APIKey
from google.adk.auth import AuthConfig

SIGN_IN = AuthConfig(
    auth_scheme=APIKey(**{"in": "header", "name": "X-Key"}), credential_key="crm"
)


def _note(line):
    with open(Path(os.environ["HOSTING_TEST_FOLDER"], "notes"), "a") as notes:
        notes.write(line + "\\n")


async def _pause(name):
    while Path(os.environ["HOSTING_TEST_FOLDER"], "hold " + name).exists():
        await asyncio.sleep(0.005)


def first(user_input):
    _note("first " + user_input)
    return "inner words"


async def second(user_input, history):
    _note("second " + user_input)
    await _pause(user_input)
    if user_input == "fail":
        raise RuntimeError("cannot reach http://db.internal/orders")
    return "|".join(said["content"] for said in history if said["role"] == "user")


async def second_step(state, history):
    return {"result": await second(state["user_input"], history)}


def remember(state):
    return {"user:notes": [*state.get("user:notes", []), state["user_input"]]}


def refund(amount: int) -> str:
    """Refunds an amount."""
    _note(f"refund {amount}")
    return "refunded"


def read_crm(tool_context) -> str:
    """Reads the customer's record."""
    if not (credential := tool_context.get_auth_response(SIGN_IN)):
        tool_context.request_credential(SIGN_IN)
        return "signing in"
    _note("crm with " + credential.api_key)
    return "a good customer"


async def after(answer):
    _note("after " + answer)
    await _pause(answer)
    return "got " + answer


def copy(doc, read_file, save_file):
    return save_file(read_file(doc).upper(), "copy.txt")
'''


def step(id_, function, key=None, **arguments):
    reference = f"steps.py:{function}"
    return node(id_, "custom", function=reference, arguments=arguments, outputKey=key)


def answer(id_, text):
    return node(id_, "answer", text=text)


CANVASES = [
    # It replies with all messages of its conversation.
    canvas(
        seq(
            step("secret_node", "first", "inner", user_input="user_input"),
            node("last", "custom", function="steps.py:second_step", outputKey="all"),
        ),
        name="echo",
    ),
    canvas(
        seq(llm("inner", key="draft"), llm("aside", visible=True), llm("reply")),
        name="chat",
    ),
    canvas(
        llm(
            "agent", tools=["steps.py:refund", "steps.py:read_crm"], confirm=["refund"]
        ),
        name="refunds",
    ),
    canvas(
        seq(
            step("before", "first", "inner", user_input="user_input"),
            if_(
                "user_input != 'skip'",
                human("ask", "Size?", "size", choices=["S", "L"]),
            ),
            step("after", "after", "result", answer="first(size, 'none')"),
        ),
        name="sizes",
    ),
    canvas(
        seq(
            par(
                human("one", "Name?", "a"), human("two", "Risky?", "b", ask="reviewer")
            ),
            step("after", "after", "result", answer="a + b"),
        ),
        name="both",
    ),
    canvas(
        node(
            "keep",
            "custom",
            function="steps.py:remember",
            outputs=["user:notes"],
        ),
        name="notes",
        output="state['user:notes']",
    ),
    canvas(
        step("copy", "copy", "result", doc="doc"),
        name="forms",
        inputs={
            "doc": {"type": "file"},
            "extra": {"type": "object", "required": False},
            "tone": {"type": "string", "enum": ["dry"], "default": "dry"},
        },
    ),
]


def save_canvases(folder, canvases=CANVASES):
    (folder / "steps.py").write_text(STEPS)
    sources = [folder / f"{drawn['name']}.json" for drawn in canvases]
    for source, drawn in zip(sources, canvases, strict=True):
        source.write_text(json.dumps(drawn))
    return sources


def notes():
    """Returns what the steps have done so far."""
    path = Path(os.environ[FOLDER_VARIABLE], "notes")
    return path.read_text().splitlines() if path.exists() else []


def hold(name):
    """Makes the step that is given this text wait, until the returned file is removed."""
    path = Path(os.environ[FOLDER_VARIABLE], f"hold {name}")
    path.touch()
    return path
