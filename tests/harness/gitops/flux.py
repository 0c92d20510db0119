"""The real Flux controllers, and applications that a Kustomization or a HelmRelease deploys."""

import textwrap
import uuid

import yaml

from release_observer.sandbox.processes import reserve_port
from release_observer.workloads.objects import find_condition
from tests.harness.gitops import programs
from tests.harness.gitops.application import EXAMPLES, Application, SyncResult, example
from tests.harness.namespace import merged
from tests.harness.waiting import eventually

NAMESPACE = "flux-system"
_CONTROLLERS = ("source-controller", "kustomize-controller", "helm-controller")
_REQUESTED = "reconcile.fluxcd.io/requestedAt"


def start_flux(cluster):
    programs.install(cluster, "flux", _CONTROLLERS)
    cluster.kubectl("create", "namespace", NAMESPACE)
    storage = f"127.0.0.1:{reserve_port()}"
    (cluster.directory / "artifacts").mkdir()
    serving = (f"--storage-addr={storage}", f"--storage-adv-addr={storage}", "--storage-path=artifacts")
    for name in _CONTROLLERS:
        listeners = ("--metrics-addr=0", f"--health-addr=127.0.0.1:{reserve_port()}")
        flags = serving if name == "source-controller" else ("--requeue-dependency=1s",)
        programs.start(cluster, name, name, *listeners, *flags, env={"RUNTIME_NAMESPACE": NAMESPACE})


class _FluxApplication(Application):
    kind = None

    def __init__(self, ns, git_server):
        super().__init__(ns, git_server)
        # Merged into the spec of the Kustomization or HelmRelease.
        self.spec = {}
        self._request, self._synced, self._repeats = "first", None, False

    def sync(self):
        self._repeats, self._synced = self._synced == self.commit, self.commit
        source = {"url": self.repository.url, "ref": {"branch": "main"}, "interval": "1h"}
        self._apply({"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "GitRepository", "spec": source}, self.commit)
        eventually(lambda: self.commit in str(self.status("GitRepository").get("artifact")), "Flux to fetch the commit")
        # Flux acts on a new commit by itself. A request on top of that would be a second reconciliation.
        self._request = uuid.uuid4().hex if self._repeats else self._request
        self._apply(merged(self._manifest(), {"spec": self.spec}), self._request)

    def status(self, kind=None):
        return self.api.get(kind or self.kind, self.name, NAMESPACE).get("status", {})

    def close(self):
        for kind in (self.kind, "GitRepository"):
            self.api.delete(kind, self.name, NAMESPACE)

    def _ready(self, status):
        ready = find_condition({"status": status}, "Ready") or {}
        assert status.get("lastHandledReconcileAt") == self._request, status
        assert ready.get("status") in ("True", "False"), status
        return SyncResult(ready["status"] == "True", ready["message"])

    def _apply(self, body, request):
        annotations = dict.fromkeys((_REQUESTED, *body.get("metadata", {}).get("annotations", ())), request)
        self.api.apply(body | {"metadata": {"name": self.name, "namespace": NAMESPACE, "annotations": annotations}})


class Kustomization(_FluxApplication):
    kind = "Kustomization"

    def gate(self, **spec):
        selector = {"matchLabels": {"kustomize.toolkit.fluxcd.io/name": self.name}}
        return example("flux/gate.yaml", {"spec": {"selector": selector, **spec}})

    def outcome(self):
        status = self.status()
        assert self.commit in status.get("lastAttemptedRevision", ""), status
        return self._ready(status)

    def _manifest(self):
        here = {"sourceRef": {"name": self.name}, "path": self.folder, "targetNamespace": self.ns.name}
        return example("flux/sync.yaml", {"spec": here | {"timeout": "45s", "retryInterval": "1h"}})


class HelmRelease(_FluxApplication):
    kind, folder = "HelmRelease", "chart/templates"

    def __init__(self, ns, git_server):
        super().__init__(ns, git_server)
        self.labels = {"app.kubernetes.io/instance": "shop"}
        self.repository.commit({"chart/Chart.yaml": {"apiVersion": "v2", "name": "shop", "version": "1.0.0"}})
        self._releases = 0

    def gate(self, **spec):
        fields = textwrap.indent(yaml.safe_dump(spec), "  ") if spec else ""
        return (EXAMPLES / "helm/gate.yaml").read_text().replace("  timeoutSeconds:", f"{fields}  timeoutSeconds:")

    def sync(self):
        """An unchanged HelmRelease is upgraded again only by force."""
        status = (self.api.find(self.kind, self.name, NAMESPACE) or {}).get("status", {})
        self._releases = max((entry["version"] for entry in status.get("history", ())), default=0)
        super().sync()

    def outcome(self):
        status = self.status()
        assert any(entry["version"] > self._releases for entry in status.get("history", ())), status
        assert self.commit[:12] in status["history"][0]["chartVersion"], status
        return self._ready(status)

    def _manifest(self):
        source = {"kind": "GitRepository", "name": self.name}
        spec = {
            "chart": {"spec": {"chart": "chart", "sourceRef": source, "reconcileStrategy": "Revision"}},
            "releaseName": "shop",
            "targetNamespace": self.ns.name,
            "storageNamespace": self.ns.name,
            "interval": "1h",
            "timeout": "45s",
        }
        metadata = {"annotations": ["reconcile.fluxcd.io/forceAt"] if self._repeats else []}
        return {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": self.kind, "metadata": metadata, "spec": spec}
