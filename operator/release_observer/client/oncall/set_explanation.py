"""What `explain` says about a release set, whatever the format."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from release_observer.api.configuration import Reach
from release_observer.api.objects import Result, State
from release_observer.api.phases import WAITING_PHASES, ConditionType, Phase
from release_observer.api.release_set import Member, ReleaseSet
from release_observer.client.oncall.explanation import NO_OPERATOR, Explanation, explain_record
from release_observer.client.oncall.present import UNANSWERED, Present, past_verdict, present_of_set
from release_observer.client.oncall.sections import TOLD_AT_THE_TOP, Section, blocker_rows, pod_rows, source_rows
from release_observer.client.oncall.steps import needs_undoing
from release_observer.client.oncall.undoing import can_be_undone
from release_observer.client.session import words
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.session.live_workload import read_if_allowed
from release_observer.client.session.logs import last_output
from release_observer.client.session.records import is_answered
from release_observer.client.session.sets import member_records
from release_observer.configuration.result import restart_command
from release_observer.configuration.stored import is_mended, lacking_configuration
from release_observer.readiness.resources import is_built_in
from release_observer.sets.verdict import has_failed, member_name, severity
from release_observer.suggestions import Step, Suggestion, naming_cluster

# The members whose blockers are shown in full.
_MAX_DETAILED = 3


@dataclass(frozen=True, kw_only=True)
class SetExplanation:
    subject: ReleaseSet
    cluster: Cluster
    # Of the members' records that still exist.
    records: Sequence[Explanation] = ()
    # Whether it failed over configuration that its Pods have loaded since.
    mended: bool = False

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

    @cached_property
    def present(self) -> Present:
        present = present_of_set(self.subject, [(each, each.present) for each in self.records], mended=self.mended)
        return present._replace(message=self.shown(present.message))

    @property
    def verdict(self) -> str | None:
        verdict = past_verdict(self.subject, self.present)
        return verdict and self.shown(verdict)

    @property
    def cautions(self) -> list[str]:
        return [] if is_answered(self.subject) else [NO_OPERATOR]

    @property
    def sections(self) -> list[Section]:
        sections = []
        for each in self.troubled[:_MAX_DETAILED]:
            telling = [blocker for blocker in each.blockers if blocker.active] or words.telling_blockers(each.record)
            rows = [row for blocker in telling for row in blocker_rows(blocker, each)]
            sections += [
                Section("Blockers", rows and [("Workload", words.workload(each.record.spec.target)), *rows]),
                Section("Pods", list(pod_rows(each))),
                Section("Logs", [("", text) for text in each.logs]),
            ]
        sections += [
            Section("Members", [row for member in self.members for row in self._member(member)]),
            Section("Objects", list(self._objects())),
            Section("Deleted", [("", str(each)) for each in self.subject.spec.deleted]),
            Section("Shipped", list(source_rows(self.subject.spec.source))),
            Section("Release", list(self._identity())),
            Section("Owner", [("Release", self.subject.spec.owner)]),
        ]
        return [section for section in sections if section.rows]

    @property
    def steps(self) -> list[Step]:
        cluster, metadata, phase = self.cluster, self.subject.metadata, self.subject.status.phase
        unpassed = (
            [] if self.mended else [each for each in self.results if each.state in (State.FAILING, State.WAITING)]
        )
        names = {words.workload(each.record.spec.target): each.record.metadata.name for each in self.troubled}
        steps = [
            Step(f"See the evidence for {what}", Suggestion.EXPLAIN.command(cluster, metadata.namespace, name=name))
            for some in (names, {str(each): _spelled(each) for each in unpassed})
            for what, name in list(some.items())[:_MAX_DETAILED]
        ]
        steps += self.remedies
        if phase is None or phase in WAITING_PHASES:
            steps.append(Suggestion.WAIT.step(cluster, metadata.namespace, name=f"releaseset/{metadata.name}"))
        return steps

    @property
    def remedies(self) -> list[Step]:
        """The steps that mend or undo the release."""
        cluster, metadata, phase, steps = self.cluster, self.subject.metadata, self.subject.status.phase, []
        stale = (
            [] if self.mended or phase == Phase.SUCCEEDED else lacking_configuration(self.subject, [Reach.NOT_LOADED])
        )
        for key in stale[:_MAX_DETAILED]:
            command = self.shown(restart_command(key.kind, key.name, key.namespace))
            steps.append(Step(f"Restart {key.kind}/{key.name}, so that it loads the configuration", command))
        # A hook that was deleted when it failed may have left no record.
        failed = any(map(needs_undoing, self.troubled)) or any(each.phase == Phase.FAILED for each in self.members)
        with_own_record = {member.uid for member in self.members if not member.tracking}
        if failed and can_be_undone(
            each.record for each in self.records if each.record.metadata.uid in with_own_record
        ):
            steps.append(Suggestion.ROLL_BACK_SET.step(cluster, metadata.namespace, name=metadata.name))
        return steps

    @property
    def troubled(self) -> list[Explanation]:
        """The members that have failed, are blocked or are down, the worst first."""
        pairs = ((member, each) for member in self.members if (each := self._by_name.get(member.name)))
        found = [each for member, each in pairs if has_failed(member) or member.blocker or needs_undoing(each)]
        return sorted(found, key=lambda each: not each.down)

    def state_of(self, member: Member) -> Present:
        """What is true of the member now. Without a record to go by, what the set last stored."""
        if explanation := self._explanation_of(member):
            return explanation.present
        if member.stable == "Regressed":
            return Present(member.stable, member.message or "")
        return Present(member.phase or UNANSWERED, member.message or "", member.reason)

    def shown(self, message: str) -> str:
        """A stored message, in which any command names the cluster."""
        return naming_cluster(message, self.cluster, self.subject.metadata.namespace)

    def _explanation_of(self, member: Member) -> Explanation | None:
        """None also if the set has a verdict of its own on the member, such as what the deploy command saw."""
        found = self._by_name.get(member.name)
        return found if found and found.record.status.phase == member.phase else None

    @cached_property
    def _by_name(self) -> dict[str | None, Explanation]:
        return {each.record.metadata.name: each for each in self.records}

    @property
    def results(self) -> list[Result]:
        """The worst first."""
        return sorted(self.subject.status.objects, key=lambda each: list(State).index(each.state))

    def _objects(self) -> Iterator[tuple[str, str]]:
        for each in self.results:
            edited = f", edited since (generation {each.generation})" if each.generation else ""
            yield str(each), f"{each.state} ({each.reason}){edited}"
            if (message := self.shown(each.message or "")) not in self.present.message:
                yield "", message

    def _identity(self) -> Iterator[tuple[str, str]]:
        metadata, spec = self.subject.metadata, self.subject.spec
        yield "Set", f"{metadata.namespace}/{metadata.name}, created {words.moment(metadata.creation_timestamp)}"
        stable = self.subject.status.condition(ConditionType.STABLE)
        if stable and self.present.state not in TOLD_AT_THE_TOP:
            yield "Stable", f"{stable.reason}: {stable.message}"
        if spec.submission:
            yield "Command", f"exited with {spec.submission.exit_code}"
            yield from (("No record", write) for write in spec.submission.unrecorded)

    def _member(self, member: Member) -> Iterator[tuple[str, str]]:
        present = self.state_of(member)
        owner = f", owned by {member.owned_by}" if member.owned_by else ""
        yield member_name(member), present.title + (f", record {member.name}" if member.name else "") + owner
        unwell = has_failed(member) or member.blocker or present.state != member.phase
        if unwell and present.message not in self.present.message:
            yield "", present.message
        record = next((each.record for each in self.records if each.record.metadata.uid == member.uid), None)
        if change := record and not member.tracking and words.change_made(record):
            yield "", f"changed: {change}"


def _spelled(result: Result) -> str:
    group = result.key.group
    return f"{result.kind.lower()}{'' if is_built_in(group) else f'.{group}'}/{result.name}"


async def explain_set(connection: Connection, release_set: ReleaseSet, *, logs: bool = False) -> SetExplanation:
    records = await member_records(connection.client, release_set, afresh=True)
    explanations = await asyncio.gather(*(explain_record(connection, each) for each in records))
    whole = SetExplanation(
        subject=release_set,
        cluster=connection.cluster,
        records=explanations,
        mended=await _is_mended(connection, release_set),
    )
    # Only now is it known which members are down.
    shown = whole.troubled[:_MAX_DETAILED] if logs else []
    outputs = await asyncio.gather(*(last_output(connection, each.record, each.snapshot) for each in shown))
    with_logs = {id(each): replace(each, logs=output) for each, output in zip(shown, outputs, strict=True)}
    return replace(whole, records=[with_logs.get(id(each), each) for each in explanations])


async def _is_mended(connection: Connection, release_set: ReleaseSet) -> bool:
    """False if the user may not read one of the workloads that lacked the configuration."""
    keys = lacking_configuration(release_set)
    reads = dict(
        zip(keys, await asyncio.gather(*(read_if_allowed(connection.client, key) for key in keys)), strict=True)
    )
    return all(allowed for allowed, _ in reads.values()) and is_mended(release_set, lambda key: reads[key][1])
