"""A real upgrade of the control plane from 1.33 to 1.34, which changes how every Pod template is written."""

from tests.harness.cluster import simulated_cluster
from tests.harness.namespace import RECORD
from tests.harness.verdicts import held, wait_older_than, wait_revision
from tests.harness.waiting import eventually

KINDS = {"deploy": "Deployment", "sts": "StatefulSet", "ds": "DaemonSet"}


def test_an_upgrade_is_no_release():
    with (
        simulated_cluster(version="1.33.4", nodes=2) as cluster,
        cluster.new_operator(),
        cluster.namespace(labels={"relobs.dev/observe": "true"}) as ns,
    ):

        def automatic():
            return {record["metadata"]["name"] for record in ns.records(labels="relobs.dev/attempt")}

        def outcome(record):
            # Not through `ns`, whose invariants do not know that a release can have two digests and two numbers.
            status = cluster.api.get(RECORD, record, ns.name)["status"]
            return status.get("finishTime") and (status["phase"], status["reason"], status["binding"]["revision"])

        written = {workload: ns.workload(kind, workload) for workload, kind in KINDS.items()}
        ns.hold("green")
        ns.record("open", ns.daemonset("starting", "green"))
        eventually(lambda: len(automatic()) == 4, "the automatic records")
        before = automatic()
        finished = [ns.wait_phase(record, "Succeeded") for record in before if not record.startswith("starting")]
        wait_revision(ns, "open", 1)
        wait_older_than(written["ds"], 7)

        cluster.plane.upgrade("1.34.3")
        eventually(lambda: len(ns.items("ControllerRevision", labels="app=ds")) == 2, "the twin revision")
        eventually(lambda: len(ns.items("ControllerRevision", labels="app=starting")) == 2, "the twin revision")
        assert ns.live("ds")["spec"]["template"] != written["ds"]["spec"]["template"]
        ns.unhold()
        assert eventually(lambda: outcome("open"), timeout=90) == ("Succeeded", "RolledOut", 1)

        ns.record("images", "ds", "blue")
        ns.record("number", "ds", intent={"revision": 2}, target={"uid": written["ds"]["metadata"]["uid"]})
        for workload, body in written.items():
            ns.record(f"{workload}-old-digest", body)
            ns.record(f"{workload}-new-digest", workload)
        for record in ("number", *(f"{workload}-{age}-digest" for workload in KINDS for age in ("old", "new"))):
            assert eventually(lambda: outcome(record)) == ("Succeeded", "AlreadyRolledOut", 1), record  # noqa: B023
        ns.wait_phase("images", "Pending", "AmbiguousIntent")
        assert {held(ns.get_record(record["metadata"]["name"]), "Current") for record in finished} == {"True"}
        assert automatic() == before

        ns.set_image("ds", "amber")
        (added,) = eventually(lambda: automatic() - before, "the next release's record")
        assert eventually(lambda: outcome(added)) == ("Succeeded", "RolledOut", 3)
