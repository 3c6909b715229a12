"""OpenTelemetry spans, as a collector on a loopback port receives them."""

import os

import pytest

from ..support.canvases import canvas, each, llm, seq
from ..support.collector import Collector
from ..support.model_server import Reply, calling
from .processes import call, save

pytestmark = pytest.mark.usefixtures("canvasc")


def test_models_and_tools_are_beneath_their_nodes_without_what_was_said(models):
    save("steps.py", "def stock(item: str):\n    return 'plenty'\n")
    save(
        "c.json",
        canvas(seq(each("[1]", llm("clerk", tools=["steps.py:stock"])), llm("last"))),
    )
    models.script(
        clerk=[calling("stock", item="nails"), "Private"],
        last=Reply(status=400, message="Private"),
    )
    with Collector() as collector:
        call("run", "c.json", "Private", env=os.environ | collector.environment)
    trails = collector.trails()
    above = [
        "run Test",
        "node each",
        "invoke_agent each",
        "node clerk",
        "invoke_agent clerk",
    ]
    assert [*above, "generate_content gemini-3.5-flash"] in trails
    assert any(
        trail[:5] == above and trail[-1] == "execute_tool stock" for trail in trails
    )
    assert {trail[0] for trail in trails} == {"run Test"}
    assert {"run Test", "node last"} <= {
        span.name for span in collector.spans if span.status.code == 2
    }
    assert not any(
        word in str(collector.spans) for word in ("Private", "nails", "plenty")
    )


@pytest.mark.parametrize(
    "switch", [{"OTEL_SDK_DISABLED": "true"}, {"OTEL_TRACES_EXPORTER": "none"}]
)
def test_nothing_is_sent_when_it_is_switched_off(switch):
    with Collector() as collector:
        done = call(
            "run",
            save("c.json", canvas(llm("a"))),
            "Hi",
            "--mock",
            env=os.environ | collector.environment | switch,
        )
    assert (done.returncode, collector.spans) == (0, [])
