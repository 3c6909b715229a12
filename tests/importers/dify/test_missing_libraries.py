"""Code that needs a library which is not installed is mocked, and stops a real run early."""

import sys
from pathlib import Path

import pytest

import canvasc
from canvasc.errors import CannotRun

from . import apps
from .running import import_app

CODE = "import no_such_lib\n\ndef main():\n    return {'n': no_such_lib.N}\n"
APP = apps.workflow(
    apps.start(),
    apps.code("count", CODE, {"n": "number"}),
    apps.constants("plain", text="real"),
    apps.end(n="count.n", text="plain.text"),
)


def output_of(mock):
    with canvasc.load("app.json", mock=mock) as workflow:
        return workflow.runner(store=None).invoke("").output


def test_the_step_is_mocked_until_its_library_is_there(monkeypatch):
    import_app(APP)
    mocked = output_of(mock=True)
    assert isinstance(mocked["n"], int | float) and mocked["text"] == "real"
    with pytest.raises(CannotRun, match="no-such-lib is not installed"):
        output_of(mock=False)

    Path("site").mkdir()
    Path("site/no_such_lib.py").write_text("N = 77")
    monkeypatch.syspath_prepend("site")
    try:
        assert output_of(mock=True) == {"n": 77, "text": "real"}
    finally:
        sys.modules.pop("no_such_lib", None)
