"""`relobs history`."""

from collections.abc import Callable
from datetime import UTC, datetime
from itertools import islice

import click

from release_observer.api.spec import Target
from release_observer.cli import options
from release_observer.cli.completion import complete_workloads
from release_observer.cli.connection import run
from release_observer.cli.parameters import OWNER, PastTime, WorkloadName
from release_observer.cli.views.history import HistoryPage, history_json, history_lines
from release_observer.cli.views.terminal import line, show, show_json
from release_observer.client.oncall.facts import Facts
from release_observer.client.oncall.present import present_of
from release_observer.client.session.configuration import stored_changes
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.session.live_workload import read_if_allowed
from release_observer.client.session.records import list_records
from release_observer.configuration.stored import changes_for
from release_observer.engine.one_shot import read_surroundings
from release_observer.evaluation.identity.current import departure
from release_observer.history.attention import Need
from release_observer.history.figures import figures_of
from release_observer.history.releases import Release, last_good, releases_of
from release_observer.history.timeline import running_at
from release_observer.workloads.objects import WorkloadKey

_LISTED = 20


@click.command()
@click.argument("target", metavar="[KIND/NAME]", type=WorkloadName(), required=False, shell_complete=complete_workloads)
@click.option("-A", "--all-namespaces", is_flag=True, help="Without a workload: those of every namespace.")
@click.option("--owner", type=OWNER, help="Without a workload: only this owner's releases.")
@click.option("--since", type=PastTime(), help="Only the releases since this time, or of this last period.")
@click.option("--at", type=PastTime(), help="Show what was running at this time, or this long ago.")
@click.option(
    "--limit",
    type=click.IntRange(0),
    metavar="N",
    help="How many to list; 0 lists all.  [default: 20, or all in an export]",
)
@options.output("wide", "csv")
@options.cluster
def history(
    target: Target | None,
    all_namespaces: bool,
    owner: str | None,
    since: datetime | None,
    at: datetime | None,
    limit: int | None,
    output: str,
    cluster: Cluster,
) -> None:
    """List a workload's releases, newest first, with frequency, failure rate, rollout time and time to recover.

    Without a workload, list the releases of them all. As CSV or JSON, that is an export for an audit.

    \b
      relobs history deployment/shop --since 30d
      relobs history deployment/shop --at 2030-01-31T03:00:00Z
      relobs history -A --since 90d -o csv > releases.csv
    """
    if at and since:
        raise click.UsageError("--at and --since cannot be combined.")
    if target and (all_namespaces or owner):
        raise click.UsageError("-A and --owner are for the history of all workloads: leave the workload out.")
    if at and (target is None or output == "csv"):
        raise click.UsageError("--at needs a workload, and has no CSV.")

    def admit(release: Release) -> bool:
        spec = release.record.spec
        meant = target is None or (target.kind, target.name) == (spec.target.kind, spec.target.name)
        return meant and owner in (None, spec.owner) and (since is None or release.start >= since)

    if target is None or output == "csv":
        run(cluster, lambda connection: _list_all(connection, all_namespaces, admit, limit, output))

    async def work(connection: Connection) -> int:
        client, namespace = connection.client, connection.namespace
        releases = releases_of(await list_records(client, namespace, target, connection.listener))
        allowed, snapshot = await read_if_allowed(client, WorkloadKey(namespace, target.kind, target.name))

        def is_current(release: Release) -> bool:
            if release.record.status.binding is None or release.replaced:
                return False
            return not allowed or departure(release.record, snapshot) is None

        # The API server's clock, which dates the records, may be ahead of this one.
        now = max([datetime.now(UTC), *(release.start for release in releases)])
        chosen = running_at(releases, at) if at else list(filter(admit, releases[::-1]))
        most = _LISTED if limit is None else limit or None
        listed = chosen[:most]
        changes = [] if at else changes_for((target.kind, target.name), await stored_changes(connection, namespace))
        # No further back than the releases that are listed.
        earliest = listed[-1].start if len(listed) < len(chosen) else since
        changes = [each for each in changes if earliest is None or each.time >= earliest]
        current, present = next(filter(is_current, reversed(releases)), None), None
        if current and not at:
            warnings, nodes = await read_surroundings(client, snapshot)
            seen = Facts(
                record=current.record,
                cluster=cluster,
                now=now,
                releases=releases,
                live=allowed,
                snapshot=snapshot,
                warnings=warnings,
                unready_nodes=nodes,
            )
            present = present_of(seen)
        down = current if present and present.state == Need.DOWN else None
        page = HistoryPage(
            namespace=namespace,
            target=target,
            now=now,
            at=at,
            releases=listed,
            omitted=len(chosen) - len(listed),
            current=current,
            present=present if current and present and present.state != current.record.status.phase else None,
            last_good=last_good([each for each in releases if each is not down]),
            figures=figures_of([releases], since=since, until=at or now),
            configuration=changes[:most],
        )
        if output == "json":
            show_json(history_json(page))
        else:
            show(history_lines(page, wide=output == "wide"))
        return 0

    run(cluster, work)


async def _list_all(
    connection: Connection, all_namespaces: bool, admit: Callable[[Release], bool], limit: int | None, output: str
) -> int:
    # Imported here, which spares the history of one workload the time to load them.
    from release_observer.cli.views import audit
    from release_observer.client.fleet.audit import release_rows

    async with release_rows(connection, None if all_namespaces else connection.namespace, admit) as rows:
        if output in ("csv", "json"):
            (audit.write_csv if output == "csv" else audit.write_json)(islice(rows, limit or None))
            return 0
        listed = islice(rows, _LISTED if limit is None else limit or None)
        show(audit.table_lines(listed, namespaces=all_namespaces, wide=output == "wide"))
        if omitted := sum(1 for _ in rows):
            show([line((f"and {omitted} older; --limit 0 lists all", "dim"))])
    return 0
