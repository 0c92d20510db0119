"""`relobs preflight`."""

import click

from release_observer.api.phases import EXIT_CODES, Phase
from release_observer.cli import options
from release_observer.cli.connection import run
from release_observer.cli.parameters import OWNER
from release_observer.cli.views.preflight import overall, preflight_json, preflight_lines
from release_observer.cli.views.terminal import show, show_json, warn
from release_observer.client.apply.manifests.reading import read_manifests
from release_observer.client.apply.preflight.inspection import inspect
from release_observer.client.session.connection import Cluster, Connection
from release_observer.diagnosis.notes import Level


@click.command()
@options.files
@click.option("--as", "user", type=OWNER, metavar="USER", help="Try the writes as this user.")
@click.option("--as-group", "groups", type=OWNER, multiple=True, metavar="GROUP", help="A group of that user.")
@click.option("--strict", is_flag=True, help="Exit 7 if anything could not be checked.")
@options.output()
@options.cluster
def preflight(
    filenames: tuple[str, ...],
    recursive: bool,
    force_conflicts: bool,
    user: str | None,
    groups: tuple[str, ...],
    strict: bool,
    output: str,
    cluster: Cluster,
) -> None:
    """Name the gates that would refuse the manifests, changing nothing. Exits 10 if there is one.

    It dry-runs each object, and for a workload also the Pod that its template would create, which is where
    quota, LimitRange and Pod Security bite. Then it weighs the whole rollout against the quotas, and follows
    the references of Services, Ingresses, routes, autoscalers, claims, CronJobs and webhooks.

    \b
      relobs preflight -f app.yaml --as system:serviceaccount:shop:deployer
    """
    if groups and not user:
        raise click.UsageError("--as-group needs --as.")
    manifests = read_manifests(filenames, warn, recursive=recursive)

    async def work(connection: Connection) -> int:
        report = await inspect(connection, manifests, user=user, groups=groups, force=force_conflicts)
        codes = {
            Level.REFUSED: EXIT_CODES[Phase.REFUSED],
            Level.UNCHECKED: EXIT_CODES[Phase.INCONCLUSIVE] if strict else 0,
        }
        exit_code = codes.get(overall(report), 0)
        if output == "json":
            show_json(preflight_json(report, exit_code))
        else:
            show(preflight_lines(report, cluster))
        return exit_code

    run(cluster, work)
