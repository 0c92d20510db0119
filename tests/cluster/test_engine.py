"""The engine inside a command, and what the operator does with odd objects, rights and options."""

import asyncio
import json
from datetime import UTC, datetime

import pytest

from release_observer.drafting.builder import pinned_record
from release_observer.drafting.options import RecordOptions
from release_observer.engine.local import LocalEngine
from release_observer.engine.one_shot import judge_live
from release_observer.engine.store import as_created
from release_observer.kube.client import ApiError, Client
from release_observer.kube.credentials import load_credentials
from release_observer.sandbox.api import Api
from release_observer.workloads.kinds import project_workload
from release_observer.workloads.objects import WorkloadKey
from tests.harness.proxy import FaultProxy
from tests.harness.waiting import eventually


def viewer_of(ns):
    ns.kubectl("create", "rolebinding", "viewer", "--clusterrole=view", f"--serviceaccount={ns}:viewer")
    kubeconfig = ns.cluster.kubeconfig_for(ns.name, "viewer")
    eventually(lambda: Api(kubeconfig).answers(ns.api.path("Pod", None, ns.name)), "the role view")
    return kubeconfig


def with_client(kubeconfig, work):
    async def session():
        async with Client(load_credentials(str(kubeconfig))) as client, asyncio.timeout(90):
            return await work(client)

    return asyncio.run(session())


def draft(response, name):
    body = pinned_record(project_workload(response["kind"], response), RecordOptions(record_name=name, settle=0))
    return as_created(body, datetime.now(UTC))


def test_a_viewer_gets_verdicts_and_causes_and_nothing_is_written(ns):
    ns.deployment(wait=True)

    async def release(client):
        changes, statuses = asyncio.Queue(), {}

        async def until(holds):
            while not holds():
                record = await changes.get()
                statuses[record.metadata.name] = record.status

        async with LocalEngine(client, changes.put_nowait) as engine:
            await engine.watch(ns.name)
            engine.add(draft(ns.set_image("web", "green"), "green"))
            await engine.run_until(until(lambda: "green" in statuses and statuses["green"].final))
            # Its record comes only after the next release has replaced it.
            amber, red = ns.set_image("web", "amber-nopull"), ns.set_image("web", "red-crash")
            engine.add(draft(amber, "amber"))
            engine.add(draft(red, "red"))
            await engine.run_until(
                until(lambda: "amber" in statuses and "red" in statuses and statuses["red"].blockers)
            )
        return statuses, await judge_live(client, WorkloadKey(ns.name, "Deployment", "web"))

    with FaultProxy(viewer_of(ns)) as proxy:
        statuses, one_look = with_client(proxy.kubeconfig, release)
    assert (statuses["green"].phase, statuses["amber"].phase) == ("Succeeded", "Superseded")
    for status in (statuses["red"], one_look.status):
        assert (status.phase, status.blockers[0].kind) == ("Progressing", "CrashLoop")
    assert {request.method for request in proxy.requests} == {"GET"}


def test_without_the_role_view_the_engine_says_what_it_needs(ns):
    async def watch(client):
        async with LocalEngine(client, pytest.fail) as engine:
            await engine.watch(ns.name)

    with pytest.raises(ApiError, match=r"forbidden.*needs the role view"):
        with_client(ns.cluster.kubeconfig_for(ns.name, "nobody"), watch)


def test_a_pod_with_an_absurd_time_stops_neither_the_lists_nor_its_neighbours(cluster, ns, operator):
    web = ns.deployment(wait=True, spec={"minReadySeconds": 1})
    with operator.away():
        for pod, time in zip(ns.pods("web"), ["9999-12-31T23:59:59Z", "0001-01-01T00:00:01Z"], strict=True):
            conditions = [condition | {"lastTransitionTime": time} for condition in pod["status"]["conditions"]]
            ns.api.patch(
                "Pod", pod["metadata"]["name"], {"status": {"conditions": conditions}}, ns.name, subresource="status"
            )
        ns.record("absurd", web)
    ns.record("neighbour", ns.deployment("other"))
    ns.wait_phase("neighbour", "Succeeded")
    ns.wait_record("absurd", lambda status: status["replicas"]["updated"] == 2)


def test_it_becomes_ready_under_a_tight_priority_level(cluster, ns, no_operator):
    head = {"apiVersion": "flowcontrol.apiserver.k8s.io/v1", "metadata": {"name": ns.name}}
    limited = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    account = {
        "kind": "ServiceAccount",
        "serviceAccount": {"namespace": "release-observer", "name": "release-observer"},
    }
    every = {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"], "clusterScope": True}
    schema = {
        "priorityLevelConfiguration": {"name": ns.name},
        "matchingPrecedence": 100,
        "rules": [{"subjects": [account], "resourceRules": [every]}],
    }
    operator = cluster.new_operator()
    cluster.api.create({**head, "kind": "PriorityLevelConfiguration", "spec": {"type": "Limited", "limited": limited}})
    cluster.api.create({**head, "kind": "FlowSchema", "spec": schema})
    try:
        eventually(lambda: cluster.api.get("FlowSchema", ns.name)["status"].get("conditions"), "the flow schema")
        with operator:
            ns.record("blue", ns.deployment())
            ns.wait_phase("blue", "Succeeded")
        rejected = f'apiserver_flowcontrol_rejected_requests_total{{flow_schema="{ns.name}"'
        assert rejected in cluster.kubectl("get", "--raw", "/metrics").stdout
    finally:
        for kind in ("FlowSchema", "PriorityLevelConfiguration"):
            cluster.api.delete(kind, ns.name)


def test_no_termination_message_is_kept(operator, ns):
    ns.record("red", ns.deployment(image="red-crash"), stallSeconds=1)
    record = ns.wait_record("red", lambda status: status["phase"] == "Stalled" and status["blockers"])
    events = eventually(lambda: ns.items("Event", fields="reason=Stalled"), "the record's Event")
    assert record["status"]["blockers"][0]["lastFailure"] == {"exitCode": 1, "reason": "Error"}
    assert "simulated crash" in json.dumps(ns.pods("web"))
    assert "simulated crash" not in json.dumps([record, events]) + operator.log()
