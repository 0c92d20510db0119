"""Tell many stories, and count their violations by kind. It fails if there is any."""

import argparse
import gc
import sys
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
    kinds, attempts, phases, stories = options.kind or SUBJECTS, 0, Counter(), defaultdict(list)
    # The imported modules are most of what the garbage collector would walk.
    gc.freeze()
    gc.set_threshold(50_000)
    for seed in range(options.first, options.first + options.seeds):
        for kind in kinds:
            result = simulate(kind, seed, calm=options.calm)
            attempts += sum(len(workload.attempts) for workload in result.history.workloads.values())
            phases.update(record.status.get("phase") for record in result.history.records.values())
            phases.update(f"set {each.status.get('phase')}" for each in result.history.sets.values())
            for name, violation in {violation.kind: violation for violation in result.violations}.items():
                print(f"{kind} {seed}: {violation}", flush=True)
                stories[name].append(f"{kind} {seed}")
    seconds = time.process_time() - started
    print(f"\n{options.seeds * len(kinds):,} stories, {attempts:,} attempts, {seconds:.0f} s of CPU")
    print("Last phases:", ", ".join(f"{phase} {count:,}" for phase, count in phases.most_common()))
    for name, found in sorted(stories.items()):
        print(f"{name}: {len(found)} stories ({', '.join(found[:_SEEDS_SHOWN])})")
    print("" if stories else "No violations")
    return 1 if stories else 0


if __name__ == "__main__":
    sys.exit(main())
