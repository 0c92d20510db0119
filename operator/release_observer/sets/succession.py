"""When a later release has taken the place of one whose objects are judged as they stand."""

from release_observer.api.objects import ObjectReference
from release_observer.api.release_set import ReleaseSet


def rewritten_objects(earlier: ReleaseSet, later: ReleaseSet) -> list[ObjectReference]:
    """Those of the earlier set that the later one changed or deleted. Both are in one namespace."""
    ours, theirs = ({each.target for each in one.status.members if each.target} for one in (earlier, later))
    # Two applications can share an object.
    if later.status.phase is None or (ours and theirs and ours.isdisjoint(theirs)):
        return []
    written = {each.key for each in (*later.spec.objects, *later.spec.deleted) if not each.unchanged}
    return [each for each in earlier.spec.objects if each.key in written]
