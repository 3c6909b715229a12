"""The steps file that importers assemble is plain Python in which no names clash."""

import json

import pytest

from canvasc.importers.canvas.builder import CanvasBuilder
from canvasc.importers.steps.file import Parameter, StepsFile
from canvasc.importers.steps.python_source import Source

INDENT = 2


def _indented(value):
    return json.dumps(value, indent=INDENT)


# This comment is copied too.
def as_json(value):
    return _indented(value)


def finished(steps, file="shop_steps.py"):
    """Returns the result of the import, and the names that one of its files defines."""
    steps.finish()
    result = steps.builder.finish(steps.builder.add_node("Start", "start").id)
    names = {}
    exec(result.files[file], names)  # noqa: S102
    return result, names


@pytest.fixture
def steps():
    return StepsFile(CanvasBuilder("Shop"))


def test_a_helper_is_copied_once_with_what_it_uses(steps):
    assert steps.helper(as_json) == steps.helper(as_json) == "shop_helpers.py:as_json"
    result, names = finished(steps, "shop_helpers.py")
    assert "shop_steps.py" not in result.files
    assert names["as_json"]([1]) == "[\n  1\n]"
    assert result.files["shop_helpers.py"].count("# This comment is copied too.") == 1
    assert "pytest" not in names and "requirements" not in result.canvas


def test_names_that_are_taken_give_way(steps):
    code = "import pickle as json\ndef _indented(): return json\ndef f(): return _indented()"
    assert steps.function("As JSON", code) == "shop_steps.py:as_json"
    assert steps.function("As JSON", "def f(): return 2").endswith(":as_json_2")
    assert steps.function("List", "def f(): return list('a')").endswith(":list_step")
    _, names = finished(steps)
    assert names["as_json"]().__name__ == "pickle"
    assert names["as_json_2"]() == 2
    assert names["list_step"]() == ["a"]


def test_a_helper_is_imported_under_a_free_name(steps):
    steps.function("As JSON", "def f(): return 1")
    assert steps.name_of(as_json) == steps.name_of(as_json) == "as_json_2"
    assert "from shop_helpers import as_json as as_json_2" in steps.module.text(
        "Steps."
    )


def test_files_are_named_in_the_script_of_the_canvas():
    steps = StepsFile(CanvasBuilder("智能助手"))
    assert steps.function("Go", "def f(): return 1") == "智能助手_steps.py:go"


def test_open_work_is_typed_and_says_what_to_do(steps):
    step = steps.open_work(
        'Search """ 网页',
        'call the "search" API',
        [
            Parameter("max-results", {"type": "integer"}, required=False),
            Parameter("from", {"type": "string", "description": "Who\nasks."}),
        ],
        {"type": "object", "properties": {"text": {"type": "string"}}},
    )
    assert step.config({"from": "who", "max-results": 3}) == {
        "function": "shop_steps.py:search_网页",
        "arguments": {"max_results": 3, "from_": "who"},
    }
    function = finished(steps)[1]["search_网页"]
    assert function.__annotations__["return"].__annotations__ == {"text": str}
    assert "from_: Who asks." in function.__doc__
    with pytest.raises(NotImplementedError, match='TODO: call the "search" API'):
        function(from_="me")


def test_imports_anywhere_become_requirements(steps):
    steps.function(
        "Read", "def f():\n import bs4, os.path\n from google.cloud import storage"
    )
    requirements = finished(steps)[0].canvas["requirements"]
    assert requirements == ["beautifulsoup4", "google-cloud-storage"]


@pytest.mark.parametrize(
    "code",
    [
        "def f(x): return x.x, f(x=x)",
        "def f():\n x = 1\n def g():\n  nonlocal x\n  x = 2",
        "def f():\n global X\n X = 1\n return f'é{X}'",
        "def f(x=X): return [x for x in x]",
        "y = [x for x in X]; z = lambda x: x",
        "class C:\n x = 1\n y = x\n def f(self): return X",
        "def f():\n x = 1\n def g():\n  global X\n  return X",
        "def f(): return [x := 1 for _ in 'a'], x",
        "@X\nasync def X(): pass",
    ],
)
def test_only_names_of_the_module_are_renamed(code):
    assert Source(code.replace("X", "x")).renamed({"x": "X"}) == code
