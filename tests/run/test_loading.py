"""One process loads many packages, even of one name, and unloads each without a trace."""

import gc
import sys
import weakref

import pytest

from canvasc.errors import CannotRun
from canvasc.run import Runner
from canvasc.run.overrides import Overrides
from canvasc.run.package.loaded import LoadedPackage

from ..support.canvases import canvas, compiled, each, llm, node, seq
from ..support.running import write_package


def generated(folder, word):
    step = node("say", "custom", function="steps.py:say")
    steps = f"def say(state):\n    return {{'result': {word!r}}}\n"
    package = compiled(canvas(seq(each("[1]", llm("a")), step)), {"steps.py": steps})
    return write_package(package, folder / word / "orders")


def hand_written(folder, word):
    package = folder / word / "orders"
    package.mkdir(parents=True)
    (package / "words.py").write_text(f"WORD = {word!r}\n")
    (package / "agent.py").write_text(
        "from google.adk.agents import LlmAgent\n"
        "from orders.words import WORD\n"
        "root_agent = LlmAgent(name=WORD)\n"
    )
    return package


def mock_output(package):
    overrides = Overrides(package, mock=True, offline=True, records_calls=True)
    return Runner(package.root, store=None, overrides=overrides).invoke("Hi").output


def import_state(folder):
    files = {name: getattr(m, "__file__", "") for name, m in list(sys.modules.items())}
    paths = [*files.values(), *sys.path, *sys.path_importer_cache]
    return [path for path in paths if str(path).startswith(str(folder))]


@pytest.mark.parametrize("write", [generated, hand_written])
def test_packages_of_one_name_each_run_their_own_code(tmp_path, write):
    first = LoadedPackage(write(tmp_path, "first"))
    with LoadedPackage(write(tmp_path, "second")) as second:
        assert "first" in mock_output(first)
        first.close()
        with LoadedPackage(write(tmp_path, "third")) as third:
            assert "third" in mock_output(third)
        assert "second" in mock_output(second)
    assert not import_state(tmp_path)


def test_a_closed_package_is_freed(tmp_path, small_heap):
    with LoadedPackage(generated(tmp_path, "word")) as package:
        mock_output(package)
        assert import_state(tmp_path)
        alive = [weakref.ref(package), weakref.ref(package.root)]
    del package
    gc.collect()
    assert [reference() for reference in alive] == [None, None]


@pytest.mark.parametrize("source", ["raise ValueError", "", "root_agent = 1"])
def test_a_package_that_cannot_be_loaded_leaves_nothing(tmp_path, source):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/agent.py").write_text(source)
    with pytest.raises(CannotRun):
        LoadedPackage(tmp_path / "broken")
    assert not import_state(tmp_path)
