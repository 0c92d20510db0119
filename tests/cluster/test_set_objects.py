"""The objects that a set's selector takes, judged by the operator beside Kubernetes' own controllers."""

import json

import yaml

from tests.harness import objects
from tests.harness.objects import states
from tests.harness.sets import PART_OF, SET, create_set, wait_set
from tests.harness.waiting import eventually

OURS = {"labels": PART_OF}
REQUESTS = {"resources": {"requests": {"cpu": "10m"}}}


def open_watches(cluster, plural):
    lines = cluster.kubectl("get", "--raw", "/metrics").stdout.splitlines()
    wanted = ("apiserver_longrunning_requests{", f'resource="{plural}"', 'scope="namespace"', 'verb="WATCH"')
    return sum(float(line.split()[-1]) for line in lines if all(part in line for part in wanted))


def test_a_selector_takes_the_objects_of_its_sync_and_stops_watching_them_at_its_verdict(cluster, operator, ns):
    late = {"provisioner": "relobs.test/none", "volumeBindingMode": "WaitForFirstConsumer"}
    cluster.api.apply(objects.manifest("storage.k8s.io/v1", "StorageClass", "late", **late))
    uses = {"envFrom": [{"secretRef": {"name": "out-of-sight"}}]}
    with ns.held("blue"):
        ns.deployment("web", metadata=OURS, container=REQUESTS)
        for body in (
            objects.service("web", **OURS),
            objects.service("spare", "exporter", **OURS),
            objects.budget("web", **OURS),
            objects.autoscaler("web", "web", **OURS),
            objects.claim("data", "late", **OURS),
            objects.cron_job("plain", ns.image("blue"), **OURS),
            objects.cron_job("secretive", ns.image("blue"), uses, **OURS),
            objects.ingress("skipped", "none", annotations={"relobs.dev/skip": "true"}, **OURS),
            objects.ingress("hook", "none", annotations={"helm.sh/hook": "pre-install"}, **OURS),
            objects.ingress("later", "none", annotations={"argocd.argoproj.io/sync-wave": "1"}, **OURS),
            objects.ingress("named", "none", **OURS),
            objects.ingress("unlabelled", "none"),
        ):
            ns.create(body)
        create_set(ns, "shop", skipped=["Ingress/named"])
        wait_set(ns, "shop", "Progressing", holds=lambda status: states(status)["Service/web"][1] == "NoEndpoints")
        eventually(lambda: open_watches(cluster, "poddisruptionbudgets") == 1, "a watch on budgets")

    assert states(wait_set(ns, "shop", "Succeeded")) == {
        "Service/web": ("Working", "Ready"),
        "Service/spare": ("Unverified", "SelectsNothing"),
        "PodDisruptionBudget/web": ("Working", "Ready"),
        "HorizontalPodAutoscaler/web": ("Unverified", "NoMetrics"),
        "PersistentVolumeClaim/data": ("Unverified", "AwaitsFirstPod"),
        "CronJob/plain": ("Working", "Ready"),
        "CronJob/secretive": ("Unverified", "NotReadable"),
    }
    eventually(lambda: open_watches(cluster, "poddisruptionbudgets") == 0, "the watch to end")
    create_set(ns, "strict", skipped=["Ingress/named"], strict=True)
    assert wait_set(ns, "strict", "Inconclusive")["reason"] == "Unverified"


def test_objects_are_judged_on_what_their_real_controllers_make_of_them(cluster, operator, ns):
    ns.deployment("web", container=REQUESTS)
    ns.deployment("idle", replicas=0)
    unknown = objects.autoscaler("unknown", "db", **OURS)
    unknown["spec"]["scaleTargetRef"] |= {"apiVersion": "relobs.test/v1", "kind": "Absent"}
    disk = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/unused"}}
    cluster.api.apply(objects.manifest("v1", "PersistentVolume", ns.name, spec=disk | {"storageClassName": ns.name}))
    missed = objects.cron_job("missed", ns.image("crash"), **OURS)
    missed["spec"]["schedule"] = "0 0 1 1 *"
    missed["spec"]["jobTemplate"]["metadata"] = OURS
    autoscalers = objects.autoscaler("web", "web", **OURS), objects.autoscaler("idle", "idle", **OURS), unknown
    for body in (*autoscalers, objects.claim("data", ns.name, **OURS), missed):
        ns.create(body)
    # The controller makes up for a run that it thinks it has missed. That Job fails, and is no part of the release.
    ns.api.patch(
        "CronJob", "missed", {"status": {"lastScheduleTime": "2024-06-01T00:00:00Z"}}, ns.name, subresource="status"
    )
    eventually(lambda: ns.items("Job"), "the CronJob's Job")
    create_set(ns, "shop")

    def shows(expected):
        return wait_set(ns, "shop", "Progressing", holds=lambda status: states(status).items() >= expected.items())

    shows({"PersistentVolumeClaim/data": ("Working", "Bound"), "CronJob/missed": ("Working", "Ready")})
    status = shows(
        {
            "HorizontalPodAutoscaler/web": ("Unverified", "NoMetrics"),
            "HorizontalPodAutoscaler/idle": ("Working", "Ready"),
            "HorizontalPodAutoscaler/unknown": ("Failing", "MissingReference"),
        }
    )
    assert not status.get("members")

    cluster.api.delete("PersistentVolume", ns.name)
    cluster.api.patch("PersistentVolume", ns.name, {"metadata": {"finalizers": None}})
    shows({"PersistentVolumeClaim/data": ("Failing", "Lost")})


def test_a_failing_object_stalls_its_set_through_a_restart_and_can_recover(operator, ns):
    ns.deployment("web", metadata=OURS, wait=True)
    ns.create(objects.service("web", "wbe", **OURS))
    create_set(ns, "shop", stallSeconds=1)
    status = wait_set(ns, "shop", "Stalled")
    assert status["reason"] == "ObjectFailing"
    assert "Service/web: its selector app=wbe matches no Pod" in status["message"]

    with operator.away():
        ns.apply(objects.service("web", **OURS))
    assert states(wait_set(ns, "shop", "Succeeded")) == {"Service/web": ("Working", "Ready")}


def test_another_object_of_the_same_name_cannot_answer(operator, ns):
    with ns.held("blue"):
        ns.deployment("web", metadata=OURS)
        uid = ns.create(objects.service("web"))["metadata"]["uid"]
        entry = {"apiVersion": "v1", "kind": "Service", "resource": "services", "name": "web", "uid": uid}
        create_set(ns, "shop", members=[], objects=[entry])
        wait_set(ns, "shop", "Progressing")
        with operator.away():
            ns.kubectl("delete", "service", "web")
            ns.create(objects.service("web"))
    assert wait_set(ns, "shop", "TargetLost")["reason"] == "Replaced"
    assert ns.get(SET, "shop")["status"]["summary"]["ready"] == "0/1"


def test_an_object_is_judged_again_when_its_set_leaves_a_workload_out(operator, ns):
    ns.deployment("web", "blue-unready", 1)
    ns.create(objects.service("web"))
    eventually(lambda: any(each.get("endpoints") for each in ns.items("EndpointSlice")), "the unready endpoint")
    create_set(
        ns, "shop", members=[], objects=[{"apiVersion": "v1", "kind": "Service", "resource": "services", "name": "web"}]
    )
    wait_set(ns, "shop", "Progressing", holds=lambda status: states(status)["Service/web"][1] == "NoEndpoints")
    ns.api.patch(SET, "shop", {"spec": {"skipped": ["Deployment/web"]}}, ns.name)
    assert states(wait_set(ns, "shop", "Succeeded")) == {"Service/web": ("Unverified", "NoEndpoints")}


def test_preflight_and_explain_name_broken_references(ns, tmp_path):
    ns.deployment("web", wait=True)
    ns.create(objects.service("web"))
    needs = {"env": [{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "absent"}}}]}
    bodies = [
        ns.manifest(name="api"),
        objects.service("api"),
        objects.service("api-svc", "apo"),
        objects.ingress("to-input", "api"),
        objects.ingress("to-cluster", "web"),
        objects.ingress("no-port", "web", 81),
        objects.autoscaler("no-target", "nothing"),
        objects.claim("no-class", "nothing"),
        objects.manifest("v1", "Secret", "keys", stringData={"present": "hunter2"}),
        objects.cron_job("no-key", ns.image("blue"), needs),
        ns.manifest("StatefulSet", "db", spec={"serviceName": "absent"}),
    ]
    path = tmp_path / "app.yaml"
    path.write_text(yaml.safe_dump_all(bodies))
    done = ns.relobs("preflight", "-f", path, "-o", "json", check=False)
    refused = {each["name"] for each in json.loads(done.stdout)["objects"] if each["result"] == "Refused"}
    assert (done.returncode, refused) == (10, {"api-svc", "no-port", "no-target", "no-class", "no-key"})
    assert "it needs Service/absent, which does not exist" in done.stdout
    assert "hunter2" not in done.stdout + done.stderr

    ns.create(objects.ingress("no-port", "web", 81))
    (told,) = json.loads(ns.relobs("explain", "ing/no-port", "-o", "json").stdout)["objects"]
    assert (told["state"], told["message"]) == ("Failing", "it needs Service/web, which has no port 81, only 80")
    assert "Working" in ns.relobs("explain", "services/web").stdout
    assert "has no kind 'servce'" in ns.relobs("explain", "servce/web", check=False).stderr
