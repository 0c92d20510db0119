"""The demo: two releases of a small shop, then four of an invoice service."""

import yaml

from release_observer.api.phases import EXIT_CODES, Phase
from release_observer.documents import Json
from release_observer.kube.resources import RECORDS
from release_observer.sandbox.cluster import Sandbox
from release_observer.sandbox.objects import add_memory_quota, add_namespace, job, workload
from release_observer.sandbox.programs import SandboxError
from release_observer.sandbox.terminal import Terminal

_REGISTRY = "registry.example"
_NAMESPACE = "billing"
_NAME = "invoice-api"
_MEMORY = {"blue": "128Mi", "green": "1Gi", "amber": "192Mi", "violet": "192Mi"}
_ENDING = {"blue": Phase.SUCCEEDED, "green": Phase.SUPERSEDED, "amber": Phase.SUCCEEDED, "violet": Phase.PAUSE_EXPIRED}
_LIST = "kubectl get releaseobservations --sort-by=.metadata.creationTimestamp"
_ROLLOUT_STATUS = f"kubectl rollout status deployment/{_NAME}"


def play(sandbox: Sandbox, terminal: Terminal) -> None:
    _play_shop(sandbox, terminal)
    _play_invoices(sandbox, terminal)
    terminal.say("To try your own releases, run `relobs sandbox` (`make sandbox` in a checkout).")


def _play_shop(sandbox: Sandbox, terminal: Terminal) -> None:
    for release, migration in (("v1", None), ("v2", "crash")):
        (sandbox.group.directory / f"shop-{release}.yaml").write_text(yaml.safe_dump_all(_shop(release, migration)))
    _enter_namespace(sandbox, terminal, "shop")

    terminal.heading("1. One verdict for a whole application")
    terminal.say(
        "The shop is two services, a database and a migration. Its manifests know nothing of relobs: "
        "`relobs run` goes in front of the usual deploy command, and follows all that it writes. "
        "Ready is not yet up, so it also waits until a Pod of each workload has stayed ready for ten seconds."
    )
    terminal.run(_run("v1"))

    terminal.heading("2. A migration fails")
    terminal.say("kubectl is content with the next release, and both services roll out. But its migration crashes.")
    terminal.run(_run("v2"), expect=EXIT_CODES[Phase.FAILED])
    terminal.say("One command puts back what that release changed:")
    terminal.run("relobs rollback releaseset/shop-v2 --name shop-v1-again --reason 'bad migration' --yes --wait")
    terminal.run("kubectl get releasesets --sort-by=.metadata.creationTimestamp")


def _play_invoices(sandbox: Sandbox, terminal: Terminal) -> None:
    for release, memory in _MEMORY.items():
        deployment = workload("Deployment", _NAME, f"{_REGISTRY}/invoice:{release}", 3, memory=memory)
        (sandbox.group.directory / f"{release}.yaml").write_text(yaml.safe_dump(deployment))
    _enter_namespace(sandbox, terminal, _NAMESPACE)
    add_memory_quota(sandbox, _NAMESPACE, "1Gi")

    terminal.heading("3. Whose release was it? Blue serves")
    terminal.say("Several people deploy this service. Each release gets a record, bound to the revision that it made.")
    terminal.run(_apply("blue", "--wait"))

    terminal.heading("4. Green sticks")
    terminal.say(
        "Green asks for more memory than the namespace's quota leaves. "
        "Its pipeline starts `kubectl rollout status`, which waits in the background."
    )
    terminal.run(_apply("green", "--stall 3s"))
    pipeline = terminal.background(_ROLLOUT_STATUS)
    terminal.run("relobs wait green", expect=EXIT_CODES[Phase.STALLED])
    terminal.run(_LIST)

    terminal.heading("5. Amber replaces it")
    terminal.say("Someone else ships amber, which fits.")
    terminal.run(_apply("amber", "--wait"))
    terminal.say("No Pod of green ever ran. Yet this is what green's pipeline has just been told:")
    terminal.finish(pipeline, _ROLLOUT_STATUS)
    terminal.say("Green's record knows better, and keeps the cause:")
    terminal.run(_LIST)
    terminal.run("relobs explain green")

    terminal.heading("6. A pause runs out")
    terminal.say("Violet arrives during a freeze, which has an owner and an expiry. Nobody lifts it.")
    terminal.run(f"kubectl rollout pause deployment/{_NAME}")
    pause = "--pause-owner finance --pause-reason 'month-end close' --pause-max 4s"
    terminal.run(_apply("violet", f"{pause} --wait"), expect=EXIT_CODES[Phase.PAUSE_EXPIRED])

    terminal.heading("7. What is on record")
    terminal.run(_LIST)
    terminal.run(f"relobs history deployment/{_NAME}")
    _check_ending(sandbox)


def _run(release: str) -> str:
    return f"relobs run --owner shop-on-call --name shop-{release} -- kubectl apply -f shop-{release}.yaml"


def _apply(release: str, flags: str) -> str:
    return f"relobs apply -f {release}.yaml --name {release} --owner billing-on-call {flags}"


def _enter_namespace(sandbox: Sandbox, terminal: Terminal, name: str) -> None:
    add_namespace(sandbox, name)
    terminal.run(f"kubectl config set-context --current --namespace={name}", show=False)


def _shop(release: str, migration: str | None) -> list[Json]:
    return [
        workload("StatefulSet", "db", f"{_REGISTRY}/postgres:17", 1),
        job(f"migrate-{release}", f"{_REGISTRY}/migrate:{release}", behaviour=migration),
        *(workload("Deployment", name, f"{_REGISTRY}/{name}:{release}", 2) for name in ("web", "cart")),
    ]


def _check_ending(sandbox: Sandbox) -> None:
    records = sandbox.api.items(RECORDS.kind, _NAMESPACE)
    phases = {record["metadata"]["name"]: record["status"].get("phase") for record in records}
    if phases != _ENDING:
        raise SandboxError(f"the story did not end as it should: the records are {phases}")
