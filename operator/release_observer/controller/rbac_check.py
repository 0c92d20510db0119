"""The checks at start-up that turn a missing or older CRD, or a missing permission into one line."""

from collections.abc import Sequence

from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.kube import resources
from release_observer.kube.client import ApiError, Client
from release_observer.kube.discovery import installation_problem, is_served
from release_observer.kube.resources import Resource

_INSTALL_CRD = "the ReleaseObservation CRD is not installed; run `kubectl apply -f crds/`, or install the chart"
_GRANT = "grant the operator the role in deploy/operator.yaml"
_REVIEWS = "/apis/authorization.k8s.io/v1"

# (resource, subresource, verbs)
_Need = tuple[Resource, str, tuple[str, ...]]
_EVERYWHERE: list[_Need] = [
    (resources.RECORDS, "", ("get", "list", "watch", "create", "delete")),
    (resources.SETS, "", ("list", "watch", "patch", "delete")),
    *((resource, "status", ("update",)) for resource in (resources.RECORDS, resources.SETS)),
    *(
        (resource, "", ("get", "list", "watch"))
        for resource in resources.WORKLOADS.values()
        if resource not in resources.OPTIONAL
    ),
    *((resource, "", ("list", "watch")) for resource in dict.fromkeys(resources.REVISIONS.values())),
    (resources.PODS, "", ("list", "watch")),
    (resources.EVENTS, "", ("list", "watch", "create")),
]
_CLUSTER_WIDE: list[_Need] = [(resources.NAMESPACES, "", ("list", "watch")), (resources.NODES, "", ("list", "watch"))]
_NAMESPACED: list[_Need] = [(resources.NAMESPACES, "", ("get",))]


def explain_refusal(error: ExplainedError) -> str:
    """The error of a request, with its remedy."""
    if not isinstance(error, ApiError):
        return str(error)
    if error.code == 401 and error.status:
        return "the API server rejected the credentials; log in again, or check the service account's token"
    if error.code == 403:
        return f"{error.message}; {_GRANT}"
    return _INSTALL_CRD if error.code == 404 else error.message


async def check_access(client: Client, namespaces: Sequence[str]) -> None:
    try:
        if problem := await installation_problem(client):
            raise ExplainedError(problem if await is_served(client, resources.RECORDS) else _INSTALL_CRD)
        for namespace in namespaces or [""]:
            await _check_namespace(client, namespace)
    except ApiError as error:
        remedy = "; check the kubeconfig and that the cluster is up" if error.transient else ""
        raise ExplainedError(explain_refusal(error) + remedy) from error


async def _check_namespace(client: Client, namespace: str) -> None:
    """One request at a time, since a tight priority level refuses a burst."""
    rules = await _granted_rules(client, namespace) if namespace else []
    missing = []
    for resource, subresource, verbs in _EVERYWHERE + (_NAMESPACED if namespace else _CLUSTER_WIDE):
        name = "" if resource.namespaced else namespace
        plural = f"{resource.plural}/{subresource}".rstrip("/")
        attributes = {"namespace": namespace, "group": resource.group, "resource": resource.plural, "name": name}
        lacking = [
            verb
            for verb in verbs
            if not any(_grants(rule, resource.group, plural, name, verb) for rule in rules)
            and not await _is_allowed(client, {**attributes, "subresource": subresource, "verb": verb})
        ]
        if lacking:
            missing.append(f"{'/'.join(lacking)} {plural}")
    if missing:
        where = f"in namespace {namespace}" if namespace else "cluster-wide"
        narrower = "" if namespace else ", or limit it with --namespace"
        raise ExplainedError(f"missing permission {where} to {', '.join(missing)}; {_GRANT}{narrower}")


async def _granted_rules(client: Client, namespace: str) -> list[Json]:
    """One request that spares thirty. An authorizer may leave rules out, so what it lacks is still asked about."""
    review = await client.request(
        "POST", f"{_REVIEWS}/selfsubjectrulesreviews", body={"spec": {"namespace": namespace}}
    )
    return list(review["status"].get("resourceRules") or ())


def _grants(rule: Json, group: str, plural: str, name: str, verb: str) -> bool:
    wanted = {"apiGroups": group, "resources": plural, "verbs": verb}
    named = name in (rule.get("resourceNames") or [name])
    return named and all({value, "*"} & set(rule.get(field) or ()) for field, value in wanted.items())


async def _is_allowed(client: Client, attributes: Json) -> bool:
    body = {"spec": {"resourceAttributes": attributes}}
    return bool((await client.request("POST", f"{_REVIEWS}/selfsubjectaccessreviews", body=body))["status"]["allowed"])
