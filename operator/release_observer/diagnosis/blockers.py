"""The entry to the diagnosis: observations in, the record's blockers out."""

from collections.abc import Sequence
from datetime import datetime

from release_observer.api.status import Blocker
from release_observer.diagnosis.context import Context
from release_observer.diagnosis.creation import find_refusal
from release_observer.diagnosis.external import controller_findings, external_findings
from release_observer.diagnosis.jobs import ended_pod_findings, last_known_causes
from release_observer.diagnosis.merging import deactivate, merge
from release_observer.diagnosis.observations import Observations
from release_observer.diagnosis.own_pods import own_pod_findings, stale_pod_findings
from release_observer.diagnosis.refusals import classify_refusal

__all__ = ["deactivate", "describe", "diagnose", "from_refusal"]


def diagnose(observations: Observations, previous: Sequence[Blocker]) -> tuple[tuple[Blocker, ...], datetime | None]:
    """The record's next blockers, foremost first, and when time alone could change them."""
    context = Context(observations, previous)
    refusal = find_refusal(observations, previous, context.clock)
    # A controller whose ReplicaSet is refused does not observe the generation either.
    findings = [refusal] if refusal else [*controller_findings(context)]
    findings += [*own_pod_findings(context), *stale_pod_findings(context), *external_findings(context)]
    if context.kind.runs_to_completion:
        findings += ended_pod_findings(context)
    if context.snapshot.failure and not findings:
        findings += last_known_causes(context)
    return merge(findings, previous, context.clock.now), context.clock.next_change


def from_refusal(text: str, now: datetime) -> Blocker:
    """The blocker for a submission that the API server refused."""
    return merge([classify_refusal(text)], (), now)[0]


def describe(blocker: Blocker) -> str:
    """Such as "ResourceQuota compute"."""
    return f"{blocker.kind} {blocker.name}" if blocker.name else blocker.kind
