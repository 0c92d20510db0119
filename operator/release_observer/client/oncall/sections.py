"""The evidence in an explanation, as titled lists of labelled rows."""

from collections.abc import Iterator
from typing import NamedTuple

from release_observer.api.phases import PAUSE_PHASES, ConditionType
from release_observer.api.spec import Source
from release_observer.api.status import Blocker, Change
from release_observer.client.oncall.facts import Facts
from release_observer.client.oncall.present import IDLE
from release_observer.client.session import words
from release_observer.client.session.records import is_stored
from release_observer.configuration.stored import StoredChange
from release_observer.evaluation.progress.acceptance import counted_attestations
from release_observer.evaluation.wording import plural
from release_observer.history.attention import Need
from release_observer.history.wording import source_in_brief
from release_observer.suggestions import hint_of

Rows = list[tuple[str, str]]

TOLD_AT_THE_TOP = (Need.DOWN, Need.REGRESSED, IDLE)
_MAX_CHANGES = 5
_MAX_PODS = 5


class Section(NamedTuple):
    title: str
    rows: Rows


def sections_of(facts: Facts, state: str) -> list[Section]:
    """What is wrong now comes first, then what the release changed, then its past. Empty sections are left out."""
    record = facts.record
    sections = [
        Section("Blockers", [row for blocker in facts.blockers for row in blocker_rows(blocker, facts)]),
        Section("Pods", list(pod_rows(facts))),
        Section("Logs", [("", text) for text in facts.logs]),
        Section("Serving now" if facts.live else "Serving when last observed", _serving(facts)),
        Section("Checks", list(_checks(facts))),
        Section("What changed", list(_change(facts))),
        Section("Shipped", list(source_rows(record.spec.source, record.status.change))),
        Section("Configuration", list(_configuration(facts))),
        Section("Release", list(_identity(facts, state))),
    ]
    if is_stored(record):
        sections += [Section("Timeline", _timeline(facts)), Section("Owner", list(_owner(facts)))]
    return [section for section in sections if section.rows]


def pod_rows(facts: Facts) -> Iterator[tuple[str, str]]:
    pods = facts.ailing_pods
    for pod in pods[:_MAX_PODS]:
        reason = next((each.reason for each in pod.trouble.containers if each.reason), "") if pod.trouble else ""
        notes = (
            "ready for now" if pod.ready_since else reason or "not ready",
            plural(pod.restarts, "restart") if pod.restarts else "",
            f"on {pod.node}" if pod.node else "on no node",
        )
        yield pod.name, ", ".join(filter(None, notes))
    if more := len(pods[_MAX_PODS:]):
        yield "", f"and {more} more"


def _change(facts: Facts) -> Iterator[tuple[str, str]]:
    change = facts.record.status.change
    if change is None or change.previous_revision is None:
        return
    restored = f", back to the template of revision {change.rollback_to}" if change.rollback_to else ""
    yield "", f"From revision {change.previous_revision}{restored}:"
    yield from (("", words.field_change(field)) for field in change.fields)
    if change.omitted_fields:
        yield "", f"and {change.omitted_fields} more"


def _configuration(facts: Facts) -> Iterator[tuple[str, str]]:
    target = facts.record.spec.target
    for each in facts.changes[:_MAX_CHANGES]:
        yield words.moment(each.time), f"{change_told(each)}; then {each.result_for((target.kind, target.name))}"


def _identity(facts: Facts, state: str) -> Iterator[tuple[str, str]]:
    record, status, binding = facts.record, facts.record.status, facts.record.status.binding
    uid = binding.uid if binding else record.spec.target.uid
    if is_stored(record):
        yield "Record", f"{record.metadata.namespace}/{record.metadata.name} ({record.spec.origin.lower()})"
    yield "Workload", words.workload(record.spec.target) + (f", UID {uid}" if uid else "")
    if binding and binding.revision:
        standing = {True: ", current", False: ", no longer current", None: ""}[facts.current]
        yield "Revision", f"{binding.revision} ({binding.revision_name}){standing}"
    else:
        yield "Revision", "not numbered" if binding else "not bound"
    # In the other states it would repeat the first line, or contradict it.
    if (stable := status.condition(ConditionType.STABLE)) and is_stored(record) and state not in TOLD_AT_THE_TOP:
        yield "Stable", f"{stable.reason}: {stable.message}"
    for image in words.release_images(record):
        yield "Image", words.images([image])
    for ran in status.image_ids:
        yield "Ran as", f"{ran.container}={ran.image_id}"
    for key, value in (record.spec.intent.template_annotations or {}).items():
        yield "Annotation", f"{key}={value}"
    if digest := binding.template_digest if binding else None:
        yield "Template", digest
    if replacement := status.superseded_by:
        revision = f"revision {replacement.revision}" if replacement.revision else "a template with no revision"
        writer = f", written by {replacement.manager}" if replacement.manager else ""
        yield "Replaced by", f"{revision} {words.images(replacement.images)}{writer}"
        yield from (("", words.field_change(field)) for field in replacement.fields)


def _serving(facts: Facts) -> Rows:
    if facts.is_job:
        return []
    if facts.serving is not None:
        return [
            (
                f"Revision {entry.revision or 'unknown'}",
                f"{entry.available} available " + ", ".join(map("=".join, entry.images)),
            )
            for entry in facts.serving
        ] or [("", "no Pod is available" if facts.snapshot else "the workload does not exist")]
    if replicas := facts.record.status.replicas:
        return [
            ("This release", f"{replicas.available} of {replicas.desired} available"),
            ("Others", f"{replicas.old_available} available, {replicas.old_terminating} terminating"),
        ]
    return []


def _checks(facts: Facts) -> Iterator[tuple[str, str]]:
    record, binding, verification = facts.record, facts.record.status.binding, facts.record.status.verification
    counted = counted_attestations(record, binding, verification) if binding and verification else []
    states = {check.name: check.result for check in verification.checks} if verification else {}
    for check in record.spec.acceptance.checks if record.spec.acceptance else ():
        yield check.name, states.get(check.name, "Not started")
        for entry in record.spec.attestations:
            if entry.check == check.name:
                ignored = (
                    ""
                    if any(entry is other for other in counted)
                    else " (too early or for another revision, so not counted)"
                )
                yield (
                    "",
                    f"{entry.result} by {entry.by or 'unknown'}{ignored}"
                    + (f": {entry.message}" if entry.message else ""),
                )


def _timeline(facts: Facts) -> Rows:
    start = facts.record.metadata.creation_timestamp
    return [(words.moment(start), "created")] + [
        (
            words.moment(entry.time),
            f"{words.phase(entry.phase, entry.reason)}, after {words.span((entry.time - start).total_seconds())}",
        )
        for entry in facts.record.status.timeline
    ]


def _owner(facts: Facts) -> Iterator[tuple[str, str]]:
    yield "Release", facts.record.spec.owner
    if (pause := facts.record.status.pause) and facts.record.status.phase in PAUSE_PHASES:
        yield (
            "Pause",
            f"{pause.owner}, until {words.moment(pause.expiry_time)}" + (f": {pause.reason}" if pause.reason else ""),
        )
    if decision := facts.record.spec.decision:
        yield "Decision", words.decision(decision)


def change_told(change: StoredChange) -> str:
    shipped = source_in_brief(change.release_set.spec.source)
    return f"{change.in_brief} ({', '.join(filter(None, (change.set_name, shipped)))})"


def source_rows(source: Source | None, change: Change | None = None) -> Iterator[tuple[str, str]]:
    """Who shipped the release, unchecked. What the deploy command was told comes before the workload's annotations."""
    source, change = source or Source(), change or Change()
    claims = {
        "Commit": source.commit or change.commit,
        "Repository": source.repository,
        "By": source.actor,
        "With": source.tool,
        "Link": source.url,
        "Written as": change.manager,
        "Part of": change.application,
        "Cause": change.cause,
    }
    return ((label, claim) for label, claim in claims.items() if claim)


def blocker_rows(blocker: Blocker, facts: Facts) -> Iterator[tuple[str, str]]:
    yield words.gate(blocker.kind, blocker.name), blocker.message
    period = f"since {words.moment(blocker.first_seen_time)}"
    if not blocker.active:
        period = f"from {words.moment(blocker.first_seen_time)} until {words.moment(blocker.last_seen_time)}"
    yield (
        "",
        ("active " if blocker.active else "blocked ") + period + (f", on {blocker.object}" if blocker.object else ""),
    )
    yield from (("", text) for text in exit_lines(blocker))
    if hint := hint_of(blocker, facts.cluster, facts.record.metadata.namespace):
        yield "", f"hint: {hint}"


def exit_lines(blocker: Blocker) -> Iterator[str]:
    """How a crashing container first ended and, if that differs, how it last did."""
    failures = {"first exit": blocker.first_failure}
    if blocker.last_failure != blocker.first_failure:
        failures["last exit"] = blocker.last_failure
    for label, failure in failures.items():
        if failure:
            yield " ".join(filter(None, (f"{label}: code {failure.exit_code}", failure.reason, failure.message)))
