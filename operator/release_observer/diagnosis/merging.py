"""Merges findings into the record's list of blockers, which changes only when there is news."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache

from release_observer.api.base import whole_second
from release_observer.api.phases import BlockerKind
from release_observer.api.status import MAX_BLOCKERS, Blocker, Failure
from release_observer.diagnosis.findings import Finding
from release_observer.text import cap, clean
from release_observer.workloads.containers import Exit

MAX_BYTES = 9 * 1024
# Fifty dead nodes must not crowd out the one other thing that is wrong.
MAX_PER_KIND = 3

_RANK = {kind.value: rank for rank, kind in enumerate(BlockerKind)}
# Their figures and names are the point. In other messages those vary with every Pod and every retry.
_EXACT = frozenset(
    {
        BlockerKind.RESOURCE_QUOTA,
        BlockerKind.LIMIT_RANGE,
        BlockerKind.STALE_POD,
        BlockerKind.STUCK_TERMINATING,
        BlockerKind.CONTROLLER_SILENT,
    }
)
_STATUS_CODE = re.compile(r"[1-5]\d\d")

_Key = tuple[str, str | None]


def merge(findings: Iterable[Finding], previous: Sequence[Blocker], now: datetime) -> tuple[Blocker, ...]:
    now = whole_second(now)
    groups: dict[_Key, list[Finding]] = {}
    for finding in findings:
        groups.setdefault((str(finding.kind), _fit(finding.name or "", 253) or None), []).append(finding)
    known = {(blocker.kind, blocker.name): blocker for blocker in previous}

    def precedence(key: _Key) -> tuple[int, bool, datetime, str]:
        before = known.get(key)
        listed = before is not None and before.active
        return _RANK.get(key[0], len(_RANK)), not listed, before.first_seen_time if before else now, key[1] or ""

    taken: Counter[str] = Counter()
    active = []
    for key in sorted(groups, key=precedence):
        taken[key[0]] += 1
        if taken[key[0]] <= MAX_PER_KIND:
            active.append(_blocker(key, groups[key], known.get(key), now))
    active.sort(key=lambda blocker: (_RANK.get(blocker.kind, len(_RANK)), blocker.first_seen_time, blocker.name or ""))
    shown = {(blocker.kind, blocker.name) for blocker in active}
    cleared = deactivate([blocker for key, blocker in known.items() if key not in shown], now)
    return _bounded([*active, *cleared])


def deactivate(blockers: Sequence[Blocker], now: datetime) -> tuple[Blocker, ...]:
    """The same blockers, with the active ones ended at `now`."""
    ended = {"active": False, "last_seen_time": whole_second(now)}
    return tuple(blocker.model_copy(update=ended) if blocker.active else blocker for blocker in blockers)


def _blocker(key: _Key, findings: list[Finding], before: Blocker | None, now: datetime) -> Blocker:
    telling = [finding for finding in findings if not finding.vague]
    echo = before and next((finding for finding in telling if _repeats(finding, before)), None)
    chosen = echo or min(telling or findings, key=_recency)
    message, hint, source = _fit(chosen.message, 512), _fit(chosen.hint or "", 512) or None, chosen.object
    if before and before.active and (echo or not telling):
        message, source = before.message, before.object
        hint = hint if echo else before.hint
    first_failure, last_failure = _failures(findings, chosen, before)
    blocker = Blocker(
        kind=key[0],
        name=key[1],
        message=message,
        object=source and cap(source, 320),
        hint=hint,
        active=True,
        first_seen_time=before.first_seen_time if before else now,
        last_seen_time=before.last_seen_time if before else now,
        first_failure=first_failure,
        last_failure=last_failure,
    )
    return before if before and blocker == before else blocker.model_copy(update={"last_seen_time": now})


def _recency(finding: Finding) -> tuple[float, str, str]:
    """Sorts the latest crash first, and otherwise does not depend on the order of the Pods."""
    return -finding.exits[-1].time.timestamp() if finding.exits else 0, finding.object or "", finding.message


def _repeats(finding: Finding, blocker: Blocker) -> bool:
    message = _fit(finding.message, 512)
    if finding.kind in _EXACT:
        return blocker.message in (message, finding.message)
    if finding.exits and not (blocker.last_failure and _same_exit(finding.exits[-1], blocker.last_failure)):
        return False
    return _alike(message, blocker.message)


def _failures(
    findings: list[Finding], chosen: Finding, before: Blocker | None
) -> tuple[Failure | None, Failure | None]:
    first, last = (before.first_failure, before.last_failure) if before else (None, None)
    if not chosen.exits:
        return first, last
    if first is None:
        exits = (entry for finding in findings for entry in finding.exits)
        first = _failure(min(exits, key=lambda entry: (entry.time, entry.code, entry.message)))
    if last is None or not _same_exit(chosen.exits[-1], last):
        last = _failure(chosen.exits[-1])
    return first, last


def _failure(entry: Exit) -> Failure:
    return Failure(
        exit_code=entry.code, reason=_fit(entry.reason, 64) or None, message=_fit(entry.message, 256) or None
    )


def _same_exit(entry: Exit, failure: Failure) -> bool:
    return entry.code == failure.exit_code and _alike(_fit(entry.message, 256), failure.message or "")


def _alike(one: str, other: str) -> bool:
    """Equal but for addresses, IDs, times, counts and the order of a list."""
    if one == other:
        return True
    ours, theirs = _gist(one), _gist(other)
    if one.endswith("...") and other.endswith("..."):
        # A longer ID moves the place at which the text was cut.
        common = max(min(len(ours), len(theirs)) - 1, 1)
        return ours[:common] == theirs[:common]
    return sorted(ours) == sorted(theirs)


@lru_cache(maxsize=1024)
def _gist(text: str) -> tuple[str, ...]:
    words = [word.strip("[],;") for word in text.split()]
    return tuple(
        word if _is_status_code(word, before) or not re.search(r"\d", word) else "#"
        for before, word in zip(["", *words], words, strict=False)
    )


def _is_status_code(word: str, before: str) -> bool:
    return before.startswith("status") and _STATUS_CODE.fullmatch(word) is not None


@lru_cache(maxsize=1024)
def _fit(text: str, limit: int) -> str:
    """Cleaned, and short in bytes too: a character can take six of them in JSON."""
    text = clean(text, limit)
    while (size := _size(text)) > limit * 3 // 2:
        text = cap(text, len(text) * limit * 3 // 2 // size)
    return text


def _size(value: object) -> int:
    """In bytes, as the API server writes it."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return len(text.encode()) + 5 * sum(map(text.count, "<>&"))


def _bounded(blockers: list[Blocker]) -> tuple[Blocker, ...]:
    kept = blockers[:MAX_BLOCKERS]
    sizes = [_size(blocker.to_json()) + 1 for blocker in kept]
    while sum(sizes[: len(kept)]) > MAX_BYTES:
        kept.pop()
    return tuple(kept)
