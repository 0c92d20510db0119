"""`apply`."""

import json

import pytest

from release_observer.workloads.templates import template_digest
from tests.harness.commands import KINDS, Commands, as_yaml, core, image_of, invoke, policy
from tests.harness.proxy import FaultProxy
from tests.harness.waiting import eventually

RECORDS = ("relobs.dev", "releaseobservations", "get list watch create")
WORKLOADS = ("apps", "deployments", "get create patch")


def test_a_mix_of_kinds_gets_one_pinned_record_per_workload(operator, ns, relobs):
    bodies = [core("ConfigMap", "settings", data={"a": "b"}), *(ns.manifest(kind, kind.lower()) for kind in KINDS)]
    flags = ["--record-timeout", "20m", "--settle", "1s", "--min-available", "2", "--stall", "5m", "--ttl", "7d"]
    flags += ["--pause-owner", "dba", "--pause-reason", "migration", "--pause-max", "2h", "--wait", "-o", "json"]

    result = relobs.apply(bodies, *flags).json

    assert [entry["result"] for entry in result["objects"]] == ["created"] * 4
    for kind, entry in zip(KINDS, result["records"], strict=True):
        live = ns.get(kind, kind.lower())
        assert (entry["phase"], entry["revision"]) == ("Succeeded", 1)
        assert ns.get_record(entry["name"])["spec"].items() >= {
            "target": {"kind": kind, "name": kind.lower(), "uid": live["metadata"]["uid"]},
            "intent": {
                "generation": 1,
                "templateDigest": template_digest(live["spec"]["template"]),
                "images": [{"container": "app", "image": ns.image("blue")}],
            },
            "owner": "team",
            "timeoutSeconds": 1200,
            "settleSeconds": 1,
            "stallSeconds": 300,
            "minAvailableReplicas": 2,
            "ttlSecondsAfterFinished": 604800,
            "pause": {"owner": "dba", "reason": "migration", "maxSeconds": 7200},
        }.items()  # fmt: skip

    again = relobs.apply(bodies, "--wait", "-o", "json").json
    assert [entry["result"] for entry in again["objects"]] == ["unchanged"] * 4
    assert [entry["revision"] for entry in again["records"]] == [1, 1, 1]


def test_the_input_may_create_its_own_namespace_definition_and_references(operator, cluster, ns):
    fresh, group = f"{ns.name}-new", f"{ns.name}.example"
    schema = {"type": "object", "properties": {"size": {"type": "integer"}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"plural": "widgets", "kind": "Widget"},
        "versions": [version],
    }
    definition = core("CustomResourceDefinition", f"widgets.{group}", apiVersion="apiextensions.k8s.io/v1", spec=spec)
    bodies = [
        ns.manifest(replicas=1, metadata={"namespace": fresh}),
        core("Widget", "one", apiVersion=f"{group}/v1", size=3),
        core("Pod", "bare", spec={"serviceAccountName": "runner", "containers": [{"name": "a", "image": "a:blue"}]}),
        core("ServiceAccount", "runner"),
        definition,
        core("Namespace", fresh),
    ]
    flags = ("--kubeconfig", cluster.kubeconfig, "-n", fresh, "-f", "-")
    try:
        assert invoke("preflight", *flags, "--strict", input=as_yaml(bodies), code=7).out.count("Unchecked") == 4
        assert cluster.api.find("Namespace", fresh) is None
        invoke("apply", *flags, "--owner", "team", "--wait", input=as_yaml(bodies))
        assert cluster.api.request("GET", f"/apis/{group}/v1/namespaces/{fresh}/widgets/one")["size"] == 3
        assert cluster.api.get("Pod", "bare", fresh)
    finally:
        cluster.api.delete("Namespace", fresh)
        cluster.api.delete("CustomResourceDefinition", f"widgets.{group}")


@pytest.mark.parametrize("kind", KINDS)
def test_it_takes_over_from_kubectl_apply_in_one_release_and_hands_back(operator, ns, relobs, kind):
    def manifest(image, probe, *variables):
        container = {"env": [{"name": name, "value": "1"} for name in variables], "readinessProbe": probe}
        return ns.manifest(kind, image=image, replicas=1, container=container)

    def container():
        return ns.get(kind, "web")["spec"]["template"]["spec"]["containers"][0]

    ns.kubectl("apply", "-f", "-", input=as_yaml(manifest("blue", {"httpGet": {"port": 80}}, "KEPT", "DROPPED")))
    ns.wait_rolled_out(ns.get(kind, "web"))
    # With kubectl's httpGet left in place, this probe would be invalid.
    green = manifest("green", {"tcpSocket": {"port": 80}}, "KEPT", "ADDED")

    relobs.preflight(green)
    assert relobs.apply(green, "--wait", "-o", "json").record["revision"] == 2
    assert [variable["name"] for variable in container()["env"]] == ["KEPT", "ADDED"]
    assert "httpGet" not in container()["readinessProbe"]

    back = ns.kubectl("apply", "-f", "-", input=as_yaml(manifest("amber", {"tcpSocket": {"port": 80}}, "KEPT")))
    assert back.stderr == ""
    assert [variable["name"] for variable in container()["env"]] == ["KEPT"]
    relobs.apply(manifest("blue", {"tcpSocket": {"port": 80}}, "KEPT"))
    assert container()["image"] == ns.image("blue")


def test_a_manifest_exported_from_the_cluster_applies_unless_it_is_stale(ns, relobs):
    ns.kubectl("apply", "-f", "-", input=as_yaml(core("ConfigMap", "settings", data={"a": "1", "b": "2"})))
    exported = ns.get("ConfigMap", "settings")
    relobs.apply(exported | {"data": {"a": "3"}})
    assert "has been modified" in relobs.apply(exported, code=1).err
    assert ns.get("ConfigMap", "settings")["data"] == {"a": "3"}


def test_a_field_conflict_is_explained_and_can_be_forced(ns, relobs):
    relobs.apply(ns.manifest(replicas=0))
    ns.kubectl("set", "image", "deployment/web", f"app={ns.image('hotfix')}")
    green = ns.manifest(image="green", replicas=0)

    result = relobs.apply([core("ConfigMap", "settings"), green], code=1)

    assert 'kubectl-set set .spec.template.spec.containers[name="app"].image' in result.out
    assert "--force-conflicts" in result.out
    assert (image_of(ns.live("web")), ns.find("ConfigMap", "settings"), len(ns.records())) == (
        ns.image("hotfix"),
        None,
        1,
    )
    assert "FieldConflict" in relobs.preflight(green, code=10).out
    relobs.apply(green, "--force-conflicts")
    assert image_of(ns.live("web")) == ns.image("green")


def test_a_refusal_names_the_gate_applies_nothing_and_is_recorded(operator, ns, relobs):
    bodies = [core("ConfigMap", "settings"), ns.manifest("StatefulSet", "db"), ns.manifest(image="latest")]
    rule = "!object.spec.template.spec.containers[0].image.endsWith(':latest')"
    with policy(ns, f"{ns.name}-tags", "deployments", rule, "pin the tag"):
        eventually(lambda: relobs.preflight(bodies[2], code=None).code == 10, "the policy to bite")
        result = relobs.apply(bodies, "--wait", "-o", "json", code=10).json

    (refusal,) = result["refusals"]
    assert (refusal["gate"]["kind"], refusal["gate"]["name"]) == ("AdmissionPolicy", f"{ns.name}-tags")
    assert refusal["object"]["name"] == "web"
    assert not (ns.find("ConfigMap", "settings") or ns.items("Deployment") or ns.items("StatefulSet"))
    assert [entry["target"]["name"] for entry in result["records"]] == ["db", "web"]
    for entry in result["records"]:
        assert ns.wait_phase(entry["name"], "Refused")["status"]["blockers"][0]["kind"] == "AdmissionPolicy"


@pytest.mark.parametrize(
    ("overrides", "gate", "recorded"),
    [
        ({"container": {"imagePullPolicey": "Always"}}, "Validation", True),
        ({"container": {"env": [{"name": "PORT", "value": 80}]}}, "Validation", True),
        ({"spec": {"template": "nonsense"}}, "Validation", True),
        ({"pod": {"containers": [7, {"name": "Not A Name"}]}}, "Validation", True),
        ({"name": "Not_A_Name"}, "Validation", False),
    ],
)
def test_a_malformed_workload_is_refused(ns, relobs, overrides, gate, recorded):
    result = relobs.apply(ns.manifest(**overrides), "-o", "json", code=10)
    assert result.json["refusals"][0]["gate"]["kind"] == gate
    assert len(ns.records()) == recorded
    relobs.preflight(ns.manifest(**overrides), code=10)


def test_other_objects_refuse_the_release_too_and_secrets_stay_out_of_it(ns, relobs):
    bodies = [core("Secret", "pin", stringData={"pin": 90210731}), core("Gadget", "one"), ns.manifest()]
    result = relobs.apply(bodies, code=10)
    assert "no kind Gadget in v1" in result.out
    assert "Secret/pin" in ns.records()[0]["spec"]["refusal"]["message"]
    assert "90210731" not in result.out + result.err + json.dumps(ns.records())


def test_rights(operator, ns, relobs):
    manifest = ns.manifest(replicas=1)
    refused = relobs.as_account("reporter", RECORDS).apply(manifest, "-o", "json", code=10)
    assert refused.json["refusals"][0]["gate"]["kind"] == "RBAC"
    ns.wait_phase(refused.record["name"], "Refused")
    assert "is not recorded" in relobs.as_account("nobody", ("", "pods", "get")).apply(manifest, code=10).err
    assert "cannot be recorded" in relobs.as_account("writer", WORKLOADS).apply(manifest, code=1).err
    assert not ns.items("Deployment")
    relobs.as_account("pipeline", WORKLOADS, RECORDS).apply(manifest, "--wait")


def test_bad_input_stops_it_before_any_write(ns, relobs, tmp_path):
    (tmp_path / "1-good.yaml").write_text(as_yaml(ns.manifest()))
    (tmp_path / "2-broken.yaml").write_text("kind: ConfigMap\nmetadata:\n  name: a\n   labels: {}\n")
    ns.record("taken", "other", image="blue")

    assert f"{tmp_path}/2-broken.yaml:4: broken YAML" in relobs("apply", "-f", tmp_path, "--owner", "a", code=1).err
    assert "also defined at stdin:1" in relobs.apply([ns.manifest(), ns.manifest(image="green")], code=1).err
    assert "but -n says" in relobs.apply(ns.manifest(metadata={"namespace": "other"}), code=1).err
    assert "another --name" in relobs.apply(ns.manifest(), "--name", "taken", code=1).err
    assert "2 workloads" in relobs.apply([ns.manifest(), ns.manifest(name="api")], "--name", "one", code=2).err
    assert not ns.items("Deployment")


def test_a_lost_answer_never_doubles_a_record_or_invents_one(cluster, ns):
    def real(method):
        return lambda request: request.method == method and "dryRun" not in request.query and not lost()

    def lost():
        return any(request.fault and request.status for request in proxy.requests)

    with FaultProxy(cluster.kubeconfig) as proxy:
        relobs = Commands(ns, proxy.kubeconfig)
        with proxy.losing_answers(only=real("POST")):
            name = relobs.apply(ns.manifest(replicas=0), "-o", "name").out.strip()
        assert lost()
        proxy.requests.clear()
        with proxy.losing_answers(only=real("PATCH")):
            assert "may or may not" in relobs.apply(ns.manifest(image="green", replicas=0), code=1).err
    assert [record["metadata"]["name"] for record in ns.records()] == [name]
