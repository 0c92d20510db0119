"""The condition Stable, with an injected clock. The release succeeds at 100, and is watched until 400."""

import pytest

from release_observer.diagnosis.health import outage
from release_observer.diagnosis.readiness_losses import ReadinessLoss
from release_observer.evaluation.after.stability import needs_watching
from release_observer.evaluation.verdict import Evidence
from release_observer.workloads.pods import project_pod
from release_observer.workloads.snapshot import Attempt
from release_observer.workloads.templates import template_digest
from tests.harness.scenes import Stage, at, condition, crashing, ended, running, stable, stamp, waiting
from tests.harness.story import Observed

HOG = 'Container app exceeded its local ephemeral storage limit "1Gi". '


class Watch:
    """A StatefulSet that has rolled out, and its record."""

    def __init__(self, replicas=3, *, prepare=None, evidence=None, **spec):
        self.stage = stage = Stage("StatefulSet", replicas)
        intent = {"generation": 2, "templateDigest": template_digest(stage.workload()["spec"]["template"])}
        target = {"kind": "StatefulSet", "uid": "uid-web"}
        self.record = Observed(stamp(0), {"target": target, "intent": intent, "watchSeconds": 300, **spec})
        if prepare:
            prepare(stage)
        self.look(1, **(evidence or {}))
        stage.pods.clear()
        stage.status = dict.fromkeys(("replicas", "updatedReplicas", "availableReplicas"), replicas)
        self.heal(*range(replicas), time=90)
        self.look(100)
        assert self.record.status["phase"] == "Succeeded"

    def look(self, time, **evidence):
        """The reason of Stable."""
        self.record.look(Evidence(self.stage.snapshot(time), **evidence), at(time))
        return stable(self.record.status).get("reason")

    def heal(self, *pods, time, after=None, restarts=0):
        self.set(pods, running(time, ready=True, after=after) | {"restartCount": restarts}, time)

    def crash(self, *pods, time, **how):
        self.set(pods, crashing(time=time, **how), time)

    def set(self, pods, container, time, **more):
        for index in pods:
            self.stage.pod(f"web-{index}", container, **{"created": 80, "ready_since": time, **more})

    def replace(self):
        self.stage.generation += 1
        self.stage.revisions["next"] = (3, 500)
        self.stage.spec["template"] = self.stage._template("next")
        self.stage.status["updateRevision"] = "web-next"

    @property
    def active(self):
        return [blocker["kind"] for blocker in self.record.status.get("blockers", ()) if blocker["active"]]


def test_a_quiet_release_holds_and_nothing_is_written_on_the_way():
    watch = Watch()
    before = watch.record.status
    assert (watch.look(399), watch.record.status, watch.record.wake_at) == ("Watching", before, at(400))
    assert (watch.look(400), watch.record.wake_at) == ("Held", None)
    watch.crash(0, 1, 2, time=401)
    assert watch.look(500) == "Held"
    assert not needs_watching(watch.record.record.status)


def test_the_watch_can_be_turned_off_and_an_older_record_gets_none():
    assert Watch(watchSeconds=0).look(400) is None
    watch = Watch()
    status = watch.record.status
    status["conditions"] = [entry for entry in status["conditions"] if entry["type"] != "Stable"]
    del status["stability"]
    watch.crash(0, 1, 2, time=110)
    assert (watch.look(200), watch.record.status) == (None, status)


@pytest.mark.parametrize(
    ("replicas", "pods", "container", "due", "kind"),
    [
        (3, 3, crashing(time=200), 208, "CrashLoop"),
        (3, 1, crashing(time=200), 224, "CrashLoop"),
        (20, 1, crashing(time=200), 360, "CrashLoop"),
        (1, 1, crashing(137, reason="OOMKilled", time=200), 208, "OutOfMemory"),
        (2, 2, running(90), 220, "Probe"),
        (2, 1, running(90), 240, "Probe"),
    ],
)
def test_the_wider_a_fault_the_sooner_it_is_a_regression(replicas, pods, container, due, kind):
    watch = Watch(replicas)
    watch.set(range(pods), container, 200)
    before = watch.record.status
    assert (watch.look(due - 1), watch.record.status, watch.record.wake_at) == ("Watching", before, at(due))
    assert (watch.look(due), watch.active) == ("Regressed", [kind])
    assert watch.record.status["phase"] == "Succeeded"


def test_a_regression_stays_while_its_blocker_comes_and_goes():
    watch = Watch()
    watch.crash(0, 1, 2, time=200)
    watch.look(210)
    watch.heal(0, 1, 2, time=220, after=ended(1, time=200), restarts=1)
    assert (watch.look(249), watch.active) == ("Regressed", ["CrashLoop"])
    assert (watch.look(250), watch.active) == ("Regressed", [])
    watch.crash(0, time=900)
    assert (watch.look(900), watch.active) == ("Regressed", ["CrashLoop"])


@pytest.mark.parametrize(("second", "due"), [(132, 137), (390, 395), (440, None)])
def test_losses_of_readiness_add_up_for_five_minutes(second, due):
    watch = Watch(1, watchSeconds=900)
    first = [ReadinessLoss("web-0-of-new", at(90), at(115), at(130))]
    watch.set([0], running(90), second)
    assert watch.look(second, readiness_losses=first) == "Watching"
    assert watch.record.wake_at == at(due or second + 20)
    if due:
        assert (watch.look(due, readiness_losses=first), watch.active) == ("Regressed", ["Probe"])
        both = [*first, ReadinessLoss("web-0-of-new", at(130), at(second), at(due + 5))]
        watch.set([0], running(90, ready=True), due + 5)
        assert (watch.look(due + 34, readiness_losses=both), watch.active) == ("Regressed", ["Probe"])
        assert (watch.look(due + 35, readiness_losses=both), watch.active) == ("Regressed", [])


def test_restarts_add_up_even_if_each_is_short():
    watch = Watch()
    watch.heal(0, 1, 2, time=150, after=ended(1, time=150), restarts=1)
    assert watch.look(160) == "Watching"
    watch.set([2], crashing(time=200) | {"restartCount": 2}, 200)
    assert watch.look(200) == "Regressed"


@pytest.mark.parametrize(
    ("container", "more", "evidence"),
    [
        (running(90, ready=True), {"conditions": [condition("Ready", False, 200)]}, {}),
        (running(90), {}, {"unready_nodes": {"node-1": ""}}),
        (crashing(143, time=200), {"metadata": {"deletionTimestamp": stamp(900)}}, {}),
        (running(90), {"conditions": [condition("Ready", False, 200), condition("DisruptionTarget", True)]}, {}),
        (crashing(137), {"phase": "Failed", "reason": "Evicted", "message": "The node was low on resource"}, {}),
        (running(205, after=ended(255, reason="Unknown", time=200)), {}, {}),
        (running(205), {"created": 200}, {}),
        (waiting("ErrImagePull", "dial tcp: timeout"), {"created": 200}, {}),
        (waiting("ContainerCreating"), {"created": 200, "spec": {"nodeName": None}}, {}),
    ],
    ids=["silent node", "dead node", "deleted", "preempted", "node pressure", "reboot", "slow", "registry", "no room"],
)
def test_weather_is_not_the_release(container, more, evidence):
    watch = Watch()
    watch.set(range(3), container, 200, **more)
    assert (watch.look(399, **evidence), watch.look(400, **evidence), watch.active) == ("Watching", "Held", [])


def test_an_eviction_for_its_own_use_counts_although_the_pod_is_gone():
    watch = Watch()
    watch.set([0], crashing(137), 200, phase="Failed", reason="Evicted", message=HOG)
    evicted = [project_pod(watch.stage.pods["web-0"])]
    watch.heal(0, time=201)
    assert (watch.look(201, evicted_pods=evicted), watch.active) == ("Regressed", ["Evicted"])
    assert (watch.look(500, evicted_pods=evicted), watch.active) == ("Regressed", [])


def test_a_pod_that_its_kubelet_is_slow_to_evict_is_not_at_fault():
    watch = Watch(1)
    watch.set([0], running(90), 200)
    watch.stage.warn("web-0", "Evicted", "The node was low on resource: memory. ", 195)
    assert watch.look(260, warnings=watch.stage.warnings) == "Watching"
    assert outage(watch.stage.snapshot(260), {}, watch.stage.warnings) is None
    assert watch.look(260) == "Regressed"


@pytest.mark.parametrize(("code", "phase"), [(3, "Failed"), (0, "Succeeded")])
def test_pods_that_exit_and_are_replaced_count_as_restarts(code, phase):
    watch, gone = Watch(1), []
    for time in (120, 130, 140):
        assert watch.look(time - 1, evicted_pods=gone) == "Watching"
        exited = {"name": "app", "state": ended(code, time=time, ran=9)}
        watch.set([0], exited, time, phase=phase, metadata={"uid": str(time)})
        gone.append(project_pod(watch.stage.pods["web-0"]))
        watch.set([0], running(time, ready=True), time, created=time)
    assert (watch.look(141, evicted_pods=gone), watch.active) == ("Regressed", ["CrashLoop"])
    assert watch.record.status["blockers"][0]["message"] == f"container app exited with code {code}"
    assert (watch.look(170, evicted_pods=gone), watch.active) == ("Regressed", [])


def test_a_fault_that_is_under_way_at_the_end_is_seen_out():
    for healed, expected in ((False, "Regressed"), (True, "Held")):
        watch = Watch()
        watch.crash(0, time=395)
        assert watch.look(400) == "Watching"
        if healed:
            watch.heal(0, time=405, after=ended(1, time=395), restarts=1)
        assert watch.look(419) == expected


def test_without_replicas_the_window_starts_with_the_first_pod_which_must_work():
    watch = Watch(0, minAvailableReplicas=0)
    assert (watch.look(5000), watch.record.wake_at) == ("Watching", None)
    watch.stage.replicas = 1
    watch.set([0], waiting("ErrImagePull", "not found"), 6000, created=6000)
    assert watch.look(6001) == "Watching"
    assert watch.record.status["stability"]["endTime"] == stamp(6300)
    assert (watch.look(6020), watch.active) == ("Regressed", ["ImagePull"])


@pytest.mark.parametrize(
    ("back", "change", "expected"),
    [
        (300, lambda watch: None, "Held"),
        (300, lambda watch: watch.heal(0, 1, 2, time=250), "NotWatched"),
        (300, lambda watch: watch.heal(0, time=250, after=ended(1, time=200), restarts=2), "NotWatched"),
        (450, lambda watch: None, "NotWatched"),
        (450, lambda watch: watch.crash(0, 1, 2, time=200), "Regressed"),
        (450, lambda watch: watch.crash(0, 1, time=420), "NotWatched"),
    ],
)
def test_after_an_absence_only_the_pods_own_history_counts(back, change, expected):
    watch = Watch()
    change(watch)
    assert watch.look(450, watching_since=at(back)) == expected


def test_the_next_release_ends_the_watch():
    watch = Watch()
    watch.replace()
    assert watch.look(200) == "Replaced"
    assert "downWhenReplaced" not in watch.record.status["stability"]


@pytest.mark.parametrize("pods_gone", [False, True])
def test_a_release_that_is_down_when_it_is_replaced_says_so_long_after_its_window(pods_gone):
    watch = Watch()
    watch.look(400)
    watch.crash(0, 1, time=9000)
    last = watch.stage.snapshot(9010)
    watch.replace()
    if pods_gone:
        watch.stage.pods.clear()
    attempts = [Attempt(2, last, 2, replaced=True, last_snapshot=last)] * pods_gone
    assert (watch.look(9011, attempts=attempts), watch.active) == ("Held", [])
    assert watch.record.status["stability"]["downWhenReplaced"] is True
    assert watch.record.status["blockers"][0]["kind"] == "CrashLoop"


def test_a_failure_that_the_previous_release_had_is_not_blamed_but_another_is():
    watch = Watch(prepare=lambda stage: [stage.pod(f"web-{index}", crashing(), of="old") for index in range(3)])
    watch.crash(0, 1, 2, time=200)
    assert (watch.look(210), watch.active) == ("FailingBefore", ["CrashLoop"])
    watch.crash(0, 1, 2, time=220, code=137, reason="OOMKilled")
    assert watch.look(230) == "Regressed"


def test_the_previous_release_s_record_shows_how_it_failed():
    earlier = Watch()
    earlier.crash(0, time=200)
    earlier.look(230)
    earlier.record.status["binding"] |= {"generation": 1, "templateDigest": "sha256:" + "0" * 64}
    watch = Watch(evidence={"other_records": [earlier.record.record]})
    watch.crash(0, 1, 2, time=200)
    assert watch.look(210) == "FailingBefore"


def test_down_means_half_the_pods_failing_or_none_available():
    watch = Watch()
    watch.crash(0, time=200)
    assert outage(watch.stage.snapshot(201)) is None
    watch.crash(1, time=205)
    down = outage(watch.stage.snapshot(206))
    assert (down.since, down.message, down.own_fault) == (at(200), "2 of 3 Pods are failing (CrashLoop app)", True)
    watch.set(range(3), running(90, ready=True), 300, conditions=[condition("Ready", False, 300)])
    down = outage(watch.stage.snapshot(301), {"node-1": ""})
    assert (down.message, down.own_fault) == ("no Pod is available (NodeNotReady node-1)", False)
