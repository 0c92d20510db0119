"""The real Argo Rollouts and Flagger controllers, and an analysis whose result a test decides."""

import json
import lzma
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from release_observer.sandbox.processes import reserve_port
from tests.harness.gitops import programs
from tests.harness.namespace import merged
from tests.harness.waiting import eventually

ARGO = "argoproj.io/v1alpha1"
# What the analysis answers.
GOOD, BAD, UNSURE = "good", "bad", "unsure"


def start_rollouts(cluster):
    programs.install(cluster, "rollouts", ("rollouts-controller",))
    flags = ("--leader-elect=false", f"--healthzPort={reserve_port()}", f"--metricsPort={reserve_port()}")
    return programs.start(cluster, "rollouts", "rollouts-controller", *flags, env={"POD_NAMESPACE": "default"})


def start_flagger(cluster, analysis):
    programs.install(cluster, "flagger", ("flagger",))
    flags = ("-mesh-provider=kubernetes", f"-metrics-server={analysis.url}", "-control-loop-interval=1s")
    return programs.start(
        cluster, "flagger", "flagger", f"-kubeconfig={cluster.kubeconfig}", f"-port={reserve_port()}", *flags
    )


class _Answer(BaseHTTPRequestHandler):
    def do_GET(self):
        """For Argo Rollouts' web provider."""
        self._send(200)

    def do_POST(self):
        """For Flagger's rollout webhook."""
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self._send(200 if self.server.result == GOOD else 500)

    def _send(self, code):
        self.send_response(code)
        self.end_headers()
        self.wfile.write(json.dumps({"result": self.server.result}).encode())

    def log_message(self, *_):
        pass


class Analysis(ThreadingHTTPServer):
    result = GOOD

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Answer)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Rollouts:
    """The Rollout `web` of one namespace, and what `kubectl argo rollouts` does to it."""

    def __init__(self, ns, analysis):
        self.ns, self.analysis = ns, analysis
        analysis.result = GOOD

    def manifest(self, image="blue", replicas=2, *, steps=(), blue_green=None, **overrides):
        """A canary with those steps or, with `blue_green` (its further fields), a blue-green Rollout."""
        strategy = {"canary": {"steps": list(steps)}}
        if blue_green is not None:
            service = {"selector": {"app": "web"}, "ports": [{"port": 80}]}
            self.ns.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": service})
            strategy = {"blueGreen": {"activeService": "web", **blue_green}}
        body = self.ns.manifest("Deployment", "web", image, replicas, **overrides)
        body["spec"]["strategy"] = merged(strategy, body["spec"].get("strategy", {}))
        return body | {"apiVersion": ARGO, "kind": "Rollout"}

    def create(self, *arguments, **options):
        self.ns.apply(self.manifest(*arguments, **options))
        return self.wait_healthy()

    def template(self, name="smoke", **metric):
        """Creates an AnalysisTemplate that asks the test's analysis, and returns the reference to it."""
        asks = {
            "name": "error-rate",
            "provider": {"web": {"url": self.analysis.url, "jsonPath": "{$.result}"}},
            "successCondition": f'result == "{GOOD}"',
            "failureCondition": f'result == "{BAD}"',
        }
        spec = {"metrics": [asks | metric]}
        self.ns.apply({"apiVersion": ARGO, "kind": "AnalysisTemplate", "metadata": {"name": name}, "spec": spec})
        return {"templates": [{"templateName": name}]}

    def live(self):
        return self.ns.get("Rollout", "web")

    def set_image(self, image, **spec):
        """One write, which may change other fields of the spec too."""
        patch = [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": self.ns.image(image)}]
        patch += [{"op": "add", "path": f"/spec/{field}", "value": value} for field, value in spec.items()]
        return self.ns.api.patch("Rollout", "web", patch, self.ns.name)

    def patch(self, **spec):
        return self.ns.api.patch("Rollout", "web", {"spec": spec}, self.ns.name)

    def promote(self, *, full=False):
        self._command({"promoteFull": True} if full else {"pauseConditions": None})

    def abort(self):
        self._command({"abort": True})

    def retry(self):
        self._command({"abort": False})

    def wait(self, holds, what):
        return eventually(lambda: holds((body := self.live()).get("status", {})) and body, what)

    def wait_healthy(self):
        def is_healthy():
            body = self.live()
            status = body.get("status", {})
            return (status.get("phase"), status.get("observedGeneration")) == (
                "Healthy",
                str(body["metadata"]["generation"]),
            ) and body

        return eventually(is_healthy, "the Rollout to be healthy")

    def write_trace(self, path, since):
        """Every event of the namespace's workloads, ReplicaSets and Pods after that resourceVersion, in order."""
        events = []
        for kind in ("Rollout", "Deployment", "ReplicaSet", "Pod"):
            watch = f"{self.ns.api.path(kind, None, self.ns.name)}?watch=1&timeoutSeconds=1&resourceVersion={since}"
            events += map(json.loads, self.ns.cluster.kubectl("get", "--raw", watch).stdout.splitlines())
        for event in events:
            event["object"]["metadata"].pop("managedFields", None)
        events.sort(key=lambda event: int(event["object"]["metadata"]["resourceVersion"]))
        text = "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events)
        path.write_bytes(lzma.compress(text.encode()))

    def _command(self, status):
        self.ns.api.patch("Rollout", "web", {"status": status}, self.ns.name, subresource="status")


def canary(ns, analysis):
    """Puts the Deployment `web` under Flagger, and waits until its primary serves."""
    steps = {"interval": "10s", "threshold": 1, "iterations": 1, "webhooks": [{"name": "smoke", "url": analysis.url}]}
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"provider": "kubernetes", "targetRef": target, "service": {"port": 80}, "analysis": steps}
    analysis.result = GOOD
    ns.apply({"apiVersion": "flagger.app/v1beta1", "kind": "Canary", "metadata": {"name": "web"}, "spec": spec})
    wait_canary(ns, "Initialized")


def wait_canary(ns, phase):
    eventually(lambda: ns.get("Canary", "web").get("status", {}).get("phase") == phase, f"the Canary to be {phase}")
