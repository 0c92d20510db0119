"""What stands around an object: the rest of the cluster, and the release that it is part of."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, cast

from release_observer.documents import Json
from release_observer.readiness.fields import asks_to_be_skipped, labels_of, name_of
from release_observer.workloads.resources import Resource

T = TypeVar("T")


class UnreadableError(Exception):
    """Nothing is known of some objects, which is not to say that there are none."""

    def __init__(self, resource: Resource, why: str, *, unserved: bool = False) -> None:
        super().__init__(f"{resource.plural} cannot be read: {why}")
        # Whether the API server knows no such kind.
        self.unserved = unserved


class Listing(Protocol):
    """The objects of one kind in one namespace, by name and by label."""

    def __iter__(self) -> Iterator[Json]: ...

    def get(self, name: str) -> Json | None: ...

    def labelled(self, labels: Mapping[str, Any]) -> list[Json]: ...


class Objects:
    """A listing that can be changed."""

    def __init__(self, bodies: Iterable[Json] = (), holder: Callable[[], MutableMapping[str, Json]] = dict) -> None:
        self._bodies = holder()
        # The names by a label's key and value. Only keys that have been asked for are in it, and most never are.
        self._index: dict[str, dict[str, set[str]]] = {}
        for body in bodies:
            self.put(body)

    def __iter__(self) -> Iterator[Json]:
        return iter(self._bodies.values())

    def get(self, name: str) -> Json | None:
        return self._bodies.get(name)

    def labelled(self, labels: Mapping[str, Any]) -> list[Json]:
        if new := labels.keys() - self._index.keys():
            self._index |= {key: {} for key in new}
            for name, body in self._bodies.items():
                self._file(name, body)
        groups = sorted((self._index[key].get(str(value), set()) for key, value in labels.items()), key=len)
        return [self._bodies[name] for name in sorted(set.intersection(*groups) if groups else self._bodies)]

    def put(self, body: Json) -> None:
        self.remove(name := name_of(body))
        self._bodies[name] = body
        self._file(name, body)

    def remove(self, name: str) -> None:
        for names_by_value, value in self._places(self._bodies.pop(name, {})):
            names_by_value[value].discard(name)
            if not names_by_value[value]:
                del names_by_value[value]

    def _file(self, name: str, body: Json) -> None:
        for names_by_value, value in self._places(body):
            names_by_value.setdefault(value, set()).add(name)

    def _places(self, body: Json) -> list[tuple[dict[str, set[str]], str]]:
        return [(self._index[key], str(value)) for key, value in labels_of(body).items() if key in self._index]


class Cluster:
    """The look-ups of the rules. This one has no cluster behind it, as for saved objects."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Any] = {}

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """For what many objects ask alike. A Cluster stands for one moment, so the answer cannot go stale."""
        if key not in self._known:
            self._known[key] = compute()
        return cast(T, self._known[key])

    def all(self, resource: Resource, namespace: str | None) -> Listing:
        """Raises UnreadableError."""
        raise UnreadableError(resource, "no cluster was asked")

    def get(self, resource: Resource, namespace: str | None, name: str) -> Json | None:
        """None if it does not exist. Raises UnreadableError."""
        return self.all(resource, namespace).get(name)

    def peers(self, body: Json) -> list[Json]:
        """Some objects of the same kind, from any namespace, which show what its controller is wont to do."""
        return []

    def definition(self, body: Json) -> Json | None:
        """The CustomResourceDefinition of its kind, if that is known."""
        return None


@dataclass(frozen=True, slots=True)
class Scene:
    cluster: Cluster
    # As (kind, name): the release's workloads in the object's namespace, and what --skip leaves out.
    workloads: Collection[tuple[str, str]] = ()
    skipped: Collection[tuple[str, str]] = ()
    # Whether the object selected Pods before the release.
    selected_before: bool = False

    def skips(self, body: Json) -> bool:
        return (body["kind"], name_of(body)) in self.skipped or asks_to_be_skipped(body)
