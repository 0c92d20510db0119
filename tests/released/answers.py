"""What the product answers on a cluster: exit codes, the fields of JSON output, HTTP routes and metrics."""

import urllib.request
from collections import defaultdict

from prometheus_client.parser import text_string_to_metric_families

from release_observer.sandbox.programs import program
from tests.harness.commands import as_yaml, invoke
from tests.invariants import conditions
from tests.released.breaks import fields_of, merged_fields
from tests.released.stored import job, sets_in

_ROUTES = ("/healthz", "/readyz", "/metrics")


class Answers:
    """Runs commands, and keeps each call's exit code and each command's JSON fields."""

    def __init__(self):
        self.exit_codes = {}
        self.fields = defaultdict(dict)

    def call(self, ns, case, command, *arguments, input=None, code=None):
        """`code` is for a command that must work under the CRDs of releases that lacked it."""
        flags = ("--kubeconfig", ns.cluster.kubeconfig, "-n", ns.name, "-o", "json")
        done = invoke(command, *flags, *arguments, input=input and as_yaml(input), code=code, env=ns.cluster.env)
        self.exit_codes[f"{command}: {case}"] = done.code
        if done.out:
            self.fields[command] = merged_fields([self.fields[command], fields_of(done.json)])

    def read_stored(self, ns):
        """The commands that only read, on a stored record of each phase and origin. No operator is needed."""
        alike = defaultdict(list)
        for record in ns.records():
            alike[record["status"]["phase"], record["spec"]["origin"]].append(record)
        # The kinds take turns.
        records = [group[turn % len(group)] for turn, (_, group) in enumerate(sorted(alike.items()))]
        for name in (record["metadata"]["name"] for record in records):
            self.call(ns, name, "wait", name, "--timeout", "0")
            self.call(ns, name, "explain", name)
        for target in sorted({"{kind}/{name}".format(**record["spec"]["target"]) for record in records}):
            self.call(ns, target, "history", target)
        for record in ns.records():
            if conditions(record["status"]).get("Stable") == "False":
                self.call(ns, "regressed", "wait", record["metadata"]["name"], "--stable")
        for name in (f"releaseset/{body['metadata']['name']}" for body in sets_in(ns)):
            self.call(ns, name, "wait", name, "--timeout", "0")
            self.call(ns, name, "explain", name)
        self.call(ns, "all", "status", "--all", code=0)
        self.call(ns, "by owner", "report", "--by", "owner", code=0)

    def release(self, ns):
        """The commands that write, in an empty namespace that an operator serves."""

        def apply(case, image, *arguments, **overrides):
            manifest = ns.manifest(image=image, replicas=1, **overrides)
            self.call(ns, case, "apply", "-f", "-", "--owner", "team", "--name", case, *arguments, input=manifest)

        invalid = {"spec": {"minReadySeconds": -1}}
        self.call(ns, "passed", "preflight", "-f", "-", input=ns.manifest())
        self.call(ns, "refused", "preflight", "-f", "-", input=ns.manifest(**invalid))
        apply("refused", "blue", **invalid)
        apply("blue", "blue", "--wait")
        self.call(ns, "waited for", "observe", "deployment/web", "--owner", "team", "--wait")
        self.call(ns, "another image", "observe", "deploy/web", "--owner", "team", "--image", "app=other:1")

        apply("green", "green", "--check", "smoke", "--check", "load")
        self.call(ns, "passed", "verify", "green", "--check", "smoke", "--", "true")
        self.call(ns, "failed", "attest", "green", "--check", "load", "--result", "failed")
        self.call(ns, "replaced", "wait", "blue", "--current")

        apply("red", "red-nopull", "--wait", "--stall", "1s")
        self.call(ns, "extended", "pause", "red", "--owner", "dba", "--for", "1h", "--reason", "migration")
        self.call(ns, "hold", "decide", "red", "hold", "--for", "1h", "--reason", "asleep")
        self.call(ns, "no target", "rollback", "red", "--reason", "broken")
        self.call(ns, "waited for", "rollback", "red", "--to", "blue", "--reason", "broken", "--yes", "--wait")
        self.call(ns, "several", "wait", "blue", "red")
        self.call(ns, "missing", "wait", "nothing")
        self.call(ns, "no name", "wait")

        def run(case, code, body, *flags):
            path = ns.cluster.directory / f"{case}.yaml"
            path.write_text(as_yaml(body))
            command = (program("kubectl"), "apply", "-n", ns.name, "-f", path)
            self.call(ns, case, "run", "--owner", "team", *flags, "--", *command, code=code)

        run("healthy", 0, ns.manifest(name="api", replicas=1))
        run("failed", 14, job(ns, "migrate", "crash"))
        run("blocked", 16, ns.manifest(name="worker", image="nopull", replicas=1), "--fail-fast=1s")
        run("paused", 17, ns.manifest(name="api", image="green", replicas=1, spec={"paused": True}), "--until-pause")


def routes(operator):
    found = {}
    for path in _ROUTES:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(operator.url + path) as response:
            found[path] = f"{response.status} {response.headers.get_content_type()}"
    return found


def metrics(operator):
    """Each metric with its type, and each label that one of its series has."""
    found = set()
    for family in text_string_to_metric_families(operator.get("/metrics")[1]):
        if family.name.startswith("relobs_"):
            found.add(f"{family.name} {family.type}")
            found |= {f"{sample.name} label {label}" for sample in family.samples for label in sample.labels}
    return sorted(found)
