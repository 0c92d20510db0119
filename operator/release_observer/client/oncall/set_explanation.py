"""What `explain` says about a release set, whatever the format."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from release_observer.api.objects import Result, State
from release_observer.api.phases import WAITING_PHASES, ConditionType, Phase
from release_observer.api.release_set import Member, ReleaseSet
from release_observer.client.oncall.explanation import (
    NO_OPERATOR,
    Explanation,
    Section,
    Step,
    blocker_rows,
    explain_record,
    source_rows,
)
from release_observer.client.session import words
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.session.records import is_answered
from release_observer.client.session.sets import member_records
from release_observer.readiness.resources import is_built_in
from release_observer.sets.verdict import has_failed, member_name, severity

# The members whose blockers are shown in full.
_MAX_DETAILED = 3


@dataclass(frozen=True, kw_only=True)
class SetExplanation:
    subject: ReleaseSet
    cluster: Cluster
    # Of the members' records that still exist.
    records: Sequence[Explanation] = ()

    @property
    def members(self) -> list[Member]:
        """The worst first."""
        return sorted(self.subject.status.members, key=severity)

    @property
    def current(self) -> bool | None:
        return self.subject.status.holds(ConditionType.CURRENT)

    @property
    def down(self) -> str | None:
        outages = (f"{words.workload(each.record.spec.target)}: {each.down}" for each in self.records if each.down)
        return "; ".join(outages) or None

    @property
    def cautions(self) -> list[str]:
        status, cautions = self.subject.status, [] if is_answered(self.subject) else [NO_OPERATOR]
        stable, current = status.condition(ConditionType.STABLE), status.condition(ConditionType.CURRENT)
        if stable and stable.status == "False":
            cautions.append(f"This release succeeded, then regressed: {stable.message}")
        if status.phase == Phase.SUCCEEDED and current and current.status == "False":
            cautions.append(f"This release succeeded, but {current.message}.")
        return cautions

    @property
    def sections(self) -> list[Section]:
        sections = [
            Section("Release", list(self._identity())),
            Section("Shipped", list(source_rows(self.subject.spec.source))),
            Section("Members", [row for member in self.members for row in self._member(member)]),
            Section("Objects", list(self._objects())),
            Section("Deleted", [("", str(each)) for each in self.subject.spec.deleted]),
        ]
        for each in self._troubled[:_MAX_DETAILED]:
            rows = [row for blocker in words.telling_blockers(each.record) for row in blocker_rows(blocker)]
            sections.append(
                Section("Blockers", rows and [("Workload", words.workload(each.record.spec.target)), *rows])
            )
            sections.append(Section("Logs", [("", text) for text in each.logs]))
        sections.append(Section("Owner", [("Release", self.subject.spec.owner)]))
        return [section for section in sections if section.rows]

    @property
    def steps(self) -> list[Step]:
        metadata, phase = self.subject.metadata, self.subject.status.phase
        name = f"releaseset/{metadata.name}"
        commands = [
            (f"See the evidence for {words.workload(each.record.spec.target)}", "explain", each.record.metadata.name)
            for each in self._troubled[:_MAX_DETAILED]
        ]
        unpassed = (each for each in self._results if each.state in (State.FAILING, State.WAITING))
        commands += [(f"See {each} as it is now", "explain", _spelled(each)) for each in unpassed][:_MAX_DETAILED]
        if phase is None or phase in WAITING_PHASES:
            commands.append(("Wait for the verdict", "wait", name))
        steps = [Step(purpose, self.cluster.command(metadata.namespace, *rest)) for purpose, *rest in commands]
        if any(each.may_roll_back for each in self._troubled):
            command = self.cluster.command(metadata.namespace, "rollback", name, "--reason", "WHY")
            steps.append(Step("Restore the templates from before this release", command))
        return steps

    @property
    def _troubled(self) -> list[Explanation]:
        by_uid = {each.record.metadata.uid: each for each in self.records}
        pairs = ((member, by_uid[member.uid]) for member in self.members if member.uid in by_uid)
        return [each for member, each in pairs if has_failed(member) or member.blocker or each.down]

    @property
    def _results(self) -> list[Result]:
        """The worst first."""
        return sorted(self.subject.status.objects, key=lambda each: list(State).index(each.state))

    def _objects(self) -> Iterator[tuple[str, str]]:
        for each in self._results:
            edited = f", edited since (generation {each.generation})" if each.generation else ""
            yield str(each), f"{each.state} ({each.reason}){edited}"
            if each.message:
                yield "", each.message

    def _identity(self) -> Iterator[tuple[str, str]]:
        metadata, spec = self.subject.metadata, self.subject.spec
        yield "Set", f"{metadata.namespace}/{metadata.name}, created {words.moment(metadata.creation_timestamp)}"
        if stable := self.subject.status.condition(ConditionType.STABLE):
            yield "Stable", f"{stable.reason}: {stable.message}"
        if spec.submission:
            yield "Command", f"exited with {spec.submission.exit_code}"
            yield from (("No record", write) for write in spec.submission.unrecorded)

    def _member(self, member: Member) -> Iterator[tuple[str, str]]:
        verdict = words.phase(member.phase, member.reason) if member.phase else "Unanswered"
        owner = f", owned by {member.owned_by}" if member.owned_by else ""
        yield member_name(member), verdict + (f", record {member.name}" if member.name else "") + owner
        if member.message and (has_failed(member) or member.blocker):
            yield "", member.message
        record = next((each.record for each in self.records if each.record.metadata.uid == member.uid), None)
        if change := record and not member.tracking and words.change_made(record):
            yield "", f"changed: {change}"


def _spelled(result: Result) -> str:
    group = result.key.group
    return f"{result.kind.lower()}{'' if is_built_in(group) else f'.{group}'}/{result.name}"


async def explain_set(connection: Connection, release_set: ReleaseSet, *, logs: bool = False) -> SetExplanation:
    records = await member_records(connection.client, release_set)
    troubled = sorted((each for each in release_set.status.members if has_failed(each) or each.blocker), key=severity)
    shown = {member.uid for member in troubled[:_MAX_DETAILED] if logs}
    explanations = await asyncio.gather(
        *(explain_record(connection, each, logs=each.metadata.uid in shown) for each in records)
    )
    return SetExplanation(subject=release_set, cluster=connection.cluster, records=explanations)
