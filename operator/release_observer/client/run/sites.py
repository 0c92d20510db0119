"""The clusters that a command reaches, each under one of its kubeconfig's logins."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple

from release_observer.client.release.recorder import Recorder
from release_observer.client.run.lookout import Lookout
from release_observer.client.run.traffic import Traffic
from release_observer.kube.credentials import Credentials
from release_observer.kube.kubeconfig import ContextEntry, Kubeconfig


class Route(NamedTuple):
    """A cluster and a user of the kubeconfig, by their names. Either is empty if the context names none."""

    cluster: str
    user: str


@dataclass(frozen=True)
class Site:
    recorder: Recorder
    traffic: Traffic
    lookout: Lookout


class Sites:
    """Logs in at first use, so that a cluster which the command leaves alone can do it no harm."""

    def __init__(
        self, kubeconfig: Kubeconfig, current: str, open_site: Callable[[Credentials], Awaitable[Site]]
    ) -> None:
        self.kubeconfig, self.current, self._open_site = kubeconfig, current, open_site
        # Without a current context, a Pod's own login is the one in use.
        self.contexts = dict(kubeconfig.contexts) | ({"": ContextEntry()} if kubeconfig.in_pod and not current else {})
        self._opened: dict[tuple[str, str], Site] = {}
        self._routes: dict[Route, Site] = {}
        self._opening: dict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def opened(self) -> list[Site]:
        return list(self._opened.values())

    def context_of(self, route: Route) -> str | None:
        """The current context if it leads that way, and else the first that does."""
        names = (name for name, entry in self.contexts.items() if (entry.cluster, entry.user) == route)
        return min(names, key=lambda name: name != self.current, default=None)

    async def of(self, route: Route) -> Site:
        """Raises CredentialsError. A login that failed is tried again at the next use."""
        if route not in self._routes:
            name = self.context_of(route)
            entry = ContextEntry(cluster=route.cluster, user=route.user) if name is None else self.contexts[name]
            context = self.kubeconfig.look_up(name or "", entry)
            key = context.cluster.server, route.user
            async with self._opening[key]:
                if key not in self._opened:
                    credentials = await asyncio.to_thread(Credentials, context, self.kubeconfig.flag)
                    self._opened[key] = await self._open_site(credentials)
            self._routes[route] = self._opened[key]
        return self._routes[route]
