"""Each module here has `Case`s for one part of what a Dify app means when it runs."""

import importlib
import pkgutil

from ..running import Case


def all_cases():
    """Returns every case by its name, which is like "values.in_an_answer"."""
    cases = {}
    for found in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{found.name}")
        for name, value in vars(module).items():
            if isinstance(value, Case):
                cases[f"{found.name}.{name}"] = value
    return cases
