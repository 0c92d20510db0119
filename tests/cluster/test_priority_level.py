"""Under API Priority and Fairness that leaves a few seats and no queue, so that the real server answers 429."""

import asyncio
from contextlib import contextmanager

from release_observer.kube.client import Client
from release_observer.kube.credentials import load_credentials
from tests.harness.commands import Commands, as_yaml, core
from tests.harness.waiting import eventually

_HEAD = {"apiVersion": "flowcontrol.apiserver.k8s.io/v1", "metadata": {"name": "tight"}}
_EVERYTHING = {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"], "clusterScope": True}


@contextmanager
def tight_priority_level(cluster, namespace, kubeconfig, *users):
    limited = {"nominalConcurrencyShares": 1, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    rule = {
        "subjects": [{"kind": "User", "user": {"name": user}} for user in users],
        "resourceRules": [_EVERYTHING],
        "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}],
    }
    flow = {"priorityLevelConfiguration": {"name": "tight"}, "matchingPrecedence": 2, "rules": [rule]}
    cluster.api.create({**_HEAD, "kind": "PriorityLevelConfiguration", "spec": {"type": "Limited", "limited": limited}})
    cluster.api.create({**_HEAD, "kind": "FlowSchema", "spec": flow})

    # Quick requests need not overlap on two cores. A list from the future keeps its seat for three seconds.
    slow = f"{cluster.api.server}/api/v1/namespaces/{namespace}/configmaps?resourceVersion={10**12}"

    async def refuses():
        async with Client(load_credentials(str(kubeconfig))) as client, client.new_session() as session:
            answers = await asyncio.gather(*(session.get(slow) for _ in range(20)))
            return any(answer.status == 429 for answer in answers)

    try:
        eventually(lambda: asyncio.run(refuses()), "the priority level to refuse a request")
        yield
    finally:
        cluster.api.delete("FlowSchema", "tight")
        cluster.api.delete("PriorityLevelConfiguration", "tight")


def test_apply_succeeds_where_kubectl_does_and_the_operator_becomes_ready(cluster, ns, no_operator):
    admin, everything = Commands(ns), "get list watch create patch"
    user = admin.as_account("deployer", *((group, "*", everything) for group in ("", "apps", "relobs.dev")))
    kubeconfig = cluster.kubeconfig_for(ns.name, "deployer")
    operator = "system:serviceaccount:release-observer:release-observer"

    def bodies(prefix):
        maps = [core("ConfigMap", f"{prefix}-{number}") for number in range(20)]
        return [*maps, *(ns.manifest(name=f"{prefix}-{number}", replicas=1) for number in range(4))]

    with tight_priority_level(cluster, ns.name, kubeconfig, admin.user("deployer"), operator):
        ns.kubectl("--kubeconfig", kubeconfig, "apply", "--validate=false", "-f", "-", input=as_yaml(bodies("theirs")))
        with cluster.new_operator():
            done = user.apply(bodies("ours"), "--wait", "-o", "json")
    assert [record["phase"] for record in done.json["records"]] == ["Succeeded"] * 4
