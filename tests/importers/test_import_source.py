"""`import_source`, called in the process of a program that goes on afterwards."""

import os
import sys
from pathlib import Path

import pytest

from canvasc.importers import CannotImport, import_source

from ..cli.processes import save
from .comparing import configs

AGENT = """
import os
from google.adk import Agent
from .tools import work
root_agent = Agent(name="{name}", instruction=os.environ["SHOP_TOKEN"], tools=[work])
"""


def test_it_writes_and_prints_nothing(capfd):
    save("shop/root_agent.yaml", "name: Shop\ninstruction: Go.\nplanner: mine")
    result = import_source("shop", Path("not/there"))
    assert (result.canvas["name"], result.files) == ("Shop", {})
    assert [(note.kind, note.place) for note in result.notes] == [
        ("not carried over", "shop/root_agent.yaml:3")
    ]
    assert (os.listdir(), tuple(capfd.readouterr())) == (["shop"], ("", ""))


def test_a_project_is_read_afresh_each_time_and_leaves_no_trace():
    search_path = list(sys.path)
    for name, key in [("First", "a"), ("Second", "b")]:
        save("shop/agent.py", AGENT.format(name=name))
        save(
            "shop/tools.py", f"def work(tool_context): tool_context.state['{key}'] = 1"
        )
        config = configs(import_source("shop/agent.py", Path("out")).canvas)[name]
        assert config == {
            "instruction": "${SHOP_TOKEN}",
            "tools": ["../shop/tools.py:work"],
            "outputs": [key],
        }
    assert sys.path == search_path
    assert "shop" not in sys.modules and "SHOP_TOKEN" not in os.environ
    assert sorted(os.listdir("shop")) == ["agent.py", "tools.py"]


def test_an_unknown_source_is_refused_without_its_secret():
    with pytest.raises(CannotImport) as raised:
        import_source("https://me:hunter2@example.com/flow", Path())
    message, hint = raised.value.args
    assert "is no folder, YAML file" in message and "hunter2" not in message + hint
