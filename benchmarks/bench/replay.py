"""Start-up and memory with more objects than this machine's API server carries. Fails if a target is missed.

One Deployment is released twenty times on a real control plane, and what was stored is replayed in many copies.
"""

import argparse
import contextlib
import gc
import json
import sys
import time
import urllib.request
from pathlib import Path

from benchmarks.bench.load import deployment
from benchmarks.bench.process import cpu_seconds, peak_mib
from benchmarks.bench.replay_server import NAME, NAMESPACE
from benchmarks.bench.table import print_table
from release_observer.api import names
from release_observer.kube import resources
from release_observer.sandbox.operator_process import OperatorProcess
from release_observer.sandbox.processes import ProcessGroup, reserve_port
from tests.harness.cluster import ROOT, simulated_cluster
from tests.harness.waiting import eventually

_RELEASES = 20
_LISTED = (
    resources.NAMESPACES,
    resources.WORKLOADS["Deployment"],
    resources.REPLICA_SETS,
    resources.PODS,
    resources.RECORDS,
    resources.SETS,
)
_GROUPS = ("apps/v1", "batch/v1", "apiextensions.k8s.io/v1", names.API_VERSION)
# (Deployments, Pods of each, records of each), and the most MiB that meet the target.
FLEETS = {"small": ((1000, 2, 20), None), "large": ((5000, 2, 20), 300), "limit": ((10_000, 15, 1), 512)}
ROWS = [
    ("cpu_seconds", "CPU to ready, less an empty cluster's (s)", None),
    ("json_seconds", "`json.loads` of the same lists (s)", None),
    ("cpu_ratio", "Their ratio", 2),
    ("settled_cpu_seconds", "CPU after that, to reconcile each workload and serve a scrape (s)", None),
    ("peak_mib", "Resident memory, peak (MiB)", None),
    ("over_mib", "Over its target (MiB)", 0),
    ("writes", "Writes", 0),
]


def take_sample():
    """Every object of one workload with automatic records, whose last release is still watched."""
    settings = {"labels": {names.OBSERVE_LABEL: "true"}, "annotations": {names.WATCH_ANNOTATION: str(365 * 86400)}}
    with simulated_cluster() as cluster, cluster.new_operator(), cluster.namespace(NAMESPACE, **settings) as ns:

        def succeeded():
            records = sorted(ns.records(), key=lambda record: record["spec"]["intent"]["generation"])
            return [record for record in records if record["status"].get("phase") == "Succeeded"]

        for number in range(1, _RELEASES + 1):
            ns.apply(deployment(NAME, 2, f"v{number}"))
            eventually(lambda: len(succeeded()) == number, f"release {number}")  # noqa: B023
        members = [{key: succeeded()[-1]["metadata"][key] for key in ("name", "uid")}]
        head = {"apiVersion": names.API_VERSION, "kind": resources.SETS.kind, "metadata": {"name": NAME}}
        ns.create({**head, "spec": {"owner": "bench", "members": members}})
        eventually(lambda: ns.get(resources.SETS.kind, NAME)["status"].get("phase") == "Succeeded", "the set")
        eventually(lambda: len(ns.pods()) == 2, "the old Pods to go")
        objects = {each.plural: cluster.api.items(each.kind, NAMESPACE) for each in _LISTED if each.namespaced}
        objects |= {"namespaces": [cluster.api.get("Namespace", NAMESPACE)], resources.RECORDS.plural: succeeded()}
        paths = ("/api", "/api/v1", "/apis", *(f"/apis/{group}" for group in _GROUPS))
        return {"objects": objects, "discovery": {path: cluster.api.request("GET", path) for path in paths}}


@contextlib.contextmanager
def replayed(sample_path, size):
    """Yields the server's URL, and an operator for it that is not started yet."""
    with contextlib.closing(ProcessGroup()) as group:
        port = reserve_port()
        url = f"http://127.0.0.1:{port}"
        command = [sys.executable, "-m", "benchmarks.bench.replay_server", sample_path, *map(str, (port, *size))]
        server = group.add("replay", command, {"PYTHONPATH": str(ROOT)})
        server.start()
        server.wait_until(lambda: _answers(url))
        config = {
            "current-context": "replay",
            "contexts": [{"name": "replay", "context": {"cluster": "replay", "user": "replay"}}],
            "clusters": [{"name": "replay", "cluster": {"server": url}}],
            "users": [{"name": "replay", "user": {"token": "unused"}}],
        }
        (group.directory / "kubeconfig").write_text(json.dumps(config))
        yield url, OperatorProcess(group, group.directory / "kubeconfig")


def measure(sample_path, size):
    with replayed(sample_path, size) as (url, operator):
        operator.start(wait=False)
        operator.process.wait_until(operator.ready, timeout=1800)
        ready = cpu_seconds(operator.process.pid)
        operator.get("/metrics")
        settled = -1
        while (now := cpu_seconds(operator.process.pid)) - settled > 0.05:
            settled = now
            time.sleep(1)
        figures = {
            "cpu_seconds": ready,
            "settled_cpu_seconds": settled - ready,
            "peak_mib": peak_mib(operator.process.pid),
        }
        operator.kill()
        return figures | {"writes": len(json.loads(_get(f"{url}/writes"))), "json_seconds": _json_seconds(url)}


def _json_seconds(url):
    """Without the garbage collector, whose time depends on what else this process holds."""
    gc.disable()
    seconds = 0.0
    for resource in _LISTED:
        token = "0"
        while token:
            page = _get(f"{url}{resource.path()}?limit=100&continue={token}")
            started = time.process_time()
            token = json.loads(page)["metadata"].get("continue")
            seconds += time.process_time() - started
    return seconds


def _get(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return response.read()


def _answers(url):
    with contextlib.suppress(OSError):
        return _get(f"{url}/writes")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bench.replay", description=__doc__)
    parser.add_argument("fleets", nargs="*", metavar="FLEET", help=f"some of {', '.join(FLEETS)}; by default all")
    parser.add_argument("--sample", type=Path, default=ROOT / "build/replay-sample.json", help="made if it is missing")
    options = parser.parse_args()
    if unknown := set(options.fleets) - set(FLEETS):
        parser.error(f"no fleet is named {', '.join(unknown)}")
    if not options.sample.exists():
        options.sample.parent.mkdir(parents=True, exist_ok=True)
        options.sample.write_text(json.dumps(take_sample()))
    empty, columns = measure(options.sample, (0, 1, 1))["cpu_seconds"], {}
    for size, most_mib in (FLEETS[name] for name in options.fleets or FLEETS):
        figures = measure(options.sample, size)
        figures["cpu_seconds"] -= empty
        figures["cpu_ratio"] = figures["cpu_seconds"] / figures["json_seconds"]
        figures["over_mib"] = most_mib and max(figures["peak_mib"] - most_mib, 0)
        print(size, figures, file=sys.stderr, flush=True)
        columns[f"{size[0]:,} Deployments, {size[0] * size[1]:,} Pods, {size[0] * size[2]:,} records"] = figures
    return print_table(ROWS, columns)


if __name__ == "__main__":
    sys.exit(main())
