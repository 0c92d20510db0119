"""What a release changed and who shipped it, in the few words that fit a table or an alert."""

import re
from itertools import takewhile

from release_observer.api.spec import Source
from release_observer.api.status import Change, FieldChange
from release_observer.history.releases import Release
from release_observer.text import cap

_FIELDS_NAMED = 2
_LONGEST_VALUE = 32
_LONG_HASH = re.compile(r"(?:sha256:)?([0-9a-f]{7})[0-9a-f]{25,}")


def short_image(image: str, *, pinned: bool = False) -> str:
    """Without its registry and path, and with hashes cut as git does. A tag's digest stays only with `pinned`."""
    name = image.rpartition("/")[2]
    tagged = name.partition("@")[0]
    return _LONG_HASH.sub(r"\1", tagged if ":" in tagged and not pinned else name)


def change_in_brief(change: Change | None) -> str:
    """As in "image 1.4 -> 1.5, limits.memory 1Gi -> 256Mi, +2 more". Empty if nothing is known."""
    if change is None:
        return ""
    if change.rollback_to:
        return f"back to revision {change.rollback_to}"
    more = len(change.fields[_FIELDS_NAMED:]) + (change.omitted_fields or 0)
    return ", ".join([*map(_field, change.fields[:_FIELDS_NAMED]), *([f"+{more} more"] if more else [])])


def shipped_by(release: Release) -> str:
    return source_in_brief(release.source, release.change)


def source_in_brief(source: Source | None, change: Change | None = None) -> str:
    """As in "commit 3f9c2ab by alice with helm". Empty if nothing is known."""
    source, change = source or Source(), change or Change()
    commit, tool = source.commit or change.commit, source.tool or change.manager
    parts = {"commit": commit and _LONG_HASH.sub(r"\1", commit), "by": source.actor, "with": tool}
    return " ".join(f"{word} {cap(text, 2 * _LONGEST_VALUE)}" for word, text in parts.items() if text)


def _field(field: FieldChange) -> str:
    # Within a container, as in spec.containers[app].resources.limits.memory.
    name = field.path.partition("].")[2] or field.path
    for prefix in ("spec.", "metadata.", "resources."):
        name = name.removeprefix(prefix)
    before, after = field.from_, field.to
    if name == "image" and before and after:
        before, after = _differing_parts(before, after)
    # Values that are kept out of records are equal, or absent.
    if before == after or before is None or after is None:
        return cap(name, 2 * _LONGEST_VALUE) + ("" if before == after else " removed" if after is None else " added")
    if cap(before, _LONGEST_VALUE) == cap(after, _LONGEST_VALUE):
        # Cut at the end, they would look the same.
        alike = sum(1 for _ in takewhile(bool, map(str.__eq__, before, after)))
        start = max(alike - _LONGEST_VALUE // 4, 0)
        before, after = f"...{before[start:]}", f"...{after[start:]}"
    return f"{cap(name, 2 * _LONGEST_VALUE)} {cap(before, _LONGEST_VALUE)} -> {cap(after, _LONGEST_VALUE)}"


def _differing_parts(before: str, after: str) -> tuple[str, str]:
    pinned = short_image(before) == short_image(after)
    short = short_image(before, pinned=pinned), short_image(after, pinned=pinned)
    if short[0] == short[1]:
        return before, after
    (name, _, old_tag), (other, _, new_tag) = (image.partition(":") for image in short)
    return (old_tag, new_tag) if name == other and old_tag and new_tag else short
