"""Kubernetes objects as plain JSON."""

from typing import Any

Json = dict[str, Any]


def dig(value: Any, *keys: str) -> Any:
    """A field of a manifest that no server has validated; None if the way there is not made of mappings."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
