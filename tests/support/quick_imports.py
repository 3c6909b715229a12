"""Makes the thousands of packages that the tests import quicker to load.

Each has its own copy of the shim, so Python and pydantic would repeat the same work for
each. Importing this module caches that work, for this process and for those that are
forked from it. Packages still share no class and no state, and the tests that start a
new Python run without any of this.
"""

import _imp
import dataclasses
import gc
import marshal
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path

from google.adk import agents, workflow
from pydantic._internal import _fields, _generate_schema

from canvasc import shim

_SOURCES = (file.read_bytes() for file in Path(shim.__file__).parent.rglob("*.py"))
_compile_source = SourceFileLoader.source_to_code


@cache
def _compiled(source):
    return compile(source, "<string>", "exec", dont_inherit=True)


_MARSHALLED = {
    source: marshal.dumps(compile(source, "", "exec", dont_inherit=True))
    for source in _SOURCES
}


def _source_to_code(self, data, path, **options):
    if data not in _MARSHALLED:
        return _compile_source(self, data, path, **options)
    code = marshal.loads(_MARSHALLED[data])
    _imp._fix_co_filename(code, str(path))
    return code


def _exec_compiled_once(source, *namespaces):
    exec(_compiled(source), *namespaces)  # noqa: S102 - it is what dataclasses does


SourceFileLoader.source_to_code = _source_to_code
# A dataclass's methods are made from source text.
dataclasses.exec = _exec_compiled_once
# Pydantic reads the signature of each field's default factory, for each subclass.
_takes_data = cache(_fields.takes_validated_data_argument)
_fields.takes_validated_data_argument = _takes_data
_generate_schema.takes_validated_data_argument = _takes_data
# A package uses few of its agent classes, so a class gets its validator at its first use.
for base in (
    agents.BaseAgent,
    agents.LlmAgent,
    agents.LoopAgent,
    agents.ParallelAgent,
    agents.SequentialAgent,
    workflow.Workflow,
):
    base.model_config["defer_build"] = True
# Imported packages are never freed, so older generations cost much and hold little garbage.
gc.set_threshold(200_000, 1000)
