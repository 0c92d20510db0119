"""One test's namespace, with its workloads and records."""

import uuid
from contextlib import contextmanager

import pytest
import yaml

from release_observer.api.names import SETTLE_ANNOTATION
from release_observer.api.phases import FINAL_PHASES
from release_observer.kube.resources import RECORDS, WORKLOADS
from release_observer.sandbox.node import controls
from release_observer.workloads.templates import template_digest
from tests.harness.waiting import TIMEOUT, eventually
from tests.invariants import check_status

RECORD = RECORDS.kind


def merged(base, overrides):
    """As a JSON merge patch: dicts merge, None removes, and anything else replaces."""
    if not isinstance(overrides, dict):
        return overrides
    result = dict(base) if isinstance(base, dict) else {}
    for key, value in overrides.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value)
    return result


def is_rolled_out(workload):
    spec, status = workload["spec"], workload.get("status", {})
    if workload["kind"] == "DaemonSet":
        desired = status.get("desiredNumberScheduled", 0)
        counts = ("currentNumberScheduled", "updatedNumberScheduled", "numberAvailable")
    else:
        desired, counts = spec["replicas"], ("replicas", "updatedReplicas", "availableReplicas")
    observed = status.get("observedGeneration") == workload["metadata"]["generation"]
    return observed and all(status.get(count, 0) == desired for count in counts)


class Namespace:
    """Methods that take a `workload` accept its name or its JSON. Those that write return the server's response."""

    def __init__(self, cluster, name):
        self.cluster = cluster
        self.api = cluster.api
        self.name = name
        self.image = cluster.image
        self._kinds = {}
        self._settle = {"settleSeconds": 0}
        self._patterns = {controls.HEAL: set(), controls.HOLD: set(), controls.LINGER: set()}

    def __str__(self):
        return self.name

    def open(self, labels=None, annotations=None):
        annotations = merged({SETTLE_ANNOTATION: "0"}, annotations or {})
        metadata = {"name": self.name, "labels": labels, "annotations": annotations}
        self.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
        eventually(lambda: self.find("ServiceAccount", "default"), "the default ServiceAccount")

    def use_default_proof(self):
        """Records made from now on get the automatic proof. Until then they settle for 0 s, to keep tests short."""
        self.api.patch("Namespace", self.name, {"metadata": {"annotations": {SETTLE_ANNOTATION: None}}})
        self._settle = {}

    def close(self):
        self.api.delete("Namespace", self.name)
        # The namespace controller waits five seconds, in which these would keep the operator and the nodes busy.
        for kind in (RECORD, *WORKLOADS):
            self.api.delete(kind, None, self.name)

    # Any object

    def get(self, kind, name):
        return self._checked(kind, self.api.get(kind, name, self.name))

    def find(self, kind, name):
        return self._checked(kind, self.api.find(kind, name, self.name))

    def items(self, kind, **selectors):
        return [self._checked(kind, {"kind": kind, **body}) for body in self.api.items(kind, self.name, **selectors)]

    def create(self, body):
        return self._remember(self.api.create(body, self.name))

    def apply(self, body):
        return self._remember(self.api.apply(body, self.name))

    def kubectl(self, *arguments, **options):
        return self.cluster.kubectl("-n", self.name, *arguments, **options)

    def relobs(self, command, *arguments, **options):
        return self.cluster.relobs(command, "-n", self.name, *arguments, **options)

    # Workloads

    def manifest(self, kind="Deployment", name="web", image="blue", replicas=2, *, container=None, pod=None, **more):
        """`container`, `pod` (the Pod spec), `spec` and `metadata` are merged into their parts of the manifest."""
        assert more.keys() <= {"spec", "metadata"}, f"unknown arguments: {list(more)}"
        containers = [merged({"name": "app", "image": self.image(image)}, container or {})]
        pod_spec = merged({"containers": containers, "terminationGracePeriodSeconds": 1}, pod or {})
        spec = {
            "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": {"app": name}}, "spec": pod_spec},
            **({} if kind == "DaemonSet" else {"replicas": replicas}),
            **({"serviceName": name} if kind == "StatefulSet" else {}),
        }
        body = {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name, "namespace": self.name}, "spec": spec}
        return merged(body, {key: value for key, value in more.items() if value})

    def workload(self, kind, name="web", image="blue", replicas=2, *, wait=False, **overrides):
        """Create a workload from `manifest`. With `wait`, return it once it has rolled out."""
        created = self.create(self.manifest(kind, name, image, replicas, **overrides))
        return self.wait_rolled_out(created) if wait else created

    def deployment(self, *arguments, **options):
        return self.workload("Deployment", *arguments, **options)

    def statefulset(self, *arguments, **options):
        return self.workload("StatefulSet", *arguments, **options)

    def daemonset(self, *arguments, **options):
        return self.workload("DaemonSet", *arguments, **options)

    def live(self, workload):
        return self.get(*self._identify(workload))

    def patch(self, workload, patch):
        """A strategic merge patch, as `kubectl patch` sends; a list is a JSON patch."""
        return self.api.patch(*self._identify(workload), patch, self.name, strategic=True)

    def set_image(self, workload, image, container="app"):
        containers = [{"name": container, "image": self.image(image)}]
        return self.patch(workload, {"spec": {"template": {"spec": {"containers": containers}}}})

    def annotate_template(self, workload, annotations):
        return self.patch(workload, {"spec": {"template": {"metadata": {"annotations": annotations}}}})

    def scale(self, workload, replicas):
        return self.patch(workload, {"spec": {"replicas": replicas}})

    def pause(self, workload):
        return self.patch(workload, {"spec": {"paused": True}})

    def resume(self, workload):
        return self.patch(workload, {"spec": {"paused": False}})

    @contextmanager
    def deadline_armed(self, deployment):
        """The controller's progress deadline is sure to run for a change that is made inside.

        Under Recreate, one conflicting status write leaves the previous release's completion in place, which
        switches the deadline off. A pause replaces that condition.
        """
        self.pause(deployment)
        eventually(lambda: "DeploymentPaused" in str(self.live(deployment)["status"]), "the controller to pause")
        yield
        self.resume(deployment)

    def expire_deadline(self, deployment):
        """Cut a stuck Deployment's progress deadline short, once the controller has counted all that it asked for.

        A deadline that was short from the start can pass before a Pod is counted, and is then withdrawn for a while.
        """

        def counted():
            live = self.live(deployment)
            sets = self.items("ReplicaSet", labels=f"app={live['metadata']['name']}")
            asked = [entry["spec"]["replicas"] for entry in sets]
            assert live["status"].get("observedGeneration") == live["metadata"]["generation"]
            return live["status"].get("updatedReplicas") and live["status"]["replicas"] == sum(asked)

        eventually(counted, "the controller to count the Pods")
        self.patch(deployment, {"spec": {"progressDeadlineSeconds": 1}})

    def delete(self, workload, *, orphan=False):
        """Returns once the workload itself is gone."""
        kind, name = self._identify(workload)
        self.api.delete(kind, name, self.name, propagationPolicy="Orphan" if orphan else "Background")
        eventually(lambda: not self.find(kind, name), f"{kind} {name} to go")

    def wait_rolled_out(self, workload, *, timeout=TIMEOUT):
        def probe():
            live = self.live(workload)
            assert is_rolled_out(live), live.get("status")
            return live

        return eventually(probe, f"{self._identify(workload)[1]} to roll out", timeout=timeout)

    def pods(self, workload=None, image=None):
        pods = self.items("Pod", labels=f"app={self._identify(workload)[1]}" if workload else "")
        return [pod for pod in pods if not image or pod["spec"]["containers"][0]["image"] == self.image(image)]

    # Records

    def record(self, name, workload="web", image=None, *, metadata=None, **spec):
        """Create a record. Further arguments are merged into its spec.

        With `image` the intent is that image alone. Otherwise, unless `intent` is given, it is pinned to the UID,
        generation and template of `workload`, which is best the response to the write.
        """
        kind, target = self._identify(workload)
        base = {"target": {"kind": kind, "name": target}, "owner": "release-on-call", **self._settle}
        if image:
            base["intent"] = {"images": [{"container": "app", "image": self.image(image)}]}
        elif "intent" not in spec:
            body = self.live(workload) if isinstance(workload, str) else workload
            base["target"]["uid"] = body["metadata"]["uid"]
            digest = template_digest(body["spec"]["template"])
            base["intent"] = {"generation": body["metadata"]["generation"], "templateDigest": digest}
        head = {"apiVersion": RECORDS.api_version, "kind": RECORD, "metadata": {"name": name, **(metadata or {})}}
        return self.create({**head, "spec": merged(base, spec)})

    def release(self, name, workload, image, **spec):
        """Set the image, and create a record pinned to that write."""
        return self.record(name, self.set_image(workload, image), **spec)

    def get_record(self, name):
        return self.get(RECORD, name)

    def records(self, **selectors):
        return self.items(RECORD, **selectors)

    def status(self, name):
        return self.get_record(name)["status"]

    def patch_record(self, name, patch):
        return self.api.patch(RECORD, name, patch, self.name)

    def wait_record(self, name, holds, what="the condition", *, timeout=TIMEOUT):
        """Wait until `holds(status)`, and return the record. A KeyError inside `holds` means "not yet"."""

        def probe():
            record = self.get_record(name)
            try:
                held = holds(record["status"])
            except KeyError:
                held = False
            if not held:
                raise AssertionError("\n" + yaml.safe_dump(record["status"]))
            return record

        return eventually(probe, f"{what} in record {name}", timeout=timeout)

    def wait_phase(self, name, phase, reason=None, *, timeout=TIMEOUT):
        """Return the record once it is in that phase. Any other final verdict fails the test at once."""
        wanted = f"{phase}/{reason}" if reason else str(phase)

        def holds(status):
            if status["phase"] == phase and reason in (None, status.get("reason")):
                return True
            if status["phase"] in FINAL_PHASES:
                pytest.fail(f"record {name} should be {wanted}, but is final:\n{yaml.safe_dump(status)}")
            return False

        return self.wait_record(name, holds, wanted, timeout=timeout)

    # The simulated nodes. Patterns match image tags or Pod names, and may hold `*`.

    def heal(self, *patterns):
        """Matching containers ignore the words in their tag from now on."""
        self._steer(controls.HEAL, add=patterns)

    def hold(self, *patterns):
        """Matching containers run, but are unready until `unhold`."""
        self._steer(controls.HOLD, add=patterns)

    def unhold(self, *patterns):
        """With no pattern, every hold ends."""
        self._steer(controls.HOLD, remove=patterns or self._patterns[controls.HOLD])

    def linger(self, *patterns):
        """Matching Pods stay terminating until `unlinger`."""
        self._steer(controls.LINGER, add=patterns)

    def unlinger(self, *patterns):
        self._steer(controls.LINGER, remove=patterns or self._patterns[controls.LINGER])

    @contextmanager
    def held(self, *patterns):
        self.hold(*patterns)
        yield
        self.unhold(*patterns)

    @contextmanager
    def lingering(self, *patterns):
        self.linger(*patterns)
        yield
        self.unlinger(*patterns)

    def behave(self, pod, words):
        """One Pod acts as if its tags held these words, such as `crash` or `evicted`. None undoes it."""
        self._annotate_pod(pod, controls.BEHAVE, words)

    def restart_container(self, pod, container="app"):
        """Restart it so quickly that the Pod never shows as unready."""
        name = pod if isinstance(pod, str) else pod["metadata"]["name"]

        def restarts():
            status = self.get("Pod", name)["status"]
            entries = [*status["containerStatuses"], *status.get("initContainerStatuses", ())]
            return next(entry["restartCount"] for entry in entries if entry["name"] == container)

        wanted = restarts() + 1
        self._annotate_pod(name, controls.RESTART, f"{container}={wanted}")
        eventually(lambda: restarts() >= wanted, f"{container} of {name} to restart")

    def _annotate_pod(self, pod, key, value):
        name = pod if isinstance(pod, str) else pod["metadata"]["name"]
        self.api.patch("Pod", name, {"metadata": {"annotations": {key: value}}}, self.name)

    def _steer(self, key, add=(), remove=()):
        self._patterns[key] = (self._patterns[key] | set(add)) - set(remove)
        serial = uuid.uuid4().hex
        annotations = {key: ",".join(sorted(self._patterns[key])), controls.SERIAL: serial}
        self.api.patch("Namespace", self.name, {"metadata": {"annotations": annotations}})
        eventually(
            lambda: self.api.get("Namespace", self.name)["metadata"]["annotations"].get(controls.SEEN) == serial,
            "the simulated nodes to take notice",
        )

    def _identify(self, workload):
        if isinstance(workload, str):
            return self._kinds.get(workload, "Deployment"), workload
        return workload["kind"], workload["metadata"]["name"]

    def _remember(self, body):
        if body["kind"] in WORKLOADS:
            self._kinds[body["metadata"]["name"]] = body["kind"]
        return body

    def _checked(self, kind, body):
        if kind == RECORD and body:
            try:
                check_status(body)
            except AssertionError as error:
                # Not an AssertionError, which a surrounding wait would take for "not yet".
                pytest.fail(f"a status invariant is broken: {error}\n{yaml.safe_dump(body)}")
        return body
