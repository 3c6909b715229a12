"""Offers some of the project's examples as the start of a new canvas."""

import json
from pathlib import Path
from typing import Any

from ....service.files import scenarios_beside
from ..documents import Document, Refused
from .new_canvas import files_read_by, fill

# The simpler ones come first. Each runs with mock replies, and needs no optional library.
NAMES = (
    "support_triage",
    "research_brief",
    "draft_and_critique",
    "press_release",
    "support_chat",
    "shop_assistant",
    "launch_plan",
    "course_builder",
    "design_review",
)

# A wheel has a copy of the repository's `canvases`, which a checkout uses as it is.
_PACKAGE = Path(__file__).parents[3]
_PACKAGED = _PACKAGE / "examples"
_FOLDER = _PACKAGED if _PACKAGED.is_dir() else _PACKAGE.parents[1] / "canvases"


def describe_examples() -> list[dict[str, Any]]:
    examples = []
    for name in NAMES:
        canvas = json.loads((_FOLDER / f"{name}.json").read_bytes())
        examples.append(
            {
                "name": name,
                "title": canvas["name"],
                "description": canvas["description"],
                "types": list(dict.fromkeys(node["type"] for node in canvas["nodes"])),
            }
        )
    return examples


def copy_example(name: str, document: Document) -> None:
    """Makes the example the document's content, with its scenarios and its other files."""
    if name not in NAMES:
        raise Refused(f"there is no example called `{name}`")
    example = _FOLDER / f"{name}.json"
    others = {
        path.relative_to(_FOLDER).as_posix(): path.read_bytes()
        for path in files_read_by(example)
    }
    scenarios = scenarios_beside(example).read_bytes()
    others[scenarios_beside(document.path).name] = scenarios
    fill(document, example.read_bytes(), others)
