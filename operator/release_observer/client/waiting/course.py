"""Waiting for a release's verdict, for as long as the flags ask."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from release_observer.api.names import UNASSIGNED_OWNER
from release_observer.api.phases import (
    EXIT_BLOCKED,
    EXIT_CODES,
    EXIT_ERROR,
    EXIT_PAUSE_REACHED,
    EXIT_REGRESSED,
    EXIT_WAIT_TIMEOUT,
    WAITING_PHASES,
    ConditionType,
    Phase,
)
from release_observer.api.release_set import MAX_MEMBER_TEXT, Member, ReleaseSet, SetReason, SetSpec, SubmissionResult
from release_observer.client.session.connection import Connection
from release_observer.client.session.lookup import SetName
from release_observer.client.session.records import Subject, is_answered, is_stored, read_record
from release_observer.client.session.sets import member_records, read_set, set_in_memory
from release_observer.client.waiting.following import has_verdict, until
from release_observer.client.waiting.last_look import Look, last_look
from release_observer.client.waiting.outcomes import (
    ExitCodes,
    Outcome,
    SetOutcome,
    Waiting,
    first_failure,
    is_failure,
    unverified_in,
)
from release_observer.client.waiting.part import Part
from release_observer.kube.tasks import cancel
from release_observer.sets.verdict import is_object, open_objects, set_status
from release_observer.text import cap
from release_observer.workloads.kinds import kind_spelled

# Once the verdict is final, how long the members that are under way get to finish, for a summary that is whole.
_COURTESY_SECONDS = 5
_RECHECK_SECONDS = 0.25
_WITHOUT_MEMBERS = (SetReason.NO_MEMBERS, SetReason.ONLY_DELETIONS)

Outcomes = tuple[list[Outcome], list[SetOutcome]]


async def await_release(parts: Sequence[Part], waiting: Waiting) -> Outcomes:
    """The outcomes of the parts' records and sets. An exit code is the sets' verdict, plus the flags."""
    results = await _Wait(parts, waiting).run() if parts and waiting.wait else [_unwaited(part) for part in parts]
    return [each for records, _ in results for each in records], [each for _, sets in results for each in sets]


def nothing_released(submission: SubmissionResult) -> SetOutcome:
    """The verdict on a command that left no member in any cluster."""
    empty = set_in_memory(SetSpec(owner=UNASSIGNED_OWNER, submission=submission), "", now := datetime.now(UTC))
    status = set_status(empty, [], now)
    return SetOutcome(empty.model_copy(update={"status": status}), EXIT_CODES[status.phase or Phase.INCONCLUSIVE])


async def read_part(connection: Connection, names: Sequence[str | SetName]) -> Part:
    """Stored records and sets, by their names."""
    client, namespace, unique = connection.client, connection.namespace, dict.fromkeys(names)
    if len(names) > 1 and isinstance(names[0], str) and kind_spelled(names[0]):
        connection.listener.notice(f"{names[0]} is taken as a record's name; `relobs observe` and `run` take workloads")
    records = [await read_record(client, namespace, name) for name in unique if isinstance(name, str)]
    sets = [await read_set(client, namespace, each.name) for each in unique if isinstance(each, SetName)]
    return Part(connection, records, sets, [record for each in sets for record in await member_records(client, each)])


def _unwaited(part: Part) -> Outcomes:
    """What is known already: refusals, what the command saw, and how it ended."""
    refusals = {each.metadata.uid: each.spec.refusal.message for each in part.records if each.spec.refusal}
    cluster, sets = part.connection.cluster, []
    known: dict[str, Member] = {}
    for each in part.sets:
        for reference in each.spec.members:
            if text := refusals.get(reference.uid):
                known[reference.uid] = Member(phase=Phase.REFUSED, message=cap(text, MAX_MEMBER_TEXT))
            elif reference.witnessed and reference.witnessed.phase != Phase.SUCCEEDED:
                known[reference.uid] = Member(**dict(reference.witnessed))
        failed = [known[reference.uid] for reference in each.spec.members if reference.uid in known]
        status = set_status(each, failed, part.connection.now() + timedelta(days=1), objects=())
        under_way = (each.spec.members or each.spec.objects) and status.reason in _WITHOUT_MEMBERS
        code = None if under_way or status.phase is None else EXIT_CODES.get(status.phase) or None
        sets.append(SetOutcome(each, code, status.message if code else None, cluster=cluster))
    outcomes = []
    for record in part.records:
        seen = known.get(record.metadata.uid, Member())
        note = refusals.get(record.metadata.uid, seen.message)
        outcomes.append(Outcome(record, EXIT_CODES[seen.phase] if seen.phase else None, note, cluster=cluster))
    return outcomes, sets


class _Wait:
    def __init__(self, parts: Sequence[Part], waiting: Waiting) -> None:
        self._parts, self._waiting, self._codes = parts, waiting, ExitCodes(waiting)
        self._timed_out = False
        self._judging: list[asyncio.Task[None]] = []
        self._final_since: float | None = None
        # Each set as it stood at the last look at it, with its part.
        self._sets: list[tuple[Part, ReleaseSet]] = []

    async def run(self) -> list[Outcomes]:
        news, timeout = asyncio.Event(), self._waiting.timeout
        followers = [part.follow(news) for part in self._parts]
        tasks = [asyncio.create_task(each.run(patient=timeout is not None)) for each in followers]
        judging = [asyncio.create_task(part.judge_objects()) for part in self._parts]
        for task in judging:
            task.add_done_callback(lambda _: news.set())
        self._judging = judging
        try:
            with self._parts[0].connection.listener.waiting():
                for follower in followers:
                    follower.show()
                try:
                    async with asyncio.timeout(timeout):
                        await until(self._is_over, news)
                        while not all([await part.stands(each) for part, each in self._sets]):
                            await asyncio.sleep(_RECHECK_SECONDS)
                            await until(self._is_over, news)
                except TimeoutError:
                    self._timed_out = not self._is_over()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(0 if self._timed_out else _COURTESY_SECONDS):
                        await until(self._records_have_caught_up, news)
        finally:
            await cancel(*tasks, *judging)
        passed = all(self._code_of(part, each) == 0 for part, each in self._sets)
        return await asyncio.gather(*(self._outcomes(part, passed) for part in self._parts))

    def _is_over(self) -> bool:
        for task in self._judging:
            if task.done():
                task.result()
        self._sets = [(part, part.current(each)) for part in self._parts for each in part.sets]
        codes = [self._code_of(part, each) for part, each in self._sets]
        if not any(map(is_failure, codes)):
            return None not in codes
        if self._waiting.fail_fast is not None:
            return True
        # Another member can still fail in a worse way. Nothing is gained by sitting out their windows for --stable.
        under_way = [
            member
            for part, each in self._sets
            if not part.error(each)
            for member, code in self._codes.of_members(each, part.connection.now())
            # An object may be waiting for the very member that has failed.
            if code is None and member.phase in (None, *WAITING_PHASES) and not is_object(member)
        ]
        judged = all(code is not None or has_verdict(each) for code, (_, each) in zip(codes, self._sets, strict=True))
        if not any(each.status.final and each.status.phase != Phase.SUCCEEDED for _, each in self._sets):
            return judged and not under_way
        self._final_since = self._final_since or time.monotonic()
        told = judged and all(member.blocker for member in under_way)
        return told or time.monotonic() - self._final_since > _COURTESY_SECONDS

    def _records_have_caught_up(self) -> bool:
        """They come by another watch than their sets."""
        pairs = ((part, member, part.record_of(member)) for part, each in self._sets for member in each.status.members)
        return all(
            record.status.final
            or (record.status.phase == member.phase and (record.status.blockers or not member.stuck_time))
            or part.follower.error(record)
            for part, member, record in pairs
            if record and (member.stuck_time or member.phase not in (None, *WAITING_PHASES - {Phase.PAUSED}))
        )

    def _code_of(self, part: Part, release_set: ReleaseSet) -> int | None:
        code = self._codes.of(release_set, part.connection.now())
        if code is None and part.error(release_set):
            return EXIT_ERROR
        return EXIT_WAIT_TIMEOUT if code is None and self._timed_out else code

    async def _outcomes(self, part: Part, passed: bool) -> Outcomes:
        reported = {record.metadata.uid: part.follower.latest(record) for record in part.records}
        cluster, outcomes, sets = part.connection.cluster, {}, []
        for release_set in (each for owner, each in self._sets if owner is part):
            code, error = self._code_of(part, release_set), part.error(release_set)
            results = await self._results(part, release_set, code, passed)
            for member, own, note in results:
                if record := reported.get(member.uid or ""):
                    outcomes[record.metadata.uid] = Outcome(record, own, note, member, cluster)
            others = [result for result in results if result[0].uid not in reported]
            code = first_failure(own for _, own, _ in results) if passed else code
            note = str(error) if code == EXIT_ERROR else _note(release_set, code, self._waiting)
            sets.append(SetOutcome(release_set, code, note, others, cluster))
        # A set that no operator has answered names no member.
        rest = next((each for each in sets if not each.release_set.status.members), None)
        code, note = (rest.exit_code, rest.note) if rest else (None, None)
        return [outcomes.get(uid) or Outcome(each, code, note, cluster=cluster) for uid, each in reported.items()], sets

    async def _results(
        self, part: Part, release_set: ReleaseSet, code: int | None, passed: bool
    ) -> list[tuple[Member, int | None, str | None]]:
        """Each member, with its own exit code and a note on it."""
        members = self._codes.of_members(release_set, part.connection.now())
        if passed:
            subjects = [(release_set.metadata.namespace, member, part.record_of(member)) for member, _ in members]
            looks: list[Look] = await last_look(part.connection.client, subjects, current=self._waiting.current)
            again = open_objects(await part.failing_objects(release_set))
            looked = ((member, *look) for (member, _), look in zip(members, looks, strict=True))
            return [*looked, *map(_regression, again)]
        results: list[tuple[Member, int | None, str | None]] = []
        for member, own in members:
            record = part.record_of(member)
            if own is None and code == EXIT_ERROR:
                results.append((member, EXIT_ERROR, str(part.error(release_set))))
            else:
                own = EXIT_WAIT_TIMEOUT if own is None and self._timed_out else own
                results.append((member, own, _note(record, own, self._waiting) if record else None))
        return results


def _regression(member: Member) -> tuple[Member, int, str]:
    """For an object that passed, and has failed or gone since."""
    passed = member.model_copy(update={"phase": Phase.SUCCEEDED, "blocker": None})
    if member.phase == Phase.TARGET_LOST:
        return passed, 0, f"it is no longer current: {member.message}"
    return passed, EXIT_REGRESSED, f"it passed, and is failing now: {member.message}"


def _note(subject: Subject, code: int | None, waiting: Waiting) -> str | None:
    """What a flag added to the phase."""
    if code is None:
        return "not waited for, since the release has failed"
    if code == EXIT_WAIT_TIMEOUT:
        return _timeout_note(subject, waiting)
    if code == EXIT_BLOCKED:
        return "stopped at --fail-fast: the blocker will not clear by itself, and the release is still open"
    if code == EXIT_PAUSE_REACHED:
        return "stopped at --until-pause: the rollout has reached its hold"
    stable = subject.status.condition(ConditionType.STABLE)
    if code == EXIT_REGRESSED:
        return stable.message if stable and stable.status == "False" else None
    if code != EXIT_CODES[Phase.INCONCLUSIVE] or subject.status.phase != Phase.SUCCEEDED:
        return None
    if waiting.strict and (doubts := unverified_in(subject)):
        return f"{doubts[0][0]} cannot be verified, and --strict was given"
    why = f"{stable.reason}: {stable.message}" if stable else "it is not watched after its success"
    return f"it rolled out, but nothing shows that it held ({why})"


def _timeout_note(subject: Subject, waiting: Waiting) -> str:
    if not is_stored(subject):
        state = "nothing observes the release from here on"
    elif not is_answered(subject):
        state = "no operator is answering"
    else:
        state = "it rolled out, and is still being watched" if has_verdict(subject) else "it is still being observed"
    one_look = ". --timeout 0 takes one look; leave the flag out to wait with no limit" if waiting.timeout == 0 else ""
    return f"stopped waiting at --timeout; {state}{one_look}"
