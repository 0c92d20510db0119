"""How often the condition Stable blames a healthy release under weather, and how often and soon it catches a bad one.

Fails if more than 1% are blamed falsely, fewer than 99% are caught, or a crash loop takes more than 30 s.
"""

import argparse
import os
import platform
import random
import statistics
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import datetime

from release_observer.kube.client import ApiError
from tests.harness.cluster import simulated_cluster
from tests.harness.namespace import is_rolled_out
from tests.harness.scenes import stable
from tests.harness.waiting import eventually

KINDS = ("Deployment", "Deployment", "Deployment", "StatefulSet", "DaemonSet")
# How long the healthy releases' Pods take to start and to stop.
HEALTHY_TAGS = ("v1", "v1-slow5", "v1-stop5", "v1-slow25")
# The word for the simulated nodes, and how many of the release's three Pods get it.
FAULTS = {
    "Crash loop, every Pod": ("crash", 3),
    "Crash loop, one Pod of three": ("crash", 1),
    "Out of memory, two Pods": ("oom", 2),
    "Readiness lost, every Pod": ("unready", 3),
    "Readiness lost, two Pods": ("unready", 2),
    "Evicted for its own memory": ("memoryhog", 2),
    "Evicted for its own disk": ("diskhog", 1),
}
# The weather strikes the first pool. The faults are in the second, so that no drain ends them.
POOLS = {"stormy": 4, "calm": 3}
CRASH_GOAL_SECONDS = 30
_NODE_CYCLE_SECONDS = 30


def roll_out(ns, count, pool, tags, workers):
    def create(index):
        kind = KINDS[index % len(KINDS)]
        pod = {"nodeSelector": {"pool": pool}, "terminationGracePeriodSeconds": 30}
        spec = {"podManagementPolicy": "Parallel"} if kind == "StatefulSet" else None
        return ns.workload(kind, f"web-{index}", tags[index % len(tags)], 3, pod=pod, spec=spec)

    return list(workers.map(create, range(count)))


def all_rolled_out(ns):
    time.sleep(1)
    return all(is_rolled_out(body) for kind in set(KINDS) for body in ns.items(kind))


def stable_conditions(ns):
    time.sleep(1)
    return {body["metadata"]["name"]: stable(body["status"]) for body in ns.records()}


def break_releases(ns, workloads):
    """Each release's fault, and when it began."""
    pods, broken = defaultdict(list), {}
    for pod in ns.pods():
        pods[pod["metadata"]["labels"]["app"]].append(pod)
    for index, workload in enumerate(workloads):
        name, fault = workload["metadata"]["name"], list(FAULTS)[index % len(FAULTS)]
        word, count = FAULTS[fault]
        broken[name] = fault, time.time()
        for pod in pods[name][:count]:
            ns.behave(pod, word)
    return broken


def disturb_pods(cluster, ns, workloads, rng, until):
    """Strikes one release after another, so that each is struck up to twice."""
    done, pause = Counter(), (until - time.time()) / (2 * len(workloads))
    while time.time() < until:
        workload, started = workloads[done.total() % len(workloads)], time.time()
        pods = [pod for pod in ns.pods(workload) if pod["status"]["phase"] == "Running"]
        action = rng.choice(["evictions", "evictions for a node's memory", "scalings"])
        if not pods or (action == "scalings" and workload["kind"] == "DaemonSet"):
            action = "evictions" if pods else "skipped"
        with suppress(ApiError):
            if action == "scalings":
                ns.scale(workload, rng.choice([1, 2, 4, 6]))
            elif action == "evictions":
                cluster.sandbox.evict(ns.name, rng.choice(pods)["metadata"]["name"])
            elif action != "skipped":
                ns.behave(rng.choice(pods), "evicted")
        done[action] += 1
        time.sleep(max(0, started + pause - time.time()))
    return done


def disturb_nodes(cluster, rng, until):
    done = Counter()
    while time.time() + _NODE_CYCLE_SECONDS <= until:
        dead, drained = (f"stormy-{number}" for number in rng.sample(range(POOLS["stormy"]), 2))
        ends = time.time() + _NODE_CYCLE_SECONDS
        with cluster.node_dead(dead):
            cluster.sandbox.drain(drained)
            time.sleep(max(0, ends - time.time()))
            cluster.sandbox.uncordon(drained)
        done.update(["dead nodes", "drains"])
    return done


def play(cluster, releases, watch, seed):
    for pool, size in POOLS.items():
        for number in range(size):
            cluster.add_node(f"{pool}-{number}", {"pool": pool})
        cluster.sandbox.skew_clock(f"{pool}-0", -30)
        cluster.sandbox.skew_clock(f"{pool}-1", 300)
    with ExitStack() as stack, ThreadPoolExecutor(4) as workers:
        good, bad = (stack.enter_context(cluster.namespace(name)) for name in ("healthy", "bad"))
        healthy = roll_out(good, releases, "stormy", HEALTHY_TAGS, workers)
        doomed = roll_out(bad, releases, "calm", ["v1"], workers)
        eventually(lambda: all_rolled_out(good) and all_rolled_out(bad), "the rollouts", timeout=600)
        for ns, workloads in ((bad, doomed), (good, healthy)):
            for workload in workloads:
                ns.record(workload["metadata"]["name"], workload, watchSeconds=watch)
        for ns in (bad, good):
            eventually(lambda ns=ns: all(stable_conditions(ns).values()), "the successes", timeout=600)

        until = time.time() + watch - 10
        weather = [
            workers.submit(disturb_pods, cluster, good, healthy, random.Random(seed), until),
            workers.submit(disturb_nodes, cluster, random.Random(seed), until),
        ]
        broken = break_releases(bad, doomed)
        struck = sum((part.result() for part in weather), Counter())

        def ended(ns):
            found = stable_conditions(ns)
            return all(condition["reason"] != "Watching" for condition in found.values()) and found

        held, caught = (eventually(lambda ns=ns: ended(ns), "the windows to end", timeout=600) for ns in (good, bad))
    return struck, held, {name: (*broken[name], condition) for name, condition in caught.items()}


def report(struck, held, caught):
    """Prints the figures, and returns whether they meet the goals."""
    reasons = Counter(condition["reason"] for condition in held.values())
    print("Weather: " + ", ".join(f"{count} {what}" for what, count in sorted(struck.items())))
    print(f"Healthy releases: {dict(reasons)}\n\n| Fault | Caught | Median | Worst |\n|---|---|---|---|")
    total, slowest_crash = 0, 0
    for fault, (word, _) in FAULTS.items():
        played = [(began, condition) for kind, began, condition in caught.values() if kind == fault]
        # The condition's time has whole seconds, so one is added.
        delays = [
            datetime.fromisoformat(condition["lastTransitionTime"]).timestamp() + 1 - began
            for began, condition in played
            if condition["status"] == "False"
        ]
        total += len(delays)
        if word == "crash":
            slowest_crash = max([slowest_crash, *delays])
        times = f"{statistics.median(delays):.0f} s | {max(delays):.0f} s" if delays else "|"
        print(f"| {fault} | {len(delays)} of {len(played)} | {times} |")
    print(f"\nBlamed falsely: {reasons['Regressed']} of {len(held)}. Caught: {total} of {len(caught)}.")
    return (
        reasons["Regressed"] <= len(held) / 100 and total >= len(caught) * 0.99 and slowest_crash <= CRASH_GOAL_SECONDS
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stability", description=__doc__)
    parser.add_argument("--releases", type=int, default=200, help="healthy releases, and as many bad (default: 200)")
    parser.add_argument("--watch", type=int, default=80, help="watchSeconds of every record (default: 80)")
    parser.add_argument("--seed", type=int, default=1, help="the seed of the weather (default: 1)")
    options = parser.parse_args()
    if options.releases < 1 or options.watch < 45:
        parser.error("--releases must be at least 1, and --watch at least 45")

    with simulated_cluster(nodes=0) as cluster, cluster.new_operator():
        machine = f"{os.cpu_count()} cores ({platform.machine()}), load {os.getloadavg()[0]:.1f}"
        print(
            f"Kubernetes {cluster.plane.version}, {machine}, seed {options.seed}, watch {options.watch} s", flush=True
        )
        results = play(cluster, options.releases, options.watch, options.seed)
    return 0 if report(*results) else 1


if __name__ == "__main__":
    sys.exit(main())
