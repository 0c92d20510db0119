"""The data of ConfigMaps and Secrets. It is compared in memory, and only the names of keys leave this module."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from release_observer.documents import Json


class Source(NamedTuple):
    """A ConfigMap or Secret, within a namespace."""

    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"


@dataclass(frozen=True, slots=True)
class Content:
    """An object's data at one moment."""

    exists: bool
    immutable: bool = False
    # A ConfigMap's binaryData, which reaches files and no variable.
    binary_keys: frozenset[str] = frozenset()
    # What the object says to Reloader.
    reloader: Mapping[str, str] = field(default_factory=dict)
    _values: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(self._values)

    @property
    def variable_keys(self) -> frozenset[str]:
        return self.keys - self.binary_keys

    def differing_keys(self, other: "Content") -> frozenset[str]:
        return frozenset(key for key in self.keys | other.keys if self._values.get(key) != other._values.get(key))


ABSENT = Content(exists=False)
# None stands for an object that may not be read.
Contents = Mapping[Source, Content | None]


def content_of(body: Json | None) -> Content:
    if body is None:
        return ABSENT
    binary, annotations = body.get("binaryData") or {}, body["metadata"].get("annotations") or {}
    return Content(
        exists=True,
        immutable=bool(body.get("immutable")),
        binary_keys=frozenset(binary),
        reloader={key: value for key, value in annotations.items() if key.startswith("reloader.stakater.com/")},
        # The server writes an empty value of a Secret as null or as "".
        _values={key: value or "" for key, value in ((body.get("data") or {}) | binary).items()},
    )
