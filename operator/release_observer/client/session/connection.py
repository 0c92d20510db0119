"""The cluster that a command talks to."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime

from release_observer.client.session.backend import ClusterBackend
from release_observer.client.session.listener import Listener
from release_observer.kube.client import ApiError, Client
from release_observer.kube.credentials import Credentials, load_credentials
from release_observer.text import cap, one_line


@dataclass(unsafe_hash=True)
class Cluster:
    """kubectl's flags, as given."""

    namespace: str | None = None
    context: str | None = None
    kubeconfig: str | None = None
    # The command as the user typed it.
    program: str = "relobs"
    # The context that `connect` used. Suggested commands name it, since the current one may differ when they are run.
    reached: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Connection:
    """An open session with a cluster, and what a command's work needs beside it."""

    cluster: Cluster
    client: Client
    namespace: str
    listener: Listener
    records: ClusterBackend

    def now(self) -> datetime:
        """The API server's time, which is what a record's times are in."""
        return self.client.now()

    async def user(self) -> str | None:
        """Who the API server takes us for, if it will say."""
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
        try:
            answer = await self.client.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body=review)
        except ApiError:
            return None
        return cap(one_line(answer["status"]["userInfo"].get("username", "")), 253) or None


@asynccontextmanager
async def connect(
    cluster: Cluster, listener: Listener, credentials: Credentials | None = None
) -> AsyncIterator[Connection]:
    credentials = credentials or load_credentials(cluster.kubeconfig, cluster.context)
    cluster.reached = credentials.context.name
    async with Client(credentials) as client:
        yield Connection(
            cluster, client, cluster.namespace or credentials.namespace, listener, ClusterBackend(client, listener)
        )
