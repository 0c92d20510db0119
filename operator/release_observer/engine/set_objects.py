"""Watches and judges the objects of one set, and the workloads that they own. The operator and commands both use it."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from release_observer.api.objects import ObjectReference, Result, State
from release_observer.api.phases import Phase
from release_observer.api.release_set import Member, ReleaseSet
from release_observer.documents import Json
from release_observer.engine.feeds import Feeds, LiveCluster, Reader
from release_observer.engine.tracked_members import TrackedMembers
from release_observer.kube.client import ApiError, Client
from release_observer.kube.discovery import served_resources
from release_observer.readiness.declared import has_rules
from release_observer.readiness.judge import RULES
from release_observer.readiness.judgement import STORED
from release_observer.readiness.resources import WORKLOADS, is_built_in
from release_observer.readiness.scene import Scene, UnreadableError
from release_observer.readiness.slim import has_custom_owner, slim
from release_observer.sets.members import is_pruned_object, is_selectable, owned_members
from release_observer.sets.objects import NOT_READ, Look, look_at, resource_of, results_of
from release_observer.workloads.objects import Settings
from release_observer.workloads.resources import Resource

_READ_SECONDS = 5
_REQUESTS_AT_ONCE = 8


class Judged(NamedTuple):
    # Those that were given, and then the workloads that the objects own.
    members: list[Member]
    results: tuple[Result, ...]
    # When time alone will next change a result.
    wake_at: datetime | None


class SetObjects:
    """`on_change` is called when `judge` may have another answer. Without `tracked`, no workload is added."""

    def __init__(
        self,
        feeds: Feeds,
        tracked: TrackedMembers | None,
        on_change: Callable[[], None],
        namespace: Settings | None = None,
    ) -> None:
        """`namespace` has the settings of the set's namespace, for when there is no `tracked` to know them."""
        self._namespace = namespace
        self._feeds = feeds
        self._tracked = tracked
        self._on_change = on_change
        self._reader: Reader | None = None
        self._confirmed = False
        # What the reader's answers took the release's workloads, and those left out, to be.
        self._release: object = None

    def rest(self) -> None:
        """Stops its watches, until it is next asked to judge."""
        if self._reader:
            self._reader.close()
        self._reader = None

    async def judge(
        self, release_set: ReleaseSet, members: Sequence[Member], entries: Sequence[ObjectReference] | None = None
    ) -> Judged:
        """`members` may have the owned workloads of the last answer. `entries` stands in for the set's own objects."""
        spec, status = release_set.spec, release_set.status
        if entries is None:
            entries = spec.objects or [each.reference for each in status.objects if each.reference]
        deleted = [each for each in spec.deleted if each.held or each.configuration]
        one_of_each = {(each.api_version, each.kind): each for each in entries}.values()
        kinds = {each.key[:2]: resource_of(each) for each in one_of_each}
        reader = self._reader = self._reader or Reader(self._feeds, self._on_change)
        namespace = release_set.metadata.namespace
        released = {(each.target.kind, each.target.name) for each in members if each.target and not each.owned_by}
        skipped = {(kind, name) for kind, _, name in (each.partition("/") for each in spec.skipped)}
        if self._release != (released, skipped):
            self._release = released, skipped
            reader.answers.forget()
        owns = self._tracked is not None and any(not is_built_in(group) for group, _ in kinds)

        def owned(cluster: LiveCluster) -> list[Json] | None:
            return _workloads(namespace, cluster) if owns else []

        def ask(cluster: LiveCluster) -> tuple[list[Look], list[Json] | None]:
            scene = Scene(cluster, released, skipped)
            looks = [
                cluster.lasting(
                    (place, entry.key), partial(_look, entry, namespace, scene, cluster, place >= len(entries))
                )
                for place, entry in enumerate((*entries, *deleted))
            ]
            return looks, owned(cluster)

        looks, workloads = await reader.settled(ask, kinds, _READ_SECONDS)
        judged = self._conclude(release_set, members, looks, workloads)
        passes = all(each.state in (State.WORKING, State.UNVERIFIED) for each in judged.results)
        passes = passes and all(member.phase == Phase.SUCCEEDED for member in judged.members)
        if passes and owns and not self._confirmed:
            # An operator's word can overtake the workload that it wrote just before.
            reader.read_anew(*WORKLOADS)
            if (fresh := await reader.settled(owned, kinds, _READ_SECONDS)) != workloads:
                judged = self._conclude(release_set, judged.members, looks, fresh)
            # An object may have changed meanwhile.
            self._on_change()
        self._confirmed = passes
        return judged

    def _conclude(
        self, release_set: ReleaseSet, members: Sequence[Member], looks: list[Look], workloads: list[Json] | None
    ) -> Judged:
        now, tracked = self._feeds.client.now(), self._tracked
        namespace = tracked.namespace(release_set) if tracked else self._namespace
        looks = [look for look in looks if not is_pruned_object(look, release_set, now)]
        if workloads is None:
            looks = [each if is_built_in(each.entry.key.group) else each._replace(judgement=NOT_READ) for each in looks]
        elif tracked and (workloads or any(member.owned_by for member in members)):
            results, _ = results_of(release_set, looks, members, now, namespace)
            owned = owned_members(release_set, workloads, zip(looks, results, strict=True), members)
            members = [each for each in members if not each.owned_by] + [
                tracked.refresh(release_set, each) for each in owned
            ]
            tracked.keep_only(members)
        return Judged(list(members), *results_of(release_set, looks, members, now, namespace))


async def select_objects(client: Client, namespace: str, selector: str) -> list[tuple[Resource, Json]]:
    """The objects with those labels, of the kinds that a selector takes and that may be listed."""
    turns = asyncio.Semaphore(_REQUESTS_AT_ONCE)

    async def in_group(api_version: str) -> list[tuple[Resource, Json]]:
        group, _, version = api_version.rpartition("/")
        found = []
        async with turns:
            for entry in await served_resources(client, api_version):
                resource = Resource(group, version, entry["name"], entry["kind"], entry["namespaced"])
                if is_selectable(resource):
                    bodies = await _listed(client, resource.path(namespace), selector)
                    found += [(resource, slim(each, resource)) for each in bodies]
        return found

    ruled = {group for group, _ in RULES}
    groups = (await client.request("GET", "/apis"))["groups"]
    versions = [
        each["preferredVersion"]["groupVersion"] for each in groups if each["name"] in ruled or has_rules(each["name"])
    ]
    return [pair for pairs in await asyncio.gather(*map(in_group, ["v1", *versions])) for pair in pairs]


async def _listed(client: Client, path: str, selector: str) -> list[Json]:
    try:
        return await client.items(path, {"labelSelector": selector})
    except ApiError as error:
        # A conversion webhook that is down must not hold up every set.
        if error.code not in (403, 404, 405, 500):
            raise
        return []


def _look(entry: ObjectReference, namespace: str, scene: Scene, cluster: LiveCluster, deleted: bool) -> Look:
    refusals, delays = cluster.refusals, cluster.delays
    own = replace(scene, selected_before=True) if entry.selected_before else scene
    look = look_at(entry, namespace, own, deleted=deleted)
    if cluster.delays > delays:
        return Look(entry, NOT_READ)
    return look._replace(unread=True) if cluster.refusals > refusals and look.judgement != STORED else look


def _workloads(namespace: str, cluster: LiveCluster) -> list[Json] | None:
    """Those that a custom resource owns; None until they have been read."""
    delays, found = cluster.delays, list[Json]()
    for resource in WORKLOADS:
        with contextlib.suppress(UnreadableError):
            found += filter(has_custom_owner, cluster.all(resource, namespace))
    return found if cluster.delays == delays else None
