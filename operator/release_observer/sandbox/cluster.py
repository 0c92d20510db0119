"""A whole sandbox: the control plane, the CRD and simulated nodes."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from release_observer.api.crd import custom_resource_definition, release_set_definition
from release_observer.documents import Json
from release_observer.kube.client import ApiError
from release_observer.kube.resources import RECORDS, SETS
from release_observer.sandbox.api import Api
from release_observer.sandbox.control_plane import ControlPlane
from release_observer.sandbox.node.controls import SIMULATED_LABEL, SKEW
from release_observer.sandbox.processes import ProcessGroup
from release_observer.sandbox.programs import program, require_supported_platform, sandbox_dependency
from release_observer.workloads.objects import find_condition


class Sandbox:
    """A local cluster, used as `with Sandbox() as sandbox`. Only the cached programs are left afterwards."""

    def __init__(
        self,
        *,
        version: str | None = None,
        nodes: int = 3,
        crd: bool = True,
        apiserver_flags: Sequence[str] = (),
        address: str = "127.0.0.1",
    ) -> None:
        require_supported_platform()
        sandbox_dependency("rattler")
        self._node_count = nodes
        self._with_crd = crd
        self.group = ProcessGroup()
        try:
            self.plane = ControlPlane(self.group, version=version, apiserver_flags=apiserver_flags, address=address)
            self.kubectl = program("kubectl", self.plane.version)
        except BaseException:
            self.group.close()
            raise
        self.kubeconfig = self.plane.kubeconfig
        self.simulator = self.group.add(
            "simulated-nodes", [sys.executable, "-P", "-m", "release_observer.sandbox.node", self.kubeconfig]
        )

    @property
    def api(self) -> Api:
        return self.plane.api

    @property
    def environment(self) -> dict[str, str]:
        return kubectl_environment(self.kubeconfig)

    @property
    def description(self) -> str:
        return (
            f"Kubernetes {self.plane.version} is running: real etcd, API server, controller manager and scheduler.\n"
            "Only the nodes are simulated: they report Pod statuses and run no containers."
        )

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException:
            self.group.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.group.close()

    def add_node(self, name: str, labels: dict[str, str] | None = None) -> None:
        self.simulator.start()
        metadata = {"name": name, "labels": {SIMULATED_LABEL: "true", **(labels or {})}}
        self.api.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata})
        self.simulator.wait_until(lambda: node_is_ready(self.api.get("Node", name)))

    def skew_clock(self, node: str, seconds: int) -> None:
        """Set the node's clock ahead, or with a negative number behind. 0 puts it right."""
        self.api.patch("Node", node, {"metadata": {"annotations": {SKEW: str(seconds)}}})

    def evict(self, namespace: str, pod: str) -> None:
        """Evict a Pod, if it exists, through the Eviction API, which gives it the condition DisruptionTarget."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        try:
            self.api.request("POST", self.api.path("Pod", pod, namespace, "eviction"), eviction)
        except ApiError as error:
            if error.code != 404:
                raise

    def drain(self, node: str) -> None:
        """Cordon the node and evict its Pods, as `kubectl drain --ignore-daemonsets` does, without waiting."""
        self.api.patch("Node", node, {"spec": {"unschedulable": True}})
        for pod in self.api.items("Pod", fields=f"spec.nodeName={node}"):
            metadata = pod["metadata"]
            if all(owner["kind"] != "DaemonSet" for owner in metadata.get("ownerReferences", ())):
                self.evict(metadata["namespace"], metadata["name"])

    def uncordon(self, node: str) -> None:
        self.api.patch("Node", node, {"spec": {"unschedulable": None}})

    def _start(self) -> None:
        self.plane.start_api()
        if self._node_count:
            self.simulator.start()
        # First, or the garbage collector and quotas would not know the kinds for half a minute.
        if self._with_crd:
            self.api.apply(custom_resource_definition())
            self.api.apply(release_set_definition())
            self.plane.apiserver.wait_until(lambda: self.api.answers(RECORDS.path()) and self.api.answers(SETS.path()))
        self.plane.start_controllers()
        for number in range(1, self._node_count + 1):
            self.add_node(f"node-{number}")


def kubectl_environment(kubeconfig: Path) -> dict[str, str]:
    """Points kubectl and relobs at that cluster, and keeps kubectl out of the user's home."""
    return {"KUBECONFIG": str(kubeconfig), "KUBECACHEDIR": str(kubeconfig.parent / "kubectl-cache"), "KUBERC": "off"}


def node_is_ready(node: Json) -> bool:
    tainted = any(taint["key"].startswith("node.kubernetes.io/") for taint in node["spec"].get("taints", ()))
    return not tainted and (find_condition(node, "Ready") or {}).get("status") == "True"
