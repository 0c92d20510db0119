"""How soon the verdict follows the last of a release's many objects, and how many requests judging them takes.

All are made ready but one, and the time runs from the start of the write that makes that one ready to the output of
`relobs run`. Fails if a median is over the goal.
"""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import time
from contextlib import nullcontext

import yaml

from tests.harness import objects
from tests.harness.cluster import simulated_cluster
from tests.harness.waiting import eventually

GOAL_SECONDS = 0.25
KIND = "Gadget"
BUDGET = "PodDisruptionBudget"
GATE = "relobs.test/open"
_READS = ("LIST", "WATCH", "GET")


def reads(cluster, plural):
    """The reads of the kind that the API server has finished or is still serving."""
    lines = cluster.kubectl("get", "--raw", "/metrics").stdout.splitlines()
    counted = (
        line for line in lines if line.startswith(("apiserver_request_total{", "apiserver_longrunning_requests{"))
    )
    ours = (
        line for line in counted if f'resource="{plural}"' in line and any(f'verb="{verb}"' in line for verb in _READS)
    )
    return sum(int(float(line.split()[-1])) for line in ours)


class Custom:
    """Custom resources of one kind."""

    title, counted, awaited = "Custom resources", "gadgets", "ready-when"

    def __init__(self, ns, count):
        rule = {"relobs.dev/ready-when": "condition=Ready"}
        self.bodies = [objects.custom(KIND, f"gadget-{number}", annotations=rule) for number in range(count)]
        self._ns = ns

    def ready_the_others(self):
        for body in self.bodies[1:]:
            self._ready(body)

    def ready_the_last(self):
        self._ready(self.bodies[0])

    def _ready(self, body):
        status = {"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True"}]}
        self._ns.api.patch(KIND, body["metadata"]["name"], {"status": status}, self._ns.name, subresource="status")


class Mixed:
    """Services, budgets, CronJobs and ConfigMaps in equal shares. The last is a Service whose Pod has a shut gate."""

    title, counted, awaited = "Services and others", "services", "Service/late"

    def __init__(self, ns, count):
        ns.deployment("web", wait=True)
        ns.deployment("late", replicas=1, pod={"readinessGates": [{"conditionType": GATE}]})
        makers = (
            lambda name: objects.service(name, "web"),
            lambda name: objects.budget(name, "web"),
            lambda name: objects.cron_job(name, ns.image("blue")),
            lambda name: objects.manifest("v1", "ConfigMap", name, data={"name": name}),
        )
        others = [makers[number % len(makers)](f"other-{number}") for number in range(count - 1)]
        self.bodies = [objects.service("late"), *others]
        self._ns = ns

    def ready_the_others(self):
        ns, services = self._ns, sum(body["kind"] == "Service" for body in self.bodies)
        eventually(lambda: len(ns.items("EndpointSlice")) >= services, "the endpoints")
        eventually(lambda: all("observedGeneration" in each["status"] for each in ns.items(BUDGET)), "the budgets")
        (self._pod,) = ns.pods("late")

    def ready_the_last(self):
        others = [each for each in self._pod["status"]["conditions"] if each["type"] != "Ready"]
        self._pod["status"]["conditions"] = [*others, *({"type": each, "status": "True"} for each in (GATE, "Ready"))]
        self._ns.api.replace(self._pod, "status")


def measure(cluster, make_load, count, local):
    """Seconds to the verdict on standard output, and the reads of one kind from the command's start to its end."""
    with cluster.namespace() as ns:
        load = make_load(ns, count)
        path = cluster.directory / "objects.yaml"
        path.write_text(yaml.safe_dump_all(load.bodies))
        command = [sys.executable, "-m", "release_observer", "run", "-n", ns.name, *["--local"] * local, "-o", "json"]
        command += ["--", "kubectl", "create", "-f", str(path)]
        log = cluster.directory / "objects.log"
        before = reads(cluster, load.counted)
        with (
            log.open("w") as errors,
            subprocess.Popen(command, env=cluster.env, stdout=subprocess.PIPE, stderr=errors) as run,
        ):
            try:
                eventually(lambda: load.awaited in log.read_text(), "the wait to begin", timeout=180)
                load.ready_the_others()
                # The backlog of those writes is not what is timed.
                time.sleep(3)
                started = time.monotonic()
                load.ready_the_last()
                run.stdout.read(1)
                seconds = time.monotonic() - started
                run.communicate(timeout=60)
            finally:
                run.kill()
        if run.returncode:
            raise RuntimeError(f"relobs run exited with {run.returncode}:\n{log.read_text()[-2000:]}")
        counted = reads(cluster, load.counted) - before
    # Deleting these objects would slow the next run.
    eventually(lambda: not cluster.api.find("Namespace", ns.name), "the namespace to go", timeout=300)
    return seconds, counted


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.objects", description=__doc__)
    parser.add_argument("--objects", type=int, default=1000, help="objects in the release (default: 1000)")
    parser.add_argument("--runs", type=int, default=3, help="releases for each row (default: 3)")
    options = parser.parse_args()
    if min(options.objects, options.runs) < 1:
        parser.error("--objects and --runs must be at least 1")

    worst = 0.0
    with simulated_cluster() as cluster:
        objects.define(cluster, KIND, viewable=True)
        machine = f"{os.cpu_count()} cores ({platform.machine()}), load {os.getloadavg()[0]:.1f}"
        print(f"Kubernetes {cluster.plane.version}, {machine}, {options.objects} objects, {options.runs} runs each\n")
        print("| Objects | Judged by | Verdict, median | Worst | Reads of one kind, most |\n|---|---|---|---|---|")
        for title, local in (("The command", True), ("The operator", False)):
            with nullcontext() if local else cluster.new_operator():
                for load in (Custom, Mixed):
                    runs = [measure(cluster, load, options.objects, local) for _ in range(options.runs)]
                    times, counts = zip(*runs, strict=True)
                    worst = max(worst, median := statistics.median(times))
                    figures = f"{median * 1000:.0f} ms | {max(times) * 1000:.0f} ms | {max(counts)}"
                    print(f"| {load.title} | {title} | {figures} |", flush=True)
    print(f"\nThe goal is {GOAL_SECONDS * 1000:.0f} ms.")
    return 1 if worst > GOAL_SECONDS else 0


if __name__ == "__main__":
    sys.exit(main())
