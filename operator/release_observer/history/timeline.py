"""What a workload was running at a time in the past."""

from collections.abc import Sequence
from datetime import datetime

from release_observer.api.phases import ConditionType, Phase
from release_observer.history.figures import gaps_in
from release_observer.history.releases import Release


def running_at(releases: Sequence[Release], time: datetime) -> list[Release]:
    """The release that was the workload's template, then any whose Pods it had not yet replaced.

    Empty if the records cannot say: they begin later, the workload was gone, or the release of that time has no record.
    """
    made = [release for release in releases if release.reached_workload]
    begun = [release for release in made if _arrival(release) <= time]
    if not begun:
        return []
    after_gap = {gap.before for gap in gaps_in(releases)}
    present = begun[-1]
    successor = next(iter(made[made.index(present) + 1 :]), None)
    # A release is seen to leave a moment before the next one gets its record.
    followed = successor and successor.workload_uid == present.workload_uid and successor not in after_gap
    if not followed and _changed_by(present, ConditionType.CURRENT, "False", time):
        return []
    running = []
    for release in reversed(begun):
        if release.workload_uid != present.workload_uid:
            break
        # Without a revision it never had a Pod.
        if release.revision or release is present:
            running.append(release)
        if release in after_gap or _changed_by(release, ConditionType.ROLLOUT_COMPLETE, "True", time):
            break
    return running


def phase_at(release: Release, time: datetime) -> Phase | None:
    """The verdict that it had then."""
    for record in (release.record, *release.records):
        if entries := [entry for entry in record.status.timeline if entry.time <= time]:
            return entries[-1].phase
    return None


def _arrival(release: Release) -> datetime:
    """A record may be created long before its release."""
    return min((each.status.binding.time for each in release.records if each.status.binding), default=release.start)


def _changed_by(release: Release, kind: ConditionType, status: str, time: datetime) -> bool:
    conditions = (record.status.condition(kind) for record in release.records)
    return any(each and each.status == status and each.last_transition_time <= time for each in conditions)
