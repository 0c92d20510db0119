"""The parts of an object that the rules read. A namespace's Pods, kept whole, would fill the operator's memory."""

from release_observer.documents import Json
from release_observer.readiness.fields import annotations_of, group_of, mapping, mappings
from release_observer.readiness.resources import DEFINITIONS, PODS, WORKLOADS, is_built_in, is_configuration
from release_observer.workloads.resources import Resource

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def slim(body: Json, resource: Resource) -> Json:
    """It also gets its kind, which the items of a list leave out."""
    metadata = mapping(body, "metadata")
    writes = [_only(each, "time", "subresource") for each in mappings(metadata, "managedFields")]
    annotations = {key: value for key, value in annotations_of(body).items() if key != _LAST_APPLIED}
    head: Json = {
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "metadata": metadata | {"managedFields": writes, "annotations": annotations},
    }
    owners, spec = mappings(metadata, "ownerReferences"), mapping(body, "spec")
    if is_configuration(resource):
        return head | {"data": dict.fromkeys([*mapping(body, "data"), *mapping(body, "binaryData")])}
    if resource == DEFINITIONS:
        versions = [_version(each) for each in mappings(spec, "versions")]
        return body | head | {"spec": spec | {"versions": versions}}
    if resource == PODS and owners:
        head["metadata"] = _only(
            metadata, "name", "namespace", "uid", "labels", "creationTimestamp", "deletionTimestamp"
        )
        status = mapping(body, "status")
        ready = [
            _only(each, "type", "status") for each in mappings(status, "conditions") if each.get("type") == "Ready"
        ]
        return head | {"spec": _pod_spec(spec), "status": {"phase": status.get("phase"), "conditions": ready}}
    if resource in WORKLOADS and not has_custom_owner(body):
        # Without what every write of its status changes, such a write is no news.
        del head["metadata"]["managedFields"]
        head["metadata"].pop("resourceVersion", None)
        template = {
            "metadata": mapping(spec, "template", "metadata"),
            "spec": _pod_spec(mapping(spec, "template", "spec")),
        }
        return head | {"spec": _only(spec, "selector", "serviceName") | {"template": template}}
    return body | head


def has_custom_owner(workload: Json) -> bool:
    """Such a workload may become a member, and so is kept whole."""
    return not all(is_built_in(group_of(each)) for each in mappings(workload, "metadata", "ownerReferences"))


def _pod_spec(spec: Json) -> Json:
    return _only(spec, "resources") | {
        key: [_only(each, "name", "ports", "resources", "restartPolicy") for each in mappings(spec, key)]
        for key in ("containers", "initContainers")
    }


def _version(version: Json) -> Json:
    schema = mapping(version, "schema", "openAPIV3Schema")
    outline = schema | {"properties": dict.fromkeys(mapping(schema, "properties"))}
    return version | {"schema": {"openAPIV3Schema": outline}}


def _only(holder: Json, *keys: str) -> Json:
    return {key: holder[key] for key in keys if key in holder}
