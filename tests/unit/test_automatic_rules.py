"""Which automatic records a workload lacks."""

from dataclasses import replace

import pytest

from release_observer.drafting.automatic import (
    automatic_record,
    departed_attempt,
    is_observed,
    missing_attempt,
    record_name,
)
from release_observer.evaluation.identity.intent import pinned_intent
from release_observer.workloads.objects import Settings
from release_observer.workloads.snapshot import Attempt
from tests.harness.scenes import stamp
from tests.harness.story import Observed, Story


@pytest.mark.parametrize(
    ("own", "inherited", "observed"),
    [
        (None, None, False),
        ("true", None, True),
        ("True", None, True),
        (None, "true", True),
        ("false", "true", False),
        ("true", "false", True),
    ],
)
def test_the_workloads_label_outranks_the_namespaces(own, inherited, observed):
    def labels(value):
        return {"relobs.dev/observe": value} if value else {}

    workload = replace(Story().snapshot(0).workload, labels=labels(own))
    assert is_observed(workload, Settings(labels(inherited), {})) == observed


@pytest.mark.parametrize("text", ["0", "-1", "10x", "", "1.5", "9" * 5000, "2147483648"])
def test_an_unusable_annotation_is_reported_and_the_record_still_made(text):
    snapshot = Story(annotations={"relobs.dev/timeout-seconds": text, "relobs.dev/owner": " \n"}).snapshot(0)
    body = automatic_record(
        snapshot.workload, Settings({}, {"relobs.dev/stall-seconds": " 90 "}), pinned_intent(snapshot), 1
    )
    spec = body["spec"]
    assert (spec["timeoutSeconds"], spec["stallSeconds"], spec["owner"]) == (1800, 90, "unassigned")
    assert body["metadata"]["annotations"]["relobs.dev/warnings"].startswith("relobs.dev/timeout-seconds ")


def test_names_that_are_cut_stay_valid_and_apart():
    workload = Story().snapshot(0).workload
    long = replace(workload, key=workload.key._replace(name="a" * 243 + "." + "b" * 9))
    names = {record_name(long, 1), record_name(long, 10), record_name(replace(long, uid="other"), 1)}
    assert len(names) == 3
    assert all(len(name) <= 253 and ".-" not in name for name in names)


def catch_up(story, records, attempts=()):
    """Make and judge records until none is missing. Returns each one's image tag and phase."""
    while True:
        for record in records:
            story.look(record, 100, attempts=attempts)
        intent = missing_attempt([record.record for record in records], story.snapshot(100), attempts)
        if intent is None:
            return [(entry.record.spec.intent.images[0].image[4:], entry.status["phase"]) for entry in records]
        assert len(records) < 10
        records.append(Observed(stamp(100), {"target": {"uid": story.uid}, "intent": intent.to_json()}))


def test_scaling_is_no_attempt_but_revisions_missed_in_an_absence_are():
    story, records = Story(), []
    catch_up(story, records)
    assert catch_up(story.edit(replicas=3), records) == [("blue", "Succeeded")]
    story.begin("green").begin("amber").begin("red").finish()
    assert catch_up(story, records)[1:] == [("green", "Superseded"), ("amber", "Superseded"), ("red", "Succeeded")]


def test_a_revision_that_came_after_its_record_was_last_seen_is_not_recorded_twice():
    story, records = Story(), []
    catch_up(story, records)
    catch_up(story.edit(paused=True, tag="green"), records)
    story.edit(paused=False).begin("green").begin("amber").finish()
    assert catch_up(story, records)[1:] == [("green", "Superseded"), ("amber", "Succeeded")]


def test_the_last_record_accounts_for_its_revision_even_if_its_baseline_is_too_low():
    story, records = Story().begin("green").finish(), []
    catch_up(story, records)
    catch_up(story.edit(paused=True, tag="amber"), records)
    records[-1].status["baseline"]["revision"] = 1
    story.edit(paused=False).begin("amber").begin("red").finish()
    assert catch_up(story, records)[1:] == [("amber", "Superseded"), ("red", "Succeeded")]


def test_attempts_too_quick_for_the_queue_get_their_records_from_the_witness():
    story, records = Story(), []
    catch_up(story, records)
    green = Attempt(2, story.begin("green").finish().snapshot(1), 2, True, seen_to_begin=True, replaced=True)
    amber = Attempt(3, story.edit(tag="amber").snapshot(2), 3, seen_to_begin=True, replaced=True)
    red = Attempt(4, story.begin("red").snapshot(3), 4, seen_to_begin=True)
    expected = [("green", "Succeeded"), ("amber", "Superseded"), ("red", "Progressing")]
    assert catch_up(story, records, [green, amber, red])[1:] == expected


def test_a_watch_that_still_has_the_deleted_namesake_is_waited_for():
    story, records = Story(), []
    catch_up(story, records)
    namesake = Attempt(1, Story(uid="deleted").snapshot(0), 1)
    assert catch_up(story.begin("green").begin("amber"), records, [namesake]) == [("blue", "Succeeded")]


def test_a_snapshot_older_than_the_witness_gives_its_attempt_no_second_record():
    story, records = Story().begin("green"), []
    catch_up(story, records)
    green = Attempt(2, story.snapshot(1), 2, seen_to_begin=True, replaced=True)
    assert catch_up(story, records, [green]) == [("green", "Superseded")]


def test_a_missed_revision_waits_for_a_lagging_watch_and_is_recorded_once():
    story, records = Story(), []
    catch_up(story, records)
    blue = Attempt(1, story.snapshot(0), 1)
    green = Attempt(2, story.begin("green").snapshot(1), 2, seen_to_begin=True, replaced=True)
    amber = Attempt(3, story.begin("amber").snapshot(2), 3, seen_to_begin=True)
    assert catch_up(story, records, [blue])[1:] == []
    assert catch_up(story, records, [green, amber])[1:] == [("green", "Superseded"), ("amber", "Progressing")]


def test_the_present_attempt_waits_for_a_watch_that_may_bring_earlier_ones():
    story, records = Story(), []
    catch_up(story, records)
    blue = Attempt(1, story.snapshot(0), 1)
    story.edit(paused=True, tag="green").edit(tag="amber")
    assert catch_up(story, records, [blue]) == [("blue", "Succeeded")]


@pytest.mark.parametrize(
    ("present", "recorded", "label", "expected"),
    [
        (None, {}, "true", 2),
        (None, {"web-uid": 2}, "true", 3),
        (None, {"web-uid": 3}, "true", None),
        (None, {}, "false", None),
        (Story(), {}, "true", None),
        (Story(deleting=True), {"web-uid": 1}, "true", 2),
        (Story(uid="successor"), {"web-uid": 1}, "true", 2),
        (Story(uid="successor"), {"web-uid": 1, "successor": 1}, "true", None),
    ],
)
def test_which_attempt_of_a_deleted_workload_gets_a_record_next(present, recorded, label, expected):
    story = Story()
    blue = Attempt(1, story.snapshot(0), 1, replaced=True)
    green = Attempt(2, story.begin("green").snapshot(1), 2, seen_to_begin=True, replaced=True)
    amber = Attempt(3, story.begin("amber").snapshot(2), 3, seen_to_begin=True, deleted=True)
    workload, namespace = present and present.snapshot(3).workload, Settings({"relobs.dev/observe": label}, {})
    found = departed_attempt([blue, green, amber], workload, recorded, namespace)
    assert (found and found.first_generation) == expected
