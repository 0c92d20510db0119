"""Workloads without Pods, and who left them so."""

import json

from release_observer.api.names import MIN_AVAILABLE_ANNOTATION, OBSERVE_LABEL
from tests.harness.gates import active
from tests.harness.waiting import eventually

ZERO, DEMAND = ("Succeeded", "ScaledToZero"), ("Succeeded", "AwaitingDemand")
UNKNOWN = ("Inconclusive", "NoReplicas")


def owned_by(ns, group, kind):
    """The garbage collector leaves an object alone whose owner's kind it cannot find."""
    owner = {"apiVersion": f"{group}/v1", "kind": kind, "name": "scaler", "uid": ns.name, "controller": True}
    return {"ownerReferences": [owner]}


def autoscale(ns, name, metadata=None):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    head = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler"}
    spec = {"scaleTargetRef": target, "maxReplicas": 3}
    ns.create({**head, "metadata": {"name": name, **(metadata or {})}, "spec": spec})


def test_a_workload_without_pods_passes_only_if_its_release_meant_that(cluster, operator):
    with cluster.namespace(labels={OBSERVE_LABEL: "true"}) as ns:

        def apply(name, image, replicas, *flags, **more):
            ns.kubectl(
                "apply", *flags, "-f-", input=json.dumps(ns.manifest("Deployment", name, image, replicas, **more))
            )

        def latest(name):
            generation = ns.live(name)["metadata"]["generation"]
            records = [each for each in ns.records() if each["spec"]["target"]["name"] == name]
            record = max(records, key=lambda each: each["spec"]["intent"].get("generation", 0), default=None)
            assert record and record["spec"]["intent"].get("generation", generation) <= generation
            return record["status"]

        def check(name, image, verdict):
            def probe():
                status = latest(name)
                assert (status.get("phase"), status.get("reason")) == verdict, (name, status)
                assert status["binding"]["images"][0]["image"] == ns.image(image)
                return status

            return eventually(probe, name, timeout=20)

        apply("manifest", "blue", 0)
        apply("server-side", "blue", 0, "--server-side")
        apply("strict", "blue", 0, metadata={"annotations": {MIN_AVAILABLE_ANNOTATION: "1"}})
        assert "kubectl-client-side-apply wrote replicas: 0" in check("manifest", "blue", ZERO)["message"]
        check("server-side", "blue", ZERO)
        check("strict", "blue", UNKNOWN)
        ns.record("by-hand", "manifest")
        ns.wait_phase("by-hand", *UNKNOWN)
        ns.api.delete("ReleaseObservation", "by-hand", ns.name)
        ns.kubectl("set", "image", "deployment/manifest", f"app={ns.image('green')}")
        check("manifest", "green", UNKNOWN)

        # The manifests leave the count to others.
        left = {
            "parked": (UNKNOWN, {}),
            "plain-autoscaler": (UNKNOWN, {}),
            "keda": (DEMAND, {}),
            "knative": (DEMAND, {"metadata": owned_by(ns, "serving.knative.dev", "Revision")}),
        }
        for name, (_, more) in left.items():
            apply(name, "blue", None, spec={"replicas": None}, **more)
        apply("broken", "crash", None, spec={"replicas": None})
        eventually(lambda: active(latest("broken")), "the crash")
        autoscale(ns, "plain-autoscaler")
        for name in ("keda", "broken"):
            autoscale(ns, name, owned_by(ns, "keda.sh", "ScaledObject"))
        ns.kubectl("scale", "--replicas=0", *(f"deployment/{name}" for name in (*left, "broken")))
        for name, (_, more) in left.items():
            apply(name, "green", None, spec={"replicas": None}, **more)
        for name, (verdict, _) in left.items():
            check(name, "green", verdict)
        check("broken", "crash", UNKNOWN)
