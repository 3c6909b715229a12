"""Makes a variant of each workflow with each model, and gives it a short name."""

import os
from collections.abc import Sequence
from pathlib import Path

from .results import Variant


def variants_of(sources: Sequence[Path], models: Sequence[str]) -> list[Variant]:
    """A name has the workflow's and the model's, as far as these tell variants apart."""
    choices: Sequence[str | None] = [*models] or [None]
    variants: dict[str, Variant] = {}
    for source, label in zip(sources, _labels_of(sources), strict=True):
        for model in choices:
            name = label
            if len(models) > 1:
                name = f"{label}, {model}" if len(sources) > 1 else str(model)
            # One workflow may be given twice, to see how much is noise.
            if name in variants:
                numbered = [f"{name} ({n + 2})" for n in range(len(variants))]
                name = next(other for other in numbered if other not in variants)
            variants[name] = Variant(name, str(source), model)
    return list(variants.values())


def _labels_of(sources: Sequence[Path]) -> list[str]:
    """Returns the files' stems, with as much of their paths as sets them apart."""
    paths = [Path(os.path.abspath(source)) for source in sources]
    paths = [path.parent if path.name == "agent.py" else path for path in paths]
    stems = [path.name.removesuffix(".json") for path in paths]
    labels = []
    for path, stem in zip(paths, stems, strict=True):
        namesakes = {p for p, other in zip(paths, stems, strict=True) if other == stem}
        if len(namesakes) == 1:
            labels.append(stem)
        else:
            folder = os.path.commonpath([other.parent for other in namesakes])
            labels.append(path.relative_to(folder).as_posix())
    return labels
