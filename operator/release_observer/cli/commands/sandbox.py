"""`relobs sandbox`."""

import contextlib
import re
import shlex
import signal
import sysconfig
import time

import click

from release_observer.sandbox.cluster import Sandbox
from release_observer.sandbox.fleet import fill
from release_observer.sandbox.operator_process import RELOBS, OperatorProcess
from release_observer.sandbox.programs import DEFAULT_KUBERNETES_VERSION

_WELCOME = """\
{description}
The operator is running: {url}/metrics, log in {log}
The board: {board}

In another terminal:

  export KUBECONFIG={kubeconfig}
  export PATH={path}:"$PATH"

  relobs run --owner me -- kubectl create deployment web --image=app:blue --replicas=3
  relobs run --owner me --stall 10s -- kubectl set image deployment/web app=app:green-nopull
  relobs status -A
  relobs history deployment/web

Any image is healthy, unless its tag holds one of these words:
  nopull crash oom unready slow noconfig nomount nosandbox evicted
To repair one: kubectl annotate namespace default sandbox.relobs.dev/heal=green-nopull

Ctrl-C stops the sandbox and removes all that is in it."""
_URL = re.compile(r"^(http://\S+)\n", re.MULTILINE)

kubernetes_version = click.option(
    "--kubernetes-version",
    metavar="X.Y.Z",
    help=f"The control plane's version.  [default: $RELOBS_KUBERNETES_VERSION, or {DEFAULT_KUBERNETES_VERSION}]",
)


@click.command()
@kubernetes_version
@click.option("--nodes", type=click.IntRange(1, 100), default=3, show_default=True, help="How many simulated nodes.")
@click.option("--fleet", is_flag=True, help="Fill it with five teams' workloads, their histories and their troubles.")
def sandbox(kubernetes_version: str | None, nodes: int, fleet: bool) -> None:
    """Keep a local control plane and the operator running.

    It needs no root and no Docker, and leaves your own kubeconfig alone. Only the nodes are simulated.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), Sandbox(version=kubernetes_version, nodes=nodes) as running:
        operator = OperatorProcess(running.group, running.kubeconfig)
        operator.start()
        if fleet:
            click.echo("Releasing a fleet's workloads, which can take a minute...")
            fill(running)
        click.echo(
            _WELCOME.format(
                description=running.description,
                url=operator.url,
                log=operator.process.log_path,
                board=_start_board(running),
                kubeconfig=shlex.quote(str(running.kubeconfig)),
                path=shlex.quote(f"{running.kubectl.parent}:{sysconfig.get_path('scripts')}"),
            )
        )
        while True:
            for process in running.group.processes:
                process.require_running()
            time.sleep(1)


def _start_board(running: Sandbox) -> str:
    """Returns its URL, which holds its token."""
    board = running.group.add("board", [*RELOBS, "board", "-A", "--kubeconfig", running.kubeconfig])
    board.start()
    board.wait_until(lambda: _URL.search(board.log()))
    return str(_URL.findall(board.log())[0])
