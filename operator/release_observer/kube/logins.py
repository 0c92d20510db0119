"""The ways in which a kubeconfig's user proves who they are: a token, a certificate, an exec plugin or OIDC."""

import base64
import json
import math
import os
import ssl
import subprocess
import time
import urllib.request
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode

from release_observer.kube.kubeconfig import (
    AuthProvider,
    ClusterEntry,
    CredentialsError,
    ExecPlugin,
    KubeContext,
    save_auth_provider,
)
from release_observer.text import clean

_TOKEN_FILE_SECONDS = 30.0
_OIDC_MARGIN_SECONDS = 10.0
_OIDC_ANSWER_SECONDS = 30.0


@dataclass(frozen=True)
class Login:
    """What is shown to the API server, and the Unix time at which it must be renewed."""

    authorization: str | None = field(default=None, repr=False)
    # The certificate and its key, in PEM.
    certificate: tuple[bytes, bytes] | None = field(default=None, repr=False)
    expiry: float = math.inf


def log_in(context: KubeContext) -> Login:
    """It may run a program, ask the user or call an identity provider, so it can block."""
    user, certificate = context.user, None
    if chain := read_pem(user.client_certificate_data, user.client_certificate, "client-certificate"):
        certificate = chain, read_pem(user.client_key_data, user.client_key, "client-key")
    if user.token_file and (not user.token or Path(user.token_file).is_file()):
        token = _read(user.token_file, "tokenFile").decode(errors="replace")
        return Login(_bearer(token), certificate, time.time() + _TOKEN_FILE_SECONDS)
    if user.token:
        return Login(_bearer(user.token), certificate)
    if user.username:
        return Login(_basic(user.username, user.password), certificate)
    if user.auth_provider:
        token = _oidc_token(context, user.auth_provider)
        return Login(_bearer(token), certificate, _expiry_of(token))
    # As in kubectl, a plugin is run only if there is nothing else to show.
    if user.exec and not certificate:
        return _run_plugin(user.exec, context.cluster)
    return Login(None, certificate)


def read_pem(data: str | None, path: str | None, name: str) -> bytes:
    """The field `NAME-data`, or else the file that `NAME` names; empty if there is neither."""
    try:
        return base64.b64decode(data) if data else _read(path, name) if path else b""
    except ValueError:
        raise CredentialsError(f"the kubeconfig's {name}-data is not base64") from None


def trusting(authority: bytes) -> ssl.SSLContext:
    """A TLS context that trusts that authority alone, or the system's if it is empty."""
    try:
        tls = ssl.create_default_context(cadata=authority.decode("ascii", errors="ignore") or None)
    except ssl.SSLError:
        raise CredentialsError("the kubeconfig's certificate authority is not a PEM certificate") from None
    # Python 3.13 turns this on, and many clusters' own authorities lack the extensions that it demands.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    # As in Go, an intermediate certificate can be the authority.
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return tls


def _read(path: str, name: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise CredentialsError(f"cannot read the kubeconfig's {name} {path}: {error.strerror}") from error


def _bearer(token: str) -> str:
    token = token.strip()
    if not (token and token.isprintable()):
        raise CredentialsError("the login's token is empty, or holds a line break or a control character")
    return f"Bearer {token}"


def _basic(name: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()


def _run_plugin(plugin: ExecPlugin, cluster: ClusterEntry) -> Login:
    named = f"the login plugin {plugin.command}"
    interactive = plugin.interactive_mode != "Never" and os.isatty(0)
    if plugin.interactive_mode == "Always" and not interactive:
        raise CredentialsError(f"{named} needs a terminal, and standard input is not one")
    spec = {"interactive": interactive} | ({"cluster": _cluster_info(cluster)} if plugin.provide_cluster_info else {})
    info = json.dumps({"kind": "ExecCredential", "apiVersion": plugin.api_version, "spec": spec})
    variables = {variable.name: variable.value for variable in plugin.env}
    try:
        # Standard error stays the user's: that is where a plugin shows its prompt, or the address to log in at.
        done = subprocess.run(
            [plugin.command, *plugin.args],
            env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": info},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
    except OSError as error:
        hint = clean(plugin.install_hint, 500) or "install it, or correct the kubeconfig's exec.command"
        raise CredentialsError(f"cannot run {named}: {error.strerror}; {hint}") from error
    if done.returncode:
        raise CredentialsError(f"{named} failed with exit code {done.returncode}; log in again")
    try:
        return _read_exec_credential(json.loads(done.stdout)["status"])
    except (ValueError, LookupError, TypeError, AttributeError):
        raise CredentialsError(f"{named} printed no ExecCredential with a token or a certificate") from None


def _read_exec_credential(status: dict[str, Any]) -> Login:
    stamp = status.get("expirationTimestamp")
    expiry = datetime.fromisoformat(stamp).timestamp() if stamp else math.inf
    if not status.get("clientCertificateData"):
        return Login(_bearer(status["token"]), None, expiry)
    certificate = status["clientCertificateData"].encode(), status["clientKeyData"].encode()
    return Login(_bearer(status["token"]) if status.get("token") else None, certificate, expiry)


def _cluster_info(cluster: ClusterEntry) -> dict[str, Any]:
    authority = read_pem(cluster.certificate_authority_data, cluster.certificate_authority, "certificate-authority")
    extensions = {item.get("name"): item.get("extension") for item in cluster.extensions}
    info = cluster.model_dump(by_alias=True, exclude={"certificate_authority", "extensions"})
    info["certificate-authority-data"] = base64.b64encode(authority).decode()
    info["config"] = extensions.get("client.authentication.k8s.io/exec")
    return {name: value for name, value in info.items() if value}


def _oidc_token(context: KubeContext, provider: AuthProvider) -> str:
    if provider.name != "oidc":
        raise CredentialsError(
            f"the auth-provider {provider.name!r} is not supported, by kubectl either; use your cloud's exec plugin"
        )
    config = {name: value for name, value in provider.config.items() if value}
    if _expiry_of(config.get("id-token", "")) > time.time():
        return config["id-token"]
    if missing := [name for name in ("refresh-token", "idp-issuer-url", "client-id") if name not in config]:
        raise CredentialsError(f"the OIDC login has expired, and has no {missing[0]} to renew it with; log in again")
    try:
        answer = _refresh(config)
        tokens = {
            "id-token": answer["id_token"],
            "refresh-token": answer.get("refresh_token") or config["refresh-token"],
        }
    except (OSError, ValueError, LookupError, TypeError) as error:
        cause = clean(str(error), 200) if isinstance(error, OSError) else "its answer holds no ID token"
        raise CredentialsError(
            f"cannot renew the OIDC login at {config['idp-issuer-url']}: {cause}; log in again"
        ) from None
    provider.config.update(tokens)
    try:
        save_auth_provider(context, tokens)
    except CredentialsError as error:
        # If the refresh token is unchanged, the file still works as it is.
        if tokens["refresh-token"] != config["refresh-token"]:
            raise CredentialsError(f"cannot save the new OIDC refresh token: {error}; log in again") from error
    return str(tokens["id-token"])


def _refresh(config: dict[str, str]) -> Any:
    name = "idp-certificate-authority"
    tls = trusting(read_pem(config.get(f"{name}-data"), config.get(name), name))

    def ask(url: str, form: dict[str, str] | None = None, authorization: str | None = None) -> Any:
        request = urllib.request.Request(url, urlencode(form).encode() if form else None)
        if authorization:
            request.add_unredirected_header("Authorization", authorization)
        with urllib.request.urlopen(request, timeout=_OIDC_ANSWER_SECONDS, context=tls) as response:
            return json.load(response)

    endpoint = ask(config["idp-issuer-url"].rstrip("/") + "/.well-known/openid-configuration")["token_endpoint"]
    form = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"]}
    client, secret = config["client-id"], config.get("client-secret", "")
    try:
        return ask(endpoint, form, _basic(quote_plus(client), quote_plus(secret)))
    except HTTPError:
        # Providers differ in where they want the client named. kubectl tries both places too.
        return ask(endpoint, form | {"client_id": client} | ({"client_secret": secret} if secret else {}))


def _expiry_of(id_token: str) -> float:
    try:
        return float(json.loads(base64.urlsafe_b64decode(id_token.split(".")[1] + "=="))["exp"]) - _OIDC_MARGIN_SECONDS
    except (ValueError, LookupError, TypeError):
        return 0.0
