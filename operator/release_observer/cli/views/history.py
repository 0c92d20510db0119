"""A workload's releases and figures, as text and as JSON."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from rich.text import Text

from release_observer.api.base import format_time
from release_observer.api.spec import Target
from release_observer.cli.views.report import figures_json
from release_observer.cli.views.states import state_style
from release_observer.cli.views.terminal import Part, columns, fitted, folded, line, phase_style
from release_observer.client.oncall.present import Present
from release_observer.client.session import words
from release_observer.configuration.stored import StoredChange
from release_observer.history.failures import FailureCause
from release_observer.history.figures import Figures, release_rollout_seconds
from release_observer.history.releases import Release
from release_observer.history.timeline import phase_at
from release_observer.history.wording import change_in_brief, shipped_by, short_image, source_in_brief

_WIDTH = 80


@dataclass(frozen=True, kw_only=True)
class HistoryPage:
    namespace: str
    target: Target
    now: datetime
    # If set, the releases are those that were running then.
    at: datetime | None = None
    # Newest first.
    releases: Sequence[Release]
    # How many older ones the figures count and the list leaves out.
    omitted: int
    current: Release | None
    # What is true of the current release now, if its verdict does not say it.
    present: Present | None = None
    last_good: Release | None
    figures: Figures
    # The changes of configuration that the workload used in that period, newest first.
    configuration: Sequence[StoredChange] = ()


def history_json(page: HistoryPage) -> dict[str, Any]:
    good = page.last_good and page.last_good.success
    return {
        "namespace": page.namespace,
        "target": page.target.to_json(),
        **({"at": format_time(page.at)} if page.at else {}),
        "current": page.current and page.current.record.metadata.name,
        "lastGood": good and good.metadata.name,
        "releases": [_release_json(release, page.at) for release in page.releases],
        "configuration": [_change_json(page, each) for each in page.configuration],
        "summary": figures_json(page.figures),
    }


def history_lines(page: HistoryPage, *, wide: bool = False) -> Iterator[Text]:
    workload = words.workload(page.target)
    if page.present:
        yield from folded(line((f"{page.present.state}:", state_style(page.present.state)), page.present.message))
    if page.at:
        yield line("At", words.moment(page.at), "the records", "show:" if page.releases else "do not show what ran.")
    elif not (page.releases or page.configuration):
        yield line("No releases of", workload, "are on record in namespace", page.namespace)
    if not (page.releases or page.configuration):
        return
    yield from _wide_table(page) if wide else _narrow_table(page)
    if page.omitted:
        yield line((f"and {page.omitted} older; --limit 0 lists all", "dim"))
    if not page.at:
        yield line()
        yield from columns([[(label, "bold"), value] for label, value in _figures(page.figures)])


def _release_json(release: Release, at: datetime | None) -> dict[str, Any]:
    record, failure = release.record, release.failure
    return {
        "name": record.metadata.name,
        "records": [each.metadata.name for each in release.records],
        "revision": release.revision,
        "phase": record.status.phase,
        **({"phaseThen": phase_at(release, at)} if at else {}),
        "reason": record.status.reason,
        "good": release.good,
        "failed": release.failed,
        "regressed": release.regressed,
        "rolledBack": release.rolled_back,
        "rollback": release.is_rollback,
        "downWhenReplaced": release.was_down,
        "owner": record.spec.owner,
        "images": [image.to_json() for image in words.release_images(record)],
        "change": release.change and release.change.to_json(),
        "source": release.source and release.source.to_json(),
        "startTime": format_time(release.start),
        "finishTime": record.status.finish_time and format_time(record.status.finish_time),
        "failureTime": failure and format_time(failure.time),
        "failureCause": failure and failure.cause,
        "rolloutSeconds": release_rollout_seconds(release),
    }


def _change_json(page: HistoryPage, stored: StoredChange) -> dict[str, Any]:
    release_set = stored.release_set
    return {
        "kind": stored.source.kind,
        "name": stored.source.name,
        "keys": list(stored.change.keys),
        "omittedKeys": stored.change.omitted_keys or 0,
        "time": format_time(stored.time),
        "result": stored.result_for((page.target.kind, page.target.name)),
        "set": release_set.metadata.name,
        "owner": release_set.spec.owner,
        "source": release_set.spec.source and release_set.spec.source.to_json(),
    }


class _Row(NamedTuple):
    """A release, or a change of configuration."""

    revision: str
    name: str
    verdict: Part
    start: datetime
    rollout: str
    images: Sequence[str]
    owner: str
    note: str
    change: str
    shipped: str


def _rows(page: HistoryPage) -> list[_Row]:
    releases = (
        _Row(
            str(release.revision or "-"),
            release.record.metadata.name,
            _verdict(page, release),
            release.start,
            _span(release_rollout_seconds(release)),
            [entry.image for entry in words.release_images(release.record)],
            release.record.spec.owner,
            _note(page, release),
            change_in_brief(release.change),
            shipped_by(release),
        )
        for release in page.releases
    )
    by_set: dict[str, list[StoredChange]] = {}
    for each in page.configuration:
        by_set.setdefault(each.set_name, []).append(each)
    changes = (_configuration_row(page, together) for together in by_set.values())
    return list(heapq.merge(releases, changes, key=lambda row: row.start, reverse=True))


def _configuration_row(page: HistoryPage, changes: Sequence[StoredChange]) -> _Row:
    """One row for all that one set changed, so that its name is in the table once."""
    first, workload = changes[0], (page.target.kind, page.target.name)
    results = dict.fromkeys(filter(None, (each.result_for(workload) for each in changes)))
    return _Row(
        "-",
        f"releaseset/{first.release_set.metadata.name}",
        ", ".join(results) or "-",
        first.time,
        "-",
        (),
        first.release_set.spec.owner,
        "configuration",
        ", ".join(each.in_brief for each in changes),
        source_in_brief(first.release_set.spec.source),
    )


def _wide_table(page: HistoryPage) -> list[Text]:
    headings = ("RECORD", "REVISION", "VERDICT", "STARTED", "ROLLOUT", "IMAGE", "OWNER", "NOTE", "CHANGE", "SHIPPED")
    rows: list[list[Part]] = [
        [
            *(row.name, row.revision, row.verdict, words.moment(row.start), row.rollout, _image(row.images)),
            *(row.owner, row.note or "-", row.change or "-", row.shipped or "-"),
        ]
        for row in _rows(page)
    ]
    return columns([[(heading, "bold") for heading in headings], *rows])


def _narrow_table(page: HistoryPage) -> Iterator[Text]:
    """It fits 80 columns, so what a release changed and who shipped it are on a line under its row."""
    rows = _rows(page)
    cells: list[list[Part]] = [
        [
            *(row.name, row.revision, row.verdict, words.span((page.now - row.start).total_seconds())),
            *(_image([*map(short_image, row.images)]), row.note),
        ]
        for row in rows
    ]
    # The record's name is cut last, because commands take it.
    least = [("IMAGE", 10), ("NOTE", 18), ("RECORD", 12)]
    headings, *lines = fitted(("RECORD", "REV", "VERDICT", "AGE", "IMAGE", "NOTE"), cells, least)
    yield headings
    for row, text in zip(rows, lines, strict=True):
        yield text
        details = [detail for detail in (row.change, row.shipped) if detail]
        together = "; ".join(details)
        for detail in [together] if details and len(together) <= _WIDTH - 2 else details:
            under = line((detail, "dim"), indent=2)
            if under.cell_len > _WIDTH:
                under.truncate(_WIDTH - 2)
                under.append("..", "dim")
            yield under


def _verdict(page: HistoryPage, release: Release) -> Part:
    phase = phase_at(release, page.at) if page.at else release.record.status.phase
    # Green would say that all is well.
    return phase or "Unanswered", "" if page.present and release is page.current else phase_style(phase)


def _image(images: Sequence[str]) -> str:
    return images[0] + (f" +{len(images) - 1}" if images[1:] else "") if images else "-"


def _note(page: HistoryPage, release: Release) -> str:
    if page.at:
        return "running" if release is page.releases[0] else "being replaced"
    failure, status = release.failure, release.record.status
    blockers = words.telling_blockers(release.record)
    told = (FailureCause.REGRESSED, FailureCause.ROLLED_BACK, status.phase)
    notes = {
        "current": release is page.current,
        "last good": release is page.last_good,
        "regressed": release.regressed,
        "rolled back": release.rolled_back,
        "failed": failure is not None and failure.cause not in told and not release.rolled_back,
        "was down": release.was_down and not release.regressed,
        **{words.gate(blocker.kind, blocker.name): True for blocker in blockers[:1]},
    }
    return ", ".join(note for note, applies in notes.items() if applies)


def _figures(figures: Figures) -> Iterator[tuple[str, str]]:
    refused = f"; {figures.refused} more refused" if figures.refused else ""
    rolled_back = f", {figures.rolled_back} of them rolled back" if figures.rolled_back else ""
    yield "Releases", f"{figures.releases} ({figures.succeeded} good, {figures.failed} failed{rolled_back}){refused}"
    yield "Frequency", "- (less than a day is on record)" if figures.per_day is None else f"{figures.per_day:.3g} a day"
    yield "Failure rate", "-" if figures.failure_rate is None else f"{figures.failure_rate:.0%}"
    rollout = figures.median_rollout_seconds
    yield "Rollout time", "-" if rollout is None else f"{_span(rollout)} (median)"
    recovery = f"{_span(figures.median_recovery_seconds)} (median of {figures.recoveries})"
    yield "Time to recover", recovery if figures.recoveries else "-"
    if figures.missing:
        fate = "pruned" if figures.pruned == figures.missing else "pruned or never recorded"
        yield "Not counted", f"{figures.missing} more, {fate}"


def _span(seconds: float | None) -> str:
    return "-" if seconds is None else words.span(seconds)
