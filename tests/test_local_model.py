"""An example on a real model. docs/contributing.md says how to run this."""

import json
import os

import pytest

from .support.canvases import PROJECT


@pytest.mark.local_model
def test_draft_and_critique(chat):
    if not (url := os.environ.get("LOCAL_MODEL_URL")):
        pytest.fail("set LOCAL_MODEL_URL to an OpenAI-compatible server")
    drawn = json.loads((PROJECT / "canvases" / "draft_and_critique.json").read_bytes())
    name = os.environ.get("LOCAL_MODEL_NAME", "local")
    model = {
        "provider": "custom",
        "model": name,
        "baseUrl": url,
        "temperature": 0,
        "maxTokens": 200,
    }
    talk = chat(drawn | {"defaults": {"modelConfig": model}})
    result = talk.say("One sentence that thanks a neighbour for watering my plants.")
    said = [(e.author, e.content.parts[0].text) for e in result.events if e.content]
    print(*said, sep="\n")
    rounds = [author for author, _ in said].count("Critic")
    assert result.state["review"]["score"] >= 8 or rounds == 4
    assert result.output == result.state["draft"]
