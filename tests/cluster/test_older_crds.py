"""The operator under the CRDs of an earlier release, which prune newer fields and lack newer kinds."""

import json

from tests.harness.cluster import ROOT, simulated_cluster
from tests.harness.proxy import FaultProxy
from tests.harness.waiting import consistently, eventually
from tests.released.releases import every_release, read_crds


@every_release
def test_it_writes_nothing_twice_and_takes_up_sets_when_their_crd_arrives(release):
    def install(crd, kind):
        cluster.api.apply(crd)
        eventually(lambda: cluster.api.answers(cluster.api.path(kind)), f"the kind {kind}")

    def writes():
        return [request for request in proxy.requests if request.method != "GET" and "releaseobs" in request.path]

    def statuses():
        return [json.dumps(json.loads(write.body)["status"]) for write in writes() if write.status == 200]

    with simulated_cluster(nodes=1, crd=False) as cluster:
        for kind, crd in release.crds.items():
            install(crd, kind)
        with (
            FaultProxy(cluster.kubeconfig) as proxy,
            cluster.new_operator(kubeconfig=proxy.kubeconfig),
            cluster.namespace(labels={"relobs.dev/observe": "true"}) as ns,
        ):
            ns.kubectl("create", "job", "once", f"--image={ns.image('blue')}")
            opted_out = {"labels": {"relobs.dev/observe": "false"}}
            ns.record("good", ns.deployment("good", wait=True, metadata=opted_out))
            ns.record("held", ns.deployment("held", metadata=opted_out, spec={"paused": True}))
            good, _ = ns.wait_phase("good", "Succeeded"), ns.wait_phase("held", "Paused")

            # Each edit makes it look at the records again.
            for name in ("good", "held"):
                ns.patch(name, {"metadata": {"labels": {"relobs.dev/observe": "no"}}})
            consistently(lambda: len(statuses()) == len(set(statuses())), "each status to be written once", seconds=2)
            assert sum(request.status == 422 for request in writes()) <= 1

            install(read_crds(ROOT)["ReleaseSet"], "ReleaseSet")
            spec = {"owner": "on-call", "members": [{"name": "good", "uid": good["metadata"]["uid"]}]}
            ns.create(
                {"apiVersion": good["apiVersion"], "kind": "ReleaseSet", "metadata": {"name": "all"}, "spec": spec}
            )
            eventually(lambda: ns.get("ReleaseSet", "all")["status"].get("phase") == "Succeeded", "the set's verdict")
