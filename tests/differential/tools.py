"""Both twins use these tools and callbacks. A canvas gets its own copy of this file."""

import asyncio
import time

from fastapi.openapi.models import APIKey
from google.adk.auth import AuthConfig
from google.adk.tools import FunctionTool, LongRunningFunctionTool
from google.genai.types import Content, Part

# This lists every side effect, in order.
EFFECTS = []


def find_order(tool_context) -> dict:
    """Finds the user's order."""
    EFFECTS.append("find_order")
    tool_context.state["order"] = "A-7731"
    return {"order_id": "A-7731"}


def add_item(item: str, tool_context) -> str:
    """Puts an item in the cart."""
    cart = tool_context.state.get("cart") or []
    time.sleep(0.02)
    tool_context.state["cart"] = [*cart, item]
    EFFECTS.append(item)
    return "added"


async def add_item_later(item: str, tool_context) -> str:
    """Puts an item in the cart."""
    cart = tool_context.state.get("cart") or []
    await asyncio.sleep(0.02)
    tool_context.state["cart"] = [*cart, item]
    return "added"


def refund(amount: int) -> str:
    """Pays money back."""
    EFFECTS.append(f"refund {amount}")
    return "paid"


guarded_refund = FunctionTool(refund, require_confirmation=True)


def book_leave(days: int, tool_context) -> str:
    """Books leave, once a manager has agreed."""
    if not tool_context.tool_confirmation:
        tool_context.request_confirmation(hint="How many days?", payload={"days": days})
        return "asked"
    EFFECTS.append(f"leave {tool_context.tool_confirmation.payload['days']}")
    return "booked"


def open_ticket(topic: str) -> dict:
    """Opens a ticket, which a person closes later."""
    EFFECTS.append(f"ticket {topic}")
    return {"status": "pending"}


ticket = LongRunningFunctionTool(open_ticket)

SIGN_IN = AuthConfig(
    auth_scheme=APIKey(**{"in": "header", "name": "X-Key"}), credential_key="crm"
)


def read_crm(tool_context) -> str:
    """Reads the customer's record."""
    if not (credential := tool_context.get_auth_response(SIGN_IN)):
        tool_context.request_credential(SIGN_IN)
        return "signing in"
    EFFECTS.append(f"crm with {credential.api_key}")
    return "a good customer"


def search(tool_context) -> dict:
    """Searches, and shows the rows as they are."""
    tool_context.actions.skip_summarization = True
    return {"rows": [1, 2]}


async def save_note(text: str, tool_context) -> str:
    """Saves a note."""
    await tool_context.save_artifact("note.txt", Part(text=text))
    return "saved"


def escalate(tool_context) -> str:
    """Passes the customer on."""
    tool_context.actions.transfer_to_agent = "billing"
    return "passed on"


async def remember(callback_context):
    await callback_context.add_session_to_memory()


def greet(callback_context):
    EFFECTS.append("before")


def footer(callback_context):
    EFFECTS.append("after")
    return Content(role="model", parts=[Part(text="Not legal advice.")])
