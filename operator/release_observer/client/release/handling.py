"""Pure: what a command has done to one object."""

from dataclasses import dataclass, field

from release_observer.documents import Json, dig
from release_observer.workloads.kind import Kind
from release_observer.workloads.kinds import KINDS, project_workload
from release_observer.workloads.objects import Workload, WorkloadKey, same_attempt

_KINDS = {(kind.resource.group, kind.resource.plural): kind for kind in KINDS.values()}


@dataclass(frozen=True, slots=True)
class ObjectRef:
    group: str
    plural: str
    namespace: str
    # Empty for a collection, which is where a POST goes.
    name: str

    @classmethod
    def of(cls, key: WorkloadKey) -> "ObjectRef":
        resource = KINDS[key.kind].resource
        return cls(resource.group, resource.plural, key.namespace, key.name)

    @property
    def kind(self) -> Kind | None:
        """Set for a workload or a Job."""
        return _KINDS.get((self.group, self.plural))

    def __str__(self) -> str:
        return "/".join(filter(None, (self.kind.name if self.kind else self.plural, self.name)))


@dataclass(frozen=True)
class RefusedWrite:
    # What may be stored of the server's answer.
    text: str
    # The request's body, if it could be read.
    sent: Json | None


@dataclass
class Handling:
    """One object's history under one command. The last write stands.

    A write that begins a workload's attempt is recorded at once. A read, or a write that keeps the template, is
    recorded only when the command has ended, because it is often the first step of a change.
    """

    # The answer to the command's last request, if that was a read: what its next write starts from.
    fetched: Json | None = None
    just_fetched: bool = False
    # The object as the command found it, if the command would have written it had it differed.
    standing: Json | None = None
    # The response to its last write.
    written: Json | None = None
    created: bool = False
    deleted: bool = False
    # The object before the command's first write or deletion, if that is known.
    before: Json | None = None
    # Whether the object that it last wrote is one that it made, be it in place of another.
    made: bool = False
    # Of a deletion: its API version, and the object if that was the answer.
    version: str | None = None
    remains: Json | None = None
    # Whether a dry run showed that a write would change it.
    would_change: bool = False
    # False if only a watch showed it, so that it may be another pipeline's.
    proven: bool = True
    refusal: RefusedWrite | None = None
    # Whether a write was accepted after the refusal, though it changed nothing.
    written_since_refusal: bool = False
    # Why a write may have taken effect without getting a record.
    doubt: str | None = None

    # Of a workload: how it was before the command changed it, and after each write that began an attempt.
    original: Workload | None = None
    attempts: list[Workload] = field(default_factory=list)
    # Whether someone else's template came between two of those.
    interrupted: bool = False
    scaled_to_zero: bool = False

    @property
    def workload(self) -> Workload | None:
        """The workload as a part of the release; None if it is no part. A Job's end counts even when it is gone."""
        if self.attempts:
            last = self.attempts[-1]
            return last if self.written or last.kind.runs_to_completion else None
        return _projected(self.standing) if self.standing and (self.written or not self.would_change) else None

    @property
    def put_back(self) -> bool:
        """Whether its last write restored the template from before the command, as a rollback does."""
        if self.original is None or len(self.attempts) < 2:
            return False
        before, last = (each.template.unstamped == self.original.template.unstamped for each in self.attempts[-2:])
        return last and not before and self.attempts[-1].uid == self.original.uid

    @property
    def met(self) -> bool:
        """Whether the command has asked for it or changed it."""
        return bool(self.just_fetched or self.before or self.written or self.deleted)

    def read(self, body: Json | None, *, counts: bool) -> None:
        """Without `counts`, the command only looked."""
        self.fetched, self.just_fetched = body, True
        # Only the first read counts. A later one may show another pipeline's release.
        if counts and body and not (self.standing or self.written or self._is_leaving(body)):
            self.standing = body

    def write(self, body: Json, *, is_workload: bool) -> bool:
        """Take note of a write's response, and return whether it began a workload's attempt."""
        fetched, doubt = self.fetched, self.doubt
        self._keep_before()
        self.fetched, self.just_fetched = None, False
        if self._is_leaving(body):
            return False
        self.written, self.written_since_refusal, self.doubt = body, True, None
        if not is_workload:
            return False
        before, after = _projected(fetched) if fetched else None, _projected(body)
        if before and dig(fetched, "spec", "replicas") != dig(body, "spec", "replicas"):
            self.scaled_to_zero = after.desired == 0
        # After a lost answer, what was fetched may already have been this command's own release.
        if before and not doubt and same_attempt(before, after):
            if self.standing is None or same_attempt(_projected(self.standing), after):
                self.standing = body
            return False
        if not self.attempts:
            self.original = before
        elif before and not doubt and before.uid == self.attempts[-1].uid:
            self.interrupted |= before.template.unstamped != self.attempts[-1].template.unstamped
        self.attempts.append(after)
        self.refusal = None
        return True

    def delete(self, version: str | None = None, remains: Json | None = None) -> None:
        self._keep_before()
        self.version, self.remains = version, remains
        self.fetched = self.standing = self.written = None
        self.just_fetched, self.deleted, self.written_since_refusal = False, True, True

    def refuse(self, refusal: RefusedWrite) -> None:
        self.refusal, self.written_since_refusal = refusal, False

    def final_refusal(self, *, command_failed: bool) -> RefusedWrite | None:
        """The refusal that the command did not get past. Helm's rollback to the old template is no way past."""
        return None if self.written_since_refusal and not command_failed else self.refusal

    def _keep_before(self) -> None:
        if not (self.written or self.deleted):
            self.before = self.before or self.fetched

    def _is_leaving(self, body: Json) -> bool:
        return self.deleted and "deletionTimestamp" in body["metadata"]


def _projected(body: Json) -> Workload:
    return project_workload(body["kind"], body)
