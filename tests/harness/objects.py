"""Manifests of objects that are not workloads, and a custom kind whose controller the test plays."""

from tests.harness.waiting import eventually

GROUP = "objects.relobs.test"


def manifest(api_version, kind, name, labels=None, annotations=None, **fields):
    metadata = {"name": name, "labels": labels or {}, "annotations": annotations or {}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def service(name, app=None, **more):
    spec = {"clusterIP": "None", "selector": {"app": app or name}, "ports": [{"name": "http", "port": 80}]}
    return manifest("v1", "Service", name, spec=spec, **more)


def ingress(name, backend, port=80, **more):
    spec = {"defaultBackend": {"service": {"name": backend, "port": {"number": port}}}}
    return manifest("networking.k8s.io/v1", "Ingress", name, spec=spec, **more)


def autoscaler(name, target, **more):
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": target}, "maxReplicas": 3}
    return manifest("autoscaling/v2", "HorizontalPodAutoscaler", name, spec=spec, **more)


def budget(name, app=None, **more):
    spec = {"minAvailable": "100%", "selector": {"matchLabels": {"app": app or name}}}
    return manifest("policy/v1", "PodDisruptionBudget", name, spec=spec, **more)


def claim(name, storage_class, **more):
    size = {"requests": {"storage": "1Gi"}}
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": storage_class, "resources": size}
    return manifest("v1", "PersistentVolumeClaim", name, spec=spec, **more)


def cron_job(name, image, container=None, volumes=(), **more):
    containers = [{"name": "app", "image": image, **(container or {})}]
    pod = {"restartPolicy": "Never", "containers": containers, "volumes": list(volumes)}
    spec = {"schedule": "0 0 29 2 *", "jobTemplate": {"spec": {"template": {"spec": pod}}}}
    return manifest("batch/v1", "CronJob", name, spec=spec, **more)


def custom(kind, name, spec=None, **more):
    return manifest(f"{GROUP}/v1", kind, name, spec=spec or {}, **more)


def define(cluster, kind, *, viewable=False, annotations=None):
    """`viewable` adds the kind to the role view, as its maker would, which lets the operator read it."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
    spec = {"group": GROUP, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version]}
    definition = "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{GROUP}"
    cluster.api.apply(manifest(*definition, annotations=annotations, spec=spec))
    eventually(lambda: cluster.api.answers(f"/apis/{GROUP}/v1/{plural}"), f"{plural} to be served")
    if viewable:
        rules = [{"apiGroups": [GROUP], "resources": [plural], "verbs": ["get", "list", "watch"]}]
        labels = {"rbac.authorization.k8s.io/aggregate-to-view": "true"}
        cluster.api.apply(manifest("rbac.authorization.k8s.io/v1", "ClusterRole", plural, labels, rules=rules))
        question = ("auth", "can-i", "list", f"{plural}.{GROUP}", "--kubeconfig", str(cluster.operator_kubeconfig))
        eventually(lambda: cluster.kubectl(*question, check=False).returncode == 0, "the operator's new right")


def answer(ns, kind, name, ready, reason="Reconciled", *, observes=True):
    """Writes the status that its controller would."""
    body = ns.get(kind, name)
    status = {"conditions": [{"type": "Ready", "status": str(ready), "reason": reason}]}
    body["status"] = status | ({"observedGeneration": body["metadata"]["generation"]} if observes else {})
    ns.cluster.api.replace(body, "status")


def states(status):
    return {f"{each['kind']}/{each['name']}": (each["state"], each["reason"]) for each in status.get("objects", ())}
