"""`relobs status`."""

import asyncio
import sys
from collections.abc import Sequence

import click

from release_observer.api.phases import EXIT_ERROR
from release_observer.cli import options
from release_observer.cli.parameters import OWNER
from release_observer.cli.sought import sought_by, sought_flags
from release_observer.cli.views.status import status_json, status_lines
from release_observer.cli.views.terminal import line, show, show_json
from release_observer.client.fleet.fleet import Fleet, open_fleet
from release_observer.client.fleet.set_state import Row
from release_observer.client.fleet.sought import Sought
from release_observer.client.fleet.surveyed_cluster import SurveyedCluster
from release_observer.client.fleet.watched_cluster import WatchedCluster
from release_observer.client.session import words
from release_observer.client.session.connection import Cluster

# A rollout changes many objects in a row.
_SETTLE_SECONDS = 0.5
_REFRESH_SECONDS = 5


@click.command()
@click.option("--owner", type=OWNER, help="Only this owner's workloads and pauses.")
@sought_flags
@click.option("--all", "everything", is_flag=True, help="Also list the workloads that need nobody.")
@click.option("-w", "--watch", is_flag=True, help="Keep running, and show the list again when it changes.")
@options.output("wide")
@options.clusters
def status(
    commit: str | None,
    image: str | None,
    owner: str | None,
    everything: bool,
    watch: bool,
    output: str,
    clusters: Sequence[Cluster],
    all_namespaces: bool,
) -> None:
    """List the workloads that need someone, most urgent first. Exits 1 if a cluster's state is unknown.

    It also judges workloads that have no record, and so works where nothing is installed. With --commit or --image,
    list where that is running now, whether it needs someone or not.

    \b
      relobs status -A --owner billing-on-call
      relobs status -A --context staging --context production --watch
      relobs status -A --context staging --context production --commit 3f9c2ab
    """
    sought = sought_by(commit, image)

    async def chosen(fleet: Fleet) -> list[Row]:
        states = fleet.needing_someone()
        if everything or sought:
            known = (cluster for cluster in fleet.clusters if not cluster.problem)
            others = (
                state for cluster in known for state in cluster.workloads() if state.snapshot and not state.concern
            )
            states += sorted(others, key=lambda state: state.key)
        states = await _running(fleet, states, sought) if sought else states
        return [state for state in states if owner is None or owner in state.owners]

    def print_once(fleet: Fleet, states: list[Row]) -> None:
        if output == "json":
            show_json(status_json(fleet, states))
        else:
            show(status_lines(fleet, states, owner=owner, sought=sought, wide=output == "wide"))

    async def work() -> int:
        model = WatchedCluster if watch or everything or sought else SurveyedCluster
        async with open_fleet(clusters, all_namespaces=all_namespaces, model=model) as fleet:
            if not watch:
                print_once(fleet, await chosen(fleet))
                return EXIT_ERROR if any(cluster.problem for cluster in fleet.clusters) else 0
            shown, redraws = None, output != "json" and sys.stdout.isatty()
            while True:
                version, states = fleet.version, await chosen(fleet)
                # On a screen the ages move on, while a log gets only what is news.
                if (news := _news(fleet, states)) != shown or redraws:
                    if redraws:
                        click.clear()
                    if output != "json":
                        show([line((words.moment(fleet.clusters[0].now()), "dim"))])
                    print_once(fleet, states)
                    shown = news
                await asyncio.sleep(_SETTLE_SECONDS)
                await fleet.wait_for_change(version, _REFRESH_SECONDS)

    raise click.exceptions.Exit(asyncio.run(work()))


def _news(fleet: Fleet, states: Sequence[Row]) -> object:
    rows = [
        (state.cluster.name, state.key, state.label, state.owner, state.concern and state.concern.cause)
        for state in states
    ]
    return [(cluster.problem, cluster.notes) for cluster in fleet.clusters], rows


async def _running(fleet: Fleet, states: list[Row], sought: Sought) -> list[Row]:
    if sought.image:
        return [
            state for state in states if sought.is_image(image for _, image in (*state.images, *state.running_images))
        ]
    # Imported here, which spares every other look at the status the time to load them.
    from release_observer.client.fleet.search import Search
    from release_observer.client.fleet.survey import survey

    found = set()
    for cluster in fleet.clusters:
        if cluster.connection and not cluster.problem:
            seen = await survey(cluster.connection, all_namespaces=cluster.namespace is None)
            found |= {(cluster.name, key) for key in Search(sought).running(seen)}
    return [state for state in states if (state.cluster.name, state.key) in found]
