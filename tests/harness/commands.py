"""`relobs` run inside the test's process, which saves the second that an interpreter takes to start."""

import json
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

import yaml
from click.testing import CliRunner

from release_observer.cli.main import relobs as group
from release_observer.sandbox.operator_process import RELOBS
from tests.harness.waiting import TIMEOUT, eventually

KINDS = ("Deployment", "StatefulSet", "DaemonSet")
_RBAC = "rbac.authorization.k8s.io/v1"


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def record(self):
        (only,) = self.json["records"]
        return only


def invoke(*arguments, input=None, code=0, env=None):
    """Fails on a traceback, and on an exit code other than `code` unless that is None."""
    # The tests may themselves run in GitHub Actions.
    env = {"GITHUB_ACTIONS": None, **(env or {})}
    result = CliRunner().invoke(
        group, list(map(str, arguments)), input=input, env=env, catch_exceptions=False, prog_name="relobs"
    )
    assert code in (None, result.exit_code), f"{arguments} exited {result.exit_code}, not {code}:\n{result.output}"
    return Done(result.exit_code, result.stdout, result.stderr)


class Commands:
    """The commands as one user, in one namespace."""

    def __init__(self, ns, kubeconfig=None):
        self.ns = ns
        self._flags = ("--kubeconfig", kubeconfig or ns.cluster.kubeconfig, "-n", ns.name)

    def __call__(self, command, *arguments, **options):
        return invoke(command, *self._flags, *arguments, **options)

    def apply(self, bodies, *arguments, **options):
        return self("apply", "-f", "-", "--owner", "team", *arguments, input=as_yaml(bodies), **options)

    def preflight(self, bodies, *arguments, **options):
        return self("preflight", "-f", "-", *arguments, input=as_yaml(bodies), **options)

    def as_account(self, account, *rules, cluster_role=None):
        """A user with only these rights in the namespace, each (group, resources, verbs) in words, and that role's."""
        rules = [{"apiGroups": [group], "resources": what.split(), "verbs": how.split()} for group, what, how in rules]
        if cluster_role:
            self._bind(account, "ClusterRole", cluster_role, {"resource": "pods", "verb": "watch"})
        if rules:
            self.ns.create({"apiVersion": _RBAC, "kind": "Role", "metadata": {"name": account}, "rules": rules})
            group, resource, verb = (rules[0][key][0] for key in ("apiGroups", "resources", "verbs"))
            self._bind(account, "Role", account, {"group": group, "resource": resource, "verb": verb})
        return Commands(self.ns, self.ns.cluster.kubeconfig_for(self.ns.name, account))

    def _bind(self, account, kind, role, right):
        """Returns once the account has `right`, which is one of the role's."""
        subject = {"kind": "ServiceAccount", "name": account, "namespace": self.ns.name}
        reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role}
        head = {"apiVersion": _RBAC, "kind": "RoleBinding", "metadata": {"name": f"{account}-{role}"}}
        self.ns.create({**head, "subjects": [subject], "roleRef": reference})
        review = {"spec": {"user": self.user(account), "resourceAttributes": {**right, "namespace": self.ns.name}}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        eventually(lambda: self.ns.api.request("POST", path, review)["status"]["allowed"], f"{account}'s rights")

    def user(self, account):
        return f"system:serviceaccount:{self.ns.name}:{account}"

    @contextmanager
    def started(self, directory, command, *arguments, on_interrupt=signal.SIG_DFL):
        """A real process, for a test that acts while the command runs. `directory` takes its output."""
        running = Running(directory, [*RELOBS, command, *self._flags, *arguments], on_interrupt)
        try:
            yield running
        finally:
            running.process.kill()
            running.process.wait()


class Running:
    def __init__(self, directory, command, on_interrupt):
        directory.mkdir(exist_ok=True)
        self._out, self._err = directory / "out", directory / "err"
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                preexec_fn=lambda: set_interrupts(on_interrupt),
            )

    @property
    def output(self):
        return self._out.read_text()

    def says(self, text):
        def probe():
            assert text in self._err.read_text(), self._err.read_text()
            return True

        eventually(probe, f"the command to say {text!r}")

    def finish(self, code=None):
        done = Done(self.process.wait(TIMEOUT), self._out.read_text(), self._err.read_text())
        assert "Traceback" not in done.err, done.err
        assert code in (None, done.code), f"exited {done.code}, not {code}:\n{done.out}{done.err}"
        return done


def set_interrupts(handler=signal.SIG_DFL):
    # A shell starts its background jobs with this signal ignored.
    signal.signal(signal.SIGINT, handler)


def as_yaml(bodies):
    if isinstance(bodies, str | bytes):
        return bodies
    return yaml.safe_dump_all(bodies if isinstance(bodies, list) else [bodies])


def core(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def image_of(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]["image"]


@contextmanager
def policy(ns, name, resource, expression, message):
    """A ValidatingAdmissionPolicy on one resource of the namespace. The caller waits until it bites."""
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": name}}
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": [resource]}
    selector = {"matchLabels": {"kubernetes.io/metadata.name": ns.name}}
    spec = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": selector},
        "validations": [{"expression": expression, "message": message}],
    }
    binding = {"policyName": name, "validationActions": ["Deny"]}
    ns.api.create({**head, "kind": "ValidatingAdmissionPolicy", "spec": spec})
    ns.api.create({**head, "kind": "ValidatingAdmissionPolicyBinding", "spec": binding})
    try:
        yield
    finally:
        ns.api.delete("ValidatingAdmissionPolicyBinding", name)
        ns.api.delete("ValidatingAdmissionPolicy", name)
