"""With followRestarts a restart stamp continues an attempt, and no other edit does."""

import pytest

from release_observer.drafting.builder import pinned_record
from release_observer.drafting.options import RecordOptions
from release_observer.workloads.snapshot import Attempt
from release_observer.workloads.templates import project_template
from tests.harness.scenes import stamp
from tests.harness.story import Observed, Story

INTENTS = {
    "pinned": lambda story, **spec: story.pinned(**spec),
    "images": lambda story, **spec: story.by_image("green", -1, **spec),
    "revision": lambda story, **spec: Observed(
        stamp(0), {"target": {"uid": story.uid}, "intent": {"revision": 2}, **spec}
    ),
}


@pytest.mark.parametrize("bound", [True, False])
@pytest.mark.parametrize("intent", INTENTS)
@pytest.mark.parametrize(
    ("edits", "phase"),
    [
        (["green+1"], "Succeeded"),
        (["green+1", "green+2"], "Succeeded"),
        (["amber+1"], "Superseded"),
        (["amber", "green+1"], "Superseded"),
        (["blue", "green+1"], "Superseded"),
        (["amber", "green", "green+1"], "Superseded"),
    ],
)
def test_what_a_record_follows_unwatched(bound, intent, edits, phase):
    story = Story().begin("green")
    record = INTENTS[intent](story, followRestarts=True)
    if bound:
        story.look(record, 0)
    for time, tag in enumerate(edits, start=1):
        story.begin(tag, time)
    assert story.finish(9).look(record, 10).startswith(phase)


def test_a_release_between_whose_revision_was_pruned_is_not_overlooked():
    story = Story().begin("green")
    record = story.pinned(followRestarts=True)
    story.look(record, 0)
    story.begin("amber", 1).begin("green+1", 2).sets.pop("amber")
    assert story.finish().look(record, 3) == "Superseded/TemplateChanged"


@pytest.mark.parametrize(
    ("between", "verdict"), [("green+1", "Paused/Paused"), ("amber", "Superseded/TemplateChanged")]
)
def test_in_a_pause_the_watched_edits_decide(between, verdict):
    story = Story().edit(paused=True, tag="green")
    record = story.pinned(followRestarts=True)
    story.look(record, 0)
    attempts = [Attempt(2, story.snapshot(0), 2, replaced=True)]
    attempts.append(Attempt(3, story.edit(tag=between).snapshot(1), 3, replaced=True))
    attempts.append(Attempt(4, story.edit(tag="green+2").snapshot(2), 4))
    assert story.look(record, 2, attempts=attempts) == verdict


def test_a_commands_record_follows_a_stamp_that_came_before_anyone_saw_its_template():
    story = Story().edit(tag="green+1")
    record = Observed(stamp(0), pinned_record(story.snapshot(0).workload, RecordOptions(follow_restarts=True))["spec"])
    assert story.begin("green+2").finish().look(record, 1) == "Succeeded/RolledOut"


def test_a_restart_needs_its_own_pods_checks_and_time():
    story = Story().begin("green")
    record = story.pinned(followRestarts=True, acceptance={"checks": [{"name": "smoke"}]})
    assert story.finish().look(record, 1) == "Verifying/ChecksOpen"
    record.edit(attestations=[{"check": "smoke", "result": "Passed", "revision": 2, "revisionUid": "green-uid"}])
    assert story.begin("green+1", 700).look(record, 700) == "Progressing/RollingOut"
    assert story.finish(701).look(record, 701) == "Verifying/ChecksOpen"


@pytest.mark.parametrize(("edit", "advised"), [("green+1", True), ("amber+1", False)])
def test_without_the_option_the_message_names_it(edit, advised):
    story = Story().begin("green")
    record = story.pinned()
    story.look(record, 0)
    assert story.begin(edit, 1).look(record, 1) == "Superseded/TemplateChanged"
    for word in ("kubectl.kubernetes.io/restartedAt", "kubectl rollout restart", "--follow-restarts"):
        assert (word in record.status["message"]) == advised


@pytest.mark.parametrize(
    ("annotations", "env", "is_stamp"),
    [
        ({"reloader.stakater.com/last-reloaded-from": "{}"}, [], True),
        ({"wave.pusher.com/config-hash": "abc"}, [], True),
        ({}, [{"name": "STAKATER_DB_SECRET", "value": "abc"}], True),
        ({}, [{"name": "STAKATER_DB_SECRET", "valueFrom": {}}], False),
        ({}, [{"name": "STAKATER_MODE", "value": "abc"}], False),
        ({"checksum/config": "abc", "wave.pusher.com/config-hash": "abc"}, [], False),
    ],
)
def test_which_edits_are_stamps(annotations, env, is_stamp):
    plain = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "app"}]}}
    edited = {
        "metadata": plain["metadata"] | ({"annotations": annotations} if annotations else {}),
        "spec": {"containers": [{"name": "app"} | ({"env": env} if env else {})]},
    }
    assert (project_template(edited).unstamped == project_template(plain).unstamped) == is_stamp
