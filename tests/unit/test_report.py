"""Delivery figures in groups and over time, and their forms."""

import csv

import pytest

from release_observer.cli.views.report import report_csv, report_lines
from release_observer.history.figures import tallies_of
from release_observer.history.releases import releases_of
from release_observer.history.report import ClusterHistory, DeliveryReport
from tests.harness.commands import invoke
from tests.harness.made_records import at, made_record

DAY = 24 * 60


def workload(name, *releases):
    """Each release is (day, phase, owner)."""
    return tallies_of(
        releases_of(
            made_record(f"{name}-{n}", phase, n, start=day * DAY, spec={"owner": owner, "target": {"name": name}})
            for n, (day, phase, owner) in enumerate(releases, start=1)
        )
    )


WEB = workload("web", (-5, "Succeeded", "shop"), (1.5, "Abandoned", "shop"), (2.5, "Succeeded", "shop"))
DB = workload("db", (-9, "Succeeded", "old-team"), (-1, "Succeeded", "dba"), (9.5, "Succeeded", "dba"))


def report(*clusters, by="owner"):
    return DeliveryReport(clusters, by, at(0), at(10 * DAY))


def test_clusters_stand_side_by_side_and_an_unknown_one_is_said_first():
    clusters = (
        ClusterHistory("prod", None, [WEB, DB], "shop"),
        ClusterHistory("eu", None, [DB]),
        ClusterHistory("us", "no answer", []),
    )
    assert [text.plain for text in report_lines(report(*clusters))] == [
        "Unknown: cluster us: no answer",
        "Releases in namespace shop and all namespaces",
        "from 2030-01-01 00:00:00Z to 2030-01-11 00:00:00Z",
        "",
        "OWNER  CLUSTER  RELEASES  GOOD  FAILED   OTHER  PER DAY  ROLLOUT  RECOVERY",
        "dba    prod     1         1     0 (0%)   0      0.10     1m00s    -",
        "dba    eu       1         1     0 (0%)   0      0.10     1m00s    -",
        "shop   prod     2         1     1 (50%)  0      0.20     1m00s    1d00h",
        "Total  known    4         3     1 (25%)  0      0.40     1m00s    1d00h",
        "",
        "ROLLOUT and RECOVERY are medians.",
    ]


@pytest.mark.parametrize(
    ("by", "groups"), [("namespace", ["shop"]), ("workload", ["shop/Deployment/db", "shop/Deployment/web"])]
)
def test_the_rows_and_the_buckets_each_add_up_to_the_total(by, groups):
    found = report(ClusterHistory("prod", None, [WEB, DB]), by=by)
    assert [row.group for row in found.rows] == groups
    assert sum(row.figures.releases for row in found.rows) == found.total.releases == 3
    assert [start for start, figures in found.buckets if figures.releases] == [at(day * DAY) for day in (1, 2, 9)]


def test_every_row_has_one_period_which_begins_with_the_records():
    steady = workload("web", *((day, "Succeeded", "shop") for day in range(2, 10)))
    found = report(ClusterHistory("prod", None, [steady, workload("db", (8.9, "Succeeded", "dba"))]))
    assert [row.figures.per_day for row in found.rows] + [found.total.per_day] == [1 / 8, 1, 9 / 8]
    assert found.narrowed(None, lambda tally: tally.owner == "dba").total.per_day == 1 / 8


@pytest.mark.parametrize(
    ("days", "start", "hours"),
    [(1, "Wed 10:00", 1), (7, "Wed 00:00", 24), (90, "Mon 00:00", 168), (400, "Mon 00:00", 336)],
)
def test_buckets_follow_the_calendar(days, start, hours):
    tallies = workload("web", (-500, "Succeeded", "shop"), (1.44, "Rejected", "shop"))
    found = DeliveryReport([ClusterHistory("prod", None, [tallies])], "owner", at((2.2 - days) * DAY), at(2.2 * DAY))
    assert [f"{time:%a %R}" for time, figures in found.buckets if figures.failed] == [start]
    assert found.bucket_length.total_seconds() == hours * 3600


@pytest.mark.parametrize(
    ("owner", "cell"),
    [
        *((text, f"'{text}") for text in ("=1+1", "+1", "-x", "@SUM(A1)", "007", "1e5", "2030-01-02", "TRUE")),
        *((text, text) for text in ('a,"b";=1', "3scale", "équipe")),
    ],
)
def test_in_csv_text_stays_text(owner, cell):
    clusters = (
        ClusterHistory("prod", None, [workload("web", (1, "Succeeded", owner))]),
        ClusterHistory("us", "down", []),
    )
    row, unknown = csv.DictReader(report_csv(report(*clusters)).splitlines())
    assert (row["owner"], row["releases"], row["failureRate"], row["medianRecoverySeconds"]) == (cell, "1", "0.0", "")
    assert (unknown["cluster"], unknown["releases"], unknown["problem"]) == ("us", "", "down")


def test_long_names_fit_80_columns():
    tallies = workload("a" * 200, (1, "Succeeded", "shop"))
    clusters = [
        ClusterHistory(f"arn:aws:eks:eu-central-1:123456789012:cluster/{name}", None, [tallies]) for name in "xy"
    ]
    assert max(text.cell_len for text in report_lines(report(*clusters, by="workload"))) <= 80


def test_a_period_that_ends_before_it_begins_is_refused():
    assert "must be before" in invoke("report", "--since", "1h", "--until", "2h", code=2).err
