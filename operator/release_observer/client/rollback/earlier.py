"""Pure: what a workload was like before a release."""

from collections.abc import Sequence

from release_observer.api.record import Record
from release_observer.client.rollback.errors import NothingToRestoreError, NotRestorableError
from release_observer.client.rollback.plan import numbered_revision
from release_observer.history.failures import FailureCause
from release_observer.history.releases import Release
from release_observer.workloads.objects import Revision
from release_observer.workloads.snapshot import Snapshot


def last_good_revision(previous: int, snapshot: Snapshot, releases: Sequence[Release]) -> int:
    """Revision `previous` or, if its release was not good, the nearest one before it that was.

    A revision with no record is taken to be good. One that never got a verdict is the last resort.
    """
    present, start = snapshot.workload.template, numbered_revision(previous, snapshot)
    earlier = [start, *(each for each in reversed(snapshot.revisions) if each.number < previous and each is not start)]
    before = [each for each in releases if each.workload_uid == snapshot.workload.uid and _is_up_to(each, previous)]
    unjudged = []
    for revision in earlier:
        release, number = _last_release(revision, snapshot, before), min(revision.number, previous)
        # If the present release is itself a rollback, undoing it means to have the one that it replaced.
        undone = revision is start and release and release.failure and release.failure.cause == FailureCause.ROLLED_BACK
        if release and ((release.failed and not undone) or release.was_down):
            continue
        if revision.template.unstamped == present.unstamped:
            raise NothingToRestoreError(f"it already has the template of revision {number}, apart from any restart")
        if release is None or release.successes:
            return number
        unjudged.append(number)
    if not unjudged:
        raise NotRestorableError(f"revision {previous} failed too, and no good one is left from before it")
    return unjudged[0]


def _is_up_to(release: Release, number: int) -> bool:
    return release.revision is not None and release.revision <= number


def _last_release(revision: Revision, snapshot: Snapshot, releases: Sequence[Release]) -> Release | None:
    """Its own or, for a restart that has no record, that of the template which was restarted."""
    alike = [each for each in snapshot.revisions if each.template.unstamped == revision.template.unstamped]
    for uids in ({revision.uid}, {each.uid for each in alike}):
        for release in reversed(releases):
            if any(each.status.binding and each.status.binding.revision_uid in uids for each in release.records):
                return release
    return None


def replicas_before(first: Record, releases: Sequence[Release]) -> int | None:
    """How many Pods the workload was last on record to want, before the write that `first` is the record of."""
    own = first.status.binding
    counts = [
        (binding.generation, record.status.replicas.desired)
        for release in releases
        for record in release.records
        if own and (binding := record.status.binding) and record.status.replicas
        if binding.uid == own.uid and binding.generation < own.generation
    ]
    return max(counts)[1] if counts else None
