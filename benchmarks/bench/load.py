"""The objects that the benchmark puts in the cluster."""

import asyncio
import hashlib
import uuid

from release_observer.api.names import OBSERVE_LABEL
from release_observer.api.record import manifest
from release_observer.api.spec import Spec
from release_observer.evaluation.identity.intent import exact_intent
from release_observer.kube.client import MERGE_PATCH, ApiError
from release_observer.kube.resources import NAMESPACES, PODS, RECORDS, SETS, WORKLOADS
from release_observer.workloads.templates import project_template

DEPLOYMENTS = WORKLOADS["Deployment"]
WORKLOADS_PER_NAMESPACE = 20


async def each(jobs, at_once=8):
    limit = asyncio.Semaphore(at_once)

    async def run(job):
        async with limit:
            return await job

    return await asyncio.gather(*map(run, jobs))


def deployment(name, replicas, tag):
    """An application and a proxy, in a template of about 5 KB as the API server stores it."""
    labels = {"app": name, "app.kubernetes.io/name": name, "app.kubernetes.io/version": tag, "team": "payments"}
    annotations = {
        "checksum/config": hashlib.sha256(f"config {tag}".encode()).hexdigest(),
        "checksum/secret": hashlib.sha256(f"secret {tag}".encode()).hexdigest(),
        "prometheus.io/scrape": "true",
        "prometheus.io/port": "9090",
        "example.com/release": f"{name}-{tag}",
    }
    app = _container(name, "app", f"registry.example/payments/{name}:{tag}", settings=22, mounts=4)
    app["env"] += [
        {"name": f"SECRET_{index}", "valueFrom": {"secretKeyRef": {"name": f"{name}-secrets", "key": f"key{index}"}}}
        for index in range(6)
    ]
    app |= {
        "ports": [{"containerPort": 8080, "name": "http"}],
        "livenessProbe": {"httpGet": {"path": "/live", "port": 8080}},
        "startupProbe": {"httpGet": {"path": "/start", "port": 8080}},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    pod = {
        "containers": [app, _container(name, "proxy", "registry.example/proxy:1.31.2", settings=6, mounts=1)],
        "volumes": [{"name": f"v{index}", "configMap": {"name": f"{name}-conf{index}"}} for index in range(4)],
        "terminationGracePeriodSeconds": 1,
    }
    spec = {
        "replicas": replicas,
        # Far beyond the run, so that the controller's deadline cannot fall into the idle minute.
        "progressDeadlineSeconds": 86400,
        "selector": {"matchLabels": {"app": name}},
        "template": {"metadata": {"labels": labels, "annotations": annotations}, "spec": pod},
    }
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def _container(workload, name, image, *, settings, mounts):
    return {
        "name": name,
        "image": image,
        "env": [
            {"name": f"SETTING_NUMBER_{index}", "value": f"https://{workload}-dep{index}.internal.example:8443/v1"}
            for index in range(settings)
        ],
        "resources": {"requests": {"cpu": "1m", "memory": "1Mi"}, "limits": {"memory": "512Mi"}},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}},
        "volumeMounts": [{"name": f"v{index}", "mountPath": f"/etc/conf{index}"} for index in range(mounts)],
    }


class Load:
    def __init__(self, client):
        self.client = client
        self._record_names = {}

    async def namespace(self, name, observed=False):
        metadata = {"name": name, "labels": {OBSERVE_LABEL: str(observed).lower()}}
        await self.client.request("POST", NAMESPACES.path(), body={"metadata": metadata})
        while not await self.client.find(f"{NAMESPACES.path(name=name)}/serviceaccounts/default"):  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    async def deployments(
        self, prefix, count, replicas, tag="blue", per_namespace=WORKLOADS_PER_NAMESPACE, observed=False
    ):
        places = [(f"{prefix}-{index // per_namespace}", f"web-{index}") for index in range(count)]
        await each(self.namespace(name, observed) for name in {namespace for namespace, _ in places})
        return await each(self._deployment(namespace, name, replicas, tag) for namespace, name in places)

    async def edit(self, body, tag=None, **spec):
        if tag:
            spec["template"] = deployment(place(body)[1], 0, tag)["spec"]["template"]
        path = DEPLOYMENTS.path(*place(body))
        return await self.client.request("PATCH", path, body={"spec": spec}, content_type=MERGE_PATCH, timeout=120)

    async def record(self, deployment, **terms):
        """Pinned to that response, as `relobs apply` does it. Returns the record's UID."""
        metadata = deployment["metadata"]
        intent = exact_intent(project_template(deployment["spec"]["template"]), generation=metadata["generation"])
        spec = Spec(target={"name": metadata["name"], "uid": metadata["uid"]}, intent=intent, owner="bench", **terms)
        body = manifest(spec, name=f"{metadata['name']}-{uuid.uuid4().hex[:10]}")
        created = await self.client.request("POST", RECORDS.path(metadata["namespace"]), body=body, timeout=120)
        self._record_names[created["metadata"]["uid"]] = created["metadata"]["name"]
        return created["metadata"]["uid"]

    async def release_set(self, namespace, member_uid):
        name = self._record_names[member_uid]
        spec = {"owner": "bench", "members": [{"name": name, "uid": member_uid}]}
        body = {"apiVersion": SETS.api_version, "kind": SETS.kind, "metadata": {"name": name}, "spec": spec}
        await self.client.request("POST", SETS.path(namespace), body=body, timeout=120)

    async def unobserved_pods(self, count, model):
        """Ready Pods like `model`, ten to an owner. The controllers must be stopped, or they would delete them."""
        namespace = model["metadata"]["namespace"]

        async def create(index):
            owner = {**model["metadata"]["ownerReferences"][0], "name": f"crowd-{index // 10}-6d8f7c9b5d"}
            owner["uid"] = str(uuid.UUID(int=index // 10))
            metadata = {"name": f"{owner['name']}-{index:05}", "labels": {"app": "crowd"}, "ownerReferences": [owner]}
            pod = await self.client.request(
                "POST", PODS.path(namespace), body={"metadata": metadata, "spec": model["spec"]}
            )
            path = PODS.path(namespace, metadata["name"], "status")
            try:
                await self.client.request("PUT", path, body={**pod, "status": model["status"]})
            except ApiError as error:
                raise RuntimeError(f"something else is writing Pods: {error}") from error

        await each(create(index) for index in range(count))

    async def _deployment(self, namespace, name, replicas, tag):
        body = deployment(name, replicas, tag)
        return await self.client.request("POST", DEPLOYMENTS.path(namespace), body=body, timeout=120)


def place(body):
    return body["metadata"]["namespace"], body["metadata"]["name"]
