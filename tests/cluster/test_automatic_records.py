"""One label gives one record for each attempt."""

from datetime import datetime

import pytest

from release_observer.controller.automatic_records import ADOPTIONS_PER_SECOND
from tests.harness.verdicts import SELF_REPAIRING, every_kind, wait_pod
from tests.harness.waiting import consistently, eventually

OBSERVE = {"relobs.dev/observe": "true"}


@pytest.fixture
def ns(cluster):
    with cluster.namespace(labels=OBSERVE, annotations={"relobs.dev/owner": "shop-team"}) as namespace:
        yield namespace


def history(ns, workload="web"):
    records = [record for record in ns.records() if record["spec"]["target"]["name"] == workload]
    automatic = [record for record in records if record["spec"]["origin"] == "Automatic"]
    return sorted(automatic, key=lambda record: int(record["metadata"]["labels"]["relobs.dev/attempt"]))


def wait_history(ns, expected, workload="web"):
    """`expected` is like "blue:Succeeded green:Paused"."""

    def probe():
        found = [
            f"{record['spec']['intent']['images'][0]['image'].rpartition(':')[2]}:{record['status'].get('phase')}"
            for record in history(ns, workload)
        ]
        assert found == expected.split()
        return True

    eventually(probe, expected)


@every_kind
def test_one_record_for_each_attempt(ns, operator, kind):
    ns.workload(kind, spec=SELF_REPAIRING.get(kind))
    wait_history(ns, done := "blue:Succeeded")
    scaling = {"minReadySeconds": 0} if kind == "DaemonSet" else {"replicas": 1}
    ns.wait_rolled_out(ns.patch("web", {"metadata": {"annotations": {"note": "x"}}, "spec": scaling}))
    ns.set_image("web", "green-nopull")
    wait_history(ns, f"{done} green-nopull:Progressing")
    wait_pod(ns, "green-nopull")
    ns.kubectl("rollout", "undo", f"{kind}/web")
    wait_history(ns, done := f"{done} green-nopull:Superseded blue:Succeeded")
    ns.kubectl("rollout", "restart", f"{kind}/web")
    wait_history(ns, f"{done} blue:Succeeded")
    assert history(ns)[-1]["status"]["binding"]["revision"] == 4


def test_restarts_neither_double_nor_drop_an_attempt(ns, operator):
    ns.deployment()
    ns.deployment("steady")
    wait_history(ns, "blue:Succeeded")
    wait_history(ns, "blue:Succeeded", "steady")
    with operator.away():
        ns.scale(ns.scale("steady", 3), 1)
        ns.set_image("web", "green-nopull")
        wait_pod(ns, "green-nopull")
        ns.set_image("web", "amber")
    wait_history(ns, "blue:Succeeded green-nopull:Superseded amber:Succeeded")
    ns.set_image("steady", "green")
    wait_history(ns, "blue:Succeeded green:Succeeded", "steady")


def test_each_edit_in_a_pause_is_an_attempt_however_quick(ns, operator):
    ns.deployment()
    wait_history(ns, "blue:Succeeded")
    ns.pause("web")
    for image in ("green", "amber", "green"):
        ns.set_image("web", image)
    wait_history(ns, "blue:Succeeded green:Superseded amber:Superseded green:Paused")
    ns.resume("web")
    wait_history(ns, "blue:Succeeded green:Superseded amber:Superseded green:Succeeded")


def test_terms_come_from_annotations_and_nothing_else_is_copied(ns, operator):
    terms = {"relobs.dev/owner": "web-team", "relobs.dev/timeout-seconds": "900", "relobs.dev/stall-seconds": "90"}
    tracking = {"argocd.argoproj.io/tracking-id": "shop:apps/Deployment:shop/web"}
    ns.deployment("opted-out", metadata={"labels": {"relobs.dev/observe": "false"}})
    ns.deployment(metadata={"labels": {"app.kubernetes.io/instance": "shop"}, "annotations": {**terms, **tracking}})
    ns.deployment("plain")
    wait_history(ns, "blue:Succeeded")
    wait_history(ns, "blue:Succeeded", "plain")
    ns.delete("web")

    (record,) = history(ns)
    spec, metadata = record["spec"], record["metadata"]
    assert (spec["owner"], spec["timeoutSeconds"], spec["stallSeconds"], spec["blocking"]) == (
        "web-team",
        900,
        90,
        False,
    )
    assert metadata["labels"].keys() == {"relobs.dev/attempt", "relobs.dev/workload-uid"}
    assert not {"annotations", "ownerReferences"} & metadata.keys()
    assert history(ns, "plain")[0]["spec"]["owner"] == "shop-team"
    assert history(ns, "opted-out") == []


def test_a_label_on_one_workload_with_the_longest_name(cluster, operator):
    name = "a" * 253
    with cluster.namespace() as ns:
        body = ns.manifest(metadata={"name": name, "labels": OBSERVE})
        ns.deployment("unlabelled")
        ns.create(body)
        wait_history(ns, "blue:Succeeded", name)
        ns.set_image(name, "green")
        wait_history(ns, "blue:Succeeded green:Succeeded", name)
        assert [record["spec"]["owner"] for record in ns.records()] == ["unassigned"] * 2
        assert eventually(lambda: ns.items("Event", fields="involvedObject.kind=ReleaseObservation"))


def test_labelling_a_namespace_adopts_its_workloads_at_a_bounded_rate(cluster, operator):
    count = 3 * ADOPTIONS_PER_SECOND + 1
    with cluster.namespace() as ns:
        for index in range(count):
            ns.deployment(f"web-{index}", replicas=0)
        ns.wait_rolled_out(f"web-{count - 1}")
        cluster.api.patch("Namespace", ns.name, {"metadata": {"labels": OBSERVE}})
        eventually(lambda: [record["status"].get("reason") for record in ns.records()] == ["ScaledToZero"] * count)
        times = [datetime.fromisoformat(record["metadata"]["creationTimestamp"]) for record in ns.records()]
        # Three seconds of turns, less what the first record's lateness and whole-second timestamps can hide.
        assert (max(times) - min(times)).total_seconds() >= 1


def test_retention_spares_open_and_declared_records_and_the_latest_success(ns, cluster, no_operator):
    with cluster.new_operator("--retain-count", "1"):
        ns.record("declared", ns.deployment())
        wait_history(ns, "blue:Succeeded")
        ns.set_image("web", "green")
        wait_history(ns, "blue:Succeeded green:Succeeded")
        ns.set_image("web", "teal")
        wait_history(ns, good := "green:Succeeded teal:Succeeded")
        for image in ("amber-nopull", "red-nopull"):
            ns.set_image("web", image)
            wait_history(ns, f"{good} {image}:Progressing")
        for record in history(ns):
            ns.patch_record(record["metadata"]["name"], {"spec": {"ttlSecondsAfterFinished": 0}})
        consistently(lambda: len(history(ns)) == 3)

        ns.delete("web")
        wait_history(ns, "")
        assert ns.status("declared")["phase"] == "Succeeded"


def test_a_job_that_is_gone_at_once_keeps_its_verdict_and_a_cron_jobs_gets_none(cluster, operator):
    def verdicts():
        return {record["spec"]["target"]["name"]: record["status"].get("phase") for record in ns.records()}

    with cluster.namespace(labels={"relobs.dev/observe": "true"}) as ns:
        ns.kubectl("create", "cronjob", "nightly", f"--image={ns.image('blue')}", "--schedule=0 0 29 2 *")
        ns.kubectl("create", "job", "scheduled", "--from=cronjob/nightly")
        for name, image in (("passes", "blue"), ("fails", "red-crash")):
            pod = {"restartPolicy": "Never", "containers": [{"name": "app", "image": ns.image(image)}]}
            spec = {"ttlSecondsAfterFinished": 0, "backoffLimit": 0, "template": {"spec": pod}}
            ns.create({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec})
        eventually(lambda: [job["metadata"]["name"] for job in ns.items("Job")] == ["scheduled"], "the TTL")
        eventually(lambda: verdicts() == {"passes": "Succeeded", "fails": "Failed"}, "both verdicts")
