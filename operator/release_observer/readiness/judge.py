"""Which rule an object gets."""

from bisect import bisect_left
from collections.abc import Callable

from release_observer.api.objects import MAX_OBJECT_TEXT, State
from release_observer.documents import Json, dig
from release_observer.readiness import built_in, network
from release_observer.readiness.declared import judge_by_annotations, rule_for
from release_observer.readiness.doubts import doubt_about
from release_observer.readiness.fields import group_of, is_deleting, mapping, mappings
from release_observer.readiness.generic import generation_unseen, has_conditions, has_status, judge_status, pause_of
from release_observer.readiness.judgement import STORED, Judgement, unverified, waiting
from release_observer.readiness.references import ROUTES, WEBHOOKS, check_references
from release_observer.readiness.resources import GATEWAY_GROUP, is_built_in
from release_observer.readiness.scene import Scene, UnreadableError
from release_observer.text import clean

Rule = Callable[[Json, Scene], Judgement]

RULES: dict[tuple[str, str], Rule] = {
    ("", "Service"): network.service,
    ("", "PersistentVolumeClaim"): built_in.claim,
    ("", "PersistentVolume"): built_in.volume,
    ("", "Pod"): built_in.pod,
    ("", "ResourceQuota"): built_in.quota,
    ("", "ReplicationController"): built_in.replicated,
    **{("apps", kind): built_in.replicated for kind in ("ReplicaSet", "Deployment", "StatefulSet", "DaemonSet")},
    ("batch", "Job"): built_in.job,
    ("batch", "CronJob"): built_in.cron_job,
    ("autoscaling", "HorizontalPodAutoscaler"): built_in.autoscaler,
    ("policy", "PodDisruptionBudget"): built_in.budget,
    ("networking.k8s.io", "Ingress"): network.ingress,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): built_in.definition,
    ("apiregistration.k8s.io", "APIService"): network.api_service,
    **{("admissionregistration.k8s.io", kind): network.webhooks for kind in WEBHOOKS},
    **{(GATEWAY_GROUP, kind): network.gateway for kind in ("Gateway", "GatewayClass")},
    **{(GATEWAY_GROUP, kind): network.route for kind in ROUTES},
    (GATEWAY_GROUP, "ReferenceGrant"): lambda body, scene: STORED,
}
# Their status already answers for their references, so it is no loss if those cannot be followed.
_SELF_CHECKING = (network.route, network.api_service, built_in.autoscaler, built_in.budget)


def judge(body: Json, scene: Scene) -> Judgement:
    """The object as it stands. Whatever it holds, nothing is raised, and the message is safe to show."""
    try:
        judgement = _judge(body, scene)
    except UnreadableError as error:
        judgement = unverified("NotReadable", str(error))
    except (TypeError, ValueError, KeyError, AttributeError, RecursionError) as error:
        judgement = unverified("NotUnderstood", f"it is not built as its kind should be: {error!r}")
    return judgement._replace(message=clean(judgement.message, MAX_OBJECT_TEXT))


def is_only_stored(group: str, kind: str) -> bool:
    return is_built_in(group) and (group, kind) not in RULES


def _judge(body: Json, scene: Scene) -> Judgement:
    group = group_of(body)
    if is_deleting(body) or dig(body, "status", "phase") == "Terminating":
        return waiting("Terminating", "it is being deleted")
    definition = None if is_built_in(group) else scene.cluster.definition(body)
    # On a definition, the annotations are about its objects.
    if body["kind"] != "CustomResourceDefinition" and (stated := judge_by_annotations(body, definition)):
        return stated
    if (rule := RULES.get((group, body["kind"]))) is None:
        own = STORED if is_built_in(group) else _custom(body, definition, scene)
        return _doubted(own, doubt_about(body, scene))
    references = check_references(body, scene)
    if references and (references.state == State.FAILING or references.reason == "SelectsNothing"):
        return references
    own = rule(body, scene)
    if references and references.reason == "NotReadable":
        return references if own.state == State.WORKING and rule not in _SELF_CHECKING else own
    return _doubted(own, references)


def _doubted(own: Judgement, doubt: Judgement | None) -> Judgement:
    """A doubt says more than a result that passes, or will once a brief wait is over."""
    if doubt and own.provisional and own.state == State.WAITING:
        return doubt._replace(state=own.state, provisional=True)
    return doubt if doubt and own.state in (State.WORKING, State.UNVERIFIED) else own


def _custom(body: Json, definition: Json | None, scene: Scene) -> Judgement:
    rule = rule_for(group_of(body), body["kind"])
    if early := pause_of(body) or generation_unseen(body) or rule.judge(body):
        return early
    if not has_status(body):
        return rule.without_status or _no_status(body, definition, scene)
    judgement = judge_status(body, rule.ignore)
    if judgement.reason == "NoSignal" and not has_conditions(body) and _is_usual(has_conditions, body, scene):
        return waiting("NoStatus", "it has no conditions yet, as others of its kind do")
    return judgement


def _no_status(body: Json, definition: Json | None, scene: Scene) -> Judgement:
    if definition and not any(map(_may_have_status, mappings(definition, "spec", "versions"))):
        return unverified("NoStatus", "its kind has no status")
    if _is_usual(has_status, body, scene):
        return waiting("NoStatus", "it has no status yet, as others of its kind do")
    return waiting("NoStatus", "no controller has given it a status", briefly=True)


def _may_have_status(version: Json) -> bool:
    schema = mapping(version, "schema", "openAPIV3Schema")
    declared = "status" in mapping(version, "subresources") or "status" in mapping(schema, "properties")
    return declared or bool(schema.get("x-kubernetes-preserve-unknown-fields"))


def _is_usual(has: Callable[[Json], bool], body: Json, scene: Scene) -> bool:
    """Among its peers. Those of its own age may be waiting too, and so count only if they have it."""

    def survey() -> tuple[int, list[str]]:
        peers = scene.cluster.peers(body)
        lacking = sorted(str(dig(each, "metadata", "creationTimestamp")) for each in peers if not has(each))
        return len(peers) - len(lacking), lacking

    having, lacking = scene.cluster.once((has, body["apiVersion"], body["kind"]), survey)
    return having > 0 and having >= bisect_left(lacking, str(dig(body, "metadata", "creationTimestamp")))
