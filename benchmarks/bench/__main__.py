"""Speed and size on a real control plane, each part on a new one. Fails if a target is missed. Linux only."""

import argparse
import asyncio
import os
import platform
import statistics
import subprocess
import sys
import time

from benchmarks.bench.load import Load
from benchmarks.bench.lookout import lookout_on
from benchmarks.bench.measures import Run
from benchmarks.bench.table import print_table
from release_observer.kube.client import Client
from release_observer.kube.credentials import load_credentials
from release_observer.sandbox.operator_process import RELOBS
from tests.harness.cluster import simulated_cluster

# (figure, description, the most that meets the target)
ROWS = [
    ("records", "Records in the fleet", None),
    ("median_ms", "Verdict after kubectl returns, median (ms)", 50),
    ("p99_ms", "Verdict after kubectl returns, p99 (ms)", 250),
    ("burst_median_ms", "Releases at once: verdict after completion, median (ms)", None),
    ("burst_worst_ms", "Releases at once: verdict after completion, worst (ms)", 2000),
    ("fairness_worst_ms", "Beside a noisy namespace: verdict after completion, worst (ms)", 2000),
    ("peak_memory_mib", "Resident memory, peak (MiB)", 200),
    ("ready_seconds", "Restart to ready (s)", 20),
    ("restart_writes", "Records rewritten by a restart", 0),
    ("idle_cpu_percent", "Idle CPU (% of a core)", 1),
    ("idle_writes", "Idle writes to records", 0),
    ("first_scrape_ms", "First scrape of /metrics after a start (ms)", None),
    ("scrape_ms", "Slowest later scrape (ms)", None),
    ("memory_mib", "Resident memory, idle (MiB)", 200),
    ("record_cpu_ms", "1,000 new records at once: CPU for each (ms)", 3),
    ("rollout_cpu_seconds", "A 500-replica rollout: CPU (s)", None),
    ("rollout_cpu_share", "The same, over the controller manager's", 1),
    ("pod_event_cpu_ms", "CPU for each event of an unobserved Pod (ms)", 0.25),
    ("namespaces_mib", "120 watched namespaces: resident memory, peak (MiB)", 200),
    ("namespaces_requests", "The same: requests a second when idle", 5),
    ("help_seconds", "`relobs --help` (s)", 0.3),
]


async def verdicts(run, options):
    run.note(help_seconds=statistics.median(_help_seconds() for _ in range(9)))
    await run.populate(options.workloads)
    await run.latency(options.samples)
    await run.burst(options.burst)
    await run.fairness(options.burst * 5)


async def idle(run, options):
    await run.populate(options.workloads)
    await run.restart()
    await run.idle(options.idle_seconds)


async def costs(run, options):
    await asyncio.to_thread(run.operator.start)
    await run.new_records(1000)
    await run.large_rollout(500)
    await run.pod_events(options.unobserved_pods)


async def namespaces(run, options):
    await run.watched_namespaces(120, options.idle_seconds)


PARTS = {part.__name__: part for part in (verdicts, idle, costs, namespaces)}


async def measure(cluster, part, options):
    async with Client(load_credentials(str(cluster.kubeconfig))) as client, lookout_on(client) as lookout:
        run = Run(cluster, cluster.new_operator("--leader-elect"), Load(client), lookout)
        await part(run, options)
    return run.figures


def _help_seconds():
    started = time.monotonic()
    subprocess.run([*RELOBS, "--help"], check=True, capture_output=True)
    return time.monotonic() - started


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}; by default all")
    parser.add_argument("--workloads", type=int, default=100, help="in the fleet; each has 5 Pods and about 6 records")
    parser.add_argument("--samples", type=int, default=200, help="rollouts raced against kubectl")
    parser.add_argument("--burst", type=int, default=200, help="releases at once")
    parser.add_argument("--idle-seconds", type=int, default=60)
    parser.add_argument("--unobserved-pods", type=int, default=2000, help="each is created, and then made ready")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is named {', '.join(unknown)}")
    if (
        min(options.workloads, options.burst) < 4
        or min(options.samples, options.idle_seconds, options.unobserved_pods) < 1
    ):
        parser.error("--workloads and --burst must be at least 4, and the others at least 1")

    load, figures = os.getloadavg()[0], {}
    for name in options.parts or PARTS:
        print(name, file=sys.stderr)
        with simulated_cluster(nodes=10) as cluster:
            figures |= asyncio.run(measure(cluster, PARTS[name], options))
            version = cluster.plane.version
    print(f"Kubernetes {version}, Python {platform.python_version()}, {os.cpu_count()} cores, load {load:.1f} before\n")
    return print_table(ROWS, {"Result": figures})


if __name__ == "__main__":
    sys.exit(main())
