"""This checkout on a cluster that an earlier release left behind."""

import functools

from tests.harness.cluster import ROOT, simulated_cluster
from tests.harness.namespace import Namespace
from tests.harness.sets import SET, wait_set
from tests.harness.waiting import eventually
from tests.released import answers, stored
from tests.released.breaks import field_breaks
from tests.released.releases import every_release, read_crds


def install(cluster, crds):
    for kind, crd in crds.items():
        cluster.api.apply(crd)
        eventually(lambda kind=kind: cluster.api.answers(cluster.api.path(kind)), f"the kind {kind}")


def by_name(ns):
    return {record["metadata"]["name"]: record for record in (*ns.records(), *stored.sets_in(ns))}


@every_release
def test_after_an_upgrade_the_commands_answer_as_before_and_the_records_carry_on(release):
    with simulated_cluster(nodes=1, crd=False) as cluster:
        install(cluster, release.crds)
        stored.restore(cluster, release.objects)
        ns = Namespace(cluster, stored.NAMESPACE)
        install(cluster, read_crds(ROOT))
        eventually(
            lambda: "relobs-schema" in str(cluster.api.request("GET", "/apis/relobs.dev/v1alpha1")["resources"][0])
        )
        check_commands(release, ns)
        check_upgrade(release, ns)


def check_commands(release, ns):
    heard = answers.Answers()
    heard.read_stored(ns)
    cluster = ns.cluster
    with cluster.namespace() as empty, cluster.new_operator("--namespace", empty.name, kubeconfig=cluster.kubeconfig):
        heard.release(empty)
    expected = release.read("exit-codes")
    assert {case: heard.exit_codes[case] for case in expected} == expected
    for command, fields in release.read("json-fields").items():
        assert not list(field_breaks(fields, heard.fields[command])), f"relobs {command} -o json"


def check_upgrade(release, ns):
    before = by_name(ns)
    with ns.cluster.new_operator() as operator:
        stored.wait_quiet(ns)
        after = by_name(ns)
        assert after.keys() == before.keys()
        for name, record in before.items():
            if stored.is_final(record) and not stored.is_watched(record):
                assert after[name] == record
            for field in ("phase", "reason", "binding", "timeline"):
                assert after[name]["status"].get(field) == record["status"].get(field), name
        assert answers.routes(operator) == release.read("routes")
        assert not set(release.read("metrics")) - set(answers.metrics(operator))

        stored.finish(ns)
        for name, record in before.items():
            if not stored.is_final(record):
                (functools.partial(wait_set, ns) if record["kind"] == SET else ns.wait_phase)(name, "Succeeded")
        assert "Traceback" not in operator.log()

    # What the release accepted is still accepted.
    for name, record in before.items():
        body = {key: record[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": {"name": f"{name}-again"}}
        ns.api.request("POST", ns.api.path(record["kind"], None, ns.name), body, params={"dryRun": "All"})
