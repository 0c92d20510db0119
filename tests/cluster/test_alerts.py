"""From a fault in the cluster to its owner's receiver, through the operator, Prometheus and Alertmanager."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.commands import Commands
from tests.harness.deploy_tools import deploy, migration, script
from tests.harness.monitoring import dashboard_queries, monitoring, samples
from tests.harness.waiting import consistently, eventually

BILLING = "billing-release-on-call"
KINDS = {"api": "Deployment", "ledger": "StatefulSet", "agent": "DaemonSet"}
QUICK_STALL = {"annotations": {"relobs.dev/stall-seconds": "2"}}


@pytest.fixture
def ns(cluster):
    with cluster.namespace(annotations={"relobs.dev/owner": BILLING}) as namespace:
        yield namespace


def observe_automatically(ns):
    ns.api.patch("Namespace", ns.name, {"metadata": {"labels": {"relobs.dev/observe": "true"}}})


def automatic_record(ns, target, phase):
    def find():
        records = ns.records(fields=f"spec.target.name={target},status.phase={phase}")
        return next((record for record in records if record["spec"]["origin"] == "Automatic"), None)

    return eventually(find, f"an automatic record of {target} that is {phase}")["metadata"]["name"]


def hold(seconds):
    expiry = datetime.now(UTC) + timedelta(seconds=seconds)
    return {"spec": {"decision": {"action": "Hold", "expiryTime": expiry.strftime("%Y-%m-%dT%H:%M:%SZ")}}}


def pages(stack, status, ns):
    """Each distinct alert, however often it was delivered."""
    alerts = {alert["fingerprint"]: alert for alert in stack.delivered(status, namespace=ns.name)}
    return sorted(
        (alert["labels"]["alertname"], alert["labels"]["name"], alert["receiver"]) for alert in alerts.values()
    )


def expect_pages(stack, status, ns, expected):
    def probe():
        assert pages(stack, status, ns) == sorted(expected)
        return True

    eventually(probe, f"the {status} alerts")


def dashboard_shows(stack, ns):
    # The filter hides kinds of outcome and error that have not happened.
    results = [(title, stack.query(query.removesuffix(" > 0"))) for title, query in dashboard_queries(ns.name)]
    assert [title for title, result in results if not result] == ["Release sets"]
    figures = {title: result[0]["value"][1] for title, result in results if result}
    expected = {"Operator": 1, "In flight": 0, "Stuck": 4, "Paused": 0, "Paused too long": 1, "Rejected or refused": 1}
    expected |= {"Failed": 0, "Regressed": 0}
    assert {title: float(figures[title]) for title in expected} == expected
    return True


def test_faults_reach_their_owners_once_and_resolve_after_the_repair(operator, ns):
    workloads = [ns.workload(kind, name, metadata=QUICK_STALL) for name, kind in KINDS.items()]
    workloads += [ns.deployment("held", metadata=QUICK_STALL), ns.deployment("idle", replicas=0)]
    workloads += [ns.deployment("frozen"), ns.deployment("checked")]
    for workload in workloads:
        ns.wait_rolled_out(workload)

    with monitoring(operator) as stack:
        # The declared records come first: alone, an automatic record would rightly page by itself.
        for name in KINDS:
            ns.release(f"{name}-green", name, "green-nopull", owner=BILLING, stallSeconds=2)
        ns.release("held-green", "held", "green-nopull", owner=BILLING, stallSeconds=2, **hold(3600)["spec"])
        for name in ("frozen", "idle"):
            ns.pause(name)
            pause = {"owner": "change-management", "maxSeconds": 1}
            ns.release(f"{name}-green", name, "green", owner=BILLING, pause=pause)
        ns.release("checked-green", "checked", "green", owner=BILLING, acceptance={"checks": [{"name": "smoke"}]})
        binding = ns.wait_phase("checked-green", "Verifying")["status"]["binding"]
        observe_automatically(ns)
        automatic_record(ns, "checked", "Succeeded")
        failure = {"check": "smoke", "result": "Failed"} | {key: binding[key] for key in ("revision", "revisionUid")}
        ns.patch_record("checked-green", {"spec": {"attestations": [failure]}})
        twins = {name: automatic_record(ns, name, "Stalled") for name in (*KINDS, "held")}
        ns.wait_phase("idle-green", "PauseExpired")

        expected = [("ReleaseStalled", f"{name}-green", "billing-pager") for name in KINDS]
        expected += [("ReleasePauseExpired", "frozen-green", "change-management")]
        expected += [("ReleaseRejected", "checked-green", "billing-pager")]
        expect_pages(stack, "firing", ns, expected)
        for alert in stack.delivered("firing", namespace=ns.name, alertname="ReleaseStalled"):
            assert alert["annotations"]["cause"] == "ImagePull"
            assert alert["labels"]["kind"] == KINDS[alert["labels"]["target"]]
            assert f"relobs explain {alert['labels']['name']} -n {ns.name}" in alert["annotations"]["description"]
        (latest,) = samples(
            operator.get("/metrics")[1], "relobs_workload_latest_phase", namespace=ns.name, target="checked"
        )
        assert latest.labels["phase"] == "Rejected"

        # A hold on either record silences the attempt, and the end of a hold lets it page.
        ns.patch_record(twins["api"], hold(3600))
        ns.patch_record("held-green", hold(2))
        expected += [("ReleaseStalled", "held-green", "billing-pager")]
        expect_pages(stack, "resolved", ns, [("ReleaseStalled", "api-green", "billing-pager")])
        expect_pages(stack, "firing", ns, expected)

        eventually(lambda: dashboard_shows(stack, ns), "the dashboard")

        ns.heal("green-nopull")
        ns.resume("frozen")
        ns.set_image("checked", "blue")
        expect_pages(stack, "resolved", ns, expected)
        assert pages(stack, "firing", ns) == sorted(expected)
        for kind in KINDS.values():
            for metric in ("rollout_duration_seconds_count", "recovery_duration_seconds_count", "outcomes_total"):
                query = f'sum(increase(relobs_{metric}{{kind="{kind}"}}[5m])) > 0'
                eventually(lambda query=query: stack.query(query), query)
        rules = [rule for group in stack.api("rules")["groups"] for rule in group["rules"]]
        assert {rule["health"] for rule in rules} == {"ok"}

    for kind in (*KINDS.values(), "ReleaseObservation"):
        ns.api.delete(kind, None, ns.name)
    eventually(lambda: ns.name not in operator.get("/metrics")[1], "the namespace's series to go")
    assert samples(operator.get("/metrics")[1], "relobs_leader")


def test_an_alert_survives_a_renamed_namespace_label_and_an_outage(operator, ns):
    observe_automatically(ns)
    with monitoring(operator, honor_labels=False) as stack:
        ns.deployment("api", "green-crash", metadata=QUICK_STALL)
        expected = [("ReleaseStalled", automatic_record(ns, "api", "Stalled"), "billing-pager")]
        expect_pages(stack, "firing", ns, expected)
        # The dashboard cannot work like this, and says so.
        eventually(lambda: stack.query(f"({dict(dashboard_queries())['Operator']}) == 2"), "the dashboard's warning")

        def firing():
            return stack.query(f'ALERTS{{namespace="{ns.name}", alertstate="firing"}}')

        with operator.away():
            eventually(lambda: stack.query('ALERTS{alertname="ReleaseObserverAbsent"}'), "the outage to be noticed")
            consistently(firing, "the alert", seconds=2)
        eventually(lambda: not stack.query('ALERTS{alertname="ReleaseObserverAbsent"}'), "the operator's return")
        assert firing()
        assert pages(stack, "resolved", ns) == []

        ns.heal("green-crash")
        expect_pages(stack, "resolved", ns, expected)


def test_a_failed_release_pages_once_however_its_members_or_its_command_failed(operator, ns, tmp_path):
    def release(name, bodies, *then):
        command = script(deploy("kubectl", tmp_path, bodies, "-n", ns.name), *then)
        flags = ("--name", name, "--owner", BILLING, "--stall", "2s", "--commit", "3f9c2ab", "--no-wait")
        ns.relobs("run", *flags, "--", *command, check=False)

    def services(image):
        return [ns.manifest(name=name, image=image, replicas=1) for name in ("api", "web")]

    def alerts(status):
        return [alert for alert, _, _ in pages(stack, status, ns)]

    with monitoring(operator) as stack:
        release("first", [migration(ns, "green-crash"), *services("green-nopull")])
        eventually(
            lambda: len(stack.query(f'relobs_attempt_covered{{namespace="{ns.name}"}}')) == 2, "two to be covered"
        )
        eventually(lambda: len(ns.records(fields="status.phase=Stalled")) == 2, "both services to stall")
        eventually(lambda: alerts("firing"), "the page")
        consistently(lambda: len(alerts("firing")) == 1, "one page", seconds=4)
        description = stack.delivered("firing", namespace=ns.name)[0]["annotations"]["description"]
        assert "commit 3f9c2ab" in description
        assert "more of release set first" in description
        assert stack.query(dict(dashboard_queries(ns.name))["Release sets"])

        ns.api.delete("Job", "migrate", ns.name)
        release("second", services("blue"))
        Commands(ns)("wait", "releaseset/second")
        eventually(lambda: alerts("resolved") == alerts("firing"), "the successful release to end the alert")

        release("third", services("amber"), "exit 1")
        eventually(lambda: ("ReleaseSetFailed", "third", "billing-chat") in pages(stack, "firing", ns), "the warning")
