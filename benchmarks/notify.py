"""Whether `relobs notify` loses or repeats a message over many releases, and how soon one follows its verdict.

With --faults, the notifier is killed, the API server restarted and the target fails, all at random. It fails if a
message is lost or a repeat has another id, and without faults if there is any repeat.
"""

import argparse
import asyncio
import contextlib
import random
import statistics
import sys
import threading
import time
from collections import defaultdict

from release_observer.kube.client import Client
from release_observer.kube.credentials import load_credentials
from release_observer.kube.informer import Informer
from release_observer.kube.list_watch import ListWatch
from release_observer.kube.resources import RECORDS
from release_observer.kube.tasks import race
from tests.harness.cluster import simulated_cluster
from tests.harness.notifier import Notifier
from tests.harness.receivers import Receivers
from tests.harness.waiting import eventually

_WORKLOADS = 10
_ANSWERS = [(500, {}), (503, {}), (429, {"Retry-After": "1"}), (None, {})]


def note_verdicts(ns, times, done):
    """When a watch of our own sees each verdict. The stored times are whole seconds."""

    def note(body):
        if body.get("status", {}).get("phase") in ("Succeeded", "Stalled"):
            times.setdefault(body["metadata"]["name"], time.time())

    async def watch():
        async with Client(load_credentials(str(ns.cluster.kubeconfig), None)) as client:
            await race(ListWatch(client, RECORDS, ns.name, Informer(note)).run(), asyncio.to_thread(done.wait))

    asyncio.run(watch())


def play(cluster, ns, notifier, options, chance):
    """Releases in rounds, one to each workload. Returns the messages that are owed, and how many faults there were."""
    owed, faults = set(), defaultdict(int)
    for first in range(0, options.releases, _WORKLOADS):
        names = {f"r{n}": chance.random() < 0.25 for n in range(first, min(first + _WORKLOADS, options.releases))}
        for place, (name, bad) in enumerate(names.items()):
            terms = {"stallSeconds": 2} if bad else {"stallSeconds": 300, "settleSeconds": 0}
            ns.release(name, f"w{place}", name + "-nopull" * bad, **terms)
            owed.add(f"{name} {'failed' if bad else 'succeeded'}")
            if options.faults and chance.random() < 0.08:
                faults["notifier kills"] += 1
                notifier.process.kill()
                notifier.process.start()
        if options.faults and chance.random() < 0.2:
            faults["API server restarts"] += 1
            cluster.plane.apiserver.kill()
            cluster.plane.start_apiserver()
        for name, bad in names.items():
            ns.wait_phase(name, "Stalled" if bad else "Succeeded", timeout=300)
    return owed, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--releases", type=int, default=200)
    parser.add_argument("--faults", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance, luck, verdicts, done = random.Random(options.seed), random.Random(options.seed), {}, threading.Event()
    with simulated_cluster() as cluster, cluster.new_operator(), cluster.namespace() as ns, Receivers() as receivers:
        for place in range(_WORKLOADS):
            ns.deployment(f"w{place}", replicas=1, wait=True)
        if options.faults:
            receivers.interfere = lambda _: luck.choice(_ANSWERS) if luck.random() < 0.2 else None
        else:
            threading.Thread(target=note_verdicts, args=(ns, verdicts, done)).start()
        with Notifier(cluster, "--to", receivers.to("webhook"), "--state-namespace", ns.name) as notifier:
            try:
                owed, faults = play(cluster, ns, notifier, options, chance)
                # What does not come is counted below.
                with contextlib.suppress(AssertionError):
                    eventually(lambda: owed <= set(receivers.told()) and not notifier.metric("backlog"), timeout=300)
            finally:
                done.set()

    ids = defaultdict(list)
    for name, delivery in zip(receivers.told(), receivers.taken, strict=True):
        ids[name].append(delivery.body["id"])
    counts = {
        "lost": len(owed - ids.keys()),
        "not owed": len(ids.keys() - owed),
        "repeats with another id": sum(len(set(each)) - 1 for each in ids.values()),
        "repeats": len(receivers.taken) - len(ids),
    }
    failed_tries = {"tries that the target refused": len(receivers.tries) - len(receivers.taken)}
    for name, number in {"releases": len(owed), **faults, **failed_tries, **counts}.items():
        print(f"{name:32}{number:6}")
    if not options.faults:
        delays = sorted(each.time - verdicts[each.body["data"]["name"]] for each in receivers.taken)
        print(f"seconds from verdict to message: median {statistics.median(delays):.2f}, longest {delays[-1]:.2f}")
    return int(any(number for name, number in counts.items() if name != "repeats" or not options.faults))


if __name__ == "__main__":
    sys.exit(main())
