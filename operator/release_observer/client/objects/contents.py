"""What a release has besides its records, and which namespace's set holds each thing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from release_observer.api.base import whole_second
from release_observer.api.objects import ObjectReference, Reports
from release_observer.api.release_set import MAX_SKIPPED

# How long a set awaits a command's next report. The command renews it well before.
REPORT_DEADLINE = timedelta(seconds=30)


@dataclass
class Contents:
    """By namespace, which is empty for an object that has none."""

    objects: dict[str, list[ObjectReference]] = field(default_factory=dict)
    deleted: dict[str, list[ObjectReference]] = field(default_factory=dict)
    # What --skip names, as Kind/name, and as they were typed those that the command touched.
    skipped: Sequence[str] = ()
    matched: Sequence[tuple[str, str]] = ()
    strict: bool = False
    # Whether the command will wait, and so report on what the operator may not read.
    reporting: bool = False

    def __bool__(self) -> bool:
        return bool(self.objects or self.deleted)

    def add(self, namespace: str, entries: Iterable[ObjectReference], *, deleted: bool = False) -> None:
        for entry in entries:
            (self.deleted if deleted else self.objects).setdefault(namespace, []).append(entry)

    def specs(self, namespaces: Sequence[str], default: str, now: datetime) -> dict[str, Mapping[str, object]]:
        """For each namespace that needs a set, the fields of its spec. `namespaces` are those of the records."""
        places = [each for each in dict.fromkeys([*namespaces, *self.objects, *self.deleted]) if each]
        home = default if default in places or not places else places[0]
        specs: dict[str, Mapping[str, object]] = {}
        for namespace in places or [home] * bool(self):
            own = (namespace, "") if namespace == home else (namespace,)
            objects, deleted = (
                [each for key in own for each in held.get(key, ())] for held in (self.objects, self.deleted)
            )
            awaited = self.reporting and (objects or any(each.held for each in deleted))
            specs[namespace] = {
                "objects": tuple(objects),
                "deleted": tuple(deleted),
                "skipped": tuple(self.skipped[:MAX_SKIPPED]),
                "strict": self.strict or None,
                "reports": Reports(deadline=whole_second(now) + REPORT_DEADLINE) if awaited else None,
            }
        return specs
