"""Pure: the records that commands create."""

import contextlib
import secrets
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from release_observer.api.record import manifest
from release_observer.api.spec import MAX_IMAGES, ContainerImage, Intent, Refusal, Spec, Target
from release_observer.evaluation.intent import exact_intent
from release_observer.text import cap, redact
from release_observer.workloads.templates import project_template, template_digest

Json = dict[str, Any]

MAX_CHECKS = 16
_MAX_REFUSAL_CHARS = 4096
# Without vowels, so that no word is spelled by chance.
_SUFFIX_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"


@dataclass(frozen=True, kw_only=True)
class Terms:
    """The flags that shape a new record. Durations are seconds, and None leaves the schema's default."""

    owner: str | None
    record_name: str | None = None
    checks: tuple[str, ...] = ()
    record_timeout: int | None = None
    stall: int | None = None
    settle: int | None = None
    min_available: int | None = None
    pause_owner: str | None = None
    pause_reason: str | None = None
    pause_max: int | None = None
    ttl: int | None = None


def release_draft(workload: Json, terms: Terms, *, revision: int | None = None) -> Json:
    """A record pinned to the workload exactly as the API server returned it."""
    metadata, template = workload["metadata"], workload["spec"]["template"]
    target = Target(kind=workload["kind"], name=metadata["name"], uid=metadata["uid"])
    intent = exact_intent(project_template(template), generation=metadata["generation"], revision=revision)
    return _draft(metadata["namespace"], target, intent, terms)


def refusal_draft(submitted: Json, message: str, terms: Terms) -> Json:
    """A record of a refused manifest, which may be malformed. Raises ValidationError if even its name is."""
    metadata, template = submitted["metadata"], dig(submitted, "spec", "template")
    target = Target(kind=submitted["kind"], name=metadata["name"])
    images = _images(template)
    # The schema demands an intent, even of a manifest that names no image.
    intent = Intent(images=images, template_digest=None if images else template_digest({}))
    refusal = Refusal(message=cap(redact(message), _MAX_REFUSAL_CHARS))
    return _draft(metadata["namespace"], target, intent, terms, refusal)


def dig(value: Any, *keys: str) -> Any:
    """A field of a manifest that no server has validated; None if the way there is not made of mappings."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _images(template: Any) -> tuple[ContainerImage, ...]:
    """Those that a record can hold, and that hold no credentials."""
    images: dict[str, ContainerImage] = {}
    for field in ("containers", "initContainers"):
        containers = dig(template, "spec", field)
        for container in containers if isinstance(containers, list) else ():
            with contextlib.suppress(ValidationError):
                image = ContainerImage(container=dig(container, "name"), image=dig(container, "image"))
                if redact(image.image) == image.image:
                    images.setdefault(image.container, image)
    return tuple(images.values())[:MAX_IMAGES]


def _draft(namespace: str, target: Target, intent: Intent, terms: Terms, refusal: Refusal | None = None) -> Json:
    pause = _given(owner=terms.pause_owner, reason=terms.pause_reason, max_seconds=terms.pause_max)
    checks = [{"name": name} for name in dict.fromkeys(terms.checks)]
    spec = _given(
        target=target,
        intent=intent,
        owner=terms.owner,
        timeout_seconds=terms.record_timeout,
        stall_seconds=terms.stall,
        settle_seconds=terms.settle,
        min_available_replicas=terms.min_available,
        pause=pause or None,
        acceptance={"checks": checks} if checks else None,
        refusal=refusal,
        ttl_seconds_after_finished=terms.ttl,
    )
    return manifest(Spec.model_validate(spec), name=terms.record_name or _fresh_name(target), namespace=namespace)


def _fresh_name(target: Target) -> str:
    # Not generateName: with a name of our own, a create whose answer was lost can be repeated safely.
    return target.name[:56].rstrip("-.") + "-" + "".join(secrets.choice(_SUFFIX_ALPHABET) for _ in range(6))


def _given(**values: Any) -> Json:
    return {key: value for key, value in values.items() if value is not None}
