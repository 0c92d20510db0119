"""Which release a record is about, with an injected clock."""

from dataclasses import replace

import pytest

from release_observer.api.status import Blocker
from release_observer.engine.attempt_tracker import AttemptTracker
from release_observer.engine.confirmation import (
    is_early,
    needs_live_nodes,
    needs_live_read,
    needs_working_watch,
    precedes_its_revision,
    spot_check_suffices,
    watch_may_know_better,
)
from release_observer.evaluation.evaluate import evaluate
from release_observer.evaluation.verdict import Evidence
from release_observer.workloads.snapshot import Attempt
from tests.harness.scenes import at, stamp
from tests.harness.story import REVISION, Observed, Story, snapshot_of
from tests.invariants import conditions


@pytest.mark.parametrize(
    ("event", "verdict"),
    [
        (lambda story: story.edit(replicas=5), "Succeeded/RolledOut"),
        (lambda story: story.begin("amber", 5), "Superseded/TemplateChanged"),
        (lambda story: story.edit(tag="amber"), "Superseded/TemplateChanged"),
        (lambda story: story.begin("amber", 5).begin("green"), "Superseded/RevisionRenumbered"),
        (lambda story: story.begin("amber", 5).edit(tag="green"), "Superseded/RevisionRenumbered"),
        (lambda story: story.sets.pop("green"), "Superseded/RevisionDeleted"),
        (lambda story: story.edit(uid="another"), "TargetLost/Replaced"),
        (lambda story: story.edit(deleting=True), "TargetLost/Deleted"),
        (lambda story: story.edit(observed=False), "Progressing/RollingOut"),
    ],
)
def test_what_a_bound_record_makes_of_a_complete_workload(event, verdict):
    story = Story().begin("green")
    record = story.pinned()
    story.look(record, 0)
    event(story)
    assert story.finish(9).look(record, 10) == verdict


@pytest.mark.parametrize("stale", ["deployment", "replica_sets", "pods"])
def test_completion_needs_all_three_kinds(stale):
    story = Story().begin("green")
    parts = {name: getattr(story, name)() for name in ("deployment", "replica_sets", "pods")}
    story.finish()
    assert story.snapshot(1).complete
    parts |= {name: getattr(story, name)() for name in parts if name != stale}
    assert not snapshot_of(**parts, now=at(1)).complete


def test_a_replica_set_that_lags_a_renumbering_is_not_complete():
    assert not Story(annotations={REVISION: "3"}).snapshot(0).complete


def test_a_stored_digest_is_not_compared_once_the_revision_is_bound():
    story = Story().begin("green")
    record = story.pinned()
    story.look(record, 0)
    record.status["binding"]["templateDigest"] = record.body["spec"]["intent"]["templateDigest"] = "sha256:" + "0" * 64
    assert story.edit().finish().look(record, 1) == "Succeeded/RolledOut"


def test_a_rollback_is_bound_only_once_it_is_renumbered():
    story = Story().begin("green", -50).finish(-49).edit(tag="blue")
    record = story.pinned()
    assert story.look(record, 0) == "Progressing/AwaitingRevision"
    story.sets["blue"].number = 3
    story.look(record, 1)
    assert record.status["binding"]["revision"] == 3


@pytest.mark.parametrize(
    ("finished", "pinned", "by_image"),
    [
        (-6, "Succeeded/AlreadyRolledOut", "Pending/AmbiguousIntent"),
        (-5, "Succeeded/RolledOut", "Pending/AmbiguousIntent"),
        (-1, "Succeeded/RolledOut", "Pending/AmbiguousIntent"),
        (0, "Succeeded/RolledOut", "Succeeded/RolledOut"),
    ],
)
def test_five_seconds_make_a_rollout_old_and_for_images_alone_any_time_does(finished, pinned, by_image):
    story = Story(progressing=("NewReplicaSetAvailable", "green", finished)).begin("green", -20).finish(finished)
    assert story.look(story.pinned(), 0) == pinned
    assert story.look(story.by_image("green"), 0) == by_image


def test_an_old_rollout_that_is_scaling_up_is_still_old():
    story = Story(progressing=("NewReplicaSetAvailable", "blue", -1000)).edit(replicas=3)
    assert story.look(story.by_image("blue"), 0) == "Pending/AmbiguousIntent"


def test_a_report_of_completion_that_a_rollback_left_behind_does_not_keep_it_new():
    story = Story(progressing=("NewReplicaSetAvailable", "green", -49)).begin("green", -50).begin("blue").finish(-30)
    assert story.look(story.by_image("blue"), 0) == "Pending/AmbiguousIntent"


def test_a_rollback_onto_pods_that_never_left_is_new():
    story = (
        Story().begin("green", -50).begin("blue").finish(-1000).edit(progressing=("NewReplicaSetAvailable", "blue", 0))
    )
    assert story.look(story.by_image("blue"), 0) == "Succeeded/RolledOut"


@pytest.mark.parametrize(
    ("created", "first_look", "verdict"),
    [
        (1, 2, "Superseded/RevisionOvertaken"),
        (-1, 60, "Pending/IntentNotApplied"),
        (0, 60, "Superseded/RevisionOvertaken"),
        (0, 1, "Pending/IntentNotApplied"),
    ],
)
def test_a_matching_revision_that_was_overtaken(created, first_look, verdict):
    story = Story().begin("green", created).begin("amber", created)
    record = story.by_image("green")
    assert story.look(record, first_look) == verdict
    assert story.look(record, 100) == verdict


def test_a_rollback_that_came_and_went_unseen_is_superseded():
    story = Story().begin("green", -50)
    record = story.by_image("blue")
    assert story.look(record, 0) == "Pending/IntentNotApplied"
    assert story.begin("blue").begin("green").look(record, 60) == "Superseded/RevisionOvertaken"


def test_a_paused_release_that_left_and_returned_unseen_is_superseded():
    story = Story().edit(paused=True, tag="green")
    record = story.pinned()
    story.look(record, 0)
    story.begin("amber", 10).begin("green", 20).finish(21)
    assert story.look(record, 60) == "Superseded/RevisionRenumbered"


@pytest.mark.parametrize(
    ("later", "verdict"),
    [
        (lambda story: story.edit().edit().edit(), "Succeeded/RolledOut"),
        (lambda story: story.begin("amber", 1).begin("green"), "Superseded/RevisionRenumbered"),
        (lambda story: story.begin("blue").begin("green"), "Inconclusive/GenerationPassed"),
    ],
)
def test_a_pinned_record_first_seen_generations_later(later, verdict):
    story = Story().begin("green", -1)
    record = story.pinned()
    later(story)
    assert story.finish(30).look(record, 60) == verdict


def test_a_slow_controllers_late_revision_of_an_earlier_template_proves_nothing():
    story = Story().begin("red", 1).begin("green", 2)
    record = story.pinned()
    assert story.edit().edit().finish(3).look(record, 60) == "Inconclusive/GenerationPassed"


def test_a_rollback_is_not_bound_to_the_number_that_its_revision_had_before():
    story = Story().begin("green", -50).finish(-40).edit(tag="blue")
    record = story.pinned()
    story.look(record, 0)
    assert "revision" not in record.status["binding"]
    vars(story.sets["blue"]).update(number=3, history="1")
    assert (story.finish().look(record, 1), record.status["binding"]["revision"]) == ("Succeeded/RolledOut", 3)


def test_a_reused_revisions_completion_needs_a_live_read():
    story = Story().begin("green", -50).begin("blue")
    record = story.pinned()
    story.look(record, 0)
    snapshot = story.finish().snapshot(1)
    assert needs_live_read(record.record, evaluate(record.record, Evidence(snapshot), at(1)).status, snapshot)


def test_binding_is_tried_before_the_timeout():
    story = Story().begin("green", 5).finish(6)
    assert story.look(story.by_image("green", timeoutSeconds=10), 500) == "Succeeded/RolledOut"
    assert story.look(story.by_image("red", timeoutSeconds=10), 500) == "NotObserved/NeverMatched"


def test_a_refusal_is_final_without_a_workload():
    refusal = {"message": 'admission webhook "policy.example" denied the request: no'}
    record = Story().by_image("green", refusal=refusal)
    assert record.look(Evidence(None), at(0)) == "Refused/SubmissionRefused"
    assert record.status["summary"]["blocker"] == "AdmissionWebhook policy.example"


@pytest.mark.parametrize("bound", [True, False])
@pytest.mark.parametrize(
    ("finished", "seen", "spec", "verdict", "complete"),
    [
        (True, True, {}, "Succeeded/RolledOut", "True"),
        (True, False, {}, "Superseded/TemplateChanged", "Unknown"),
        (False, True, {}, "Superseded/TemplateChanged", "False"),
        (True, True, {"settleSeconds": 60}, "Superseded/TemplateChanged", "Unknown"),
        (True, True, {"minAvailableReplicas": 3}, "Superseded/TemplateChanged", "Unknown"),
        (True, True, {"acceptance": {"checks": [{"name": "smoke"}]}}, "Superseded/TemplateChanged", "True"),
    ],
)
def test_what_was_seen_before_the_next_release_counts(bound, finished, seen, spec, verdict, complete):
    story = Story().begin("green")
    record = story.pinned(**spec)
    if bound:
        story.look(record, 0)
    view = (story.finish() if finished else story).snapshot(1)
    attempts = [Attempt(2, view, 2, reported_complete=finished, replaced=True)] if seen else []
    assert story.begin("amber", 2).look(record, 2, attempts=attempts) == verdict
    assert (conditions(record.status)["RolloutComplete"], conditions(record.status)["Current"]) == (complete, "False")


@pytest.mark.parametrize(
    ("version", "live", "verdict", "complete"),
    [(99, False, "Succeeded/RolledOut", "True"), (101, True, "Superseded/TemplateChanged", "Unknown")],
)
def test_cached_pods_from_before_the_attempt_prove_nothing(version, live, verdict, complete):
    story = Story(version=version).begin("green")
    record = story.pinned()
    story.look(record, 0)
    view = story.finish().snapshot(1)
    assert needs_live_read(record.record, evaluate(record.record, Evidence(view), at(1)).status, view) == live
    assert story.begin("amber", 2).look(record, 2, attempts=[Attempt(2, view, 2, True, replaced=True)]) == verdict
    assert conditions(record.status)["RolloutComplete"] == complete


@pytest.mark.parametrize(
    ("edit_version", "verdict"), [(101, "Succeeded/RolledOut"), (99, "Superseded/TemplateChanged")]
)
def test_pods_that_became_ready_after_the_next_edit_complete_nothing(edit_version, verdict):
    story, tracker = Story().begin("green"), AttemptTracker()
    record = story.pinned()
    story.look(record, 0)
    view = story.finish().snapshot(1)
    assert {pod.version for pod in view.pods} == {100}
    successor = story.begin("amber", 2).edit(version=edit_version).snapshot(2)
    for workload in (view.workload, successor.workload):
        tracker.see(workload, lambda _: view, at(2), watched=True)
    assert story.look(record, 2, attempts=tracker.ended()) == verdict


@pytest.mark.parametrize("marker", ["1", "2"])
def test_a_witnessed_view_with_a_stale_number_binds_no_revision(marker):
    stale = Story(generation=3, annotations={REVISION: marker}).snapshot(1)
    story = Story().begin("green", -50).begin("blue")
    record = story.pinned()
    story.begin("amber", 2).look(record, 2, attempts=[Attempt(3, stale, 3, replaced=True)])
    assert (record.status["phase"], record.status["binding"].get("revision")) == ("Superseded", None)


def test_another_attempts_completion_does_not_count():
    story = Story().begin("green")
    record = story.pinned()
    story.look(record, 0)
    second = Attempt(4, story.begin("amber", 1).begin("green").finish(2).snapshot(2), 4, True, replaced=True)
    assert story.begin("red", 3).look(record, 3, attempts=[second]) == "Superseded/TemplateChanged"


def test_a_template_seen_to_leave_and_return_without_a_revision_ends_the_attempt():
    story = Story().begin("green")
    record = story.pinned()
    story.look(record, 0)
    first = Attempt(2, story.snapshot(1), 2)
    story.edit().edit()
    assert story.look(record, 2, attempts=[first]) == "Progressing/RollingOut"
    assert story.look(record, 2, attempts=[replace(first, replaced=True)]) == "Superseded/TemplateChanged"


def test_a_bare_revision_does_not_follow_an_edit():
    story = Story().edit(paused=True, tag="green")
    record = Observed(stamp(0), {"target": {"uid": story.uid}, "intent": {"revision": 2}})
    assert story.look(record, 0) == "Paused/Paused"
    assert story.begin("amber").finish().look(record, 1) == "Superseded/TemplateChanged"


@pytest.mark.parametrize(
    ("event", "spec", "live"),
    [
        (lambda story: story.finish(), {}, False),
        (lambda story: vars(story.sets["green"]).update(ready=1), {}, False),
        (lambda story: story.edit().finish(), {}, True),
        (lambda story: story.finish(), {"acceptance": {"checks": [{"name": "smoke"}]}}, True),
        (lambda story: story.begin("amber"), {}, True),
        (lambda story: story.edit(paused=True), {}, True),
        (lambda story: None, {"stallSeconds": 1}, True),
    ],
)
def test_which_results_may_rest_on_the_cache(event, spec, live):
    story = Story().begin("green")
    record = story.pinned(**spec)

    def needs_it(time):
        snapshot = story.snapshot(time)
        return needs_live_read(record.record, evaluate(record.record, Evidence(snapshot), at(time)).status, snapshot)

    assert needs_it(0)
    story.look(record, 0)
    event(story)
    assert needs_it(5) == live


@pytest.mark.parametrize(
    ("make", "event", "suffices"),
    [
        (Story.pinned, lambda story: None, True),
        (Story.pinned, Story.finish, True),
        (Story.pinned, Story.edit, False),
        (Story.pinned, lambda story: vars(story).update(paused=True), False),
        (Story.pinned, lambda story: vars(story).update(tag="amber"), False),
        (lambda story: story.begin("blue").pinned(), Story.finish, False),
        (lambda story: story.pinned(acceptance={"checks": [{"name": "smoke"}]}), Story.finish, False),
        (lambda story: story.by_image("green"), lambda story: None, False),
    ],
)
def test_which_first_looks_need_only_a_spot_check(make, event, suffices):
    story = Story().begin("green")
    record = make(story).record
    event(story)
    snapshot = story.snapshot(1)
    assert spot_check_suffices(record, evaluate(record, Evidence(snapshot), at(1)).status, snapshot) == suffices


@pytest.mark.parametrize(("cached", "suffices"), [({"blue", "green"}, True), ({"blue"}, False)])
def test_a_baseline_never_comes_from_a_cache_that_lacks_a_revision(cached, suffices):
    story = Story().begin("green").edit(tag="amber", observed=False)
    sets = [body for body in story.replica_sets() if body["metadata"]["name"].removeprefix("web-") in cached]
    record, snapshot = story.pinned().record, snapshot_of(story.deployment(), sets, story.pods(), at(1))
    assert spot_check_suffices(record, evaluate(record, Evidence(snapshot), at(1)).status, snapshot) == suffices


@pytest.mark.parametrize(
    ("event", "live"),
    [
        (lambda story: story.begin("amber"), False),
        (lambda story: story.edit().sets.pop("green"), True),
        (lambda story: vars(story).update(tag="blue", generation=1), True),
    ],
)
def test_a_success_stops_being_current_from_the_cache_only_on_a_later_template(event, live):
    story = Story().begin("green").finish()
    record = story.pinned()
    story.look(record, 1)
    event(story)
    snapshot = story.snapshot(2)
    assert needs_live_read(record.record, evaluate(record.record, Evidence(snapshot), at(2)).status, snapshot) == live


@pytest.mark.parametrize(
    ("event", "waits"),
    [
        (lambda story, record: None, True),
        (lambda story, record: story.look(record, 0), False),
        (lambda story, record: vars(story).update(observed=True), False),
        (lambda story, record: story.edit(tag="amber"), False),
        (lambda story, record: story.edit(uid="another", generation=2), False),
        (lambda story, record: record.edit(decision={"action": "Abandon"}), False),
    ],
)
def test_only_a_new_record_of_the_present_write_waits_a_moment_for_its_revision(event, waits):
    story = Story().edit(tag="green", observed=False)
    record = story.pinned()
    event(story, record)
    assert precedes_its_revision(record.record, story.snapshot(1)) == waits


@pytest.mark.parametrize(
    ("event", "waits"),
    [
        (lambda story, record: None, False),
        (lambda story, record: story.begin("amber"), False),
        (lambda story, record: vars(story.begin("amber")).update(tag="green", generation=2), True),
        (lambda story, record: vars(story.begin("blue")).update(tag="green", generation=2), True),
        (lambda story, record: (story.begin("amber").look(record, 2), story.edit(tag="green")), False),
    ],
)
def test_a_success_waits_a_moment_for_the_edit_behind_a_newer_revision(event, waits):
    story = Story().begin("green").finish()
    record = story.pinned()
    story.look(record, 1)
    event(story, record)
    assert is_early(record.record, story.snapshot(3)) == waits


@pytest.mark.parametrize(("edits", "waits"), [(0, False), (1, False), (2, True)])
def test_a_binding_across_enough_edits_to_hide_a_template_waits_for_the_watch(edits, waits):
    story = Story().begin("green")
    observed = story.pinned()
    before = observed.record
    story.generation += edits
    assert story.look(observed, 1) == "Progressing/RollingOut"
    assert watch_may_know_better(before, observed.record.status) == waits


@pytest.mark.parametrize(
    ("before", "after", "needed"),
    [
        ({}, {}, False),
        ({}, {"a": True}, True),
        ({"a": False}, {"a": True}, True),
        ({"a": True}, {"a": True, "b": True}, True),
        ({"a": True}, {"a": True}, False),
        ({"a": True}, {"a": False}, False),
    ],
)
def test_a_node_is_read_before_it_is_blamed(before, after, needed):
    story = Story().begin("green")
    observed = story.pinned()
    story.look(observed, 0)

    def blaming(nodes):
        common = {"kind": "NodeNotReady", "message": "not Ready", "first_seen_time": at(0), "last_seen_time": at(0)}
        blockers = tuple(Blocker(name=name, active=active, **common) for name, active in nodes.items())
        return observed.record.status.model_copy(update={"blockers": blockers})

    record = observed.record.model_copy(update={"status": blaming(before)})
    assert needs_live_nodes(record, blaming(after)) == needed


@pytest.mark.parametrize(("time", "needed"), [(1, False), (7, True)])
def test_a_stall_that_nothing_explains_needs_a_working_watch(time, needed):
    story = Story().begin("green")
    observed = story.pinned(stallSeconds=6)
    story.look(observed, 0)
    before = observed.record
    story.look(observed, time)
    assert needs_working_watch(before, observed.record.status) == needed
