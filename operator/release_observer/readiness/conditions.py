"""What a list of conditions says, whatever their types are called."""

import re
from collections.abc import Iterator

from release_observer.documents import Json
from release_observer.readiness.fields import said, truth
from release_observer.readiness.judgement import Judgement, failing, missing, waiting, working
from release_observer.readiness.vocabulary import (
    Tone,
    ends_well,
    names_an_absence,
    names_an_end,
    names_an_error,
    tone_of,
    words,
)

# The first of these that an object has speaks for all of it.
_SUMMARIES = ("ready", "available", "healthy", "succeeded", "completed", "complete")
# These count even beside a good summary.
_VITAL = frozenset({*_SUMMARIES[:3], "synced", "reconciled", "accepted", "programmed", "resolved refs", "valid"})
# Advice, and facts that are no better one way than the other.
_REMARK = re.compile(r"\b(?:warnings?|deprecat\w+|upgrad\w*ble|(?:update|upgrade|version)s? available|limited)\b|^on ")
_REASON = re.compile(r"[A-Z][A-Za-z0-9]{0,63}")


def type_of(condition: Json) -> str:
    """In words, and without a prefix such as `example.com/`."""
    return words(str(condition.get("type") or "").rpartition("/")[2])


def summary_of(conditions: list[Json]) -> Json | None:
    by_type = {type_of(each): each for each in conditions}
    return next((by_type[name] for name in _SUMMARIES if name in by_type), None)


def condition_signals(conditions: list[Json], *, vouched: bool) -> Iterator[Judgement]:
    """`vouched` is whether something else, such as a phase, says that the object works."""
    summary = summary_of(conditions)
    summarized = summary is not None and truth(summary) is True
    # Some controllers append and never replace.
    for each in sorted({type_of(each): each for each in conditions}.values(), key=lambda each: each is not summary):
        name = type_of(each)
        if _REMARK.search(name) or (each.get("severity") == "Info" and each is not summary):
            continue
        if each is summary or name in _VITAL:
            yield _good(each) if truth(each) else shortfall(each)
        elif signal := _detail(each, name, summarized=summarized, vouched=vouched or summarized):
            yield signal


def shortfall(condition: Json) -> Judgement:
    """For a condition that should hold and does not. Most are False while work goes on, so failure needs a word."""
    reason, text = str(condition.get("reason") or ""), said(condition)
    tone = tone_of(reason)
    if tone == Tone.PAUSED:
        return paused(text)
    if names_an_absence(reason):
        # Knative, for one, says Unknown and RevisionMissing while it makes the revision.
        return missing(text, _reason(condition, "Failed")) if truth(condition) is False else _busy(condition)
    stated = (
        tone == Tone.BAD or condition.get("severity") == "Error" or tone_of(str(condition.get("status"))) == Tone.BAD
    )
    if stated or (tone is None and truth(condition) is False and names_an_error(str(condition.get("message")))):
        return failing(_reason(condition, "Failed"), text)
    return _busy(condition)


def paused(evidence: str) -> Judgement:
    """Briefly, as the release may have just resumed it. One that is paused on purpose would hold a release for ever."""
    return waiting("Paused", f"it is paused: {evidence}", briefly=True)


def _detail(condition: Json, name: str, *, summarized: bool, vouched: bool) -> Judgement | None:
    holds, reason, tone = truth(condition), tone_of(str(condition.get("reason") or "")), tone_of(name)
    if tone == Tone.BUSY and ends_well(name) and tone_of(name.rpartition(" ")[2]) == Tone.GOOD:
        tone = Tone.GOOD
    if tone == Tone.BAD:
        return failing(_reason(condition, "Failed"), said(condition)) if holds else None
    if tone == Tone.PAUSED:
        return paused(said(condition)) if holds else None
    if tone == Tone.BUSY:
        if reason == Tone.BAD and holds is not None:
            return shortfall(condition)
        # A Deployment's Progressing stays True when it is done, and many kinds copy that.
        cause = words(str(condition.get("reason")))
        ended = names_an_end(cause) if name == "progressing" else cause in ("done", f"{name} success")
        done = reason == Tone.GOOD and ended
        return _busy(condition)._replace(provisional=summarized) if holds and not done else None
    if holds and name == "running":
        # For many kinds it means that their controller is at work.
        return _good(condition) if words(str(condition.get("reason"))).startswith("success") else None
    if holds:
        return _good(condition) if names_an_end(name) else None
    if reason == Tone.BAD and holds is False:
        return waiting("PartNotReady", said(condition), briefly=True) if summarized else shortfall(condition)
    if summarized or tone is None or (vouched and holds is None):
        return None
    return _busy(condition)._replace(provisional=vouched or not names_an_end(name) or name == "active")


def _good(condition: Json) -> Judgement:
    return working("Ready", f"{condition.get('type')} is True")


def _busy(condition: Json) -> Judgement:
    return waiting("NotReady", said(condition))


def _reason(condition: Json, default: str) -> str:
    reason = str(condition.get("reason"))
    return reason if _REASON.fullmatch(reason) and tone_of(reason) == Tone.BAD else default
