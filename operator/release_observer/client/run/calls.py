"""Pure: what a request to the API server is about, and whether its sender means to release."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from release_observer.client.release.handling import ObjectRef

_PATH = re.compile(
    r"/(?:api|apis/(?P<group>[^/]+))/(?P<version>[^/]+)(?:/namespaces/(?P<namespace>[^/]+))?"
    r"/(?P<plural>[^/]+)(?:/(?P<name>[^/]+))?(?:/(?P<subresource>.+?))?/?"
)
# The subcommands that write what they have read, if it differs.
_RELEASING = re.compile(r" (apply|diff|edit|patch|replace|scale|set|rollout (pause|restart|resume|undo))\b")
_CREATING = re.compile(r" (create|run|expose|autoscale)\b")
_HELM_STORAGE = re.compile(r"sh\.helm\.release\.v\d+\.(.+)\.v\d+")


@dataclass(frozen=True, slots=True)
class ApiCall:
    method: str
    ref: ObjectRef
    subresource: str
    dry_run: bool
    agent: str
    # False for `kubectl get`, `describe`, `logs` and the like. Other clients do not say.
    releasing: bool
    # The Helm release that it looks up.
    helm_lookup: str | None
    api_version: str = ""
    # Whether it comes from `kubectl delete`.
    deleting: bool = False

    @property
    def writes(self) -> bool:
        return self.method in ("POST", "PUT", "PATCH")


def parse_call(method: str, path: str, query: Mapping[str, str], headers: Mapping[str, str]) -> ApiCall | None:
    """None for a watch, and for a path that is not a resource's."""
    match = _PATH.fullmatch(path)
    if not match or match["plural"] == "watch" or query.get("watch", "false") not in ("false", "0"):
        return None
    parts, command = match.groupdict(""), headers.get("Kubectl-Command")
    subresource, version = parts.pop("subresource"), parts.pop("version")
    labels = dict(term.partition("=")[::2] for term in query.get("labelSelector", "").split(","))
    return ApiCall(
        method,
        ObjectRef(**parts),
        subresource,
        dry_run=bool(query.get("dryRun")),
        agent=headers.get("User-Agent", ""),
        releasing=command is None or _RELEASING.search(command) is not None,
        helm_lookup=labels.get("name") if method == "GET" and labels.get("owner") == "helm" else None,
        api_version=f"{parts['group']}/{version}".lstrip("/"),
        deleting=" delete" in (command or ""),
    )


def is_kubectl_releasing(headers: Mapping[str, str]) -> bool:
    command = headers.get("Kubectl-Command", "")
    return " diff" not in command and any(each.search(command) for each in (_RELEASING, _CREATING))


def helm_release_of(ref: ObjectRef) -> str | None:
    """The release whose record this Secret or ConfigMap is, if it is Helm's own storage."""
    match = _HELM_STORAGE.fullmatch(ref.name)
    return match[1] if match and not ref.group else None
