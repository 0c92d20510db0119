"""A blocking client for scripts and tests, which addresses objects by kind and speaks plain JSON."""

import json
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlencode

from release_observer.documents import Json
from release_observer.kube.client import APPLY_PATCH, JSON_PATCH, MERGE_PATCH, ApiError
from release_observer.kube.credentials import load_credentials
from release_observer.kube.resources import Resource
from release_observer.sandbox.programs import sandbox_dependency

_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_FIELD_MANAGER = "sandbox"


class Api:
    """A client for one cluster. Safe to share between threads. A refusal raises ApiError."""

    def __init__(self, kubeconfig: Path) -> None:
        credentials = load_credentials(str(kubeconfig))
        self.server = credentials.server
        authorization = credentials.authorization()
        self._headers = {"User-Agent": _FIELD_MANAGER, **({"Authorization": authorization} if authorization else {})}
        urllib3 = sandbox_dependency("urllib3")
        self._pool = urllib3.PoolManager(ssl_context=credentials.tls, maxsize=16, retries=False, timeout=60)
        self._no_answer: type[Exception] = urllib3.exceptions.HTTPError
        self._resources: dict[str, Resource] = {}

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        params: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Json:
        """An answer that is not JSON comes back as {"text": ...}."""
        try:
            response = self._pool.request(
                method,
                self.server + path + (f"?{urlencode(params)}" if params else ""),
                body=None if body is None else json.dumps(body).encode(),
                headers={"Content-Type": "application/json", **self._headers, **(headers or {})},
            )
        except self._no_answer as error:
            raise ApiError(0, f"no answer from the API server at {self.server}: {error}") from error
        is_json = "json" in response.headers.get("Content-Type", "")
        answer: Json = json.loads(response.data) if is_json else {"text": response.data.decode(errors="replace")}
        if response.status >= 400:
            raise ApiError(response.status, answer.get("message") or answer.get("text", ""), answer)
        return answer

    def answers(self, path: str) -> bool:
        try:
            self.request("GET", path)
        except ApiError:
            return False
        return True

    def path(
        self, kind: str, name: str | None = None, namespace: str | None = None, subresource: str | None = None
    ) -> str:
        if kind not in self._resources:
            self._discover()
        if kind not in self._resources:
            raise ApiError(404, f"the API server has no kind {kind}")
        return self._resources[kind].path(namespace, name, subresource)

    def get(self, kind: str, name: str, namespace: str | None = None) -> Json:
        return self.request("GET", self.path(kind, name, namespace))

    def find(self, kind: str, name: str, namespace: str | None = None) -> Json | None:
        try:
            return self.get(kind, name, namespace)
        except ApiError as error:
            if error.code != 404:
                raise
            return None

    def items(self, kind: str, namespace: str | None = None, *, labels: str = "", fields: str = "") -> list[Json]:
        params = {"labelSelector": labels, "fieldSelector": fields}
        return self.request("GET", self.path(kind, None, namespace), params=params)["items"] or []

    def create(self, body: Json, namespace: str | None = None) -> Json:
        namespace = body["metadata"].get("namespace", namespace)
        return self.request("POST", self.path(body["kind"], None, namespace), body)

    def replace(self, body: Json, subresource: str | None = None) -> Json:
        metadata = body["metadata"]
        return self.request(
            "PUT", self.path(body["kind"], metadata["name"], metadata.get("namespace"), subresource), body
        )

    def apply(self, body: Json, namespace: str | None = None) -> Json:
        metadata = body["metadata"]
        return self.request(
            "PATCH",
            self.path(body["kind"], metadata["name"], metadata.get("namespace", namespace)),
            body,
            params={"fieldManager": _FIELD_MANAGER, "force": "true"},
            headers={"Content-Type": APPLY_PATCH},
        )

    def patch(
        self,
        kind: str,
        name: str,
        patch: Json | list[Json],
        namespace: str | None = None,
        *,
        subresource: str | None = None,
        strategic: bool = False,
    ) -> Json:
        """A list is a JSON patch, and a dict a merge patch."""
        merge = "application/strategic-merge-patch+json" if strategic else MERGE_PATCH
        headers = {"Content-Type": JSON_PATCH if isinstance(patch, list) else merge}
        return self.request("PATCH", self.path(kind, name, namespace, subresource), patch, headers=headers)

    def delete(self, kind: str, name: str | None, namespace: str | None = None, **options: object) -> None:
        """Delete one object if it exists, or with no name all of them. `options` are DeleteOptions."""
        try:
            self.request("DELETE", self.path(kind, name, namespace), options or None)
        except ApiError as error:
            if error.code != 404:
                raise

    def _discover(self) -> None:
        for root in ("/api", "/apis"):
            for group in self.request("GET", root, headers={"Accept": _DISCOVERY})["items"]:
                for version in group["versions"]:
                    for entry in version.get("resources", ()):
                        kind = entry.get("responseKind", {}).get("kind", "")
                        name, namespaced = group["metadata"].get("name", ""), entry["scope"] == "Namespaced"
                        resource = Resource(name, version["version"], entry["resource"], kind, namespaced)
                        self._resources.setdefault(kind, resource)
