"""The automatic proof, with an injected clock."""

import pytest

from release_observer.diagnosis.readiness_losses import note_change
from release_observer.engine.confirmation import needs_live_read
from release_observer.engine.one_shot import judge_snapshot
from release_observer.evaluation.evaluate import evaluate
from release_observer.evaluation.verdict import Evidence
from release_observer.workloads.pods import project_pod
from release_observer.workloads.snapshot import Attempt
from release_observer.workloads.templates import template_digest
from tests.harness.scenes import Stage, at, condition, crashing, ended, running, stamp
from tests.harness.story import Observed, Story
from tests.invariants import conditions

SETTLING, SUCCEEDED = "Progressing/Settling", "Succeeded/RolledOut"
LIVENESS_FAILED = "Liveness probe failed: HTTP probe failed with statuscode: 500"


class Proof:
    """A StatefulSet whose rollout began at 0, and its record. Pods change as the engine's watch would show them."""

    def __init__(self, replicas=2, *, container=None, **spec):
        self.stage = Stage("StatefulSet", replicas, container=container or {})
        intent = {"generation": 2, "templateDigest": template_digest(self.stage.workload()["spec"]["template"])}
        target = {"kind": "StatefulSet", "uid": "uid-web"}
        self.record = Observed(stamp(0), {"target": target, "intent": intent, "proof": True, **spec})
        self.losses = self.gone = ()
        self.look(0)

    def set(self, index, container, time, **more):
        name = f"web-{index}"
        before = self.stage.pods.get(name)
        self.stage.pod(name, container, **{"ready_since": time, "metadata": {"resourceVersion": "9"}, **more})
        if before:
            self.losses = note_change(self.losses, project_pod(before), project_pod(self.stage.pods[name]), {})
        return self

    def ready(self, index, time, *, started=None, after=None, **more):
        return self.set(index, running(time if started is None else started, ready=True, after=after), time, **more)

    def evidence(self, time):
        pods = list(map(project_pod, self.stage.pods.values()))
        available = sum(pod.ready_since is not None for pod in pods)
        self.stage.status = {"replicas": len(pods), "updatedReplicas": len(pods), "availableReplicas": available}
        return Evidence(
            self.stage.snapshot(time),
            warnings=self.stage.warnings,
            readiness_losses=self.losses,
            evicted_pods=self.gone,
        )

    def look(self, time):
        return self.record.look(self.evidence(time), at(time))

    def succeeds_at(self, time):
        assert (self.look(time - 0.01), self.record.wake_at) == (SETTLING, at(time))
        assert self.record.record.status.deadline_time == at(time)
        assert self.look(time) == SUCCEEDED

    @property
    def active(self):
        return [blocker["kind"] for blocker in self.record.status.get("blockers", ()) if blocker["active"]]


def test_a_first_install_succeeds_ten_seconds_after_it_was_seen_ready_and_says_so():
    proof = Proof().ready(0, 5).ready(1, 5)
    assert proof.look(5.25) == SETTLING
    said = "revision 2 rolled out, and waits until 2026-03-01T12:00:15Z for Pod web-0 to have been ready for 10 s"
    assert proof.record.status["message"].startswith(said)
    assert conditions(proof.record.status)["RolloutComplete"] == "False"
    proof.succeeds_at(15.25)


@pytest.mark.parametrize(("last", "verdict"), [(15, SETTLING), (16, SUCCEEDED)])
def test_a_rolling_update_whose_first_pod_has_proved_itself_waits_no_longer(last, verdict):
    assert Proof().ready(0, 5).ready(1, last).look(last) == verdict


@pytest.mark.parametrize(("seconds", "ends"), [(0, 5), (3, 8)])
def test_a_settle_time_takes_the_place_of_the_proof(seconds, ends):
    proof = Proof(1).ready(0, 5)
    proof.look(5)
    proof.record.edit(settleSeconds=seconds)
    assert proof.look(ends) == SUCCEEDED


def test_a_workload_that_has_long_been_up_succeeds_at_the_first_look():
    probed = {"livenessProbe": {"initialDelaySeconds": 30}}
    proof = Proof(container=probed).ready(0, 5).ready(1, 700, after=ended(1, time=699, ran=690))
    proof.stage.warn("web-0", "Unhealthy", LIVENESS_FAILED, 899, first=20)
    evidence = proof.evidence(900)
    assert judge_snapshot(evidence.snapshot, evidence.warnings).status.phase == "Succeeded"


@pytest.mark.parametrize(("ran", "probation"), [(0, 10), (3, 10), (8, 16), (45, 90), (600, 120)])
def test_a_pod_that_crashed_must_stay_up_twice_as_long_as_it_did(ran, probation):
    proof = Proof(stallSeconds=9000).ready(0, 1).set(1, crashing(3, time=690, ran=ran), 690)
    proof.look(690)
    proof.ready(1, 700, after=ended(3, time=690, ran=ran))
    assert (proof.look(700), proof.active) == (SETTLING, ["CrashLoop"])
    assert f"web-1, which exited with code 3, to have stayed up for {probation} s" in proof.record.status["message"]
    proof.succeeds_at(701 + probation)
    assert proof.active == []


def test_the_longest_run_counts_and_not_the_last():
    proof = Proof(1).ready(0, 21, after=ended(1, time=20, ran=9))
    proof.look(21)
    proof.ready(0, 40, after=ended(1, time=23, ran=2)).succeeds_at(41 + 18)


def test_the_replacement_of_a_pod_that_exited_is_on_probation():
    proof = Proof().ready(0, 1).ready(1, 1)
    proof.look(1)
    exited = {"name": "app", "state": ended(3, time=9, ran=8)}
    proof.set(1, exited, 9, phase="Failed", metadata={"uid": "gone"})
    assert (proof.look(9), proof.active) == ("Progressing/RollingOut", ["CrashLoop"])
    proof.gone = [project_pod(proof.stage.pods["web-1"])]
    assert (proof.ready(1, 10, created=9).look(10), proof.active) == (SETTLING, ["CrashLoop"])
    assert "which replaces one that exited" in proof.record.status["message"]
    proof.succeeds_at(11 + 16)


def test_a_restart_that_never_showed_as_unready_counts():
    proof = Proof(1).ready(0, 5)
    proof.look(5)
    proof.ready(0, 5, started=13, after=ended(1, time=13, ran=8)).look(13)
    assert proof.active == ["CrashLoop"]
    proof.succeeds_at(14 + 16)


def test_losses_of_readiness_count_also_for_the_next_operator():
    proof = Proof().ready(0, 1).ready(1, 5)
    proof.look(5)
    proof.set(1, running(5), 11).look(11)
    proof.losses = ()
    assert (proof.ready(1, 13, started=5).look(13), proof.active) == (SETTLING, ["Probe"])
    assert "web-1, which lost readiness, to have stayed up for 12 s" in proof.record.status["message"]
    proof.succeeds_at(14 + 12)


def test_a_loss_of_readiness_that_nobody_saw_counts():
    proof = Proof().ready(0, 1).ready(1, 5)
    proof.look(5)
    proof.ready(1, 11, started=5).look(12)
    proof.succeeds_at(12 + 10)


@pytest.mark.parametrize(("containers_since", "verdict"), [(5, SUCCEEDED), (9, SETTLING)])
def test_an_unseen_loss_of_readiness_is_its_nodes_if_its_containers_stayed_ready(containers_since, verdict):
    proof = Proof().ready(0, 1).ready(1, 5)
    proof.look(5)
    back = [condition("Ready", True, 11), condition("ContainersReady", True, containers_since)]
    assert proof.ready(1, 11, started=5, conditions=back).look(12) == verdict


def test_a_pod_that_its_node_made_unready_is_not_on_probation():
    proof = Proof().ready(0, 1).ready(1, 5)
    proof.look(5)
    proof.set(1, running(5, ready=True), 6, conditions=[condition("Ready", False, 6)]).look(6)
    assert (proof.losses, proof.look(12)) == ((), SUCCEEDED)


def test_an_eviction_during_the_proof_delays_nothing_while_another_pod_serves():
    proof = Proof().ready(0, 5).ready(1, 5)
    proof.look(5)
    proof.set(1, running(8), 8, created=8).succeeds_at(15)


@pytest.mark.parametrize(("spec", "verdict"), [({"stallSeconds": 30}, "Stalled"), ({"timeoutSeconds": 30}, "TimedOut")])
def test_a_pod_that_keeps_failing_fails_with_its_cause_and_its_moments_of_readiness_lift_nothing(spec, verdict):
    proof, seen = Proof(1, **spec), []
    for time in range(1, 80, 10):
        seen.append(proof.ready(0, time, started=1).look(time + 1))
        seen.append(proof.set(0, running(1), time + 8).look(time + 8))
    phases = [each.partition("/")[0] for each in seen]
    assert set(phases[:6]) == {"Progressing"} and set(phases[7:]) == {verdict}
    proof.ready(0, 81, started=1).look(81)
    assert "blocked by Probe app" in proof.record.status["message"]
    assert proof.look(82 + 16) == SUCCEEDED


def test_a_short_stall_time_or_budget_does_not_cut_a_sound_proof_short():
    proof = Proof(1, stallSeconds=2, timeoutSeconds=3).ready(0, 1)
    proof.look(1)
    proof.succeeds_at(11)


@pytest.mark.parametrize(
    ("container", "ends"),
    [
        ({"livenessProbe": {"periodSeconds": 1}}, 30),
        ({"livenessProbe": {"initialDelaySeconds": 30}}, 2 + 1 + 30 + 10 + 1),
        ({"livenessProbe": {"initialDelaySeconds": 49}}, 2 + 1 + 60),
        ({"livenessProbe": {"initialDelaySeconds": 50}}, 30),
        ({"livenessProbe": {"periodSeconds": 15}, "startupProbe": {"periodSeconds": 5}}, 20 + 1 + 15 + 1),
    ],
)
def test_each_liveness_probe_must_have_run_unless_that_takes_over_a_minute(container, ends):
    proof = Proof(1, container=container).ready(0, 20, started=2)
    proof.look(20)
    proof.succeeds_at(ends)


@pytest.mark.parametrize(
    ("first", "last", "ends"),
    [(4, 4, 4 + 1 + 16), (0, 9, 9 + 1 + 16 + 30), (4, 50, 11 + 16 + 30)],
    ids=["once", "often enough to kill", "without end"],
)
def test_a_failed_liveness_probe_must_be_outlived(first, last, ends):
    proof = Proof(1, container={"livenessProbe": {"periodSeconds": 5}}).ready(0, 1)
    proof.look(1)
    proof.stage.warn("web-0", "Unhealthy", "Readiness probe failed: no", 55)
    proof.stage.warn("web-0", "Unhealthy", LIVENESS_FAILED, last, first=first)
    proof.look(last)
    assert "the liveness probe of container app in Pod web-0, which has failed" in proof.record.status["message"]
    proof.succeeds_at(ends)


def test_checks_begin_after_the_proof():
    proof = Proof(1, acceptance={"checks": [{"name": "smoke"}]}).ready(0, 1)
    assert [proof.look(time) for time in (1, 11, 12)] == [SETTLING, "Verifying/ChecksOpen", "Verifying/ChecksOpen"]


@pytest.mark.parametrize(
    ("first_ready", "seen", "verdict"),
    [(1, 20, SUCCEEDED), (15, 20, "Superseded/TemplateChanged"), (15, 40, "Superseded/TemplateChanged")],
    ids=["proved", "in its proof", "seen late"],
)
def test_a_replaced_release_succeeds_only_if_its_proof_was_over_at_completion(first_ready, seen, verdict):
    proof = Proof().ready(0, first_ready).ready(1, 20)
    attempts = [Attempt(2, proof.evidence(seen).snapshot, 2, reported_complete=True, replaced=True)]
    stage = proof.stage
    stage.generation, stage.revisions["next"] = 3, (3, 21)
    stage.spec["template"], stage.status["updateRevision"] = stage._template("next"), "web-next"
    assert proof.record.look(Evidence(stage.snapshot(60), attempts), at(60)) == verdict


@pytest.mark.parametrize(
    ("time", "live"),
    [(20, False), (35, True), (400, False)],
    ids=["at completion", "after a silence", "long up"],
)
def test_a_success_that_rests_on_nothing_having_happened_is_read_live(time, live):
    proof = Proof().ready(0, 1).ready(1, 20)
    record, evidence = proof.record.record, proof.evidence(time)
    status = evaluate(record, evidence, at(time)).status
    assert (status.phase, needs_live_read(record, status, evidence.snapshot)) == ("Succeeded", live)


def test_a_completion_that_may_be_an_earlier_attempts_starts_no_proof_without_a_live_read():
    story = Story(version=101).begin("green")
    record = story.pinned(proof=True)
    story.look(record, 0)
    view = story.finish().snapshot(1)
    status = evaluate(record.record, Evidence(view), at(1)).status
    assert status.reason == "Settling" and needs_live_read(record.record, status, view)
