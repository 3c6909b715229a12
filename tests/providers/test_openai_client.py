"""OpenAI's client is spared its search of messages. The twins compare what it sends."""

from openai._utils import _transform

from ..support.canvases import canvas, llm
from ..support.running import BspChat


def test_more_messages_cost_no_more_searching(build, models, monkeypatch):
    searched, usual = [], _transform._async_transform_typeddict

    def counted(data, expected_type):
        searched.append(expected_type)
        return usual(data, expected_type)

    talk = BspChat(build(canvas(llm("a", modelConfig={"model": "openai/gpt-4o"}))))
    talk.say()
    monkeypatch.setattr(_transform, "_async_transform_typeddict", counted)
    talk.say()
    assert (len(models.last("a").messages), len(searched)) == (3, 1)
