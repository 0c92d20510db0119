"""The board's charts, and the report that is made from its templates."""

import re
from datetime import timedelta

import pytest

from release_observer.api.status import Change
from release_observer.board.charts import BarChart, Series
from release_observer.board.report import charts_of, report_html
from release_observer.history.figures import tallies_of
from release_observer.history.releases import releases_of
from release_observer.history.report import ClusterHistory, DeliveryReport
from release_observer.history.wording import change_in_brief
from tests.harness.made_records import at, made_record


def report_of(*clusters):
    return DeliveryReport(clusters, "owner", at(0) - timedelta(days=90), at(0) + timedelta(days=20))


def history(name, *records):
    return ClusterHistory(name, None, [tallies_of(releases_of(records))])


@pytest.mark.parametrize(("highest", "grid"), [(0, "0 1"), (3, "0 1 2 3"), (9, "0 5 10"), (801, "0 500 1000")])
def test_the_scale_is_round_and_holds_the_highest_stack(highest, grid):
    chart = BarChart("", ["a"], [Series("x", "good", [highest * 0.75]), Series("y", "bad", [highest * 0.25])])
    assert " ".join(label for _, label in chart.grid) == grid
    assert all(bar.y >= 0 for bar in chart.bars)


def test_a_measured_zero_has_a_bar_and_missing_evidence_has_none():
    chart = BarChart("", ["a", "b", "c"], [Series("failed", "bad", [0, None, 2])])
    assert [(bar.title, bar.height) for bar in chart.bars] == [("a: 0 failed", 1), ("c: 2 failed", 100)]


def test_charts_begin_with_the_first_record():
    releases, *_ = charts_of(report_of(history("prod", made_record("good"), made_record("bad", "Rejected", 2))))
    assert (releases.title, len(releases.labels)) == ("Releases per day (UTC)", 20)
    assert [bar.title for bar in releases.bars] == ["Jan 01: 1 good", "Jan 01: 1 failed"]


def test_the_report_is_one_file_in_which_text_stays_text_and_a_lost_cluster_is_named():
    owned = made_record("good", spec={"owner": "<script>x</script>\u202e"})
    html = report_html(report_of(history("prod", owned), ClusterHistory("<i>edge", "no answer", [])))
    assert r"&lt;script&gt;x&lt;/script&gt;\u202e" in html
    assert "&lt;i&gt;edge is unknown" in html
    assert '<rect class="good" role="img"' in html
    assert not re.search(r"<script|<link|src=|href=\"[^#]|url\([^#]", html)


@pytest.mark.parametrize(
    ("path", "before", "after", "brief"),
    [
        ("image", f"r.io/app:1.2@sha256:{'a' * 64}", f"r.io/app:1.2@sha256:{'b' * 64}", "1.2@aaaaaaa -> 1.2@bbbbbbb"),
        ("image", f"r.io/app:1.2@sha256:{'a' * 64}", f"r.io/app:1.3@sha256:{'b' * 64}", "1.2 -> 1.3"),
        (
            "image",
            f"{'long.' * 7}io/eu/app:1",
            f"{'long.' * 7}io/us/app:1",
            "...long.io/eu/app:1 -> ...long.io/us/app:1",
        ),
    ],
)
def test_a_change_in_brief_shows_what_differs(path, before, after, brief):
    change = Change.model_validate({"fields": [{"path": f"spec.containers[app].{path}", "from": before, "to": after}]})
    assert change_in_brief(change) == f"{path} {brief}"
