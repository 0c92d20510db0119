"""The verdict on a workload from one look at it."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence

from release_observer.api.record import Record
from release_observer.documents import Json
from release_observer.drafting.builder import pinned_record
from release_observer.drafting.options import RecordOptions, resolve_options
from release_observer.engine.informers import node_trouble, project_settings
from release_observer.engine.store import as_created
from release_observer.engine.warning_events import ONLY_PULLS, ONLY_WARNINGS, WarningIndex
from release_observer.evaluation.evaluate import evaluate
from release_observer.evaluation.verdict import Evidence
from release_observer.kube.client import ApiError, Client
from release_observer.kube.reads import find_server, read_snapshot
from release_observer.kube.resources import EVENTS, NAMESPACES, NODES
from release_observer.workloads.objects import Settings, WarningEvent, WorkloadKey
from release_observer.workloads.snapshot import Snapshot

_MOST_NODES = 50


def judge_snapshot(
    snapshot: Snapshot,
    warnings: Sequence[WarningEvent] = (),
    unready_nodes: Mapping[str, str] | None = None,
    namespace: Settings | None = None,
    served_by: WorkloadKey | None = None,
    record: Record | None = None,
) -> Record:
    """The record's next status. Without one, that of a new record with the annotations' options, stored nowhere."""
    if record is None:
        workload, revision = snapshot.workload, snapshot.numbered
        options = resolve_options(RecordOptions(record_name=workload.key.name), workload, namespace)
        draft = pinned_record(workload, options, revision=revision.number if revision else None)
        record = as_created(draft, snapshot.time)
    evidence = Evidence(snapshot, warnings=warnings, unready_nodes=unready_nodes or {}, served_by=served_by)
    return record.model_copy(update={"status": evaluate(record, evidence, snapshot.time).status})


async def judge_live(client: Client, key: WorkloadKey, record: Record | None = None) -> Record | None:
    """None if the workload does not exist. Events, nodes and the namespace count where the user may read them."""
    snapshot, namespace = await asyncio.gather(
        read_snapshot(client, key), _find(client, NAMESPACES.path(name=key.namespace))
    )
    if snapshot is None:
        return None
    warnings, unready = await read_surroundings(client, snapshot)
    settings = project_settings(namespace) if namespace else None
    return judge_snapshot(snapshot, warnings, unready, settings, await find_server(client, key), record)


async def read_surroundings(client: Client, snapshot: Snapshot | None) -> tuple[Sequence[WarningEvent], dict[str, str]]:
    """The Events about a workload, and its nodes that are not Ready. Nothing is read if its rollout is complete."""
    if snapshot is None or snapshot.complete:
        return (), {}
    index = WarningIndex()
    for selector in (ONLY_WARNINGS, ONLY_PULLS):
        with contextlib.suppress(ApiError):
            for body in await client.items(EVENTS.path(snapshot.workload.key.namespace), selector):
                index.put(body)
    pods = (*snapshot.pods, *snapshot.old_pods)
    suspects = {pod.node for pod in pods if pod.node and (pod.trouble or pod.terminating)}
    nodes = await asyncio.gather(*(_find(client, NODES.path(name=name)) for name in sorted(suspects)[:_MOST_NODES]))
    unready = {node["metadata"]["name"]: why for node in nodes if node and (why := node_trouble(node))}
    return index.about(snapshot), unready


async def _find(client: Client, path: str) -> Json | None:
    with contextlib.suppress(ApiError):
        return await client.find(path)
    return None
