"""How long `status -A`, `report -A` and the board's pages take on a real control plane. Fails if a target is missed."""

import argparse
import asyncio
import http.client
import os
import platform
import resource
import statistics
import subprocess
import sys
import time
from contextlib import closing

from yarl import URL

from benchmarks.bench.load import Load, each, place
from benchmarks.bench.lookout import lookout_on
from release_observer.kube.client import Client
from release_observer.kube.credentials import load_credentials
from release_observer.kube.resources import RECORDS
from release_observer.sandbox.operator_process import RELOBS
from tests.harness.cluster import simulated_cluster
from tests.harness.namespace import merged

EARLIER_RELEASES = 4
STATUS_SECONDS = 3
PAGE_SECONDS = 0.3


async def populate(cluster, workloads):
    """One Pod and five records to a workload. One workload in twenty is stalled."""
    async with Client(load_credentials(str(cluster.kubeconfig))) as client, lookout_on(client) as lookout:
        load, stuck = Load(client), workloads // 20
        healthy = await load.deployments("healthy", workloads - stuck, 1)
        stalled = await load.deployments("stuck", stuck, 1, "green-nopull")
        await lookout.rolled_out(healthy)
        with cluster.new_operator():
            await lookout.reach([await load.record(healthy[0])], "Succeeded")
        (model,) = await client.items(RECORDS.path())
        await client.request("DELETE", RECORDS.path(*place(model)))
        numbers = range(1, EARLIER_RELEASES + 1)
        await each(add_earlier_release(client, body, model, n) for n in numbers for body in (*healthy, *stalled))
        with cluster.new_operator():
            for phase, bodies in (("Stalled", stalled), ("Succeeded", healthy)):
                await lookout.reach(await each(load.record(body, stall_seconds=1) for body in bodies), phase)


async def add_earlier_release(client, workload, model, number):
    """A copy of a real success, as it stands once it has been replaced. Rolling each out would take far longer."""
    namespace, name = place(workload)
    body = {key: model[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": {"name": f"{name}-{number}"}}
    created = await client.request(
        "POST", RECORDS.path(namespace), body=merged(body, {"spec": {"target": {"name": name}}})
    )
    binding = {"uid": "earlier", "revision": number, "templateDigest": f"sha256:{number:064x}"}
    ended = {"Current": {"status": "False", "reason": "Replaced"}, "Stable": {"status": "True", "reason": "Held"}}
    conditions = [entry | ended.get(entry["type"], {}) for entry in model["status"]["conditions"]]
    status = merged(model["status"], {"binding": binding}) | {"conditions": conditions}
    await client.request("PUT", RECORDS.path(*place(created), "status"), body=created | {"status": status})


def timed(cluster, *arguments, runs):
    """The median seconds, and the median of the command's own CPU seconds."""
    samples = []
    for _ in range(runs):
        started, cpu = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([*RELOBS, *arguments], env=cluster.env, check=True, capture_output=True)
        samples.append((time.monotonic() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu))
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def board_pages(cluster, runs):
    """The slowest load of each page, in seconds, once the board has printed its URL."""
    with subprocess.Popen(
        [*RELOBS, "board", "-A", "--listen", "127.0.0.1:0"], env=cluster.env, stdout=subprocess.PIPE, text=True
    ) as board:
        try:
            url = URL(board.stdout.readline().strip())
            return {
                path: max(fetch_seconds(url, path) for _ in range(runs)) for path in ("/", "/workloads", "/figures")
            }
        finally:
            board.terminate()


def fetch_seconds(url, path):
    started = time.monotonic()
    with closing(http.client.HTTPConnection(url.host, url.port)) as connection:
        connection.request("GET", f"{path}?{url.query_string}")
        response = connection.getresponse()
        assert response.read() and response.status == 200, response.status
    return time.monotonic() - started


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fleet", description=__doc__)
    parser.add_argument("--workloads", type=int, default=2000, help="each has one Pod and five records")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if options.workloads < 20 or options.runs < 1:
        parser.error("--workloads must be at least 20, and --runs at least 1")

    with simulated_cluster(nodes=10) as cluster:
        started = time.monotonic()
        asyncio.run(populate(cluster, options.workloads))
        print(f"filled in {time.monotonic() - started:.0f} s", file=sys.stderr)
        print(f"Kubernetes {cluster.plane.version}, Python {platform.python_version()}, {os.cpu_count()} cores\n")
        print("| Measure | Seconds | Of its own CPU | Target |\n|---|---|---|---|")
        missed = False

        def row(name, seconds, cpu=None, most=None):
            nonlocal missed
            missed |= (over := most is not None and seconds > most)
            print(
                f"| {name} | {seconds:.2f} | {f'{cpu:.2f}' if cpu else ''} | {most or ''}{' **missed**' * over} |",
                flush=True,
            )

        row("`status -A`", *timed(cluster, "status", "-A", runs=options.runs), STATUS_SECONDS)
        for path, seconds in board_pages(cluster, options.runs).items():
            row(f"Board page `{path}`", seconds, most=PAGE_SECONDS)
        for command in ("status -n default", "report -A", "history deploy/web-0 -n healthy-0"):
            row(f"`{command}`", *timed(cluster, *command.split(), runs=options.runs))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
