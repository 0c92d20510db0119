"""Events and lists in the orders that a watch can deliver them."""

from itertools import count

import pytest

from release_observer.engine.cache import Cache
from release_observer.engine.informers import make_informers
from release_observer.workloads.objects import WorkloadKey
from tests.harness.namespace import merged
from tests.harness.story import Story

WEB = WorkloadKey("shop", "Deployment", "web")
_versions = count(10)


def versioned(body):
    return merged(body, {"metadata": {"resourceVersion": str(next(_versions))}})


def relist(informer, *bodies):
    informer.begin_list()
    informer.add_listed(bodies, next(_versions))
    informer.end_list()


@pytest.fixture
def cache():
    return Cache(lambda key: None, lambda key: None)


@pytest.fixture
def informers(cache):
    return {informer.resource.plural: informer for informer in make_informers(cache, None, pytest.fail)}


def test_a_list_sweeps_out_what_was_deleted_and_older_events_do_not_bring_it_back(cache, informers):
    relist(informers["deployments"], Story().deployment())
    late = versioned(Story().edit().deployment())
    relist(informers["deployments"])
    informers["deployments"].receive("MODIFIED", late)
    assert cache.subjects == {}


def test_a_predecessors_last_events_do_not_displace_its_successor(cache, informers):
    relist(informers["deployments"], Story().deployment())
    last, successor = versioned(Story().edit().deployment()), versioned(Story(uid="new").deployment())
    for kind, body in [("ADDED", successor), ("MODIFIED", last), ("DELETED", last)]:
        informers["deployments"].receive(kind, body)
        assert cache.workload(WEB).uid == "new"


@pytest.mark.parametrize("labels", [{"relobs.dev/observe": "true"}, {}])
def test_a_namespace_recreated_in_a_gap_has_its_own_labels(cache, informers, labels):
    def namespace(uid, labels):
        return {"metadata": {"name": "shop", "uid": uid, "labels": labels}}

    relist(informers["namespaces"], namespace("old", {"relobs.dev/observe": "false"}))
    relist(informers["namespaces"], namespace("new", labels))
    assert {name: settings.labels for name, settings in cache.namespaces.items()} == (
        {"shop": labels} if labels else {}
    )
