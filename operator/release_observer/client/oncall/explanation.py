"""What `explain` and the board say about a record, whatever the format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from release_observer.api.base import whole_second
from release_observer.api.configuration import Reach
from release_observer.api.phases import PAUSE_PHASES, WAITING_PHASES, BlockerKind, ConditionType, Phase
from release_observer.api.reasons import VerdictReason
from release_observer.api.record import Record
from release_observer.api.spec import Source, Target
from release_observer.api.status import Blocker, Change
from release_observer.client.oncall.attestations import awaits_checks
from release_observer.client.session import words
from release_observer.client.session.configuration import stored_changes
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.session.live_workload import moved_on, read_if_allowed, workload_key
from release_observer.client.session.logs import last_output
from release_observer.client.session.lookup import NoWorkloadError, present_release, read_workload
from release_observer.client.session.records import as_local, is_stored, list_records, related_releases
from release_observer.client.waiting.following import is_overdue
from release_observer.configuration.stored import StoredChange, changes_for
from release_observer.diagnosis.health import outage
from release_observer.engine.one_shot import judge_live
from release_observer.evaluation.progress.acceptance import counted_attestations
from release_observer.history.releases import Release, is_adoption, release_of, releases_of, rollback_target
from release_observer.history.wording import source_in_brief
from release_observer.kube.client import ApiError
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.snapshot import Snapshot

Rows = list[tuple[str, str]]

NO_OPERATOR = "No operator has answered lately, so this may be out of date."

_NEEDS_DECISION = (Phase.STALLED, Phase.TIMED_OUT, Phase.PAUSE_EXPIRED, Phase.INCONCLUSIVE)
# The blockers that a ConfigMap or Secret can bring about.
_FROM_CONFIGURATION = (
    *(BlockerKind.CRASH_LOOP, BlockerKind.OUT_OF_MEMORY, BlockerKind.PROBE),
    *(BlockerKind.CONTAINER_CONFIG, BlockerKind.VOLUME),
)
_MAX_CHANGES = 5


class Serving(NamedTuple):
    revision: int | None
    available: int
    images: tuple[tuple[str, str], ...]


class Step(NamedTuple):
    purpose: str
    command: str


class Section(NamedTuple):
    title: str
    rows: Rows


@dataclass(frozen=True, kw_only=True)
class Explanation:
    record: Record
    cluster: Cluster
    now: datetime
    releases: Sequence[Release] = ()
    # Whether the user may read the workload; its snapshot is None if not, or if it is gone.
    live: bool = False
    snapshot: Snapshot | None = None
    # What its failing containers last wrote, if that was asked for.
    logs: Sequence[str] = ()
    # The changes of configuration in the workload's namespace, newest first.
    configuration: Sequence[StoredChange] = ()

    @property
    def subject(self) -> Record:
        return self.record

    @property
    def down(self) -> str | None:
        """How the release is down now, if it is the current one and its verdict would not say so."""
        snapshot = self.snapshot
        if snapshot is None or not self.current:
            return None
        # With no record, it has rolled out for all we know, unless an earlier release still serves.
        unrecorded = not is_stored(self.record) and not any(map(snapshot.is_available, snapshot.old_pods))
        found = outage(snapshot) if unrecorded or self.record.status.phase == Phase.SUCCEEDED else None
        return found.message if found else None

    @property
    def may_roll_back(self) -> bool:
        """Whether the release is in trouble, and there is a good one to go back to."""
        status = self.record.status
        regressed = status.holds(ConditionType.STABLE) is False
        in_trouble = status.phase in (*_NEEDS_DECISION, Phase.REJECTED) or regressed or self.down
        return bool(in_trouble and self.current and self.rollback_target)

    @property
    def current(self) -> bool | None:
        if self.live:
            return not moved_on(self.record, self.snapshot)
        return self.record.status.holds(ConditionType.CURRENT)

    @property
    def serving(self) -> list[Serving] | None:
        """The available Pods now, by revision, newest first."""
        if self.snapshot is None:
            return [] if self.live else None
        snapshot = self.snapshot
        pods = [pod for pod in (*snapshot.pods, *snapshot.old_pods) if snapshot.is_available(pod)]
        counts = [
            (revision, sum(snapshot.revision_of(pod) is revision for pod in pods)) for revision in snapshot.revisions
        ]
        known = [Serving(revision.number, count, revision.template.images) for revision, count in counts[::-1] if count]
        unknown = len(pods) - sum(entry.available for entry in known)
        return known + ([Serving(None, unknown, ())] if unknown else [])

    @property
    def rollback_target(self) -> Record | None:
        return rollback_target(self.record, self.releases)

    @property
    def changes(self) -> list[StoredChange]:
        """The changes of configuration that the workload used, up to the end of this release. Newest first."""
        target, later = self.record.spec.target, self.releases[::-1]
        own = release_of(self.record, self.releases)
        successors = [each for each in takewhile(lambda each: each is not own, later) if each.reached_workload]
        end = successors[-1].start if successors and self.current is False and own in later else None
        return [
            each
            for each in changes_for((target.kind, target.name), self.configuration)
            if end is None or each.release_set.metadata.creation_timestamp < end
        ]

    @property
    def suspect(self) -> StoredChange | None:
        """If its Pods are failing, the last change of configuration, unless a rollout has succeeded since that."""
        pods = self.snapshot.pods if self.snapshot and self.current else ()
        containers = [each for pod in pods if pod.active and pod.trouble for each in pod.trouble.containers]
        crashing = any(each.exits or each.reason == "CreateContainerConfigError" for each in containers)
        blocked = any(each.kind in _FROM_CONFIGURATION for each in words.telling_blockers(self.record))
        if not (crashing or blocked or self.down) or not (changes := self.changes):
            return None
        last, start, target = changes[0], self.record.metadata.creation_timestamp, self.record.spec.target
        loaded = last.result_for((target.kind, target.name)) in (Reach.LOADED, Reach.RESTARTED)
        if (
            loaded
            and last.release_set.status.phase == Phase.SUCCEEDED
            and start > last.release_set.metadata.creation_timestamp
        ):
            return None
        proofs = (each for each in self.releases if each.good and not all(map(is_adoption, each.successes)))
        return None if any(whole_second(last.time) < each.start <= start for each in proofs) else last

    @property
    def cautions(self) -> list[str]:
        """What a reader of the verdict alone would get wrong."""
        record, cautions = self.record, []
        if not is_stored(record):
            cautions.append("No record was used or stored: this command judged the workload as it stands.")
        elif is_overdue(record, self.now):
            cautions.append(NO_OPERATOR)
        if (stable := record.status.condition(ConditionType.STABLE)) and stable.status == "False":
            cautions.append(f"This release succeeded, then regressed: {stable.message}")
        if record.status.phase == Phase.SUCCEEDED and self.current is False:
            cautions.append("This release succeeded, but is no longer the workload's current one.")
        if suspect := self.suspect:
            ago = words.span((self.now - suspect.time).total_seconds())
            cautions.append(f"Its configuration changed {ago} ago, and no rollout has held since: {_told(suspect)}")
        other = release_of(record, self.releases).record
        if other.status.phase != record.status.phase:
            cautions.append(f"Record {other.metadata.name} of the same release is {words.verdict(other)}.")
        return [*cautions, *record.warnings]

    @property
    def sections(self) -> list[Section]:
        sections = [
            Section("What changed", list(self._change())),
            Section("Shipped", list(source_rows(self.record.spec.source, self.record.status.change))),
            Section("Configuration", list(self._configuration())),
            Section("Release", list(self._identity())),
            Section("Serving now" if self.live else "Serving when last observed", self._serving()),
            Section(
                "Blockers",
                [row for blocker in self.record.status.blockers for row in blocker_rows(blocker)] or [("", "none")],
            ),
            Section("Logs", [("", text) for text in self.logs]),
            Section("Checks", list(self._checks())),
        ]
        if is_stored(self.record):
            sections += [Section("Timeline", self._timeline()), Section("Owner", list(self._owner()))]
        return [section for section in sections if section.rows]

    @property
    def steps(self) -> list[Step]:
        record, status = self.record, self.record.status
        name, target = record.metadata.name, words.workload(record.spec.target).lower()
        steps = []

        def add(purpose: str, *arguments: str, program: str | None = None) -> None:
            steps.append(Step(purpose, self.cluster.command(record.metadata.namespace, *arguments, program=program)))

        blocker = next((blocker for blocker in status.blockers if blocker.active and blocker.object), None)
        if blocker and blocker.object:
            add("Look closer", "describe", blocker.object.lower(), program="kubectl")
        if awaits_checks(record) and status.verification:
            for check in status.verification.checks:
                if check.result == "Open":
                    add(f"Run check {check.name}", "verify", name, "--check", check.name, "--url", "URL")
        if (
            status.phase in PAUSE_PHASES
            and status.reason == VerdictReason.PAUSED
            and not KINDS[record.spec.target.kind].runs_to_completion
        ):
            add("Resume", "rollout", "resume", target, program="kubectl")
        if not is_stored(record):
            if not status.final:
                add("Follow it to its verdict", "observe", target, "--owner", "OWNER", "--wait")
            return steps
        if status.phase in PAUSE_PHASES:
            add("Extend the pause", "pause", name, "--for", "1h", "--reason", "WHY")
        if status.phase is None or status.phase in WAITING_PHASES:
            add("Wait for the verdict", "wait", name)
        if status.phase in _NEEDS_DECISION:
            add("Say that you are repairing it", "decide", name, "repair", "--reason", "WHY")
            add("Silence its alerts", "decide", name, "hold", "--for", "1h", "--reason", "WHY")
        if self.may_roll_back and (good := self.rollback_target):
            add("Return to the last good release", "rollback", name, "--to", good.metadata.name, "--reason", "WHY")
        add("See the workload's releases", "history", target)
        return steps

    def _change(self) -> Iterator[tuple[str, str]]:
        change = self.record.status.change
        if change is None or change.previous_revision is None:
            return
        restored = f", back to the template of revision {change.rollback_to}" if change.rollback_to else ""
        yield "", f"From revision {change.previous_revision}{restored}:"
        yield from (("", words.field_change(field)) for field in change.fields)
        if change.omitted_fields:
            yield "", f"and {change.omitted_fields} more"

    def _configuration(self) -> Iterator[tuple[str, str]]:
        target = self.record.spec.target
        for each in self.changes[:_MAX_CHANGES]:
            yield words.moment(each.time), f"{_told(each)}; then {each.result_for((target.kind, target.name))}"

    def _identity(self) -> Iterator[tuple[str, str]]:
        record, status, binding = self.record, self.record.status, self.record.status.binding
        uid = binding.uid if binding else record.spec.target.uid
        if is_stored(record):
            yield "Record", f"{record.metadata.namespace}/{record.metadata.name} ({record.spec.origin.lower()})"
        yield "Workload", words.workload(record.spec.target) + (f", UID {uid}" if uid else "")
        if binding and binding.revision:
            standing = {True: ", current", False: ", no longer current", None: ""}[self.current]
            yield "Revision", f"{binding.revision} ({binding.revision_name}){standing}"
        else:
            yield "Revision", "not numbered" if binding else "not bound"
        if (stable := status.condition(ConditionType.STABLE)) and is_stored(record):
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

    def _serving(self) -> Rows:
        if KINDS[self.record.spec.target.kind].runs_to_completion:
            return []
        if self.serving is not None:
            return [
                (
                    f"Revision {entry.revision or 'unknown'}",
                    f"{entry.available} available " + ", ".join(map("=".join, entry.images)),
                )
                for entry in self.serving
            ] or [("", "no Pod is available" if self.snapshot else "the workload does not exist")]
        if replicas := self.record.status.replicas:
            return [
                ("This release", f"{replicas.available} of {replicas.desired} available"),
                ("Others", f"{replicas.old_available} available, {replicas.old_terminating} terminating"),
            ]
        return []

    def _checks(self) -> Iterator[tuple[str, str]]:
        record, binding, verification = self.record, self.record.status.binding, self.record.status.verification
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

    def _timeline(self) -> Rows:
        start = self.record.metadata.creation_timestamp
        return [(words.moment(start), "created")] + [
            (
                words.moment(entry.time),
                f"{words.phase(entry.phase, entry.reason)}, after {words.span((entry.time - start).total_seconds())}",
            )
            for entry in self.record.status.timeline
        ]

    def _owner(self) -> Iterator[tuple[str, str]]:
        yield "Release", self.record.spec.owner
        if (pause := self.record.status.pause) and self.record.status.phase in PAUSE_PHASES:
            yield (
                "Pause",
                f"{pause.owner}, until {words.moment(pause.expiry_time)}"
                + (f": {pause.reason}" if pause.reason else ""),
            )
        if decision := self.record.spec.decision:
            yield "Decision", words.decision(decision)


async def explain_record(connection: Connection, record: Record, *, logs: bool = False) -> Explanation:
    """Read the record's workload and its other records, as far as the user may."""
    live, snapshot = await read_if_allowed(connection.client, workload_key(record))
    releases = await related_releases(connection.client, record, connection.listener)
    return Explanation(
        record=record,
        cluster=connection.cluster,
        now=connection.now(),
        releases=releases,
        live=live,
        snapshot=snapshot,
        logs=await last_output(connection, record, snapshot) if logs else (),
        configuration=await stored_changes(connection, record.metadata.namespace),
    )


async def explain_workload(connection: Connection, target: Target, *, local: bool, logs: bool = False) -> Explanation:
    """By a record of the workload's present release if there is one, and else by a look of the command's own."""
    snapshot = await read_workload(connection, target)
    records = [] if local else await _readable_records(connection, target)
    releases = releases_of(records)
    release = present_release(releases, snapshot)
    record = release.record if release else await judge_live(connection.client, snapshot.workload.key)
    if record is None:
        raise NoWorkloadError(target, connection.namespace)
    return Explanation(
        record=record if release else as_local(record),
        cluster=connection.cluster,
        now=connection.now(),
        releases=releases,
        live=True,
        snapshot=snapshot,
        logs=await last_output(connection, record, snapshot) if logs else (),
        configuration=await stored_changes(connection, record.metadata.namespace),
    )


async def _readable_records(connection: Connection, target: Target) -> list[Record]:
    try:
        return await list_records(connection.client, connection.namespace, target, connection.listener)
    except ApiError as error:
        if error.code not in (403, 404):
            raise
        return []


def _told(change: StoredChange) -> str:
    shipped = source_in_brief(change.release_set.spec.source)
    return f"{change.in_brief} ({', '.join(filter(None, (change.set_name, shipped)))})"


def source_rows(source: Source | None, change: Change | None = None) -> Iterator[tuple[str, str]]:
    """Who says that they shipped the release. What the command was told outranks the workload's annotations."""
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


def blocker_rows(blocker: Blocker) -> Iterator[tuple[str, str]]:
    yield words.gate(blocker.kind, blocker.name), blocker.message
    period = f"since {words.moment(blocker.first_seen_time)}"
    if not blocker.active:
        period = f"from {words.moment(blocker.first_seen_time)} until {words.moment(blocker.last_seen_time)}"
    yield "", ("active " if blocker.active else "held ") + period + (f", on {blocker.object}" if blocker.object else "")
    yield from (("", text) for text in exit_lines(blocker))
    if blocker.hint:
        yield "", f"hint: {blocker.hint}"


def exit_lines(blocker: Blocker) -> Iterator[str]:
    """How a crashing container first ended and, if that differs, how it last did."""
    failures = {"first exit": blocker.first_failure}
    if blocker.last_failure != blocker.first_failure:
        failures["last exit"] = blocker.last_failure
    for label, failure in failures.items():
        if failure:
            yield " ".join(filter(None, (f"{label}: code {failure.exit_code}", failure.reason, failure.message)))
