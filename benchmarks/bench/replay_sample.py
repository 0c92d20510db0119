"""The objects that the replay copies, as a real control plane stored them."""

from benchmarks.bench.load import deployment
from benchmarks.bench.start import LISTED
from release_observer.api import names
from release_observer.kube.resources import RECORDS, SETS
from release_observer.readiness import resources
from tests.harness import objects
from tests.harness.cluster import simulated_cluster
from tests.harness.waiting import eventually

# What each copy replaces: the workload's name and its namespace's.
NAME, NAMESPACE = "checkout", "sample00"
# An open set has the first two of each of its namespace's twenty workloads, and ten of the others.
OF_EACH_WORKLOAD = (resources.SERVICES, resources.BUDGETS)
OF_A_NAMESPACE = (
    resources.CLAIMS,
    resources.INGRESSES,
    resources.AUTOSCALERS,
    resources.SERVICE_ACCOUNTS,
    resources.CONFIG_MAPS,
)
_RELEASES = 20
_GROUPS = ("apps/v1", "batch/v1", "apiextensions.k8s.io/v1", names.API_VERSION)
_KEPT = (*LISTED, *OF_EACH_WORKLOAD, *OF_A_NAMESPACE, resources.ENDPOINT_SLICES)


def take_sample():
    """Every object of one workload with automatic records, whose last release is still watched."""
    settings = {"labels": {names.OBSERVE_LABEL: "true"}, "annotations": {names.WATCH_ANNOTATION: str(365 * 86400)}}
    with simulated_cluster() as cluster, cluster.new_operator(), cluster.namespace(NAMESPACE, **settings) as ns:

        def succeeded():
            records = sorted(ns.records(), key=lambda record: record["spec"]["intent"]["generation"])
            return [record for record in records if record["status"].get("phase") == "Succeeded"]

        for number in range(1, _RELEASES + 1):
            ns.apply(deployment(NAME, 2, f"v{number}"))
            eventually(lambda: len(succeeded()) == number, f"release {number}")  # noqa: B023
        members = [{key: succeeded()[-1]["metadata"][key] for key in ("name", "uid")}]
        ns.create(objects.manifest(names.API_VERSION, SETS.kind, NAME, spec={"owner": "bench", "members": members}))
        eventually(lambda: ns.get(SETS.kind, NAME)["status"].get("phase") == "Succeeded", "the set")
        eventually(lambda: len(ns.pods()) == 2, "the old Pods to go")
        storage_class = _add_objects(cluster, ns)
        found = {each.plural: cluster.api.items(each.kind, NAMESPACE) for each in _KEPT if each.namespaced}
        found |= {RECORDS.plural: succeeded(), resources.STORAGE_CLASSES.plural: [storage_class]}
        found |= {"namespaces": [cluster.api.get("Namespace", NAMESPACE)]}
        paths = ("/api", "/api/v1", "/apis", *(f"/apis/{group}" for group in _GROUPS))
        return {"objects": found, "discovery": {path: cluster.api.request("GET", path) for path in paths}}


def _add_objects(cluster, ns):
    """Returns the claim's class. It makes no volume, which keeps a set of these objects open."""
    cluster.api.apply(objects.manifest("storage.k8s.io/v1", "StorageClass", "slow", provisioner="example.com/slow"))
    for body in (
        *(objects.service(NAME), objects.budget(NAME), objects.claim(NAME, "slow")),
        *(objects.ingress(NAME, NAME), objects.autoscaler(NAME, NAME)),
        *(objects.manifest("v1", "ConfigMap", f"settings-{number}") for number in range(6)),
    ):
        ns.create(body)
    eventually(lambda: ns.get("PodDisruptionBudget", NAME)["status"].get("expectedPods"), "the budget's status")
    eventually(lambda: any(each["endpoints"] for each in cluster.api.items("EndpointSlice", NAMESPACE)), "endpoints")
    return cluster.api.get("StorageClass", "slow")
