"""The example gates under the real Argo CD and Flux. Each result is read from the tool's own status."""

import pytest

from tests.harness.waiting import consistently, eventually

pytestmark = pytest.mark.parametrize("app", ["argocd", "kustomization", "helmrelease"], indirect=True)


def the_set(ns):
    return max(ns.items("ReleaseSet"), key=lambda body: body["metadata"]["creationTimestamp"], default=None)


def wait_for_set(ns, holds, what):
    return eventually(lambda: (found := the_set(ns)) and holds(found["status"]) and found, what)


def blue(app, **gate):
    assert app.release({"web": app.workload("blue"), "gate": app.gate(**gate)}).passed


def test_a_healthy_release_an_image_update_and_a_revert_each_pass_on_their_own_verdict(operator, ns, app):
    files = {"gate": app.gate(), "migrate": app.job("migrate", "blue")}
    for image in ("blue", "green", "blue"):
        assert app.release(files | {"web": app.workload(image)}).passed
        assert the_set(ns)["status"]["summary"]["ready"] == "2/2"
    records = ns.records(fields="spec.target.name=web")
    assert sorted(record["status"]["binding"]["revision"] for record in records) == [1, 2, 3]


def test_a_stuck_release_fails_and_its_retry_passes_once_it_is_mended(operator, ns, app):
    blue(app, stallSeconds=3)
    result = app.release({"web": app.workload("green-nopull")})
    assert not result.passed
    assert "ImagePull" in the_set(ns)["status"]["message"]
    assert ("ImagePull" if app.shows_messages else "ReleaseSet") in result.message

    ns.heal("green-nopull")
    ns.wait_rolled_out("web")
    app.sync()
    assert app.result().passed
    (green,) = (record for record in ns.records() if "green" in str(record["spec"]["intent"]))
    assert green["status"]["blockers"][0]["kind"] == "ImagePull"


def test_a_release_that_is_replaced_by_hand_fails(operator, ns, app):
    blue(app)
    app.push({"web": app.workload("green-unready")})
    eventually(lambda: any("green" in str(record["status"].get("binding")) for record in ns.records()), "green")
    ns.set_image("web", "amber")
    assert not app.result().passed
    assert the_set(ns)["status"]["phase"] == "Superseded"


def test_an_expired_pause_fails(operator, ns, app):
    blue(app, pause={"maxSeconds": 2})
    assert not app.release({"web": app.workload("green", spec={"paused": True})}).passed
    assert the_set(ns)["status"]["phase"] == "PauseExpired"


def test_a_failed_migration_fails_and_the_commit_that_prunes_it_passes(operator, ns, app):
    files = {"web": app.workload("blue"), "gate": app.gate(), "migrate": app.job("migrate-1", "v1-crash")}
    assert not app.release(files).passed
    wait_for_set(ns, lambda status: status.get("phase") == "Failed", "the set to fail")
    assert app.release({"migrate": app.job("migrate-2", "v2")}).passed


@pytest.mark.parametrize("change", ["restart", "drift"])
def test_a_restart_or_a_healed_drift_passes_at_the_next_sync(operator, ns, app, change):
    blue(app)
    ns.kubectl("rollout", "restart", "deployment/web") if change == "restart" else ns.set_image("web", "amber")
    ns.wait_rolled_out("web")
    app.sync()
    assert app.result().passed
    assert ns.live("web")["spec"]["template"]["spec"]["containers"][0]["image"] == ns.image("blue")


def test_nothing_passes_while_the_operator_is_down(operator, ns, app):
    blue(app)

    def unfinished():
        with pytest.raises(AssertionError):
            app.outcome()
        return True

    with operator.away():
        app.push({"web": app.workload("green")})
        wait_for_set(ns, lambda status: status == {"observedGeneration": -1}, "a new set")
        ns.wait_rolled_out("web")
        consistently(unfinished, "the sync to wait", seconds=6)
    assert app.result().passed
