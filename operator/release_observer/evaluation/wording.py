"""Phrases that many messages share."""

from collections import Counter

from release_observer.api.spec import MAX_IMAGE_LENGTH, MAX_IMAGES, ContainerImage
from release_observer.api.status import Binding
from release_observer.text import cap, clean
from release_observer.workloads.snapshot import Snapshot
from release_observer.workloads.templates import Template

_MOST_REVISIONS_NAMED = 3


def release_name(binding: Binding | None) -> str:
    return f"revision {binding.revision}" if binding and binding.revision else "the release"


def workload_name(snapshot: Snapshot) -> str:
    return f"{snapshot.workload.key.kind} {snapshot.workload.key.name}"


def successor_name(snapshot: Snapshot) -> str:
    image = cap(next((image for _, image in snapshot.workload.template.images), "no image"), 200)
    if snapshot.current is None or snapshot.awaits_number:
        return f"a newer template ({image})"
    return f"revision {snapshot.current.number} ({image})"


def serving(snapshot: Snapshot) -> str:
    """Which revisions have available Pods, newest first."""
    counts: Counter[int] = Counter()
    for pod in (*snapshot.pods, *snapshot.old_pods):
        if snapshot.is_available(pod) and (revision := snapshot.revision_of(pod)):
            counts[revision.number] += 1
    if not counts:
        return "no Pod is available"
    newest = sorted(counts, reverse=True)[:_MOST_REVISIONS_NAMED]
    shares = [f"revision {number} has {counts[number]}/{snapshot.workload.desired}" for number in newest]
    return f"{' and '.join(shares)} available"


def option_name(field: str, flag: str, annotation: str) -> str:
    """An option in each of the ways in which it can be set."""
    return f"{field} ({flag}, or the annotation {annotation})"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def images_of(template: Template) -> tuple[ContainerImage, ...]:
    return tuple(
        ContainerImage(container=container, image=clean(image, MAX_IMAGE_LENGTH))
        for container, image in template.images[:MAX_IMAGES]
        if image.strip()
    )
