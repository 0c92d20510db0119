"""Reloader and Wave: which changes they restart a workload for, by what their documentation says."""

import re
from contextlib import suppress

from release_observer.configuration.changes import Change
from release_observer.configuration.users import User, annotations_of
from release_observer.workloads.stamps import stamp_writer
from release_observer.workloads.templates import Template

RELOADER, WAVE = "Reloader", "Wave"

_RELOADER = "reloader.stakater.com"
# As Go reads a boolean.
_TRUE = ("1", "t", "T", "true", "True", "TRUE")
# The names in an annotation are patterns. Without groups and counts, none can take long to match.
_PLAIN_PATTERN = re.compile(r"(?!(?:.*[*+?]){5})[^(){}]{1,253}")


def restart_stamps(template: Template) -> frozenset[tuple[str, str]]:
    """The stamps that the two controllers have written into the template."""
    return frozenset(stamp for stamp in template.stamps if stamp_writer(stamp[0]) in (RELOADER, WAVE))


def asks_wave(user: User) -> bool:
    return annotations_of(user.holder).get("wave.pusher.com/update-on-config-change") == "true"


def restarter_of(user: User, change: Change) -> str | None:
    """The controller that is to restart the workload for this command's change."""
    if not (user.serves and change.effective and change.content and change.content.exists) or change.unreadable:
        return None
    if asks_wave(user) and _wave_watches(user, change):
        return WAVE
    return RELOADER if not change.created and _reloader_watches(user, change) else None


def _wave_watches(user: User, change: Change) -> bool:
    """Of an object whose keys are named, only those count."""
    uses, keys = user.uses_of(change.source), change.keys_for(user.key)
    return any(keys & use.named_keys if use.named_keys else keys for use in uses)


def _reloader_watches(user: User, change: Change) -> bool:
    """Any key of the object counts, used or not."""
    kind, name = change.source.kind.lower(), change.source.name
    used, by_name = user.uses_of(change.source), f"{kind}.{_RELOADER}/reload"
    # Most pairs of a workload and an object end here, and a large release has thousands.
    if not (used or by_name in annotations_of(user.holder) or by_name in annotations_of(user.pod_template)):
        return False
    marks, own = change.content.reloader if change.content else {}, annotations_of(user.holder)
    excluded = _listed(own.get(f"{kind}s.exclude.{_RELOADER}/reload"))
    if marks.get(f"{_RELOADER}/ignore") == "true" or name in excluded:
        return False
    options = (f"{_RELOADER}/auto", f"{kind}.{_RELOADER}/auto", f"{_RELOADER}/search", by_name)
    chosen = own if own.keys() & set(options) else annotations_of(user.pod_template)
    auto, auto_for_kind, search, named = map(chosen.get, options)
    # Under --auto-reload-all no annotation is needed, and only the stamp of an earlier restart shows it.
    unasked = not any(_RELOADER in key for key in own) and not any(map(chosen.get, options))
    wanted = (
        auto in _TRUE
        or auto_for_kind in _TRUE
        or (search == "true" and marks.get(f"{_RELOADER}/match") == "true")
        or (unasked and any(stamp_writer(stamp) == RELOADER for stamp, _ in user.template.stamps))
    )
    return bool(wanted and used) or any(_matches(each, name) for each in _listed(named))


def _listed(text: str | None) -> list[str]:
    return [part.strip() for part in (text or "").split(",")]


def _matches(pattern: str, name: str) -> bool:
    with suppress(re.error):
        return bool(_PLAIN_PATTERN.fullmatch(pattern) and re.fullmatch(pattern, name))
    return False
