"""Release at random on a real control plane, under faults, and check every record against what the Pods really did.

It stops at --attempts or --seconds, whichever comes first, and fails on any violation.
"""

import argparse
import asyncio
import gzip
import json
import sys
from pathlib import Path

from benchmarks.soak import admission
from benchmarks.soak.journal import start_second_apiserver
from benchmarks.soak.report import print_report
from benchmarks.soak.run import Soak
from release_observer.kube.client import Client
from release_observer.kube.credentials import load_credentials
from tests.harness.chaos.rig import faulty_rig
from tests.harness.cluster import simulated_cluster


def positive(text):
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number above 0")
    return int(text)


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--attempts", type=positive, default=2000, help="releases to make (default: 2000)")
    parser.add_argument("--seconds", type=positive, default=1800, help="longest time to release for (default: 1800)")
    parser.add_argument("--workloads", type=positive, default=18, help="workloads that change at once (default: 18)")
    parser.add_argument("--seed", type=int, default=1, help="chooses the releases and faults (default: 1)")
    parser.add_argument("--no-faults", dest="faults", action="store_false", help="leave the operator undisturbed")
    parser.add_argument("--calm", dest="weather", action="store_false", help="with no weather")
    parser.add_argument(
        "--evidence",
        type=Path,
        default=Path("build/soak"),
        metavar="DIRECTORY",
        help="where a failed run leaves the oracle's log and the operator's (default: build/soak)",
    )
    return parser.parse_args()


async def run(rig, kubeconfig, options):
    async with Client(load_credentials(str(kubeconfig))) as client:
        soak = Soak(rig, client, options)
        await soak.run()
    return soak


def keep_evidence(soak, rig, directory):
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "operator.log").write_text(rig.operator.log())
    with gzip.open(directory / "writes.jsonl.gz", "wt", compresslevel=1) as file:
        file.writelines(json.dumps(event._asdict()) + "\n" for event in soak.journal.events())
    print(f"\nThe logs are in {directory}")


def main():
    options = parse_options()
    with simulated_cluster(nodes=0, apiserver_flags=admission.FLAGS) as cluster, faulty_rig(cluster) as rig:
        # The weather adds the nodes.
        cluster.sandbox.simulator.start()
        admission.install(cluster)
        soak = asyncio.run(run(rig, start_second_apiserver(cluster), options))
        print_report(soak, options, cluster.plane.version)
        if soak.violations:
            keep_evidence(soak, rig, options.evidence)
    return 1 if soak.violations else 0


if __name__ == "__main__":
    sys.exit(main())
