"""What the cluster does to a release's Pods is not held against the release, nor credited to it."""

from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import pytest

from release_observer.engine.confirmation import needs_live_read
from release_observer.evaluation.evaluate import evaluate
from release_observer.evaluation.progress.cohort import cohort_of, is_newcomer
from release_observer.evaluation.progress.deadlines import deadline_time
from release_observer.evaluation.verdict import Evidence
from release_observer.workloads.kinds import project_revision, project_workload, take_snapshot
from release_observer.workloads.objects import WorkloadKey
from release_observer.workloads.pods import project_pod
from release_observer.workloads.snapshot import Attempt
from tests.harness.scenes import Stage, at, condition, crashing, running, stamp, waiting
from tests.harness.story import Observed, Story
from tests.invariants import conditions

IMAGES = {"images": [{"container": "app", "image": "registry.example/app:new"}]}
SLOW_START = {"startupProbe": {"periodSeconds": 10, "failureThreshold": 90}}


@dataclass
class Fleet(Stage):
    """A StatefulSet or DaemonSet whose counters follow its Pods. Pod `web-N` runs on `node-N`."""

    kind: str = "DaemonSet"
    counters: dict = field(default_factory=dict)

    def put(self, index, *containers, gone_at=None, **more):
        metadata = {"deletionTimestamp": stamp(gone_at)} if gone_at is not None else None
        return self.pod(f"web-{index}", *containers, spec={"nodeName": f"node-{index}"}, metadata=metadata, **more)

    def healthy(self, count=2, **more):
        for index in range(count):
            self.put(index, **more)
        return self

    def record(self, created=0, intent=None, **spec):
        intent = intent or {**IMAGES, "generation": self.generation}
        return Observed(stamp(created), {"target": {"kind": self.kind, "uid": "uid-web"}, "intent": intent, **spec})

    def view(self, time):
        pods = list(map(project_pod, self.pods.values()))
        new = sum(pod.revision_label.endswith("new") for pod in pods)
        ready = sum(pod.active and pod.ready_since is not None for pod in pods)
        self.status = {
            **dict.fromkeys(("replicas", "currentNumberScheduled"), len(pods)),
            **dict.fromkeys(("updatedReplicas", "updatedNumberScheduled"), new),
            **dict.fromkeys(("availableReplicas", "numberAvailable"), ready),
            **self.counters,
        }
        revisions = [project_revision(self.revision(name, *facts)) for name, facts in self.revisions.items()]
        return take_snapshot(project_workload(self.kind, self.workload()), revisions, pods, at(time))

    def verdict(self, record, time, **evidence):
        return record.look(Evidence(self.view(time), unready_nodes=self.unready_nodes, **evidence), at(time))


@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet"])
@pytest.mark.parametrize(
    ("second_pod", "verdict"),
    [
        (lambda fleet: fleet.put(1, created=499), "Pending/AmbiguousIntent"),
        (lambda fleet: fleet.put(1, running(499), created=499), "Pending/AmbiguousIntent"),
        (lambda fleet: fleet.put(1, gone_at=520), "Pending/AmbiguousIntent"),
        (lambda fleet: fleet.put(1, ready_since=800), "Pending/AmbiguousIntent"),
        (lambda fleet: fleet.put(1, running(1), ready_since=499), "Pending/AmbiguousIntent"),
        (lambda fleet: fleet.put(1, crashing(time=499)), "Pending/AmbiguousIntent"),
        (lambda fleet: fleet.put(1, of="old"), "Progressing/RollingOut"),
        (lambda fleet: fleet.put(1, of="old", gone_at=520), "Progressing/RollingOut"),
        (lambda fleet: fleet.put(1, waiting("ErrImagePull")), "Progressing/RollingOut"),
        (lambda fleet: fleet.put(1, of="old").unready_nodes.update({"node-1": ""}), "Pending/AmbiguousIntent"),
    ],
)
def test_images_alone_bind_to_an_old_revision_only_on_proof_that_it_is_unfinished(kind, second_pod, verdict):
    fleet = Fleet(kind=kind).put(0)
    second_pod(fleet)
    assert fleet.verdict(fleet.record(500, IMAGES, maxUnreachable=1), 500) == verdict


def test_a_statefulset_says_that_its_last_pod_is_still_the_rollout():
    fleet = Fleet(kind="StatefulSet", counters={"currentRevision": "web-old"}).put(0).put(1, running(499), created=499)
    assert fleet.verdict(fleet.record(500, IMAGES), 500) == "Progressing/RollingOut"


@pytest.mark.parametrize(("number", "current"), [(3, "True"), (4, "False")])
def test_only_the_very_next_revision_can_be_an_upgrades_twin(number, current):
    fleet = Fleet().healthy()
    record = fleet.record()
    fleet.verdict(record, 1)
    twin, plain = fleet.revision("twin", number, 900), fleet.revision
    twin["data"] = plain("new", 2, 0)["data"]
    fleet.revisions["twin"], fleet.revision = (), lambda name, *facts: plain(name, *facts) if facts else twin
    fleet.verdict(record, 901)
    assert conditions(record.status)["Current"] == current


@pytest.mark.parametrize(
    ("container", "spec", "at_660", "at_916"),
    [
        (running(), {}, "Progressing", "Stalled"),
        (running(), {"stallSeconds": 300}, "Stalled", "Stalled"),
        (crashing(time=650), {}, "Stalled", "Stalled"),
    ],
)
def test_a_startup_probes_window_is_no_stall(container, spec, at_660, at_916):
    fleet = Fleet(replicas=1, container=SLOW_START).put(0, running())
    record = fleet.record(**spec)
    fleet.verdict(record, 0)
    assert record.status["deadlineTime"] == stamp(spec.get("stallSeconds", 915))
    assert fleet.put(0, container).verdict(record, 660).startswith(at_660)
    assert fleet.verdict(record, 916).startswith(at_916)


@pytest.mark.parametrize("of", ["old", "new"])
def test_a_pod_may_take_its_grace_period_to_stop(of):
    fleet = Fleet(kind="StatefulSet", replicas=1).put(0, of=of, gone_at=1200)
    record = fleet.record()
    fleet.verdict(record, 0)
    assert fleet.verdict(record, 659) == "Progressing/RollingOut"
    assert f"waits for Pod web-0 to stop, which its template allows until {stamp(1200)}" in record.status["message"]
    fleet.pods.clear()
    assert fleet.verdict(record, 660) == "Progressing/RollingOut"
    assert fleet.put(0, waiting("ContainerCreating"), created=661).verdict(record, 661) == "Progressing/RollingOut"
    assert record.status["deadlineTime"] == stamp(1261)


def test_an_evicted_pods_replacement_gets_its_own_time_but_lifts_no_stall():
    fleet = Fleet(replicas=1).put(0, waiting("ContainerCreating"))
    record = fleet.record(stallSeconds=4)
    fleet.verdict(record, 0)
    assert fleet.put(0, waiting("ContainerCreating"), created=3).verdict(record, 6) == "Progressing/RollingOut"
    assert fleet.verdict(record, 7) == "Stalled/NoProgress"
    assert fleet.put(0, waiting("ContainerCreating"), created=8).verdict(record, 8) == "Stalled/NoProgress"


@pytest.mark.parametrize(
    ("original", "newcomer", "verdict"),
    [
        ((), running(9), "Succeeded/RolledOut"),
        ((), crashing(time=9), "Progressing/RollingOut"),
        ((running(),), running(9, ready=True), "Progressing/RollingOut"),
    ],
)
def test_a_node_that_joined_counts_only_if_its_pod_fails(original, newcomer, verdict):
    fleet = Fleet().put(0).put(1, running())
    record = fleet.record()
    fleet.verdict(record, 1)
    fleet.replicas = 3
    assert fleet.put(1, *original).put(2, newcomer, created=8).verdict(record, 10) == verdict


@pytest.mark.parametrize(
    ("third_pod", "unready", "stale_counters"),
    [
        ({"of": "old", "gone_at": 30}, {"node-2": ""}, {"numberMisscheduled": 1, "updatedNumberScheduled": 1}),
        ({}, {"node-2": ""}, {"numberMisscheduled": 1, "updatedNumberScheduled": 2}),
        ({}, {}, {"updatedNumberScheduled": 1}),
    ],
    ids=["a dead node's old Pod", "a dead node's new Pod", "a deleted node's Pod"],
)
def test_a_node_that_is_between_pods_is_no_newcomer(third_pod, unready, stale_counters):
    fleet = Fleet(unready_nodes=unready, counters=stale_counters).put(0).put(2, running(), **third_pod)
    record = fleet.record()
    assert fleet.verdict(record, 1) == "Progressing/RollingOut"
    del fleet.pods["web-2"]
    fleet.counters = {}
    assert fleet.put(1, running(2), created=2).verdict(record, 2) == "Progressing/RollingOut"
    assert fleet.put(1, created=2).verdict(record, 3) == "Succeeded/RolledOut"


def test_a_node_that_joined_and_has_no_pod_yet_is_named_too():
    fleet = Fleet().put(0).put(1, running())
    record = fleet.record()
    fleet.verdict(record, 1)
    fleet.replicas = 3
    assert fleet.put(1).verdict(record, 2) == "Succeeded/RolledOut"
    assert "1 Pod still starting on nodes that joined" in record.status["message"]


@pytest.mark.parametrize("event", [lambda fleet: fleet.pods.clear(), lambda fleet: fleet.put(0, created=5)])
def test_a_place_that_an_eviction_empties_restarts_the_stall_clock_once(event):
    fleet = Fleet(replicas=1, counters={"numberAvailable": 0}).put(0)
    record = fleet.record(stallSeconds=6)
    fleet.verdict(record, 0)
    event(fleet)
    assert fleet.verdict(record, 7) == "Progressing/RollingOut"
    assert fleet.verdict(record, 13) == "Stalled/NoProgress"


@pytest.mark.parametrize(
    "event", [lambda fleet: None, lambda fleet: fleet.pods.pop("web-1"), lambda fleet: fleet.pods.clear()]
)
def test_a_scale_down_restarts_the_stall_clock_once(event):
    fleet = Fleet(kind="StatefulSet", counters={"availableReplicas": 0}).healthy()
    record = fleet.record(stallSeconds=6)
    fleet.verdict(record, 0)
    fleet.replicas = 1
    event(fleet)
    assert fleet.verdict(record, 7) == "Progressing/RollingOut"
    assert fleet.verdict(record, 13) == "Stalled/NoProgress"


@pytest.mark.parametrize(
    ("ordinal", "of", "verdict"),
    [(2, "new", "Succeeded/RolledOut"), (2, "old", "Succeeded/RolledOut"), (1, "new", "Progressing/RollingOut")],
)
def test_a_statefulset_does_not_wait_for_a_pod_that_was_scaled_away(ordinal, of, verdict):
    fleet = Fleet(kind="StatefulSet", unready_nodes={f"node-{ordinal}": ""}).healthy()
    assert fleet.put(ordinal, running(), of=of, gone_at=1).verdict(fleet.record(), 2) == verdict


@pytest.mark.parametrize(("second_pod", "at_61"), [(None, "Progressing/RollingOut"), (running(), "Stalled/NoProgress")])
@pytest.mark.parametrize("known", [{"watching_since": at(50)}, {"watching_since": at(0), "last_turnover": at(50)}])
def test_time_in_which_pods_may_have_come_and_gone_is_a_stall_only_if_a_pod_shows_it(second_pod, at_61, known):
    fleet = Fleet(kind="StatefulSet").put(0)
    record = (fleet.put(1, second_pod) if second_pod else fleet).record(stallSeconds=60)
    fleet.verdict(record, 0)
    assert fleet.verdict(record, 61, **known) == at_61
    assert fleet.verdict(record, 110, **known) == "Stalled/NoProgress"


@pytest.mark.parametrize("reason", ["NewReplicaSetAvailable", "ReplicaSetUpdated"])
@pytest.mark.parametrize(
    ("old_pods_left", "created", "ready", "binds"),
    [
        pytest.param(-2, -60, -50, True, id="the old Pods have just left"),
        pytest.param(-40, -40, -2, True, id="the rollout's last Pod started slowly"),
        pytest.param(-9, -8, -2, True, id="the rollout's last Pod has just started"),
        pytest.param(-40, -20, -2, True, id="a replacement was long waited for"),
        pytest.param(-40, -40, -30, False, id="the controller is late"),
        pytest.param(-40, -7, -2, False, id="the weather brought the last Pod"),
    ],
)
def test_a_deployments_report_alone_does_not_make_a_rollout_new(reason, old_pods_left, created, ready, binds):
    story = Story(progressing=(reason, "green", 1)).begin("green", -60).finish(ready)
    snapshot = story.snapshot(1)
    bodies = {body["metadata"]["uid"]: body for body in (story.deployment(), *story.replica_sets())}
    bodies["blue-uid"]["metadata"]["managedFields"] = [{"time": stamp(old_pods_left)}]
    live = replace(
        snapshot,
        pods=tuple(replace(pod, created=at(created)) for pod in snapshot.pods),
        bodies=bodies,
    )
    verdict = story.by_image("green").look(Evidence(live), at(1))
    assert verdict == ("Succeeded/RolledOut" if binds else "Pending/AmbiguousIntent")


def test_scaling_earns_no_time_for_a_pod_that_is_not_ready():
    fleet = Fleet(kind="StatefulSet").put(0, running()).put(1, running())
    record = fleet.record(stallSeconds=6)
    fleet.verdict(record, 0)
    fleet.replicas = 1
    del fleet.pods["web-1"]
    assert fleet.verdict(record, 7) == "Stalled/NoProgress"


@pytest.mark.parametrize("observed", [1, 54])
@pytest.mark.parametrize("intent", [IMAGES, {**IMAGES, "revision": 1}])
def test_the_status_of_a_deleted_namesake_neither_ends_nor_passes_a_statefulset(observed, intent):
    left_over = {"observedGeneration": observed, "updateRevision": "web-gone", "currentRevision": "web-gone"}
    fleet = Fleet(kind="StatefulSet", generation=1, revisions={"new": (1, 1)}, counters=left_over).healthy(created=1)
    record = fleet.record(intent=intent)
    assert fleet.verdict(record, 2).startswith("Progressing/")
    fleet.counters = {}
    assert fleet.verdict(record, 3) == "Succeeded/RolledOut"


def _node_dies(fleet, time):
    """Its Pod had just become ready. The node's own clock is five minutes fast."""
    fleet.put(0, running(300, ready=True), startTime=stamp(300))
    fleet.pods["web-0"]["metadata"]["managedFields"] = [{"subresource": "status", "time": stamp(time)}]
    fleet.pods["web-0"]["status"]["conditions"] = [condition("Ready", False, time)]
    fleet.unready_nodes["node-0"] = ""


def _replacement_finds_no_node(fleet, time, index=0):
    unschedulable = condition("PodScheduled", False, time, reason="Unschedulable", message="0/2 nodes are available")
    fleet.put(index, created=time, conditions=[unschedulable], containerStatuses=[])
    del fleet.pods[f"web-{index}"]["spec"]["nodeName"]


@pytest.mark.parametrize(
    ("weather", "blocker"), [(_node_dies, "NodeNotReady node-0"), (_replacement_finds_no_node, "Unschedulable")]
)
def test_weather_is_a_stall_only_once_it_has_itself_lasted_the_stall_time(weather, blocker):
    fleet = Fleet(kind="StatefulSet", replicas=1).put(0, running())
    record = fleet.record(stallSeconds=60)
    fleet.verdict(record, 0)
    weather(fleet, 59)
    assert fleet.verdict(record, 60) == "Progressing/RollingOut"
    assert (record.status["summary"]["blocker"], record.status["deadlineTime"]) == (blocker, stamp(119))
    assert fleet.verdict(record, 119) == "Stalled/NoProgress"


def test_evictions_elsewhere_do_not_put_off_the_stall_of_a_dead_node():
    fleet = Fleet(unready_nodes={"node-0": ""}).put(0, running(), of="old").put(1, running())
    record = fleet.record(stallSeconds=60)
    fleet.verdict(record, 0)
    assert fleet.put(1, running(59), created=59).verdict(record, 60) == "Stalled/NoProgress"


def test_weather_cuts_a_startup_probes_window_short_only_by_lasting():
    fleet = Fleet(container={"startupProbe": {"periodSeconds": 10, "failureThreshold": 300}})
    record = fleet.put(0, running()).put(1, running()).record()
    fleet.verdict(record, 0)
    _replacement_finds_no_node(fleet, 700, index=1)
    assert fleet.verdict(record, 700) == "Progressing/RollingOut"
    assert fleet.verdict(record, 1300) == "Stalled/NoProgress"


@pytest.mark.parametrize(("observed_later", "blocker"), [(1, "ControllerSilent"), (2, None)])
def test_a_controller_that_only_trails_an_autoscaler_is_not_silent(observed_later, blocker):
    fleet = Fleet(counters={"observedGeneration": 1}).put(0, running())
    record = fleet.record()
    fleet.verdict(record, 0)
    fleet.generation, fleet.counters = 3, {"observedGeneration": observed_later}
    fleet.verdict(record, 10)
    assert record.status["summary"].get("blocker") == blocker


@pytest.mark.parametrize(("ready", "verdict"), [(2, "Progressing/RollingOut"), (1, "Stalled/ProgressDeadlineExceeded")])
def test_a_lagging_controllers_report_is_no_stall_once_no_pod_is_waited_for(ready, verdict):
    story = Story().begin("green")
    record = story.pinned()
    story.look(record, 0)
    vars(story.sets["green"]).update(pods=2, ready=ready, ready_since=599)
    story.progressing = ("ProgressDeadlineExceeded", "green", 601)
    assert story.look(record, 601) == verdict


@pytest.mark.parametrize(("since", "verdict"), [(1, "Stalled/ProgressDeadlineExceeded"), (2, "Progressing/RollingOut")])
def test_a_report_is_no_stall_if_whole_seconds_show_that_the_wait_began_later(since, verdict):
    stage = Stage(replicas=1, spec={"progressDeadlineSeconds": 6})
    record = Observed(stamp(0), {"target": {"uid": "uid-web"}, "intent": {**IMAGES, "generation": 2}})
    record.look(Evidence(stage.pod("web", running()).snapshot(0)), at(0))
    stage.pod("web", conditions=[condition("Ready", False, since), condition("ContainersReady", True)])
    progressing = condition("Progressing", False, reason="ProgressDeadlineExceeded", lastUpdateTime=stamp(6))
    stage.status = {"conditions": [progressing | {"message": 'ReplicaSet "web-new" has timed out progressing.'}]}
    assert record.look(Evidence(stage.snapshot(6), unready_nodes={"node-1": ""}), at(6)) == verdict


@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet"])
@pytest.mark.parametrize(
    ("numbers", "verdict"), [((2, 3), "Succeeded/RolledOut"), ((3, 4), "Inconclusive/GenerationPassed")]
)
def test_scaling_unseen_hides_no_rollback_unless_a_number_is_vacant(kind, numbers, verdict):
    revisions = {"old": (1, -1000), "between": (numbers[0], 0), "new": (numbers[1], 0)}
    fleet = Fleet(kind=kind, revisions=revisions).healthy()
    record = fleet.record(5, {"generation": 2, "templateDigest": fleet.view(5).workload.template.digest})
    fleet.generation += 3
    assert fleet.verdict(record, 20) == verdict


@pytest.mark.parametrize("pods", [1, 2])
def test_a_lagging_controllers_report_is_no_stall_at_a_late_first_look(pods):
    story = Story().begin("green")
    record = story.pinned()
    vars(story.sets["blue"]).update(pods=1, ready=1)
    vars(story.sets["green"]).update(pods=pods, ready=pods, ready_since=599)
    story.progressing = ("ProgressDeadlineExceeded", "green", 601)
    assert story.look(record, 602) == "Progressing/RollingOut"
    assert story.look(record, 1207) == "Stalled/ProgressDeadlineExceeded"


@pytest.mark.parametrize(
    "eviction", [lambda fleet: fleet.pods.pop("web-1"), lambda fleet: fleet.put(1, running(9), created=9)]
)
def test_a_newcomers_ready_pod_does_not_stand_in_for_an_evicted_one(eviction):
    fleet = Fleet().put(0).put(1, running())
    record = fleet.record()
    fleet.verdict(record, 1)
    fleet.replicas = 3
    eviction(fleet.put(2, created=8))
    assert fleet.verdict(record, 10) == "Progressing/RollingOut"


def test_a_node_that_was_dead_and_is_back_does_not_stand_in_for_an_evicted_pod():
    fleet = Fleet(replicas=1, unready_nodes={"node-1": ""}, counters={"numberMisscheduled": 1})
    record = fleet.put(0, running()).put(1, running()).record()
    assert fleet.verdict(record, 1) == "Progressing/RollingOut"
    fleet.replicas, fleet.unready_nodes, fleet.counters = 2, {}, {}
    del fleet.put(1).pods["web-0"]
    assert fleet.verdict(record, 2) == "Progressing/RollingOut"


def test_a_newcomer_that_the_counters_lack_does_not_stand_in_for_an_evicted_pod():
    fleet = Fleet().put(0).put(1, running())
    record = fleet.record()
    fleet.verdict(record, 1)
    del fleet.put(2, running(2), created=2).pods["web-1"]
    fleet.counters = {"currentNumberScheduled": 1}
    assert fleet.verdict(record, 2) == "Progressing/RollingOut"


@pytest.mark.parametrize(
    ("desired", "misscheduled", "event", "verdict"),
    [
        (2, 0, lambda fleet: fleet.put(0, gone_at=30), "Progressing/RollingOut"),
        (2, 1, lambda fleet: fleet.put(0, gone_at=30), "Progressing/RollingOut"),
        (2, 1, lambda fleet: fleet.pods.pop("web-0"), "Progressing/RollingOut"),
        (2, 1, lambda fleet: fleet.put(0, gone_at=30).put(3, running(2), created=2), "Progressing/RollingOut"),
        (3, 0, lambda fleet: fleet.put(0, gone_at=30).put(3, running(2), created=2), "Progressing/RollingOut"),
        (2, 1, lambda fleet: fleet.put(0, running(), gone_at=30), "Succeeded/RolledOut"),
        (2, 1, lambda fleet: None, "Succeeded/RolledOut"),
    ],
)
def test_the_pod_of_a_node_that_is_not_counted_stands_in_for_no_evicted_one(desired, misscheduled, event, verdict):
    fleet = Fleet(replicas=3).healthy().put(2, running())
    record = fleet.record()
    fleet.verdict(record, 1)
    event(fleet.put(2))
    counted = dict.fromkeys(("desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled"), desired)
    fleet.counters = counted | {"numberAvailable": 2, "numberMisscheduled": misscheduled}
    assert fleet.verdict(record, 2) == verdict


@pytest.mark.parametrize("third_is_ready", [True, False])
def test_a_completion_beside_an_unready_pod_that_is_not_counted_is_read_again(third_is_ready):
    fleet = Fleet().put(0).put(1, running())
    record = fleet.record()
    fleet.verdict(record, 1)
    fleet.put(1).put(2, running(ready=third_is_ready))
    fleet.pods["web-1"]["metadata"]["resourceVersion"] = "9"
    fleet.counters = dict.fromkeys(("currentNumberScheduled", "updatedNumberScheduled", "numberAvailable"), 2)
    view = fleet.view(2)
    status = evaluate(record.record, Evidence(view), at(2)).status
    assert (status.phase, needs_live_read(record.record, status, view)) == ("Succeeded", not third_is_ready)


def test_a_pod_that_was_evicted_between_two_looks_restarts_the_stall_clock():
    fleet = Fleet().put(0, of="old")
    record = fleet.record(stallSeconds=6)
    fleet.verdict(record, 0)
    evicted = {"phase": "Failed", "reason": "Evicted", "message": "The node had condition: [DiskPressure]."}
    fleet.put(1, running(), created=3, ready_since=5, **evicted)
    assert fleet.verdict(record, 7) == "Progressing/RollingOut"
    assert fleet.verdict(record, 11) == "Stalled/NoProgress"


def test_a_node_that_takes_the_place_of_one_that_left_is_a_newcomer():
    fleet = Fleet().put(0).put(1, running())
    record = fleet.record()
    fleet.verdict(record, 1)
    del fleet.pods["web-1"]
    assert fleet.put(2, running(8), created=8).verdict(record, 10) == "Succeeded/RolledOut"


@pytest.mark.parametrize("size", [1, 50, 5000])
def test_no_node_of_a_cohort_of_any_size_is_taken_for_a_newcomer(size):
    names = [f"ip-10-0-{number}.internal" for number in range(size)]
    cohort = cohort_of(SimpleNamespace(time=at(0), workload=SimpleNamespace(desired=size)), names)
    assert not any(is_newcomer(SimpleNamespace(node=name), cohort) for name in names)


def test_an_evicted_pods_replacement_is_no_newcomer():
    fleet = Fleet().put(0).put(1, running())
    record = fleet.record()
    fleet.verdict(record, 1)
    assert fleet.put(1, running(8), created=8).verdict(record, 9) == "Progressing/RollingOut"


@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet"])
@pytest.mark.parametrize(
    ("dead", "spec", "verdict"),
    [
        ([3], {}, "Progressing/RollingOut"),
        ([3], {"maxUnreachable": 1}, "Succeeded/RolledOutExceptUnreachable"),
        ([3], {"maxUnreachable": "25%"}, "Succeeded/RolledOutExceptUnreachable"),
        ([3], {"maxUnreachable": "24%"}, "Progressing/RollingOut"),
        ([3], {"maxUnreachable": 1, "minAvailableReplicas": 4}, "Inconclusive/TooFewReplicas"),
        ([], {"maxUnreachable": 1}, "Progressing/RollingOut"),
        ([0, 1, 2, 3], {"maxUnreachable": "100%", "minAvailableReplicas": 0}, "Progressing/RollingOut"),
    ],
)
def test_success_leaves_out_only_what_the_record_allows(kind, dead, spec, verdict):
    fleet = Fleet(kind=kind, replicas=4, unready_nodes={f"node-{index}": "" for index in dead}).healthy(4)
    for index in dead or [3]:
        fleet.put(index, running(), of="old")
    assert fleet.verdict(fleet.record(**spec), 1) == verdict


def test_a_dead_node_that_is_no_longer_desired_does_not_stand_in_for_a_live_one():
    fleet = Fleet(replicas=3, unready_nodes={"node-3": ""}, counters={"numberMisscheduled": 1})
    record = fleet.healthy(2).put(3, running(), of="old").record(maxUnreachable=1)
    assert fleet.verdict(record, 1) == "Progressing/RollingOut"
    assert fleet.put(2).verdict(record, 2) == "Succeeded/RolledOutExceptUnreachable"


def _evicted(fleet, message):
    conditions = [condition("DisruptionTarget", True, 20, reason="TerminationByKubelet")]
    fleet.put(1, running(), phase="Failed", reason="Evicted", message=message, conditions=conditions)


@pytest.mark.parametrize(
    ("event", "settles"),
    [
        (lambda fleet: fleet.put(1, gone_at=50), True),
        (lambda fleet: fleet.put(1, running(29), created=29), True),
        (lambda fleet: fleet.put(1, created=19, ready_since=20), True),
        (lambda fleet: fleet.put(1, running(), ready_since=20).unready_nodes.update({"node-1": ""}), True),
        (lambda fleet: _evicted(fleet, "The node had condition: [DiskPressure]."), True),
        (
            lambda fleet: _evicted(
                fleet, "Pod ephemeral local storage usage exceeds the total limit of containers 1Mi."
            ),
            False,
        ),
        (lambda fleet: fleet.put(1, running(), ready_since=20), False),
        (lambda fleet: fleet.put(1, crashing(time=20), created=19), False),
        (lambda fleet: fleet.healthy(created=19), False),
    ],
)
def test_only_the_releases_own_faults_or_the_loss_of_every_pod_restart_the_settle_clock(event, settles):
    fleet = Fleet(kind="StatefulSet").healthy()
    record = fleet.record(settleSeconds=30)
    assert fleet.verdict(record, 1) == "Progressing/Settling"
    event(fleet)
    assert fleet.verdict(record, 31).startswith("Succeeded") == settles


@pytest.mark.parametrize(
    ("second_pod", "verdict"),
    [
        (lambda fleet: fleet.put(1, created=0, ready_since=699), "Progressing/RollingOut"),
        (lambda fleet: fleet.put(1, crashing(time=699), created=0), "Stalled/NoProgress"),
    ],
)
def test_counters_that_trail_a_pod_which_is_back_are_no_stall_late_in_a_settle_time(second_pod, verdict):
    fleet = Fleet().healthy()
    record = fleet.record(settleSeconds=1500)
    fleet.verdict(record, 1)
    second_pod(fleet)
    fleet.counters["numberAvailable"] = 1
    assert fleet.verdict(record, 700) == verdict


def test_losing_the_only_pod_late_in_a_settle_time_is_no_stall():
    fleet = Fleet(replicas=1).healthy(1)
    record = fleet.record(settleSeconds=1500)
    fleet.verdict(record, 1)
    fleet.pods.clear()
    assert fleet.verdict(record, 1000) == "Progressing/RollingOut"


@pytest.mark.parametrize(
    ("ready", "time", "verdict"),
    [
        (False, 29, "Progressing/OldPodsTerminating"),
        (False, 30, "Verifying/ChecksOpen"),
        (True, 31, "Progressing/OldPodsTerminating"),
    ],
)
def test_checks_wait_for_an_old_pod_only_while_it_can_serve(ready, time, verdict):
    fleet = Fleet(counters={"currentNumberScheduled": 2}).healthy().put(2, running(ready=ready), of="old", gone_at=30)
    assert fleet.verdict(fleet.record(acceptance={"checks": [{"name": "smoke"}]}), time) == verdict


@pytest.mark.parametrize(
    ("spec", "event", "deadline", "without_the_field"),
    [
        ({}, lambda story: None, 615, 1800),
        ({"timeoutSeconds": 100}, lambda story: None, 100, 100),
        ({"timeoutSeconds": 5}, lambda story: None, 615, None),
        ({"timeoutSeconds": 15, "settleSeconds": 335}, Story.finish, 345, 345),
        ({"timeoutSeconds": 5, "acceptance": {"checks": [{"name": "smoke"}]}}, Story.finish, 15, 15),
        ({"pause": {"maxSeconds": 7200}}, lambda story: story.edit(paused=True), 7210, 7210),
        ({"intent": {"generation": 9}}, lambda story: None, 1800, 1800),
        ({}, lambda story: story.edit(replicas=0), None, None),
        ({}, Story.finish, None, None),
    ],
)
def test_the_deadline_is_when_the_phase_changes(spec, event, deadline, without_the_field):
    story = Story().begin("green")
    record = story.pinned(**spec)
    event(story)
    before = story.look(record, 10)
    assert record.status.pop("deadlineTime", None) == (deadline and stamp(deadline))
    assert deadline_time(record.record) == (without_the_field and at(without_the_field))
    assert story.look(record, (deadline or 9999) - 1) == before
    assert deadline is None or story.look(record, deadline).partition("/")[0] != before.partition("/")[0]


def test_a_workload_without_pods_names_the_way_out():
    story = Story().begin("green").edit(replicas=0)
    record = story.pinned()
    story.look(record, 0)
    assert "relobs.dev/min-available" in record.status["message"]


@pytest.mark.parametrize("kind", ["Deployment", "Rollout"])
def test_a_workload_that_another_serves_for_never_succeeds(kind):
    story = Story().begin("green").finish()
    record, served_by = story.pinned(), WorkloadKey("shop", kind, "other")
    assert story.look(record, 9999, served_by=served_by) == "Inconclusive/ProgressiveDelivery"
    assert f"observe {kind.lower()}/other" in record.status["message"]
    seen = [Attempt(2, story.snapshot(10000), 2, reported_complete=True, replaced=True)]
    assert story.begin("amber").look(record, 10001, served_by=served_by, attempts=seen) == "Superseded/TemplateChanged"
