"""A workload's releases: which record speaks for each, which were good or failed, and which one to go back to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from release_observer.api.names import READ_ONLY_LABEL, STEP_LABEL
from release_observer.api.phases import WAITING_PHASES, Phase
from release_observer.api.reasons import UNVERIFIED_REASONS, VerdictReason
from release_observer.api.record import Record
from release_observer.api.spec import Source
from release_observer.api.status import Change
from release_observer.evaluation.identity.current import is_replaced
from release_observer.history.attempts import group_by_attempt
from release_observer.history.failures import FailureCause, ReleaseFailure, regression_in, standing_failures

# Putting a template back after longer than this is an ordinary release.
ROLLBACK_WINDOW = timedelta(days=1)


@dataclass(frozen=True, eq=False)
class Release:
    """One attempt to release a workload, with every record of it, oldest first."""

    records: tuple[Record, ...]
    # Whether it put an earlier good template back, and whether the release after it did.
    is_rollback: bool = False
    undone: bool = False

    @cached_property
    def record(self) -> Record:
        """The record that speaks for the release: its verdict, its owner, and the name in its alert."""
        failing = {failure.record.metadata.uid for failure in self._failures}
        rejected = (each for each in self.records if each.status.phase == Phase.REJECTED)
        if speaker := next((each for each in rejected if each.metadata.uid in failing), self.lasting_regression):
            return speaker
        heard = {each.metadata.uid for each in self.governing} | failing
        still_open = [each for each in self.records if each.metadata.uid in heard and not each.status.final]
        # Among equals the oldest, so that a firing alert keeps its labels when a record is added.
        if still_open:
            return min(still_open, key=lambda each: each.status.phase in (None, *WAITING_PHASES))
        return min(
            (each for each in self.records if each.status.final),
            key=lambda each: (
                each.metadata.uid not in failing,
                -_strictness(each),
                each.status.phase != Phase.SUCCEEDED,
                each.spec.origin != "Declared",
            ),
        )

    @property
    def governing(self) -> Sequence[Record]:
        """The declared records, which have the owner's own budgets and checks; without any, the automatic one."""
        return [each for each in self.records if each.spec.origin == "Declared"] or self.records

    @property
    def start(self) -> datetime:
        return self.records[0].metadata.creation_timestamp

    @cached_property
    def _identity(self) -> tuple[str | None, int | None, str | None]:
        if bindings := [each.status.binding for each in self.records if each.status.binding]:
            binding = max(bindings, key=lambda each: each.revision or 0)
            return binding.uid, binding.revision, binding.template_digest
        spec = self.records[0].spec
        if spec.origin == "Automatic" and spec.intent.revision and self.records[0].status.phase == Phase.SUPERSEDED:
            # It came and went while no operator ran, and was recorded from the revision that it left.
            return spec.target.uid, spec.intent.revision, spec.intent.template_digest
        return None, None, None

    @property
    def workload_uid(self) -> str | None:
        """None if the release never reached a workload."""
        return self._identity[0]

    @property
    def revision(self) -> int | None:
        return self._identity[1]

    @property
    def template_digest(self) -> str | None:
        return self._identity[2]

    @property
    def reached_workload(self) -> bool:
        return self.workload_uid is not None

    @property
    def replaced(self) -> bool:
        return any(map(is_replaced, self.records))

    @property
    def change(self) -> Change | None:
        return next((each.status.change for each in self.records if each.status.change), None)

    @property
    def source(self) -> Source | None:
        """That of the record which made the release. A rerun or a later observer shipped nothing."""
        made = (each for each in self.records if not is_adoption(each))
        return next((each.spec.source for each in made if each.spec.source), None)

    @property
    def hold_expiry(self) -> datetime | None:
        """When the last Hold on any of its records ends."""
        decisions = (each.spec.decision for each in self.records if each.spec.decision)
        return max((made.expiry_time for made in decisions if made.action == "Hold" and made.expiry_time), default=None)

    @property
    def rolled_back(self) -> bool:
        decisions = (each.spec.decision for each in self.records if each.spec.decision)
        return self.undone or any(made.action == "Rollback" for made in decisions)

    @property
    def regressed(self) -> bool:
        return any(failure.cause == FailureCause.REGRESSED for failure in self._failures)

    @property
    def lasting_regression(self) -> Record | None:
        """The record, a declared one first, which says that the release has regressed and is still unwell."""
        regressed = filter(regression_in, self.records)
        unwell = (each for each in regressed if any(blocker.active for blocker in each.status.blockers))
        speaker = min(unwell, key=lambda each: each.spec.origin != "Declared", default=None)
        return None if speaker is None or self.replaced else speaker

    @cached_property
    def _failures(self) -> list[ReleaseFailure]:
        return standing_failures(self.records)

    @cached_property
    def successes(self) -> list[Record]:
        """The strictest records that succeeded, in that order. A plain success does not answer for declared checks."""
        strictest = max(map(_strictness, self.records))
        passed = (each for each in self.records if each.status.phase == Phase.SUCCEEDED)
        return sorted((each for each in passed if _strictness(each) == strictest), key=finish_time)

    @property
    def success(self) -> Record | None:
        """The one of these to name to a user, and to keep: the first declared one, if there is any."""
        return min(self.successes, key=lambda each: each.spec.origin != "Declared", default=None)

    @cached_property
    def failure(self) -> ReleaseFailure | None:
        """None for a release of which nothing bad is known, that never reached the workload, or that was a step."""
        if not self.reached_workload or any(STEP_LABEL in each.metadata.labels for each in self.records):
            return None
        if self._failures:
            return self._failures[0]
        if not self.rolled_back:
            return None
        # What was rolled back did harm from when it was out.
        time = finish_time(self.successes[0]) if self.successes else self.start
        return ReleaseFailure(time, FailureCause.ROLLED_BACK, self.record)

    @property
    def failed(self) -> bool:
        """Also true of an open release that has stalled or timed out, until it succeeds."""
        return self.failure is not None

    @property
    def good(self) -> bool:
        return bool(self.successes) and not self.failed

    @property
    def was_down(self) -> bool:
        """Whether it was down when it was replaced."""
        return any(each.status.stability and each.status.stability.down_when_replaced for each in self.records)


def is_adoption(record: Record) -> bool:
    """Whether it succeeded on a rollout that was over before it was created."""
    status = record.status
    if status.reason in UNVERIFIED_REASONS and status.binding:
        return bool(status.binding.already_rolled_out)
    return status.reason == VerdictReason.ALREADY_ROLLED_OUT


def finish_time(record: Record) -> datetime:
    """When a final record got its verdict."""
    return record.status.finish_time or record.metadata.creation_timestamp


def releases_of(records: Iterable[Record]) -> list[Release]:
    """The releases in the records of one workload's name, oldest first. Whoever only read it released nothing."""
    written = (record for record in records if READ_ONLY_LABEL not in record.metadata.labels)
    releases = [Release(group) for group in group_by_attempt(written)]
    places: dict[str | None, list[int]] = defaultdict(list)
    for place, release in enumerate(releases):
        if release.revision:
            places[release.workload_uid].append(place)
    # A release may be recorded only after its successor was, so where numbers can tell the order, they do.
    for taken in places.values():
        by_number = sorted((releases[place] for place in taken), key=lambda release: release.revision or 0)
        for place, release in zip(taken, _with_rollbacks(by_number), strict=True):
            releases[place] = release
    return releases


def release_of(record: Record, releases: Sequence[Release]) -> Release:
    uid = record.metadata.uid
    found = (release for release in releases if any(other.metadata.uid == uid for other in release.records))
    return next(found, None) or Release((record,))


def latest_release(releases: Sequence[Release]) -> Release:
    """The last one submitted. A late record of a replaced release does not put that after the current one."""
    has_current = any(release.reached_workload and not release.replaced for release in releases)

    def recency(record: Record) -> tuple[bool, datetime, int]:
        # Creation times are whole seconds, so the resource version breaks ties.
        over = is_replaced(record) or record.status.phase in (Phase.SUPERSEDED, Phase.TARGET_LOST)
        return not (over and has_current), record.metadata.creation_timestamp, int(record.metadata.resource_version)

    return max(releases, key=lambda release: max(map(recency, release.records)))


def restorable(releases: Sequence[Release]) -> list[Release]:
    """The good releases that were not down when they were replaced, newest first."""
    return [release for release in reversed(releases) if release.good and not release.was_down]


def last_good(releases: Sequence[Release]) -> Release | None:
    return next(iter(restorable(releases)), None)


def rollback_target(record: Record, releases: Sequence[Release]) -> Record | None:
    """The record of the last good release before this one, on the same workload and with another template."""
    binding = record.status.binding
    for release in restorable(releases):
        if binding and release.workload_uid == binding.uid:
            earlier = binding.revision is None or (release.revision or 0) < binding.revision
            if earlier and release.template_digest != binding.template_digest:
                return release.success
    return None


def _strictness(record: Record) -> int:
    return 2 if record.spec.acceptance else 1 if record.spec.settle_seconds else 0


def _with_rollbacks(numbered: Sequence[Release]) -> list[Release]:
    """Marks each release that put a good template back, and the one that it replaced."""
    marked: list[Release] = []
    # For each template on record, whether any release of it was good.
    was_good: dict[str | None, bool] = {}
    for release in numbered:
        if marked:
            previous, change = marked[-1], release.change
            # Where the earlier release has no record, the revision that it left behind is the only evidence.
            restores = was_good.get(release.template_digest, bool(change and change.rollback_to))
            follows = release.revision == (previous.revision or 0) + 1
            differs = release.template_digest != previous.template_digest
            if restores and follows and differs and release.start - previous.start <= ROLLBACK_WINDOW:
                previous = marked[-1] = replace(previous, undone=True)
                release = replace(release, is_rollback=True)
            was_good[previous.template_digest] = was_good.get(previous.template_digest) or previous.good
        marked.append(release)
    return marked
