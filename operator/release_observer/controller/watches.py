"""All of the operator's watches, and their health."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from release_observer.controller.kopf_watches import run_with_kopf
from release_observer.controller.rbac_check import explain_refusal
from release_observer.errors import ExplainedError
from release_observer.kube.client import Client
from release_observer.kube.informer import Informer
from release_observer.kube.list_watch import WATCH_SECONDS, ListWatch
from release_observer.kube.resources import OPTIONAL, RECORDS, SETS, Resource
from release_observer.kube.shapes import projected_shape
from release_observer.kube.tasks import race

log = logging.getLogger(__name__)

# Kopf spends about a millisecond on an event, which is too much for workloads and Pods.
_WATCHED_BY_KOPF = frozenset({RECORDS, SETS})
# Each namespace has about ten watches, and their renewals are nearly all that an idle operator sends.
_WATCH_SECONDS_PER_NAMESPACE = 5
# A thousand connections that are opened at once all time out.
_REQUESTS_AT_ONCE = 16
_STUCK_SECONDS = 600


class Watches:
    def __init__(self, client: Client, namespaces: Sequence[str]) -> None:
        self._client = client
        self._watch_seconds = max(WATCH_SECONDS, len(namespaces) * _WATCH_SECONDS_PER_NAMESPACE)
        self._turns = asyncio.Semaphore(_REQUESTS_AT_ONCE)
        self._informers: dict[ListWatch, Informer[Any]] = {}
        self._by_resource: dict[Resource, list[ListWatch]] = {}

    def add(
        self, resource: Resource, namespace: str | None, informer: Informer[Any], on_listed: Callable[[], None]
    ) -> ListWatch:
        def listed() -> None:
            if watch.unavailable and watch.unavailable.code == 403:
                log.warning("doing without %s: %s", watch, explain_refusal(watch.unavailable))
            on_listed()

        watch: ListWatch = ListWatch(
            self._client,
            resource,
            namespace,
            informer,
            shape=projected_shape(resource),
            persistent=True,
            optional=resource in OPTIONAL,
            on_problem=lambda problem: _log_problem(watch, problem),
            on_listed=listed,
            watch_seconds=self._watch_seconds,
            turn=self._turns,
        )
        self._informers[watch] = informer
        self._by_resource.setdefault(resource, []).append(watch)
        return watch

    async def run(self, after_spawn: Callable[[], None]) -> None:
        """`after_spawn` is called whenever Kopf has taken over the signals."""
        await race(*(self._run_resource(watches, after_spawn) for watches in self._by_resource.values()))

    @property
    def listed(self) -> bool:
        return all(watch.listed.is_set() for watch in self._informers)

    def troubles(self) -> list[str]:
        return [
            f"{watch}: {explain_refusal(watch.problem) if watch.problem else watch.trouble}"
            for watch in self._informers
            if watch.trouble
        ]

    def stuck(self) -> list[str]:
        """Watches that are not even retrying. Unlike an outage, a restart cures this."""
        limit = asyncio.get_running_loop().time() - self._watch_seconds - _STUCK_SECONDS
        return [f"{watch}: no request is being made" for watch in self._informers if 0 < watch.last_attempt < limit]

    def states(self, unix_time: float) -> Iterable[tuple[str, bool, float]]:
        """For each available resource: its plural, whether it is healthy, and the Unix time of its last contact."""
        offset = unix_time - asyncio.get_running_loop().time()
        for resource, watches in self._by_resource.items():
            if contacts := [watch.last_contact for watch in watches if not watch.unavailable]:
                contact = min(contacts)
                yield resource.plural, not any(watch.trouble for watch in watches), contact and contact + offset

    def sizes(self) -> Mapping[str, int]:
        sizes: Counter[str] = Counter()
        for watch, informer in self._informers.items():
            sizes[watch.resource.plural] += len(informer)
        return sizes

    async def _run_resource(self, watches: list[ListWatch], after_spawn: Callable[[], None]) -> None:
        if watches[0].resource in _WATCHED_BY_KOPF:
            await run_with_kopf(self._client, watches, after_spawn)
        else:
            await race(*(watch.run() for watch in watches))


def _log_problem(watch: ListWatch, problem: ExplainedError | None) -> None:
    if problem:
        log.warning("cannot watch %s: %s", watch, explain_refusal(problem))
    else:
        log.info("watching %s again", watch)
