"""A workload's releases."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from pydantic.alias_generators import to_camel
from rich.text import Text

from release_observer.api.base import format_time
from release_observer.api.spec import Target
from release_observer.cli.views import words
from release_observer.cli.views.terminal import Part, columns, line, phase_style
from release_observer.history.figures import Figures, release_rollout_seconds
from release_observer.history.releases import Release

_HEADINGS = ("REVISION", "RECORD", "VERDICT", "STARTED", "ROLLOUT", "IMAGE", "OWNER", "NOTE")


@dataclass(frozen=True, kw_only=True)
class History:
    namespace: str
    target: Target
    # Newest first.
    releases: Sequence[Release]
    # How many older ones the summary counts and the list leaves out.
    omitted: int
    current: Release | None
    last_good: Release | None
    summary: Figures


def history_json(history: History) -> dict[str, Any]:
    return {
        "namespace": history.namespace,
        "target": history.target.to_json(),
        "current": history.current and history.current.record.metadata.name,
        "lastGood": history.last_good and history.last_good.record.metadata.name,
        "releases": [_release_json(release) for release in history.releases],
        "summary": {to_camel(name): value for name, value in asdict(history.summary).items()},
    }


def history_lines(history: History) -> Iterator[Text]:
    if not history.releases:
        yield line("No releases of", words.workload(history.target), "are on record in namespace", history.namespace)
        return
    headings: list[Part] = [(heading, "bold") for heading in _HEADINGS]
    yield from columns([headings, *(_row(history, release) for release in history.releases)])
    if history.omitted:
        yield line((f"and {history.omitted} older; --limit 0 lists all", "dim"))
    yield line()
    yield from columns([[(label, "bold"), value] for label, value in _figures(history.summary)])


def _release_json(release: Release) -> dict[str, Any]:
    record, failure = release.record, release.failure
    return {
        "name": record.metadata.name,
        "records": [each.metadata.name for each in release.records],
        "revision": release.revision,
        "phase": record.status.phase,
        "reason": record.status.reason,
        "good": release.good,
        "rolledBack": release.rolled_back,
        "owner": record.spec.owner,
        "images": [image.to_json() for image in words.release_images(record)],
        "startTime": format_time(release.start),
        "finishTime": record.status.finish_time and format_time(record.status.finish_time),
        "failureTime": failure and format_time(failure.time),
        "rolloutSeconds": release_rollout_seconds(release),
    }


def _row(history: History, release: Release) -> list[Part]:
    record = release.record
    images, blockers = words.release_images(record), words.telling_blockers(record)
    notes = [
        *(["current"] if release == history.current else []),
        *(["last good"] if release == history.last_good else []),
        *(["rolled back"] if release.rolled_back else []),
        *(words.gate(blocker.kind, blocker.name) for blocker in blockers[:1]),
    ]
    return [
        str(release.revision or "-"),
        record.metadata.name,
        (record.status.phase or "Unanswered", phase_style(record.status.phase)),
        words.moment(release.start),
        _span(release_rollout_seconds(release)),
        images[0].image + (f" +{len(images) - 1}" if images[1:] else "") if images else "-",
        record.spec.owner,
        ", ".join(notes),
    ]


def _figures(summary: Figures) -> list[tuple[str, str]]:
    refused = f"; {summary.refused} more refused" if summary.refused else ""
    rate = f"{summary.failure_rate:.0%}" if summary.failure_rate is not None else "-"
    recovery = f"{_span(summary.median_recovery_seconds)} (median of {summary.recoveries})"
    return [
        ("Releases", f"{summary.releases} ({summary.succeeded} good, {summary.failed} failed){refused}"),
        ("Frequency", f"{summary.per_day:.3g} a day" if summary.per_day else "-"),
        ("Failure rate", rate),
        (
            "Rollout time",
            "-" if summary.median_rollout_seconds is None else f"{_span(summary.median_rollout_seconds)} (median)",
        ),
        ("Time to recover", recovery if summary.recoveries else "-"),
    ]


def _span(seconds: float | None) -> str:
    return "-" if seconds is None else words.span(seconds)
