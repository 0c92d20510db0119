"""The one rule for kinds that have none of their own. It reads conditions, phases, counts and generations."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from release_observer.api.objects import State
from release_observer.documents import Json, dig
from release_observer.readiness.conditions import condition_signals, paused, summary_of
from release_observer.readiness.fields import annotations_of, is_behind, mapping, mappings, number
from release_observer.readiness.judgement import Judgement, failing, missing, waiting, working, worst
from release_observer.readiness.vocabulary import Tone, names_an_absence, names_an_end, tone_of, words

_SEEN = re.compile(r"(?:.* )?(?:observed|evaluated|reconciled|synced|processed|applied) generation")
_MAIN_PHASE = re.compile(r"(?:(?:current|overall|cluster) )?(?:phase|state|status|health|condition)|compliant")
_PHASE = re.compile(r"(?:.* )?(?:phase|state|status|statuses|health|stage|result)")
_FLAG = re.compile(r"(?:is )?(?:ready|healthy|available|ready to use|succeeded|valid|synced|applied|reconciled)")
# These count only where no condition sums the object up.
_LESSER_FLAG = re.compile(r"(?:is )?(?:success(?:ful)?|completed?|connected|deployed|installed|provisioned)")
_BAD_FLAG = re.compile(r"(?:is |has )?(?:errors?|failed|degraded|invalid|stalled)|no matching \w+")
_ERROR = re.compile(r"(?:\w+ )?errors?|(?:error|failure|failed) (?:message|reason|description)")
# What is wished for, or is over, says nothing of the present.
_NOT_NOW = re.compile(
    r"\b(?:desired|target|last|previous|prev|next|history|events|spec|template|backups?|at provider)\b"
    r"|\btransitions?\b(?! status)"
)
_PAUSE = re.compile(r"paused?|suspend(?:ed)?|pause reconciliation|reconciliation paused")
# Kinds that run to an end, and so are not done while they are Running.
_TASK = re.compile(
    r"(?!scheduled|cron|.* cron)(?:.* )?"
    r"(?:run|job|backup|restore|snapshot|workflow|experiment|migration|task|build|test|promotion|request|upgrade)"
)
_UNFINISHED = ("running", "active", "created", "accepted", "started")
_WANTED = re.compile(r"(?:desired|expected) (?:number scheduled|\w+)|replicas|instances|size")
_READY = re.compile(
    r"(?:updated )?(?:ready|available) (?:replicas|instances|nodes|pods)|number ready|current healthy|ready"
)
_UPDATED = re.compile(r"(?:updated|up to date) (?:ready )?(?:replicas|number scheduled)")
_DEPTH = 3
_MOST_PARTS = 100


def has_status(body: Json) -> bool:
    """Go's zero values, and a note of the generation, are written before there is anything to tell."""
    status = body.get("status")
    if isinstance(status, dict):
        return any(_is_set(value) for key, value in status.items() if not _SEEN.fullmatch(words(key)))
    return _is_set(status)


def has_conditions(body: Json) -> bool:
    return bool(dig(body, "status", "conditions"))


def pause_of(body: Json) -> Judgement | None:
    for key, value in mapping(body, "spec").items():
        if value is True and _PAUSE.fullmatch(words(key)):
            return paused(f"spec.{key} is true")
    strategy = mapping(body, "spec", "updateStrategy")
    if True in (strategy.get("paused"), dig(strategy, "rollingUpdate", "paused")):
        return paused("its updateStrategy says so")
    for key, value in annotations_of(body).items():
        if value == "true" and _PAUSE.fullmatch(words(key.rpartition("/")[2])):
            return paused(f"it has the annotation {key}")
    return None


def seen_generation(body: Json) -> int | None:
    """The generation that its status is about, if it says."""
    status = mapping(body, "status")
    conditions = mappings(status, "conditions")
    summary = summary_of(conditions) or {}
    overall = [number(value) for key, value in status.items() if _SEEN.fullmatch(words(key))]
    # A condition that is seldom looked at again keeps an old generation.
    stated = number(summary.get("observedGeneration")) or max(
        (number(each.get("observedGeneration")) or 0 for each in conditions), default=0
    )
    newest = max(filter(None, overall), default=None)
    return min(filter(None, (newest, stated if summary or not newest else None)), default=None)


def generation_unseen(body: Json) -> Judgement | None:
    seen, generation = seen_generation(body), number(dig(body, "metadata", "generation"))
    # Flux starts at -1, and stays there through a first attempt that fails.
    if seen and generation and 0 < seen < generation:
        return waiting("GenerationNotSeen", f"its status is about generation {seen}, and it is at {generation}")
    return None


def judge_status(body: Json, ignored: Collection[str] = ()) -> Judgement:
    """The worst signal wins. `ignored` has types of conditions, and fields of the status, that mislead."""
    status = body["status"] if isinstance(body["status"], dict) else {"status": body["status"]}
    status = {key: value for key, value in status.items() if key not in ignored}
    # A few kinds keep their conditions in a map, by type.
    if by_type := mapping(status, "conditions"):
        status["conditions"] = [{"type": name} | mapping(by_type, name) for name in by_type]
    reader = _Reader(body, ignored)
    own = worst([*reader.signals(status, "status"), *_counts(body, status)])
    if own and own.state != State.WORKING:
        return own
    parts = worst(reader.parts(status, "status", _DEPTH))
    if own and parts and parts.state != State.WORKING and not parts.provisional and "Unknown" not in parts.message:
        return waiting("PartNotReady", f"{own.message}, but {parts.message}", briefly=True)
    if own:
        return own
    if parts and not (parts.state == State.WORKING and mappings(status, "conditions")):
        return parts._replace(provisional=parts.state == State.WAITING)
    if unknown := next((key for key in status if _MAIN_PHASE.fullmatch(words(key)) and _is_text(status[key])), None):
        return waiting("UnknownPhase", f"status.{unknown} is {status[unknown]}, whose meaning is unknown", briefly=True)
    if mappings(status, "conditions"):
        return waiting("NoSignal", "none of its conditions says whether it works", briefly=True)
    # Go leaves out a count of zero.
    if wanted := next((key for key in status if _WANTED.fullmatch(words(key)) and number(status[key])), None):
        return waiting("NoSignal", f"status.{wanted} is {status[wanted]}, and none is said to be ready", briefly=True)
    return Judgement(State.UNVERIFIED, "NoSignal", "its status does not say whether it works", provisional=True)


class _Reader:
    def __init__(self, body: Json, ignored: Collection[str]) -> None:
        self._body = body
        self._ignored = ignored
        self._is_task = bool(_TASK.fullmatch(words(str(body["kind"]))))

    def signals(self, status: Json, path: str) -> list[Judgement]:
        """Of a status, or of a part that is built like one."""
        conditions = [each for each in mappings(status, "conditions") if str(each.get("type")) not in self._ignored]
        fields = [signal for key in status if (signal := self._field(status, key, path, summary_of(conditions)))]
        vouched = any(each.state == State.WORKING for each in fields)
        return [*condition_signals(conditions, vouched=vouched), *fields]

    def parts(self, holder: Json, path: str, depth: int) -> Iterator[Judgement]:
        """Of the statuses within a status: one for each component, parent or cluster."""
        for key, value in holder.items() if depth else ():
            if key == "conditions" or _NOT_NOW.search(words(key)):
                continue
            for part in [value] if isinstance(value, dict) else mappings(value)[:_MOST_PARTS]:
                if any(is_behind(each, self._body) for each in mappings(part, "conditions")):
                    yield waiting("GenerationNotSeen", f"{path}.{key} is about an earlier generation")
                elif signals := self.signals(part, f"{path}.{key}"):
                    yield from signals
                else:
                    yield from self.parts(part, f"{path}.{key}", depth - 1)

    def _field(self, status: Json, key: str, path: str, summary: Json | None) -> Judgement | None:
        name, value = words(key), status[key]
        if isinstance(value, bool):
            if _FLAG.fullmatch(name) or (not summary and _LESSER_FLAG.fullmatch(name)):
                text = f"{path}.{key} is {str(value).lower()}"
                return working("Ready", text) if value else waiting("NotReady", text)
            if value and _BAD_FLAG.fullmatch(name):
                return failing("Failed", f"{path}.{key} is true")
            return paused(f"{path}.{key} is true") if value and _PAUSE.fullmatch(name) else None
        if _NOT_NOW.search(name):
            return None
        if _ERROR.fullmatch(name) and not isinstance(value, int) and _is_set(value):
            return failing("Failed", f"{path}.{key}: {dig(value, 'message') or value}")
        main = bool(_MAIN_PHASE.fullmatch(name))
        if not _is_text(value) or not (main or _PHASE.fullmatch(name) or _FLAG.fullmatch(name)):
            return None
        signal = self._phase(value, f"{path}.{key} is {value}", status)
        if signal is None and name == "stage":
            return waiting("NotReady", f"{path}.{key} is {value}", briefly=True)
        if signal and signal.state == State.WAITING and not main:
            return None if summary else signal._replace(provisional=True)
        return signal

    def _phase(self, value: str, text: str, status: Json) -> Judgement | None:
        tone = tone_of(value)
        if tone == Tone.GOOD and not (self._is_task and words(value) in _UNFINISHED):
            # Created or Initialized is the end for some kinds, and for others only the first step.
            return working("Ready", text)._replace(provisional=not names_an_end(value))
        if cause := next((status[key] for key in ("message", "reason") if _is_text(status.get(key))), None):
            text += f": {cause}"
        if tone == Tone.BAD:
            return missing(text, "Failed") if names_an_absence(value) else failing("Failed", text)
        return paused(text) if tone == Tone.PAUSED else tone and waiting("NotReady", text)


def _counts(body: Json, status: Json) -> Iterator[Judgement]:
    counts = {words(key): count for key, value in status.items() if (count := number(value)) is not None}
    stated = (count for name, count in sorted(counts.items()) if _WANTED.fullmatch(name))
    wanted = number(dig(body, "spec", "replicas"))
    # An autoscaler may overrule the spec.
    wanted = counts.get("desired replicas", next(stated, None) if wanted is None else wanted)
    ready = [count for name, count in counts.items() if _READY.fullmatch(name)]
    updated = [count for name, count in counts.items() if _UPDATED.fullmatch(name)]
    if lacking := counts.get("unavailable replicas"):
        yield waiting("NotReady", f"{lacking} of its replicas are unavailable")
    if not wanted:
        return
    if ready:
        text = f"{min(ready)} of {wanted} replicas are ready"
        yield working("Ready", text) if min(ready) >= wanted else waiting("NotReady", text)
    if updated and min(updated) < wanted:
        yield waiting("NotReady", f"{min(updated)} of {wanted} replicas are up to date")
    elif updated and counts.get("replicas", 0) > max(updated):
        yield waiting("NotReady", f"{counts['replicas'] - max(updated)} old replicas are left")


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_set(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_is_set, value.values()))
    return isinstance(value, bool) or bool(value)
