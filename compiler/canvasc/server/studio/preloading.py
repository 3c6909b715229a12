"""Does ahead of a run what every run would do first. It imports none of the user's code."""

import gc
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from ...errors import CanvascError
from ...service.environment import read_environment
from ...service.files import CanvasFile

# ADK imports most of these only when a model is first called.
_MODULES = [
    "canvasc.run.runner",
    "canvasc.run.package.loaded",
    "canvasc.compiler.diagram",
    "canvasc.service.building.package_folder",
    "canvasc.service.hosting.replies",
    "canvasc.service.telemetry",
    "google.adk.auth.auth_preprocessor",
    "google.adk.flows.llm_flows.auto_flow",
    "google.adk.models.interactions_utils",
]


def preload(canvas: Path, for_real_models: bool, is_wanted: Callable[[], bool]) -> None:
    """Stops early once `is_wanted` says that a request has come."""
    gc.disable()
    try:
        for name in _MODULES:
            import_module(name)
        # The run itself reports whatever is wrong with the canvas or with `.env`.
        with suppress(CanvascError, OSError):
            if not is_wanted():
                uses_litellm = _compile(canvas)
                if for_real_models and not is_wanted():
                    _load_model_client(canvas, uses_litellm)
    finally:
        # The collector would look at all of these objects again and again, to free none.
        gc.freeze()
        gc.enable()


def _compile(canvas: Path) -> bool:
    """Fills the compiler's caches, and says whether the canvas has a model of LiteLLM's."""
    from ...compiler.pipeline import package_of

    _, analysis = CanvasFile(canvas).check(None)
    if not analysis:
        return False
    return "_shim/llm/litellm_model.py" in package_of(analysis).files


def _load_model_client(canvas: Path, uses_litellm: bool) -> None:
    from google.adk.models import Gemini
    from google.adk.models.lite_llm import LiteLlm

    from ...run.package.importing import stay_offline
    from ...shim.llm.client_loading import load_clients

    read_environment(canvas)
    stay_offline()
    import_module("genai_prices.data")
    # These models only say which client to load. Neither is called.
    load_clients([LiteLlm(model="openai/any") if uses_litellm else Gemini()])
