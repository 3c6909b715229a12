"""Reads the text of `--score` and `--fail-under`."""

import math
import re
from collections.abc import Sequence
from os.path import isfile

from ....compiler.diagnostics import closest, code_span, did_you_mean, listed
from ....errors import CannotRun
from ..results import ScoreDefinition

# The name ends at an `=` that is not part of a comparison.
_NAMED = re.compile(r"([^=<>!()\[\]'\"]+)=(?!=)(.*)", re.DOTALL)
_PATH = r"[^=<>!()\[\]{}'\"*]+"
_REF = re.compile(rf"{_PATH}\.py(\s*:.*)?|[\w.]+:[\w.]+")
_CANVAS = re.compile(rf"{_PATH}\.json")


def read_scores(texts: Sequence[str]) -> list[ScoreDefinition]:
    scores: dict[str, ScoreDefinition] = {}
    for text in texts:
        name, source = _split(text, "--score", "correct=output == row.expected")
        if name in scores:
            message = f"two scores are named {code_span(name)}"
            raise CannotRun(message, "give each `--score` a name of its own")
        scores[name] = _definition(name, source)
    return list(scores.values())


def read_thresholds(
    texts: Sequence[str], scores: Sequence[ScoreDefinition]
) -> dict[str, float]:
    names, thresholds = [score.name for score in scores], {}
    for text in texts:
        name, value = _split(text, "--fail-under", f"{names[0]}=0.9")
        if name not in names:
            hint = did_you_mean(closest(name, names), f"the scores are {listed(names)}")
            raise CannotRun(f"--fail-under: there is no score {code_span(name)}", hint)
        if name in thresholds:
            raise CannotRun(f"--fail-under names {code_span(name)} twice", "keep one")
        try:
            thresholds[name] = float(value)
        except ValueError:
            thresholds[name] = math.nan
        if not math.isfinite(thresholds[name]):
            message = f"--fail-under: {code_span(value)} is not a number"
            raise CannotRun(message, f"give the lowest mean, as in `{name}=0.9`")
    return thresholds


def _split(text: str, option: str, example: str) -> tuple[str, str]:
    match = _NAMED.fullmatch(text)
    name, value = (match[1].strip(), match[2].strip()) if match else ("", "")
    if not (name and name.isprintable() and value):
        message = f"{option} {code_span(text)} needs a name, `=` and a value"
        raise CannotRun(message, f"write `{option} '{example}'`")
    return name, value


def _definition(name: str, source: str) -> ScoreDefinition:
    is_package = isfile(f"{source}/agent.py") or source.endswith("/agent.py")
    if is_package or _CANVAS.fullmatch(source):
        return ScoreDefinition(name, source, "judge")
    if _REF.fullmatch(source):
        return ScoreDefinition(name, source, "python")
    return ScoreDefinition(name, source)
