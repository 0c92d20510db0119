"""The example chart under Helm 4's --wait."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.cluster import ROOT
from tests.harness.waiting import eventually


def helm(ns, *arguments, timeout="90s", check=True):
    return ns.cluster.helm(*arguments, "-n", ns.name, "--wait", "--timeout", timeout, "--force-conflicts", check=check)


def upgrade(ns, image, *values, proof=False, **options):
    values += () if proof else ("observation.spec.settleSeconds=0",)
    settings = [f"--set={value}" for value in (f"image={ns.image(image)}", "replicas=2", *values)]
    return helm(ns, "upgrade", "--install", "web", ROOT / "examples/helm", *settings, **options)


def record_of(ns, image):
    """The one record that names this image."""
    found = [record for record in ns.records() if ns.image(image) in str(record["spec"]["intent"])]
    assert len(found) == 1
    return found[0]


def wait_for(ns, image, phase):
    name = eventually(lambda: record_of(ns, image), f"a record of {image}")["metadata"]["name"]
    return ns.wait_phase(name, phase)


def supersede_green(ns, *values):
    """Green never becomes ready, and somebody else replaces it while Helm waits."""
    with ThreadPoolExecutor() as pool:
        upgrading = pool.submit(upgrade, ns, "green-unready", *values, check=False)
        eventually(lambda: record_of(ns, "green-unready")["status"].get("binding", {}).get("revision"), "green")
        ns.set_image("web", "amber")
        return upgrading.result()


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_each_upgrade_and_rollback_passes_on_a_verdict_of_its_own(operator, ns, kind):
    steps = [
        lambda: upgrade(ns, "blue", f"kind={kind}"),
        lambda: upgrade(ns, "green", f"kind={kind}"),
        lambda: helm(ns, "rollback", "web", "1"),
    ]
    if kind == "Deployment":
        steps += [
            lambda: upgrade(ns, "green"),
            lambda: upgrade(ns, "green", "config.LOG_LEVEL=debug", proof=True),
            lambda: helm(ns, "rollback", "web", "2"),
        ]
    uids = set()
    for revision, step in enumerate(steps, start=1):
        step()
        (record,) = ns.records()
        assert (record["status"]["phase"], record["status"]["binding"]["revision"]) == ("Succeeded", revision)
        uids.add(record["metadata"]["uid"])
    assert len(uids) == len(steps)


def test_a_superseded_release_fails_and_its_retry_is_judged_anew(operator, ns):
    upgrade(ns, "blue")
    failed = supersede_green(ns)
    assert failed.returncode == 1
    assert "was replaced by revision 3" in failed.stderr
    assert record_of(ns, "green-unready")["status"]["phase"] == "Superseded"

    ns.heal("green-unready")
    upgrade(ns, "green-unready")
    assert record_of(ns, "green-unready")["status"]["binding"]["revision"] == 4


def test_an_expired_pause_fails(operator, ns):
    upgrade(ns, "blue")
    ns.pause("web")
    failed = upgrade(ns, "green", "observation.spec.pause.maxSeconds=1", check=False)
    assert failed.returncode == 1
    assert "pause ran out" in failed.stderr
    assert record_of(ns, "green")["status"]["phase"] == "PauseExpired"


def test_nothing_passes_while_the_operator_is_down(operator, ns):
    upgrade(ns, "blue")
    with operator.away():
        # Each has the intent of the record that has already succeeded.
        for attempt in (
            lambda: upgrade(ns, "blue", timeout="3s", check=False),
            lambda: helm(ns, "rollback", "web", "1", timeout="3s", check=False),
        ):
            assert attempt().returncode == 1
            assert record_of(ns, "blue")["status"] == {"observedGeneration": -1}
        upgrade(ns, "green", "observation.spec.blocking=false")
    wait_for(ns, "green", "Succeeded")


def test_a_record_that_is_not_blocking_holds_nothing_up(operator, ns):
    upgrade(ns, "blue", "observation.spec.blocking=false")
    assert supersede_green(ns, "observation.spec.blocking=false").returncode == 0
    wait_for(ns, "green-unready", "Superseded")


def test_helm_ignores_an_ordinary_record_that_is_not_blocking(operator, ns, tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: record, version: 1.0.0}")
    manifest = (ROOT / "examples/basic/observation.yaml").read_text() + "  blocking: false\n"
    (tmp_path / "templates/record.yaml").write_text(manifest)
    helm(ns, "install", "record", tmp_path)
    assert [record["status"]["reason"] for record in ns.records()] == ["TargetNotFound"]


def test_the_gate_file_judges_each_revision_of_a_chart_that_knows_nothing_else_of_it(operator, ns, tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")
    shutil.copy(ROOT / "examples/helm/gate.yaml", tmp_path / "templates")

    def release(image, **options):
        manifest = ns.manifest(
            "Deployment", "web", image, 1, metadata={"labels": {"app.kubernetes.io/instance": "shop"}}
        )
        (tmp_path / "templates/web.yaml").write_text(json.dumps(manifest))
        return helm(ns, "upgrade", "--install", "shop", tmp_path, **options)

    release("blue")
    with ThreadPoolExecutor() as pool:
        upgrading = pool.submit(release, "green-unready", check=False)
        wait_for(ns, "green-unready", "Progressing")
        ns.set_image("web", "amber")
        assert "was replaced by revision 3" in upgrading.result().stderr
    release("blue")
    # The failed revision's set is still there, and must not answer for the rollback to it.
    ns.heal("green-unready")
    helm(ns, "rollback", "shop", "2")
    assert ns.get("ReleaseSet", "shop-2")["status"]["phase"] == "Succeeded"
