"""Reading objects whose fields may hold anything: those of custom kinds, and saved ones that no server has seen."""

from datetime import datetime
from typing import Any

from release_observer.api.objects import SKIP_ANNOTATION
from release_observer.documents import Json, dig


def mapping(value: Any, *keys: str) -> Json:
    found = dig(value, *keys)
    return found if isinstance(found, dict) else {}


def mappings(value: Any, *keys: str) -> list[Json]:
    found = dig(value, *keys)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def number(value: Any) -> int | None:
    """Some controllers write numbers as text."""
    if isinstance(value, str) and value.isascii() and value.isdecimal() and len(value) < 19:
        return int(value)
    return value if isinstance(value, int) and not isinstance(value, bool) else None


def group_of(body: Json) -> str:
    return str(body.get("apiVersion")).rpartition("/")[0]


def name_of(body: Json) -> str:
    return str(dig(body, "metadata", "name"))


def namespace_of(body: Json) -> str | None:
    return dig(body, "metadata", "namespace") or None


def labels_of(body: Json) -> Json:
    return mapping(body, "metadata", "labels")


def annotations_of(body: Json) -> Json:
    return mapping(body, "metadata", "annotations")


def write_time(body: Json, subresource: str | None = None) -> datetime | None:
    """When it, or its status, was last written."""
    writes = mappings(body, "metadata", "managedFields")
    times = [each.get("time") for each in writes if each.get("subresource") == subresource]
    times += [] if subresource else [dig(body, "metadata", "creationTimestamp")]
    return max(map(datetime.fromisoformat, filter(None, times)), default=None)


def is_deleting(body: Json) -> bool:
    return bool(dig(body, "metadata", "deletionTimestamp"))


def asks_to_be_skipped(body: Json) -> bool:
    return str(annotations_of(body).get(SKIP_ANNOTATION)).strip().lower() == "true"


def condition(body: Json, name: str) -> Json:
    """Empty if there is none. As for kubectl, case does not matter."""
    found = (each for each in reversed(mappings(body, "status", "conditions")))
    return next((each for each in found if str(each.get("type")).lower() == name.lower()), {})


def truth(condition: Json) -> bool | None:
    return {"true": True, "false": False}.get(str(condition.get("status")).lower())


def said(condition: Json) -> str:
    """As in `Ready is False (ConfigError): no such issuer`."""
    reason = f" ({condition['reason']})" if condition.get("reason") else ""
    message = f": {condition['message']}" if condition.get("message") else ""
    return f"{condition.get('type') or 'a condition'} is {condition.get('status')}{reason}{message}"


def is_behind(holder: Json, body: Json, key: str = "observedGeneration") -> bool:
    """Whether a status or a condition says that it is about an earlier generation. Go writes 0 for unset."""
    seen, generation = number(holder.get(key)), number(dig(body, "metadata", "generation"))
    return bool(seen and generation and seen < generation)
