"""ReleaseSets of both forms under the real operator."""

import pytest

from release_observer.kube.client import ApiError
from tests.harness.proxy import FaultProxy
from tests.harness.sets import PART_OF, SET, assert_lists_are_fixed, create_set, member_phases, set_of, wait_set
from tests.harness.waiting import eventually


def labelled(ns, name, image, **overrides):
    return ns.deployment(name, image, 1, metadata={"labels": PART_OF}, **overrides)


def test_a_set_waits_for_its_last_member_and_keeps_the_verdicts_of_deleted_records(operator, ns):
    with ns.held("green"):
        records = [ns.record(name, ns.deployment(name, image, 1)) for name, image in (("web", "blue"), ("db", "green"))]
        set_of(ns, "shop", records)
        ns.wait_phase("web", "Succeeded")
        waiting = wait_set(ns, "shop", "Progressing", holds=lambda status: status["summary"]["ready"] == "1/2")
        assert waiting["message"].startswith("Deployment/db: ")
        ns.api.delete("ReleaseObservation", "web", ns.name)
    assert member_phases(wait_set(ns, "shop", "Succeeded")) == {"web": "Succeeded", "db": "Succeeded"}
    assert ns.kubectl("get", "relset", "shop", "--no-headers").stdout.split()[:4] == [
        "shop",
        "Succeeded",
        "RolledOut",
        "2/2",
    ]
    eventually(lambda: ns.items("Event", fields="involvedObject.kind=ReleaseSet,reason=Succeeded"), "the set's Event")
    with pytest.raises(ApiError, match="the verdict is final"):
        ns.api.patch(SET, "shop", {"status": {"phase": "Failed"}}, ns.name, subresource="status")


def test_a_set_has_the_phase_and_the_cause_of_its_worst_member(operator, ns):
    good = ns.record("web", ns.deployment("web", "blue", 1))
    set_of(ns, "shop", [good, ns.record("db", ns.deployment("db", "green-nopull", 1), stallSeconds=1)])
    status = wait_set(ns, "shop", "Stalled", holds=lambda status: "blocker" in status["summary"])
    assert status["summary"]["blocker"] == "Deployment/db: ImagePull app"
    ns.set_image("db", "amber")
    assert "Deployment/db: revision 1 was replaced" in wait_set(ns, "shop", "Superseded")["message"]


def test_another_record_of_the_same_name_does_not_answer_for_a_member(operator, ns):
    web = ns.deployment("web", "blue", 1)
    first = ns.record("web", web)
    ns.api.delete("ReleaseObservation", "web", ns.name)
    ns.record("web", web)
    set_of(ns, "shop", [first])
    assert wait_set(ns, "shop", "TargetLost")["reason"] == "RecordDeleted"


def test_a_failed_command_fails_a_set_whose_members_succeeded(operator, ns):
    set_of(ns, "shop", [ns.record("web", ns.deployment("web", "blue", 1))], submission={"exitCode": 1})
    assert wait_set(ns, "shop", "Failed")["reason"] == "CommandFailed"


def test_a_selector_records_a_new_attempt_once_and_judges_it_afresh_after_that(operator, ns):
    # At rest, so that no event of the workload makes the operator look at the new record.
    labelled(ns, "web", "blue", wait=True)
    ns.deployment("other", "blue-nopull", 1)
    create_set(ns, "first")
    assert member_phases(wait_set(ns, "first", "Succeeded")) == {"web": "Succeeded"}
    (record,) = ns.records()

    # Yesterday's success does not decide.
    with ns.held("blue"):
        eventually(lambda: not ns.live("web")["status"].get("availableReplicas"), "web to be down")
        create_set(ns, "second", stallSeconds=1)
        wait_set(ns, "second", "Stalled")
    wait_set(ns, "second", "Succeeded")
    assert [each["metadata"]["uid"] for each in ns.records()] == [record["metadata"]["uid"]]

    ns.set_image("web", "green")
    for name in ("first", "second"):
        wait_set(ns, name, "Succeeded", holds=lambda status: status["members"][0]["current"] is False)


def test_a_member_that_is_judged_afresh_survives_a_restart_and_is_not_confused_with_the_next_release(operator, ns):
    ns.record("earlier", labelled(ns, "web", "green-unready"))
    ns.wait_phase("earlier", "Progressing")
    create_set(ns, "shop")
    wait_set(ns, "shop", "Progressing", holds=lambda status: "revision" in status["members"][0]["tracking"]["binding"])
    with operator.away():
        ns.wait_rolled_out(ns.set_image("web", "amber"))
    wait_set(ns, "shop", "Superseded")


def test_a_template_that_was_written_after_the_set_proves_nothing(operator, ns):
    labelled(ns, "web", "green-nopull")
    with operator.away():
        created = create_set(ns, "shop")["metadata"]["creationTimestamp"]

        def written_later():
            ns.annotate_template("web", {"note": ns.live("web")["metadata"]["resourceVersion"]})
            return (
                max(
                    entry["time"] for entry in ns.live("web")["metadata"]["managedFields"] if "subresource" not in entry
                )
                > created
            )

        eventually(written_later, "a later second")
        ns.wait_rolled_out(ns.set_image("web", "amber"))
    assert wait_set(ns, "shop", "Inconclusive")["reason"] == "WrittenAfterSet"
    assert not ns.records()


@pytest.mark.parametrize(("earlier", "phase"), [(True, "Succeeded"), (False, "TargetLost")])
def test_only_what_is_left_from_an_earlier_release_may_be_pruned(operator, ns, earlier, phase):
    labelled(ns, "web", "blue")
    old = labelled(ns, "old", "blue-nopull")
    if earlier:
        ns.record("old", old)
        ns.wait_phase("old", "Progressing")
    create_set(ns, "shop")
    wait_set(ns, "shop", "Progressing")
    ns.delete("old")
    assert ("old" in member_phases(wait_set(ns, "shop", phase))) != earlier


def test_what_is_pruned_just_after_the_set_has_listed_it_fails_nothing(no_operator, cluster, ns):
    labelled(ns, "web", "blue")
    ns.record("old", labelled(ns, "old", "blue-nopull"))
    with FaultProxy(cluster.kubeconfig) as proxy, cluster.new_operator(kubeconfig=proxy.kubeconfig):
        ns.wait_phase("old", "Progressing")
        # The other objects are listed after the workloads.
        with proxy.hanging(lambda request: request.path.endswith(f"/{ns.name}/services")):
            create_set(ns, "shop")
            eventually(lambda: any(each.path.endswith(f"/{ns.name}/services") for each in proxy.requests), "the list")
            ns.delete("old")
            ns.wait_phase("old", "TargetLost")
        assert member_phases(wait_set(ns, "shop", "Succeeded")) == {"web": "Succeeded"}


@pytest.mark.parametrize(
    ("selector", "reason"),
    [({"matchLabels": {"no": "match"}}, "NoMembers"), ({"matchLabels": {"a b": "c"}}, "InvalidSelector")],
)
def test_a_selector_that_finds_nothing_never_succeeds(operator, ns, selector, reason):
    ns.deployment("web", "blue", 1)
    create_set(ns, "shop", selector=selector)
    assert wait_set(ns, "shop", "Inconclusive")["reason"] == reason


def test_the_claim_is_switched_on_and_cannot_be_switched_off(operator, ns):
    labelled(ns, "web", "blue")
    create_set(ns, "shop", claimed=False)
    wait_set(ns, "shop", "Succeeded")
    assert ns.get(SET, "shop")["spec"]["claimed"] is True
    for spec in ({"claimed": False}, {"claimed": None}, {"selector": {"matchLabels": {"a": "b"}}}):
        with pytest.raises(ApiError, match="is immutable"):
            ns.api.patch(SET, "shop", {"spec": spec}, ns.name)


def test_no_write_changes_what_a_set_is_made_of(ns):
    assert_lists_are_fixed(ns)


def test_a_set_is_deleted_after_its_ttl(operator, ns):
    labelled(ns, "web", "blue")
    create_set(ns, "shop", ttlSecondsAfterFinished=0)
    eventually(lambda: not ns.find(SET, "shop"), "the set to be deleted")
    assert [record["status"]["phase"] for record in ns.records()] == ["Succeeded"]
