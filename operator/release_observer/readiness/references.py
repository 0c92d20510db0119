"""What an object points at, and whether that is there. No status is read, so manifests can be checked too."""

from collections.abc import Callable, Iterator
from typing import Any

from release_observer.documents import Json, dig
from release_observer.readiness import resources
from release_observer.readiness.fields import group_of, is_deleting, mapping, mappings, namespace_of
from release_observer.readiness.judgement import Judgement, failing, missing, unverified, worst
from release_observer.readiness.resources import GATEWAY_GROUP, SERVICES
from release_observer.readiness.scene import Scene, UnreadableError
from release_observer.readiness.selection import (
    containers_of,
    live_pods,
    reaches_no_port,
    selected_workloads,
    selects_nothing,
    template_of,
)
from release_observer.workloads.resources import Resource

ROUTES = ("HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute")
WEBHOOKS = ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")
# The AWS load balancer controller takes a backend with this port from an annotation.
_NO_BACKEND = "use-annotation"

Check = Callable[[Json, Scene], Iterator[Judgement | None]]


def check_references(body: Json, scene: Scene) -> Judgement | None:
    """Failing for one that is broken, Unverified for one that cannot be followed, and None if all is well."""
    check = _CHECKS.get((group_of(body), body["kind"]))
    try:
        return worst(check(body, scene)) if check else None
    except UnreadableError as error:
        return unverified("NotReadable", str(error))


def check_template(workload: Json, scene: Scene) -> Judgement | None:
    """The same for what its Pods cannot start without."""
    return worst(_template(workload, scene))


def called_services(body: Json) -> list[Json]:
    """Those that the API server calls for a webhook configuration or an APIService."""
    holders = [mapping(each, "clientConfig") for each in mappings(body, "webhooks")] or [mapping(body, "spec")]
    return [service for holder in holders if (service := mapping(holder, "service"))]


def scale_target(autoscaler: Json) -> Resource | None:
    """None for a custom kind, which is left to the autoscaler's controller."""
    target = mapping(autoscaler, "spec", "scaleTargetRef")
    in_group = (each for each in resources.SCALABLE if each.group == group_of(target))
    return next((each for each in in_group if target.get("kind") in (each.kind, each.kind.lower())), None)


def selected_pods(body: Json, scene: Scene, field: str = "selector") -> Iterator[Judgement | None]:
    """For a kind that has a label selector of Pods in that field of its spec."""
    selector, namespace = mapping(body, "spec", field, "matchLabels"), namespace_of(body)
    if selector and not live_pods(selector, namespace, scene) and not selected_workloads(selector, namespace, scene):
        yield selects_nothing(body, selector, scene)


def needs(
    scene: Scene,
    resource: Resource,
    namespace: str | None,
    name: Any,
    lack: Callable[[Json], str | None] = lambda _: None,
) -> Judgement | None:
    """`lack` says what is wrong with the object, if it is there."""
    try:
        found = scene.cluster.get(resource, namespace, str(name))
    except UnreadableError as error:
        return unverified("NotReadable", f"it needs {resource.kind}/{name}, and {error}")
    fault = "does not exist" if found is None else "is being deleted" if is_deleting(found) else lack(found)
    return missing(f"it needs {resource.kind}/{name}, which {fault}") if fault else None


def _backend(scene: Scene, namespace: str | None, name: Any, port: Any) -> Judgement | None:
    def lack(service: Json) -> str | None:
        ports = mappings(service, "spec", "ports")
        if port is None or dig(service, "spec", "type") == "ExternalName":
            return None
        if any(port in (each.get("port"), each.get("name")) for each in ports):
            return None
        return f"has no port {port}, only {', '.join(str(each.get('port')) for each in ports) or 'none'}"

    return needs(scene, SERVICES, namespace, name, lack)


def _service(body: Json, scene: Scene) -> Iterator[Judgement | None]:
    selector, namespace = mapping(body, "spec", "selector"), namespace_of(body)
    if not selector or dig(body, "spec", "type") == "ExternalName":
        return
    pods = live_pods(selector, namespace, scene)
    templates = [] if pods else [template_of(each) for each in selected_workloads(selector, namespace, scene)]
    if not pods and not templates:
        yield selects_nothing(body, selector, scene)
        return
    yield reaches_no_port(body, pods or templates)


def _ingress(body: Json, scene: Scene) -> Iterator[Judgement | None]:
    paths = (path for rule in mappings(body, "spec", "rules") for path in mappings(rule, "http", "paths"))
    for backend in (dig(body, "spec", "defaultBackend"), *(path.get("backend") for path in paths)):
        service = mapping(backend, "service")
        port = dig(service, "port", "number") or dig(service, "port", "name")
        if service and port != _NO_BACKEND:
            yield _backend(scene, namespace_of(body), service.get("name"), port)
    name = dig(body, "spec", "ingressClassName")
    if name and not dig(body, "status", "loadBalancer", "ingress"):
        absent = needs(scene, resources.INGRESS_CLASSES, None, name)
        # Some controllers need no IngressClass, so its absence is a mistake only where classes are in use.
        if absent and absent.suppliable and any(scene.cluster.all(resources.INGRESS_CLASSES, None)):
            yield absent


def _route(body: Json, scene: Scene) -> Iterator[Judgement | None]:
    namespace = namespace_of(body)
    for backend in (each for rule in mappings(body, "spec", "rules") for each in mappings(rule, "backendRefs")):
        if not backend.get("group") and backend.get("kind", "Service") == "Service" and backend.get("weight") != 0:
            yield _backend(scene, backend.get("namespace") or namespace, backend.get("name"), backend.get("port"))
    for parent in mappings(body, "spec", "parentRefs"):
        if (parent.get("group", GATEWAY_GROUP), parent.get("kind", "Gateway")) == (GATEWAY_GROUP, "Gateway"):
            yield needs(scene, resources.GATEWAYS, parent.get("namespace") or namespace, parent.get("name"))


def _called(body: Json, scene: Scene) -> Iterator[Judgement | None]:
    for service in called_services(body):
        yield _backend(scene, service.get("namespace"), service.get("name"), service.get("port") or 443)


def _autoscaler(body: Json, scene: Scene) -> Iterator[Judgement | None]:
    target = mapping(body, "spec", "scaleTargetRef")
    if resource := scale_target(body):
        yield needs(scene, resource, namespace_of(body), target.get("name"))
    elif resources.is_built_in(group_of(target)) and str(target.get("kind")).lower() != "replicationcontroller":
        where = f"apiVersion {target['apiVersion']}" if target.get("apiVersion") else "no apiVersion"
        yield failing("MissingReference", f"its target is a {target.get('kind')} with {where}, which cannot be scaled")


def _claim(body: Json, scene: Scene) -> Iterator[Judgement | None]:
    spec = mapping(body, "spec")
    # A claim on a volume that was made by hand needs no class to exist.
    if spec.get("storageClassName") and not spec.get("volumeName"):
        absent = needs(scene, resources.STORAGE_CLASSES, None, spec["storageClassName"])
        volumes = scene.cluster.all(resources.VOLUMES, None) if absent and absent.suppliable else ()
        if not any(dig(each, "spec", "storageClassName") == spec["storageClassName"] for each in volumes):
            yield absent


def _cron_job(body: Json, scene: Scene) -> Iterator[Judgement | None]:
    if not dig(body, "spec", "suspend"):
        yield from _template(body, scene)


def _template(body: Json, scene: Scene) -> Iterator[Judgement | None]:
    for resource, name, key in dict.fromkeys(_required(template_of(body))):

        def lack(found: Json, key: str | None = key) -> str | None:
            held = (key in mapping(found, field) for field in ("data", "binaryData", "stringData"))
            return None if key is None or any(held) else f"has no key {key}"

        yield needs(scene, resource, namespace_of(body), name, lack)


def _required(template: Json) -> Iterator[tuple[Resource, str, str | None]]:
    """What a Pod cannot start without: each object, and any key of it."""
    if (account := dig(template, "spec", "serviceAccountName")) not in (None, "", "default"):
        yield resources.SERVICE_ACCOUNTS, str(account), None
    containers, volumes = containers_of(template), mappings(template, "spec", "volumes")
    mounts = (each for container in containers for each in mappings(container, "volumeMounts"))
    mounted = {str(each.get("name")) for each in mounts}
    for volume in volumes:
        if claim := dig(volume, "persistentVolumeClaim", "claimName"):
            yield resources.CLAIMS, str(claim), None
    # The kubelet leaves out a volume that no container mounts.
    volumes = [volume for volume in volumes if str(volume.get("name")) in mounted]
    sources = [
        *volumes,
        *(each for volume in volumes for each in mappings(volume, "projected", "sources")),
        *(each for container in containers for each in mappings(container, "envFrom")),
        *(mapping(each, "valueFrom") for container in containers for each in mappings(container, "env")),
    ]
    for source in sources:
        for resource, prefix in ((resources.CONFIG_MAPS, "configMap"), (resources.SECRETS, "secret")):
            use = mapping(source, prefix) or mapping(source, f"{prefix}Ref") or mapping(source, f"{prefix}KeyRef")
            if use and not use.get("optional"):
                for key in [each.get("key") for each in mappings(use, "items") or [use]]:
                    yield resource, str(use.get("name") or use.get("secretName")), key and str(key)


_CHECKS: dict[tuple[str, str], Check] = {
    ("", "Service"): _service,
    ("", "PersistentVolumeClaim"): _claim,
    ("batch", "CronJob"): _cron_job,
    ("policy", "PodDisruptionBudget"): selected_pods,
    ("autoscaling", "HorizontalPodAutoscaler"): _autoscaler,
    ("networking.k8s.io", "Ingress"): _ingress,
    ("apiregistration.k8s.io", "APIService"): _called,
    **{("admissionregistration.k8s.io", kind): _called for kind in WEBHOOKS},
    **{(GATEWAY_GROUP, kind): _route for kind in ROUTES},
}
