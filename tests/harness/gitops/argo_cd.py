"""The real Argo CD repo server and application controller, and the applications that they deploy."""

import os
import uuid

from release_observer.sandbox.processes import reserve_port
from release_observer.sandbox.programs import program
from tests.harness.gitops import programs
from tests.harness.gitops.application import Application, SyncResult, example
from tests.harness.namespace import merged

NAMESPACE = "argocd"
USER = "release-manager"
SYNC_TIMEOUT_SECONDS = 75


def start_argo_cd(cluster):
    programs.install(cluster, "argocd", ("argocd", "git-verify-wrapper.sh", "redis-server"))
    cluster.kubectl("create", "namespace", NAMESPACE)
    labelled = {"metadata": {"labels": {"app.kubernetes.io/part-of": "argocd"}}}
    everywhere = {"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]}
    for body in (
        example("argocd/argocd-cm.yaml", labelled),
        merged({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "argocd-secret"}}, labelled)
        | {"stringData": {"server.secretkey": uuid.uuid4().hex}},
        {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "AppProject",
            "metadata": {"name": "default"},
            "spec": everywhere,
        },
    ):
        cluster.api.apply(body, NAMESPACE)
    redis, repo_server = reserve_port(), reserve_port()
    programs.start(cluster, "redis", "redis-server", "--bind", "127.0.0.1", "--port", str(redis), "--save", "")
    shared = (f"--redis=127.0.0.1:{redis}",)
    env = {
        "PATH": f"{program('helm').parent}{os.pathsep}{os.environ['PATH']}",
        "ARGOCD_FAKE_IN_CLUSTER": "true",
        "ARGOCD_GPG_ENABLED": "false",
        "ARGOCD_PLUGINSOCKFILEPATH": str(cluster.directory),
    }
    parts = {
        "argocd-repo-server": (f"--port={repo_server}", "--disable-tls", "--client-ca-path="),
        "argocd-application-controller": (
            f"--repo-server=127.0.0.1:{repo_server}",
            "--repo-server-plaintext",
            f"--namespace={NAMESPACE}",
            f"--sync-timeout={SYNC_TIMEOUT_SECONDS}",
        ),
    }
    for name, flags in parts.items():
        metrics = f"--metrics-port={reserve_port()}"
        programs.start(cluster, name, "argocd", *shared, metrics, *flags, env=env | {"ARGOCD_BINARY_NAME": name})


class ArgoApplication(Application):
    shows_messages = True

    def __init__(self, ns, git_server):
        super().__init__(ns, git_server)
        self.labels = example("argocd/gate.yaml")["spec"]["selector"]["matchLabels"]
        # Merged into the Application's spec, and into each operation.
        self.spec, self.operation = {}, {}
        self._request = None

    def gate(self, **spec):
        return example("argocd/gate.yaml", {"spec": spec})

    def sync(self):
        here = {
            "source": {
                "repoURL": self.repository.url,
                "path": self.folder,
                "helm": None,
                "targetRevision": self.commit,
            },
            "destination": {"namespace": self.ns.name},
            "syncPolicy": None,
        }
        self._request = {"name": "request", "value": uuid.uuid4().hex}
        operation = {
            "sync": {"revision": self.commit, "prune": True},
            "initiatedBy": {"username": USER},
            "info": [self._request],
        }
        body = example("argocd/application.yaml", {"metadata": {"name": self.name}, "spec": here})
        # As Argo CD's API server does. Otherwise the last sync's results would pass for this one's.
        if self.api.find("Application", self.name, NAMESPACE):
            self.api.patch("Application", self.name, {"status": {"operationState": None}}, NAMESPACE)
        self.api.apply(merged(body, {"spec": self.spec, "operation": merged(operation, self.operation)}))

    def state(self):
        return self.api.get("Application", self.name, NAMESPACE).get("status", {}).get("operationState", {})

    def outcome(self):
        state = self.state()
        assert self._request in state.get("operation", {}).get("info", ()), state
        assert state["phase"] in ("Succeeded", "Failed", "Error"), state
        hooks = [entry.get("message", "") for entry in state.get("syncResult", {}).get("resources", ())]
        return SyncResult(state["phase"] == "Succeeded", " ".join([state.get("message", ""), *hooks]))

    def close(self):
        self.api.delete("Application", self.name, NAMESPACE)
