"""`relobs preflight`."""

from dataclasses import replace

import click

from release_observer.api.phases import EXIT_CODES, Phase
from release_observer.cli import options
from release_observer.cli.connection import Cluster, Connection, run
from release_observer.cli.parameters import OWNER
from release_observer.cli.views.preflight import overall, preflight_json, preflight_lines
from release_observer.cli.views.terminal import show, show_json, warn
from release_observer.client.manifests.reading import read_manifests
from release_observer.client.preflight.inspection import Inspection
from release_observer.client.submission.applier import Applier
from release_observer.client.submission.resolving import resolve
from release_observer.diagnosis.notes import Level
from release_observer.kube.client import Client


@click.command()
@options.files
@click.option("--as", "user", type=OWNER, metavar="USER", help="Try the writes as this user.")
@click.option("--as-group", "group", type=OWNER, metavar="GROUP", help="A group of that user.")
@click.option("--strict", is_flag=True, help="Exit 7 if anything could not be checked.")
@options.output()
@options.cluster
def preflight(
    filenames: tuple[str, ...],
    recursive: bool,
    force_conflicts: bool,
    user: str | None,
    group: str | None,
    strict: bool,
    output: str,
    cluster: Cluster,
) -> None:
    """Name the gates that would refuse the manifests, changing nothing. Exits 10 if there is one.

    It dry-runs each object, and for a workload also the Pod that its template would create, which is where
    quota, LimitRange and Pod Security bite. Then it weighs the whole rollout against the quotas.

    \b
      relobs preflight -f app.yaml --as system:serviceaccount:shop:deployer
    """
    if group and not user:
        raise click.UsageError("--as-group needs --as.")
    manifests = read_manifests(filenames, warn, recursive=recursive)
    headers = {name: value for name, value in (("Impersonate-User", user), ("Impersonate-Group", group)) if value}

    async def work(connection: Connection) -> int:
        async with Client(connection.client.credentials, headers=headers) as submitter:
            items = await resolve(replace(connection, client=submitter), manifests)
            answers = await Applier(submitter, items, force=force_conflicts).dry_run_all(items)
            inspection = Inspection(submitter, connection.client, answers)
            report = [(answer.item.manifest, await inspection.notes(answer)) for answer in answers]
        codes = {
            Level.REFUSED: EXIT_CODES[Phase.REFUSED],
            Level.UNCHECKED: EXIT_CODES[Phase.INCONCLUSIVE] if strict else 0,
        }
        exit_code = codes.get(overall(report), 0)
        if output == "json":
            show_json(preflight_json(report, exit_code))
        else:
            show(preflight_lines(report))
        return exit_code

    run(cluster, work)
