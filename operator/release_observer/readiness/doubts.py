"""References that charts also leave dangling on purpose. A broken one is named, and fails nothing."""

import contextlib
from collections.abc import Iterator

from release_observer.api.objects import State
from release_observer.documents import Json, dig
from release_observer.readiness import resources
from release_observer.readiness.fields import group_of, mapping, mappings, namespace_of
from release_observer.readiness.judgement import Judgement, missing
from release_observer.readiness.references import Check, needs, selected_pods
from release_observer.readiness.scene import Scene, UnreadableError
from release_observer.readiness.selection import spelled


def doubt_about(body: Json, scene: Scene, *, manifest: bool = False) -> Judgement | None:
    """What cannot be read raises no doubt. A `manifest` is also checked for what a release does not look at."""
    check = (_CHECKS | _MANIFEST_CHECKS if manifest else _CHECKS).get((group_of(body), body["kind"]))
    with contextlib.suppress(UnreadableError):
        for found in check(body, scene) if check else ():
            if found and found.reason != "NotReadable":
                return Judgement(State.UNVERIFIED, found.reason, found.message)
    return None


def _binding(body: Json, scene: Scene) -> Iterator[Judgement | None]:
    role, namespace = mapping(body, "roleRef"), namespace_of(body)
    yield needs(
        scene, resources.ROLES if role.get("kind") == "Role" else resources.CLUSTER_ROLES, namespace, role.get("name")
    )
    for subject in mappings(body, "subjects"):
        if subject.get("kind") == "ServiceAccount" and subject.get("name") != "default":
            yield needs(scene, resources.SERVICE_ACCOUNTS, subject.get("namespace") or namespace, subject.get("name"))


def _policy(body: Json, scene: Scene) -> Iterator[Judgement | None]:
    return selected_pods(body, scene, "podSelector")


def _monitor(body: Json, scene: Scene) -> Iterator[Judgement | None]:
    selector, places = mapping(body, "spec", "selector", "matchLabels"), mapping(body, "spec", "namespaceSelector")
    if not selector or places.get("any"):
        return
    namespaces = places.get("matchNames") or [namespace_of(body)]
    services = [
        found for each in namespaces for found in scene.cluster.all(resources.SERVICES, each).labelled(selector)
    ]
    if not services:
        yield missing(f"its selector {spelled(selector)} matches no Service", "SelectsNothing")
    names = [port.get("name") for each in services for port in mappings(each, "spec", "ports")]
    for endpoint in mappings(body, "spec", "endpoints"):
        if (port := endpoint.get("port")) and port not in names:
            yield missing(f"its port {port} is the name of no port of the Services that it selects", "UnknownPort")


def _certificates(body: Json, scene: Scene) -> Iterator[Judgement | None]:
    # cert-manager makes the Secret for an Ingress that asks for it.
    if not any("cert-manager.io/" in key or "tls-acme" in key for key in mapping(body, "metadata", "annotations")):
        for name in filter(None, (each.get("secretName") for each in mappings(body, "spec", "tls"))):
            yield needs(scene, resources.SECRETS, namespace_of(body), name)


def _governing_service(body: Json, scene: Scene) -> Iterator[Judgement | None]:
    if name := dig(body, "spec", "serviceName"):
        yield needs(scene, resources.SERVICES, namespace_of(body), name)


_CHECKS: dict[tuple[str, str], Check] = {
    (resources.ROLES.group, "RoleBinding"): _binding,
    (resources.ROLES.group, "ClusterRoleBinding"): _binding,
    ("networking.k8s.io", "NetworkPolicy"): _policy,
    ("monitoring.coreos.com", "ServiceMonitor"): _monitor,
}
# In a release, a StatefulSet has a record, and the operator reads no Secret.
_MANIFEST_CHECKS: dict[tuple[str, str], Check] = {
    ("networking.k8s.io", "Ingress"): _certificates,
    ("apps", "StatefulSet"): _governing_service,
}
