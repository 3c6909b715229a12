"""Which edits of a file change the function `a` in it, and which do not."""

import importlib
import itertools

import pytest

from canvasc.bsp.fingerprints import Fingerprints
from canvasc.run.turn import graph_for

from ..support.canvases import canvas, compiled, if_, llm, seq
from ..support.running import import_package, write_package

FILES = {
    "__init__.py": "",
    "rules.py": "CAP = 10\nOTHER = 20\ndef helper(): return 30",
    "steps.py": """
import functools
from . import rules
from .rules import CAP

RATES = {}
RATES.update(vat=40)

def logged(function):
    def wrapper(state):
        return function(state) + 50
    return wrapper

def build(factor):
    @functools.cache
    def cached():
        return 55

    @logged
    def a(state):
        "Adds up 60."
        return factor * CAP + RATES["vat"] + rules.helper() + shared() + 70  # 80

    def b(state):
        return rules.OTHER + 90

    return a, b

@functools.cache
def shared():
    return 95

a, b = build(2)
""",
}
_numbers = itertools.count()


@pytest.fixture
def fingerprint(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def of_a(old="", new=""):
        folder = tmp_path / f"edited{next(_numbers)}"
        folder.mkdir()
        for name, text in FILES.items():
            (folder / name).write_text(text.replace(old, new))
        importlib.invalidate_caches()
        return Fingerprints().of(importlib.import_module(f"{folder.name}.steps").a)

    return of_a


@pytest.mark.parametrize("old", ["10", "30", "40", "50", "70", "95", "(2"])
def test_what_it_uses_counts(fingerprint, old):
    assert fingerprint(old, old + "1") != fingerprint()


@pytest.mark.parametrize("old", ["20", "55", "60", "80", "90", "RATES = {}\n"])
def test_the_rest_does_not(fingerprint, old):
    assert fingerprint(old, old + "\n\n" if "{" in old else old + "1") == fingerprint()


@pytest.mark.parametrize("target", ["agents", "workflow"])
def test_a_generated_node_does_not_depend_on_the_others(tmp_path_factory, target):
    def fingerprints(instruction, test):
        # The schema's field has the name of the later model's variable.
        schema = {"properties": {"later": {"type": "string"}}}
        first = llm("first", key="text", outputSchema=schema)
        root = seq(first, llm("b", key="b"), if_(test, llm("later", instruction)))
        package = compiled(canvas(root, target=target))
        module = import_package(write_package(package, tmp_path_factory.mktemp("p")))
        return list(graph_for(module.root_agent).fingerprints.values())

    before = set(fingerprints("Go.", "b == 'yes'"))
    assert len(before - set(fingerprints("Stop.", "b == 'yes'"))) == 1
    assert len(before - set(fingerprints("Go.", "b == 'no'"))) == 1
