"""What `apply` records of an Argo Rollout. No controller runs: the verdicts are tested elsewhere."""

import pytest

from release_observer.workloads.templates import template_digest
from tests.harness.commands import core
from tests.harness.rollouts import API_VERSION, rollout_definition


@pytest.fixture(scope="module", autouse=True)
def definition(cluster):
    with rollout_definition(cluster):
        yield


def pinned(ns, result):
    spec = ns.get_record(result.record["name"])["spec"]
    return (
        spec["target"]["kind"],
        spec["target"]["name"],
        spec["intent"]["generation"],
        spec["intent"]["templateDigest"],
    )


def test_a_borrowed_template_is_the_rollouts_release(no_operator, ns, relobs):
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    rollout = core("Rollout", "canary", apiVersion=API_VERSION, spec={"workloadRef": reference})
    inputs = [[rollout, ns.manifest(replicas=0)], [rollout, ns.manifest(image="green", replicas=0)]]

    for generation, bodies in enumerate([*inputs, ns.manifest(image="amber", replicas=0)], start=1):
        relobs.preflight(bodies)
        result = relobs.apply(bodies, "-o", "json")
        live = ns.get("Deployment", "web")
        assert live["metadata"]["generation"] == generation
        assert pinned(ns, result) == ("Rollout", "canary", 1 + generation, template_digest(live["spec"]["template"]))
    assert not [record for record in ns.records() if record["metadata"].get("annotations")]


def test_a_rollout_with_its_own_template_is_tried_and_recorded(no_operator, ns, relobs):
    for generation, image in enumerate(("blue", "green"), start=1):
        rollout = ns.manifest(image=image) | {"apiVersion": API_VERSION, "kind": "Rollout"}
        assert "Passed: object, record, pod, quota" in relobs.preflight(rollout).out
        assert pinned(ns, relobs.apply(rollout, "-o", "json"))[:3] == ("Rollout", "web", generation)
