"""The Pod and the volume claims that a workload's controller would create."""

from release_observer.documents import Json
from release_observer.workloads.kinds import KINDS

_NO_UID = "00000000-0000-0000-0000-000000000000"
_HASH = "preflight"


def pod_for(workload: Json) -> Json:
    """Always with a generated name: a StatefulSet's real names are taken."""
    kind, name, template = workload["kind"], workload["metadata"]["name"], workload["spec"]["template"]
    metadata, spec = template.get("metadata") or {}, template["spec"]
    # Policies often tell a controller's Pods from bare ones.
    owner = {"apiVersion": workload["apiVersion"], "kind": kind, "name": name, "controller": True}
    owner["uid"] = workload["metadata"].get("uid") or _NO_UID
    labels = {"controller-revision-hash": _HASH} if KINDS[kind].revisions else {}
    if KINDS[kind].has_replica_sets:
        owner |= {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{name[:240]}-{_HASH}", "uid": _NO_UID}
        labels = {"pod-template-hash": _HASH}
    if claims := _claim_names(workload, 0):
        volumes = [{"name": volume, "persistentVolumeClaim": {"claimName": claim}} for volume, claim in claims.items()]
        spec = spec | {"volumes": volumes + [each for each in spec.get("volumes") or () if each["name"] not in claims]}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "generateName": f"{owner['name']}-",
            "labels": (metadata.get("labels") or {}) | labels,
            "annotations": metadata.get("annotations") or {},
            "ownerReferences": [owner],
        },
        "spec": spec,
    }


def claims_for(workload: Json, ordinal: int) -> list[Json]:
    names = _claim_names(workload, ordinal)
    labels = workload["spec"].get("selector", {}).get("matchLabels") or {}
    return [
        {
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {
                "name": names[claim["metadata"]["name"]],
                "labels": (claim["metadata"].get("labels") or {}) | labels,
                "annotations": claim["metadata"].get("annotations") or {},
            },
            "spec": claim["spec"],
        }
        for claim in workload["spec"].get("volumeClaimTemplates") or ()
    ]


def _claim_names(workload: Json, ordinal: int) -> dict[str, str]:
    volumes = (claim["metadata"]["name"] for claim in workload["spec"].get("volumeClaimTemplates") or ())
    return {volume: f"{volume}-{workload['metadata']['name']}-{ordinal}" for volume in volumes}
