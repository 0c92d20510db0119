"""Pure: what a command has done to one workload, and so which records its release needs."""

from dataclasses import dataclass

from release_observer.documents import Json
from release_observer.workloads.kinds import project_workload
from release_observer.workloads.objects import same_attempt


@dataclass(frozen=True)
class RefusedWrite:
    # What may be stored of the server's answer.
    text: str
    # The request's body, if it could be read.
    sent: Json | None


@dataclass
class Handling:
    """One workload's history under one command.

    A write that begins an attempt is recorded at once. A read, or a write that keeps the template, is recorded only
    when the command has ended, because it is often the first step of a change: `kubectl annotate`, then `set image`.
    """

    # The answer to the command's last request, if that was a read: what its next write starts from.
    fetched: Json | None = None
    just_fetched: bool = False
    # The attempt that the command found and has left alone so far.
    standing: Json | None = None
    # The response to its last write.
    written: Json | None = None
    changed: bool = False
    deleted: bool = False
    # Whether it only holds the template of a Rollout, which is the member in its place.
    lends_template: bool = False
    refusal: RefusedWrite | None = None
    # Whether a write was accepted after the refusal, though it changed nothing.
    written_since_refusal: bool = False
    # Why a write may have taken effect without getting a record.
    doubt: str | None = None

    @property
    def latest(self) -> Json | None:
        """The workload as the command has left it."""
        return self.standing or self.written

    def read(self, workload: Json | None) -> None:
        self.fetched, self.just_fetched = workload, True
        # Only the first read counts. A later one may show another pipeline's release.
        if workload and not (self.standing or self.changed or self._is_leaving(workload)):
            self.standing = workload

    def write(self, workload: Json) -> bool:
        """Take note of a write's response, and return whether it began an attempt."""
        before, self.fetched, self.just_fetched = self.fetched, None, False
        if self._is_leaving(workload):
            return False
        self.written, self.written_since_refusal = workload, True
        # After a lost answer, what was fetched may already have been this command's own release.
        if before is None or self.doubt or not _same_attempt(before, workload):
            self.standing, self.changed, self.refusal, self.doubt = None, True, None, None
            return True
        if not self.changed and (self.standing is None or _same_attempt(self.standing, workload)):
            self.standing = workload
        return False

    def delete(self) -> None:
        self.fetched = self.standing = self.written = None
        self.just_fetched, self.deleted = False, True

    def refuse(self, refusal: RefusedWrite) -> None:
        self.refusal, self.written_since_refusal = refusal, False

    def final_refusal(self, *, command_failed: bool) -> RefusedWrite | None:
        """The refusal that the command did not get past. Helm's rollback to the old template is no way past."""
        return None if self.written_since_refusal and not command_failed else self.refusal

    def _is_leaving(self, workload: Json) -> bool:
        return self.deleted and "deletionTimestamp" in workload["metadata"]


def _same_attempt(before: Json, after: Json) -> bool:
    return same_attempt(*(project_workload(body["kind"], body) for body in (before, after)))
