"""Asking Argo CD's or Flux's object which commit a new release came from."""

import logging
from collections.abc import Awaitable, Callable, Sequence

from release_observer.api.spec import Source
from release_observer.drafting.provenance import deployer_of, source_of
from release_observer.engine.cached_record import CachedRecord
from release_observer.engine.reconciliation import Reconciliation
from release_observer.kube.client import ApiError, Client
from release_observer.text import clean
from release_observer.workloads.objects import Workload

log = logging.getLogger(__name__)

FindSource = Callable[[Reconciliation, Workload, Sequence[CachedRecord]], Awaitable[Source | None]]

_READ_SECONDS = 5.0


async def find_source(
    client: Client, argo_namespace: str, sync: Reconciliation, workload: Workload, history: Sequence[CachedRecord]
) -> Source | None:
    """The source of the workload's attempt, if it is still the live one and one of the tools wrote it."""
    await sync.read_live()
    snapshot = sync.snapshot
    if snapshot is None or (snapshot.workload.uid, snapshot.workload.template) != (workload.uid, workload.template):
        return None
    deployer = deployer_of(snapshot, argo_namespace)
    if deployer is None:
        return None
    try:
        body = await client.find(deployer.resource.path(deployer.namespace, deployer.name), timeout=_READ_SECONDS)
    except ApiError as error:
        # The object may be in another cluster. The record matters more than its commit.
        log.info("no commit for the release of %s: %s", workload.key, clean(str(error), 300))
        body = None
    return source_of(deployer, body, snapshot, [cached.load() for cached in history])
