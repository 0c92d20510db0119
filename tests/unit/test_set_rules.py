"""The rules for a set's verdict and for what a selector takes, on an injected clock."""

from datetime import UTC, datetime, timedelta

import pytest

from release_observer.api.phases import ConditionType, Phase
from release_observer.api.release_set import Member, ReleaseSet
from release_observer.sets.members import is_selected
from release_observer.sets.verdict import next_deadline, set_severity, set_status, without_record
from release_observer.workloads.managed_fields import template_write_time

CREATED = datetime(2030, 1, 1, tzinfo=UTC)
HOOK, WAVE = "argocd.argoproj.io/hook", "argocd.argoproj.io/sync-wave"


def release_set(annotations=None, status=None, **spec):
    metadata = {"name": "shop", "namespace": "shop", "uid": "1", "resourceVersion": "1", "generation": 1}
    metadata |= {"creationTimestamp": CREATED, "annotations": annotations or {}}
    return ReleaseSet.model_validate({"metadata": metadata, "spec": {"owner": "o", **spec}, "status": status or {}})


def member(phase, name="web", kind="Deployment", **more):
    return Member(name=name, target={"kind": kind, "name": name}, phase=phase, reason=phase, message="so", **more)


def judged(members, seconds=60, **spec):
    members = [each if isinstance(each, Member) else member(each) for each in members]
    return set_status(release_set(**spec), members, CREATED + timedelta(seconds=seconds))


@pytest.mark.parametrize("phase", [phase for phase in Phase if phase != Phase.SUCCEEDED])
def test_any_member_that_has_not_succeeded_gives_the_set_its_phase(phase):
    status = judged(["Succeeded", member(phase, "db"), "Succeeded"])
    assert (status.phase, status.message) == (phase, "Deployment/db: so; 2 of 3 succeeded")
    assert status.holds(ConditionType.READY) is False


@pytest.mark.parametrize(
    ("members", "submission", "seconds", "phase", "reason"),
    [
        (["Succeeded", "Succeeded"], None, 0, "Succeeded", "RolledOut"),
        (["Progressing", "Stalled", "Superseded"], None, 0, "Superseded", "Superseded"),
        (["Progressing", "Inconclusive", "Stalled"], None, 0, "Stalled", "Stalled"),
        (["Paused", "Progressing"], None, 0, "Progressing", "Progressing"),
        (["Superseded", None], None, 60, "Pending", "AwaitingMembers"),
        ([], None, 0, "Inconclusive", "NoMembers"),
        ([], {"exitCode": 1}, 0, "Failed", "CommandFailed"),
        (["Succeeded"], {"exitCode": 1}, 0, "Failed", "CommandFailed"),
        (["Succeeded"], {"unrecorded": ["Deployment/db"]}, 0, "Failed", "WriteNotRecorded"),
        (["Succeeded"], {"exitCode": 1, "refusal": "no"}, 0, "Refused", "WriteRefused"),
        (["Superseded", "Succeeded"], {"exitCode": 1}, 0, "Superseded", "Superseded"),
        (["Stalled"], {"exitCode": 1}, 60, "Stalled", "Stalled"),
        (["Progressing"], {"exitCode": 1}, 2, "Progressing", "Progressing"),
        (["Progressing"], {"exitCode": 1}, 3, "Failed", "CommandFailed"),
        ([member("Failed", carried_over=True)], None, 9, "Progressing", "AwaitingPrune"),
        ([member("Failed", carried_over=True)], None, 10, "Failed", "Failed"),
        ([member("Stalled", carried_over=True), "Failed"], None, 0, "Failed", "Failed"),
        ([without_record(member("Stalled"))], None, 0, "TargetLost", "RecordDeleted"),
        ([without_record(member("Succeeded"))], None, 0, "Succeeded", "RolledOut"),
    ],
)
def test_the_verdict(members, submission, seconds, phase, reason):
    status = judged(members, seconds, submission=submission)
    assert (status.phase, status.reason) == (phase, reason)


def test_a_final_verdict_stays_while_the_members_move_on():
    final = judged(["Superseded", "Progressing"])
    later = set_status(release_set(status=final), [member("Superseded"), member("Failed")], CREATED + timedelta(days=1))
    assert (later.phase, later.message, later.finish_time) == (final.phase, final.message, final.finish_time)
    assert later.members[1].phase == "Failed"
    assert next_deadline(release_set(status=final), CREATED) is None


@pytest.mark.parametrize(
    ("reasons", "expected"),
    [
        (["Held", "Held", None], ("True", "Held")),
        (["Held", "Watching", "NotWatched"], ("Unknown", "Watching")),
        (["Held", "Replaced"], ("Unknown", "Replaced")),
        (["Watching", "Regressed"], ("False", "Regressed")),
        ([None], None),
    ],
)
def test_a_set_is_stable_only_if_every_watched_member_is(reasons, expected):
    stable = judged([member("Succeeded", stable=reason) for reason in reasons]).condition(ConditionType.STABLE)
    assert (stable and (stable.status, stable.reason)) == expected


def test_a_set_is_no_longer_current_once_a_member_is_replaced():
    members = [member("Succeeded", current=True), member("Succeeded", "db", current=False)]
    assert judged(members[:1]).holds(ConditionType.CURRENT) is True
    assert judged(members).holds(ConditionType.CURRENT) is False


@pytest.mark.parametrize(
    ("metadata", "selected"),
    [
        ({}, True),
        ({"ownerReferences": [{"kind": "CronJob"}]}, False),
        ({"deletionTimestamp": "2030-01-01T00:00:00Z"}, False),
        ({"deletionTimestamp": "2030-01-01T00:00:00Z", "annotations": {HOOK: "PreSync"}}, True),
        ({"annotations": {WAVE: "1"}}, True),
        ({"annotations": {WAVE: "2"}}, False),
        ({"annotations": {WAVE: "9", HOOK: "PreSync"}}, True),
        ({"annotations": {WAVE: "first"}}, True),
        ({"annotations": {HOOK: "PostSync"}}, False),
        ({"annotations": {"helm.sh/hook": "post-install, pre-upgrade"}}, True),
        ({"annotations": {"helm.sh/hook": "test"}}, False),
    ],
)
def test_a_selector_leaves_out_what_is_not_of_this_sync(metadata, selected):
    assert is_selected({"metadata": metadata}, release_set({HOOK: "Sync", WAVE: "1"})) is selected


def test_only_writes_to_the_template_date_it():
    entries = [
        {"time": "2030-01-01T00:00:05Z", "fieldsV1": {"f:spec": {"f:template": {}}}},
        {"time": "2030-01-01T00:00:09Z", "fieldsV1": {"f:spec": {"f:replicas": {}}}},
        {"time": "2030-01-01T00:00:09Z", "fieldsV1": {"f:status": {}}},
    ]
    body = {"metadata": {"creationTimestamp": "2030-01-01T00:00:00Z", "managedFields": entries}}
    assert template_write_time(body) == CREATED + timedelta(seconds=5)


@pytest.mark.parametrize(
    ("recorded", "kind", "witnessed", "phase"),
    [
        ("Succeeded", "Deployment", "Superseded", "Superseded"),
        ("Progressing", "Deployment", "TargetLost", "TargetLost"),
        ("Rejected", "Deployment", "Superseded", "Rejected"),
        (None, "Deployment", "Superseded", "Pending"),
        ("TargetLost", "Job", "Succeeded", "Succeeded"),
        ("TargetLost", "Job", "Failed", "Failed"),
        ("Failed", "Job", "Succeeded", "Failed"),
        ("Progressing", "Job", "Succeeded", "Progressing"),
        ("TargetLost", "Deployment", "Succeeded", "TargetLost"),
    ],
)
def test_what_the_command_saw_can_fail_any_member_but_pass_only_a_job_that_is_gone(recorded, kind, witnessed, phase):
    seen = {"phase": witnessed, "reason": witnessed, "message": "seen"}
    subject = release_set(members=[{"name": "web", "uid": "7", "witnessed": seen}])
    assert set_status(subject, [member(recorded, kind=kind, uid="7")], CREATED).phase == phase


def test_among_the_sets_of_one_release_a_members_failure_outranks_the_commands():
    statuses = [judged([phase], submission={"exitCode": 1}) for phase in ("Succeeded", "Stalled", "Superseded")]
    assert [status.phase for status in sorted(statuses, key=set_severity)] == ["Superseded", "Stalled", "Failed"]


def test_the_largest_set_fits_into_etcd_and_keeps_its_worst_members_text():
    long = {"uid": "u" * 36, "blocker": "b" * 320, "current": True, "stable": "Watching"}
    members = [member("Stalled" if n == 1999 else "Progressing", f"{n:060}", **long) for n in range(2000)]
    status = judged(members)
    assert status.members[-1].blocker
    assert len(status.model_dump_json(exclude_none=True)) < 1_000_000
