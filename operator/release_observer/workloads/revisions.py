"""The projections of ReplicaSets and ControllerRevisions."""

import sys
from datetime import datetime
from typing import Any

from release_observer.documents import Json
from release_observer.workloads.objects import Report, Revision, find_condition, parse_time, shared_key
from release_observer.workloads.templates import project_template, revision_template

REVISION_ANNOTATION = "deployment.kubernetes.io/revision"


def project_replica_set(
    body: Json, owner: Json, template: Json | None = None, annotation: str = REVISION_ANNOTATION
) -> Revision:
    metadata, status = body["metadata"], body.get("status", {})
    annotations = metadata.get("annotations") or {}
    return Revision(
        **_common_fields(body, owner, template),
        kind="ReplicaSet",
        number=max(_numbers(annotations.get(annotation, "")), default=0),
        former_numbers=_numbers(annotations.get(f"{annotation}-history", "")),
        observed=status.get("observedGeneration", 0) >= metadata["generation"],
        desired=body["spec"]["replicas"],
        total=status.get("replicas", 0),
        available=status.get("availableReplicas", 0),
        create_failure=_create_failure(body),
    )


def project_controller_revision(body: Json, owner: Json, pod_label: str) -> Revision:
    number = body["revision"]
    return Revision(**_common_fields(body, owner), kind="ControllerRevision", number=number, pod_label=pod_label)


def _common_fields(body: Json, owner: Json, template: Json | None = None) -> dict[str, Any]:
    metadata = body["metadata"]
    return {
        "name": metadata["name"],
        "uid": metadata["uid"],
        "workload": shared_key(metadata["namespace"], owner["kind"], owner["name"]),
        "workload_uid": sys.intern(owner["uid"]),
        "created": datetime.fromisoformat(metadata["creationTimestamp"]),
        "template": project_template(template or revision_template(body)),
    }


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in text.split(",") if part.isdecimal() and len(part) < 19)


def _create_failure(body: Json) -> Report | None:
    failure = find_condition(body, "ReplicaFailure")
    if failure is None or failure["status"] != "True" or failure.get("reason") != "FailedCreate":
        return None
    return Report(failure["reason"], failure.get("message", "")[:4096], parse_time(failure.get("lastTransitionTime")))
