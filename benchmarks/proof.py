"""How often the automatic proof fails a healthy release or passes a bad one, amid evictions and drains; and its delay.

Fails if a healthy release fails, fewer than 99% of the bad ones are caught, or the median verdict comes more than
50 ms after kubectl's for a rolling update, or 10.5 s after it for a first install.
"""

import argparse
import itertools
import os
import platform
import random
import statistics
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from release_observer.kube.client import ApiError
from tests.harness.cluster import simulated_cluster
from tests.harness.scenes import stable
from tests.harness.waiting import eventually

KINDS = ("Deployment", "Deployment", "Deployment", "StatefulSet", "DaemonSet")
HEALTHY_TAGS = ("v2", "v2-slow3", "v2-stop5", "v2-slow12")
# Each Pod is ready at once, and fails within ten seconds.
FAULTS = {
    "Crashes after 3 s": "v2-crash-after3",
    "Crashes after 8 s": "v2-crash-after8",
    "Out of memory after 5 s": "v2-oom-after5",
    "Unready after 6 s": "v2-unready-after6",
}
NODES = 4
# A bad release's is short, so that its failure comes within the run.
STALL_SECONDS = {"healthy": 60, "bad": 15}
GOALS = {"Rolling update whose first Pod has proved itself": 0.05, "First install without probes": 10.5}
# For each Pod, each second.
_EVICTION_CHANCE = 0.02
_PATIENCE_SECONDS = 120
_UNDER_WAY = (None, "Pending", "Progressing")


def release(ns, index, tag, stall):
    """Every other release is a first install. Returns the record's status once it has a verdict, or in the end."""
    kind, name = KINDS[index % len(KINDS)], f"web-{index}"
    spec = {"podManagementPolicy": "Parallel"} if kind == "StatefulSet" else None
    options = {"spec": spec, "pod": {"terminationGracePeriodSeconds": 30}}
    if index // len(HEALTHY_TAGS) % 2:
        ns.workload(kind, name, "v1", wait=True, **options)
        written = ns.set_image(name, tag)
    else:
        written = ns.workload(kind, name, tag, **options)
    ns.record(name, written, stallSeconds=stall)

    def verdict():
        time.sleep(2)
        status = ns.status(name)
        return (status.get("phase") not in _UNDER_WAY or time.monotonic() > patience) and status

    patience = time.monotonic() + _PATIENCE_SECONDS
    status = eventually(verdict, f"a verdict on {ns}/{name}", timeout=2 * _PATIENCE_SECONDS)
    ns.api.delete(kind, name, ns.name)
    return status


def evict(cluster, ns, name, *, by_kubelet):
    if by_kubelet:
        ns.behave(name, "evicted")
        return "evictions for a node's memory"
    cluster.sandbox.evict(ns.name, name)
    return "evictions"


def weather(cluster, namespaces, rng, over):
    """Evictions at random, and a drain every 20 s."""
    done, drained = Counter(), None
    for turn in itertools.count():
        if over.wait(0.5):
            break
        if turn % 40 == 0:
            if drained:
                cluster.sandbox.uncordon(drained)
            cluster.sandbox.drain(drained := rng.choice(cluster.nodes()))
            done["drains"] += 1
            continue
        ns = namespaces[turn % len(namespaces)]
        for pod in ns.items("Pod", fields="status.phase=Running"):
            if rng.random() < _EVICTION_CHANCE:
                with suppress(ApiError):
                    done[evict(cluster, ns, pod["metadata"]["name"], by_kubelet=rng.random() < 0.5)] += 1
    if drained:
        cluster.sandbox.uncordon(drained)
    return done


def play(cluster, count, rate, seed):
    over = threading.Event()
    with cluster.namespace() as good, cluster.namespace() as bad, ThreadPoolExecutor(2 * count + 1) as pool:
        good.use_default_proof()
        bad.use_default_proof()
        storm = pool.submit(weather, cluster, [good, bad], random.Random(seed), over)
        healthy, doomed = [], []
        try:
            for index in range(count):
                tag, fault = HEALTHY_TAGS[index % len(HEALTHY_TAGS)], list(FAULTS)[index % len(FAULTS)]
                healthy.append(pool.submit(release, good, index, tag, STALL_SECONDS["healthy"]))
                doomed.append((fault, pool.submit(release, bad, index, FAULTS[fault], STALL_SECONDS["bad"])))
                time.sleep(2 / rate)
            results = [each.result() for each in healthy], [(fault, each.result()) for fault, each in doomed]
        finally:
            over.set()
        return storm.result(), *results


def delay(ns, name, *, first_install):
    """The seconds from the end of `kubectl rollout status` to the end of `kubectl wait` on the record."""
    if first_install:
        written = ns.deployment(name, "v1-slow3")
    else:
        one_by_one = {"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
        ns.deployment(name, "v1", 3, spec=one_by_one, wait=True)
        written = ns.set_image(name, "v2-slow6")
    ns.record(name, written)

    def ended(*arguments):
        ns.kubectl(*arguments, "--timeout=90s")
        return time.monotonic()

    with ThreadPoolExecutor(2) as pool:
        theirs = pool.submit(ended, "rollout", "status", f"deployment/{name}")
        ours = pool.submit(ended, "wait", f"releaseobservation/{name}", "--for=condition=Succeeded")
        return ours.result() - theirs.result()


def delays(cluster, samples):
    """Each release starts a little after the last, so that no two end together."""
    with cluster.namespace() as ns, ThreadPoolExecutor(2 * samples) as pool:
        ns.use_default_proof()
        runs = {title: [] for title in GOALS}
        for index in range(2 * samples):
            runs[list(GOALS)[index % 2]].append(pool.submit(delay, ns, f"web-{index}", first_install=index % 2))
            time.sleep(0.85)
        return {title: [each.result() for each in futures] for title, futures in runs.items()}


def is_sound(status):
    phases = {entry["phase"] for entry in status["timeline"]}
    return (
        status["phase"] == "Succeeded"
        and phases <= {*_UNDER_WAY, "Succeeded"}
        and stable(status).get("status") != "False"
    )


def report(struck, healthy, doomed, measured):
    """Prints the figures, and returns whether they meet the goals."""
    failed = [status for status in healthy if not is_sound(status)]
    print("Weather: " + ", ".join(f"{count} {what}" for what, count in sorted(struck.items())))
    print(
        f"Healthy releases that failed: {len(failed)} of {len(healthy)}",
        *(each["message"] for each in failed),
        sep="\n",
    )
    print("\n| Fault | Had rolled out | Caught | With its cause |\n|---|---|---|---|")
    caught = 0
    for fault in FAULTS:
        played = [status for kind, status in doomed if kind == fault]
        rolled_out = sum(any(entry["reason"] == "Settling" for entry in status["timeline"]) for status in played)
        stopped = [status for status in played if status["phase"] not in (*_UNDER_WAY, "Succeeded")]
        caught += len(stopped)
        named = sum(any(each["active"] for each in status.get("blockers", ())) for status in stopped)
        print(f"| {fault} | {rolled_out} | {len(stopped)} of {len(played)} | {named} |")
    for _, status in doomed:
        if status["phase"] in (*_UNDER_WAY, "Succeeded"):
            print(f"Not caught: {status['phase']}: {status['message']}")
    print("\n| Verdict after kubectl's | Median | Worst | Goal |\n|---|---|---|---|")
    for title, seconds in measured.items():
        print(f"| {title} | {statistics.median(seconds):.3f} s | {max(seconds):.3f} s | {GOALS[title]} s |")
    prompt = all(statistics.median(seconds) <= GOALS[title] for title, seconds in measured.items())
    return not failed and caught >= 0.99 * len(doomed) and prompt


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.proof", description=__doc__)
    parser.add_argument("--releases", type=int, default=200, help="healthy releases, and as many bad (default: 200)")
    parser.add_argument("--rate", type=float, default=2.5, help="releases that start each second (default: 2.5)")
    parser.add_argument("--samples", type=int, default=10, help="releases for each delay (default: 10)")
    parser.add_argument("--seed", type=int, default=1, help="the seed of the weather (default: 1)")
    options = parser.parse_args()
    if min(options.releases, options.samples) < 1 or options.rate <= 0:
        parser.error("--releases, --samples and --rate must be above 0")

    with simulated_cluster(nodes=NODES) as cluster, cluster.new_operator():
        machine = f"{os.cpu_count()} cores ({platform.machine()}), load {os.getloadavg()[0]:.1f}"
        print(f"Kubernetes {cluster.plane.version}, {machine}, seed {options.seed}", flush=True)
        measured = delays(cluster, options.samples)
        results = play(cluster, options.releases, options.rate, options.seed)
    return 0 if report(*results, measured) else 1


if __name__ == "__main__":
    sys.exit(main())
