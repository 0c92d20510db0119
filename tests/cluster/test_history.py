"""`relobs history` and the metrics over releases that other tools make and undo."""

import csv
import io
from datetime import UTC, datetime

import pytest

from tests.harness.commands import Commands
from tests.harness.deploy_tools import deploy, kubectl
from tests.harness.monitoring import samples
from tests.harness.proxy import FaultProxy
from tests.harness.waiting import eventually

OBSERVED = {"labels": {"relobs.dev/observe": "true"}}
COUNTERS = ("failures_total", "rollbacks_total", "recovery_duration_seconds_count", "recovery_duration_seconds_sum")


def counters(operator):
    page = operator.get("/metrics")[1]
    return [sum(sample.value for sample in samples(page, f"relobs_{name}")) for name in COUNTERS]


def finished_history(ns, releases):
    def probe():
        found = Commands(ns)("history", "deployment/web", "-o", "json").json
        assert [bool(release["finishTime"]) for release in found["releases"]] == [True] * releases
        assert all(record.get("status", {}).get("finishTime") for record in ns.records())
        return found

    return eventually(probe, f"{releases} finished releases")


def assert_one_failure_and_one_recovery(operator, ns, before):
    history = finished_history(ns, 3)
    back, bad, _ = history["releases"]
    assert (back["rollback"], bad["rolledBack"], history["lastGood"]) == (True, True, back["name"])
    figures = history["summary"]
    assert [figures[name] for name in ("releases", "failed", "rolledBack", "recoveries")] == [3, 1, 1, 1]
    added = [now - earlier for now, earlier in zip(counters(operator), before, strict=True)]
    assert added == [1, 1, 1, pytest.approx(figures["medianRecoverySeconds"], abs=1)]
    return bad


@pytest.mark.parametrize("wrapped", [False, True], ids=["automatic", "under run too"])
def test_an_upgrade_that_helm_rolls_back_is_one_failure_and_one_recovery(operator, cluster, ns, tmp_path, wrapped):
    def upgrade(image, *flags):
        command = deploy("helm4", tmp_path, [ns.manifest(image=image, metadata=OBSERVED)], "-n", ns.name, *flags)
        if wrapped and flags:
            return ns.relobs("run", "--owner", "shop", "--", *command, check=False).returncode
        return cluster.run(*command, check=False).returncode

    assert upgrade("blue") == 0
    finished_history(ns, 1)
    before = counters(operator)

    assert upgrade("green-crash", "--rollback-on-failure", "--timeout=6s") != 0

    bad = assert_one_failure_and_one_recovery(operator, ns, before)
    assert (bad["failureCause"], len(bad["records"])) == ("ReplacedWhileBlocked", 1 + wrapped)


def test_an_undone_success_is_a_failure_and_history_tells_what_ran_when(operator, cluster, ns):
    ns.deployment(metadata=OBSERVED)
    finished_history(ns, 1)
    before = counters(operator)
    ns.set_image("web", "green")
    finished_history(ns, 2)
    then = datetime.now(UTC).replace(microsecond=0)
    eventually(lambda: (datetime.now(UTC) - then).seconds >= 2, "a later second, also by the API server's clock")

    cluster.run(*kubectl("rollout", "undo", "deployment/web", "-n", ns.name))

    bad = assert_one_failure_and_one_recovery(operator, ns, before)
    with FaultProxy(cluster.kubeconfig) as proxy:
        relobs = Commands(ns, proxy.kubeconfig)
        past = relobs("history", "deployment/web", "--at", then.isoformat(), "-o", "json").json
    assert [(each["name"], each["phaseThen"]) for each in past["releases"]] == [(bad["name"], "Succeeded")]
    lists = [request for request in proxy.requests if request.path.endswith(("observations", "pods", "replicasets"))]
    assert lists
    assert all({"fieldSelector", "labelSelector"} & set(request.query) for request in lists)
    assert "do not show what ran" in Commands(ns)("history", "deployment/web", "--at", "1d").out
    assert "image blue -> green" in Commands(ns)("history", "deployment/web").out


def test_the_export_has_a_row_for_each_release_of_each_workload_and_keeps_text_as_text(operator, cluster, ns):
    source = {"commit": "1234e56", "actor": '=HYPERLINK("x");@SUM(1)\n##[error]'}
    ns.deployment("api", replicas=1, metadata=OBSERVED)
    # In the list, a workload's records lie apart.
    ns.record("z-blue", ns.deployment(replicas=1), settleSeconds=0, source=source)
    ns.wait_phase("z-blue", "Succeeded")
    ns.record("a-blue", settleSeconds=0)
    ns.record("look", owner="neighbour", metadata={"labels": {"relobs.dev/read-only": "true"}})
    ns.release("a-stuck", "web", "nopull", stallSeconds=1, owner="shop")
    ns.wait_phase("a-stuck", "Stalled")
    relobs = Commands(ns)

    text = relobs("history", "-o", "csv").out
    rows = {row["record"]: row for row in csv.DictReader(io.StringIO(text))}
    assert sorted(row["workload"] for row in rows.values()) == ["api", "web", "web"]
    first = next(row for row in rows.values() if row["commit"])
    assert (first["commit"], first["actor"][:3], first["good"]) == ("'1234e56", "'=H", "true")
    assert (next(iter(rows)), rows["a-stuck"]["failureCause"]) == ("a-stuck", "Stalled")
    exported = relobs("history", "-A", "-o", "json")
    mine = [row for row in exported.json["releases"] if row["namespace"] == ns.name]
    assert [list(row) for row in mine] == [list(row) for row in rows.values()]
    assert source["actor"] in [row["actor"] for row in mine]
    assert "##[" not in text + exported.out
    assert [row["record"] for row in relobs("history", "--owner", "shop", "-o", "json").json["releases"]] == ["a-stuck"]
    assert relobs("history", "--owner", "neighbour", "-o", "json").json == {"releases": []}
    assert len(relobs("history", "deploy/web", "--since", "1h", "-o", "csv").out.splitlines()) == 3
    assert "and 2 older" in relobs("history", "--limit", "1").out

    with FaultProxy(cluster.kubeconfig) as proxy, proxy.answering(403):
        refused = Commands(ns, proxy.kubeconfig)("history", "-o", "csv", code=1)
    assert (refused.out, "may not list" in refused.err) == ("", True)
