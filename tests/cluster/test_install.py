"""Installing, upgrading and removing the operator, on a cluster that starts without the CRDs."""

import json
import shutil

import pytest
import yaml

from release_observer.sandbox.programs import program
from tests.harness.chart import CHART, HELM_3, HELM_4, NAME, RESTRICTED, operator_of
from tests.harness.cluster import ROOT, simulated_cluster
from tests.harness.namespace import RECORD
from tests.harness.waiting import eventually

CRD = ("CustomResourceDefinition", "releaseobservations.relobs.dev")
SET_CRD = ("CustomResourceDefinition", "releasesets.relobs.dev")
DEPLOY = ROOT / "deploy"


@pytest.fixture(scope="module")
def own_cluster():
    with simulated_cluster(crd=False, nodes=2) as cluster:
        yield cluster


@pytest.fixture
def bare(own_cluster):
    for crd in (CRD, SET_CRD):
        own_cluster.api.delete(*crd)
    eventually(lambda: not any(own_cluster.api.find(*crd) for crd in (CRD, SET_CRD)), "the CRDs to go")
    return own_cluster


def wait_for_crd(cluster):
    eventually(lambda: cluster.api.answers(cluster.api.path(RECORD)), "the CRD to be served")


def columns(cluster):
    return [column["name"] for column in cluster.api.get(*CRD)["spec"]["versions"][0]["additionalPrinterColumns"]]


def earlier_chart(directory):
    """The chart with a CRD that lacks the last column."""
    chart = shutil.copytree(CHART, directory / "chart")
    crd = yaml.safe_load((chart / "files/crd.yaml").read_text())
    missing = crd["spec"]["versions"][0]["additionalPrinterColumns"].pop()
    (chart / "files/crd.yaml").write_text(yaml.safe_dump(crd))
    return chart, missing["name"]


def leftovers(cluster):
    kinds = ("Deployment", "Service", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")
    labels = f"app.kubernetes.io/name={NAME}"
    return [(kind, body["metadata"]["name"]) for kind in kinds for body in cluster.api.items(kind, labels=labels)]


@pytest.mark.parametrize("version", [HELM_3, HELM_4])
def test_records_survive_helms_install_upgrade_and_uninstall(bare, tmp_path, version):
    earlier, new_column = earlier_chart(tmp_path)
    with bare.namespace(labels=RESTRICTED) as home, bare.namespace() as ns:

        def helm(command, *arguments):
            return bare.helm(command, NAME, *arguments, "--namespace", home, version=version)

        helm("install", earlier)
        deployment = home.wait_rolled_out(NAME)
        assert len({pod["spec"]["nodeName"] for pod in home.pods()}) == 2
        assert new_column not in columns(bare)

        wait_for_crd(bare)
        with operator_of(bare, deployment):
            ns.record("blue", ns.deployment())
            ns.wait_phase("blue", "Succeeded")

        def same_verdict():
            record = ns.get_record("blue")
            return (record["metadata"]["uid"], record["status"]) == (verdict["metadata"]["uid"], verdict["status"])

        verdict = ns.get_record("blue")
        options = [f"--set={name}.enabled=true" for name in ("networkPolicy", "podDisruptionBudget", "dashboard")]
        helm("upgrade", CHART, "--set=image.tag=next", "--wait", *options)
        assert home.live(NAME)["spec"]["template"]["spec"]["containers"][0]["image"].endswith(":next")
        assert new_column in columns(bare)
        assert same_verdict()

        helm("uninstall")
        assert leftovers(bare) == []
        assert same_verdict()

        # A new install adopts the CRD, and even dropping it from the release leaves it.
        helm("install", CHART)
        helm("upgrade", CHART, "--set=crds.enabled=false,leaderElection.enabled=false,replicaCount=1")
        helm("uninstall")
        assert not any("deletionTimestamp" in bare.api.get(*crd)["metadata"] for crd in (CRD, SET_CRD))
        assert same_verdict()


def test_deploy_works_with_kubectl_apply_and_the_operator_can_be_deleted_alone(bare):
    first = bare.kubectl("apply", "-f", DEPLOY)
    assert "Warning" not in first.stderr
    bare.kubectl("-n", NAME, "rollout", "status", f"deployment/{NAME}")
    bare.kubectl("diff", "-k", DEPLOY)

    wait_for_crd(bare)
    with bare.namespace() as ns:
        ns.record("kept", image="blue")
        bare.kubectl("delete", "-f", DEPLOY / "operator.yaml", "-f", DEPLOY / "user-roles.yaml")
        assert leftovers(bare) == []
        assert ns.get_record("kept")


def test_a_kustomize_overlay_sets_the_image_and_the_namespace(bare, tmp_path):
    shutil.copytree(DEPLOY, tmp_path / "base")
    images = [{"name": NAME, "newName": "registry.example/relobs", "newTag": "7"}]
    overlay = {"resources": ["base"], "namespace": "elsewhere", "images": images}
    (tmp_path / "kustomization.yaml").write_text(json.dumps(overlay))
    manifests = bare.run(program("kustomize"), "build", tmp_path).stdout
    bare.kubectl("apply", "--server-side", "-f", "-", input=manifests)
    try:
        deployment = bare.api.get("Deployment", NAME, "elsewhere")
        assert deployment["spec"]["template"]["spec"]["containers"][0]["image"] == "registry.example/relobs:7"
        wait_for_crd(bare)
        with operator_of(bare, deployment):
            eventually(lambda: bare.api.get("Lease", NAME, "elsewhere")["spec"]["holderIdentity"], "a leader")
    finally:
        bare.kubectl("delete", "--wait=false", "-f", "-", input=manifests)
        eventually(lambda: not leftovers(bare), "the install to go")
