"""Records created before, during and after the change, and intents of every form."""

import pytest

from tests.harness.verdicts import every_kind, held, phases, wait_older_than, wait_pod, wait_revision
from tests.harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("operator")


def test_record_before_during_and_after_the_change(ns):
    ns.deployment(wait=True)
    ns.record("before", "web", image="green")
    status = ns.wait_phase("before", "Pending", "IntentNotApplied")["status"]
    assert f"container app has {ns.image('blue')} (another tag), not {ns.image('green')}" in status["message"]
    with ns.held("green"):
        response = ns.set_image("web", "green")
        wait_pod(ns, "green")
        ns.record("during", "web", image="green")
    ns.wait_rolled_out("web")
    ns.record("after", response)

    for name in ("before", "during", "after"):
        assert ns.wait_phase(name, "Succeeded")["status"]["binding"]["revision"] == 2


def test_unbound_record_waits_through_a_missing_and_a_recreated_workload(ns):
    ns.record("green", "web", image="green")
    ns.wait_phase("green", "Pending", "TargetNotFound")
    ns.deployment(wait=True)
    ns.wait_phase("green", "Pending", "IntentNotApplied")
    ns.delete("web")
    uid = ns.deployment(image="green")["metadata"]["uid"]
    assert ns.wait_phase("green", "Succeeded")["status"]["binding"]["uid"] == uid


def test_images_alone_do_not_claim_an_old_rollout(ns):
    blue = ns.deployment(wait=True)
    wait_older_than({"metadata": {"creationTimestamp": blue["status"]["conditions"][-1]["lastUpdateTime"]}}, 7)
    ns.record("images", "web", image="blue")
    ns.record("accepting", "web", image="blue", acceptExisting=True)
    ns.record("pinned", blue)
    ns.wait_phase("accepting", "Succeeded", "AlreadyRolledOut")
    ns.wait_phase("pinned", "Succeeded", "AlreadyRolledOut")
    assert "release-id annotation" in ns.wait_phase("images", "Pending", "AmbiguousIntent")["status"]["message"]

    # New Pods of the old revision do not make it a new release.
    ns.wait_rolled_out(ns.scale("web", 3))
    ns.wait_record("images", lambda status: status["message"].endswith("3/3 available"))
    ns.annotate_template("web", {"checksum": "2"})
    record = ns.wait_phase("images", "Succeeded", "RolledOut")
    assert record["status"]["binding"]["revision"] == 2


def test_release_id_annotation_tells_two_releases_of_one_image_apart(ns):
    ns.deployment(wait=True)
    ns.record("r", "web", intent={"templateAnnotations": {"example.com/release": "2"}})
    ns.wait_rolled_out(ns.annotate_template("web", {"example.com/release": "1"}))
    ns.wait_record("r", lambda status: 'example.com/release is "1", not "2"' in status["message"])
    ns.annotate_template("web", {"example.com/release": "2"})
    assert ns.wait_phase("r", "Succeeded")["status"]["binding"]["revision"] == 3


def test_an_old_revision_may_be_a_rollback_on_its_way(ns):
    ns.deployment(wait=True)
    wait_older_than(ns.items("ReplicaSet")[0], 1)
    ns.wait_rolled_out(ns.set_image("web", "green"))
    ns.record("impatient", "web", image="blue", timeoutSeconds=1)
    ns.record("never", "web", image="red", timeoutSeconds=1)
    ns.record("rollback", "web", image="blue")
    ns.wait_phase("impatient", "NotObserved", "MatchedOldRevision")
    ns.wait_phase("never", "NotObserved", "NeverMatched")
    ns.wait_phase("rollback", "Pending")
    ns.kubectl("rollout", "undo", "deployment/web")
    assert ns.wait_phase("rollback", "Succeeded")["status"]["binding"]["revision"] == 3


def test_revision_numbers(ns):
    target = {"uid": ns.deployment(wait=True)["metadata"]["uid"]}
    ns.wait_rolled_out(ns.set_image("web", "green"))
    for number in (1, 2, 3):
        ns.record(f"r{number}", "web", intent={"revision": number}, target=target)
    assert held(ns.wait_phase("r1", "Superseded", "RevisionPassed"), "RolloutComplete") == "Unknown"
    ns.wait_phase("r2", "Succeeded")
    ns.wait_phase("r3", "NotObserved", "NeverMatched")


def test_generations(ns):
    blue = ns.deployment(wait=True)
    green = ns.set_image("web", "green")
    ns.wait_rolled_out(ns.scale("web", 3))
    ns.record("replaced", blue)
    ns.record("decided", green)
    target, images = {"uid": blue["metadata"]["uid"]}, [{"container": "app", "image": ns.image("green")}]
    ns.record("undecided", "web", intent={"generation": 2, "images": images}, target=target)
    ns.record("future", "web", intent={"generation": 4, "images": images}, target=target)

    ns.wait_phase("replaced", "Superseded")
    ns.wait_phase("decided", "Succeeded")
    ns.wait_phase("undecided", "Inconclusive", "GenerationPassed")
    ns.wait_phase("future", "Pending")
    ns.annotate_template("web", {"checksum": "2"})
    assert ns.wait_phase("future", "Succeeded")["status"]["binding"]["revision"] == 3


def test_abandoning_closes_the_record_and_its_ttl_deletes_it(ns):
    ns.record("r", ns.deployment(image="green-nopull"))
    wait_revision(ns, "r", 1)
    ns.patch_record("r", {"spec": {"decision": {"action": "Abandon", "by": "on-call", "reason": "bad build"}}})
    record = ns.wait_phase("r", "Abandoned")
    assert record["status"]["message"] == "on-call abandoned the release (bad build); no Pod is available"

    ns.patch_record("r", {"spec": {"blocking": False}})
    record = ns.wait_record("r", lambda status: status["observedGeneration"] == 3)
    assert "Stalled" not in [condition["type"] for condition in record["status"]["conditions"]]
    ns.patch_record("r", {"spec": {"ttlSecondsAfterFinished": 1}})
    eventually(lambda: not ns.records(), "the record to be deleted")


def test_each_change_of_phase_has_one_event(ns):
    ns.record("r", "web", image="blue")
    ns.wait_phase("r", "Pending")
    with ns.held("blue"):
        ns.deployment()
        ns.wait_phase("r", "Progressing")
    record = ns.wait_phase("r", "Succeeded")

    def events():
        return ns.items("Event", fields=f"involvedObject.uid={record['metadata']['uid']}")

    eventually(lambda: len(events()) >= 3, "three Events")
    assert sorted(event["reason"] for event in events()) == phases(record) == ["Pending", "Progressing", "Succeeded"]


@every_kind
def test_images_alone_never_take_a_rollout_that_has_only_just_ended(ns, kind):
    ns.workload(kind, wait=True)
    ns.record("late", "web", image="blue")
    ns.wait_phase("late", "Pending", "AmbiguousIntent")
