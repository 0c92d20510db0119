"""An operator behind a faulty network, and the faults that take more than the proxy to cause."""

import contextlib
import contextvars
import json
import uuid

import aiohttp
from aiohttp import web

from release_observer.kube.resources import CONTROLLER_REVISIONS, PODS, RECORDS, REPLICA_SETS, WORKLOADS
from release_observer.sandbox.api import Api
from tests.harness.chaos.history import KINDS
from tests.harness.proxy import FaultProxy
from tests.harness.waiting import eventually

# The name of the operator's namespace, ServiceAccount and ClusterRole in deploy/.
_OPERATOR = "release-observer"

WATCHED = (*map(WORKLOADS.get, KINDS), REPLICA_SETS, CONTROLLER_REVISIONS, PODS, RECORDS)

_EXPIRED = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}
_authorization = contextvars.ContextVar("the client's own header")


class RotatingToken:
    """A token of the operator's ServiceAccount in a file. It is bound to a Secret, whose deletion revokes it."""

    def __init__(self, cluster, *, exec_plugin=False):
        self._cluster, self._exec_plugin = cluster, exec_plugin
        self._template = json.loads(cluster.operator_kubeconfig.read_text())
        self._path = cluster.directory / f"token-{uuid.uuid4().hex[:8]}"
        self._issue()

    def kubeconfig(self, server=None):
        plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "cat", "args": [str(self._path)]}
        user = {"exec": plugin | {"interactiveMode": "Never"}} if self._exec_plugin else {"tokenFile": str(self._path)}
        return self._write_kubeconfig("rotating", user, server)

    def rotate(self):
        """Returns a probe for whether the old one is refused: the API server remembers a token for a while."""
        secret, as_before = self._secret, Api(self._write_kubeconfig("revoked", {"token": self._token}))
        self._issue()
        self._cluster.api.delete("Secret", secret, _OPERATOR)
        return lambda: not as_before.answers("/api")

    def _issue(self):
        api, self._secret = self._cluster.api, f"token-{uuid.uuid4().hex[:8]}"
        api.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": self._secret}}, _OPERATOR)
        spec = {
            "expirationSeconds": 86400,
            "boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": self._secret},
        }
        path = api.path("ServiceAccount", _OPERATOR, _OPERATOR, "token")
        self._token = api.request("POST", path, {"spec": spec})["status"]["token"]
        credential = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}
        draft = self._path.with_suffix(".new")
        draft.write_text(
            json.dumps(credential | {"status": {"token": self._token}}) if self._exec_plugin else self._token
        )
        draft.replace(self._path)

    def _write_kubeconfig(self, purpose, user, server=None):
        config = self._template | {"users": [self._template["users"][0] | {"user": user}]}
        if server:
            config["clusters"] = [config["clusters"][0] | {"cluster": {"server": server}}]
        path = self._path.with_suffix(f".{purpose}")
        path.write_text(json.dumps(config))
        return path


class _UnsignedProxy(FaultProxy):
    """It forwards the client's own token, so that a rotation is the client's to survive."""

    # Paths whose next watch is told that its version has expired.
    expiring = frozenset()

    async def _start(self):
        async def sign(request, send):
            request.headers["Authorization"] = _authorization.get()
            return await send(request)

        url = await super()._start()
        await self._session.close()
        connector = aiohttp.TCPConnector(limit=0, ssl=self._credentials.tls)
        self._session = aiohttp.ClientSession(connector=connector, middlewares=[sign])
        return url

    async def _serve(self, incoming):
        if "watch" in incoming.query and incoming.path in self.expiring:
            self.expiring -= {incoming.path}
            return web.json_response(text=json.dumps({"type": "ERROR", "object": _EXPIRED}) + "\n")
        _authorization.set(incoming.headers.get("Authorization", ""))
        return await super()._serve(incoming)


class Rig:
    def __init__(self, cluster, proxy):
        self.cluster, self.proxy = cluster, proxy
        self.token = RotatingToken(cluster)
        self.operator = cluster.new_operator(kubeconfig=self.token.kubeconfig(proxy.url))

    def cut_watches(self):
        """A refusal only meets a watch when it is opened again."""
        with self.proxy.dropping(lambda request: request.is_watch):
            pass

    @contextlib.contextmanager
    def watches_lost(self):
        """No watch gets through, and afterwards each one is told that it has expired."""
        with self.proxy.dropping(lambda request: request.is_watch):
            yield
            self.proxy.expiring = frozenset(resource.path() for resource in WATCHED)

    @contextlib.contextmanager
    def refusing(self, code):
        with self.proxy.answering(code):
            self.cut_watches()
            yield

    @contextlib.contextmanager
    def permission_revoked(self, plural):
        api = self.cluster.api
        # The operator may also read whatever is aggregated to `view`, as the records are.
        roles = {name: api.get("ClusterRole", name)["rules"] for name in (_OPERATOR, f"{_OPERATOR}-view")}
        for role, rules in roles.items():
            narrowed = (rule | {"resources": [name for name in rule["resources"] if name != plural]} for rule in rules)
            api.patch("ClusterRole", role, {"rules": [rule for rule in narrowed if rule["resources"]]})
        try:
            eventually(lambda: self.cut_watches() or "forbidden" in self.operator.get("/readyz")[1], "a refusal")
            yield
        finally:
            for role, rules in roles.items():
                api.patch("ClusterRole", role, {"rules": rules})

    @contextlib.contextmanager
    def status_write_held(self, suffix="/status"):
        """Yields a function that waits until such a write is held, and returns its record's namespace and name."""
        held = []

        def is_wanted(request):
            if wanted := request.method == "PUT" and request.path.endswith(suffix):
                held.append(request.path.split("/"))
            return wanted

        def held_record():
            *_, namespace, _, name, _ = eventually(lambda: held, "a status write")[0]
            return namespace, name

        with self.proxy.hanging(is_wanted):
            yield held_record

    def wait_unready(self):
        """Blindness must take it out of service, and must not get it restarted."""
        eventually(lambda: self.operator.get("/readyz")[0] == 503, "the operator to be unready")
        assert self.operator.get("/healthz")[0] == 200, "/healthz failed while the operator was blind"

    def wait_ready(self):
        def ready():
            code, text = self.operator.get("/readyz")
            assert code == 200, text
            return True

        eventually(ready, "the operator to be ready again")


@contextlib.contextmanager
def faulty_rig(cluster):
    with _UnsignedProxy(cluster.operator_kubeconfig) as proxy:
        rig = Rig(cluster, proxy)
        with rig.operator:
            yield rig
