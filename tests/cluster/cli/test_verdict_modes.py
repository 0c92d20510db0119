"""One suite of verdicts for both modes: with the operator, and inside the command with only `view` for its reads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest

from tests.harness.cluster import simulated_cluster
from tests.harness.commands import KINDS, Commands, as_yaml
from tests.harness.deploy_tools import migration
from tests.harness.waiting import eventually
from tests.released.releases import RELEASES


@dataclass
class Case:
    code: int
    phase: str
    image: str = "green"
    flags: str = ""
    kind: str = "Deployment"
    manifest: dict = field(default_factory=dict)
    # Whether an earlier release is serving.
    upgrade: bool = False
    # Done once the release has a Pod.
    meanwhile: Callable | None = None
    blocker: str | None = None
    says: str = ""


def restart_and_heal(ns):
    ns.annotate_template("web", {"kubectl.kubernetes.io/restartedAt": "2030-01-01T00:00:00Z"})
    ns.heal("unready")


PARTITION = {"replicas": 2, "spec": {"updateStrategy": {"rollingUpdate": {"partition": 1}}}}
CASES = {
    **{f"healthy {kind}": Case(0, "Succeeded", kind=kind) for kind in KINDS},
    "missing image": Case(3, "Stalled", "nopull", "--stall 2s", blocker="ImagePull"),
    "crash loop": Case(16, "Progressing", "crash", "--fail-fast=1s", blocker="CrashLoop", says="--fail-fast"),
    "cause in an Event": Case(16, "Progressing", "nomount", "--fail-fast=0", blocker="Volume"),
    "slow is not blocked": Case(0, "Succeeded", "slow1", "--fail-fast=0"),
    "replaced": Case(4, "Superseded", "unready", meanwhile=lambda ns: ns.set_image("web", "amber")),
    "restarted": Case(4, "Superseded", "unready", meanwhile=restart_and_heal, says="--follow-restarts"),
    "restart followed": Case(0, "Succeeded", "unready", "--follow-restarts", meanwhile=restart_and_heal),
    "deleted": Case(6, "TargetLost", "unready", meanwhile=lambda ns: ns.delete("web")),
    "no replicas": Case(7, "Inconclusive", flags="--min-available 1", manifest={"replicas": 0}, says="min-available"),
    "none needed": Case(
        0, "Succeeded", manifest={"replicas": 0, "metadata": {"annotations": {"relobs.dev/min-available": "0"}}}
    ),
    "pause runs out": Case(5, "PauseExpired", flags="--pause-max 1s", manifest={"spec": {"paused": True}}),
    "canary": Case(17, "Paused", flags="--until-pause", kind="StatefulSet", manifest=PARTITION, upgrade=True),
    "budget": Case(11, "TimedOut", "unready", "--record-timeout 1s"),
    "holds": Case(0, "Succeeded", flags="--stable --watch-for 2s"),
    "regresses": Case(15, "Succeeded", "crash-after3", "--stable", blocker="CrashLoop", says="regressed"),
    "never watched": Case(
        7, "Succeeded", flags="--stable", manifest={"metadata": {"annotations": {"relobs.dev/watch-seconds": "0"}}}
    ),
    "nothing to watch": Case(7, "Succeeded", flags="--stable --min-available 0", manifest={"replicas": 0}),
    "job completes": Case(0, "Succeeded", flags="--wait-for-jobs --stable", kind="Job"),
    "job fails": Case(14, "Failed", "crash", "--wait-for-jobs", kind="Job", blocker="CrashLoop"),
}


@pytest.fixture(params=["operator", "local"])
def release(request, ns, relobs):
    """Runs `apply --wait` in one of the modes."""
    local = request.param == "local"
    if local:
        writes = [("apps", "deployments statefulsets daemonsets", "create patch"), ("batch", "jobs", "create patch")]
        relobs = relobs.as_account("developer", *writes, cluster_role="view")
    else:
        request.getfixturevalue("operator")

    def run(bodies, *flags, **options):
        done = relobs.apply(bodies, "--wait", *(["--local"] if local else []), *flags, **options)
        assert (bool(ns.records()), "No record is stored" in done.err) == (not local, local)
        return done

    return run


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_verdict(release, ns, case):
    overrides = {"replicas": 1, **case.manifest}
    body = migration(ns, case.image) if case.kind == "Job" else ns.manifest(case.kind, image=case.image, **overrides)
    if case.upgrade:
        ns.wait_rolled_out(ns.apply(ns.manifest(case.kind, replicas=overrides["replicas"])))

    def interfere():
        eventually(lambda: any(pod["status"].get("containerStatuses") for pod in ns.pods("web")))
        case.meanwhile(ns)

    with ThreadPoolExecutor() as threads:
        interfering = case.meanwhile and threads.submit(interfere)
        done = release(body, *case.flags.split(), "--force-conflicts", "--timeout=90s", "-o=json", code=case.code)
        assert not interfering or interfering.result() is None

    record = done.record
    assert (record["phase"], record["exitCode"]) == (case.phase, case.code)
    assert case.blocker is None or case.blocker in [blocker["kind"] for blocker in record["blockers"]]
    assert case.says in f"{record['message']} {record['note']}"


def test_the_end_of_a_long_log_names_the_failure_and_its_cause(release, ns, tmp_path):
    bodies = [
        ns.manifest(name=f"web-{number}", image="blue" if number else "nopull", replicas=1) for number in range(12)
    ]
    github = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md")}

    done = release(bodies, "--stall", "8s", "--commit", "3f9c2ab", code=3, env=github)

    end = "\n".join(done.out.splitlines()[-10:])
    assert "Stalled Deployment/web-0:" in end
    assert "ImagePull app" in end
    assert "12 workloads: 11 Succeeded, 1 Stalled" in end
    assert "commit 3f9c2ab" in end
    assert done.err.count("::error title=Deployment/web-0%3A Stalled::") == 1
    assert "- **Stalled** `Deployment/web-0`" in (tmp_path / "summary.md").read_text()


def test_judging_locally_says_what_it_cannot_do_before_it_writes(ns, relobs):
    assert "--check needs" in relobs.apply(ns.manifest(), "--wait", "--local", "--check", "smoke", code=1).err
    blind = relobs.as_account("blind", ("apps", "deployments", "get create patch"))
    assert "needs the role view" in blind.apply(ns.manifest(), "--wait", "--local", code=1).err
    assert "needs the role view" in blind.apply(ns.manifest(), "--wait", code=1).err
    assert not ns.find("Deployment", "web")


def test_a_cluster_with_nothing_installed_and_then_with_older_crds():
    with simulated_cluster(nodes=1, crd=False) as cluster, cluster.namespace() as ns:
        admin = Commands(ns)
        viewer = admin.as_account("viewer", cluster_role="view")
        manifest = cluster.directory / "web.yaml"
        manifest.write_text(as_yaml(ns.manifest(replicas=1)))

        done = ns.relobs("run", "--", cluster.sandbox.kubectl, "apply", "-f", manifest)
        assert "not installed" in done.stderr
        assert "1 workload: 1 Succeeded" in done.stdout
        assert viewer("observe", "deployment", "web", "--owner=a", "--wait", "-o=json").record["stored"] is False
        assert "install release-observer" in admin.apply(ns.manifest(), code=1).err
        assert "observe --wait" in admin("wait", "web", code=1).err

        ns.set_image("web", "nopull")
        text = eventually(lambda: (out := viewer("explain", "deploy/web").out).count("ImagePull") and out)
        assert "No record was used or stored" in text

        for kind, crd in RELEASES[1].crds.items():
            cluster.api.apply(crd)
            eventually(lambda kind=kind: cluster.api.answers(cluster.api.path(kind)))
        eventually(lambda: cluster.api.answers("/apis/relobs.dev/v1alpha1"))
        failed = admin.apply(migration(ns, "crash"), "--wait-for-jobs", "-o", "json", code=14)
        assert (failed.record["stored"], "kubectl apply -f crds/" in failed.err) == (False, True)
        assert "kubectl apply -f crds/" in admin("observe", "deploy/web", code=1).err
        assert "CRDs are older" in cluster.relobs("operator", "--listen=127.0.0.1:0", check=False).stderr
        assert ns.records() == []
