"""What `explain` and the board say about a record, whatever the format, and the reads that `explain` makes for it."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from release_observer.api.names import SET_LABEL
from release_observer.api.phases import Phase
from release_observer.api.record import Record
from release_observer.api.spec import Target
from release_observer.client.oncall.facts import Facts
from release_observer.client.oncall.present import Present, past_verdict, present_of
from release_observer.client.oncall.sections import Section, change_told, sections_of
from release_observer.client.oncall.steps import steps_of
from release_observer.client.session import words
from release_observer.client.session.configuration import stored_changes
from release_observer.client.session.connection import Connection
from release_observer.client.session.live_workload import read_if_allowed, workload_key
from release_observer.client.session.logs import last_output
from release_observer.client.session.lookup import NoWorkloadError, present_release, read_workload
from release_observer.client.session.records import as_local, is_stored, list_records, related_releases
from release_observer.client.session.sets import member_records, read_set
from release_observer.client.waiting.following import is_overdue
from release_observer.engine.one_shot import judge_live, read_surroundings
from release_observer.errors import ExplainedError
from release_observer.history.releases import Release, releases_of
from release_observer.kube.client import ApiError
from release_observer.suggestions import Step
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.snapshot import Snapshot

NO_OPERATOR = "No operator has answered lately, so this may be out of date."


class Explanation(Facts):
    """Show its parts in this order: `present`, `verdict`, `cautions`, `sections`, `steps`."""

    @property
    def subject(self) -> Record:
        return self.record

    @cached_property
    def present(self) -> Present:
        return present_of(self)

    @property
    def verdict(self) -> str | None:
        # Without a record, no verdict was ever given.
        return past_verdict(self.record, self.present) if is_stored(self.record) else None

    @property
    def cautions(self) -> list[str]:
        """What a reader of the first lines alone would miss."""
        record, cautions = self.record, []
        if not is_stored(record):
            cautions.append("No record was used or stored: this command judged the workload as it stands.")
        elif is_overdue(record, self.now):
            cautions.append(NO_OPERATOR)
        if suspect := self.suspect:
            ago = words.span((self.now - suspect.time).total_seconds())
            cautions.append(
                f"Its configuration changed {ago} ago, and no rollout has held since: {change_told(suspect)}"
            )
        other = self.release.record
        if other.status.phase != record.status.phase:
            cautions.append(f"Record {other.metadata.name} of the same release is {words.verdict(other)}.")
        return [*cautions, *record.warnings]

    @property
    def sections(self) -> list[Section]:
        return sections_of(self, self.present.state)

    @property
    def steps(self) -> list[Step]:
        return list(steps_of(self))


async def explain_record(connection: Connection, record: Record, *, logs: bool = False) -> Explanation:
    """Read the record's workload and its other records, as far as the user may."""
    live, snapshot = await read_if_allowed(connection.client, workload_key(record))
    releases = await related_releases(connection.client, record, connection.listener)
    return await _explain(connection, record, releases, snapshot, live=live, logs=logs)


async def explain_workload(connection: Connection, target: Target, *, local: bool, logs: bool = False) -> Explanation:
    """Explain the record of the workload's present release. If it has none, judge the workload here."""
    snapshot = await read_workload(connection, target)
    releases = releases_of([] if local else await _readable_records(connection, target))
    release = present_release(releases, snapshot)
    record = release.record if release else await judge_live(connection.client, snapshot.workload.key)
    if record is None:
        raise NoWorkloadError(target, connection.namespace)
    return await _explain(connection, record if release else as_local(record), releases, snapshot, live=True, logs=logs)


async def _explain(
    connection: Connection,
    record: Record,
    releases: Sequence[Release],
    snapshot: Snapshot | None,
    *,
    live: bool,
    logs: bool,
) -> Explanation:
    (warnings, unready_nodes), configuration, set_records = await asyncio.gather(
        read_surroundings(connection.client, snapshot),
        stored_changes(connection, record.metadata.namespace),
        _shipped_with(connection, record),
    )
    return Explanation(
        record=record,
        cluster=connection.cluster,
        now=connection.now(),
        releases=releases,
        live=live,
        snapshot=snapshot,
        warnings=warnings,
        unready_nodes=unready_nodes,
        logs=await last_output(connection, record, snapshot) if logs else (),
        configuration=configuration,
        set_records=set_records,
    )


async def _shipped_with(connection: Connection, record: Record) -> list[Record]:
    """For a Job in trouble, the records of its set. Empty if the set is gone, or the user may not read it."""
    name = record.metadata.labels.get(SET_LABEL)
    if name and KINDS[record.spec.target.kind].runs_to_completion and record.status.phase != Phase.SUCCEEDED:
        with suppress(ApiError, ExplainedError):
            whole = await read_set(connection.client, record.metadata.namespace, name)
            return await member_records(connection.client, whole)
    return []


async def _readable_records(connection: Connection, target: Target) -> list[Record]:
    try:
        return await list_records(connection.client, connection.namespace, target, connection.listener)
    except ApiError as error:
        if error.code not in (403, 404):
            raise
        return []
