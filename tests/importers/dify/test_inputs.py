"""Dify's server checks a start node's inputs, so its engine cannot confirm these rules."""

import pytest

import canvasc
from canvasc.bsp import RunFailed

from . import apps
from .running import import_app

APP = apps.workflow(
    apps.start(
        name={"type": "text-input", "max_length": 3},
        size=apps.optional("select", options=["S", "M"], default="M"),
        count=apps.optional("number"),
    ),
    apps.end(size="start.size", count="start.count"),
)


def test_inputs_are_checked_and_completed_as_in_dify():
    import_app(APP)
    with canvasc.load("app.json") as workflow:

        def run(**inputs):
            return workflow.runner(store=None).invoke("", inputs=inputs).output

        assert run(name="Ann") == {"size": "M", "count": None}
        for key, inputs in [
            ("name", {}),
            ("name", {"name": "Anna"}),
            ("size", {"name": "Ann", "size": "XL"}),
            ("count", {"name": "Ann", "count": "many"}),
        ]:
            with pytest.raises(RunFailed, match=key):
                run(**inputs)


@pytest.mark.parametrize(("text", "value"), [("2", "2"), ("2.0", "2.0"), (" ", "null")])
def test_a_number_is_read_as_in_dify(canvasc, capfd, text, value):
    import_app(APP)
    inputs = "--input", "name=Ann", "--input", f"count={text}"
    canvasc("run", "app.json", "Go", *inputs)
    assert f'"count": {value}}}' in capfd.readouterr().out
