"""The nodes that a DaemonSet's rollout waits for. Nodes can join for ever, and those that come later must not count."""

import hashlib
from collections.abc import Collection

from release_observer.api.status import MAX_COHORT_DIGITS, Cohort
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Snapshot

_DIGITS_PER_NODE = 16
_BITS_PER_DIGIT = 4


def cohort_of(snapshot: Snapshot, nodes: Collection[str]) -> Cohort:
    """The names of a thousand nodes do not fit in a status, so it holds a Bloom filter of them."""
    digits = min(len(nodes) * _DIGITS_PER_NODE, MAX_COHORT_DIGITS)
    bits = 0
    for node in nodes:
        bits |= _bits_of(node, digits)
    # A dead node is not desired, but it can come back, and its Pod must then not stand in for another's.
    size = max(len(nodes), snapshot.workload.desired)
    return Cohort(time=snapshot.time, size=size, nodes=f"{bits:0{digits}x}")


def is_newcomer(pod: Pod, cohort: Cohort | None) -> bool:
    """Whether its node certainly joined later. The filter errs only towards waiting for a Pod."""
    if cohort is None or not cohort.nodes or not pod.node:
        return False
    return bool(_bits_of(pod.node, len(cohort.nodes)) & ~int(cohort.nodes, 16))


def _bits_of(node: str, digits: int) -> int:
    digest, width = hashlib.sha256(node.encode()).digest(), digits * _BITS_PER_DIGIT
    return sum({1 << int.from_bytes(digest[start : start + 4]) % width for start in (0, 4, 8)})
