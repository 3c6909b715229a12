from typing import Any

from .policy import CAPS


def audit(state: dict[str, Any]) -> dict[str, Any]:
    expenses = state["claim"]["expenses"]
    return {
        "total": round(sum(expense["amount"] for expense in expenses), 2),
        "breaches": [
            f"{expense['kind']} of {expense['amount']:.2f} is over its cap of {cap}"
            for expense in expenses
            if expense["amount"] > (cap := CAPS[expense["kind"]])
        ],
    }
