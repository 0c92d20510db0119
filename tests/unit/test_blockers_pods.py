"""Blockers from Pods, their Events and their nodes."""

import json
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from release_observer.api.phases import BlockerKind
from release_observer.api.status import MAX_BLOCKERS
from release_observer.diagnosis.blockers import deactivate, describe, diagnose
from release_observer.diagnosis.observations import Observations
from release_observer.workloads.kinds import project_revision, project_workload, take_snapshot
from release_observer.workloads.objects import project_warning
from release_observer.workloads.pods import project_pod
from tests.harness.scenes import Stage, at, condition, crashing, ended, running, stamp, waiting

ROOT = Path(__file__).parents[2]
PULL_ERROR = 'failed to pull and unpack image "registry.example/app:new": not found'
MOUNT = 'MountVolume.SetUp failed for volume "config" : secret "db" not found'
REFUSED = 'Readiness probe failed: Get "http://10.0.0.7:80/": dial tcp 10.0.0.7:80: connect: connection refused'
CREATING = waiting("ContainerCreating")


def diagnose_sample(name):
    samples = json.loads((ROOT / "tests/samples/kubelet-1.34.json").read_text())
    body = next(pod for pod in samples["pods"] if pod["metadata"]["name"].startswith(f"{name}-"))
    stage, pod = Stage(), replace(project_pod(body), owner_uid="uid-web-new")
    workload, revision = project_workload("Deployment", stage.workload()), project_revision(stage.revision("new", 1, 0))
    snapshot = take_snapshot(workload, [revision], [pod], pod.created + timedelta(seconds=45))
    warnings = [project_warning(event) for event in samples["events"] if event["type"] == "Warning"]
    return diagnose(Observations(snapshot, pod.created, None, warnings, {}), ())[0]


@pytest.mark.parametrize(
    ("sample", "expected", "message", "hint"),
    [
        ("badname", "ImagePull app", "must be lowercase", "malformed"),
        ("nopull", "ImagePull app", "connection refused", "cannot reach the registry"),
        ("config", "ContainerConfig gone", 'secret "gone" not found (container app)', "Create the Secret gone"),
        ("mount", "Volume gone", 'secret "gone" not found', "Create the Secret gone"),
        ("crash", "CrashLoop app", "container app exited with code 3", "replicaset/web-new -c app --previous"),
        ("init", "CrashLoop migrate", "init container migrate exited with code 1", "-c migrate --previous"),
        ("noexec", "CrashLoop app", 'cannot start: exec: "/nope": stat', "Check its command"),
        ("probe", "Probe app", "readiness probe of container app fails: connection refused", "port and path"),
        ("startup", "Probe app", "restarted because its startup probe fails", "failureThreshold"),
    ],
)
def test_what_a_real_kubelet_reported(sample, expected, message, hint):
    (blocker,) = diagnose_sample(sample)
    assert describe(blocker) == expected
    assert message in blocker.message
    assert hint in blocker.hint
    assert blocker.object.startswith(f"Pod/{sample}-")


def test_a_healthy_pod_is_no_blocker_and_carries_no_details():
    assert diagnose_sample("ok") == ()
    assert project_pod(Stage().pod("a").pods["a"]).trouble is None


def unscheduled(stage, message, name="a", claims=(), reason="Unschedulable", **spec):
    volumes = [{"persistentVolumeClaim": {"claimName": claim}} for claim in claims]
    conditions = [condition("PodScheduled", False, reason=reason, message=message)] if message else []
    return stage.pod(name, spec={"nodeName": None, "volumes": volumes, **spec}, conditions=conditions)


@pytest.mark.parametrize(
    "prepare",
    [
        lambda stage: unscheduled(stage, None),
        lambda stage: stage.pod("a", conditions=[], containerStatuses=[]),
        lambda stage: stage.pod("a", CREATING),
        lambda stage: stage.pod("a", waiting("PodInitializing"), init=[running(name="migrate")]),
        lambda stage: stage.pod("a", running(), init=[{"name": "migrate", "state": ended(0), "lastState": ended(1)}]),
        lambda stage: stage.pod("a", running()).warn("a", "Unhealthy", REFUSED),
        lambda stage: stage.pod("a", running()).warn("a", "FailedMount", MOUNT),
        lambda stage: stage.pod("a", running(ready=True, after=ended(1))),
        lambda stage: stage.pod("a", crashing(), metadata={"deletionTimestamp": stamp(30)}),
        lambda stage: stage.pod("a", crashing(), of="old"),
        lambda stage: stage.pod("a", CREATING, of="old").warn("a", "FailedMount", MOUNT).pod("a", CREATING),
    ],
)
def test_a_normal_start_and_the_faults_of_others_are_no_blockers(prepare):
    assert prepare(Stage(container={"readinessProbe": {}, "startupProbe": {"periodSeconds": 10}})).look(20) == []


def test_pods_of_a_reused_revision_count_once_it_is_renumbered():
    stage = Stage(revisions={"new": (1, -1000), "old": (2, -500)}).pod("a", crashing(), created=-900)
    assert stage.look(0) == []
    stage.revisions["new"] = (3, -1000)
    assert stage.look(0) == ["CrashLoop app"]


def test_pull_back_offs_and_new_pods_change_nothing():
    stage = Stage().pod("a", waiting("ErrImagePull", f"rpc error: code = NotFound desc = {PULL_ERROR}"))
    assert stage.look(1) == ["ImagePull app"]
    assert (stage.first.message, stage.first.object) == (PULL_ERROR, "Pod/a")
    projection, back_off = project_pod(stage.pods["a"]), 'Back-off pulling image "registry.example/app:new"'
    stage.pod("a", waiting("ImagePullBackOff", f"{back_off}: ErrImagePull: {PULL_ERROR}")).unchanged_at(10)
    assert project_pod(stage.pods["a"]) == projection
    stage.pod("a", waiting("ImagePullBackOff", back_off)).unchanged_at(20)
    stage.pods.clear()
    stage.pod("b", waiting("ErrImagePull", PULL_ERROR), created=30).unchanged_at(30)


def test_a_back_off_without_its_error_takes_it_from_the_event():
    stage = Stage().pod("a", waiting("ImagePullBackOff", 'Back-off pulling image "x"'))
    stage.warn("a", "Failed", f'Failed to pull image "x": {PULL_ERROR}').look(5)
    assert PULL_ERROR in stage.first.message


@pytest.mark.parametrize(
    ("error", "hint"),
    [
        ("pull access denied, repository does not exist or may require authorization", "imagePullSecrets"),
        ("429 Too Many Requests - Server message: toomanyrequests", "limits pulls"),
        ("no match for platform in manifest: not found", "architecture"),
        ("tls: failed to verify certificate: x509: unknown authority", "TLS"),
        ("dial tcp: lookup registry.example: no such host", "cannot reach"),
        ("something new", "Check the image's name"),
    ],
)
def test_pull_hints(error, hint):
    stage = Stage().pod("a", waiting("ErrImagePull", error))
    stage.look(1)
    assert hint in stage.first.hint


@pytest.mark.parametrize(
    ("container", "expected", "hint"),
    [
        (
            waiting("CreateContainerConfigError", "couldn't find key url in ConfigMap shop/db"),
            "ContainerConfig db",
            "url",
        ),
        (waiting("CreateContainerConfigError", "container has runAsNonRoot and"), "ContainerConfig app", "runAsUser"),
        (waiting("CreateContainerError", "no command specified"), "ContainerConfig app", "Correct"),
        (waiting("RunContainerError", "no such file"), "CrashLoop app", "kubectl logs"),
        (crashing(0, reason="Completed"), "CrashLoop app", "must keep running"),
        (crashing(127), "CrashLoop app", "not found"),
        (crashing(137, reason="OOMKilled"), "OutOfMemory app", "no memory limit"),
    ],
)
def test_container_states(container, expected, hint):
    stage = Stage().pod("a", container)
    assert stage.look(2) == [expected]
    assert hint in stage.first.hint


def test_a_reason_that_is_not_known_is_passed_on():
    stage = Stage().pod("a", waiting("AReasonOfTheFuture", "text"))
    assert stage.look(2) == ["Unknown app"]
    assert (stage.first.message, stage.first.hint) == ("container app waits with AReasonOfTheFuture: text", None)


def test_out_of_memory_with_a_limit_says_to_raise_it():
    stage = Stage(container={"resources": {"limits": {"memory": "1Gi"}}}).pod("a", crashing(137, reason="OOMKilled"))
    stage.look(2)
    assert stage.first.hint.startswith("Raise its memory limit")


def test_a_crashing_sidecar_is_named_as_one():
    sidecar = {"initContainers": [{"name": "proxy", "restartPolicy": "Always"}]}
    stage = Stage().pod("a", waiting("PodInitializing"), init=[crashing(0, name="proxy")], spec=sidecar)
    assert stage.look(2) == ["CrashLoop proxy"]
    assert stage.first.message == "sidecar proxy exited with code 0"


def test_a_crash_keeps_its_first_failure_and_its_latest():
    stage = Stage().pod("a", crashing(3, "no DATABASE_URL", time=1)).pod("b", crashing(4, "later", time=2))
    stage.look(2)
    stage.pod("a", crashing(143, "shutting down", time=20)).pod("b", crashing(143, "shutting down", time=21)).look(21)
    first, last = stage.first.first_failure, stage.first.last_failure
    assert (first.exit_code, first.message) == (3, None)
    assert (last.exit_code, last.message) == (143, None)
    assert stage.first.message == "container app exited with code 143 (SIGTERM)"


@pytest.mark.parametrize(
    "container", [crashing(1, "hunter2"), waiting("PostStartHookError", 'Exec lifecycle hook failed: "hunter2"')]
)
def test_what_a_container_wrote_is_not_kept(container):
    stage = Stage().pod("a", container)
    assert stage.look(2) == ["CrashLoop app"]
    assert "hunter2" not in repr((stage.blockers, stage.snapshot(2)))


def test_a_whole_crash_cycle_changes_nothing():
    stage = Stage().pod("a", crashing(1, "12:00:01 no database at 10.0.0.1"))
    stage.look(2)
    stage.pod("a", running(11, after=ended(1, "12:00:01 no database at 10.0.0.1"))).unchanged_at(11)
    stage.pod("a", running(11, ready=True, after=ended(1)), ready_since=12).unchanged_at(12)
    stage.pod("a", {"name": "app", "state": ended(1, "12:00:13 no database at 10.0.0.2", time=13)}).unchanged_at(13)
    stage.pod("a", crashing(1, "12:00:13 no database at 10.0.0.2", time=13)).unchanged_at(14)


def test_pods_that_crash_in_different_ways_do_not_take_turns():
    stage = Stage().pod("a", crashing(1, time=1)).pod("b", crashing(2, time=2))
    stage.look(2)
    stage.pod("a", crashing(1, time=11)).unchanged_at(11)


def test_a_container_that_stays_up_has_recovered_and_its_crash_stays_on_record():
    stage = Stage().pod("a", crashing(3))
    stage.look(2)
    stage.pod("a", running(10, ready=True, after=ended(3)), ready_since=10).look(10)
    assert stage.next_change == at(40)
    assert stage.look(40) == []
    assert (stage.first.first_failure.exit_code, stage.first.last_seen_time) == (3, at(40))
    stage.pod("a", crashing(4, time=50)).look(50)
    assert (stage.first.active, stage.first.first_seen_time, stage.first.first_failure.exit_code) == (True, at(2), 3)


def test_a_probe_may_fail_for_as_long_as_its_settings_allow():
    stage = Stage(container={"readinessProbe": {"initialDelaySeconds": 5, "periodSeconds": 4, "failureThreshold": 2}})
    stage.pod("a", running(1)).warn("a", "Unhealthy", REFUSED, 6)
    assert (stage.look(13), stage.next_change) == ([], at(14))
    assert stage.look(14) == ["Probe app"]
    stage.warnings.clear()
    stage.unchanged_at(15)
    assert stage.pod("a").look(16) == []


def test_an_unready_container_is_named_without_any_event():
    stage = Stage().pod("a", running(0))
    assert (stage.look(29), stage.look(30)) == ([], ["Probe app"])
    stage.warn("a", "Unhealthy", REFUSED, 31).look(31)
    assert stage.first.message.endswith("connection refused")


@pytest.mark.parametrize(
    ("report", "told"),
    [
        ("failed: HTTP probe failed with statuscode: 503\nbody: PRIVATE", ": HTTP status 503"),
        ('failed: Get "http://a/": context deadline exceeded (Client.Timeout exceeded) PRIVATE', ": timeout"),
        ('failed: Get "http://a/": malformed HTTP response "PRIVATE"', ""),
        ('failed: service unhealthy (responded with "NOT_SERVING")', ": gRPC status NOT_SERVING"),
        ('errored: exec: "PRIVATE": executable file not found in $PATH', ": executable file not found"),
        ("failed: PRIVATE", ""),
    ],
)
def test_a_probe_s_output_is_left_out(report, told):
    stage = Stage().pod("a", running(0)).warn("a", "Unhealthy", f"Readiness probe {report}")
    stage.look(9)
    assert stage.first.message == f"the readiness probe of container app fails{told}"


def test_a_liveness_kill_is_the_probe_s_doing_even_after_its_event_has_expired():
    stage = Stage().pod("a", crashing(137)).warn("a", "Unhealthy", "Liveness probe failed: ")
    assert stage.look(2) == ["Probe app"]
    assert stage.first.last_failure.exit_code == 137
    stage.pod("a", running(10, after=ended(137))).unchanged_at(100)
    stage.warnings.clear()
    stage.pod("a", crashing(137, time=4000)).unchanged_at(4000)


def test_an_exit_of_its_own_is_a_crash_whatever_the_probes_say():
    assert Stage().pod("a", crashing(1)).warn("a", "Unhealthy", "Startup probe failed: ").look(9) == ["CrashLoop app"]


def test_a_closed_readiness_gate():
    conditions = [condition("Ready", False), condition("ContainersReady", True, 3), condition("open", True)]
    gates = {"readinessGates": [{"conditionType": "open"}, {"conditionType": "lb.example/target"}]}
    stage = Stage().pod("a", spec=gates, conditions=conditions)
    assert (stage.look(32), stage.look(33)) == ([], ["Probe lb.example/target"])


@pytest.mark.parametrize(
    ("reason", "message", "expected", "hint"),
    [
        ("FailedMount", MOUNT, "Volume db", "Create the Secret db"),
        (
            "FailedMount",
            'MountVolume.SetUp failed for volume "kube-api-access-x7z2q" : x',
            "Volume kube-api-access",
            "storage driver",
        ),
        ("FailedMount", "Unable to attach or mount volumes: unmounted volumes=[a]", "Volume", "storage driver"),
        ("FailedAttachVolume", 'Waiting for detach for volume "pvc-1" Volume is already', "Volume pvc-1", "Recreate"),
        ("FailedAttachVolume", 'Multi-Attach error for volume "pvc-1" Volume is already', "Volume pvc-1", "Recreate"),
        ("FailedCreatePodSandBox", 'failed to setup network for sandbox "' + "a" * 64 + '": x', "Sandbox", "network"),
        ("FailedCreatePodSandBox", 'no runtime for "kata" is configured', "Sandbox", "RuntimeClass"),
        ("NetworkNotReady", "network is not ready: cni plugin not initialized", "Sandbox", "network plugin"),
    ],
)
def test_gates_seen_only_in_events_last_while_the_pod_waits(reason, message, expected, hint):
    stage = Stage().pod("a", CREATING).warn("a", reason, message)
    assert stage.look(1) == [expected]
    assert hint in stage.first.hint
    stage.warnings.clear()
    stage.unchanged_at(4000)
    assert stage.pod("a").pod("later", CREATING, created=4001).look(4002) == []


def test_a_sandbox_failure_shows_that_the_volumes_are_mounted():
    stage = Stage().pod("a", CREATING).warn("a", "FailedMount", MOUNT).warn("a", "FailedCreatePodSandBox", "no", 9)
    assert stage.look(9) == ["Sandbox"]


@pytest.mark.parametrize(
    ("prepare", "due", "expected"),
    [
        (lambda stage: unscheduled(stage, None, schedulerName="batch"), 30, "Unschedulable batch"),
        (lambda stage: stage.pod("a", conditions=[], containerStatuses=[]), 60, "NodeNotReady node-1"),
        (lambda stage: stage.pod("a", conditions=[condition("Ready", False)]), 60, "NodeNotReady node-1"),
        (lambda stage: stage.pod("a", CREATING), 300, "Unknown ContainerCreating"),
        (lambda stage: stage.pod("a", waiting("PodInitializing"), init=[running(name="wait")]), 300, "Unknown wait"),
    ],
)
def test_silence_is_named_in_the_end(prepare, due, expected):
    stage = prepare(Stage())
    assert (stage.look(due - 1), stage.next_change) == ([], at(due))
    assert stage.look(due) == [expected]


def test_the_scheduler_s_reasons_are_kept_and_its_node_counts_are_no_news():
    reasons = "0/3 nodes are available: 3 Insufficient cpu."
    stage = unscheduled(Stage(), f"{reasons} no new claims to deallocate, preemption: 0/3 nodes are available: 3 No")
    assert stage.look(0) == ["Unschedulable"]
    assert (stage.first.message, stage.first.hint) == (reasons, "Lower the requests, or add capacity.")
    unscheduled(stage, reasons.replace("3", "14")).unchanged_at(9)


@pytest.mark.parametrize(
    ("message", "more", "expected"),
    [
        ("0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims.", {"claims": ["d"]}, "Volume d"),
        ("0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims.", {"claims": "de"}, "Volume"),
        ('0/3 nodes are available: persistentvolumeclaim "e" not found.', {"claims": "de"}, "Volume e"),
        ("blocked", {"reason": "SchedulingGated", "schedulingGates": [{"name": "queue"}]}, "Unschedulable queue"),
    ],
)
def test_what_the_scheduler_waits_for_ends_when_the_pod_has_a_node(message, more, expected):
    stage = unscheduled(Stage(), message, **more)
    assert stage.look(0) == [expected]
    assert stage.pod("a", CREATING).look(1) == []


def evict(stage, name, time, reason="Evicted", **more):
    failed = {"phase": "Failed", "reason": reason, "message": f"The node was low on resource: memory, {time}Ki left."}
    return stage.pod(name, {"name": "app", "state": ended(137)}, ready_since=time, **failed, **more)


def test_an_eviction_holds_until_a_replacement_is_ready():
    stage = evict(Stage(wanted=2), "a", 5).pod("b", CREATING, created=5)
    assert stage.look(5) == ["Evicted"]
    assert "No requests or limits are set for app" in stage.first.hint
    evict(stage, "b", 9, created=5).pod("c", CREATING, created=9).unchanged_at(9)
    assert stage.pod("c", created=9).pod("d", CREATING, created=12).look(12) == []


def test_a_node_s_rejection_is_named_by_its_reason():
    assert evict(Stage(), "a", 1, "OutOfcpu").look(1) == ["Evicted OutOfcpu"]


def test_an_eviction_in_an_earlier_attempt_is_not_charged():
    stage = evict(Stage(revisions={"new": (3, -1000), "old": (2, -500)}), "a", -600, created=-900)
    assert stage.pod("b", CREATING).look(1) == []


@pytest.mark.parametrize(
    ("stage", "holds"),
    [
        (lambda: Stage(), False),
        (lambda: Stage(spec={"strategy": {"type": "Recreate"}}, revisions={"old": (1, -1000)}), True),
        (lambda: Stage("StatefulSet"), True),
        (lambda: Stage("DaemonSet"), True),
    ],
)
def test_an_old_pod_past_its_grace_period_is_named_where_it_holds_the_release_up(stage, holds):
    stage = stage().pod("web-1", of="old", metadata={"deletionTimestamp": stamp(30), "finalizers": ["a.example/keep"]})
    assert (stage.look(39), stage.next_change) == ([], at(40) if holds else None)
    assert stage.look(40) == (["StuckTerminating node-1"] if holds else [])
    if holds:
        assert "Pod web-1" in stage.first.message
        assert "on node node-1, with the finalizers a.example/keep" in stage.first.message


def test_a_dead_node_is_named_in_place_of_what_it_last_reported():
    stage = Stage(unready_nodes={"node-1": "Kubelet stopped posting node status."}).pod("a", crashing())
    assert stage.look(1) == ["NodeNotReady node-1"]


@pytest.mark.parametrize(("kind", "expected"), [("Deployment", []), ("DaemonSet", ["NodeNotReady node-1"])])
def test_an_old_pod_on_a_dead_node(kind, expected):
    stage = Stage(kind, unready_nodes={"node-1": "", "node-9": ""})
    assert stage.pod("a", of="old", conditions=[condition("Ready", False)]).look(1) == expected


def test_a_stateful_set_s_broken_old_pod_is_to_be_deleted_but_one_that_is_starting_is_not():
    stage = Stage("StatefulSet").serving(1).pod("web-1", CREATING, of="old")
    assert stage.look(1) == []
    assert stage.pod("web-1", crashing(), of="old").look(2) == ["StalePod web-1"]
    assert stage.first.hint.endswith("kubectl delete pod -n shop web-1 --wait=false")


def test_a_cause_comes_before_its_effects_and_one_kind_cannot_crowd_out_the_rest():
    stage = Stage(unready_nodes={f"n{index}": "" for index in range(50)})
    for node in stage.unready_nodes:
        stage.pod(f"on-{node}", running(), spec={"nodeName": node})
    unscheduled(stage, "no room").pod("z", waiting("ErrImagePull", "no"))
    nodes = ["NodeNotReady n0", "NodeNotReady n1", "NodeNotReady n10"]
    assert stage.look(1) == ["ImagePull app", *nodes, "Unschedulable"]
    stage.unready_nodes["a-new-one"] = ""
    stage.pod("b", running(), spec={"nodeName": "a-new-one"}).unchanged_at(2)


@pytest.mark.parametrize("letter", ["a", "\U0001f4a5", "<", '"', "\x1b"])
def test_blockers_are_bounded_in_number_and_in_bytes(letter):
    stage = Stage()
    for round_ in range(4):
        for index in range(30):
            name, text = f"{'c' * 58}-{round_}{index}", f"password=hunter2 {letter * 5000}"
            states = crashing(1, text, name=name), crashing(137, text, name=name, reason="OOMKilled")
            stage.pod(f"{'p' * 250}{index}", (*states, waiting("ErrImagePull", text, name=name))[index % 3])
        assert stage.look(round_)
        written = json.dumps([b.to_json() for b in stage.blockers], ensure_ascii=False, separators=(",", ":"))
        assert len(written.replace("<", "\\u003c").encode()) <= 9 * 1024 + 1
        assert len(stage.blockers) <= MAX_BLOCKERS
        assert "hunter2" not in written
    stage.unchanged_at(9)


PIECES = ["token=", "password: ", "https://a:b@c/?d", '"', "x" * 97, " ", "\n", "\x1b", "\U0001f4a5", "7", "...", "\\"]


@settings(deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join))
def test_no_text_makes_a_blocker_change_by_itself(text):
    stage = Stage(wanted=3).refuse(f'admission webhook "w" denied the request: {text}')
    stage.pod("a", crashing(1, text)).pod("b", waiting("ErrImagePull", text))
    assert len(stage.look(2)) == 3
    stage.unchanged_at(3)


def test_the_latest_cleared_blockers_are_kept():
    stage = Stage()
    for index in range(12):
        stage.pod("a", waiting("ErrImagePull", "no", name=f"c{index}")).look(index)
    assert [(b.name, b.active) for b in stage.blockers] == [(f"c{index}", index == 11) for index in range(11, 3, -1)]


def test_deactivating_ends_each_blocker_once():
    stage = Stage().pod("a", crashing())
    stage.look(2)
    (ended_blocker,) = deactivate(stage.blockers, at(9.5))
    assert (ended_blocker.active, ended_blocker.first_seen_time, ended_blocker.last_seen_time) == (False, at(2), at(9))
    assert deactivate([ended_blocker], at(20)) == (ended_blocker,)


def test_the_runbook_has_a_section_for_each_kind():
    headings = [line[3:] for line in (ROOT / "docs/runbook.md").read_text().splitlines() if line.startswith("## ")]
    assert set(BlockerKind) <= set(headings)
