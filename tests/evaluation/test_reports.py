"""An evaluation's summary, as a table, as JSON and as JUnit XML."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import wcwidth

from canvasc.bsp.usage import Usage
from canvasc.testing.evaluation.reports.document import summary_json
from canvasc.testing.evaluation.reports.junit import summary_junit
from canvasc.testing.evaluation.reports.text import summary_text
from canvasc.testing.evaluation.results import Score

from ..support.evaluations import CALL, summary_of, trial

CHEAP, UNPRICED = Usage(1, 40, 10, 0.0005), Usage(1, 40, 10, None)


@pytest.fixture
def summary():
    new = [trial(right=1, usage=CHEAP, spent=CHEAP)] * 18 + [
        trial(None, "The model\nrefused.", CHEAP, right=0),
        trial(right=Score(0, error="no such key"), usage=CHEAP),
    ]
    return summary_of({"old": [0, 1] * 10, "new": new}, {"right": 0.9})


def test_the_table(summary):
    assert (
        summary_text(summary)
        == """\
2 variants on 20 rows of data.csv

variant  right  failed   cost/run  tokens/run  latency
old      0.500    0/20   $0.00200         100   1.00 s
new      0.900    1/20  $0.000500          50   1.00 s

new against old:
  per run  difference  95% interval
  right        +0.400  +0.070 to +0.657        better, probably not noise
  cost      -$0.00150  -$0.00165 to -$0.00108  lower, probably not noise
  tokens          -50  -55 to -35.9            fewer, probably not noise
  latency      0.0 ms  -138 ms to +138 ms      no difference on any row
  9 rows got better, 2 got worse and 9 scored the same.

new: 1 of 20 runs failed, and scored 0. Row 20: The model refused.

new: `right` could not be computed for 1 run, and counts as 0 there. Row 21: no
  such key

Really spent:       18 calls, 900 tokens, $0.00900
Without the cache:  40 calls, 3,000 tokens, $0.0500
"""
    )


def test_the_document(summary):
    document = json.loads(json.dumps(summary_json(summary), allow_nan=False))
    old, new = document["variants"]
    assert (old["name"], old["scores"], old["difference"]) == (
        "old",
        {"right": 0.5},
        None,
    )
    assert old["usage"] == {
        "calls": 20,
        "inputTokens": 1600,
        "outputTokens": 400,
        "cost": 0.04,
    }
    assert (new["failed"], new["scoreErrors"], new["spent"]["calls"]) == (
        1,
        {"right": 1},
        18,
    )
    assert new["difference"]["scores"]["right"]["mean"] == pytest.approx(0.4)
    assert new["difference"]["cost"]["couldBeNoise"] is False
    assert new["difference"]["rows"] == {"better": 9, "worse": 2, "mixed": 0, "same": 9}
    assert (old["underThreshold"], new["underThreshold"]) == (["right"], [])
    assert (document["passed"], document["usage"]["cost"]) == (False, 0.05)


def test_junit_fails_only_what_is_under_a_threshold(summary):
    root = ElementTree.fromstring(summary_junit(summary))
    assert (root.get("tests"), root.get("failures")) == ("2", "1")
    old, new = root.iter("testcase")
    assert [old.find("failure").get("message")] == summary.shortfalls
    assert (new.get("classname"), new.get("name")) == ("new", "right")
    assert "1 of 20 runs failed" in new.find("system-out").text


def test_a_threshold_is_not_missed_or_met_by_rounding():
    assert not summary_of({"a": [0.7, 0.1]}, {"right": 0.4}).shortfalls
    assert summary_of({"a": [0.89999]}, {"right": 0.9}).shortfalls == [
        "`right` is 0.89999 for a, which is under 0.9"
    ]


def test_one_unknown_cost_makes_the_totals_unknown():
    summary = summary_of({"a": [1, 1], "b": [1, trial(right=1, usage=UNPRICED)]})
    text, document = summary_text(summary), summary_json(summary)
    assert "$0.00200" in text.splitlines()[3] and "unknown" in text.splitlines()[4]
    assert "Without the cache:  4 calls, 350 tokens, cost unknown" in text
    assert document["variants"][1]["usage"]["cost"] is None
    assert document["variants"][1]["difference"]["cost"] is None


def test_a_judge_is_paid_for_but_is_not_part_of_a_variants_cost():
    judged = replace(trial(right=1), judge_usage=CHEAP, judge_spent=CHEAP)
    document = summary_json(summary_of({"a": [judged]}))
    assert document["variants"][0]["usage"] == CALL.to_json()
    assert (document["usage"]["cost"], document["spent"]["cost"]) == (0.0025, 0.0005)


def test_a_row_that_never_ran_has_no_latency():
    refused = trial(None, "refused", seconds=None, right=0)
    rows = [refused, trial(right=1, seconds=2), trial(right=1, seconds=4)]
    summary = summary_of({"a": rows, "b": [refused] * 3})
    first, second = summary_json(summary)["variants"]
    assert first["seconds"] == {"mean": 3, "p50": 2, "p95": 4}
    assert second["seconds"]["mean"] is second["difference"]["seconds"] is None
    assert "unknown" in summary_text(summary)


def test_a_row_that_gains_and_loses_is_counted_apart():
    summary = summary_of({"old": [trial(a=0, b=1)], "new": [trial(a=1, b=0)]})
    assert "0 rows got better, 0 got worse, 1 did both" in summary_text(summary)


def test_long_names_many_scores_and_wide_characters_fit_in_80_columns():
    names = [
        "顧客サポート改訂版, openai/gpt-5-mini",
        "v2, anthropic/claude-sonnet-4-5-20250929",
    ]
    scores = {f"正確さ_of_the_answer_{number}": 0.5 for number in range(6)}
    rows = [trial(error="失敗しました。" * 40, **scores)] * 3
    text = summary_text(summary_of(dict.fromkeys(names, rows)))
    assert max(map(wcwidth.width, text.splitlines())) <= 80
    assert all(name in text for name in [*names, *scores])
    table = text.split("\n\n")[1].splitlines()
    assert len(table) == 3 and len(set(map(wcwidth.width, table))) == 1


def test_control_characters_reach_neither_the_terminal_nor_the_xml():
    odd = "a\x1b[2J\x00\ud800<b>"
    summary = summary_of({odd: [trial(error=odd, **{odd: 0})]}, {odd: 1})
    assert summary_text(summary).replace("\n", "").isprintable()
    case = ElementTree.fromstring(summary_junit(summary)).find(".//testcase")
    assert case.get("name") == r"a\x1b[2J\x00\ud800<b>"
