"""Which of the API server's errors refuse an object, and what may be stored of them."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from release_observer.api.phases import BlockerKind
from release_observer.client.release.echoes import without_values
from release_observer.diagnosis.refusals import classify_refusal
from release_observer.documents import Json
from release_observer.kube.client import ApiError

# What the server answers to a request that it understood and will not carry out.
_REFUSING_CODES = (400, 403, 404, 405, 413, 422)
_UNDECODABLE = re.compile(r"failed to convert new object .*?Kind=(\w+): (?P<reason>.*)", re.DOTALL)
_MUTABLE_IN_STATEFUL_SET = re.compile(r"updates to statefulset spec for fields other than (.*) are forbidden")
_RESOURCE = re.compile(r"\.(?:limits|requests|hard|sizeLimit)\b")
_QUANTITY = re.compile(r"[-+]?[\d.]+(?:[KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?")


def refusal_text(error: ApiError, sent: Any, live: Json | None = None) -> str | None:
    """What may be stored of a gate's refusal; None for a fault of the network or the server.

    `sent` is the request's body, or None if it cannot be read. `live` is the object that it was to change.
    """
    if undecodable := _UNDECODABLE.match(error.message):
        error = ApiError(422, f"{undecodable[1]} is invalid: {undecodable['reason']}")
    # A webhook chooses its own code, and a field of the wrong type is a 500.
    kind = classify_refusal(error.message).kind
    if error.code not in _REFUSING_CODES and not (error.code and kind != BlockerKind.UNKNOWN):
        return None
    text = without_values(error, sent)
    explicable = kind == BlockerKind.VALIDATION and isinstance(sent, dict)
    return _with_field_named(text, error.message, sent, live) if explicable else text


def _with_field_named(text: str, original: str, sent: Json, live: Json | None) -> str:
    """For the errors in which the server names no field, or no remedy."""
    if text.endswith("expected string"):
        return f"{text}; put it in quotes"
    if (mutable := _MUTABLE_IN_STATEFUL_SET.search(original)) and live:
        fixed = {key: value for key, value in sent.get("spec", {}).items() if f"'{key}'" not in mutable[1]}
        changed = [path for path, new, old in _scalars(fixed, live["spec"], "spec") if new != old]
        changed += ["spec.volumeClaimTemplates"] * ("volumeClaimTemplates" in live["spec"].keys() - fixed.keys())
        return text.replace("spec: Forbidden", f"{', '.join(changed[:3]) or 'spec'}: Forbidden", 1)
    kind = text.partition(" is invalid: ")[0]
    if "illegal base64 data" in original:
        field = "data" if sent.get("kind") == "Secret" else "binaryData"
        keys = [path for path, value, _ in _scalars(sent.get(field), None, field) if not _is_base64(value)]
        plain = "stringData" if field == "data" else "data"
        return f"{kind} is invalid: {', '.join(keys)}: not base64; encode it, or move it to {plain}" if keys else text
    if "quantit" in original:
        scalars = _scalars(sent.get("spec"), None, "spec")
        fields = [path for path, value, _ in scalars if _RESOURCE.search(path) and not _QUANTITY.fullmatch(str(value))]
        return f"{kind} is invalid: {', '.join(fields)}: not a quantity such as 250m or 512Mi" if fields else text
    return text


def _scalars(value: Any, other: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """(path, scalar, what `other` has in its place)."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _scalars(child, other.get(key) if isinstance(other, dict) else None, f"{path}.{key}")
    elif isinstance(value, list):
        others = dict(enumerate(other)) if isinstance(other, list) else {}
        for index, item in enumerate(value):
            yield from _scalars(item, others.get(index), f"{path}[{index}]")
        if len(others) > len(value):
            yield path, len(value), len(others)
    elif value is not None:
        yield path, value, other


def _is_base64(value: object) -> bool:
    try:
        base64.b64decode(re.sub(r"[\r\n]", "", str(value)), validate=True)
    except ValueError:
        return False
    return True
