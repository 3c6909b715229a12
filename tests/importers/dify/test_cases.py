"""Each case's app does the same once it is imported as it does on Dify's own engine."""

import subprocess

import pytest

from ...support.canvases import PROJECT
from . import apps
from .cases import all_cases
from .running import Case, Turn, check_imported, check_on_dify

CASES = all_cases()


@pytest.fixture(scope="module")
def engine():
    """Is the process that runs engine.py, under the Python that `make test-dify` installs."""
    command = [PROJECT / ".tools/dify/bin/python", "-m", "tests.importers.dify.engine"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=PROJECT, **pipes) as process:
        yield process


@pytest.mark.parametrize("name", CASES)
def test_imported(name, models):
    check_imported(CASES[name], models)


def test_an_old_iteration_begins_at_an_ordinary_node(models):
    """Graphon refuses this form, so it cannot confirm the result."""
    shout = apps.template("shout", "{{ word }}!", word="each.item")
    each = apps.iteration("each", "v.words", "shout.output") | {"body": ([shout], "")}
    each["data"]["start_node_id"] = "shout"
    words = apps.constants("v", words=["a", "b"])
    app = apps.workflow(apps.start(), words, each, apps.end(all="each.output"))
    check_imported(Case(app, Turn({"all": ["a!", "b!"]})), models)


@pytest.mark.dify_engine
@pytest.mark.parametrize("name", CASES)
def test_on_dify(name, engine):
    check_on_dify(CASES[name], engine)
