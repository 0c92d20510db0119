"""Paused Deployments."""

from datetime import datetime, timedelta

import pytest

from tests.harness.verdicts import from_now, phases, wait_older_than, wait_revision

pytestmark = pytest.mark.usefixtures("operator")


@pytest.fixture
def paused(ns):
    ns.deployment(wait=True)
    return ns.pause("web")


def test_paused_before_the_change_then_expired_extended_and_resumed(ns, paused):
    ns.release("green", "web", "green", stallSeconds=30)
    status = ns.wait_phase("green", "Paused", "Paused")["status"]
    start, expiry = (datetime.fromisoformat(status["pause"][field]) for field in ("startTime", "expiryTime"))
    assert (status["pause"]["owner"], expiry - start) == ("release-on-call", timedelta(hours=1))
    assert "revision" not in status["binding"]

    ns.patch_record("green", {"spec": {"pause": {"maxSeconds": 2, "owner": "dba", "reason": "migration"}}})
    message = ns.wait_phase("green", "PauseExpired")["status"]["message"]
    assert message.startswith("the release is paused (migration), and dba's pause ran out at ")
    ns.patch_record("green", {"spec": {"pause": {"expiryTime": from_now(hours=2)}}})
    ns.wait_phase("green", "Paused")
    ns.resume("web")

    record = ns.wait_phase("green", "Succeeded")
    assert phases(record)[:3] == ["Paused", "PauseExpired", "Paused"]
    assert record["status"]["pause"]["startTime"] == status["pause"]["startTime"]
    assert record["status"]["pause"]["endTime"]


def test_paused_during_a_stalled_rollout_with_terms_on_the_workload(ns):
    ns.deployment(wait=True)
    ns.release("green", "web", "green-nopull", stallSeconds=1)
    ns.wait_record("green", lambda status: status["phase"] == "Stalled" and status["blockers"])
    expiry = from_now(minutes=10)
    terms = {"relobs.dev/pause-owner": "dba", "relobs.dev/pause-reason": "freeze", "relobs.dev/pause-expiry": expiry}
    ns.patch("web", {"metadata": {"annotations": terms}, "spec": {"paused": True}})

    pause = ns.wait_phase("green", "Paused")["status"]["pause"]
    assert (pause["owner"], pause["reason"], pause["expiryTime"]) == ("dba", "freeze", expiry)
    ns.resume("web")
    record = ns.wait_phase("green", "Stalled")
    assert phases(record)[-3:] == ["Paused", "Progressing", "Stalled"]


def test_template_swapped_in_a_pause(ns, paused):
    ns.release("green", "web", "green")
    ns.record("green-by-image", "web", image="green")
    green = ns.wait_phase("green", "Paused")
    ns.wait_phase("green-by-image", "Paused")
    wait_older_than(green, 2)
    ns.release("amber", "web", "amber")

    # The new push does not reset the pause.
    assert ns.wait_phase("amber", "Paused")["status"]["pause"]["startTime"] == green["status"]["pause"]["startTime"]
    ns.resume("web")
    assert ns.wait_phase("amber", "Succeeded")["status"]["binding"]["revision"] == 2
    ns.wait_phase("green", "Superseded")
    ns.wait_phase("green-by-image", "Superseded")


def test_an_edit_that_still_meets_the_intent_is_followed_unless_the_generation_is_pinned(ns, paused):
    ns.release("pinned", "web", "green")
    ns.record("by-image", "web", image="green")
    ns.wait_phase("pinned", "Paused")
    ns.wait_phase("by-image", "Paused")
    ns.annotate_template("web", {"checksum": "2"})
    ns.resume("web")
    wait_revision(ns, "by-image", 2)
    ns.wait_phase("by-image", "Succeeded")
    ns.wait_phase("pinned", "Superseded")


def test_the_start_survives_the_pruning_of_the_record_that_saw_it_but_not_a_resume(ns, paused):
    ns.release("green", "web", "green-nopull")
    green = ns.wait_phase("green", "Paused")
    start = green["status"]["pause"]["startTime"]
    wait_older_than(green, 2)
    ns.api.delete("ReleaseObservation", "green", ns.name)
    ns.release("amber", "web", "amber-nopull")
    assert ns.wait_phase("amber", "Paused")["status"]["pause"]["startTime"] == start

    ns.resume("web")
    ns.wait_phase("amber", "Progressing")
    ns.pause("web")
    assert ns.wait_phase("amber", "Paused")["status"]["pause"]["startTime"] > start


def test_a_finished_rollout_is_a_success_though_paused(ns, paused):
    ns.record("blue", ns.wait_rolled_out(paused))
    assert "pause" not in ns.wait_phase("blue", "Succeeded")["status"]
