"""One release through one pipeline, with a witness that looks only at its Pods."""

import contextlib
import json
import os
import re
import shlex
import shutil
import threading
import time
from dataclasses import dataclass

import yaml

from release_observer.api.phases import EXIT_CODES, EXIT_REGRESSED, EXIT_WAIT_TIMEOUT, Phase
from release_observer.sandbox.operator_process import RELOBS
from release_observer.sandbox.programs import program
from tests.harness.namespace import is_rolled_out
from tests.harness.waiting import eventually
from tests.invariants import conditions

TOOLS = {
    "status": "`rollout status`",
    "helm": "`helm --wait`",
    "relobs": "`relobs run`",
    "local": "No operator",
}
TIMEOUT_SECONDS = 40

_TIMEOUT = f"--timeout={TIMEOUT_SECONDS}s"
# Long enough for a tool to have opened its watch, or for a last change to reach the Pods.
_GRACE_SECONDS = 2
_REPLICAS = 2
_DEPLOY_FAILED = "the deploy command failed"
_GAVE_UP = re.compile("timed out waiting for the condition|context deadline exceeded")
_REPORTED_FAILURE = re.compile(
    "exceeded its progress deadline|Progress deadline exceeded|has been deleted"
    f"|Job Failed|has been rolled back|is invalid|execution error|{_DEPLOY_FAILED}"
)
_FAILURES = (Phase.STALLED, Phase.SUPERSEDED, Phase.PAUSE_EXPIRED, Phase.TARGET_LOST, Phase.REFUSED, Phase.FAILED)
_RELOBS_CLAIMS = {
    EXIT_CODES[Phase.SUCCEEDED]: True,
    **{EXIT_CODES[phase]: False for phase in _FAILURES},
    EXIT_REGRESSED: False,
    **{EXIT_CODES[phase]: None for phase in (Phase.INCONCLUSIVE, Phase.TIMED_OUT, Phase.NOT_OBSERVED)},
    EXIT_WAIT_TIMEOUT: None,
}


@dataclass(frozen=True)
class Result:
    served: bool
    exit_code: int
    output: str
    # Whether the tool said that the release rolled out. None if it did not say.
    claim: bool | None


def claim_of(tool, exit_code, output):
    """An ending that is none of the known ones is a fault of the trial, and must not be counted against the tool."""
    if tool in ("relobs", "local"):
        # This one `Inconclusive` does tell: the Pods run with the old values.
        if exit_code == EXIT_CODES[Phase.INCONCLUSIVE] and "rollout restart" in output:
            return False
        if exit_code in _RELOBS_CLAIMS:
            return _RELOBS_CLAIMS[exit_code]
    elif exit_code == 0:
        return True
    elif _REPORTED_FAILURE.search(output):
        return False
    elif _GAVE_UP.search(output):
        return None
    raise RuntimeError(f"{TOOLS[tool]} exited with {exit_code} for an unknown reason:\n{output}")


class Trial:
    """`operator` is None on the cluster that has nothing installed."""

    def __init__(self, tool, ns, operator):
        self.ns = ns
        ns.use_default_proof()
        self.tool, self._operator = tool, operator
        self._directory = ns.cluster.directory / ns.name
        self._directory.mkdir()
        self._pipeline = None
        self._kubeconfig = yaml.safe_load(ns.cluster.kubeconfig.read_text())
        self._kubeconfig["contexts"][0]["context"]["namespace"] = ns.name
        # A step that stops a script until `ask`.
        self.barrier = f"touch {self._directory}/deployed; until [ -e {self._directory}/ask ]; do sleep 0.2; done"
        # What a case adds to the witness, and what it wants undone at the end.
        self.also_served = lambda: True
        self.stack = contextlib.ExitStack()
        self._all_ran, self._restarted, self._over = threading.Event(), threading.Event(), threading.Event()
        self._witness = threading.Thread(target=self._look_at_pods)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._over.set()
        if self._pipeline:
            self._pipeline.kill()
        self.stack.close()

    def deployment(self, tag, spec=None, name="web", ns=None):
        spec = {"progressDeadlineSeconds": 600, **(spec or {})}
        return (ns or self.ns).manifest(name=name, image=tag, replicas=_REPLICAS, spec=spec)

    def file(self, body):
        path = self._directory / f"{body['kind']}.json"
        path.write_text(json.dumps(body))
        return path

    def add_context(self, name, ns):
        context = self._kubeconfig["contexts"][0]["context"] | {"namespace": ns.name}
        self._kubeconfig["contexts"].append({"name": name, "context": context})

    def prepare(self, *objects):
        """An earlier release, which nobody judges."""
        self.ns.cluster.run(*self._helm_upgrade(objects))

    def release(self, *objects, **options):
        """Returns once the tool is watching, or has answered."""
        self.submit(*objects, **options)
        self.ask()

    def submit(self, *objects, flags=(), command=None, script="{deploy}"):
        """Start the pipeline, which stops after its deploy command until `ask`.

        The command is `helm upgrade` of a chart with these objects, unless another leads to them.
        """
        self._objects = [body for body in objects if isinstance(body, dict) and "template" in body.get("spec", ())]
        deploy = [*(command or self._helm_upgrade(objects)), *flags]
        tools = os.pathsep.join(str(program(name).parent) for name in ("kubectl", "helm"))
        environment = self.ns.cluster.env | {"KUBECONFIG": str(self.file(self._kubeconfig))}
        environment["PATH"] = tools + os.pathsep + environment["PATH"]
        self._pipeline = self.ns.cluster.group.add(self.ns.name, self._command(deploy, script), environment)
        self._witness.start()
        self._pipeline.start()
        eventually(self._is_submitted, "the deploy command")

    def wait_at_barrier(self):
        eventually((self._directory / "deployed").exists, "the script to reach its barrier")

    def ask(self):
        (self._directory / "ask").touch()
        if self.tool == "status":
            eventually(lambda: "Waiting for" in self._pipeline.log() or not self._pipeline.running, "kubectl to start")
        time.sleep(_GRACE_SECONDS)

    def wait_for_answer(self):
        eventually(lambda: not self._pipeline.running, "the tool to answer")

    def wait_until_served(self):
        eventually(lambda: self._all_ran.is_set() and is_rolled_out(self.ns.live("web")), "the rollout")

    def operator_away(self):
        return self._operator.away() if self.tool == "relobs" else contextlib.nullcontext()

    def finish(self):
        self.wait_for_answer()
        time.sleep(_GRACE_SECONDS)
        assert self._witness.is_alive(), "the witness failed"
        self._over.set()
        self._witness.join()
        ending = self._pipeline.exit_code, self._pipeline.log()
        served = self._all_ran.is_set() and not self._restarted.is_set() and bool(self.also_served())
        return Result(served, *ending, claim_of(self.tool, *ending))

    def helm(self, *arguments):
        return [program("helm"), *arguments, "-n", self.ns.name]

    def _helm_upgrade(self, objects):
        chart = self._directory / "chart"
        shutil.rmtree(chart, ignore_errors=True)
        (chart / "templates").mkdir(parents=True)
        (chart / "Chart.yaml").write_text("apiVersion: v2\nname: shop\nversion: 1.0.0\n")
        for number, body in enumerate(objects):
            text = body if isinstance(body, str) else json.dumps(body, indent=2)
            (chart / f"templates/{number}.yaml").write_text(text)
        return self.helm("upgrade", "--install", "shop", chart)

    def _command(self, deploy, script):
        if self.tool == "helm":
            # A case's own --timeout comes later, and so wins.
            deploy = [*deploy[:2], "--wait", "--wait-for-jobs", _TIMEOUT, *deploy[2:]]
            return ["sh", "-ec", script.format(deploy=_shell(deploy))]
        steps = [script.format(deploy=f"{_shell(deploy)} || {{ echo {_DEPLOY_FAILED}; exit 1; }}"), self.barrier]
        if self.tool in ("relobs", "local"):
            return [*RELOBS, "run", _TIMEOUT, "--", "sh", "-ec", "\n".join(steps)]
        for kind, metadata in ((body["kind"], body["metadata"]) for body in self._objects if body["kind"] != "Job"):
            steps.append(f"kubectl rollout status {kind} {metadata['name']} -n {metadata['namespace']} {_TIMEOUT}")
        return ["sh", "-ec", "\n".join(steps)]

    def _is_submitted(self):
        if (self._directory / "deployed").exists() or not self._pipeline.running:
            return True
        # With --wait, Helm does not end once it has written.
        return self.tool == "helm" and _image_of(self.ns.live("web")) in map(_image_of, self._objects)

    def _look_at_pods(self):
        waiting = list(self._objects)
        while not self._over.wait(0.5):
            for body in self._objects:
                metadata = body["metadata"]
                found = self.ns.api.items("Pod", metadata["namespace"], labels=f"app={metadata['name']}")
                pods = [pod for pod in found if pod["spec"]["containers"][0]["image"] == _image_of(body)]
                if body in waiting and _has_run(body, pods):
                    waiting.remove(body)
                if any(entry["restartCount"] for pod in pods for entry in pod["status"].get("containerStatuses", ())):
                    self._restarted.set()
            if not waiting:
                self._all_ran.set()


def _has_run(body, pods):
    if body["kind"] == "Job":
        return any(pod["status"]["phase"] == "Succeeded" for pod in pods)
    return sum(conditions(pod["status"]).get("Ready") == "True" for pod in pods) >= body["spec"]["replicas"]


def _image_of(body):
    return body["spec"]["template"]["spec"]["containers"][0]["image"]


def _shell(command):
    return shlex.join(map(str, command))
