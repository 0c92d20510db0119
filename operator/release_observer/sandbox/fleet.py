"""A lived-in fleet for the sandbox. Every release in it is really made, and judged by the running operator."""

import hashlib
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from release_observer.api import names
from release_observer.api.phases import EXIT_CODES, Phase
from release_observer.documents import Json
from release_observer.kube.resources import RECORDS
from release_observer.sandbox.cluster import Sandbox
from release_observer.sandbox.objects import add_memory_quota, add_namespace, job, workload
from release_observer.sandbox.operator_process import RELOBS
from release_observer.sandbox.processes import child_environment
from release_observer.sandbox.programs import SandboxError

_REGISTRY = "registry.example.com/acme"
# Each team plays several releases in a row, and nobody wants to wait for their proofs.
_QUICK = {names.SETTLE_ANNOTATION: "0"}
_STALL = {names.STALL_ANNOTATION: "3s"}


def fill(sandbox: Sandbox) -> None:
    """The operator must be running. Each namespace's story is played in a thread of its own."""
    stories = (_shop, _payments, _billing, _platform, _legacy)
    threads = ThreadPoolExecutor(len(stories))
    try:
        list(threads.map(lambda story: story(sandbox), stories))
    finally:
        # After Ctrl-C or an error, the other stories end when the sandbox does.
        threads.shutdown(wait=False)


def _shop(sandbox: Sandbox) -> None:
    """Whole releases through `relobs run`. The last one's migration fails."""
    add_namespace(sandbox, "shop", annotations=_QUICK)
    for version, phase in (("4.17.0", Phase.SUCCEEDED), ("4.18.0", Phase.SUCCEEDED), ("4.19.0", Phase.FAILED)):
        name, behaviour = version.replace(".", "-"), "crash" if phase == Phase.FAILED else None
        items = [
            workload("StatefulSet", "postgres", "docker.io/library/postgres:17.5-bookworm", 1),
            job(f"migrate-{name}", f"{_REGISTRY}/shop/migrations:{version}", behaviour=behaviour),
            *(workload("Deployment", app, f"{_REGISTRY}/shop/{app}:{version}", 3) for app in ("storefront", "cart")),
            workload("Deployment", "search", f"{_REGISTRY}/shop/search:2.3.1", 2),
        ]
        commit = hashlib.sha1(version.encode(), usedforsecurity=False).hexdigest()
        flags = ["-n", "shop", "--owner", "shop-on-call", "--name", f"shop-{name}", "--commit", commit]
        flags += ["--source-url", f"https://ci.example.com/acme/shop/releases/{version}"]
        done = subprocess.run(
            [*RELOBS, "run", *flags, "--", sandbox.kubectl, "apply", "--validate=false", "-f", "-"],
            input=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}),
            env=child_environment(sandbox.environment),
            capture_output=True,
            text=True,
            process_group=sandbox.group.id,
        )
        if done.returncode != EXIT_CODES[phase]:
            raise SandboxError(f"release {version} of the shop exited with {done.returncode}: {done.stderr[-300:]}")


def _payments(sandbox: Sandbox) -> None:
    """A crash that was rolled back, and an image that was never pushed."""
    team = _Team(sandbox, "payments", "payments-sre")
    for tag in ("2026.49.1", "2026.50.0", "2026.50.1"):
        team.release("payments-api", tag, replicas=4)
    team.release("payments-api", "2026.51.0", Phase.STALLED, replicas=4, behaviour="crash", annotations=_STALL)
    team.release("payments-api", "2026.50.1", replicas=4)
    team.release("ledger", "v1.31.4", kind="StatefulSet")
    team.release("ledger", "v1.32.0", Phase.STALLED, kind="StatefulSet", behaviour="nopull", annotations=_STALL)


def _billing(sandbox: Sandbox) -> None:
    """A freeze that runs out within the hour, and a release that does not fit its quota."""
    team = _Team(sandbox, "billing", "billing-on-call")
    team.release("invoice-api", "8.2.0")
    team.release("invoice-api", "8.3.0")
    sandbox.api.patch("Deployment", "invoice-api", {"spec": {"paused": True}}, "billing")
    pause = {
        names.PAUSE_OWNER_ANNOTATION: "finance",
        names.PAUSE_REASON_ANNOTATION: "month-end close",
        names.PAUSE_EXPIRY_ANNOTATION: f"{datetime.now(UTC) + timedelta(minutes=45):%Y-%m-%dT%H:%M:%SZ}",
    }
    team.release("invoice-api", "8.4.0", Phase.PAUSED, annotations=pause)
    team.release("pdf-renderer", "1.9.2", memory="256Mi")
    add_memory_quota(sandbox, "billing", "2Gi")
    team.release("pdf-renderer", "2.0.0", Phase.STALLED, memory="2Gi", annotations=_STALL)


def _platform(sandbox: Sandbox) -> None:
    """Quiet workloads, and one that runs out of memory after it has rolled out."""
    team = _Team(sandbox, "platform", "platform-team")
    team.release("thumbnailer", "0.14.2")
    team.release("thumbnailer", "0.15.0", behaviour="after8 oom")
    for tag in ("3.2.9", "3.2.10", "4.0.1"):
        team.release("log-shipper", tag, kind="DaemonSet")
    for tag in ("v1.12.1", "v1.12.2"):
        team.release("edge-gateway", tag, replicas=3)
    team.release("session-cache", "7.4.2", kind="StatefulSet", replicas=3)


def _legacy(sandbox: Sandbox) -> None:
    """Workloads that have no record, one of them down."""
    add_namespace(sandbox, "legacy")
    for name, behaviour in (("intranet", None), ("report-mailer", "crash")):
        body = workload("Deployment", name, f"{_REGISTRY}/legacy/{name}:2019.3", 1, behaviour=behaviour)
        sandbox.api.create(body, "legacy")


class _Team:
    """A namespace whose releases get automatic records."""

    def __init__(self, sandbox: Sandbox, namespace: str, owner: str) -> None:
        self._sandbox = sandbox
        self._namespace = namespace
        add_namespace(
            sandbox,
            namespace,
            labels={names.OBSERVE_LABEL: "true"},
            annotations={names.OWNER_ANNOTATION: owner, **_QUICK},
        )

    def release(
        self,
        name: str,
        tag: str,
        phase: Phase = Phase.SUCCEEDED,
        *,
        kind: str = "Deployment",
        replicas: int = 2,
        memory: str = "128Mi",
        behaviour: str | None = None,
        annotations: Json | None = None,
    ) -> None:
        """Returns once the release's record is in that phase."""
        api, image = self._sandbox.api, f"{_REGISTRY}/{self._namespace}/{name}:{tag}"
        body = workload(kind, name, image, replicas, memory=memory, behaviour=behaviour)
        body["metadata"]["annotations"] = annotations or {}
        generation = api.apply(body, self._namespace)["metadata"]["generation"]

        def reached() -> bool:
            records = api.items(RECORDS.kind, self._namespace)
            statuses = [record["status"] for record in records if record["spec"]["target"]["name"] == name]
            return any(
                status.get("phase") == phase and status.get("binding", {}).get("generation") == generation
                for status in statuses
            )

        self._sandbox.plane.controller_manager.wait_until(reached)
