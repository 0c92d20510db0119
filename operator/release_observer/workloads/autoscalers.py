"""The autoscalers that can scale a workload to zero and wake it again."""

from collections.abc import Iterable

from release_observer.documents import Json
from release_observer.workloads.objects import controller_reference
from release_observer.workloads.resources import Resource

AUTOSCALERS = Resource("autoscaling", "v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler")


def waker_of(kind: str, workload: Json, autoscalers: Iterable[Json]) -> str | None:
    """Such as "KEDA's ScaledObject worker". `autoscalers` are the namespace's HorizontalPodAutoscalers."""
    if owner := _owner(workload, "serving.knative.dev/"):
        return f"Knative's {owner}"
    for autoscaler in autoscalers:
        spec, name = autoscaler["spec"], autoscaler["metadata"]["name"]
        if (spec["scaleTargetRef"]["kind"], spec["scaleTargetRef"]["name"]) != (kind, workload["metadata"]["name"]):
            continue
        # KEDA takes the step from zero itself, so its autoscaler has a minimum of 1.
        if owner := _owner(autoscaler, "keda.sh/"):
            return f"KEDA's {owner}"
        if spec.get("minReplicas") == 0:
            return f"{AUTOSCALERS.kind} {name}"
    return None


def _owner(body: Json, group: str) -> str | None:
    owner = controller_reference(body["metadata"])
    return f"{owner['kind']} {owner['name']}" if owner and owner["apiVersion"].startswith(group) else None
