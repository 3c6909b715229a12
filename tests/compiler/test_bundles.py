"""A package gets only the modules of the shim that its canvas can use."""

import pkgutil
from importlib import import_module

import pytest

from ..support.canvases import EXAMPLES, PROJECT
from ..support.running import import_package


@pytest.mark.parametrize("name", ["haiku", "model_panel", "shop_assistant"])
def test_an_example_gets_these_modules(name, examples, matches_file):
    shim = examples / name / "_shim"
    paths = sorted(file.relative_to(shim).as_posix() for file in shim.rglob("*.py"))
    expected = PROJECT / "tests" / "compiler" / "bundles" / f"{name}.txt"
    matches_file("".join(f"{path}\n" for path in paths), expected)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_a_bundle_has_all_that_it_imports(path, examples):
    package = import_package(examples / path.stem).__package__
    shim = import_module(f"{package}._shim")
    found = [
        import_module(module.name)
        for module in pkgutil.walk_packages(shim.__path__, f"{shim.__name__}.")
    ]
    files = set((examples / path.stem / "_shim").rglob("*.py"))
    assert {module.__file__ for module in [shim, *found]} == set(map(str, files))
    assert not any("from canvasc" in file.read_text("utf-8") for file in files)
