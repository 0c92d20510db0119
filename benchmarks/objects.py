"""How soon the verdict follows the last of a release's many objects, and how many requests judging them takes.

The release is custom resources of one kind. All are made ready but one, and the time runs from that one's status write
to the end of `relobs run`. Fails if the median is over the goal.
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
_READS = ("LIST", "WATCH", "GET")


def reads(cluster):
    """The reads of the kind that the API server has finished or is still serving."""
    lines = cluster.kubectl("get", "--raw", "/metrics").stdout.splitlines()
    counted = (
        line for line in lines if line.startswith(("apiserver_request_total{", "apiserver_longrunning_requests{"))
    )
    ours = (
        line for line in counted if 'resource="gadgets"' in line and any(f'verb="{verb}"' in line for verb in _READS)
    )
    return sum(int(float(line.split()[-1])) for line in ours)


def make_ready(ns, body):
    status = {"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True"}]}
    ns.api.patch(KIND, body["metadata"]["name"], {"status": status}, ns.name, subresource="status")


def measure(cluster, count, local):
    """Seconds to the verdict on standard output, and the reads of the kind from the command's start to its end."""
    with cluster.namespace() as ns:
        rule = {"relobs.dev/ready-when": "condition=Ready"}
        bodies = [objects.custom(KIND, f"gadget-{number}", annotations=rule) for number in range(count)]
        path = cluster.directory / "gadgets.yaml"
        path.write_text(yaml.safe_dump_all(bodies))
        command = [sys.executable, "-m", "release_observer", "run", "-n", ns.name, *["--local"] * local, "-o", "json"]
        command += ["--", "kubectl", "create", "-f", str(path)]
        log = cluster.directory / "gadgets.log"
        before = reads(cluster)
        with (
            log.open("w") as errors,
            subprocess.Popen(command, env=cluster.env, stdout=subprocess.PIPE, stderr=errors) as run,
        ):
            try:
                eventually(lambda: "ready-when" in log.read_text(), "the wait to begin", timeout=180)
                for body in bodies[1:]:
                    make_ready(ns, body)
                # The backlog of those writes is not what is timed.
                time.sleep(3)
                started = time.monotonic()
                make_ready(ns, bodies[0])
                run.stdout.read(1)
                seconds = time.monotonic() - started
                run.communicate(timeout=60)
            finally:
                run.kill()
        if run.returncode:
            raise RuntimeError(f"relobs run exited with {run.returncode}:\n{log.read_text()[-2000:]}")
        return seconds, reads(cluster) - before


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
        print("| Judged by | Verdict, median | Verdict, worst | Reads of the kind, most |\n|---|---|---|---|")
        for title, local in (("The command", True), ("The operator", False)):
            with nullcontext() if local else cluster.new_operator():
                times, counts = zip(
                    *(measure(cluster, options.objects, local) for _ in range(options.runs)), strict=True
                )
            worst = max(worst, median := statistics.median(times))
            print(f"| {title} | {median * 1000:.0f} ms | {max(times) * 1000:.0f} ms | {max(counts)} |", flush=True)
    print(f"\nThe goal is {GOAL_SECONDS * 1000:.0f} ms.")
    return 1 if worst > GOAL_SECONDS else 0


if __name__ == "__main__":
    sys.exit(main())
