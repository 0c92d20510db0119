"""Every suggested command, taken from where it is shown, pasted into a shell, and checked for its effect."""

import json
import os
import pty
import re
import string
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from release_observer.configuration.result import restart_command
from release_observer.sandbox.programs import program
from release_observer.suggestions import Flags, Suggestion, naming_cluster
from tests.harness import gates
from tests.harness.commands import as_yaml, core, image_of, invoke
from tests.harness.gates import active, wait_blocker
from tests.harness.monitoring import MONITORING, debian_program
from tests.harness.proxy import FaultProxy
from tests.harness.rollouts import API_VERSION, rollout_definition
from tests.harness.waiting import TIMEOUT, eventually
from tests.released.stored import job

pytestmark = pytest.mark.usefixtures("operator")

TESTED = set()
HOUR = timedelta(hours=1)


def runs(*suggestions):
    """Says which suggestions a test runs. The fixture `desk` fails the test if it leaves one out."""

    def mark(test):
        TESTED.update(suggestions)
        test.suggestions = set(suggestions)
        return test

    return mark


def pattern_of(suggestion):
    parts = string.Formatter().parse(suggestion.template)
    return "".join(re.escape(literal) + ("[^`\n]*" if key else "") for literal, key, _, _ in parts)


class Desk:
    """Someone who reads a command while `prod` is the current context, and pastes it after switching to another.

    The other context may do nothing, so a command that does not name its cluster fails.
    """

    def __init__(self, ns, directory):
        self.ns, self.directory, self.ran = ns, directory, set()
        self.reach(ns.cluster.kubeconfig)

    def reach(self, kubeconfig):
        config = yaml.safe_load(kubeconfig.read_text())
        own = yaml.safe_load(self.ns.cluster.kubeconfig.read_text())["clusters"][0]["cluster"]
        config["contexts"][0]["name"] = "prod"
        config["contexts"].append({"name": "other", "context": {"cluster": "other", "user": "nobody"}})
        config["clusters"].append({"name": "other", "cluster": own})
        config["users"].append({"name": "nobody", "user": {"token": "wrong"}})
        for current in ("prod", "other"):
            (self.directory / current).write_text(json.dumps(config | {"current-context": current}))

    def relobs(self, command, *arguments, **options):
        environment = self.ns.cluster.env | {"KUBECONFIG": str(self.directory / "prod"), "COLUMNS": None}
        done = invoke(command, "-n", self.ns.name, *arguments, env=environment, **options)
        return done.out + done.err

    def release(self, name, bodies, *flags, **options):
        return self.relobs("apply", "-f", "-", "--name", name, *flags, input=as_yaml(bodies), **options)

    def run(self, name, bodies, **options):
        manifest = self.directory / "app.yaml"
        manifest.write_text(as_yaml(bodies))
        return self.relobs("run", "--name", name, "--", program("kubectl"), "apply", "-f", manifest, **options)

    def explain(self, name):
        return self.relobs("explain", name)

    def offered(self, suggestion, name):
        """What `explain` shows, once it has that suggestion."""
        return eventually(lambda: re.search(pattern_of(suggestion), text := self.explain(name)) and text, suggestion)

    def paste(self, suggestion, text, *, fill=None, code=0):
        """Run the suggestion that `text` shows. One with a blank must be refused until `fill` is typed into it."""
        found = re.search(pattern_of(suggestion), text)
        assert found, f"no {suggestion} in:\n{text}"
        command = found[0]
        if fill:
            assert "Invalid value" in self._shell(command, 2)
            command = command.replace("''", f"'{fill}'")
        self.ran.add(suggestion)
        return self._shell(command, code)

    def follow(self, suggestion, name, **options):
        return self.paste(suggestion, self.offered(suggestion, name), **options)

    def _shell(self, command, code):
        path = os.pathsep.join([str(Path(sys.executable).parent), str(program("kubectl").parent), os.defpath])
        environment = self.ns.cluster.env | {"KUBECONFIG": str(self.directory / "other"), "PATH": path}
        # A rollback asks for confirmation on a terminal.
        keyboard, terminal = pty.openpty()
        try:
            os.write(keyboard, b"y\n")
            done = subprocess.run(
                ["bash", "-c", command],
                env=environment,
                stdin=terminal,
                capture_output=True,
                text=True,
                timeout=TIMEOUT,
            )
        finally:
            os.close(keyboard)
            os.close(terminal)
        assert done.returncode == code, f"{command} exited {done.returncode}:\n{done.stdout}{done.stderr}"
        return done.stdout + done.stderr


@pytest.fixture
def desk(request, ns, tmp_path):
    desk, failures = Desk(ns, tmp_path), request.session.testsfailed
    yield desk
    assert request.session.testsfailed > failures or desk.ran == request.function.suggestions


def test_every_suggestion_has_a_test():
    assert set(Suggestion) == TESTED


@runs(Suggestion.DESCRIBE, Suggestion.LAST_LOGS, Suggestion.HISTORY, Suggestion.ROLL_BACK, Suggestion.WAIT)
def test_a_crash_loop_offers_its_rollback_at_once(desk, ns):
    desk.release("good", ns.manifest(replicas=1), "--wait")
    created = desk.release("bad", ns.manifest(image="crash", replicas=1))
    wait_blocker(ns, "bad", "CrashLoop app")
    pod = ns.pods("web", "crash")[0]["metadata"]["name"]

    text = desk.explain("bad")

    assert text.startswith("Blocked: ")
    assert re.search(rf"Name: +{pod}\n", desk.paste(Suggestion.DESCRIBE, text))
    assert log_asked_for(desk, Suggestion.LAST_LOGS, "bad") == (pod, {"container": "app", "previous": "true"})
    assert re.findall("^(bad|good) ", desk.paste(Suggestion.HISTORY, text), re.M) == ["bad", "good"]
    desk.paste(Suggestion.ROLL_BACK, text, fill="it crashes")
    assert image_of(ns.wait_rolled_out("web")) == ns.image("blue")
    assert ns.get_record("bad")["spec"]["decision"]["reason"] == "it crashes"
    assert "Superseded" in desk.paste(Suggestion.WAIT, created, code=4)


def log_asked_for(desk, suggestion, name):
    """Simulated nodes serve no logs, so the effect is the request: its Pod and its parameters."""
    with FaultProxy(desk.ns.cluster.kubeconfig) as proxy, proxy.answering(404, lambda each: each.path.endswith("/log")):
        desk.reach(proxy.kubeconfig)
        desk.follow(suggestion, name, code=1)
        desk.reach(desk.ns.cluster.kubeconfig)
    (request,) = (each for each in proxy.requests if each.path.endswith("/log"))
    return request.path.split("/")[-2], dict(request.query)


@runs(Suggestion.EXPLAIN, Suggestion.LOGS, Suggestion.ROLL_BACK_SET, Suggestion.SCALE, Suggestion.DISMISS)
def test_a_failed_migration_offers_the_rollback_of_what_shipped_with_it(desk, ns):
    desk.release("good", ns.manifest(replicas=1), "--wait")
    log = desk.run("shop", [ns.manifest(image="green"), job(ns, "migrate", "crash")], code=14)
    ns.wait_rolled_out("web")

    whole = desk.paste(Suggestion.EXPLAIN, log[log.rindex("relobs explain") :])

    assert whole.startswith("Failed")
    (pod,) = (each["metadata"]["name"] for each in ns.items("Pod") if each["metadata"]["name"].startswith("migrate-"))
    assert log_asked_for(desk, Suggestion.LOGS, "job/migrate") == (pod, {"container": "app"})
    of_the_job = desk.explain("job/migrate")
    assert re.search(pattern_of(Suggestion.ROLL_BACK_SET), of_the_job)[0] in whole
    rolled_back = desk.paste(Suggestion.ROLL_BACK_SET, of_the_job, fill="bad migration")
    assert image_of(ns.live("web")) == ns.image("blue")
    desk.paste(Suggestion.SCALE, rolled_back)
    assert ns.live("web")["spec"]["replicas"] == 1
    eventually(lambda: "relobs rollback" not in desk.explain("releaseset/shop") + desk.explain("job/migrate"))
    desk.paste(Suggestion.DISMISS, of_the_job, fill="rolled back")
    eventually(lambda: "job/migrate" not in desk.relobs("status"), "the Job's row to go")


@runs(Suggestion.EXTEND_PAUSE, Suggestion.RESUME, Suggestion.VERIFY)
def test_a_pause_is_extended_and_resumed_and_the_check_is_run(desk, ns, operator):
    def pause_until(earliest):
        record = ns.wait_record("web", lambda status: datetime.fromisoformat(status["pause"]["expiryTime"]) >= earliest)
        return datetime.fromisoformat(record["status"]["pause"]["expiryTime"]), record["status"]["pause"].get("reason")

    desk.release("web", ns.manifest(spec={"paused": True}), "--check", "smoke", "--pause-max", "1s", "--wait", code=5)
    before = datetime.now(UTC) - timedelta(seconds=2)
    desk.follow(Suggestion.EXTEND_PAUSE, "web")
    assert pause_until(before + HOUR)[0] <= datetime.now(UTC) + HOUR + timedelta(seconds=2)

    # What was shown before someone else set a longer pause still extends that.
    text = desk.explain("web")
    desk.relobs("pause", "web", "--for", "50h", "--reason", "freeze")
    long, _ = pause_until(before + 50 * HOUR)
    desk.paste(Suggestion.EXTEND_PAUSE, text)
    assert pause_until(long + HOUR) == (long + HOUR, "freeze")

    desk.paste(Suggestion.RESUME, text)
    ns.wait_phase("web", "Verifying")
    assert "no pause to extend" in desk.paste(Suggestion.EXTEND_PAUSE, text, code=1)
    desk.follow(Suggestion.VERIFY, "web", fill=f"http://127.0.0.1:{operator.port}/healthz")
    ns.wait_phase("web", "Succeeded")


@runs(Suggestion.REPAIR, Suggestion.SILENCE, Suggestion.EXPLAIN)
def test_an_alert_leads_to_a_decision(desk, ns, tmp_path):
    desk.release("bad", ns.manifest(image="nopull"), "--stall", "1s", "--wait", code=3)

    text = desk.paste(Suggestion.EXPLAIN, stall_alert(ns.name, "bad", tmp_path))

    assert text.startswith("Stalled")
    desk.paste(Suggestion.REPAIR, text, fill="pushing the image")
    assert ns.get_record("bad")["spec"]["decision"]["action"] == "Repair"
    desk.paste(Suggestion.SILENCE, text, fill="the registry is down")
    decision = ns.get_record("bad")["spec"]["decision"]
    assert (decision["action"], decision["reason"]) == ("Hold", "the registry is down")
    assert timedelta(minutes=55) < datetime.fromisoformat(decision["expiryTime"]) - datetime.now(UTC) <= HOUR
    # Either would replace the hold, however long that is.
    assert "relobs decide" not in desk.explain("bad")


def stall_alert(namespace, name, directory):
    """The description of ReleaseStalled, which promtool confirms word for word."""
    labels = {"namespace": namespace, "name": name, "kind": "Deployment", "target": "web", "owner": "team"}
    selector = ",".join(f'{key}="{value}"' for key, value in (labels | {"phase": "Stalled", "reason": "R"}).items())
    command = Suggestion.EXPLAIN.command(Flags("prod"), namespace, name=name)
    annotations = {
        "summary": f"The release of Deployment {namespace}/web has stalled",
        "cause": "R",
        "description": f"It has stopped making progress. team chooses repair, hold or rollback. Run: {command}",
        "runbook_url": "docs/alerts.md#releasestalled",
    }
    alert = {"exp_labels": labels | {"severity": "critical"}, "exp_annotations": annotations}
    test = {
        "interval": "1m",
        "external_labels": {"cluster": "prod"},
        "input_series": [{"series": f"relobs_attempt_phase_since_timestamp_seconds{{{selector}}}", "values": "0x5"}],
        "alert_rule_test": [{"eval_time": "2m", "alertname": "ReleaseStalled", "exp_alerts": [alert]}],
    }
    (directory / "test.json").write_text(json.dumps({"rule_files": [str(MONITORING / "rules.yaml")], "tests": [test]}))
    subprocess.run([debian_program("promtool"), "test", "rules", directory / "test.json"], check=True)
    return annotations["description"]


@runs(Suggestion.OBSERVE, Suggestion.DELETE_POD)
def test_a_stale_pod_is_deleted_once_and_its_release_gets_a_record(desk, ns):
    web = ns.statefulset(wait=True)
    ns.release("bad", web, "crash")
    wait_blocker(ns, "bad", "CrashLoop app")
    ns.set_image(web, "blue")

    text = desk.offered(Suggestion.DELETE_POD, "statefulset/web")
    ns.record("back", ns.live(web))
    wait_blocker(ns, "back", "StalePod web-1")
    desk.paste(Suggestion.DELETE_POD, text)

    ns.wait_phase("back", "Succeeded")
    # The Pod of that name is now a healthy one.
    assert "kubectl delete" not in desk.explain("back")
    assert "Succeeded" in desk.paste(Suggestion.OBSERVE, text)
    assert len(ns.records()) == 3


@runs(Suggestion.WAKE, Suggestion.FORCE_DELETE_POD, Suggestion.DELETE_NODE)
def test_what_holds_a_release_from_outside_is_removed(desk, cluster, ns):
    """The first two blockers need ten seconds to show, so they share them."""
    recreate = {"strategy": {"type": "Recreate"}}
    idle = ns.deployment("idle", "blue-stop3", 1, spec=recreate, pod={"terminationGracePeriodSeconds": 30})
    stuck = ns.deployment("stuck", "old", 1, spec=recreate, wait=True)
    ns.wait_rolled_out(idle)
    ns.behave(ns.pods("idle")[0], "evicted")
    eventually(lambda: sorted(pod["status"]["phase"] for pod in ns.pods("idle")) == ["Failed", "Running"])
    ns.wait_rolled_out(idle)
    with ns.lingering("old"):
        ns.release("idle", idle, "green")
        ns.release("stuck", stuck, "green")

        with cluster.extra_node("doomed"):
            agent = ns.daemonset("agent", pod={"tolerations": [{"operator": "Exists"}]}, wait=True)
            with cluster.node_dead("doomed"):
                ns.release("agent", agent, "green")
                ns.wait_record("agent", lambda status: active(status)[:1] == ["NodeNotReady doomed"])
                desk.follow(Suggestion.DELETE_NODE, "agent")
                assert "doomed" not in cluster.nodes()

        for name, suggestion in (("stuck", Suggestion.FORCE_DELETE_POD), ("idle", Suggestion.WAKE)):
            ns.wait_record(name, active)
            desk.follow(suggestion, name)
            ns.wait_phase(name, "Succeeded")


@runs(Suggestion.DESCRIBE_CLAIMS, Suggestion.DESCRIBE_LIMITS, Suggestion.LIST_CONSTRAINTS)
def test_the_gates_that_a_hint_names_are_shown(desk, ns, tmp_path):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    ns.record(
        "db", ns.statefulset("db", spec={"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]})
    )
    assert re.search(r"Name: +data-db-0\n.*Status: +Pending", desk.follow(Suggestion.DESCRIBE_CLAIMS, "db"), re.S)

    large = {"resources": {"limits": {"cpu": "2"}}}
    gates.limit_range(ns, max={"cpu": "1"})
    gates.wait_refusing(ns, "maximum cpu usage", container=large)
    foreseen = desk.relobs("preflight", "-f", "-", input=as_yaml(ns.manifest(container=large)), code=10)
    assert re.search(r"Container +cpu +- +1 ", desk.paste(Suggestion.DESCRIBE_LIMITS, foreseen))
    ns.record("large", ns.deployment("large", container=large))
    assert re.search(r"Container +cpu +- +1 ", desk.follow(Suggestion.DESCRIBE_LIMITS, "large"))

    with gates.denying_webhook(ns, tmp_path, "validation.gatekeeper.sh", "[owned] no owner"), constraint(ns, "owned"):
        gates.wait_refusing(ns, "no owner")
        ns.record("denied", ns.deployment("denied"))
        assert "owned" in desk.follow(Suggestion.LIST_CONSTRAINTS, "denied")


@contextmanager
def constraint(ns, name):
    """An object of a kind in the category `constraints`, as Gatekeeper's are."""
    group, schema = "constraints.gatekeeper.sh", {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": group,
        "scope": "Cluster",
        "names": {"plural": "owners", "kind": "Owner", "categories": ["constraints"]},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    ns.api.create(core("CustomResourceDefinition", f"owners.{group}", apiVersion="apiextensions.k8s.io/v1", spec=spec))
    try:
        body = json.dumps(core("Owner", name, apiVersion=f"{group}/v1"))
        eventually(lambda: ns.cluster.kubectl("create", "-f", "-", input=body, check=False).returncode == 0)
        yield
    finally:
        ns.cluster.kubectl("delete", "crd", f"owners.{group}")


@runs(Suggestion.APPLY_WITH_KUBECTL, Suggestion.LIST_RECORDS, Suggestion.LIST_SETS, Suggestion.HISTORY)
def test_the_commands_in_errors_reach_the_same_cluster(desk, ns, tmp_path):
    desk.release("first", ns.manifest(replicas=1), "--wait")
    ns.kubectl("set", "image", "deployment/web", f"app={ns.image('hotfix')}")
    (tmp_path / "my app.yaml").write_text(as_yaml(ns.manifest(image="green", replicas=1)))

    desk.paste(Suggestion.APPLY_WITH_KUBECTL, desk.relobs("apply", "-f", tmp_path / "my app.yaml", code=1))

    assert image_of(ns.live("web")) == ns.image("green")
    assert "first" in desk.paste(Suggestion.LIST_RECORDS, desk.relobs("explain", "typo", code=1))
    listed = desk.paste(Suggestion.LIST_SETS, desk.relobs("explain", "releaseset/typo", code=1))
    assert ns.items("ReleaseSet")[0]["metadata"]["name"] in listed
    refused = desk.relobs("rollback", "first", "--to", "first", "--reason", "r", code=1)
    assert "current" in desk.paste(Suggestion.HISTORY, refused)


@runs(Suggestion.RESTART)
def test_a_restart_loads_new_configuration(desk, ns):
    def deploy(level, name, code):
        web = ns.manifest(replicas=1, container={"envFrom": [{"configMapRef": {"name": "settings"}}]})
        desk.run(name, [core("ConfigMap", "settings", data={"LEVEL": level}), web], code=code)

    deploy("info", "first", 0)
    deploy("debug", "second", 7)
    (old,) = ns.pods("web")

    desk.follow(Suggestion.RESTART, "releaseset/second")

    eventually(lambda: [pod["metadata"]["uid"] == old["metadata"]["uid"] for pod in ns.pods("web")] == [False])


@runs(Suggestion.RESTART_ROLLOUT)
def test_a_rollout_is_told_to_restart(desk, cluster, ns):
    """There is no Rollouts controller here, so the effect is the field that it acts on."""
    with rollout_definition(cluster):
        ns.kubectl("create", "-f", "-", input=json.dumps(core("Rollout", "web", apiVersion=API_VERSION, spec={})))
        stored = f"restart them with `{restart_command('Rollout', 'web', ns.name)}`"
        before = datetime.now(UTC).replace(microsecond=0)

        desk.paste(Suggestion.RESTART_ROLLOUT, naming_cluster(stored, Flags("prod"), ns.name))

        asked = ns.kubectl("get", "rollout/web", "-o", "jsonpath={.spec.restartAt}").stdout
        assert before <= datetime.fromisoformat(asked) <= datetime.now(UTC)
