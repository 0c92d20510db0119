"""Events and lists in the orders that a watch can deliver them."""

import asyncio
import json
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from release_observer.engine.cache import Cache
from release_observer.engine.informers import cluster_informers, namespaced_informers
from release_observer.kube.informer import Delta
from release_observer.kube.list_watch import ListWatch
from release_observer.kube.resources import PODS
from release_observer.workloads.kinds import project_workload
from release_observer.workloads.objects import WorkloadKey
from release_observer.workloads.pods import project_pod
from tests.harness.namespace import merged
from tests.harness.scenes import as_watched
from tests.harness.story import Story

WEB = WorkloadKey("shop", "Deployment", "web")
_versions = count(10)


def versioned(body):
    return merged(body, {"metadata": {"resourceVersion": str(next(_versions))}})


def relist(informer, *bodies):
    async def request(*_, **__):
        return {"items": [*map(versioned, bodies)], "metadata": {"resourceVersion": str(next(_versions))}}

    async def list_once():
        await watch.finish_list(await watch.begin_list())

    watch = ListWatch(SimpleNamespace(request=request), PODS, None, informer)
    asyncio.run(list_once())
    return watch


def deliver(watch, change, body):
    async def in_a_loop():
        watch.deliver(change, body)

    asyncio.run(in_a_loop())


@pytest.fixture
def cache():
    return Cache(lambda key: None, lambda key: None, lambda: datetime.now(UTC))


@pytest.fixture
def informers(cache):
    every = namespaced_informers(cache, pytest.fail) | cluster_informers(cache, pytest.fail)
    return {resource.plural: informer for resource, informer in every.items()}


def test_a_list_sweeps_out_what_was_deleted_and_older_events_do_not_bring_it_back(cache, informers):
    relist(informers["deployments"], Story().deployment())
    late = versioned(Story().edit().deployment())
    deliver(relist(informers["deployments"]), "MODIFIED", late)
    assert cache.subjects == {}


def test_a_predecessors_last_events_do_not_displace_its_successor(cache, informers):
    watch = relist(informers["deployments"], Story().deployment())
    last, successor = versioned(Story().edit().deployment()), versioned(Story(uid="new").deployment())
    for kind, body in [("ADDED", successor), ("MODIFIED", last), ("DELETED", last)]:
        deliver(watch, kind, body)
        assert cache.workload(WEB).uid == "new"


def test_a_predecessors_last_events_do_not_bring_it_back_once_its_successor_is_gone_too(cache, informers):
    observed = {"metadata": {"labels": {"relobs.dev/observe": "true"}}}
    watch = relist(informers["deployments"], merged(Story().deployment(), observed))
    last, successor = (versioned(merged(story.deployment(), observed)) for story in (Story().edit(), Story(uid="new")))
    for kind, body in [("ADDED", successor), ("DELETED", successor), ("MODIFIED", last)]:
        deliver(watch, kind, body)
    assert cache.workload(WEB) is None


@pytest.mark.parametrize("labels", [{"relobs.dev/observe": "true"}, {}])
def test_a_namespace_recreated_in_a_gap_has_its_own_labels(cache, informers, labels):
    def namespace(uid, labels):
        return {"metadata": {"name": "shop", "uid": uid, "labels": labels}}

    relist(informers["namespaces"], namespace("old", {"relobs.dev/observe": "false"}))
    relist(informers["namespaces"], namespace("new", labels))
    assert {name: settings.labels for name, settings in cache.namespaces.items()} == (
        {"shop": labels} if labels else {}
    )


def test_a_workload_follows_the_template_of_its_source_which_gets_no_automatic_record(cache):
    def put(old, new):
        cache.set_workload(Delta("shop", old, new, watched=True))

    story = Story()
    source = replace(project_workload("Deployment", story.deployment()), labels={"relobs.dev/observe": "true"})
    edited = replace(project_workload("Deployment", story.edit(tag="green").deployment()), labels=source.labels)
    key = WEB._replace(name="server")
    server = replace(source, key=key, uid="server", generation=5, takes_over=WEB, template_source=WEB)

    put(None, server)
    put(None, source)
    put(source, edited)
    assert (cache.workload(key).template, cache.workload(key).generation) == (edited.template, 5 + edited.generation)
    assert [attempt.replaced for attempt in cache.attempts(key, None)][-2:] == [True, False]
    assert (cache.served_by(WEB), cache.is_automatic(edited)) == (key, False)
    put(server, None)
    assert (cache.served_by(WEB), cache.is_automatic(edited)) == (None, True)


def test_what_a_watch_skips_of_a_real_kubelets_pods_changes_no_projection():
    pods = json.loads((Path(__file__).parents[1] / "samples/kubelet-1.34.json").read_text())["pods"]
    assert [project_pod(as_watched(PODS, body)) for body in pods] == list(map(project_pod, pods))
    assert "tolerations" in pods[0]["spec"] and "tolerations" not in as_watched(PODS, pods[0])["spec"]
