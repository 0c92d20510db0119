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
        ClusterHistory("prod", None, [WEB, DB]),
        ClusterHistory("eu", None, [DB]),
        ClusterHistory("us", "no answer", []),
    )
    assert [text.plain for text in report_lines(report(*clusters))] == [
        "Unknown: cluster us: no answer",
        "Releases from 2030-01-01 00:00:00Z to 2030-01-11 00:00:00Z",
        "",
        "OWNER  CLUSTER  RELEASES  PER DAY  FAILED   ROLLOUT  RECOVERY",
        "dba    prod     1         0.10     0 (0%)   1m00s    -",
        "dba    eu       1         0.10     0 (0%)   1m00s    -",
        "shop   prod     2         0.20     1 (50%)  1m00s    1d00h",
        "Total  known    4         0.40     1 (25%)  1m00s    1d00h",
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
    assert [start for start, figures in found.buckets if figures.releases] == [
        at(day * DAY) for day in (1.25, 2.25, 9.25)
    ]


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
