"""Which records `relobs run` makes of an Argo Rollout. No controller runs, so nothing waits for a verdict."""

from release_observer.workloads.templates import template_digest
from tests.harness.commands import core
from tests.harness.deploy_tools import deploy, script
from tests.harness.rollouts import API_VERSION, rollout_definition


def test_a_rollout_is_the_member_whichever_object_holds_its_template(no_operator, cluster, ns, relobs, tmp_path):
    def rollout(name):
        reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
        return core("Rollout", f"{name}-canary", apiVersion=API_VERSION, spec={"workloadRef": reference})

    def lender(name, image):
        return ns.manifest(name=name, image=image, replicas=0)

    def members(*steps, code=0):
        """(name, generation, whether the template is the present one), after one `kubectl apply` for each step."""
        command = script(*(deploy("kubectl", tmp_path / str(n), bodies) for n, bodies in enumerate(steps)))
        done = relobs("run", "--no-wait", "-o", "json", "--", *command, code=code, env=cluster.env)
        specs = [ns.get_record(record["name"])["spec"] for record in done.json["records"]]
        assert {spec["target"]["kind"] for spec in specs} == {"Rollout"}
        present = {template_digest(body["spec"]["template"]) for body in ns.items("Deployment")}
        return sorted(
            (spec["target"]["name"], spec["intent"]["generation"], spec["intent"]["templateDigest"] in present)
            for spec in specs
        )

    own = ns.manifest(name="own") | {"apiVersion": API_VERSION, "kind": "Rollout"}
    with rollout_definition(cluster):
        both_orders = [rollout("a"), lender("a", "blue"), lender("b", "blue"), rollout("b")]
        for _ in ("created", "unchanged"):
            assert members(both_orders) == [("a-canary", 2, True), ("b-canary", 2, True)]
        assert members([lender("a", "green")]) == [("a-canary", 3, True)]
        assert members([lender("a", "green")]) == [("a-canary", 3, True)]
        there_and_back = members([lender("b", "green"), rollout("b")], [lender("b", "blue")], code=4)
        assert there_and_back == [("b-canary", 3, False)]
        assert [member[:2] for member in members([own])] == [("own", 1)]
