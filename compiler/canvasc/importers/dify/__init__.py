"""Imports an app that was exported from Dify.

`reader` brings the file into one current form, `schedule` works out what Dify would run and
when, and `drawing` has each node drawn by its converter in `nodes`. A converter reads values
through `variables`, and turns Dify's texts into templates through `texts`.
"""

from pathlib import Path

from ..result import ImportResult
from .drawing import draw_app
from .reader import is_dify_app, read_app

__all__ = ["import_app", "is_dify_app"]


def import_app(source: str, folder: Path) -> ImportResult:
    """Converts the export at the path `source`, and runs nothing of it."""
    app = read_app(Path(source))
    return app.vault.sweep_result(draw_app(app, folder))
