"""A real container that starts to crash after its rollout, from the kubelet to its owner's pager."""

from release_observer.api.base import format_time
from release_observer.workloads.pods import project_pod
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
        assert status["blockers"][0]["lastFailure"] == {"exitCode": 3, "reason": "Error"}
        # The projection takes no time from a real kubelet's status for skew.
        (body,) = ns.pods("web", "green")
        entry = body["status"]["containerStatuses"][0]
        ends = [
            state["terminated"]["finishedAt"] for state in (entry["state"], entry["lastState"]) if "terminated" in state
        ]
        assert format_time(project_pod(body).last_crash.time) == max(ends)
        labels = {"namespace": ns.name, "alertname": "ReleaseRegressed", "name": "green"}
        pages = eventually(lambda: stack.delivered("firing", **labels), "the page")
        assert {page["receiver"] for page in pages} == {"billing-pager"}
        assert not stack.delivered("resolved", **labels)

        ns.relobs("rollback", "green", "--to", "blue", "--reason", "it crashes", "--yes", "--wait")

        eventually(lambda: stack.delivered("resolved", **labels), "the alert to resolve")
        assert ns.live("web")["spec"]["template"]["spec"]["containers"][0]["image"] == ns.image("blue")
        assert stable(ns.status("green"))["reason"] == "Regressed"
