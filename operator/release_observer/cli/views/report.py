"""Delivery figures as text, JSON and CSV."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import asdict, fields
from typing import Any

from pydantic.alias_generators import to_camel
from rich.text import Text

from release_observer.api.base import format_time, whole_second
from release_observer.cli.views.terminal import Part, columns, fitted, folded, line, safe
from release_observer.client.session import words
from release_observer.history.figures import Figures
from release_observer.history.report import DeliveryReport

_HEADINGS = ("RELEASES", "GOOD", "FAILED", "OTHER", "PER DAY", "ROLLOUT", "RECOVERY")
# What a spreadsheet would take for a formula, a number or a date.
_NOT_TEXT = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20].*|[\d(.$][\d\s.,:/()%eE+-]*|(?i:true|false)")


def figures_json(figures: Figures) -> dict[str, Any]:
    return {to_camel(name): value for name, value in asdict(figures).items()}


def report_json(report: DeliveryReport) -> dict[str, Any]:
    return {
        "since": format_time(whole_second(report.since)),
        "until": format_time(whole_second(report.until)),
        "by": report.by,
        "clusters": [
            {"name": each.name, "known": not each.problem, "problem": each.problem} for each in report.clusters
        ],
        "rows": [{report.by: row.group, "cluster": row.cluster, **figures_json(row.figures)} for row in report.rows],
        "total": figures_json(report.total),
        "notes": report.notes,
    }


def report_csv(report: DeliveryReport) -> str:
    """A row for each group, and one without figures for each cluster that is unknown. There is no total."""
    names = [to_camel(field.name) for field in fields(Figures)]
    output = io.StringIO()
    # Quoted, or a spreadsheet that also splits at semicolons would find a formula inside a name.
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([report.by, "cluster", *names, "problem"])
    for row in report.rows:
        values = (value and round(value, 4) for value in asdict(row.figures).values())
        writer.writerow([text_cell(row.group), text_cell(row.cluster), *values, ""])
    for cluster, problem in report.unknown.items():
        writer.writerow(["", text_cell(cluster), *[""] * len(names), text_cell(problem)])
    return output.getvalue()


def report_lines(report: DeliveryReport, *, wide: bool = False) -> Iterator[Text]:
    for name, problem in report.unknown.items():
        yield from folded(line(("Unknown:", "bold red"), f"cluster {name}".strip() + f": {problem}"))
    period = f"from {words.moment(report.since)} to {words.moment(report.until)}"
    scope = " and ".join(report.scope)
    if not report.rows:
        if not all(cluster.problem for cluster in report.clusters):
            yield from folded(line("No releases are on record in", scope, period))
        return
    yield line("Releases in", scope)
    yield line(period)
    yield line()
    several, group = len(report.clusters) > 1, report.by.upper()
    headings = [group, *["CLUSTER"] * several, *_HEADINGS]
    rows: list[list[Part]] = [[row.group, *[row.cluster] * several, *_cells(row.figures)] for row in report.rows]
    if len(rows) > 1:
        rows.append([("Total", "bold"), *["known" if report.unknown else "all"] * several, *_cells(report.total)])
    if wide:
        yield from columns([[(heading, "bold") for heading in headings], *rows])
    else:
        yield from fitted(
            headings, rows, [*[("CLUSTER", 10)] * several, (group, 12), *[("CLUSTER", 7)] * several, (group, 8)]
        )
    yield line()
    for note in ("ROLLOUT and RECOVERY are medians.", *report.notes):
        yield from folded(line((note, "dim")))


def _cells(figures: Figures) -> list[str]:
    medians = (figures.median_rollout_seconds, figures.median_recovery_seconds)
    return [
        str(figures.releases),
        str(figures.succeeded),
        "0" if figures.failure_rate is None else f"{figures.failed} ({figures.failure_rate:.0%})",
        str(figures.other),
        "-" if figures.per_day is None else f"{figures.per_day:.2f}",
        *("-" if seconds is None else words.span(seconds) for seconds in medians),
    ]


def text_cell(cell: str) -> str:
    text = safe(cell)
    return f"'{text}" if _NOT_TEXT.fullmatch(text) else text
