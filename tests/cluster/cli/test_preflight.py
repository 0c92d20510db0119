"""`preflight` against real admission."""

import pytest

from tests.harness.commands import KINDS, core, policy
from tests.harness.waiting import eventually

SIZED = {"resources": {"requests": {"cpu": "100m"}, "limits": {"memory": "64Mi"}}}


def notes(result, level):
    """(check, gate kind, gate name) at that level."""
    checks = [check for entry in result.json["objects"] for check in entry["checks"] if check["result"] == level]
    return [
        (check["check"], *((check["gate"]["kind"], check["gate"]["name"]) if check["gate"] else ())) for check in checks
    ]


def set_quota(ns, used=None, **hard):
    hard = {name.replace("_", "."): str(amount) for name, amount in hard.items()}
    ns.apply(core("ResourceQuota", "compute", spec={"hard": hard}))

    def counted():
        status = ns.get("ResourceQuota", "compute")["status"]
        return (
            status.get("hard") == hard
            and status.get("used", {}).keys() == hard.keys()
            and (used or {}).items() <= status["used"].items()
        )

    eventually(counted, "the quota's status")


@pytest.mark.parametrize("kind", KINDS)
def test_it_finds_the_gates_that_only_a_pod_meets_and_changes_nothing(cluster, ns, relobs, kind):
    def refusals(**overrides):
        return notes(relobs.preflight(ns.manifest(kind, **overrides), "-o", "json", code=None), "Refused")

    clean = relobs.preflight(ns.manifest(kind, container=SIZED), "-o", "json")
    assert [check for check, *_ in notes(clean, "Passed")] == ["object", "record", "pod", "quota"]
    # The StatefulSet names a Service that is not there.
    assert notes(clean, "Warning") == [("references",)] * (kind == "StatefulSet")
    assert "app has no cpu request, no memory request, no memory limit" in relobs.preflight(ns.manifest(kind)).out

    assert refusals(pod={"serviceAccountName": "runner"}) == [("pod", "MissingReference", "runner")]
    relobs.preflight([ns.manifest(kind, pod={"serviceAccountName": "runner"}), core("ServiceAccount", "runner")])

    cluster.api.patch(
        "Namespace", ns.name, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}}
    )
    eventually(lambda: refusals(pod={"hostNetwork": True}) == [("pod", "PodSecurity", "baseline:latest")])

    set_quota(ns, limits_cpu=10)
    eventually(lambda: refusals(container=SIZED) == [("pod", "ResourceQuota", "compute")])

    ns.create(core("LimitRange", "small", spec={"limits": [{"type": "Container", "max": {"memory": "32Mi"}}]}))
    eventually(lambda: refusals(container=SIZED) == [("pod", "LimitRange", None)])
    assert not (ns.items(kind) or ns.items("Pod") or ns.records() or ns.find("ServiceAccount", "runner"))


def test_policies_see_a_pod_that_a_controller_owns(ns, relobs):
    rule = "has(object.metadata.ownerReferences) && 'team' in object.metadata.labels"
    labelled = ns.manifest(spec={"template": {"metadata": {"labels": {"team": "shop"}}}})
    with policy(ns, f"{ns.name}-teams", "pods", rule, "name a team"):
        eventually(lambda: relobs.preflight(ns.manifest(), code=None).code == 10, "the policy to bite")
        assert "Refused (pod): AdmissionPolicy" in relobs.preflight(ns.manifest(), code=10).out
        relobs.preflight(labelled)


def test_a_deployments_surge_is_weighed_against_the_quota(ns, relobs):
    def preflight(code, image="green", replicas=2, surge=1, unavailable=0, extra=()):
        strategy = {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
        manifest = ns.manifest(image=image, replicas=replicas, container=SIZED, spec={"strategy": strategy})
        return relobs.preflight([manifest, *extra], code=code).out

    relobs.apply(ns.manifest(container=SIZED))
    ns.wait_rolled_out("web")
    set_quota(ns, {"requests.cpu": "200m"}, requests_cpu="200m")

    assert "replacing even one Pod needs 100m more, and 200m of 200m is used" in preflight(10)
    assert "a surge of 1 needs 100m more" in preflight(0, unavailable=1)
    assert "nearly full" in preflight(0, image="blue")
    assert "the finished rollout needs 100m more" in preflight(10, image="blue", replicas=3)
    raised = core("ResourceQuota", "compute", spec={"hard": {"requests.cpu": "1"}})
    assert (
        "Warning"
        not in relobs.preflight([ns.manifest(image="green", container=SIZED), raised], "--force-conflicts").out
    )

    set_quota(ns, requests_cpu="300m")
    assert "a surge of 2 needs 200m more" in preflight(0, surge=2)
    assert "StatefulSet/db" in preflight(10, extra=[ns.manifest("StatefulSet", "db", container=SIZED)]).split("\n")[2]


@pytest.mark.parametrize(("kind", "pods"), [("StatefulSet", 2), ("DaemonSet", 3)])
def test_a_full_quota_does_not_stop_a_kind_that_deletes_first(ns, relobs, kind, pods):
    relobs.apply(ns.manifest(kind, container=SIZED))
    ns.wait_rolled_out(ns.get(kind, "web"))
    set_quota(ns, {"requests.cpu": f"{pods}00m"}, requests_cpu=f"{pods}00m")

    assert "nearly full" in relobs.preflight(ns.manifest(kind, image="green", container=SIZED)).out
    larger = ns.manifest(kind, container={"resources": {"requests": {"cpu": "150m"}}})
    assert f"needs {pods * 50}m more" in relobs.preflight(larger, code=10).out
    if kind == "DaemonSet":
        surging = {"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
        assert (
            "even one Pod"
            in relobs.preflight(ns.manifest(kind, image="green", container=SIZED, spec=surging), code=10).out
        )


def test_a_statefulsets_claims_are_tried_and_weighed(ns, relobs):
    def manifest(replicas, size):
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
        claims = {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": spec}]}
        mounts = {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}
        return ns.manifest("StatefulSet", replicas=replicas, container=mounts, spec=claims)

    set_quota(ns, requests_storage="10Gi")
    ns.create(
        core("LimitRange", "disks", spec={"limits": [{"type": "PersistentVolumeClaim", "max": {"storage": "4Gi"}}]})
    )

    relobs.preflight(manifest(2, "4Gi"))
    assert "needs 12Gi more, and 0 of 10Gi is used" in relobs.preflight(manifest(3, "4Gi"), code=10).out
    eventually(lambda: "Refused (claim): LimitRange" in relobs.preflight(manifest(1, "5Gi"), code=None).out)
    assert not ns.items("PersistentVolumeClaim")


def test_as_tries_a_pipelines_rights_and_missing_rights_are_unchecked(ns, relobs):
    pipeline = relobs.as_account("pipeline", ("apps", "deployments", "get create patch"))
    user = relobs.user("pipeline")

    impersonated = relobs.preflight(ns.manifest(container=SIZED), "--as", user, "-o", "json")
    assert (notes(impersonated, "Warning"), notes(impersonated, "Unchecked")) == ([("record",)], [])
    broken = ns.manifest("DaemonSet", pod={"priorityClassName": "urgent"})
    refused = relobs.preflight(broken, "--as", user, "-o", "json", code=10)
    assert notes(refused, "Refused") == [("object", "RBAC", user), ("pod", "MissingReference", "urgent")]

    own = pipeline.preflight(ns.manifest(), "-o", "json")
    assert (own.json["result"], notes(own, "Unchecked")) == ("Unchecked", [("pod",), ("quota",)])
    assert "not everything could be checked" in pipeline.preflight(ns.manifest(), "--strict", code=7).out
    assert "cannot impersonate" in pipeline.preflight(ns.manifest(), "--as", "admin", code=1).err
