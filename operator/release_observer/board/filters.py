"""What a page's URL asks for: its filters, and which part of a long list."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from release_observer.client.fleet.cluster_model import ClusterModel
from release_observer.client.fleet.set_state import Row
from release_observer.history.figures import Tally

_ROWS_PER_PAGE = 100

T = TypeVar("T")


@dataclass(frozen=True)
class Filters:
    """An empty one lets everything through."""

    # Words, each of which must be in the workload's name, an image that it wants or runs, or a record's name.
    q: str = ""
    owner: str = ""
    namespace: str = ""
    cluster: str = ""

    @classmethod
    def of(cls, query: Mapping[str, str]) -> "Filters":
        return cls(*(query.get(name, "").strip() for name in ("q", "owner", "namespace", "cluster")))

    def __bool__(self) -> bool:
        return self != Filters()

    def admit(self, state: Row) -> bool:
        if self.cluster not in ("", state.cluster.name) or self.namespace not in ("", state.key.namespace):
            return False
        if self.owner and self.owner not in state.owners:
            return False
        text = self.q and " ".join(("/".join(state.key), *state.names, *_images(state))).lower()
        return all(word in text for word in self.q.lower().split())

    def among(self, clusters: Sequence[ClusterModel]) -> list[ClusterModel]:
        return [cluster for cluster in clusters if self.cluster in ("", cluster.name)]

    def admit_tally(self, tally: Tally) -> bool:
        """By its namespace and its own owner, who may not be the workload's present one."""
        return self.namespace in ("", tally.workload.namespace) and self.owner in ("", tally.owner)


def _images(state: Row) -> list[str]:
    return [image for _, image in (*state.images, *state.running_images)]


@dataclass(frozen=True)
class Slice(Generic[T]):
    """The rows of one page of a list."""

    rows: Sequence[T]
    number: int
    pages: int
    total: int


def sliced(rows: Sequence[T], query: Mapping[str, str]) -> Slice[T]:
    """A page that does not exist, as when the list has shrunk, stands for the nearest that does."""
    asked, pages = query.get("page", "")[:9], max(-(-len(rows) // _ROWS_PER_PAGE), 1)
    number = min(max(int(asked), 1), pages) if asked.isdecimal() else 1
    return Slice(rows[(number - 1) * _ROWS_PER_PAGE : number * _ROWS_PER_PAGE], number, pages, len(rows))
