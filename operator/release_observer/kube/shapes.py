"""The parts of an object that its projection reads. The parser skips the rest, which is over half of most objects."""

from collections.abc import Callable
from typing import Any, Generic, TypedDict, TypeVar

import msgspec

from release_observer.kube.resources import NODES, PODS, RECORDS, REVISIONS, WORKLOADS, Resource

Body = TypeVar("Body")
Unparsed = msgspec.Raw
Parse = Callable[[Any], Any]


class _Page(TypedDict, Generic[Body]):
    metadata: Any
    items: list[Body] | None


class _Event(TypedDict, Generic[Body]):
    type: str
    object: Body


# Leaves each item as it came, since parsed it takes several times the memory.
split_page: Parse = msgspec.json.Decoder(_Page[Unparsed]).decode


class Shape:
    """Parsers for the pages and the watch events of one resource."""

    def __init__(self, body: Any) -> None:
        self.parse_page: Parse = msgspec.json.Decoder(_Page[body]).decode
        self.parse_item: Parse = msgspec.json.Decoder(body).decode
        self.parse_event: Parse = msgspec.json.Decoder(_Event[body]).decode


# Values are of any type, so that a malformed one fails in its own projection and not in its page.
class _Write(TypedDict, total=False):
    time: Any
    subresource: Any


class _Metadata(TypedDict, total=False):
    name: Any
    generateName: Any
    namespace: Any
    uid: Any
    resourceVersion: Any
    generation: Any
    creationTimestamp: Any
    deletionTimestamp: Any
    deletionGracePeriodSeconds: Any
    labels: Any
    annotations: Any
    ownerReferences: Any
    finalizers: Any
    managedFields: list[_Write] | None


class _Object(TypedDict, total=False):
    metadata: _Metadata
    spec: Any
    status: Any
    # Those of a ControllerRevision.
    data: Any
    revision: Any


class _Container(TypedDict, total=False):
    name: Any
    image: Any
    restartPolicy: Any
    restartPolicyRules: Any
    startupProbe: Any
    readinessProbe: Any


class _Volume(TypedDict, total=False):
    persistentVolumeClaim: Any


class _PodSpec(TypedDict, total=False):
    nodeName: Any
    schedulerName: Any
    schedulingGates: Any
    readinessGates: Any
    restartPolicy: Any
    resources: Any
    containers: list[_Container] | None
    initContainers: list[_Container] | None
    volumes: list[_Volume] | None


class _Pod(TypedDict, total=False):
    metadata: _Metadata
    spec: _PodSpec
    status: Any


class _Outline(TypedDict, total=False):
    metadata: _Metadata
    spec: dict[str, Unparsed]
    status: Any


_parse_outline = msgspec.json.Decoder(_Outline).decode
WHOLE = Shape(dict[str, Any])
# All of an object that has only a spec and a status, but for which manager wrote which field.
WITHOUT_MANAGERS = Shape(_Object)
_PROJECTED = {
    **dict.fromkeys((NODES, RECORDS, *WORKLOADS.values(), *REVISIONS.values()), WITHOUT_MANAGERS),
    PODS: Shape(_Pod),
}


def without_template(workload: Unparsed) -> dict[str, Any]:
    """The workload with an empty Pod template. Its own is most of what it costs to read."""
    body = _parse_outline(workload)
    spec = {name: msgspec.json.decode(value) for name, value in body["spec"].items() if name != "template"}
    return {**body, "spec": {**spec, "template": {"spec": {}}}}


def projected_shape(resource: Resource) -> Shape:
    return _PROJECTED.get(resource, WHOLE)
