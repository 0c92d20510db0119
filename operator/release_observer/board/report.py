"""The charts of delivery figures, and the report that holds them in one file."""

import re
from datetime import timedelta

from markupsafe import Markup

from release_observer.board.charts import BarChart, Series
from release_observer.board.rendering import render, static_file
from release_observer.client.session import words
from release_observer.history.report import DeliveryReport

_PERCENT_STEPS = (1, 2, 5, 10, 25)
_TIME_STEPS = (1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400, 604800)
_UNITS = {"week": timedelta(weeks=1), "day": timedelta(days=1), "hour": timedelta(hours=1)}


def report_html(report: DeliveryReport) -> str:
    """One file that needs nothing else."""
    return render("report", report=report, charts=charts_of(report), style=Markup(static_file("board.css")))


def charts_of(report: DeliveryReport) -> list[BarChart]:
    """A bar is labelled with its start."""
    length, figures = report.bucket_length, [each for _, each in report.buckets]
    labels = [f"{start:%b %d}" if length >= _UNITS["day"] else f"{start:%b %d %H:%M}" for start, _ in report.buckets]
    unit, count = next((unit, length // span) for unit, span in _UNITS.items() if length >= span)
    per = f"per {unit} (UTC)" if count == 1 else f"per {count} {unit}s (UTC)"
    releases = [
        Series("good", "good", [each.succeeded for each in figures]),
        Series("failed", "bad", [each.failed for each in figures]),
        Series("other", "quiet", [each.other for each in figures]),
    ]
    rates = [None if each.failure_rate is None else 100 * each.failure_rate for each in figures]
    rollouts = Series("to roll out", "busy", [each.median_rollout_seconds for each in figures])
    recoveries = Series("to recover", "busy", [each.median_recovery_seconds for each in figures])
    return [
        BarChart(f"Releases {per}", labels, releases),
        BarChart(f"Failure rate {per}", labels, [Series("failed", "bad", rates)], "{:.0f}%".format, _PERCENT_STEPS),
        BarChart(f"Median rollout time {per}", labels, [rollouts], _short_span, _TIME_STEPS),
        BarChart(f"Median time to recover {per}", labels, [recoveries], _short_span, _TIME_STEPS),
    ]


def _short_span(seconds: float) -> str:
    return re.sub(r"(?<=[a-z])00[a-z]$", "", words.span(seconds))
