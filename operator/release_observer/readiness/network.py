"""The rules for what carries traffic: Services, Ingresses, webhooks, APIServices and the Gateway API."""

from collections.abc import Callable, Iterator

from release_observer.api.objects import State
from release_observer.documents import Json, dig
from release_observer.readiness.conditions import shortfall
from release_observer.readiness.fields import (
    annotations_of,
    condition,
    is_behind,
    mapping,
    mappings,
    name_of,
    namespace_of,
    said,
    truth,
)
from release_observer.readiness.generic import generation_unseen
from release_observer.readiness.judgement import (
    STORED,
    Judgement,
    failing,
    missing,
    unverified,
    waiting,
    working,
    worst,
)
from release_observer.readiness.references import called_services
from release_observer.readiness.resources import ENDPOINT_SLICES, GATEWAY_GROUP, SERVICES
from release_observer.readiness.scene import Scene
from release_observer.readiness.selection import live_pods, selected_workloads

_ADDRESS = ("status", "loadBalancer", "ingress")
# A cloud's controller adds it before it begins.
_BALANCER_FINALIZER = "service.kubernetes.io/load-balancer-cleanup"
# The time on the conditions that the Gateway API's definitions give a new object.
_NEVER = "1970-01-01T00:00:00Z"
_NOT_YET = ("Pending", "NotReconciled", "AddressNotAssigned", "NoResources", "Waiting")


def service(body: Json, scene: Scene) -> Judgement:
    spec = mapping(body, "spec")
    address = None
    if spec.get("type") == "LoadBalancer" and not dig(body, *_ADDRESS) and not spec.get("externalIPs"):
        begun = _BALANCER_FINALIZER in (dig(body, "metadata", "finalizers") or ())
        address = _no_address(body, scene, lambda each: dig(each, "spec", "loadBalancerClass"), begun=begun)
    if not spec.get("selector") or spec.get("type") == "ExternalName":
        return address or STORED
    if address and not address.provisional:
        return address
    reach = _reach(body, scene)
    return worst([reach, address]) or reach


def ingress(body: Json, scene: Scene) -> Judgement:
    def class_of(each: Json) -> object:
        return dig(each, "spec", "ingressClassName") or annotations_of(each).get("kubernetes.io/ingress.class")

    return working("HasAddress", "it has an address") if dig(body, *_ADDRESS) else _no_address(body, scene, class_of)


def webhooks(body: Json, scene: Scene) -> Judgement:
    if not (services := called_services(body)):
        return unverified("NoSignal", "nothing shows whether its URL answers") if body.get("webhooks") else STORED
    return worst(_answers(each, scene) for each in services) or working("Ready", "its Service has a ready endpoint")


def api_service(body: Json, scene: Scene) -> Judgement:
    available = condition(body, "Available")
    if truth(available):
        return working("Ready", "Available is True")
    if available.get("reason") in ("ServiceNotFound", "ServicePortError", "EndpointsNotFound", "MissingEndpoints"):
        return missing(said(available), "NoEndpoints")
    return waiting("NotReady", said(available) if available else "the API server has not tried it yet")


def gateway(body: Json, scene: Scene) -> Judgement:
    """For a Gateway and a GatewayClass."""
    conditions = [each for each in mappings(body, "status", "conditions") if each.get("lastTransitionTime") != _NEVER]
    if not conditions:
        return waiting("NoStatus", "no controller has taken it up", briefly=True)
    awaited = "Programmed" if body["kind"] == "Gateway" and not condition(body, "Ready") else "Accepted"
    signals = [
        *_gateway_signals(conditions, ""),
        *(
            signal
            for listener in mappings(body, "status", "listeners")
            for signal in _gateway_signals(mappings(listener, "conditions"), f"listener {listener.get('name')}: ")
        ),
    ]
    if not truth(condition(body, awaited)):
        signals.append(waiting("NotReady", f"it is not {awaited} yet"))
    return generation_unseen(body) or worst(signals) or working("Ready", f"{awaited} is True")


def route(body: Json, scene: Scene) -> Judgement:
    """Controllers leave behind the entries of parents that it no longer names, and of their own predecessors."""
    entries = [each for each in mappings(body, "status", "parents") if mappings(each, "conditions")]
    named = {_parent(each, body) for each in mappings(body, "spec", "parentRefs")}
    signals = []
    for parent in sorted(named or {_parent(mapping(each, "parentRef"), body) for each in entries}):
        own = [mappings(each, "conditions") for each in entries if _parent(mapping(each, "parentRef"), body) == parent]
        current = [each for each in own if not all(is_behind(condition, body) for condition in each)]
        where = f"{parent[1]}/{parent[3]}"
        if not own:
            signals.append(waiting("NoStatus", f"{where} has not answered it", briefly=True))
        elif not current:
            signals.append(waiting("GenerationNotSeen", f"{where} has not seen this generation"))
        signals += [signal for conditions in current for signal in _gateway_signals(conditions, f"{where}: ")]
    if not entries and not named:
        return waiting("NoStatus", "no parent has answered it", briefly=True)
    return worst(signals) or working("Ready", "its parents have accepted it")


def _reach(body: Json, scene: Scene) -> Judgement:
    selector, namespace = mapping(body, "spec", "selector"), namespace_of(body)
    pods = {name_of(pod) for pod in live_pods(selector, namespace, scene)}
    # The slices may be behind a change of the selector.
    if ready := pods & _ready_endpoints(namespace, name_of(body), scene):
        return working("Ready", f"it reaches {len(ready)} of {len(pods)} Pods")
    workloads = selected_workloads(selector, namespace, scene)
    if workloads and all(map(scene.skips, workloads)):
        return unverified(
            "NoEndpoints", f"it leads to {workloads[0]['kind']}/{name_of(workloads[0])}, which is left out"
        )
    if pods and not (workloads and all(each["kind"] in ("Job", "CronJob") for each in workloads)):
        return waiting("NoEndpoints", "none of the Pods that it selects is ready")
    # A workload of the release answers for its own Pods.
    return unverified("NoPods", "the workload that it selects has no Pod that serves")


def _ready_endpoints(namespace: str | None, service: str, scene: Scene) -> set[str]:
    """The names of their Pods."""
    slices = scene.cluster.all(ENDPOINT_SLICES, namespace).labelled({"kubernetes.io/service-name": service})
    endpoints = (endpoint for each in slices for endpoint in mappings(each, "endpoints"))
    return {str(dig(each, "targetRef", "name")) for each in endpoints if dig(each, "conditions", "ready") is not False}


def _answers(called: Json, scene: Scene) -> Judgement | None:
    namespace, name = called.get("namespace"), str(called.get("name"))
    if dig(found := scene.cluster.get(SERVICES, namespace, name), "spec", "type") == "ExternalName":
        return unverified("NoSignal", f"nothing shows whether Service/{name} answers")
    if _ready_endpoints(namespace, name, scene):
        return None
    if found and (selector := mapping(found, "spec", "selector")) and live_pods(selector, namespace, scene):
        reach = _reach(found, scene)
        return reach._replace(message=f"it calls Service/{name}, and {reach.message}")
    return missing(f"it calls Service/{name}, which has no ready endpoint", "NoEndpoints")


def _no_address(body: Json, scene: Scene, class_of: Callable[[Json], object], *, begun: bool = False) -> Judgement:
    def served() -> list[object]:
        return [class_of(each) for each in scene.cluster.peers(body) if dig(each, *_ADDRESS)]

    if begun or class_of(body) in scene.cluster.once(("served", body["kind"]), served):
        return waiting("NoAddress", "it has no address yet")
    return waiting("NoAddress", "it has no address, and nothing shows that a controller gives any", briefly=True)


def _gateway_signals(conditions: list[Json], where: str) -> Iterator[Judgement]:
    for each in conditions:
        kind, holds = each.get("type"), truth(each)
        if kind in ("Conflicted", "PartiallyInvalid") and holds:
            yield failing(str(kind), where + said(each))
        elif kind == "ResolvedRefs" and holds is False:
            yield missing(where + said(each))
        elif kind in ("Accepted", "Programmed", "Ready", "ResolvedRefs") and not holds:
            refused = kind == "Accepted" and holds is False and each.get("reason") not in _NOT_YET
            signal = failing("NotAccepted", said(each)) if refused else shortfall(each)
            # A listener is invalid until its certificate has been issued.
            yield signal._replace(message=where + signal.message, suppliable=signal.state == State.FAILING)


def _parent(reference: Json, body: Json) -> tuple[str, str, str, str]:
    group, kind = reference.get("group", GATEWAY_GROUP), reference.get("kind") or "Gateway"
    return str(group), str(kind), str(reference.get("namespace") or namespace_of(body)), str(reference.get("name"))
