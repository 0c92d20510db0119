"""What a Pod counts for, and whether a rollout fits a quota."""

from decimal import Decimal

import pytest

from release_observer.diagnosis.quota.headroom import Demand, Quota
from release_observer.diagnosis.quota.usage import is_in_scope, pod_usage, with_defaults


def container(cpu, **more):
    return {"resources": {"requests": {"cpu": str(cpu)}}, **more}


def pod(cpu, **more):
    return {"containers": [container(cpu)], **more}


def quota(hard, used, **spec):
    return Quota(
        {"metadata": {"name": "q"}, "spec": {"hard": {"cpu": hard}, **spec}, "status": {"used": {"cpu": used}}}
    )


@pytest.mark.parametrize(
    ("spec", "cpu"),
    [
        ({"containers": [container(1), container("500m")]}, "1.5"),
        (pod(1, initContainers=[container(3), container(2)]), 3),
        (pod(1, initContainers=[container(2, restartPolicy="Always")]), 3),
        (pod(1, initContainers=[container(1, restartPolicy="Always"), container(4)]), 5),
        (pod(1, overhead={"cpu": "250m"}), "1.25"),
        (pod(1, resources={"requests": {"cpu": "6"}}), 6),
    ],
)
def test_a_pods_usage(spec, cpu):
    assert pod_usage(spec) == {"pods": 1, "count/pods": 1, "cpu": Decimal(cpu), "requests.cpu": Decimal(cpu)}


def test_a_stated_limit_becomes_the_request_before_a_limit_range_applies():
    defaults = {
        "type": "Container",
        "default": {"cpu": "9", "memory": "2"},
        "defaultRequest": {"cpu": "8", "memory": "1"},
    }
    spec = with_defaults({"containers": [{"resources": {"limits": {"cpu": "3"}}}]}, [{"spec": {"limits": [defaults]}}])
    assert spec["containers"][0]["resources"] == {
        "limits": {"cpu": "3", "memory": "2"},
        "requests": {"cpu": "3", "memory": "1"},
    }


def priority(operator):
    return {
        "scopeSelector": {
            "matchExpressions": [{"scopeName": "PriorityClass", "operator": operator, "values": ["high"]}]
        }
    }


@pytest.mark.parametrize(
    ("scope", "spec", "counts"),
    [
        ({"scopes": ["BestEffort"]}, pod(1), False),
        ({"scopes": ["BestEffort"]}, pod(0), True),
        ({"scopes": ["NotBestEffort", "NotTerminating"]}, pod(1), True),
        ({"scopes": ["Terminating"]}, pod(1), False),
        ({"scopes": ["VolumeAttributesClass"]}, pod(1), False),
        (
            {"scopes": ["CrossNamespacePodAffinity"]},
            pod(1, affinity={"podAffinity": {"a": [{"namespaces": ["x"]}]}}),
            True,
        ),
        (priority("In"), pod(1, priorityClassName="high"), True),
        (priority("In"), pod(1), False),
        (priority("NotIn"), pod(1), True),
    ],
)
def test_scopes(scope, spec, counts):
    assert is_in_scope({"spec": scope}, spec) is counts


SURGING = {"max_surge": 1, "max_unavailable": 0}


@pytest.mark.parametrize(
    ("hard", "old", "new", "demand", "level", "text"),
    [
        (100, 10, 10, SURGING, None, ""),
        (40, 10, 10, SURGING, None, ""),
        (39, 10, 10, SURGING, "Refused", "even one Pod needs 10 more"),
        (39, 10, 10, {"max_surge": 1}, "Warning", "a surge of 1 needs 10 more"),
        (40, 10, 10, {"max_surge": 3, "max_unavailable": 0}, "Warning", "a surge of 3 needs 30 more"),
        (30, 10, 10, {}, "Warning", "nearly full, at 30 of 30"),
        (59, 10, 20, {}, "Refused", "the finished rollout needs 30 more, and 30 of 59 is used"),
        # The last new Pod has to start beside the last old one.
        (69, 10, 20, SURGING, "Refused", "even one Pod needs 40 more"),
        (70, 10, 20, SURGING, None, ""),
        # Smaller Pods fit in the end, but the first has to start beside all the old ones.
        (30, 10, 1, SURGING, "Refused", "even one Pod needs 1 more"),
        (30, 10, 10, SURGING | {"desired": 2}, None, ""),
        (30, 10, 10, SURGING | {"desired": 0}, None, ""),
        (30, 10, 10, SURGING | {"replaces_pods": False}, "Warning", "nearly full"),
        (35, 10, 10, {"replaces_pods": False, "desired": 4}, "Refused", "needs 10 more"),
        # A quota that was lowered below what runs lets no deleted Pod come back.
        (20, 10, 10, {}, "Refused", "30 of 20 is used"),
        (20, 10, 10, {"replaces_pods": False}, "Warning", "at 30 of 20"),
    ],
)
def test_three_pods_are_replaced(hard, old, new, demand, level, text):
    notes = quota(hard, 3 * old).admit(Demand(**{"pod": pod(new), "desired": 3, "present": [pod(old)] * 3, **demand}))
    assert [(note.level, text in note.gate.message) for note in notes] == ([(level, True)] if level else [])


def test_workloads_of_one_input_share_the_room():
    shared, demand = quota(10, 0), Demand(pod=pod(3), desired=2)
    assert (shared.admit(demand), shared.admit(demand)[0].level) == ([], "Refused")


def test_a_quota_for_other_pods_is_ignored():
    assert quota(1, 1, scopes=["Terminating"]).admit(Demand(pod=pod(3), desired=2)) == []
