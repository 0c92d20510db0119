"""Pod templates, reduced to what identifies a release."""

import hashlib
import json
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from weakref import WeakValueDictionary

import orjson
import rfc8785

from release_observer.documents import Json
from release_observer.workloads.liveness import LivenessProbe, liveness_probes
from release_observer.workloads.quantities import parse_quantity
from release_observer.workloads.stamps import MARKERS, split_stamps

_HASH_LABEL = "pod-template-hash"
_HASH_BYTES = 32
_LARGEST_EXACT_INTEGER = 2**53 - 1
# These patterns run on canonical JSON, in which a quotation mark inside a string is always escaped.
_QUANTITIES = re.compile(rb'"(?:(?:limits|requests|overhead)":\{[^{}]*\}|(?:sizeLimit|divisor)":"[^"]*")')
_VALUE = re.compile(rb'(?<=":")[^"]*')
# Kubernetes wrote this into every template until 1.33, and no longer does.
_NULL_TIME = b'"creationTimestamp":null'


@dataclass(frozen=True, slots=True, weakref_slot=True)
class Template:
    # Its own hash, and then those of other spellings, such as that on the other side of an upgrade from Kubernetes
    # 1.33 to 1.34. End to end, because every old revision has a template.
    hashes: bytes
    # Equal for templates that the controllers take as equal. An upgrade can change it by adding defaulted fields.
    fingerprint: bytes
    # Its restart stamps as (name, value), and its fingerprint without them.
    stamps: frozenset[tuple[str, str]]
    unstamped: bytes
    # (container, image), with init containers last.
    images: tuple[tuple[str, str], ...]
    # As JSON, which takes half the memory of a dict. Few are ever asked for them.
    packed_annotations: str
    without_requests: tuple[str, ...]
    without_memory_limit: tuple[str, ...]
    liveness: tuple[LivenessProbe, ...]

    @property
    def digest(self) -> str:
        return _spelled(self.hashes[:_HASH_BYTES])

    @property
    def annotations(self) -> Mapping[str, str]:
        annotations: dict[str, str] = orjson.loads(self.packed_annotations)
        return annotations

    def same_as(self, other: "Template") -> bool:
        return self.fingerprint == other.fingerprint

    def has_digest(self, digest: str | None) -> bool:
        starts = range(0, len(self.hashes), _HASH_BYTES)
        return any(digest == _spelled(self.hashes[start : start + _HASH_BYTES]) for start in starts)

    @property
    def unstamped_digest(self) -> str:
        return _spelled(self.unstamped)


_interned: WeakValueDictionary[bytes, Template] = WeakValueDictionary()
_NO_STAMPS: frozenset[tuple[str, str]] = frozenset()


def template_digest(template: Json) -> str:
    """The value of `intent.templateDigest`."""
    return _spelled(_hash(_canonical(template)))


def revision_template(revision: Json) -> Json:
    """The workload's template that a ReplicaSet or ControllerRevision was made from."""
    if "data" in revision:
        return {key: value for key, value in revision["data"]["spec"]["template"].items() if key != "$patch"}
    return _without_hash_label(revision["spec"]["template"])


def project_template(template: Json) -> Template:
    """Templates are shared, because every status update of a workload or revision repeats the same one."""
    canonical = _canonical(template)
    hashes = _hash(canonical) + _hash(_across_upgrade(canonical))
    known = _interned.get(hashes)
    if known is None:
        containers = containers_of(template["spec"])
        resources = {container["name"]: container.get("resources") or {} for container in containers}
        fingerprint = _fingerprint(template)
        bare, stamps = split_stamps(template) if any(mark in canonical for mark in MARKERS) else (template, _NO_STAMPS)
        known = _interned[hashes] = Template(
            hashes=hashes,
            fingerprint=fingerprint,
            stamps=stamps,
            unstamped=_fingerprint(bare) if stamps else fingerprint,
            images=tuple(_shared(container["name"], container.get("image", "")) for container in containers),
            packed_annotations=orjson.dumps(template.get("metadata", {}).get("annotations") or {}).decode(),
            # Limits stand in for requests that are left out.
            without_requests=tuple(
                name for name, given in resources.items() if not (given.get("requests") or given.get("limits"))
            ),
            without_memory_limit=tuple(
                name for name, given in resources.items() if "memory" not in (given.get("limits") or {})
            ),
            liveness=_shared_probes(liveness_probes(template["spec"], containers)),
        )
    return known


def with_aliases(template: Template, *spellings: Json) -> Template:
    aliases = (_hash(_canonical(spelling)) for spelling in spellings)
    return replace(template, hashes=b"".join([template.hashes[:_HASH_BYTES], *aliases]))


def containers_of(pod_spec: Json) -> list[Json]:
    return [*(pod_spec.get("containers") or ()), *(pod_spec.get("initContainers") or ())]


@lru_cache(maxsize=1024)
def _shared(container: str, image: str) -> tuple[str, str]:
    return sys.intern(container), image


@lru_cache(maxsize=256)
def _shared_probes(probes: tuple[LivenessProbe, ...]) -> tuple[LivenessProbe, ...]:
    return probes


def _canonical(template: Json) -> bytes:
    """The JSON of RFC 8785. For ASCII text and exact integers orjson writes the same, many times faster."""
    with suppress(orjson.JSONEncodeError):
        if (text := orjson.dumps(template, option=orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER)).isascii():
            return text
    # The RFC reads every number as a double, and the library leaves that rounding to its caller.
    return rfc8785.dumps(json.loads(json.dumps(template), parse_int=_as_double))


def _as_double(digits: str) -> float:
    number = int(digits)
    return number if abs(number) <= _LARGEST_EXACT_INTEGER else float(number)


def _hash(text: bytes) -> bytes:
    return hashlib.sha256(text).digest()


def _spelled(digest: bytes) -> str:
    return f"sha256:{digest.hex()}"


def _without_hash_label(template: Json) -> Json:
    metadata = template.get("metadata", {})
    labels = {key: value for key, value in metadata.get("labels", {}).items() if key != _HASH_LABEL}
    return {**template, "metadata": {**metadata, "labels": labels}}


def _without_null_times(text: bytes) -> bytes:
    if _NULL_TIME not in text:
        return text
    return text.replace(_NULL_TIME + b",", b"").replace(b"," + _NULL_TIME, b"").replace(_NULL_TIME, b"")


def _across_upgrade(canonical: bytes) -> bytes:
    if _NULL_TIME in canonical:
        return _without_null_times(canonical)
    return canonical.replace(b'"labels":{', _NULL_TIME + b',"labels":{', 1)


def _fingerprint(template: Json) -> bytes:
    """Without what the controllers ignore: the null time, the hash label, and how a quantity is spelled."""
    text = _without_null_times(orjson.dumps(_without_hash_label(template), option=orjson.OPT_SORT_KEYS))
    return _hash(_QUANTITIES.sub(lambda match: _normalized(match[0]), text))


@lru_cache(maxsize=1024)
def _normalized(quantities: bytes) -> bytes:
    try:
        return _VALUE.sub(lambda match: str(parse_quantity(match[0].decode()).normalize()).encode(), quantities)
    except ValueError:  # An annotation or a volume's option that only has the name of such a field.
        return quantities
