"""A new record's options. Each comes from the first of: a flag, the workload's annotation, the namespace's."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from release_observer.api import names
from release_observer.api.base import MAX_INT32
from release_observer.api.configuration import RESTART_LATER_ANNOTATION
from release_observer.api.objects import FAILED_WHEN_ANNOTATION, READY_WHEN_ANNOTATION, SKIP_ANNOTATION
from release_observer.api.spec import Source
from release_observer.drafting.durations import parse_duration
from release_observer.text import clean
from release_observer.workloads.objects import Settings, Workload

_MOST_WARNINGS = 8


@dataclass(frozen=True, kw_only=True)
class RecordOptions:
    """What shapes a new record. Durations are seconds, and None leaves the choice to the next source."""

    owner: str | None = None
    record_name: str | None = None
    checks: tuple[str, ...] = ()
    record_timeout: int | None = None
    stall: int | None = None
    settle: int | None = None
    watch_for: int | None = None
    min_available: int | None = None
    # Whether the command itself scaled the workload to zero.
    wrote_zero: bool = False
    max_unreachable: int | str | None = None
    follow_restarts: bool | None = None
    pause_owner: str | None = None
    pause_reason: str | None = None
    pause_max: int | None = None
    ttl: int | None = None
    source: Source | None = None
    labels: Mapping[str, str] | None = None
    # The labels and annotations that could not be used, as sentences.
    warnings: tuple[str, ...] = ()


# The text of each parser's ValueError follows the value, as in "'x' is not true or false".
def parse_boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError("is not true or false")
    return text.lower() == "true"


def parse_count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", text) or int(text) > MAX_INT32:
        raise ValueError("is not a whole number such as 0 or 2")
    return int(text)


def parse_count_or_percentage(text: str) -> int | str:
    match = re.fullmatch(r"([0-9]{1,9})(%?)", text)
    if match is None or (match[2] and int(match[1]) > 100):
        raise ValueError("is not a number of Pods or a percentage, such as 2 or 10%")
    return f"{int(match[1])}%" if match[2] else int(match[1])


def _parse_seconds(text: str, minimum: int = 1) -> int:
    return parse_duration(f"{text}s" if text.isdecimal() else text, minimum)


def _parse_owner(text: str) -> str:
    if not text:
        raise ValueError("names nobody")
    return clean(text, 253)


_OPTIONS: dict[str, tuple[str, Callable[[str], Any]]] = {
    names.OWNER_ANNOTATION: ("owner", _parse_owner),
    names.TIMEOUT_ANNOTATION: ("record_timeout", _parse_seconds),
    names.STALL_ANNOTATION: ("stall", _parse_seconds),
    names.SETTLE_ANNOTATION: ("settle", partial(_parse_seconds, minimum=0)),
    names.WATCH_ANNOTATION: ("watch_for", partial(_parse_seconds, minimum=0)),
    names.MIN_AVAILABLE_ANNOTATION: ("min_available", parse_count),
    names.MAX_UNREACHABLE_ANNOTATION: ("max_unreachable", parse_count_or_percentage),
    names.FOLLOW_RESTARTS_ANNOTATION: ("follow_restarts", parse_boolean),
}
_WORKLOAD_ONLY = frozenset(
    {
        names.PAUSE_OWNER_ANNOTATION,
        names.PAUSE_REASON_ANNOTATION,
        names.PAUSE_EXPIRY_ANNOTATION,
        names.COMMIT_ANNOTATION,
        RESTART_LATER_ANNOTATION,
        SKIP_ANNOTATION,
        READY_WHEN_ANNOTATION,
        FAILED_WHEN_ANNOTATION,
    }
)


def resolve_options(flags: RecordOptions, workload: Workload, namespace: Settings | None) -> RecordOptions:
    """The flags, with their gaps filled from annotations. An unreadable value is passed over, with a warning."""
    sources = {workload.kind.name: Settings(workload.labels, workload.annotations), "namespace": namespace}
    misplaced = [
        f"{key} is ignored on the Pod template: put it in the {workload.kind.name}'s own metadata"
        for key in workload.template.annotations
        if key in _OPTIONS
    ]
    options = fill_options(flags, sources)
    return replace(options, warnings=(*misplaced, *options.warnings)[:_MOST_WARNINGS])


def fill_options(flags: RecordOptions, sources: Mapping[str, Settings | None]) -> RecordOptions:
    """`sources` are keyed by what a warning calls them, and the first that has an option gives it."""
    found: dict[str, Any] = {}
    warnings: list[str] = []
    for place, settings in sources.items():
        for key, text in settings.annotations.items() if settings else ():
            if key in _OPTIONS:
                name, parse = _OPTIONS[key]
                try:
                    value = parse(text.strip())
                except ValueError as error:
                    warnings.append(_unreadable(key, place, text, error))
                else:
                    if getattr(flags, name) is None:
                        found.setdefault(name, value)
        warnings += _misplaced_keys(settings, place) if settings else ()
    return replace(flags, **found, warnings=tuple(warnings[:_MOST_WARNINGS]))


def _unreadable(key: str, place: str, text: str, error: ValueError) -> str:
    return f'{key} on the {place} is ignored: "{clean(text, 40)}" {error}'


def _misplaced_keys(settings: Settings, place: str) -> Iterator[str]:
    known = {*_OPTIONS, *(() if place == "namespace" else _WORKLOAD_ONLY)}
    for key, text in settings.labels.items():
        if key != names.OBSERVE_LABEL:
            yield _unknown(key, "label", place)
            continue
        try:
            parse_boolean(text)
        except ValueError as error:
            yield _unreadable(key, place, text, error)
    yield from (_unknown(key, "annotation", place) for key in settings.annotations if key not in known)


def _unknown(key: str, form: str, place: str) -> str:
    homes = {
        names.OBSERVE_LABEL: "a label",
        **dict.fromkeys(_OPTIONS, "an annotation"),
        **dict.fromkeys(_WORKLOAD_ONLY, "an annotation of the workload"),
    }
    # Without the prefix, which would make all keys look alike.
    prefix = f"{names.GROUP}/"
    near = difflib.get_close_matches(key.removeprefix(prefix), [known.removeprefix(prefix) for known in homes], 1)
    guess = f" (did you mean {prefix}{near[0]}?)" if near else ""
    problem = f"it must be {homes[key]}" if key in homes else f"there is no such key{guess}"
    return f"the {form} {clean(key, 80)} on the {place} is ignored: {problem}"
