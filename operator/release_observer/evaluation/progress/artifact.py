"""Whether the revision's Pods carry the intended images. Admission and in-place edits can change them."""

from release_observer.api.reasons import ConditionReason
from release_observer.api.spec import MAX_IMAGE_LENGTH, Intent
from release_observer.api.status import MAX_IMAGE_IDS, ImageId
from release_observer.evaluation.verdict import Claim
from release_observer.text import clean
from release_observer.workloads.images import is_same_artifact
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Snapshot

# Istio's placeholder, which its injector always replaces.
_PLACEHOLDER = "auto"

NO_PODS = Claim(None, ConditionReason.NO_PODS, "no Pod of this release has been seen")


def verify_artifact(intent: Intent, snapshot: Snapshot) -> Claim:
    specs = dict.fromkeys(pod.images for pod in _witnesses(snapshot))
    if not specs:
        return NO_PODS
    # The template meets the intent, and may also pin a digest that the intent leaves open.
    named = {entry.container for entry in intent.images}
    intended = [(name, image) for name, image in snapshot.workload.template.images if not named or name in named]
    for images in map(dict, specs):
        for container, wanted in intended:
            found = images.get(container, "")
            if wanted != _PLACEHOLDER and not is_same_artifact(wanted, found):
                actual, meant = clean(found, 200) or "no image", clean(wanted, 200)
                return Claim(
                    False, ConditionReason.ARTIFACT_MISMATCH, f"container {container} has {actual}, not {meant}"
                )
    return Claim(True, ConditionReason.IMAGES_MATCH, "the Pods' specs carry the intended images")


def image_ids(earlier: tuple[ImageId, ...], snapshot: Snapshot) -> tuple[ImageId, ...]:
    """Those seen before are kept: with a tag, Pods of one revision can run different content."""
    known = dict.fromkeys((entry.container, entry.image_id) for entry in earlier)
    for pairs in dict.fromkeys(pod.image_ids for pod in _witnesses(snapshot)):
        known.update(dict.fromkeys((container, clean(found, MAX_IMAGE_LENGTH)) for container, found in pairs))
    return tuple(ImageId(container=container, image_id=found) for container, found in list(known)[:MAX_IMAGE_IDS])


def _witnesses(snapshot: Snapshot) -> list[Pod]:
    """A Job's Pods have all ended by the time that it succeeds."""
    return [pod for pod in snapshot.pods if pod.active or snapshot.workload.kind.runs_to_completion]
