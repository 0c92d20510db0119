"""The members of one set that have no record of their own, and are judged through one in memory."""

from collections.abc import Callable, Iterable

from release_observer.api.record import Record
from release_observer.api.release_set import Member, ReleaseSet
from release_observer.drafting.options import RecordOptions, resolve_options
from release_observer.engine.cache import Cache
from release_observer.engine.store import MemoryStore
from release_observer.sets.tracking import member_options, tracked_member, tracked_record
from release_observer.workloads.objects import Settings, Workload, WorkloadKey


class TrackedMembers:
    """`on_change` is called when one has news."""

    def __init__(self, cache: Cache, memory: MemoryStore, on_change: Callable[[], None]) -> None:
        self._cache = cache
        self._memory = memory
        self._on_change = on_change
        # By their workloads' UIDs.
        self._records: dict[str | None, Record] = {}

    def refresh(self, release_set: ReleaseSet, member: Member, workload: Workload | None = None) -> Member:
        """`workload` is for one that may be too new for the cache."""
        assert member.target and member.tracking
        record = self._records.get(member.target.uid)
        if record is None or record.spec.intent != member.tracking.intent:
            key = WorkloadKey(release_set.metadata.namespace, member.target.kind, member.target.name)
            record = tracked_record(
                release_set, member, self.options(release_set, workload or self._cache.workload(key))
            )
            self._records[member.target.uid] = record
            self._memory.add(record, self._keep)
        return tracked_member(member, record)

    def keep_only(self, members: Iterable[Member]) -> None:
        for uid in self._records.keys() - {member.target.uid for member in members if member.target}:
            self._memory.remove(self._records.pop(uid).metadata.uid)

    def options(self, release_set: ReleaseSet, workload: Workload | None) -> RecordOptions:
        given = member_options(release_set.spec)
        return resolve_options(given, workload, self.namespace(release_set)) if workload else given

    def namespace(self, release_set: ReleaseSet) -> Settings | None:
        return self._cache.namespaces.get(release_set.metadata.namespace)

    def _keep(self, record: Record) -> None:
        self._records[record.spec.target.uid] = record
        self._on_change()
