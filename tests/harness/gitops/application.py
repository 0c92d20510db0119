"""What the tests ask of an application, whichever tool deploys it."""

from typing import NamedTuple

import yaml

from tests.harness.cluster import ROOT
from tests.harness.namespace import merged
from tests.harness.waiting import eventually

EXAMPLES = ROOT / "examples"
_SYNC_SECONDS = 150


class SyncResult(NamedTuple):
    """How a sync ended, in the tool's own status."""

    passed: bool
    message: str


def example(path, overrides=None):
    return merged(yaml.safe_load((EXAMPLES / path).read_text()), overrides or {})


class Application:
    """A repository and the tool's objects that deploy it to one namespace. Each tool has a subclass."""

    # Where manifests go in the repository, and the labels that the tool's gate selects.
    folder = "app"
    labels = None
    # Whether the tool's status repeats the gate's message.
    shows_messages = False

    def __init__(self, ns, git_server):
        self.ns, self.api, self.name = ns, ns.api, ns.name
        self.repository = git_server.repository(ns.name)
        self.commit = None

    def push(self, files):
        """Commits manifests by name, and starts a sync."""
        self.commit = self.repository.commit({f"{self.folder}/{name}.yaml": body for name, body in files.items()})
        self.sync()

    def release(self, files):
        self.push(files)
        return self.result()

    def result(self):
        """Waits for the end of the last sync that was started."""
        return eventually(self.outcome, f"{type(self).__name__} to finish its sync", timeout=_SYNC_SECONDS)

    def workload(self, image, name="web", **overrides):
        body = self.ns.manifest("Deployment", name, image, 1, **overrides)
        return merged(body, {"metadata": {"labels": self.labels}})

    def job(self, name, image):
        pod = {"restartPolicy": "Never", "containers": [{"name": "app", "image": self.ns.image(image)}]}
        spec = {"backoffLimit": 0, "template": {"spec": pod}}
        body = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}
        return merged(body, {"metadata": {"labels": self.labels}})

    def gate(self, **spec):
        """The tool's example gate, with further fields."""
        raise NotImplementedError

    def sync(self):
        """Starts a sync of the last commit, even if it has been synced before."""
        raise NotImplementedError

    def outcome(self):
        """The SyncResult of that sync. Until there is one, it fails an assertion."""
        raise NotImplementedError

    def close(self):
        raise NotImplementedError
