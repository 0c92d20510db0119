"""A Pod template without the values that the API server would fill in or drop.

A custom resource stores its template as it was written, while its ReplicaSets get defaults. A default that is missing
here makes the two differ, and so can delay a verdict but never give a false success.
"""

from contextlib import suppress
from typing import Any

from release_observer.documents import Json
from release_observer.workloads.images import parse_image
from release_observer.workloads.quantities import parse_quantity

_PROBE = {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}
_CONTAINER = {"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}
# By the name of the object's field, or of the list that it is in.
_DEFAULTS: dict[str, Json] = {
    "spec": {
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "terminationGracePeriodSeconds": 30,
        "volumeMode": "Filesystem",
    },
    **dict.fromkeys(("containers", "initContainers"), _CONTAINER),
    **dict.fromkeys(("livenessProbe", "readinessProbe", "startupProbe"), _PROBE),
    **{volume: {"defaultMode": 0o644} for volume in ("configMap", "secret", "downwardAPI", "projected")},
    "rbd": {"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"},
    "iscsi": {"iscsiInterface": "default"},
    "azureDisk": {"cachingMode": "ReadWrite", "fsType": "ext4", "kind": "Shared"},
    "scaleIO": {"storageMode": "ThinProvisioned", "fsType": "xfs"},
    "ports": {"protocol": "TCP"},
    "httpGet": {"path": "/", "scheme": "HTTP"},
    "fieldRef": {"apiVersion": "v1"},
    "resourceFieldRef": {"divisor": "0"},
    "fileKeyRef": {"optional": False},
    "serviceAccountToken": {"expirationSeconds": 3600},
}
# The fields of an image and of its pull policy. "image" is the kind of volume.
_PULLED = {
    **dict.fromkeys(("containers", "initContainers"), ("image", "imagePullPolicy")),
    "image": ("reference", "pullPolicy"),
}
# Go leaves these out when they are false or 0. For the other fields, that is not the same as unset.
_ZERO_IS_UNSET = frozenset(
    {"hostNetwork", "hostPID", "hostIPC", "stdin", "stdinOnce", "tty", "readOnly", "hostPort", "initialDelaySeconds"}
    | _PROBE.keys()
)
_EMPTY_IS_SET = frozenset({"labelSelector", "namespaceSelector", "selector", "storageClassName"})
# Their keys are the user's, and no field's name.
_FREE_MAPS = frozenset({"labels", "annotations", "nodeSelector", "matchLabels", "volumeAttributes", "options"})
_QUANTITY_MAPS = frozenset({"limits", "requests", "overhead"})


def without_defaults(template: Json) -> Json:
    spec = dict(template.get("spec") or {})
    # The API server keeps the old and the new name of this field equal.
    alias = spec.pop("serviceAccount", None)
    spec["serviceAccountName"] = spec.get("serviceAccountName") or alias
    return {"spec": {}} | _object({**template, "spec": spec}, "")


def _object(fields: Json, name: str) -> Json:
    defaults = _DEFAULTS.get(name, {})
    if name in _PULLED:
        reference, policy = _PULLED[name]
        is_latest = parse_image(str(fields.get(reference, ""))).tag == "latest"
        defaults = defaults | {policy: "Always" if is_latest else "IfNotPresent"}
    values = {key: _value(value, key) for key, value in fields.items()}
    return {key: value for key, value in values.items() if not _is_unset(key, value) and value != defaults.get(key)}


def _value(value: Any, name: str) -> Any:
    if isinstance(value, list):
        return [_value(item, name) for item in value]
    if not isinstance(value, dict):
        return _quantity(value) if name in ("sizeLimit", "divisor") else value
    if name in _QUANTITY_MAPS:
        return {resource: _quantity(amount) for resource, amount in value.items()}
    return value if name in _FREE_MAPS else _object(value, name)


def _is_unset(key: str, value: Any) -> bool:
    return (value in ("", [], {}) and key not in _EMPTY_IS_SET) or (not value and key in _ZERO_IS_UNSET)


def _quantity(value: Any) -> Any:
    with suppress(ValueError):
        return f"{parse_quantity(str(value)).normalize():f}"
    return value
