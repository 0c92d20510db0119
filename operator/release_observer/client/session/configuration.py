"""The reads that say whether a change of configuration has reached the Pods, all with the user's own rights."""

import asyncio
from collections.abc import Callable, Container, Sequence
from contextlib import suppress

from release_observer.api.configuration import CONFIGURATION_LABEL, ConfigurationChange
from release_observer.client.session.connection import Connection
from release_observer.client.session.sets import parse_set
from release_observer.configuration.changes import Change, Run, runs_of
from release_observer.configuration.contents import Content, Source, content_of
from release_observer.configuration.reach import Finding, Restart, is_concerned, reach_of
from release_observer.configuration.result import result_of
from release_observer.configuration.stored import StoredChange, changes_in
from release_observer.configuration.users import User, key_of, users_among
from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError, Client
from release_observer.kube.reads import read_snapshot
from release_observer.kube.resources import PODS, SETS, Resource
from release_observer.kube.shapes import projected_shape
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.objects import WorkloadKey

_SERVING = [kind.resource for kind in KINDS.values() if not kind.runs_to_completion]
_CRON_JOBS = Resource("batch", "v1", "cronjobs", "CronJob")


async def stored_changes(connection: Connection, namespace: str) -> list[StoredChange]:
    """Newest first. There are none where sets are not installed, or for a user who may not list them."""
    try:
        bodies = await connection.client.items(SETS.path(namespace), {"labelSelector": CONFIGURATION_LABEL})
    except ApiError as error:
        if error.code not in (403, 404):
            connection.listener.notice(f"earlier changes of configuration are not known: {error}")
        return []
    sets = []
    for body in bodies:
        with suppress(ExplainedError):
            sets.append(parse_set(body))
    return changes_in(sets)


def source_path(namespace: str, source: Source) -> str:
    return Resource("", "v1", f"{source.kind.lower()}s", source.kind).path(namespace, source.name)


class Surroundings:
    """One namespace. What cannot be read is reported as unknown, and never raised."""

    def __init__(self, client: Client, namespace: str) -> None:
        self._client, self._namespace = client, namespace
        self._pods: dict[tuple[str, str], asyncio.Task[list[Json] | None]] = {}

    async def content(self, source: Source) -> Content | None:
        with suppress(ApiError):
            return content_of(await self._client.find(source_path(self._namespace, source)))
        return None

    async def running(self) -> frozenset[Run]:
        with suppress(ApiError):
            pods = await self._client.items(PODS.path(self._namespace), shape=projected_shape(PODS))
            return frozenset(run for pod in pods for run, _ in runs_of(pod))
        return frozenset()

    async def users(self) -> tuple[list[User], list[str]]:
        """With the resources that could not be listed. Few roles name Rollouts and CronJobs, so those go unsaid."""
        unlisted: list[str] = []

        async def listed(resource: Resource) -> list[Json]:
            try:
                bodies = await self._client.items(resource.path(self._namespace))
            except ApiError:
                unlisted.extend([resource.plural] if resource.group == "apps" else ())
                return []
            return [body | {"apiVersion": resource.api_version, "kind": resource.kind} for body in bodies]

        lists = await asyncio.gather(*map(listed, (*_SERVING, _CRON_JOBS)))
        return users_among([body for bodies in lists for body in bodies]), sorted(unlisted)

    async def judge(
        self,
        change: Change,
        users: Sequence[User],
        unlisted: Sequence[str],
        released: Container[tuple[str, str]],
        restart_for: Callable[[User, Change], Restart | None],
    ) -> ConfigurationChange | None:
        """`released` has the workloads whose rollouts the release waits for. Each one's Pods are read only once."""
        concerned = [user for user in users if is_concerned(user, change) or restart_for(user, change)]
        later = {source for user in concerned for use in user.uses_of(change.source) for source, _ in use.later}
        contents = {source: await self.content(source) for source in later} | {change.source: change.content}

        async def find(user: User) -> Finding | None:
            if user.key not in self._pods:
                is_released = user.key in released or key_of(user.holder) in released
                self._pods[user.key] = asyncio.create_task(self._staying_pods(user, is_released))
            return reach_of(change, user, await self._pods[user.key], contents, restart_for(user, change))

        findings = await asyncio.gather(*map(find, concerned))
        return result_of(change, [each for each in findings if each], self._namespace, unlisted)

    async def _staying_pods(self, user: User, is_released: bool) -> list[Json] | None:
        """A workload's record sees to it that the Pods of its earlier revisions go."""
        with suppress(ApiError):
            snapshot = (
                await read_snapshot(self._client, WorkloadKey(self._namespace, *user.key)) if user.serves else None
            )
            pods = (*snapshot.pods, *(() if is_released else snapshot.old_pods)) if snapshot else ()
            if snapshot is None or not (uids := {pod.uid for pod in pods if pod.active}):
                return []
            bodies = await self._client.items(PODS.path(self._namespace), {"labelSelector": snapshot.workload.selector})
            return [body for body in bodies if body["metadata"]["uid"] in uids]
        return None
