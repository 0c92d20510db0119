"""`status`, `report`, `history`, the board and the operator's start, on a real control plane with a large fleet.

Fails if a target is missed.
"""

import argparse
import asyncio
import http.client
import os
import platform
import statistics
import subprocess
import sys
import time
from contextlib import closing

from yarl import URL

from benchmarks.bench.load import Load, each, place
from benchmarks.bench.lookout import lookout_on
from benchmarks.bench.process import Usage, usage_of
from benchmarks.bench.start import cpu_to_ready, json_seconds
from benchmarks.bench.table import print_table
from release_observer.kube.client import Client
from release_observer.kube.credentials import load_credentials
from release_observer.kube.resources import RECORDS
from release_observer.sandbox.operator_process import RELOBS
from release_observer.sandbox.programs import program
from tests.harness.cluster import simulated_cluster
from tests.harness.namespace import merged

EARLIER_RELEASES = 4
PAGES = ("/", "/workloads", "/figures")
KUBECTL = "kubectl get releaseobservations -A -o json"
# Those that read every record.
LISTINGS = ("report -A", "history -A", "history -A -o json")
OTHERS = {"status -A": 3, "status -n default": 0.4, "history deploy/web-0 -n healthy-0": None}
ROWS = [
    (KUBECTL, f"`{KUBECTL}` (s)", None),
    (f"{KUBECTL} cpu", "The same: its own CPU (s)", None),
    *(
        row
        for name in LISTINGS
        for row in (
            (name, f"`{name}` (s)", None),
            (f"{name} cpu", "The same: its own CPU (s)", None),
            (f"{name} ratio", "The same: over kubectl's time", 1.2),
            (f"{name} mib", "The same: peak memory (MiB)", 150),
        )
    ),
    *(
        row
        for name, most in OTHERS.items()
        for row in ((name, f"`{name}` (s)", most), (f"{name} cpu", "The same: its own CPU (s)", None))
    ),
    *((path, f"Board page `{path}`, slowest load (s)", 0.3) for path in PAGES),
    ("start_cpu", "The operator's CPU to ready, less an empty cluster's (s)", None),
    ("start_ratio", "The same: over `json.loads` of the same lists", 1.5),
]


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


def commands(cluster, runs):
    """Medians. The commands take turns, so that a change in the machine's speed touches them alike."""
    lines = {KUBECTL: [program("kubectl"), *KUBECTL.split()[1:]]}
    lines |= {name: [*RELOBS, *name.split()] for name in (*LISTINGS, *OTHERS)}
    rounds = [{name: usage_of(line, cluster.env) for name, line in lines.items()} for _ in range(runs)]
    figures = {}
    for name in lines:
        used = Usage(*map(statistics.median, zip(*(each[name] for each in rounds), strict=True)))
        figures |= {name: used.seconds, f"{name} cpu": used.cpu_seconds, f"{name} mib": used.peak_mib}
        figures[f"{name} ratio"] = used.seconds / figures[KUBECTL]
    return figures


def start_seconds(cluster):
    operator = cluster.new_operator()
    try:
        return cpu_to_ready(operator)
    finally:
        operator.kill()


def board_pages(cluster, runs):
    """The slowest load of each page, in seconds, once the board has printed its URL."""
    with subprocess.Popen(
        [*RELOBS, "board", "-A", "--listen", "127.0.0.1:0"], env=cluster.env, stdout=subprocess.PIPE, text=True
    ) as board:
        try:
            url = URL(board.stdout.readline().strip())
            return {path: max(fetch_seconds(url, path) for _ in range(runs)) for path in PAGES}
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
        empty, started = start_seconds(cluster), time.monotonic()
        asyncio.run(populate(cluster, options.workloads))
        print(f"filled in {time.monotonic() - started:.0f} s", file=sys.stderr)
        figures = commands(cluster, options.runs) | board_pages(cluster, options.runs)
        figures["start_cpu"] = start_seconds(cluster) - empty
        figures["start_ratio"] = figures["start_cpu"] / json_seconds(cluster.kubeconfig)
        print(f"Kubernetes {cluster.plane.version}, Python {platform.python_version()}, {os.cpu_count()} cores\n")
    return print_table(ROWS, {f"{options.workloads:,} Deployments": figures})


if __name__ == "__main__":
    sys.exit(main())
