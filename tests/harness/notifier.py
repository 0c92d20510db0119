"""`relobs notify` as a process beside the sandbox."""

import urllib.request

from release_observer.sandbox.operator_process import RELOBS
from release_observer.sandbox.processes import reserve_port
from tests.harness.monitoring import samples
from tests.harness.receivers import ENVIRONMENT
from tests.harness.waiting import eventually


class Notifier:
    """Use in a `with` block, which starts it."""

    def __init__(self, cluster, *arguments, kubeconfig=None):
        self._address = f"127.0.0.1:{reserve_port()}"
        command = [*RELOBS, "notify", *arguments, "--listen", self._address]
        environment = {**ENVIRONMENT, "KUBECONFIG": str(kubeconfig or cluster.kubeconfig)}
        self.process = cluster.group.add(f"notify-{self._address.rpartition(':')[2]}", command, environment)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.kill()

    def start(self):
        self.process.start()
        eventually(lambda: self.metric("ready"), "the notifier to be ready")

    def metric(self, name, **labels):
        try:
            with urllib.request.urlopen(f"http://{self._address}/metrics", timeout=10) as answer:
                page = answer.read().decode()
        except OSError as error:
            raise AssertionError(error) from None
        return sum(sample.value for sample in samples(page, f"relobs_notify_{name}", **labels))
