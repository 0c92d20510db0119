"""Selector sets over Rollouts, under the real Argo Rollouts controller."""

from tests.harness.gitops.progressive import BAD
from tests.harness.sets import PART_OF, create_set, wait_set


def test_a_selected_deployment_gives_its_place_to_the_rollout_that_refers_to_it(operator, ns, rollouts):
    reference = {"workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "template": None}
    source = ns.deployment("web", "blue", 0, metadata={"labels": PART_OF})
    rollouts.create(steps=[{"setWeight": 50}, {"analysis": rollouts.template()}], spec=reference)
    create_set(ns, "blue")
    assert [member["target"]["kind"] for member in wait_set(ns, "blue", "Succeeded")["members"]] == ["Rollout"]
    rollouts.analysis.result = BAD
    ns.set_image(source, "green")
    create_set(ns, "green")
    assert "error-rate" in wait_set(ns, "green", "Failed")["message"]
