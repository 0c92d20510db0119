"""What the Flux page says of idle reconciliations and of the recipes with a single record."""

import json

import pytest

from tests.harness.gitops.application import EXAMPLES

kustomization = pytest.mark.parametrize("app", ["kustomization"], indirect=True)


def files_of(folder, under):
    return {f"{under}/{path.relative_to(folder)}": path.read_text() for path in folder.rglob("*") if path.is_file()}


@kustomization
@pytest.mark.timeout(900)
def test_fifty_idle_reconciliations_add_no_record_and_change_no_figure(operator, ns, app):
    def history():
        summary = json.loads(ns.relobs("history", "deployment/web", "-o", "json").stdout)["summary"]
        counters = ("relobs_outcomes_total", "relobs_adoptions_total", "relobs_rollout_duration_seconds_count")
        lines = [line for line in operator.get("/metrics")[1].splitlines() if line.startswith(counters)]
        return [record["metadata"]["uid"] for record in ns.records()], summary, lines

    assert app.release({"web": app.workload("blue"), "gate": app.gate()}).passed
    before, sets = history(), set()
    for _ in range(50):
        app.sync()
        assert app.result().passed
        sets.add(ns.get("ReleaseSet", "invoice-api")["metadata"]["uid"])
    assert len(sets) == 50
    assert history() == before


@kustomization
def test_the_single_record_follows_an_image_update_and_passes_after_a_restart_and_a_heal(operator, ns, app):
    app.repository.commit(files_of(EXAMPLES / "flux/app", "app"))
    assert app.release({}).passed
    app.spec = {"images": [{"name": "registry.example/invoice", "newTag": "green"}]}
    app.sync()
    assert app.result().passed
    (record,) = ns.records()
    assert (record["status"]["phase"], record["status"]["binding"]["revision"]) == ("Succeeded", 2)
    for change in (
        ("rollout", "restart", "deployment/invoice-api"),
        ("set", "image", "deployment/invoice-api", "app=amber"),
    ):
        ns.kubectl(*change)
        ns.wait_rolled_out("invoice-api")
        app.sync()
        assert app.result().passed


@pytest.mark.parametrize("app", ["helmrelease"], indirect=True)
def test_the_example_chart_installs_as_it_is_and_fails_a_stuck_upgrade(operator, ns, app):
    app.repository.commit(files_of(EXAMPLES / "helm", "chart"))
    assert app.release({}).passed
    app.spec = {"values": {"image": ns.image("green-nopull"), "observation": {"spec": {"stallSeconds": 3}}}}
    app.sync()
    assert not app.result().passed
    assert [record["status"]["phase"] for record in ns.records()] == ["Stalled"]
