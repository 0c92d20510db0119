"""Slim projections of everything that is watched, indexed by workload."""

import logging
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TypeVar

from release_observer.diagnosis.readiness_losses import note_change
from release_observer.drafting.automatic import is_observed
from release_observer.engine.attempt_tracker import AttemptTracker
from release_observer.engine.cached_record import CachedRecord
from release_observer.kube.informer import Delta
from release_observer.workloads.kinds import KINDS, join, take_snapshot
from release_observer.workloads.kinds.deployment import name_stem, owner_stem
from release_observer.workloads.objects import Revision, Settings, Workload, WorkloadKey, same_attempt
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Attempt, Snapshot

log = logging.getLogger(__name__)

T = TypeVar("T")
Notify = Callable[[WorkloadKey], None]
Clock = Callable[[], datetime]


@dataclass(slots=True)
class Subject:
    """All that is cached under one workload's name."""

    workload: Workload | None = None
    revisions: dict[str, Revision] = field(default_factory=dict)
    records: dict[str, CachedRecord] = field(default_factory=dict)
    open_records: int = 0
    # The open ones, and those that are watched after their success.
    active_records: int = 0
    tracker: AttemptTracker | None = None
    # See `Cache.up_to_date`.
    up_to_date: dict[CachedRecord, datetime | None] | None = None


class Cache:
    """Changes that come from a list are not passed on: the engine queues every workload once a list is complete."""

    def __init__(self, on_change: Notify, on_progress: Notify, clock: Clock, *, track_all: bool = False) -> None:
        """`on_progress` is for the many steps of an unfinished rollout, and `on_change` for all else.

        With `track_all`, attempts are tracked even of workloads that have no record yet.
        """
        # Told of each change to a record of the cluster, and to a workload.
        self.record_listeners: list[Callable[[CachedRecord | None, CachedRecord | None], None]] = []
        self.workload_listeners: list[Notify] = []
        self.subjects: dict[WorkloadKey, Subject] = {}
        self.namespaces: dict[str, Settings] = {}
        self.unready_nodes: dict[str, str] = {}
        self._on_change = on_change
        self._on_progress = on_progress
        self._clock = clock
        self._track_all = track_all
        self._owners: dict[str, WorkloadKey] = {}
        # As projected, the workloads that take their template from another.
        self._unjoined: dict[WorkloadKey, Workload] = {}
        # By the workload in whose place they serve.
        self._servers: dict[WorkloadKey, set[WorkloadKey]] = {}
        self._pods: dict[str, dict[str, Pod]] = {}
        # Only of Pods in trouble, which are the ones that Warning Events are about.
        self._pod_owners: dict[str, str] = {}
        # By namespace and the stem of their owner's name, because they can outlive their ReplicaSet.
        self._terminating: dict[tuple[str, str], dict[str, Pod]] = {}

    def set_workload(self, delta: Delta[Workload]) -> None:
        old, new, key = delta.old, delta.new, _either(delta.old, delta.new).key
        present = self.workload(key)
        if old and (present.uid != old.uid if present else self._saw_successor(new or old)):
            return  # Its successor's events came first.
        self._unjoined.pop(key, None)
        if new and new.template_source:
            self._unjoined[key] = new
            new = join(new, self.workload(new.template_source))
        self._put_workload(key, new, watched=delta.watched)
        for server in self._servers.get(key, ()):
            if server in self._unjoined and (joined := join(self._unjoined[server], new)) != self.workload(server):
                self._put_workload(server, joined, watched=delta.watched)
        self._move_server(key, present.takes_over if present else None, new.takes_over if new else None)

    def set_revision(self, delta: Delta[Revision]) -> None:
        old, new = delta.old, delta.new
        if old:
            self.subjects[old.workload].revisions.pop(old.uid)
            del self._owners[old.uid]
        if new:
            self.subjects.setdefault(new.workload, Subject()).revisions[new.uid] = new
            self._owners[new.uid] = new.workload
        for key in {revision.workload for revision in (old, new) if revision}:
            subject = self.subjects[key]
            subject.up_to_date = None
            if delta.watched:
                self._track(subject, watched=False)
            self._changed(key, subject, notify=delta.watched, step=bool(old and new and old.number == new.number))

    def set_pod(self, delta: Delta[Pod]) -> None:
        namespace, old, new = delta.namespace, delta.old, delta.new
        if old:
            self._pod_owners.pop(old.uid, None)
            _unfile(self._pods, old.owner_uid, old)
            _unfile(self._terminating, (namespace, owner_stem(old)), old)
        if new:
            self._pods.setdefault(new.owner_uid, {})[new.uid] = new
            if new.trouble or new.terminating:
                self._pod_owners[new.uid] = new.owner_uid
            if new.terminating:
                self._terminating.setdefault((sys.intern(namespace), owner_stem(new)), {})[new.uid] = new
        for key in {key for pod in (old, new) if pod for key in self._keys_of_pod(namespace, pod)}:
            subject = self.subjects[key]
            subject.up_to_date = None
            if (tracker := subject.tracker) and old and new:
                tracker.readiness_losses = note_change(tracker.readiness_losses, old, new, self.unready_nodes)
            if not delta.watched:
                continue
            self._track(subject, watched=False)
            if subject.tracker:
                subject.tracker.note_turnover(old, new, self._clock())
            if subject.open_records or (subject.tracker and subject.tracker.hold_start):
                self._changed(key, subject, step=True)
            elif subject.active_records:
                self._on_progress(key)

    def set_record(self, old: CachedRecord | None, new: CachedRecord | None, *, notify: bool = True) -> None:
        key = _either(old, new).workload
        subject = self.subjects.setdefault(key, Subject())
        if old:
            old = subject.records.pop(old.uid)
            subject.open_records -= old.finished is None
            subject.active_records -= old.active
        if new:
            subject.records[new.uid] = new
            subject.open_records += new.finished is None
            subject.active_records += new.active
        elif old and old.attempt and old.workload_uid and subject.tracker:
            # Whoever deletes a workload and its records does not want them back.
            subject.tracker.waive(old.workload_uid, old.generation)
        if subject.tracker is None:
            self._track(subject, watched=False)
        self._changed(key, subject, notify=notify)
        if not _either(old, new).in_memory:
            for listener in self.record_listeners:
                listener(old, new)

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
            # A node means nothing to a succeeded release whose Pods are all available.
            if subject.open_records or (
                subject.active_records and subject.workload and not subject.workload.reports_complete
            ):
                self._on_change(key)

    def snapshot(self, key: WorkloadKey) -> Snapshot | None:
        """The tracker sees it too, since it is not told of each item of a list."""
        subject = self.subjects.get(key)
        if subject is None or subject.workload is None:
            return None
        snapshot = self._take(subject.workload)
        if subject.tracker:
            subject.tracker.see(subject.workload, self._snapshot_source(snapshot), snapshot.time, watched=False)
        return snapshot

    def workload(self, key: WorkloadKey) -> Workload | None:
        subject = self.subjects.get(key)
        return subject.workload if subject else None

    def up_to_date(self, key: WorkloadKey) -> dict[CachedRecord, datetime | None]:
        """A place to note which records need no evaluation, and until when. Any change but a record's discards it."""
        subject = self.subjects[key]
        subject.up_to_date = {} if subject.up_to_date is None else subject.up_to_date
        return subject.up_to_date

    def served_by(self, key: WorkloadKey) -> WorkloadKey | None:
        """The workload that serves in this one's place: a Rollout that has its template, or Flagger's primary."""
        return min(self._servers.get(key, ()), default=None)

    def is_automatic(self, workload: Workload | None) -> bool:
        """Whether it gets automatic records. Of one that is served by another, that other gets them."""
        if workload is None or workload.key in self._servers:
            return False
        return is_observed(workload, self.namespaces.get(workload.key.namespace))

    def records(self, key: WorkloadKey) -> list[CachedRecord]:
        """Those that the cluster stores."""
        return [record for record in self.all_records(key) if not record.in_memory]

    def all_records(self, key: WorkloadKey) -> list[CachedRecord]:
        subject = self.subjects.get(key)
        return list(subject.records.values()) if subject else []

    def records_by_workload(self) -> Iterable[tuple[WorkloadKey, Collection[CachedRecord]]]:
        return ((key, records) for key in self.subjects if (records := self.records(key)))

    def tracker(self, key: WorkloadKey) -> AttemptTracker | None:
        subject = self.subjects.get(key)
        return subject.tracker if subject else None

    def attempts(self, key: WorkloadKey, present: Snapshot | None) -> list[Attempt]:
        """`present` spares taking the same snapshot twice."""
        tracker = self.tracker(key)
        return tracker.attempts(self._snapshot_source(present)) if tracker else []

    def wanted_keys(self, namespace: str | None) -> list[WorkloadKey]:
        """The workloads that need reconciling, in one namespace or in all."""
        subjects = self.subjects.items()
        return [key for key, subject in subjects if namespace in (None, key.namespace) and self._is_wanted(subject)]

    def key_of(self, uid: str) -> WorkloadKey | None:
        """The workload with this UID, or the one that owns the revision or the Pod with it."""
        return self._owners.get(uid) or self._owners.get(self._pod_owners.get(uid, ""))

    def tidy(self, key: WorkloadKey, forget_before: datetime) -> bool:
        """Free what is no longer needed. Returns whether a later call would free more."""
        subject = self.subjects.get(key)
        if subject is None:
            return False
        tracker = subject.tracker
        remembering = tracker is not None and tracker.forget_before(forget_before)
        remembering |= bool(tracker and (ended := _ending_time(subject.workload)) and ended > forget_before)
        if tracker and not (remembering or tracker.hold_start or self._needs_tracker(subject)):
            subject.tracker = None
        self._drop_if_empty(key, subject)
        return remembering

    def _saw_successor(self, workload: Workload) -> bool:
        tracker = self.tracker(workload.key)
        gone = (attempt.snapshot.workload for attempt in (tracker.ended() if tracker else ()))
        return any(other.uid != workload.uid and other.template_version > workload.template_version for other in gone)

    def _put_workload(self, key: WorkloadKey, new: Workload | None, *, watched: bool) -> None:
        subject = self.subjects.setdefault(key, Subject())
        present = subject.workload
        if present and subject.tracker is None and self.is_automatic(new):
            self._track(subject, watched=False, force=True)
        if present and new and same_attempt(present, new):
            new = replace(new, template_version=present.template_version, template_time=present.template_time)
        subject.workload, subject.up_to_date = new, None
        self._track(subject, watched=watched)
        if present:
            del self._owners[present.uid]
        if new:
            self._owners[new.uid] = key
        self._changed(key, subject, notify=watched, step=bool(present and new and _stage(present) == _stage(new)))
        for listener in self.workload_listeners:
            listener(key)

    def _move_server(self, server: WorkloadKey, before: WorkloadKey | None, after: WorkloadKey | None) -> None:
        """Note which workload `server` now serves in place of."""
        if before == after:
            return
        if before and (others := self._servers.pop(before) - {server}):
            self._servers[before] = others
        if after:
            self._servers.setdefault(after, set()).add(server)
        for key in (before, after):
            if key and key in self.subjects:
                self._changed(key, self.subjects[key])

    def _snapshot_source(self, present: Snapshot | None) -> Callable[[Workload], Snapshot]:
        return lambda workload: present if present and present.workload is workload else self._take(workload)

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
        if stem == name_stem(stem + "-"):  # The name may have been cut, which is rare enough to search.
            return [key for key in self.subjects if key.namespace == namespace and name_stem(key.name) == stem]
        keys = (WorkloadKey(namespace, name, stem) for name, kind in KINDS.items() if kind.has_replica_sets)
        return [key for key in keys if key in self.subjects]

    def _needs_tracker(self, subject: Subject) -> bool:
        workload = subject.workload
        # One that runs to completion can end, and be deleted, before its record arrives.
        fleeting = workload and workload.kind.runs_to_completion and not (workload.recurring or workload.ending)
        wanted = subject.active_records or fleeting or (workload and self._track_all)
        return bool(wanted) or self.is_automatic(workload)

    def _is_wanted(self, subject: Subject) -> bool:
        return bool(subject.records) or subject.tracker is not None or self.is_automatic(subject.workload)

    def _track(self, subject: Subject, *, watched: bool, force: bool = False) -> None:
        if subject.tracker is None and (force or self._needs_tracker(subject)):
            subject.tracker = AttemptTracker()
        if subject.tracker is None:
            return
        try:
            subject.tracker.see(subject.workload, self._take, self._clock(), watched=watched)
        except Exception:  # One bad object must not stop the watch that serves the others.
            log.exception("cannot track the attempts of %s", subject.workload and subject.workload.key)

    def _changed(self, key: WorkloadKey, subject: Subject, *, notify: bool = True, step: bool = False) -> None:
        if not (notify and self._is_wanted(subject)):
            self._drop_if_empty(key, subject)
        elif step and not (subject.workload and subject.workload.reports_complete):
            self._on_progress(key)
        else:
            self._on_change(key)

    def _drop_if_empty(self, key: WorkloadKey, subject: Subject) -> None:
        if not (subject.workload or subject.revisions or subject.records or subject.tracker):
            del self.subjects[key]


def _ending_time(workload: Workload | None) -> datetime | None:
    return workload.ending.time if workload and workload.ending else None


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
