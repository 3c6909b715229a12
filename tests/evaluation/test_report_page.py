"""An evaluation's web page, and its chart."""

import random
from itertools import combinations

import pytest
from lxml import html

from canvasc.bsp.usage import Usage
from canvasc.testing.evaluation.reports.chart import chart_of
from canvasc.testing.evaluation.reports.page import report_html
from canvasc.testing.evaluation.results import Score

from ..support.evaluations import summary_of, trial


def page_of(variants, **options):
    return html.fromstring(report_html(summary_of(variants, **options)).encode())


def sections(page):
    """Returns the numbers of the rows in each section, by its heading."""
    return {
        section.find(".//h2").text_content(): [
            int(heading.text.split()[1]) for heading in section.iter("h3")
        ]
        for section in page.iter("section")
    }


def test_the_rows_that_got_worse_come_first_from_the_worst():
    failed = trial(None, "No quota", right=0)
    page = page_of({"old": [3, 3, 3, 3, 0], "new": [3, 5, 2, 1, failed]})
    assert list(sections(page).items()) == [
        ("Rows that got worse 3", [6, 5, 4]),
        ("Rows that got better 1", [3]),
        ("Rows that scored the same 1", [2]),
    ]
    old, new = page.find_class("row")[0].find_class("card")
    assert "An answer" in old.text_content() and "No quota" in new.text_content()


def test_one_variant_shows_its_lowest_scores_first():
    assert sections(page_of({"a": [2, 0, 1]})) == {
        "Rows, from the lowest score 3": [3, 4, 2]
    }


def test_repeats_are_grouped_with_the_worst_first():
    bad = trial("Rude", right=Score(0, "It is rude."), other=Score(0, error="No key"))
    good = trial("Kind", right=1, other=1)
    text = page_of({"a": [[good, bad, good]]}).find_class("card")[0].text_content()
    parts = ["1 of the runs", "Rude", "It is rude.", "No key", "2 of the runs", "Kind"]
    assert sorted(parts, key=text.index) == parts


def test_the_page_loads_nothing_and_text_stays_text():
    odd = '"></title></style></svg><script src=x></script><img src=x>{{ 1 }}&amp;'
    trials = [trial(odd + "\x00\ud800", odd, **{odd: Score(0, odd, odd)})]
    page = page_of(
        dict.fromkeys([odd, "b" + odd, "c" + odd], trials), fields={odd: odd}
    )
    assert not page.xpath("//script | //img | //link | //*[@src or @href]")
    assert "url(" not in page.find(".//style").text
    assert odd + r"\x00\ud800" in [each.text for each in page.find_class("text")]


def test_a_large_evaluation_gives_a_page_of_a_bounded_size():
    rows, good, bad = 1000, trial(right=5), trial(right=0)
    slightly_worse = [good] * (rows - 1) + [trial("x" * 100_000, right=4)]
    many_worse = [bad] * (rows - 1) + [good]
    page = page_of({"a": [good] * rows, "b": many_worse, "c": slightly_worse})
    shown = sections(page)["Rows that got worse 1,000"]
    assert len(shown) == 400 and shown[:2] == [2, rows + 1]
    assert "the first 400 of these 1,000 rows" in page.text_content()
    assert "96,000 more characters" in page.text_content()


def test_the_chart_uses_tokens_if_a_cost_is_unknown():
    unpriced = trial(right=1, usage=Usage(1, 10, 10, None))
    chart = chart_of(summary_of({"a": [0], "b": [unpriced]}), "right")
    assert chart.cost_name.startswith("tokens")
    first, second = chart.points
    assert second.x < first.x and second.y < first.y


@pytest.mark.parametrize("value", [0, -3, 5e-324, 1e100])
def test_any_score_has_a_place_in_the_chart(value):
    chart = chart_of(summary_of({"a": [value], "b": [value]}), "right")
    assert all(chart.plot.top <= point.y <= chart.plot.bottom for point in chart.points)


@pytest.mark.parametrize("seed", range(12))
def test_labels_cover_neither_one_another_nor_a_point(seed):
    chance, variants = random.Random(seed), {}
    for number in range(chance.choice([2, 6, 12])):
        # Most points coincide, as they do under --mock.
        usage = Usage(1, 1, 1, chance.choice([0, 0, 0.01, 0.02]) * (seed % 3))
        scores = [chance.choice([0, 1, 1]) * (seed % 4) for _ in range(2)]
        name = f"{number}{chance.choice('m語') * chance.choice([1, 12, 60])}"
        variants[name] = [trial(right=score, usage=usage) for score in scores]
    chart = chart_of(summary_of(variants), "right")
    boxes = [point.label_box for point in chart.points]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    for box in boxes:
        assert 0 <= box.left < box.right <= chart.width and box.top >= 0
        assert all(box.nearest_to((p.x, p.y)) != (p.x, p.y) for p in chart.points)
