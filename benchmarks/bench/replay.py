"""Start-up and memory with more objects than this machine's API server carries. Fails if a target is missed.

One Deployment is released twenty times on a real control plane, and what was stored is replayed in many copies.
"""

import argparse
import asyncio
import contextlib
import json
import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench.process import cpu_seconds, peak_mib, usage_of
from benchmarks.bench.replay_sample import take_sample
from benchmarks.bench.start import cpu_to_ready, json_seconds
from benchmarks.bench.table import print_table
from release_observer.errors import ExplainedError
from release_observer.kube.client import Client
from release_observer.kube.credentials import load_credentials
from release_observer.sandbox.certificates import Authority
from release_observer.sandbox.operator_process import RELOBS, OperatorProcess
from release_observer.sandbox.processes import ProcessGroup, reserve_port
from tests.harness.cluster import ROOT


class Size(NamedTuple):
    deployments: int
    pods_each: int
    records_each: int
    open_sets: int = 0

    def __str__(self):
        sets = f", {self.open_sets} open sets" if self.open_sets else ""
        pods, records = self.deployments * self.pods_each, self.deployments * self.records_each
        return f"{self.deployments:,} Deployments, {pods:,} Pods, {records:,} records{sets}"


# With the most MiB that meet the target.
FLEETS = {
    "small": (Size(500, 2, 20), None),
    "large": (Size(5000, 2, 20), 300),
    "limit": (Size(10_000, 15, 1, open_sets=500), 512),
}
COMMANDS = {"status": "status -A", "report": "report -A", "history": "history -A -o json"}
ROWS = [
    ("cpu_seconds", "CPU to ready, less an empty cluster's (s)", None),
    ("json_seconds", "`json.loads` of the same lists (s)", None),
    ("cpu_ratio", "Their ratio", 2),
    ("settled_cpu_seconds", "CPU after that, to judge each workload and set and serve a scrape (s)", None),
    ("idle_cpu_percent", "CPU after that, with sets open (% of a core)", None),
    ("watches", "Open watches", None),
    ("peak_mib", "Resident memory, peak (MiB)", None),
    ("over_mib", "Over its target (MiB)", 0),
    ("writes", "Writes, other than the open sets' verdicts", 0),
    *((f"{name}_cpu_seconds", f"`{command}`: CPU (s)", None) for name, command in COMMANDS.items()),
    *((f"{name}_peak_mib", f"`{command}`: peak memory (MiB)", None) for name, command in COMMANDS.items()),
]
# `large` is ten times `small`. A tenth is allowed for noise.
GROWTH_ROWS = [
    (figure, description.rpartition(" (")[0], 11)
    for figure, description, _ in ROWS
    if figure.endswith(("cpu_seconds", "peak_mib"))
]
_IDLE_SECONDS = 30


@contextlib.contextmanager
def replayed(sample_path, size):
    """Yields an operator for the replay, which is not started yet."""
    with contextlib.closing(ProcessGroup()) as group:
        port, authority, kubeconfig = reserve_port(), Authority(group.directory), group.directory / "kubeconfig"
        place = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(authority.path)}
        config = {
            "current-context": "replay",
            "contexts": [{"name": "replay", "context": {"cluster": "replay", "user": "replay"}}],
            "clusters": [{"name": "replay", "cluster": place}],
            "users": [{"name": "replay", "user": {"token": "unused"}}],
        }
        kubeconfig.write_text(json.dumps(config))
        arguments = map(str, (sample_path.resolve(), port, *authority.issue("replay", ["127.0.0.1"]), *size))
        command = [sys.executable, "-m", "benchmarks.bench.replay_server", *arguments]
        server = group.add("replay", command, {"PYTHONPATH": str(ROOT)})
        server.start()
        server.wait_until(lambda: _seen(kubeconfig))
        yield OperatorProcess(group, kubeconfig)


def measure(operator, size):
    ready, pid = cpu_to_ready(operator), operator.process.pid
    operator.get("/metrics")
    settled = -1
    while (now := cpu_seconds(pid)) - settled > 0.1 or _judged(operator.kubeconfig) < size.open_sets:
        settled = now
        time.sleep(2)
    figures = {"cpu_seconds": ready, "settled_cpu_seconds": now - ready}
    if size.open_sets:
        time.sleep(_IDLE_SECONDS)
        figures["idle_cpu_percent"] = (cpu_seconds(pid) - now) / _IDLE_SECONDS * 100
    seen = _seen(operator.kubeconfig)
    figures |= {"peak_mib": peak_mib(pid), "writes": len(seen["writes"]), "watches": seen["watches"]}
    operator.kill()
    return figures | {"json_seconds": json_seconds(operator.kubeconfig)}


def measure_commands(kubeconfig):
    figures = {}
    for name, command in COMMANDS.items():
        used = usage_of([*RELOBS, *command.split()], os.environ | {"KUBECONFIG": str(kubeconfig)})
        figures |= {f"{name}_cpu_seconds": used.cpu_seconds, f"{name}_peak_mib": used.peak_mib}
    return figures


def _judged(kubeconfig):
    """How many sets have a result for every object, and are still open."""
    statuses = _seen(kubeconfig)["sets"].values()
    assert not any(status.get("finishTime") for status in statuses), "a set has ended"
    return sum(all(each["reason"] != "NotRead" for each in status["objects"]) for status in statuses)


def _seen(kubeconfig):
    """What the replay has been sent. None until it answers."""

    async def ask():
        async with Client(load_credentials(str(kubeconfig))) as client:
            return await client.request("GET", "/seen")

    with contextlib.suppress(ExplainedError):
        return asyncio.run(ask())


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bench.replay", description=__doc__)
    parser.add_argument("fleets", nargs="*", metavar="FLEET", help=f"some of {', '.join(FLEETS)}; by default all")
    parser.add_argument("--sample", type=Path, default=ROOT / "build/replay-objects.json", help="made if it is missing")
    options = parser.parse_args()
    if unknown := set(options.fleets) - set(FLEETS):
        parser.error(f"no fleet is named {', '.join(unknown)}")
    if not options.sample.exists():
        options.sample.parent.mkdir(parents=True, exist_ok=True)
        options.sample.write_text(json.dumps(take_sample()))
    with replayed(options.sample, Size(0, 1, 1)) as operator:
        empty, results = cpu_to_ready(operator), {}
    for name in options.fleets or FLEETS:
        size, most_mib = FLEETS[name]
        with replayed(options.sample, size) as operator:
            figures = results[name] = measure(operator, size)
            figures |= {} if size.open_sets else measure_commands(operator.kubeconfig)
        figures["cpu_seconds"] -= empty
        figures["cpu_ratio"] = figures["cpu_seconds"] / figures["json_seconds"]
        figures["over_mib"] = most_mib and max(figures["peak_mib"] - most_mib, 0)
        print(name, figures, file=sys.stderr, flush=True)
    missed = print_table(ROWS, {str(FLEETS[name][0]): figures for name, figures in results.items()})
    if {"small", "large"} <= results.keys():
        print()
        growth = {figure: results["large"][figure] / results["small"][figure] for figure, _, _ in GROWTH_ROWS}
        missed |= print_table(GROWTH_ROWS, {"At ten times the size, times": growth})
    return missed


if __name__ == "__main__":
    sys.exit(main())
