"""Which state leads an explanation, and which commands follow it."""

import pytest

from release_observer.client.oncall.explanation import Explanation
from release_observer.client.session.connection import Cluster
from release_observer.history.releases import releases_of
from release_observer.suggestions import Suggestion
from tests.harness.made_records import at, made_record


def condition(kind, status, reason, message="why"):
    return {"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": at(5)}


def blocked(kind, *, active=True):
    times = {"firstSeenTime": at(4), "lastSeenTime": at(5)}
    return {"blockers": [{"kind": kind, "name": "app", "message": "it fails", "active": active, **times}]}


CURRENT, LEFT = condition("Current", "True", "Current"), condition("Current", "False", "Replaced", "revision 3 is out")
REGRESSED = condition("Stable", "False", "Regressed", "2 of 3 Pods crash")
SUCCEEDED = "It had succeeded at 2030-01-01 00:03:00Z"


def explained(phase, status=None, conditions=(CURRENT,), spec=None):
    record = made_record("new", phase, 2, start=2, spec=spec, status={"conditions": [*conditions], **(status or {})})
    return Explanation(record=record, cluster=Cluster(), now=at(6), releases=releases_of([made_record("old"), record]))


@pytest.mark.parametrize(
    ("explanation", "state", "verdict"),
    [
        (explained("Succeeded"), "Succeeded", None),
        (explained("Progressing"), "Progressing", None),
        (explained("Progressing", blocked("CrashLoop")), "Blocked", None),
        (explained("Progressing", blocked("CrashLoop", active=False)), "Progressing", None),
        (explained("Stalled", blocked("CrashLoop")), "Stalled", None),
        (explained("Succeeded", blocked("CrashLoop"), (CURRENT, REGRESSED)), "Regressed", f"{SUCCEEDED}."),
        (explained("Succeeded", blocked("CrashLoop", active=False), (CURRENT, REGRESSED)), "Suspect", f"{SUCCEEDED}."),
        (explained("Succeeded", None, (LEFT,)), "Replaced", f"{SUCCEEDED}."),
        (explained("Succeeded", None, (LEFT, REGRESSED)), "Replaced", f"{SUCCEEDED}, and later regressed."),
        (explained("Rejected", None, (LEFT,)), "Rejected", None),
    ],
)
def test_the_present_leads_and_the_verdict_follows_only_if_it_differs(explanation, state, verdict):
    assert (explanation.present.state, explanation.verdict) == (state, verdict)


def test_a_regression_is_told_once():
    explanation = explained("Succeeded", blocked("CrashLoop"), (CURRENT, REGRESSED))
    rows = [text for section in explanation.sections for _, text in section.rows]
    text = "\n".join([explanation.present.message, explanation.verdict, *explanation.cautions, *rows])
    assert (text.count("2 of 3 Pods crash"), text.count("it fails")) == (1, 1)


def hold(until):
    return {"decision": {"action": "Hold", "reason": "r", "expiryTime": at(until)}}


PAUSED = {"reason": "Paused", "pause": {"owner": "a", "startTime": at(0), "expiryTime": at(60)}}


@pytest.mark.parametrize(
    ("explanation", "names"),
    [
        (explained("Progressing"), "WAIT"),
        (explained("Progressing", blocked("CrashLoop")), "ROLL_BACK WAIT"),
        # Neither is the release's fault, so a rollback would not help.
        (explained("Progressing", blocked("NodeNotReady")), "WAIT"),
        (explained("Progressing", blocked("WebhookUnavailable")), "WAIT"),
        (explained("Stalled"), "ROLL_BACK REPAIR SILENCE"),
        (explained("Stalled", spec=hold(3000)), "ROLL_BACK"),
        (explained("Stalled", spec=hold(5)), "ROLL_BACK REPAIR SILENCE"),
        (explained("Stalled", spec={"decision": {"action": "Repair", "reason": "r"}}), "ROLL_BACK SILENCE"),
        (explained("Succeeded", None, (LEFT, REGRESSED)), ""),
        (explained("Paused", PAUSED), "RESUME EXTEND_PAUSE WAIT"),
        (explained("Paused", PAUSED, spec={"target": {"kind": "Rollout"}}), "EXTEND_PAUSE WAIT"),
    ],
)
def test_the_next_steps(explanation, names):
    expected = [Suggestion[name].purpose for name in (*names.split(), "HISTORY")]
    assert [step.purpose for step in explanation.steps] == expected
