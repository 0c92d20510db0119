"""A local copy of one resource, kept up to date by a `ListWatch`."""

import logging
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass
from typing import Generic, TypeVar

from release_observer.documents import Json
from release_observer.text import clean

log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Delta(Generic[T]):
    """One change of one object. `old` is None for a new object, and `new` for a deleted one."""

    namespace: str
    old: T | None
    new: T | None
    # False if changes before this one may have been missed.
    watched: bool


class Informer(Generic[T]):
    """Holds what `project` makes of each object, and tells `on_change` when that differs from before.

    An object is left out if `project` returns None, or raises: one malformed object must not stop the others.
    """

    def __init__(
        self,
        project: Callable[[Json], T | None],
        on_change: Callable[[Delta[T]], None] = lambda _: None,
        on_invalid: Callable[[], None] = lambda: None,
        kind: str = "the object",
    ) -> None:
        self._project = project
        self._on_change = on_change
        self._on_invalid = on_invalid
        self._kind = kind
        # By namespace, then UID.
        self._objects: dict[str, dict[str, T]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._objects.values()))

    def __iter__(self) -> Iterator[T]:
        return (value for objects in self._objects.values() for value in objects.values())

    def get(self, namespace: str, uid: str) -> T | None:
        """The namespace of an object that has none is ""."""
        objects = self._objects.get(namespace)
        return objects.get(uid) if objects else None

    def put(self, body: Json, *, watched: bool) -> None:
        metadata = body["metadata"]
        namespace = metadata.get("namespace", "")
        try:
            projection = self._project(body)
        except Exception as error:
            projection = None
            self._on_invalid()
            log.warning("ignoring %s %s/%s: %s", self._kind, namespace, metadata["name"], clean(repr(error), 300))
        self._set(namespace, metadata["uid"], projection, watched=watched)

    def delete(self, body: Json, *, watched: bool) -> None:
        namespace, uid = body["metadata"].get("namespace", ""), body["metadata"]["uid"]
        # The write that ends an object can also be the one that removes it.
        if self.get(namespace, uid) is not None:
            self.put(body, watched=watched)
        self._set(namespace, uid, None, watched=watched)

    def sweep(self, present: Set[str]) -> None:
        for namespace, objects in list(self._objects.items()):
            for uid in [uid for uid in objects if uid not in present]:
                self._set(namespace, uid, None, watched=False)

    def _set(self, namespace: str, uid: str, new: T | None, *, watched: bool) -> None:
        old = self.get(namespace, uid)
        if old == new:
            return
        if new is not None:
            self._objects.setdefault(namespace, {})[uid] = new
        elif len(self._objects[namespace]) > 1:
            del self._objects[namespace][uid]
        else:
            del self._objects[namespace]
        self._on_change(Delta(namespace, old, new, watched))
