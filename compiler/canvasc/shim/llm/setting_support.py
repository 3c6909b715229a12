"""Says which of a `modelConfig`'s settings each model takes.

`check` warns from this same table, so its warnings match what is sent. Settings go by
their names on the canvas. A model is named as LiteLLM names it, or as `gemini/NAME`.
"""

import re
from collections.abc import Collection

# These are the fields of a `GenerateContentConfig` that hold the settings.
SETTING_FIELDS = {
    "topK": "top_k",
    "stop": "stop_sequences",
    "seed": "seed",
    "safetySettings": "safety_settings",
}

# These are OpenAI's own models. Other servers that speak its API take more settings.
_OPENAI = re.compile(r"(openai|azure)/(gpt-\d|o\d|chatgpt-)")
_OPENAI_REASONING = re.compile(r"(openai|azure)/(o\d|gpt-[5-9](?![\d.]*-chat))")
_CLAUDE = re.compile(r"claude-(?:[a-z]+-)?(\d+)(?:[-.](\d)\b)?")
_GEMINI_WITHOUT_THINKING = re.compile(r"gemini-(1|2\.0)\b")


def claude_version(model: str) -> tuple[int, int] | None:
    match = _CLAUDE.search(model)
    return (int(match[1]), int(match[2] or 0)) if match else None


def is_from_openai(model: str) -> bool:
    return bool(_OPENAI.match(model))


def settings_left_out(model: str, given: Collection[str]) -> list[str]:
    """Lists those of the given settings that the model is not sent."""
    refused = _refused_by(model)
    # No model takes both ways to bound its thinking, and a budget is the more exact.
    if "thinkingBudget" in given and "thinkingBudget" not in refused:
        refused.add("reasoningEffort")
    return [name for name in given if name in refused]


def most_stop_sequences(model: str) -> int | None:
    if model.startswith("gemini/"):
        return 5
    return 4 if is_from_openai(model) else None


def _refused_by(model: str) -> set[str]:
    thinking = {"reasoningEffort", "thinkingBudget"}
    if model.startswith("gemini/"):
        return thinking if _GEMINI_WITHOUT_THINKING.search(model) else set()
    refused = {"safetySettings"}
    if version := claude_version(model):
        refused.add("seed")
        if version < (3, 7):
            refused |= thinking
        elif version >= (4, 7):
            refused |= {"topK", "thinkingBudget"}
    elif _OPENAI_REASONING.match(model):
        refused |= {"topK", "stop", "thinkingBudget"}
    elif is_from_openai(model):
        refused |= {"topK", *thinking}
    elif "gemini-" not in model:
        refused.add("thinkingBudget")
    return refused
