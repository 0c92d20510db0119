"""Jobs. A Job is its own only revision, and its verdict is one of its conditions."""

from collections.abc import Sequence
from datetime import datetime

from release_observer.api.reasons import VerdictReason
from release_observer.documents import Json
from release_observer.workloads.kind import Kind
from release_observer.workloads.kinds.common import Adapter, common_fields, split_pods
from release_observer.workloads.objects import Report, Revision, Workload, controller_of, parse_time
from release_observer.workloads.pods import Pod
from release_observer.workloads.resources import Resource
from release_observer.workloads.snapshot import Snapshot

_COMPLETE = "Complete"


def project(body: Json) -> Workload:
    metadata, spec, status = body["metadata"], body["spec"], body.get("status", {})
    ending, owner = _ending(status), controller_of(metadata)
    # Without `completions`, one Pod's success is enough.
    desired = spec.get("completions", 1)
    # No count of Pods is a verdict: a success policy needs fewer, and a Job can fail after the last one.
    done = desired if ending and ending.reason == _COMPLETE else min(status.get("succeeded", 0), max(desired - 1, 0))
    # A Job has no observedGeneration, but its controller starts or suspends it on first sight.
    seen = bool(status.get("startTime") or status.get("conditions"))
    fields = common_fields(KIND, body)
    fields["observed_generation"] = metadata["generation"] if seen else 0
    return Workload(
        **fields,
        desired=desired,
        total=done,
        updated=done,
        available=done,
        strategy="",
        paused=spec.get("suspend", False) or spec.get("parallelism") == 0,
        revision_marker="1",
        ending=ending,
        recurring=owner is not None and owner["kind"] == "CronJob",
    )


def snapshot(workload: Workload, _: Sequence[Revision], pods: Sequence[Pod], now: datetime) -> Snapshot:
    revision = Revision(
        kind=KIND.name,
        name=workload.key.name,
        uid=workload.uid,
        workload=workload.key,
        workload_uid=workload.uid,
        created=workload.created or now,
        number=1,
        template=workload.template,
    )
    ending = workload.ending
    complete, suspended = ending is not None and ending.reason == _COMPLETE, workload.paused and ending is None
    return Snapshot(
        time=now,
        workload=workload,
        revisions=(revision,),
        current=revision,
        pods=split_pods(pods, revision)[0],
        old_pods=(),
        complete=complete,
        failure=None if complete else ending,
        hold=VerdictReason.SUSPENDED if suspended else None,
        withholding=suspended,
        completion_reported=ending.time if ending and complete else None,
    )


def _ending(status: Json) -> Report | None:
    """SuccessCriteriaMet and FailureTarget come earlier, while Pods may still run, and so do not count."""
    holding = {entry["type"]: entry for entry in status.get("conditions") or () if entry["status"] == "True"}
    condition = holding.get("Failed") or holding.get(_COMPLETE)
    if condition is None:
        return None
    reason = condition.get("reason") if condition["type"] == "Failed" else None
    return Report(
        # A failure's reason is free text, and must not pass for a success.
        reason if reason and reason != _COMPLETE else condition["type"],
        condition.get("message", "")[:4096],
        parse_time(condition.get("lastTransitionTime")),
    )


KIND = Kind(
    resource=Resource("batch", "v1", "jobs", "Job"),
    revisions=None,
    runs_to_completion=True,
)
ADAPTER = Adapter(KIND, project, snapshot)
