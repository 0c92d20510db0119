"""A resource that stands in for Argo's Rollout, with no schema and no controller."""

from contextlib import contextmanager

from tests.harness.commands import core
from tests.harness.waiting import eventually

API_VERSION = "argoproj.io/v1alpha1"


@contextmanager
def rollout_definition(cluster):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1alpha1", "served": True, "storage": True, "schema": schema}
    names = {"plural": "rollouts", "kind": "Rollout"}
    spec = {"group": "argoproj.io", "scope": "Namespaced", "names": names, "versions": [version]}
    name = "rollouts.argoproj.io"
    cluster.api.create(core("CustomResourceDefinition", name, apiVersion="apiextensions.k8s.io/v1", spec=spec))
    try:
        eventually(lambda: cluster.kubectl("get", "--raw", f"/apis/{API_VERSION}", check=False).returncode == 0)
        yield
    finally:
        cluster.kubectl("delete", "crd", name)
