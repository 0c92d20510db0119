"""Real etcd, API server, controller manager and scheduler, in a private directory."""

import json
import secrets
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from release_observer.sandbox.api import Api
from release_observer.sandbox.certificates import Authority
from release_observer.sandbox.processes import Process, ProcessGroup, reserve_port
from release_observer.sandbox.programs import SandboxError, kubernetes_version, program

SERVICE_RANGE = "10.96.0.0/16"

_LOOPBACK = "127.0.0.1"
_SERVICE_NAMES = ("10.96.0.1", "kubernetes", "kubernetes.default", "kubernetes.default.svc")
# A socket file in the private directory: etcd has no authentication, and needs no port this way.
_ETCD_URL = "unix://etcd-client:0"
_ETCD_PEER_URL = "unix://etcd-peer:0"
_GROUPS = {"admin": "system:masters", "system:kube-controller-manager": "", "system:kube-scheduler": ""}
# Trades memory for a good deal less CPU.
_GO_ENVIRONMENT = {"GOGC": "300"}
_PORT_ATTEMPTS = 3


class ControlPlane:
    """The control plane's four programs, each of which can be stopped and started again."""

    def __init__(
        self,
        group: ProcessGroup,
        *,
        version: str | None = None,
        apiserver_flags: Sequence[str] = (),
        address: str = _LOOPBACK,
    ) -> None:
        """`address` is for a node in a private network namespace, whose Pods cannot reach loopback."""
        self.version = version or kubernetes_version()
        self.address = address
        self.apiserver_flags = list(apiserver_flags)
        self.directory = group.directory
        self.authority = Authority(self.directory)
        self.kubeconfig = self.directory / "admin.kubeconfig"
        self._tokens = {user: secrets.token_hex(16) for user in _GROUPS}
        self._serving = self.authority.issue("apiserver", (address, "localhost", *_SERVICE_NAMES))
        self._signing = self.authority.issue("service-accounts", ("localhost",))
        self.port = reserve_port()
        self.etcd = group.add("etcd", _etcd_command(), _GO_ENVIRONMENT)
        self.apiserver = group.add("kube-apiserver", self._apiserver_command(), _GO_ENVIRONMENT)
        self.controller_manager = self._add_client(
            group,
            "kube-controller-manager",
            # Simulated nodes send no heartbeats; they report their own death instead.
            "--controllers=*,-nodelifecycle",
            "--use-service-account-credentials",
            f"--root-ca-file={self.authority.path}",
            f"--service-account-private-key-file={self._signing[1]}",
            f"--flex-volume-plugin-dir={self.directory / 'volume-plugins'}",
        )
        self.scheduler = self._add_client(group, "kube-scheduler")

    @property
    def server(self) -> str:
        return f"https://{self.address}:{self.port}"

    def start_api(self) -> None:
        """Start etcd and the API server. `api` is usable afterwards."""
        lines = (f"{token},{user},{user},{_GROUPS[user]}".rstrip(",") for user, token in self._tokens.items())
        (self.directory / "tokens.csv").write_text("\n".join(lines) + "\n")
        self.start_etcd()
        for attempts_left in reversed(range(_PORT_ATTEMPTS)):
            for user, token in self._tokens.items():
                self.write_kubeconfig(user.removeprefix("system:"), token)
            self.api = Api(self.kubeconfig)
            try:
                self.start_apiserver()
                return
            except SandboxError as error:
                if not attempts_left or "address already in use" not in str(error):
                    raise
                self.port = reserve_port()

    def start_controllers(self) -> None:
        self.controller_manager.start()
        self.scheduler.start()
        # No Pod is admitted before its namespace has this account.
        self.controller_manager.wait_until(lambda: self.api.find("ServiceAccount", "default", "default"))

    def start_etcd(self) -> None:
        client, peer = (self.directory / url.removeprefix("unix://") for url in (_ETCD_URL, _ETCD_PEER_URL))
        if not self.etcd.running:
            client.unlink(missing_ok=True)
            peer.unlink(missing_ok=True)
        self.etcd.start()
        self.etcd.wait_until(client.exists)

    def start_apiserver(self) -> None:
        self.apiserver.command = self._apiserver_command()
        self.apiserver.start()
        self.apiserver.wait_until(lambda: self.api.answers("/readyz"))

    def restart_apiserver(self) -> None:
        """It comes back on the same port, with the present `apiserver_flags`."""
        self.apiserver.kill()
        self.start_apiserver()

    def upgrade(self, version: str) -> None:
        """Replace the API server, controller manager and scheduler with another version's, on the same etcd."""
        clients = {process: program(process.name, version) for process in (self.controller_manager, self.scheduler)}
        for process, path in clients.items():
            process.kill()
            process.command[0] = path
        self.version = version
        self.restart_apiserver()
        self.start_controllers()

    def restart_etcd(self) -> None:
        # Not a clean stop, which waits for the API server's watches. Written data is in the page cache, and survives.
        self.etcd.kill()
        self.start_etcd()
        self.etcd.wait_until(lambda: self.api.answers("/api/v1/namespaces/default") and self.api.answers("/readyz"))

    @contextmanager
    def controllers_held(self) -> Iterator[None]:
        """Freeze the controller manager, which holds any race with it open."""
        self.controller_manager.send(signal.SIGSTOP)
        try:
            yield
        finally:
            self.controller_manager.send(signal.SIGCONT)

    def write_kubeconfig(self, name: str, token: str, namespace: str = "default") -> Path:
        cluster = {"server": self.server, "certificate-authority": str(self.authority.path)}
        context = {"cluster": "sandbox", "user": name, "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "sandbox", "context": context}],
            "current-context": "sandbox",
        }
        path = self.directory / f"{name}.kubeconfig"
        path.touch(mode=0o600)
        path.write_text(json.dumps(config, indent=2))
        return path

    def _add_client(self, group: ProcessGroup, name: str, *flags: str) -> Process:
        common = ("--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000")
        kubeconfig = f"--kubeconfig={self.directory / f'{name}.kubeconfig'}"
        return group.add(name, [program(name, self.version), kubeconfig, *common, *flags], _GO_ENVIRONMENT)

    def _apiserver_command(self) -> list[str | Path]:
        return [
            program("kube-apiserver", self.version),
            f"--etcd-servers={_ETCD_URL}",
            f"--bind-address={self.address}",
            f"--advertise-address={self.address}",
            f"--secure-port={self.port}",
            # The `kubernetes` Service cannot have a loopback endpoint.
            f"--endpoint-reconciler-type={'none' if self.address == _LOOPBACK else 'lease'}",
            f"--tls-cert-file={self._serving[0]}",
            f"--tls-private-key-file={self._serving[1]}",
            f"--token-auth-file={self.directory / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self._signing[0]}",
            f"--service-account-signing-key-file={self._signing[1]}",
            f"--service-cluster-ip-range={SERVICE_RANGE}",
            "--kubelet-preferred-address-types=InternalIP",
            "--allow-privileged",
            "--profiling=false",
            *self.apiserver_flags,
        ]


def _etcd_command() -> list[str | Path]:
    return [
        program("etcd"),
        "--data-dir=etcd",
        f"--listen-client-urls={_ETCD_URL}",
        f"--advertise-client-urls={_ETCD_URL}",
        f"--listen-peer-urls={_ETCD_PEER_URL}",
        f"--initial-advertise-peer-urls={_ETCD_PEER_URL}",
        f"--initial-cluster=default={_ETCD_PEER_URL}",
        "--enable-grpc-gateway=false",
        "--unsafe-no-fsync",
    ]
