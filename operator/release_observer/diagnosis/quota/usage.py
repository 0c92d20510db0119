"""What Pods and volume claims count for in a ResourceQuota."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from release_observer.documents import Json
from release_observer.workloads.quantities import parse_quantity
from release_observer.workloads.templates import containers_of

Usage = dict[str, Decimal]

# For these, a quota may also name the request without its prefix.
_BARE_NAMES = ("cpu", "memory", "ephemeral-storage", "hugepages-")


def total(usages: Iterable[Usage]) -> Usage:
    sums: Usage = defaultdict(Decimal)
    for usage in usages:
        for name, amount in usage.items():
            sums[name] += amount
    return dict(sums)


def pod_usage(spec: Json) -> Usage:
    usage = {"pods": Decimal(1), "count/pods": Decimal(1)}
    for side in ("requests", "limits"):
        for name, amount in _effective(spec, side).items():
            usage[f"{side}.{name}"] = amount
            if side == "requests" and name.startswith(_BARE_NAMES):
                usage[name] = amount
    return usage


def claim_usage(claim: Json) -> Usage:
    usage = {
        "persistentvolumeclaims": Decimal(1),
        "requests.storage": _amounts(claim["spec"], "requests").get("storage", Decimal(0)),
    }
    if storage_class := claim["spec"].get("storageClassName"):
        usage |= {f"{storage_class}.storageclass.storage.k8s.io/{name}": amount for name, amount in usage.items()}
    return usage | {"count/persistentvolumeclaims": Decimal(1)}


def with_defaults(spec: Json, limit_ranges: Sequence[Json]) -> Json:
    """The Pod spec as the server would complete it: requests from limits, then both from LimitRanges."""
    ranges = [
        entry for each in limit_ranges for entry in each["spec"].get("limits") or () if entry["type"] == "Container"
    ]

    def completed(container: Json) -> Json:
        given = container.get("resources") or {}
        limits = given.get("limits") or {}
        requests = limits | (given.get("requests") or {})
        for entry in ranges:
            limits, requests = (entry.get("default") or {}) | limits, (entry.get("defaultRequest") or {}) | requests
        return container | {"resources": {"limits": limits, "requests": requests}}

    return spec | {field: list(map(completed, spec.get(field) or ())) for field in ("containers", "initContainers")}


def is_in_scope(quota: Json, spec: Json) -> bool:
    selectors = (quota["spec"].get("scopeSelector") or {}).get("matchExpressions") or []
    scopes = [{"scopeName": name, "operator": "Exists"} for name in quota["spec"].get("scopes") or ()]
    return all(_matches(selector, spec) for selector in (*scopes, *selectors))


def _matches(selector: Json, spec: Json) -> bool:
    scope: str = selector["scopeName"]
    if scope == "PriorityClass":
        name, listed = spec.get("priorityClassName"), spec.get("priorityClassName") in selector.get("values", ())
        return {"In": listed, "NotIn": not listed, "Exists": bool(name), "DoesNotExist": not name}[selector["operator"]]
    asks = (_amounts(holder, side) for holder in (spec, *containers_of(spec)) for side in ("requests", "limits"))
    facts = {
        "Terminating": spec.get("activeDeadlineSeconds") is not None,
        "BestEffort": not any(amounts.get("cpu") or amounts.get("memory") for amounts in asks),
        "CrossNamespacePodAffinity": _names_namespaces(spec.get("affinity")),
    }
    return facts.get(scope.removeprefix("Not"), False) != scope.startswith("Not")


def _names_namespaces(value: Any) -> bool:
    if isinstance(value, dict):
        return bool(value.get("namespaces")) or "namespaceSelector" in value or _names_namespaces(list(value.values()))
    return isinstance(value, list) and any(map(_names_namespaces, value))


def _effective(spec: Json, side: str) -> Usage:
    """The larger of all that runs together and of each init container with the sidecars started before it."""
    sidecars: Usage = {}
    stages = []
    for container in spec.get("initContainers") or ():
        stages.append(total([sidecars, _amounts(container, side)]))
        if container.get("restartPolicy") == "Always":
            sidecars = stages[-1]
    stages.append(total([sidecars, *(_amounts(container, side) for container in spec.get("containers") or ())]))
    peak = {name: max(stage.get(name, Decimal(0)) for stage in stages) for stage in stages for name in stage}
    peak |= _amounts(spec, side)
    overhead = {name: parse_quantity(str(amount)) for name, amount in (spec.get("overhead") or {}).items()}
    return total([peak, {name: amount for name, amount in overhead.items() if side == "requests" or name in peak}])


def _amounts(holder: Json, side: str) -> Usage:
    given = (holder.get("resources") or {}).get(side) or {}
    return {name: parse_quantity(str(amount)) for name, amount in given.items()}
