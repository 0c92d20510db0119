"""What `relobs run --no-wait` adds to its command, beside the operator, and how soon `status` answers.

Each command runs in a new namespace, by turns with and without `run`, with the controllers and the simulated nodes at
work. Fails if a median misses its goal.
"""

import argparse
import os
import platform
import statistics
import sys
import time
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tests.harness import objects
from tests.harness.cluster import simulated_cluster
from tests.harness.commands import core
from tests.harness.deploy_tools import deploy
from tests.harness.namespace import Namespace, is_rolled_out
from tests.harness.waiting import eventually

_STATUS_SECONDS = 0.4
# By name: the title, the tool, and the numbers of workloads and of all objects.
SETTINGS = {
    "one": ("`kubectl apply`, 1 workload", "kubectl", 1, 1),
    "hundred": ("`kubectl apply`, 100 workloads", "kubectl", 100, 100),
    "mixed": ("`kubectl apply`, 1,000 mixed objects", "kubectl", 40, 1000),
    "helm": ("`helm upgrade`, 3 workloads among 15 objects", "helm4", 3, 15),
    "helm-mixed": ("`helm upgrade`, 1,000 mixed objects", "helm4", 40, 1000),
}


def new_namespace(cluster):
    """It is left in place, because deleting it would load the next run."""
    ns = Namespace(cluster, f"bench-{uuid.uuid4().hex[:8]}")
    ns.open()
    return ns


def release(ns, image, workloads, size):
    """Deployments, a Service for each if there is room, and then ConfigMaps, Secrets and ServiceAccounts by turns."""
    bodies = [ns.manifest(name=f"app-{n}", image=image, replicas=1) for n in range(workloads)]
    bodies += [objects.service(f"app-{n}") for n in range(workloads)]
    fields = {"ConfigMap": {"data": {"tag": image}}, "Secret": {"stringData": {"tag": image}}, "ServiceAccount": {}}
    bodies += [core(kind, f"more-{n}", **more) for n in range(size) for kind, more in fields.items()]
    return bodies[:size]


def wait_until_idle(ns):
    eventually(lambda: all(map(is_rolled_out, ns.items("Deployment"))), "the rollouts")
    eventually(lambda: psutil.cpu_percent(0.3) < 20, "an idle machine")


def timed(run, *command):
    started = time.monotonic()
    run(*command)
    return time.monotonic() - started


def timed_release(cluster, directory, tool, workloads, size, *, wrapped):
    ns = new_namespace(cluster)
    flags = ("-n", ns.name, *(["--validate=true"] if tool == "kubectl" else []))
    if tool != "kubectl":
        cluster.run(*deploy(tool, directory, release(ns, "blue", workloads, size), *flags))
    command = deploy(tool, directory, release(ns, "green", workloads, size), *flags)
    wait_until_idle(ns)
    seconds = timed(ns.relobs, "run", "--no-wait", "--", *command) if wrapped else timed(cluster.run, *command)
    wait_until_idle(ns)
    assert len(ns.records()) == workloads * wrapped
    return seconds


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.run", description=__doc__)
    parser.add_argument("--only", choices=SETTINGS, action="append", help="only this setting; repeatable")
    parser.add_argument("--runs", type=int, default=3, help="runs of each, and thrice that if it is small (default: 3)")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")

    print("| Command | Alone | Under `run` | Ratio | Goal |\n|---|---|---|---|---|")
    missed = False
    with simulated_cluster(nodes=20) as cluster, cluster.new_operator(), TemporaryDirectory() as directory:
        for title, tool, workloads, size in map(SETTINGS.get, options.only or SETTINGS):
            pairs = [
                [timed_release(cluster, Path(directory), tool, workloads, size, wrapped=each) for each in (False, True)]
                for _ in range(options.runs * (3 if size < 100 else 1))
            ]
            plain, wrapped = map(statistics.median, zip(*pairs, strict=True))
            goal = 1.25 * plain + 0.4
            missed |= wrapped > goal
            verdict = f"{goal:.2f} s" + ", **missed**" * (wrapped > goal)
            print(f"| {title} | {plain:.2f} s | {wrapped:.2f} s | {wrapped / plain:.2f} | {verdict} |", flush=True)
        empty = new_namespace(cluster)
        status = statistics.median(timed(empty.relobs, "status") for _ in range(3 * options.runs))
        print(f"\n`status` in an empty namespace: {status:.2f} s (goal {_STATUS_SECONDS} s)")
        machine = f"{os.cpu_count()} cores ({platform.machine()})"
        print(f"Kubernetes {cluster.plane.version}, Python {platform.python_version()}, {machine}")
    return int(missed or status > _STATUS_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
