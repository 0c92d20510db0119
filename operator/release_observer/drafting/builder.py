"""The bodies of new records, for the commands and the operator alike."""

import secrets
from typing import Any, Literal

from release_observer.api import names
from release_observer.api.record import manifest
from release_observer.api.spec import Intent, Refusal, Spec, Target
from release_observer.documents import Json
from release_observer.drafting.options import RecordOptions
from release_observer.evaluation.identity.intent import exact_intent
from release_observer.workloads.objects import Workload

# Without vowels, so that no word is spelled by chance.
_SUFFIX_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"


def pinned_record(workload: Workload, options: RecordOptions, *, revision: int | None = None) -> Json:
    """A record of the workload exactly as the API server returned it."""
    intent = exact_intent(workload.template, generation=workload.generation, revision=revision)
    if options.follow_restarts:
        # A reloader can stamp the template before its controller or the operator has seen it.
        intent = intent.model_copy(update={"unstamped_digest": workload.template.unstamped_digest})
    return build_record(workload.key.namespace, target_of(workload), intent, options)


def build_record(
    namespace: str,
    target: Target,
    intent: Intent,
    options: RecordOptions,
    *,
    origin: Literal["Declared", "Automatic"] = "Declared",
    refusal: Refusal | None = None,
) -> Json:
    pause = _given(owner=options.pause_owner, reason=options.pause_reason, max_seconds=options.pause_max)
    checks = [{"name": name} for name in dict.fromkeys(options.checks)]
    is_default = options.min_available is None
    spec = _given(
        target=target,
        intent=intent,
        owner=options.owner or names.UNASSIGNED_OWNER,
        origin=origin,
        blocking=origin == "Declared",
        timeout_seconds=options.record_timeout,
        stall_seconds=options.stall,
        settle_seconds=options.settle,
        watch_seconds=options.watch_for,
        min_available_replicas=0 if options.wrote_zero and is_default else options.min_available,
        accept_scaled_to_zero=True if is_default else None,
        max_unreachable=options.max_unreachable,
        follow_restarts=options.follow_restarts,
        pause=pause or None,
        acceptance={"checks": checks} if checks else None,
        refusal=refusal,
        source=options.source,
        ttl_seconds_after_finished=options.ttl,
    )
    metadata = _given(
        name=options.record_name or fresh_name(target.name),
        namespace=namespace,
        labels=dict(options.labels) if options.labels else None,
        annotations={names.WARNINGS_ANNOTATION: "\n".join(options.warnings)} if options.warnings else None,
    )
    return manifest(Spec.model_validate(spec), **metadata)


def target_of(workload: Workload) -> Target:
    return Target.model_validate({"kind": workload.key.kind, "name": workload.key.name, "uid": workload.uid})


def fresh_name(stem: str) -> str:
    # Not generateName: with a name of our own, a create whose answer was lost can be repeated safely.
    return stem[:56].rstrip("-.") + "-" + "".join(secrets.choice(_SUFFIX_ALPHABET) for _ in range(6))


def _given(**values: Any) -> Json:
    return {key: value for key, value in values.items() if value is not None}
