"""Pure: which object a request to the API server is about."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

_PATH = re.compile(
    r"/(?:api|apis/(?P<group>[^/]+))/[^/]+(?:/namespaces/(?P<namespace>[^/]+))?"
    r"/(?P<plural>[^/]+)(?:/(?P<name>[^/]+))?(?:/(?P<subresource>.+?))?/?"
)


@dataclass(frozen=True, slots=True)
class ObjectRef:
    group: str
    plural: str
    namespace: str
    # Empty for a collection, which is where a POST goes.
    name: str

    def __str__(self) -> str:
        return f"{self.plural}/{self.name}" if self.name else self.plural


@dataclass(frozen=True, slots=True)
class ApiCall:
    method: str
    ref: ObjectRef
    subresource: str

    @property
    def writes(self) -> bool:
        return self.method in ("POST", "PUT", "PATCH")


def parse_call(method: str, path: str, query: Mapping[str, str]) -> ApiCall | None:
    """None for a dry run, and for a path that is not a resource's."""
    match = _PATH.fullmatch(path)
    if not match or query.get("dryRun"):
        return None
    parts = match.groupdict("")
    subresource = parts.pop("subresource")
    return ApiCall(method, ObjectRef(**parts), subresource)
