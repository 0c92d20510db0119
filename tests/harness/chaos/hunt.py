"""Tell many stories, and count their violations by kind. It fails if there is any. Ctrl-C ends it early."""

import argparse
import gc
import itertools
import signal
import sys
import threading
import time
from collections import Counter, defaultdict

from tests.harness.chaos.simulation import SUBJECTS, simulate

_SEEDS_SHOWN = 12


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.harness.chaos.hunt", description=__doc__)
    parser.add_argument("seeds", type=int, nargs="?", default=2000, help="stories of each kind (default: 2000)")
    parser.add_argument("--first", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--kind", choices=SUBJECTS, action="append", help="only this kind; repeatable")
    parser.add_argument("--calm", action="store_true", help="with no weather")
    return parser.parse_args()


def main():
    options, started = parse_options(), time.process_time()
    kinds, told, attempts, phases, stories = options.kind or SUBJECTS, Counter(), 0, Counter(), defaultdict(list)
    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())
    # The imported modules are most of what the garbage collector would walk.
    gc.freeze()
    gc.set_threshold(50_000)
    for seed, kind in itertools.product(range(options.first, options.first + options.seeds), kinds):
        if stopped.is_set():
            break
        result = simulate(kind, seed, calm=options.calm)
        told[kind] += 1
        attempts += sum(len(workload.attempts) for workload in result.history.workloads.values())
        phases.update(record.status.get("phase", "none") for record in result.history.records.values())
        phases.update(f"set {each.status.get('phase')}" for each in result.history.sets.values())
        for name, violation in {violation.kind: violation for violation in result.violations}.items():
            print(f"{kind} {seed}: {violation}", flush=True)
            stories[name].append(f"{kind} {seed}")
    print(f"\nStories: {_counts(told)}; {attempts:,} attempts; {time.process_time() - started:.0f} s of CPU")
    print(f"Last phases: {_counts(phases)}")
    for name, found in sorted(stories.items()):
        print(f"{name}: {len(found)} stories ({', '.join(found[:_SEEDS_SHOWN])})")
    print("" if stories else "No violations")
    return 1 if stories else 0


def _counts(counter):
    return ", ".join(f"{name} {count:,}" for name, count in counter.most_common())


if __name__ == "__main__":
    sys.exit(main())
