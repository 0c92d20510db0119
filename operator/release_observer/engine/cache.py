"""Slim projections of everything that is watched, indexed by workload."""

import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TypeVar

from release_observer.engine.attempt_tracker import AttemptTracker
from release_observer.engine.cached_record import CachedRecord
from release_observer.evaluation.automatic import is_observed
from release_observer.workloads.kinds import take_snapshot
from release_observer.workloads.kinds.deployment import name_stem, owner_stem
from release_observer.workloads.objects import Revision, Settings, Workload, WorkloadKey
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Attempt, Snapshot

T = TypeVar("T")
Notify = Callable[[WorkloadKey], None]
Clock = Callable[[], datetime]


@dataclass(slots=True)
class Subject:
    """All that is known under one workload's name."""

    workload: Workload | None = None
    revisions: dict[str, Revision] = field(default_factory=dict)
    records: dict[str, CachedRecord] = field(default_factory=dict)
    open_records: int = 0
    tracker: AttemptTracker | None = None


class Cache:
    """Each setter takes the old and the new projection of one object, either of which may be None."""

    def __init__(self, on_change: Notify, on_progress: Notify, clock: Clock = lambda: datetime.now(UTC)) -> None:
        """`on_progress` is for the many steps of an unfinished rollout, and `on_change` for all else."""
        self.subjects: dict[WorkloadKey, Subject] = {}
        self.namespaces: dict[str, Settings] = {}
        self.unready_nodes: dict[str, str] = {}
        self._on_change = on_change
        self._on_progress = on_progress
        self._clock = clock
        self._owners: dict[str, WorkloadKey] = {}
        self._pods: dict[str, dict[str, Pod]] = {}
        # By namespace and the stem of their owner's name, because they can outlive their ReplicaSet.
        self._terminating: dict[tuple[str, str], dict[str, Pod]] = {}

    def set_workload(self, old: Workload | None, new: Workload | None, *, watched: bool) -> None:
        key = _either(old, new).key
        subject = self.subjects.setdefault(key, Subject())
        present = subject.workload
        if old and present and present.uid != old.uid:
            return  # Its successor's event came first.
        if present and subject.tracker is None and new and self._is_automatic(new):
            self._track(subject, watched=False, force=True)
        if present and new and _is_same_attempt(present, new):
            new = replace(new, template_version=present.template_version)
        subject.workload = new
        self._track(subject, watched=watched)
        if present:
            del self._owners[present.uid]
        if new:
            self._owners[new.uid] = key
        self._changed(key, subject, step=bool(present and new and _stage(present) == _stage(new)))

    def set_revision(self, old: Revision | None, new: Revision | None) -> None:
        if old:
            self.subjects[old.workload].revisions.pop(old.uid)
            del self._owners[old.uid]
        if new:
            self.subjects.setdefault(new.workload, Subject()).revisions[new.uid] = new
            self._owners[new.uid] = new.workload
        for key in {revision.workload for revision in (old, new) if revision}:
            self._track(self.subjects[key], watched=False)
            self._changed(key, self.subjects[key], step=bool(old and new and old.number == new.number))

    def set_pod(self, namespace: str, old: Pod | None, new: Pod | None) -> None:
        if old:
            _unfile(self._pods, old.owner_uid, old)
            _unfile(self._terminating, (namespace, owner_stem(old)), old)
        if new:
            self._pods.setdefault(new.owner_uid, {})[new.uid] = new
            if new.terminating:
                self._terminating.setdefault((sys.intern(namespace), owner_stem(new)), {})[new.uid] = new
        for key in {key for pod in (old, new) if pod for key in self._keys_of_pod(namespace, pod)}:
            subject = self.subjects[key]
            self._track(subject, watched=False)
            if subject.open_records or (subject.tracker and subject.tracker.hold_start):
                self._changed(key, subject, step=True)

    def set_record(self, old: CachedRecord | None, new: CachedRecord | None, *, notify: bool = True) -> None:
        key = _either(old, new).workload
        subject = self.subjects.setdefault(key, Subject())
        if old:
            subject.open_records -= subject.records.pop(old.uid).finished is None
        if new:
            subject.records[new.uid] = new
            subject.open_records += new.finished is None
        elif old and old.attempt and old.workload_uid and subject.tracker:
            # Whoever deletes a workload and its records does not want them back.
            subject.tracker.waive(old.workload_uid, old.generation)
        self._track(subject, watched=False)
        if notify:
            self._changed(key, subject)

    def set_namespace(self, name: str, settings: Settings | None) -> None:
        if settings == self.namespaces.get(name):
            return
        if settings:
            self.namespaces[name] = settings
        else:
            del self.namespaces[name]
        for key, subject in list(self.subjects.items()):
            if key.namespace == name:
                self._track(subject, watched=False)
                self._changed(key, subject)

    def set_node(self, name: str, trouble: str | None) -> None:
        if trouble == self.unready_nodes.get(name):
            return
        if trouble:
            self.unready_nodes[name] = trouble
        else:
            del self.unready_nodes[name]
        for key, subject in self.subjects.items():
            if subject.open_records:
                self._on_change(key)

    def snapshot(self, key: WorkloadKey) -> Snapshot | None:
        workload = self.workload(key)
        return self._take(workload) if workload else None

    def workload(self, key: WorkloadKey) -> Workload | None:
        subject = self.subjects.get(key)
        return subject.workload if subject else None

    def records(self, key: WorkloadKey) -> list[CachedRecord]:
        subject = self.subjects.get(key)
        return list(subject.records.values()) if subject else []

    def records_by_workload(self) -> Iterable[tuple[WorkloadKey, Collection[CachedRecord]]]:
        return ((key, subject.records.values()) for key, subject in self.subjects.items() if subject.records)

    def tracker(self, key: WorkloadKey) -> AttemptTracker | None:
        subject = self.subjects.get(key)
        return subject.tracker if subject else None

    def attempts(self, key: WorkloadKey, present: Snapshot | None) -> list[Attempt]:
        """`present` spares taking the same snapshot twice."""
        tracker = self.tracker(key)
        if tracker is None:
            return []
        return tracker.attempts(lambda seen: present if present and present.workload is seen else self._take(seen))

    def wanted_keys(self) -> list[WorkloadKey]:
        return [key for key, subject in self.subjects.items() if self._is_wanted(subject)]

    def key_of(self, uid: str) -> WorkloadKey | None:
        """The workload with this UID, or the one that owns the revision with it."""
        return self._owners.get(uid)

    def tidy(self, key: WorkloadKey, forget_before: datetime) -> bool:
        """Free what is no longer needed. Returns whether a later call would free more."""
        subject = self.subjects.get(key)
        if subject is None:
            return False
        tracker = subject.tracker
        remembering = tracker is not None and tracker.forget_before(forget_before)
        if tracker and not (remembering or tracker.hold_start or self._needs_tracker(subject)):
            subject.tracker = None
        self._drop_if_empty(key, subject)
        return remembering

    def _take(self, workload: Workload) -> Snapshot:
        revisions = self.subjects[workload.key].revisions
        pods = dict(self._terminating.get((workload.key.namespace, name_stem(workload.key.name)), ()))
        for owner in (workload.uid, *revisions):
            pods.update(self._pods.get(owner, ()))
        return take_snapshot(workload, revisions.values(), pods.values(), self._clock())

    def _keys_of_pod(self, namespace: str, pod: Pod) -> Iterable[WorkloadKey]:
        if key := self._owners.get(pod.owner_uid):
            return [key]
        if not pod.terminating:
            return []
        stem = owner_stem(pod)
        key = WorkloadKey(namespace, "Deployment", stem)
        if stem == name_stem(stem + "-"):  # The name may have been cut, which is rare enough to search.
            return [key for key in self.subjects if key.namespace == namespace and name_stem(key.name) == stem]
        return [key] if key in self.subjects else []

    def _is_automatic(self, workload: Workload | None) -> bool:
        return workload is not None and is_observed(workload, self.namespaces.get(workload.key.namespace))

    def _needs_tracker(self, subject: Subject) -> bool:
        return subject.open_records > 0 or self._is_automatic(subject.workload)

    def _is_wanted(self, subject: Subject) -> bool:
        return bool(subject.records) or subject.tracker is not None or self._is_automatic(subject.workload)

    def _track(self, subject: Subject, *, watched: bool, force: bool = False) -> None:
        if subject.tracker is None and (force or self._needs_tracker(subject)):
            subject.tracker = AttemptTracker()
        if subject.tracker:
            subject.tracker.see(subject.workload, self._take, self._clock(), watched=watched)

    def _changed(self, key: WorkloadKey, subject: Subject, *, step: bool = False) -> None:
        if not self._is_wanted(subject):
            self._drop_if_empty(key, subject)
        elif step and not (subject.workload and subject.workload.reports_complete):
            self._on_progress(key)
        else:
            self._on_change(key)

    def _drop_if_empty(self, key: WorkloadKey, subject: Subject) -> None:
        if not (subject.workload or subject.revisions or subject.records or subject.tracker):
            del self.subjects[key]


def _is_same_attempt(before: Workload, after: Workload) -> bool:
    no_gap = after.uid == before.uid and 0 <= after.generation - before.generation <= 1
    return no_gap and after.template.same_as(before.template)


def _stage(workload: Workload) -> object:
    return workload.uid, workload.generation, workload.observed_generation, workload.labels


def _either(old: T | None, new: T | None) -> T:
    present = new or old
    assert present is not None
    return present


def _unfile(index: dict[T, dict[str, Pod]], key: T, pod: Pod) -> None:
    if pod.uid in index.get(key, ()):
        del index[key][pod.uid]
        if not index[key]:
            del index[key]
