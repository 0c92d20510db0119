"""A set's objects in time, with an injected clock."""

from datetime import UTC, datetime, timedelta

import pytest

from release_observer.api.objects import ObjectReference
from release_observer.api.phases import Phase
from release_observer.api.release_set import Member, ReleaseSet
from release_observer.readiness.judgement import failing, missing, unverified, waiting, working
from release_observer.readiness.scene import Cluster, Objects, Scene
from release_observer.sets.objects import Look, look_at, results_of
from release_observer.sets.verdict import set_status

START = datetime(2027, 1, 1, tzinfo=UTC)
FINE, BUSY, BROKEN = working("Ready", "fine"), waiting("NotReady", "busy"), failing("Failed", "broken")
SILENT, LACKING = waiting("NoStatus", "silent", briefly=True), missing("it needs Secret/key")
UNREADABLE = unverified("NotReadable", "forbidden")


def at(seconds):
    return START + timedelta(seconds=seconds)


def entry(name="a", **more):
    return ObjectReference(api_version="example.com/v1", kind="Widget", resource="widgets", name=name, **more)


def web(phase):
    return Member(target={"kind": "Deployment", "name": "web"}, phase=phase, reason="RolledOut", message="so")


def reports(deadline, state=None):
    told = [{"apiVersion": "example.com/v1", "kind": "Widget", "name": "0", "state": state, "reason": "Said"}]
    return {"deadline": at(deadline), "objects": told if state else []}


def play(steps, **spec):
    """Each step is (seconds, the objects' judgements, the workload's phase if any). Returns the last verdict."""
    metadata = {"name": "shop", "namespace": "shop", "uid": "1", "resourceVersion": "1", "generation": 1}
    body = {"metadata": metadata | {"creationTimestamp": START}, "spec": {"owner": "me", **spec}}
    release_set = ReleaseSet.model_validate(body)
    for seconds, judgements, *phases in steps:
        looks = [Look(entry(str(place)), each, unread=each == UNREADABLE) for place, each in enumerate(judgements)]
        members = [web(phase) for phase in phases]
        results, _ = results_of(release_set, looks, members, at(seconds))
        status = set_status(release_set, members, at(seconds), objects=results)
        release_set = release_set.model_copy(update={"status": status})
    return f"{status.phase}/{status.reason}"


ROLLING, DONE = Phase.PROGRESSING, Phase.SUCCEEDED


@pytest.mark.parametrize(
    ("steps", "spec", "expected"),
    [
        ([(0, [FINE])], {}, "Succeeded/RolledOut"),
        ([(0, [BROKEN]), (14, [BROKEN])], {}, "Progressing/ObjectFailing"),
        ([(0, [BROKEN]), (15, [BROKEN], ROLLING)], {}, "Stalled/ObjectFailing"),
        ([(0, [BROKEN]), (9, [BUSY]), (10, [BROKEN]), (16, [BROKEN])], {}, "Progressing/ObjectFailing"),
        ([(0, [BROKEN]), (15, [BROKEN]), (99, [FINE])], {}, "Succeeded/RolledOut"),
        ([(0, [BUSY]), (599, [BUSY])], {}, "Progressing/ObjectWaiting"),
        ([(0, [BUSY]), (600, [BUSY])], {}, "Stalled/NoProgress"),
        (
            [(0, [BUSY], ROLLING), (50, [BUSY], DONE), (59, [BUSY], DONE)],
            {"stallSeconds": 10},
            "Progressing/ObjectWaiting",
        ),
        ([(0, [SILENT]), (9, [SILENT])], {}, "Progressing/ObjectWaiting"),
        ([(0, [SILENT]), (11, [SILENT])], {}, "Succeeded/RolledOut"),
        ([(0, [SILENT]), (11, [SILENT])], {"stallSeconds": 1}, "Succeeded/RolledOut"),
        ([(0, [SILENT]), (5, [SILENT])], {"stallSeconds": 1}, "Progressing/ObjectWaiting"),
        ([(0, [SILENT]), (11, [SILENT])], {"strict": True}, "Inconclusive/Unverified"),
        ([(11, [UNREADABLE], ROLLING)], {"strict": True}, "Progressing/RolledOut"),
        ([(0, [LACKING, BUSY]), (99, [LACKING, BUSY])], {}, "Progressing/ObjectWaiting"),
        ([(0, [LACKING], ROLLING), (99, [LACKING], DONE), (114, [LACKING], DONE)], {}, "Stalled/ObjectFailing"),
        ([(0, [LACKING, LACKING]), (15, [LACKING, LACKING])], {}, "Stalled/ObjectFailing"),
        ([(0, [failing("Replaced", "another")], DONE)], {}, "TargetLost/Replaced"),
        ([(0, [UNREADABLE])], {}, "Succeeded/RolledOut"),
        ([(0, [UNREADABLE])], {"reports": reports(30)}, "Progressing/ObjectWaiting"),
        ([(0, [UNREADABLE])], {"reports": reports(30, "Working")}, "Succeeded/RolledOut"),
        ([(0, [UNREADABLE]), (99, [UNREADABLE])], {"reports": reports(30, "Failing")}, "Stalled/ObjectFailing"),
        ([(0, [UNREADABLE]), (31, [UNREADABLE])], {"reports": reports(30, "Waiting")}, "Succeeded/RolledOut"),
        (
            [(0, [UNREADABLE]), (9, [UNREADABLE]), (99, [UNREADABLE])],
            {"reports": reports(30, "Waiting"), "stallSeconds": 5},
            "Stalled/NoProgress",
        ),
        ([(0, [unverified("ConfigurationNotLoaded", "old")], DONE)], {}, "Inconclusive/ConfigurationNotLoaded"),
        ([(9, [])], {"deleted": [entry()]}, "Inconclusive/OnlyDeletions"),
        ([(9, [])], {"deleted": [entry()], "submission": {"meantToDelete": True}}, "Succeeded/Removed"),
        ([(9, [BUSY])], {"deleted": [entry("0")], "submission": {"meantToDelete": True}}, "Progressing/ObjectWaiting"),
        ([(9, [FINE])], {"submission": {"exitCode": 1}}, "Failed/CommandFailed"),
    ],
)
def test_the_verdict_over_time(steps, spec, expected):
    assert play(steps, **spec) == expected


@pytest.mark.parametrize(
    ("present", "reason"),
    [
        ({"uid": "ours"}, "Ready"),
        ({"uid": "another"}, "Replaced"),
        ({"uid": "ours", "deletionTimestamp": "2027-01-01T00:00:00Z"}, "Deleted"),
        (None, "Deleted"),
    ],
)
def test_only_the_object_that_was_written_answers(present, reason):
    class Holding(Cluster):
        def all(self, resource, namespace):
            ready = {"conditions": [{"type": "Ready", "status": "True"}]}
            widget = {"apiVersion": "example.com/v1", "kind": "Widget", "status": ready}
            return Objects([widget | {"metadata": {"name": "a", **present}}] if present else [])

    assert look_at(entry(uid="ours"), "shop", Scene(Holding())).judgement.reason == reason
