"""Causes on real clusters: wrong clocks, granted time, newer Kubernetes, and whose fault a blocker is."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from release_observer.diagnosis.blockers import describe, from_refusal
from release_observer.diagnosis.faults import is_own_fault, will_not_clear
from release_observer.diagnosis.grace import grace_period
from release_observer.workloads.pods import project_pod
from release_observer.workloads.quantities import parse_quantity
from tests.harness.scenes import Stage, at, condition, crashing, ended, running, stamp, waiting

CREATING = waiting("ContainerCreating")
STARTUP = {"startupProbe": {"periodSeconds": 10, "failureThreshold": 90}, "readinessProbe": {"periodSeconds": 10}}
NO_NETWORK = "failed to setup network for sandbox"
BARELY = "The node was low on resource: memory. Threshold quantity: 100Mi, available: 96Mi. "
SHORTAGE = "The node was low on resource: memory. Threshold quantity: 100Mi, available: 50Mi. "


def written_at(seconds):
    return {"managedFields": [{"manager": "kubelet", "subresource": "status", "time": stamp(seconds)}]}


def on_skewed_node(stage, skew, taken_up=0):
    """A Pod that was scheduled at 0, and whose container has run, unready, since two seconds after its node saw it."""
    conditions = [condition("PodScheduled", True), condition("Ready", False, taken_up + skew)]
    times = {"startTime": stamp(taken_up + skew), "metadata": written_at(taken_up + 2)}
    return stage.pod("a", running(taken_up + 2 + skew), conditions=conditions, **times)


@pytest.mark.parametrize("skew", [0, -30, -86400, 300, 86400])
def test_a_probe_is_overdue_at_the_same_time_whatever_the_node_s_clock_says(skew):
    stage = on_skewed_node(Stage(container={"readinessProbe": {"periodSeconds": 10}}), skew)
    stage.warn("a", "Unhealthy", "Readiness probe failed: ", 3 + skew)
    assert (stage.look(31), stage.look(32)) == ([], ["Probe app"])


def test_a_kubelet_that_is_late_is_not_taken_for_a_fast_clock():
    pod = project_pod(on_skewed_node(Stage(), 0, taken_up=600).pods["a"])
    assert (pod.clock_skew, pod.trouble.containers[0].running_since) == (timedelta(), at(602))


@pytest.mark.parametrize("time", ["9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z", "0000-01-01T00:00:00Z"])
@pytest.mark.parametrize("metadata", [{}, written_at(5)])
@pytest.mark.parametrize("ready", [True, False])
def test_no_time_in_a_pod_s_status_overflows(time, metadata, ready):
    huge = {"periodSeconds": 2**31 - 1, "failureThreshold": 2**31 - 1, "initialDelaySeconds": 2**31 - 1}
    stage = Stage(spec={"minReadySeconds": 2**31 - 1}, container={"startupProbe": huge, "readinessProbe": huge})
    container = running(ready=ready) | {"state": {"running": {"startedAt": time}}}
    conditions = [condition(kind, ready) | {"lastTransitionTime": time} for kind in ("Ready", "PodScheduled")]
    stage.pod("a", container, conditions=conditions, startTime=time, metadata=metadata).pod("b", crashing())
    assert stage.look(10) == ["CrashLoop app"]
    assert (grace_period(stage.snapshot(10)) is None) == ready


def test_a_startup_probe_s_whole_window_is_granted():
    stage = Stage(container=STARTUP).pod("a", running(5)).warn("a", "Unhealthy", "Startup probe failed: ", 15)
    assert stage.look(904) == []
    granted = grace_period(stage.snapshot(660))
    assert granted.message == f"waits for Pod a to start, which its template allows until {stamp(905)}"
    assert stage.look(935) == ["Probe app"]


def test_the_window_ends_when_the_startup_probe_passes():
    stage = Stage(container=STARTUP).pod("a", running(5) | {"started": True}, metadata=written_at(20))
    stage.warn("a", "Unhealthy", "Readiness probe failed: ", 21)
    assert grace_period(stage.snapshot(21)).until == at(20)
    assert (stage.look(49), stage.look(50)) == ([], ["Probe app"])


def test_a_restarted_container_is_granted_nothing_more():
    assert grace_period(Stage(container=STARTUP).pod("a", running(910, after=ended(137))).snapshot(911)) is None


@pytest.mark.parametrize(
    ("stage", "waits"),
    [
        (lambda: Stage("StatefulSet"), True),
        (lambda: Stage("DaemonSet"), True),
        (lambda: Stage(spec={"strategy": {"type": "Recreate"}}, revisions={"old": (1, -1000)}), True),
        (lambda: Stage(), False),
    ],
)
def test_a_grace_period_is_granted_where_the_rollout_waits_for_the_pod(stage, waits):
    stage = stage().pod("web-0", of="old", metadata={"deletionTimestamp": stamp(1200)})
    assert stage.look(660) == []
    assert grace_period(stage.snapshot(660)) == ((at(1200), "web-0", "stop") if waits else None)


def test_a_recreate_that_has_gone_idle_says_that_any_edit_wakes_it():
    stage = Stage(spec={"strategy": {"type": "Recreate"}}, revisions={"old": (1, -1000)})
    stage.pod("left", {"name": "app", "state": ended(137)}, of="old", phase="Failed", reason="Evicted")
    assert (stage.look(9), stage.look(10)) == ([], ["ControllerIdle"])
    assert "the finished Pod left" in stage.first.message
    assert stage.first.hint.startswith("Any edit of the Deployment wakes the controller")
    stage.revisions["new"] = (2, 11)
    assert stage.look(11) == []


@pytest.mark.parametrize("reason", ["FailedCreatePodSandBox", "FailedMount"])
def test_a_pull_shows_that_the_network_and_the_volumes_work(reason):
    stage = Stage().pod("a", CREATING).warn("a", reason, NO_NETWORK)
    assert stage.look(2)
    assert stage.warn("a", "Pulling", 'Pulling image "app"', 9).look(9) == []
    assert stage.warn("a", reason, NO_NETWORK, 20).look(20)


def test_a_network_failure_that_is_no_longer_reported_is_over():
    stage = Stage().pod("a", CREATING).warn("a", "FailedCreatePodSandBox", NO_NETWORK, 40)
    assert (stage.look(399), stage.look(400)) == (["Sandbox"], ["Unknown ContainerCreating"])


def test_an_event_from_the_year_9999_is_only_recent():
    stage = Stage().pod("a", CREATING).warn("a", "FailedCreatePodSandBox", NO_NETWORK)
    stage.warnings = [replace(stage.warnings[0], last_time=datetime.max.replace(tzinfo=UTC))]
    assert stage.look(5) == ["Sandbox"]


def test_a_limit_of_the_whole_pod_is_the_one_to_raise():
    shared = {"resources": {"limits": {"memory": "1Gi"}}}
    stage = Stage().pod("a", crashing(137, reason="OOMKilled"), spec=shared)
    stage.look(2)
    assert stage.first.hint.startswith("Raise the Pod's memory limit")
    stage = Stage().pod("a", CREATING, spec=shared, phase="Failed", reason="Evicted", message=SHORTAGE)
    stage.look(2)
    assert stage.first.hint == "Relieve the node, or set requests and limits that cover what the Pod uses."


def swept(name):
    return waiting("RestartingAllContainers", after=ended(137, reason="RestartingAllContainers"), name=name)


@pytest.mark.parametrize(
    ("containers", "restarting", "message"),
    [
        ([swept("app"), swept("proxy")], False, "restart all the Pod's containers"),
        ([swept("app") | {"state": ended(42)}, swept("proxy")], False, "exited with code 42"),
        ([{"name": "app", "state": ended(42)}, {"name": "proxy", "state": ended(137)}], True, "exited with code 42"),
    ],
)
def test_restart_all_containers_blames_the_one_that_set_it_off(containers, restarting, message):
    rules = {"restartPolicyRules": [{"action": "RestartAllContainers"}]}
    spec = {"containers": [{"name": "app", **rules}, {"name": "proxy"}]}
    conditions = [condition("Ready", False), condition("AllContainersRestarting", restarting)]
    stage = Stage().pod("a", *containers, spec=spec, conditions=conditions)
    assert stage.look(2) == ["CrashLoop app"]
    assert message in stage.first.message


def test_a_container_that_was_lost_with_its_node_has_not_crashed():
    stage = Stage().pod("a", running(100, after=ended(255, reason="Unknown", time=90)), ready_since=95)
    assert stage.look(101) == []
    assert project_pod(stage.pods["a"]).last_crash is None


def test_a_mutating_policy_s_error_names_the_policy():
    denial = 'admission webhook "mpol.mutate.kyverno.svc-fail" denied the request: '
    errors = "Resource: shop/, Kind: Pod, Errors: [Policy add-labels: no such key: team Policy b: x]"
    assert describe(from_refusal(denial + errors, at(0))) == "AdmissionPolicy add-labels"


@pytest.mark.parametrize("kind", ["DaemonSet", "StatefulSet", "Deployment"])
def test_a_dead_node_s_hint_names_max_unreachable(kind):
    stage = Stage(kind, unready_nodes={"node-1": ""}).pod("a", running())
    assert stage.look(1) == ["NodeNotReady node-1"]
    assert "maxUnreachable" in stage.first.hint


@pytest.mark.parametrize(
    ("message", "own"),
    [
        (SHORTAGE, False),
        (SHORTAGE + "Container app was using 60Ki, request is 0, has larger consumption of memory. ", False),
        (BARELY + "Container app was using 300Mi, request is 0, has larger consumption of memory. ", False),
        (BARELY + "Container app was using 520Mi, request is 512Mi, has larger consumption of memory. ", False),
        (BARELY + "Container app was using 40Mi, request is 10Mi, has larger consumption of memory. ", False),
        (BARELY + "Pod a was using 3Gi, request is 1Gi, has larger consumption of memory. ", True),
        (SHORTAGE + "Container app was using 900Mi, request is 100Mi, has larger consumption of memory. ", True),
        (
            "The node was low on resource: memory. Container a was using 9Gi, request is 1Gi, has larger consumption",
            True,
        ),
        ('Usage of EmptyDir volume "tmp" exceeds the limit "1Gi". ', True),
        ("Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. ", True),
        ('Container app exceeded its local ephemeral storage limit "1Gi". ', True),
        ("Pod was rejected: The node had condition: [DiskPressure]. ", False),
        ("Container app was using NaN, request is 1e999999, has larger consumption of memory", False),
    ],
)
def test_an_eviction_is_the_release_s_fault_only_for_the_pod_s_own_use(message, own):
    stage = Stage().pod("a", CREATING, phase="Failed", reason="Evicted", message=message)
    pod = project_pod(stage.pods["a"])
    assert (pod.evicted_for_own_use, pod.disruption is None) == (own, own)
    stage.look(1)
    assert (is_own_fault(stage.first), will_not_clear(stage.first)) == (own, False)


def test_a_container_may_use_what_its_pod_has_requested():
    message = BARELY + "Container app was using 900Mi, request is 100Mi, has larger consumption of memory. "
    spec = {"resources": {"requests": {"memory": "1Gi"}}}
    stage = Stage().pod("a", CREATING, spec=spec, phase="Failed", reason="Evicted", message=message)
    stage.look(1)
    assert (project_pod(stage.pods["a"]).evicted_for_own_use, is_own_fault(stage.first)) == (False, False)


@pytest.mark.parametrize(
    ("end", "crashed"),
    [
        (ended(143, time=205, ran=200), False),
        (ended(0, time=230, ran=200), False),
        (ended(137, reason="OOMKilled", time=205, ran=200), True),
        (ended(1, time=205, ran=200), True),
        (ended(137, time=199, ran=190), True),
        (ended(137, time=230, ran=20), True),
    ],
    ids=["stopped", "stopped slowly", "too little memory", "crashed", "before it", "in its next run"],
)
def test_a_restart_for_a_resize_is_no_crash(end, crashed):
    writes = [{"subresource": "resize", "time": stamp(200)}, {"subresource": "status", "time": stamp(231)}]
    stage = Stage().pod("a", running(231, after=end), ready_since=205, metadata={"managedFields": writes})
    assert (
        stage.look(232) == ["CrashLoop app" if end["terminated"]["reason"] == "Error" else "OutOfMemory app"] * crashed
    )
    assert (project_pod(stage.pods["a"]).last_crash is not None) == crashed


def test_a_parallel_statefulset_that_leaves_a_broken_pod_is_told_to_delete_it():
    stage = Stage("StatefulSet", 2, spec={"podManagementPolicy": "Parallel"}).serving(2)
    stage.pod("web-0", crashing(), of="old", created=-900)
    assert (stage.look(9), stage.snapshot(9).changes_at) == ([], at(10))
    assert stage.look(10) == ["StalePod web-0"]
    # A controller that is at work on another Pod comes to this one in its turn.
    assert stage.pod("web-1", running(11), created=11).look(12) == []


def quota(needed, used, limit):
    return f"exceeded quota: q, requested: pods={needed}, used: pods={used}, limited: pods={limit}"


@pytest.mark.parametrize(
    ("prepare", "stays", "own"),
    [
        (lambda stage: stage.pod("a", crashing()), True, True),
        (lambda stage: stage.pod("a", waiting("ErrImagePull", 'pull "timeout:v1": not found')), True, True),
        (lambda stage: stage.pod("a", waiting("ErrImagePull", "dial tcp: i/o timeout")), False, False),
        (lambda stage: stage.pod("a", waiting("ErrImagePull", "429 Too Many Requests")), False, False),
        (lambda stage: stage.pod("a", running()), False, True),
        (lambda stage: stage.pod("a", crashing(137)).warn("a", "Unhealthy", "Liveness probe failed: "), True, True),
        (lambda stage: stage.pod("a", CREATING).warn("a", "FailedMount", 'secret "db" not found'), True, True),
        (lambda stage: stage.pod("a", CREATING).warn("a", "FailedAttachVolume", "Waiting for detach"), False, False),
        (lambda stage: stage.pod("a", conditions=[], containerStatuses=[]), False, False),
        (lambda stage: stage.serving(2).refuse(quota(1, 2, 2)), True, True),
        (lambda stage: stage.serving(1).refuse(quota(1, 9, 9)).pod("a", running(59)), False, False),
        (lambda stage: stage.refuse('failed calling webhook "w": timeout'), False, False),
        (lambda stage: stage.refuse('admission webhook "w" denied the request: no'), True, True),
    ],
)
def test_whether_a_blocker_needs_someone_and_whose_fault_it_is(prepare, stays, own):
    stage = prepare(Stage(wanted=2))
    assert len(stage.look(60)) == 1
    assert (will_not_clear(stage.first), is_own_fault(stage.first)) == (stays, own)


@pytest.mark.parametrize("text", ["NaN", "Infinity", "1e999999", "1ki", "", "much"])
def test_what_is_no_quantity_is_refused(text):
    with pytest.raises(ValueError, match=r"quantity|number|suffix"):
        parse_quantity(text)
