"""The checks at start-up that turn a missing CRD or permission into one line."""

import asyncio
from collections.abc import Sequence

from release_observer.errors import ExplainedError
from release_observer.kube import resources
from release_observer.kube.client import ApiError, Client
from release_observer.kube.resources import Resource

_INSTALL_CRD = "the ReleaseObservation CRD is not installed; run `kubectl apply -f crds/`, or install the chart"
_GRANT = "grant the operator the role in deploy/operator.yaml"
_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"

# (resource, subresource, verbs)
_Need = tuple[Resource, str, tuple[str, ...]]
_EVERYWHERE: list[_Need] = [
    (resources.RECORDS, "", ("get", "list", "watch", "create", "delete")),
    (resources.RECORDS, "status", ("update",)),
    *((resource, "", ("get", "list", "watch")) for resource in resources.WORKLOADS.values()),
    (resources.REPLICA_SETS, "", ("list", "watch")),
    (resources.CONTROLLER_REVISIONS, "", ("list", "watch")),
    (resources.PODS, "", ("list", "watch")),
    (resources.EVENTS, "", ("list", "watch", "create")),
]
_CLUSTER_WIDE: list[_Need] = [(resources.NAMESPACES, "", ("list", "watch")), (resources.NODES, "", ("list", "watch"))]
_NAMESPACED: list[_Need] = [(resources.NAMESPACES, "", ("get",))]


def explain_refusal(error: ApiError) -> str:
    if error.code == 401:
        return "the API server rejected the credentials; log in again, or check the service account's token"
    if error.code == 403:
        return f"{error.message}; {_GRANT}"
    return _INSTALL_CRD if error.code == 404 else error.message


async def check_access(client: Client, namespaces: Sequence[str]) -> None:
    try:
        served = await client.request("GET", f"/apis/{resources.RECORDS.api_version}", timeout=15)
        if not any(entry["name"] == resources.RECORDS.plural for entry in served["resources"]):
            raise ExplainedError(_INSTALL_CRD)
        for namespace in namespaces or [""]:
            await _check_namespace(client, namespace)
    except ApiError as error:
        remedy = "; check the kubeconfig and that the cluster is up" if error.transient else ""
        raise ExplainedError(explain_refusal(error) + remedy) from error


async def _check_namespace(client: Client, namespace: str) -> None:
    async def denied(resource: Resource, subresource: str, verb: str) -> bool:
        attributes = {
            "namespace": namespace,
            "group": resource.group,
            "resource": resource.plural,
            "subresource": subresource,
            "verb": verb,
            "name": "" if resource.namespaced else namespace,
        }
        review = await client.request("POST", _REVIEWS, body={"spec": {"resourceAttributes": attributes}}, timeout=15)
        return not review["status"]["allowed"]

    missing = []
    for resource, subresource, verbs in _EVERYWHERE + (_NAMESPACED if namespace else _CLUSTER_WIDE):
        answers = await asyncio.gather(*(denied(resource, subresource, verb) for verb in verbs))
        if lacking := [verb for verb, refused in zip(verbs, answers, strict=True) if refused]:
            missing.append(f"{'/'.join(lacking)} {resource.plural}{'/' + subresource if subresource else ''}")
    if missing:
        where = f"in namespace {namespace}" if namespace else "cluster-wide"
        narrower = "" if namespace else ", or limit it with --namespace"
        raise ExplainedError(f"missing permission {where} to {', '.join(missing)}; {_GRANT}{narrower}")
