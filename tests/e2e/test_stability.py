"""A real container that starts to crash after its rollout, from the kubelet to its owner's pager."""

from tests.harness import images
from tests.harness.monitoring import monitoring
from tests.harness.scenes import stable
from tests.harness.waiting import eventually

BILLING = "billing-release-on-call"
# It serves until the file appears, which outlives the container's restarts.
FRAGILE = "while [ ! -e /state/poison ]; do sleep 0.2; done; echo poisoned > /dev/termination-log; exit 3"


def test_a_crash_after_the_rollout_pages_its_owner_until_the_rollback(operator, ns):
    state = {
        "container": {"volumeMounts": [{"name": "state", "mountPath": "/state"}]},
        "pod": {"volumes": [{"name": "state", "emptyDir": {}}]},
    }
    ns.record("blue", ns.deployment(replicas=1, **state), owner=BILLING)
    ns.wait_phase("blue", "Succeeded")
    fragile = {"name": "app", "image": f"{images.REPOSITORY}:green", "command": ["sh", "-c", FRAGILE]}

    with monitoring(operator) as stack:
        ns.record("green", ns.patch("web", {"spec": {"template": {"spec": {"containers": [fragile]}}}}), owner=BILLING)
        ns.wait_phase("green", "Succeeded")
        (pod,) = ns.pods("web", "green")
        # The container can end before kubectl has its answer.
        ns.kubectl("exec", pod["metadata"]["name"], "--", "touch", "/state/poison", check=False)

        status = ns.wait_record("green", lambda status: stable(status)["status"] == "False")["status"]
        assert (status["phase"], status["summary"]["blocker"]) == ("Succeeded", "CrashLoop app")
        assert status["blockers"][0]["lastFailure"]["message"] == "poisoned"
        labels = {"namespace": ns.name, "alertname": "ReleaseRegressed", "name": "green"}
        pages = eventually(lambda: stack.delivered("firing", **labels), "the page")
        assert {page["receiver"] for page in pages} == {"billing-pager"}
        assert not stack.delivered("resolved", **labels)

        ns.relobs("rollback", "deployment/web", "--yes", "--wait")

        eventually(lambda: stack.delivered("resolved", **labels), "the alert to resolve")
        assert ns.live("web")["spec"]["template"]["spec"]["containers"][0]["image"] == ns.image("blue")
        assert stable(ns.status("green"))["reason"] == "Regressed"
