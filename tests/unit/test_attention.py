"""Who must act, on what and how urgently."""

from datetime import UTC, datetime

import pytest

from release_observer.client.fleet.packed_sets import PackedSet, SetIndex
from release_observer.diagnosis.health import Outage
from release_observer.history.attention import leftover_concern, present_concern
from release_observer.history.releases import releases_of
from tests.harness.metrics_source import START, Cache, at, blocker, record


def moment(seconds):
    return datetime.fromtimestamp(START + seconds, UTC)


def release(*steps, **more):
    return releases_of([Cache().put(record("web", *steps, **more)).load()])[0]


def pause(expiry):
    return {"pause": {"owner": "freeze", "startTime": at(0), "expiryTime": at(expiry)}}


NOW = moment(1000)
CRASHING = {"blockers": [blocker("CrashLoop", 40)]}
OUTAGE = Outage(moment(70), "2 of 2 Pods are failing", (), own_fault=True)
# The release, whether it is down, and its need, cause, owner and start.
CASES = {
    "well": (release("9 Succeeded"), False, None),
    "under way": (release("9 Progressing"), False, None),
    "waiting for its checks": (release("9 Verifying"), False, None),
    "left to Flagger": (release("9 Inconclusive/ProgressiveDelivery"), False, None),
    "blocked": (release("9 Progressing", status=CRASHING), False, "Blocked CrashLoop on-call 40"),
    "stalled": (release("9 Progressing", "600 Stalled/NoProgress"), False, "Stalled NoProgress on-call 600"),
    "paused": (release("9 Paused", status=pause(3600)), False, "Paused Paused freeze 9"),
    "down long after its success": (release("9 Succeeded/RolledOut"), True, "Down RolledOut on-call 70"),
    "regressed": (release("9 Succeeded", regressed=50, status=CRASHING), False, "Regressed CrashLoop on-call 50"),
    "regressed and recovered": (release("9 Succeeded", regressed=50), False, "Suspect Regressed on-call 50"),
    "failed": (release("9 Failed"), False, "Failed Failed on-call 9"),
    "failed and given up": (release("9 Failed", decision={"action": "Abandon"}), False, None),
}


@pytest.mark.parametrize(("present", "down", "expected"), CASES.values(), ids=CASES)
def test_what_the_present_release_needs(present, down, expected):
    found = present_concern(present, OUTAGE if down else None, NOW)
    assert (found and f"{found.need} {found.cause} {found.owner} {found.since.timestamp() - START:.0f}") == expected


@pytest.mark.parametrize(
    ("step", "exists", "needed"),
    [("9 Refused", True, True), ("-90000 Refused", True, False), ("9 Failed", False, True), ("9 Failed", True, False)],
)
def test_a_refusal_or_a_deleted_job_needs_someone_for_a_day(step, exists, needed):
    assert (leftover_concern(release(step, kind="Job"), NOW, workload_exists=exists) is not None) == needed


def test_outages_come_first_and_holds_last_and_pauses_go_by_their_expiry():
    expected = [
        present_concern(release("900 Stalled"), OUTAGE, NOW),
        present_concern(release("900 Rejected"), None, NOW),
        present_concern(release("10 Stalled", decision={"action": "Hold", "expiryTime": at(999)}), None, NOW),
        present_concern(release("20 Stalled"), None, NOW),
        present_concern(release("900 Paused", status=pause(2000)), None, NOW),
        present_concern(release("10 Paused", status=pause(3000)), None, NOW),
        present_concern(release("1 Stalled", decision={"action": "Hold", "expiryTime": at(2000)}), None, NOW),
    ]
    urgencies = [concern.urgency for concern in expected]
    assert urgencies == sorted(set(urgencies))


@pytest.mark.parametrize(
    ("later", "overtaken"),
    [
        (("shop", "Succeeded", "Deployment/web Job/migrate-2"), True),
        (("shop", "Succeeded", "Deployment/web"), True),
        (("shop", "Progressing", "Deployment/web Job/migrate-2"), False),
        (("shop", "Succeeded", "Deployment/api"), False),
        (("other", "Succeeded", "Deployment/web"), False),
    ],
)
def test_only_a_later_good_release_of_the_same_application_overtakes_a_failed_set(later, overtaken):
    def packed(second, namespace, phase, targets):
        members = [{"target": dict(zip(("kind", "name"), each.split("/"), strict=True))} for each in targets.split()]
        metadata = {
            "namespace": namespace,
            "name": f"{second}",
            "creationTimestamp": at(second),
            "resourceVersion": "1",
        }
        return PackedSet.of({"metadata": metadata, "spec": {}, "status": {"phase": phase, "members": members}})

    earlier = packed(1, "shop", "Succeeded", "Deployment/web")
    failed = packed(2, "shop", "Failed", "Deployment/web Job/migrate-1")
    assert (failed in SetIndex([earlier, failed, packed(3, *later)]).overtaken) == overtaken
