"""What `relobs run` costs a large `kubectl apply`, and how soon a set's verdict follows its last member's.

Each run creates its workloads in a new namespace, with the controllers and the simulated nodes at work. The operator
shares the machine's cores with the command, which on a real cluster it does not, so the runs are also made without it.
Fails if a median misses its goal.
"""

import argparse
import asyncio
import os
import platform
import statistics
import sys
import time
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory

from release_observer.kube.client import Client
from release_observer.kube.credentials import load_credentials
from release_observer.kube.resources import RECORDS, SETS
from tests.harness.cluster import simulated_cluster
from tests.harness.deploy_tools import deploy
from tests.harness.namespace import Namespace, is_rolled_out
from tests.harness.waiting import eventually

_MOST_LAG_SECONDS = 0.25


def new_namespace(cluster):
    """It is left in place, because deleting it would load the next run."""
    ns = Namespace(cluster, f"bench-{uuid.uuid4().hex[:8]}")
    ns.open()
    return ns


def timed_apply(ns, directory, workloads, *, wrapped):
    """The seconds that the command took. One workload is held unready, so that the set stays open."""
    ns.hold("last")
    bodies = [ns.manifest(name=f"app-{n}", image="blue" if n else "last", replicas=1) for n in range(workloads)]
    command = deploy("kubectl", directory, bodies, "--validate=true")
    started = time.monotonic()
    if wrapped:
        ns.relobs("run", "--owner", "bench", "--name", "bench", "--no-wait", "--", *command)
    else:
        ns.cluster.run(*command, "-n", ns.name)
    seconds = time.monotonic() - started
    eventually(lambda: sum(map(is_rolled_out, ns.items("Deployment"))) == workloads - 1, "the rollouts")
    return seconds


async def set_lag(ns):
    """The seconds between the last member's success and the set's, as one client's watches deliver them."""

    async def success(client, resource, version):
        async for _, body in client.watch(resource.path(ns.name), version):
            if body.get("status", {}).get("phase") == "Succeeded" and body["metadata"]["name"].startswith(
                ("app-0-", "bench")
            ):
                return time.monotonic()
        raise TimeoutError(f"no {resource.kind} succeeded")

    async with Client(load_credentials(str(ns.cluster.kubeconfig))) as client:
        watches = []
        for resource in (RECORDS, SETS):
            listed = await client.request("GET", resource.path(ns.name), params={"limit": "1"})
            watches.append(success(client, resource, listed["metadata"]["resourceVersion"]))
        member, whole, _ = await asyncio.gather(*watches, asyncio.to_thread(ns.unhold))
    return whole - member


def measure(cluster, directory, workloads, *, judged):
    """The seconds without `run` and with it and, if an operator judges the records, the lag of the set's verdict."""
    plain = timed_apply(new_namespace(cluster), directory, workloads, wrapped=False)
    wrapped = timed_apply(ns := new_namespace(cluster), directory, workloads, wrapped=True)
    if not judged:
        return plain, wrapped
    ready = f"{workloads - 1}/{workloads}"
    eventually(lambda: ns.get("ReleaseSet", "bench")["status"].get("summary", {}).get("ready") == ready, "the members")
    return plain, wrapped, asyncio.run(set_lag(ns))


def comparison(setting, plain, wrapped):
    return [
        (f"`kubectl apply`, {setting}", plain, None),
        ("The same under `relobs run --no-wait`", wrapped, 1.5 * statistics.median(plain) + 1),
    ]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.run", description=__doc__)
    parser.add_argument("--workloads", type=int, default=100, help="Deployments in the release (default: 100)")
    parser.add_argument("--runs", type=int, default=5, help="runs of each measure (default: 5)")
    options = parser.parse_args()
    if options.runs < 1 or not 2 <= options.workloads <= 500:
        parser.error("--runs must be at least 1, and --workloads from 2 to 500")

    machine = f"{os.cpu_count()} cores ({platform.machine()}), load {os.getloadavg()[0]:.1f}"
    with simulated_cluster(nodes=10) as cluster, TemporaryDirectory() as directory:

        def runs(*, judged):
            results = [measure(cluster, Path(directory), options.workloads, judged=judged) for _ in range(options.runs)]
            return zip(*results, strict=True)

        with cluster.new_operator():
            plain, wrapped, lags = runs(judged=True)
        rows = [
            *comparison("with the operator on the same cores", plain, wrapped),
            *comparison("with no operator", *runs(judged=False)),
            ("The set's verdict after its last member's", lags, _MOST_LAG_SECONDS),
        ]
        print(
            f"Kubernetes {cluster.plane.version}, Python {platform.python_version()}, {machine}, {options.runs} runs\n"
        )
    print("| Measure | Median | Worst | Goal |\n|---|---|---|---|")
    for name, times, goal in rows:
        print(f"| {name} | {statistics.median(times):.3f} s | {max(times):.3f} s | {f'{goal:.3f} s' if goal else ''} |")
    return int(any(goal and statistics.median(times) > goal for _, times, goal in rows))


if __name__ == "__main__":
    sys.exit(main())
