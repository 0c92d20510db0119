"""Argo Rollouts, whose revisions are ReplicaSets and whose releases end in a promotion or an abort.

The controller sometimes stamps a new generation on a copy of its old status. So the status counts only while its hash
is that of the ReplicaSet which has the present template.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from release_observer.api.reasons import VerdictReason
from release_observer.documents import Json
from release_observer.workloads.defaults import without_defaults
from release_observer.workloads.kind import Kind, RevisionSource
from release_observer.workloads.kinds.common import Adapter, common_fields, next_change, report_of, split_pods
from release_observer.workloads.objects import Report, Revision, Workload, WorkloadKey, find_condition, parse_time
from release_observer.workloads.pods import Pod
from release_observer.workloads.resources import REPLICA_SETS, Resource
from release_observer.workloads.revisions import project_replica_set
from release_observer.workloads.snapshot import DeliveryStep, Snapshot, is_available
from release_observer.workloads.templates import Template, project_template, with_aliases

_HASH_LABEL = "rollouts-pod-template-hash"
_REVISION = "rollout.argoproj.io/revision"
_EPHEMERAL_METADATA = "rollout.argoproj.io/ephemeral-metadata"
_ROLES = ("canaryMetadata", "stableMetadata", "previewMetadata", "activeMetadata")
_DEFAULT_DEADLINE_SECONDS = 600
_STEP_ANALYSES = ("currentStepAnalysisRunStatus", "prePromotionAnalysisRunStatus", "postPromotionAnalysisRunStatus")


@dataclass(frozen=True, slots=True, kw_only=True)
class _Promotion:
    """What a Rollout's status says about the ReplicaSet with this hash."""

    pod_hash: str | None
    # It has passed every step and gets the traffic.
    done: bool
    time: datetime | None
    abort: Report | None
    step: DeliveryStep | None
    paused_since: datetime | None
    # Whether the previous Pods are kept for a while afterwards, without traffic.
    keeps_old_pods: bool
    # spec.restartAt, until the controller has carried it out.
    restart_at: datetime | None
    objection: str | None
    # See `_overwritten`.
    overwritten: tuple[Template, ...]


def project(body: Json) -> Workload:
    metadata, spec, status = body["metadata"], body["spec"], body.get("status", {})
    reference = spec.get("workloadRef") or {}
    is_deployment = reference.get("kind") == "Deployment"
    source = WorkloadKey(metadata["namespace"], "Deployment", reference.get("name", "")) if is_deployment else None
    paused, promotion = _is_paused(spec, status), _promotion(body)
    # Both generations are text here. One that is not the present one, whatever it is, has not been observed.
    observed = status.get("observedGeneration") == str(metadata["generation"])
    fields = common_fields(KIND, body, _template({} if reference else spec.get("template") or {}))
    fields |= {"observed_generation": metadata["generation"] - (not observed), "takes_over": source}
    updated = status.get("updatedReplicas", 0)
    return Workload(
        **fields,
        desired=spec.get("replicas", 1),
        total=updated if promotion.done else status.get("replicas", 0),
        updated=updated,
        available=min(status.get("availableReplicas", 0), updated),
        strategy="BlueGreen" if "blueGreen" in (spec.get("strategy") or {}) else "Canary",
        paused=paused,
        progress_deadline_seconds=spec.get("progressDeadlineSeconds", _DEFAULT_DEADLINE_SECONDS),
        progressing=report_of(find_condition(body, "Progressing")),
        revision_marker=(metadata.get("annotations") or {}).get(_REVISION),
        template_source=source,
        observed_source_generation=status.get("workloadObservedGeneration"),
        details=promotion,
    )


def snapshot(workload: Workload, revisions: Sequence[Revision], pods: Sequence[Pod], now: datetime) -> Snapshot:
    promotion = workload.details
    assert isinstance(promotion, _Promotion)
    if workload.template_source is None:
        revisions = [replace(each, template=each.undefaulted_template or each.template) for each in revisions]
        revisions = [
            replace(each, template=workload.template)
            if any(map(each.template.same_as, promotion.overwritten))
            else each
            for each in revisions
        ]

    def is_named(revision: Revision) -> bool:
        return revision.name == f"{workload.key.name}-{promotion.pod_hash}"

    matches = (revision for revision in revisions if revision.template.same_as(workload.template))
    current = min(matches, key=lambda each: (not is_named(each), each.created, each.name), default=None)
    owners = {revision.uid for revision in revisions}
    mine, old = split_pods((pod for pod in pods if pod.owner_uid in owners), current)
    applies = current is not None and is_named(current) and workload.observed
    restarting = promotion.restart_at is not None and promotion.restart_at <= now
    promoted = applies and promotion.done and not restarting
    if promoted and promotion.keeps_old_pods:
        old = ()
    active, report = [pod for pod in mine if pod.active], workload.progressing
    timed_out = report and current and report.reason == "ProgressDeadlineExceeded" and current.name in report.message
    # A pause of the previous release's steps is not this one's.
    paused = workload.paused and (applies or promotion.paused_since is None)
    moments = (next_change(workload, mine, now), None if restarting else promotion.restart_at)
    return Snapshot(
        time=now,
        workload=workload,
        revisions=tuple(revisions),
        current=current,
        pods=mine,
        old_pods=old,
        complete=promoted
        and current is not None
        and workload.reports_complete
        and workload.revision_marker == str(current.number)
        and current.desired == current.available == len(active) == workload.desired
        and all(is_available(pod, workload, now) for pod in active)
        and not any(pod.active for pod in old),
        promoted=promoted,
        failure=promotion.abort if applies else None,
        hold=VerdictReason.PAUSED if paused else None,
        withholding=paused,
        hold_changed=promotion.paused_since if paused else None,
        step=promotion.step if applies else None,
        objection=promotion.objection,
        deadline_exceeded=report if applies and timed_out and promotion.step is None else None,
        completion_reported=promotion.time if applies and promotion.done else None,
        reports_unfinished=not (is_named(current) and promotion.done) if current else False,
        changes_at=min(filter(None, moments), default=None),
    )


def _template(written: Json) -> Template:
    """The controller writes a template back with empty fields added, which must not make it another."""
    template = project_template(without_defaults(written))
    containers = (written.get("spec") or {}).get("containers") or ()
    bare = [{key: value for key, value in container.items() if value != {}} for container in containers]
    return with_aliases(template, written, {**written, "spec": {**(written.get("spec") or {}), "containers": bare}})


def _overwritten(spec: Json) -> tuple[Template, ...]:
    """What the template can become in a ReplicaSet, where a role's metadata has the same keys as the template.

    The controller overwrites such a key while the ReplicaSet has that role, and removes it afterwards.
    """
    template, strategy = spec.get("template") or {}, spec.get("strategy") or {}
    settings, own = (strategy.get("canary") or {}) | (strategy.get("blueGreen") or {}), template.get("metadata") or {}
    roles = [settings[name] for name in _ROLES if settings.get(name)]
    spellings = []
    for held in (*([role] for role in roles), roles):
        left = {
            field: {
                key: value
                for key, value in own[field].items()
                if all(key not in (role.get(field) or ()) for role in held)
            }
            for field in ("labels", "annotations")
            if own.get(field)
        }
        if any(kept != own[field] for field, kept in left.items()):
            spellings.append(project_template(without_defaults({**template, "metadata": own | left})))
    return tuple(spellings)


def _promotion(body: Json) -> _Promotion:
    spec, status = body["spec"], body.get("status", {})
    strategy, pod_hash = spec.get("strategy") or {}, status.get("currentPodHash")
    canary, steps = strategy.get("canary") or {}, _steps(spec)
    # A first deploy is called stable at once, so that alone proves nothing.
    done = pod_hash is not None and status.get("stableRS") == pod_hash
    abort = _abort(body) if status.get("abort") and status.get("abortedAt") and not done else None
    if "blueGreen" in strategy:
        done &= (status.get("blueGreen") or {}).get("activeSelector") == pod_hash
    elif steps:
        done &= status.get("currentStepIndex") == len(steps)
    invalid, pauses = find_condition(body, "InvalidSpec"), status.get("pauseConditions") or ()
    objection = invalid.get("message", "")[:4096] if invalid else None
    if (spec.get("workloadRef") or {}).get("kind", "Deployment") != "Deployment":
        objection = "only a workloadRef to a Deployment can be observed"
    restart_at = parse_time(spec.get("restartAt"))
    return _Promotion(
        pod_hash=pod_hash,
        done=done and not (status.get("abort") or spec.get("paused") or pauses or invalid),
        time=parse_time((find_condition(body, "Completed") or {}).get("lastTransitionTime")),
        abort=abort,
        step=_step(spec, status),
        paused_since=None if spec.get("paused") or not pauses else parse_time(pauses[0].get("startTime")),
        keeps_old_pods="blueGreen" in strategy or "trafficRouting" in canary,
        restart_at=None if restart_at == parse_time(status.get("restartedAt")) else restart_at,
        objection=objection,
        overwritten=_overwritten(spec),
    )


def _steps(spec: Json) -> list[Json]:
    return ((spec.get("strategy") or {}).get("canary") or {}).get("steps") or []


def _present_step(spec: Json, status: Json) -> Json:
    steps, index = _steps(spec), status.get("currentStepIndex", -1)
    return steps[index] if 0 <= index < len(steps) else {}


def _timed_pause(spec: Json, status: Json, reason: str) -> str | None:
    """How long a pause lasts, if it ends by itself."""
    if reason == "CanaryPauseStep":
        duration = (_present_step(spec, status).get("pause") or {}).get("duration")
    elif reason == "BlueGreenPause":
        blue_green = spec["strategy"].get("blueGreen") or {}
        is_automatic = blue_green.get("autoPromotionEnabled", True)
        duration = (is_automatic and blue_green.get("autoPromotionSeconds")) or None
    else:
        return None
    return None if duration is None else f"{duration}s" if str(duration).isdecimal() else str(duration)


def _is_paused(spec: Json, status: Json) -> bool:
    """Whether it waits for a person."""
    pauses = status.get("pauseConditions") or ()
    return bool(spec.get("paused")) or any(_timed_pause(spec, status, pause["reason"]) is None for pause in pauses)


def _step(spec: Json, status: Json) -> DeliveryStep | None:
    for pause in status.get("pauseConditions") or ():
        if duration := _timed_pause(spec, status, pause["reason"]):
            return DeliveryStep(f"a pause of {duration}", is_timed=True)
    for run in _analysis_runs(status, *_STEP_ANALYSES):
        if run.get("status", "") in ("", "Pending", "Running"):
            return DeliveryStep(f"the AnalysisRun {run['name']}")
    experiment = (status.get("canary") or {}).get("currentExperiment")
    return DeliveryStep(f"the Experiment {experiment}") if experiment else None


def _analysis_runs(status: Json, *fields: str) -> list[Json]:
    runs = (status.get("canary") or {}) | (status.get("blueGreen") or {})
    return [runs[field] for field in fields if runs.get(field)]


def _abort(body: Json) -> Report:
    status, report = body["status"], report_of(find_condition(body, "Progressing"))
    message = report.message if report and report.reason == VerdictReason.ROLLOUT_ABORTED else ""
    runs = _analysis_runs(status, *_STEP_ANALYSES, "currentBackgroundAnalysisRunStatus")
    failed = [f"AnalysisRun {run['name']}" for run in runs if run.get("status") in ("Failed", "Error")]
    return Report(", ".join(failed), message, parse_time(status["abortedAt"]))


def _project_revision(body: Json, owner: Json) -> Revision:
    template = _revision_template(body)
    revision = project_replica_set(body, owner, template, _REVISION)
    return replace(
        revision,
        undefaulted_template=project_template(without_defaults(template)),
        # The controller also notes the present number as a former one, whenever any annotation changes.
        former_numbers=tuple(number for number in revision.former_numbers if number != revision.number),
    )


def _revision_template(body: Json) -> Json:
    """Without the hash label, the canary or stable metadata, and the anti-affinity that the controller injects."""
    template = body["spec"]["template"]
    injected = json.loads((body["metadata"].get("annotations") or {}).get(_EPHEMERAL_METADATA, "{}"))
    metadata = dict(template.get("metadata", {}))
    for field in ("labels", "annotations"):
        added = {_HASH_LABEL, *(injected.get(field) or ())}
        metadata[field] = {key: value for key, value in metadata.get(field, {}).items() if key not in added}
    spec = dict(template["spec"])
    affinity = spec.get("affinity") or {}
    if _HASH_LABEL in str(affinity):
        rules = affinity.get("podAntiAffinity", {}).items()
        apart = _filled({name: [term for term in terms if not _is_injected(term)] for name, terms in rules})
        spec["affinity"] = _filled(affinity | {"podAntiAffinity": apart})
        spec = spec if spec["affinity"] else {key: value for key, value in spec.items() if key != "affinity"}
    return {"metadata": _filled(metadata), "spec": spec}


def _is_injected(term: Json) -> bool:
    selector = term.get("podAffinityTerm", term).get("labelSelector") or {}
    return any(entry["key"] == _HASH_LABEL for entry in selector.get("matchExpressions") or ())


def _filled(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}


KIND = Kind(
    resource=Resource("argoproj.io", "v1alpha1", "rollouts", "Rollout"),
    short_names=("ro",),
    revisions=RevisionSource(REPLICA_SETS, _revision_template),
    comparable=without_defaults,
    custom_controller="the controller for rollouts",
    template_reference="workloadRef",
    progressive=True,
)
ADAPTER = Adapter(KIND, project, snapshot, _project_revision)
