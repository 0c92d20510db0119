"""Whether a Pod template is the one that an intent means."""

from release_observer.api.spec import Intent
from release_observer.evaluation.wording import images_of
from release_observer.text import cap
from release_observer.workloads.images import difference, is_intended
from release_observer.workloads.snapshot import Snapshot
from release_observer.workloads.templates import Template


def exact_intent(template: Template, *, generation: int | None = None, revision: int | None = None) -> Intent:
    """The digest decides. The images are for people, so one that had to be cut or redacted is left out."""
    actual = dict(template.images)
    images = tuple(entry for entry in images_of(template) if entry.image == actual[entry.container])
    return Intent(images=images, template_digest=template.digest, generation=generation, revision=revision)


def pinned_intent(snapshot: Snapshot) -> Intent:
    """The intent that means the workload's present attempt and no other."""
    workload, revision = snapshot.workload, snapshot.numbered
    number = revision.number if revision else None
    return exact_intent(workload.template, generation=workload.generation, revision=number)


def mismatch(intent: Intent, template: Template) -> str | None:
    """The first way in which the template is not the intended one. Revision and generation are not its business."""
    images = dict(template.images)
    for wanted in intent.images:
        found = images.get(wanted.container)
        if found is None:
            return f"it has no container {wanted.container}, only {cap(', '.join(images), 200)}"
        if not is_intended(wanted.image, found):
            near_miss = difference(wanted.image, found)
            detail = f" ({near_miss})" if near_miss else ""
            return f"container {wanted.container} has {cap(found, 200)}{detail}, not {cap(wanted.image, 200)}"
    for key, value in (intent.template_annotations or {}).items():
        found = template.annotations.get(key)
        if found != value:
            actual = "missing" if found is None else f'"{cap(found, 100)}"'
            return f'template annotation {cap(key, 100)} is {actual}, not "{cap(value, 100)}"'
    if intent.template_digest and not template.has_digest(intent.template_digest):
        return f"its template digest is {template.digest[:19]}, not {intent.template_digest[:19]}"
    return None


def is_images_only(intent: Intent) -> bool:
    return not (intent.template_annotations or intent.template_digest or intent.revision or intent.generation)


def is_bare_revision(intent: Intent) -> bool:
    """A number alone says nothing about which template will get it."""
    return not (intent.images or intent.template_annotations or intent.template_digest or intent.generation)
