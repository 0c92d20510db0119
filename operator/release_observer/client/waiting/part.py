"""A release's records and sets in one cluster, as they stand while a command waits."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from release_observer.api.names import UNASSIGNED_OWNER
from release_observer.api.objects import Result
from release_observer.api.record import Record
from release_observer.api.release_set import Member, ReleaseSet, SetReason, SetSpec
from release_observer.client.objects.judging import ObjectJudge, failing_now, has_objects
from release_observer.client.session.connection import Connection
from release_observer.client.session.live_workload import workload_key
from release_observer.client.session.records import is_stored
from release_observer.client.session.sets import reference_to, set_in_memory
from release_observer.client.waiting.following import Follower
from release_observer.client.waiting.outcomes import members_of
from release_observer.engine.feeds import Feeds
from release_observer.engine.one_shot import judge_live
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError
from release_observer.kube.tasks import race
from release_observer.sets.verdict import has_failed, set_status, severity

# How long the operator gets to take back a verdict that the workload no longer bears out.
_DOUBT_SECONDS = 5
_JUST_NOW = timedelta(seconds=2)


@dataclass
class Part:
    """The verdict is always a set's. Records that are in none get one in memory."""

    connection: Connection
    # The records that the command reports on.
    records: Sequence[Record] = ()
    sets: Sequence[ReleaseSet] = ()
    # The records of the sets' other members.
    others: Sequence[Record] = ()
    _computed: dict[str, ReleaseSet] = field(default_factory=dict)
    _members: dict[str, tuple[Record, Member]] = field(default_factory=dict)
    _doubted_since: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._by_uid = {record.metadata.uid: record for record in (*self.others, *self.records)}
        covered = {member.uid for each in self.sets for member in each.spec.members}
        if alone := tuple(reference_to(each) for each in self.records if each.metadata.uid not in covered):
            spec = SetSpec(owner=UNASSIGNED_OWNER).model_copy(update={"members": alone})
            self.sets = [*self.sets, set_in_memory(spec, self.connection.namespace, self.connection.now())]

    def follow(self, news: asyncio.Event) -> Follower:
        stored = list(filter(is_stored, self.sets))
        # A set that the command made has nothing to show that its records do not.
        named = [each for each in stored if not self._holds_records_of(each) or self.others]
        self.follower = Follower(self.connection, [*self.records, *named], news, [*stored, *self.others])
        self._feeds = Feeds(self.connection.client)
        self._judges = {each.metadata.uid: ObjectJudge(self.connection, self._feeds, news.set) for each in self.sets}
        return self.follower

    async def judge_objects(self) -> None:
        """Until cancelled. Call `follow` first."""
        try:
            await race(*(judge.run() for judge in self._judges.values()))
        finally:
            await self._feeds.close()

    async def failing_objects(self, release_set: ReleaseSet) -> list[Result]:
        """Those of a set that has succeeded. A verdict of a moment ago was itself a look at them."""
        finished = release_set.status.finish_time
        if not release_set.status.objects or (finished and self.connection.now() - finished < _JUST_NOW):
            return []
        return await failing_now(self.connection.client, release_set)

    def record_of(self, member: Member) -> Record | None:
        record = self._by_uid.get(member.uid or "")
        return record and self.follower.latest(record)

    def current(self, first: ReleaseSet) -> ReleaseSet:
        """The set as the operator has it or, if none speaks for it, by the same rules here."""
        stored = self.follower.latest(first) if is_stored(first) else None
        # A short TTL can delete a record before the operator sees its set, but the command has heard its verdict.
        missed = stored and stored.status.reason == SetReason.RECORD_DELETED and self._holds_records_of(first)
        judge = self._judges[first.metadata.uid]
        if judge.refusal:
            self.follower.go_on_alone(f"it cannot report to the operator: {judge.refusal}")
        if stored and not missed and not self.follower.alone:
            judge.show(stored)
            self.follower.show_objects(stored)
            return self._without_endless_watches(stored)
        before = self._computed.get(first.metadata.uid) or (stored if stored and not missed else first)
        members = [self._member(each.uid) for each in first.spec.members]
        if has_objects(first):
            judge.show(stored if stored and not missed else first, members)
            self.follower.show_objects(judge.own or before)
            return judge.own or before
        status = set_status(before, members, self.connection.now())
        self._computed[first.metadata.uid] = before.model_copy(update={"status": status})
        return self._computed[first.metadata.uid]

    def error(self, release_set: ReleaseSet) -> ExplainedError | None:
        """Why the set will never get its verdict."""
        if is_stored(release_set) and not self.follower.alone:
            return self.follower.error(release_set)
        records = filter(None, map(self.record_of, release_set.status.members))
        return next(filter(None, (self.follower.error(each) for each in records if not each.status.final)), None)

    async def stands(self, release_set: ReleaseSet) -> bool:
        """Whether the workload bears out a failure that may yet pass. The operator can be a moment behind it."""
        failed = [member for member in release_set.status.members if has_failed(member)]
        record = self.record_of(min(failed, key=severity)) if failed and not release_set.status.final else None
        if record is None or record.status.final:
            return True
        try:
            live = await judge_live(self.connection.client, workload_key(record), record)
        except ApiError:
            return True
        if live and live.status.phase == release_set.status.phase:
            return True
        return time.monotonic() - self._doubted_since.setdefault(record.metadata.uid, time.monotonic()) > _DOUBT_SECONDS

    def _holds_records_of(self, release_set: ReleaseSet) -> bool:
        return bool(self.records) and all(each.uid in self._by_uid for each in release_set.spec.members)

    def _member(self, uid: str) -> Member:
        record = self.follower.latest(self._by_uid[uid])
        if uid not in self._members or self._members[uid][0] is not record:
            self._members[uid] = record, members_of(record)[0]
        return self._members[uid][1]

    def _without_endless_watches(self, stored: ReleaseSet) -> ReleaseSet:
        """Only a member's record tells that it has no Pod to watch."""

        def watched(member: Member) -> Member:
            own = self._member(member.uid) if member.stable and member.uid and member.uid in self._by_uid else member
            return member.model_copy(update={"stable": None}) if own.final and own.stable is None else member

        members = tuple(map(watched, stored.status.members))
        return stored.model_copy(update={"status": stored.status.model_copy(update={"members": members})})
