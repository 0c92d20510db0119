"""Where the API server is, how to reach it, and a login that is kept fresh."""

import ipaddress
import os
import ssl
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from yarl import URL

from release_observer.kube.kubeconfig import CredentialsError, KubeContext, UserEntry, choose_context
from release_observer.kube.logins import Login, log_in, read_pem, trusting

# So that a login which is born expired, as under a wrong clock, is not renewed for every request.
_SHORTEST_LOGIN_SECONDS = 1.0


class Credentials:
    """One context's connection settings. Making one logs in, so a login that fails stops a command at its start."""

    def __init__(self, context: KubeContext, kubeconfig: str | None = None) -> None:
        self.context = context
        self.namespace = context.namespace
        url = _url(context.cluster.server, "the cluster's server")
        self.server = str(url.with_query(None)).rstrip("/")
        self.tls_server_name = context.cluster.tls_server_name or None
        self.proxy = _proxy_for(url, context.cluster.proxy_url)
        # Headers, of which some may repeat.
        self.impersonation = _impersonation(context.user)
        self._kubeconfig = kubeconfig
        # kubectl sends no login without TLS. On loopback there is nobody to overhear it.
        self._private = url.scheme == "https" or _is_loopback(url)
        self._lock = threading.Lock()
        self._log_in(None)

    @property
    def expired(self) -> bool:
        return time.time() >= self._expiry

    def authorization(self) -> str | None:
        """The header's present value. It renews an expired login, so it can block."""
        if self.expired:
            self.renew(self.login)
        return self.login.authorization

    def renew(self, stale: Login) -> None:
        """Replace a login that has expired or was refused, unless another thread has done so. It can block."""
        with self._lock:
            if self.login is not stale:
                return
            if self.context.rereadable:
                # The user may have logged in again meanwhile. A file that is half written is no reason to stop.
                with suppress(CredentialsError):
                    fresh = choose_context(self._kubeconfig, self.context.name)
                    # Another cluster's token must not be sent to this one.
                    if fresh.cluster.server == self.context.cluster.server:
                        self.context = fresh
            self._log_in(stale)

    def _log_in(self, earlier: Login | None) -> None:
        login = log_in(self.context) if self._private else Login()
        cluster = self.context.cluster
        authority = read_pem(cluster.certificate_authority_data, cluster.certificate_authority, "certificate-authority")
        # A new context ends the reuse of open connections, so it is made only when something in it has changed.
        if earlier is None or (earlier.certificate, self._authority) != (login.certificate, authority):
            self.tls = _tls_context(authority, login, verify=not cluster.insecure_skip_tls_verify)
        self._authority: bytes = authority
        self._expiry = max(login.expiry, time.time() + _SHORTEST_LOGIN_SECONDS)
        self.login = login


def load_credentials(kubeconfig: str | None = None, context: str | None = None) -> Credentials:
    """The credentials that kubectl would use with those two flags."""
    return Credentials(choose_context(kubeconfig, context), kubeconfig)


def _url(text: str, what: str) -> URL:
    with suppress(ValueError):
        if (url := URL(text if "://" in text else f"http://{text}")).host:
            return url
    raise CredentialsError(f"{what} is not a URL")


def _is_loopback(url: URL) -> bool:
    return url.host == "localhost" or _is_within(url, "127.0.0.0/8") or _is_within(url, "::1")


def _is_within(url: URL, network: str) -> bool:
    try:
        return ipaddress.ip_address(url.host or "") in ipaddress.ip_network(network.strip(), strict=False)
    except ValueError:
        return False


def _proxy_for(server: URL, proxy_url: str) -> str | None:
    source, given = "the cluster's proxy-url", proxy_url
    if not given:
        source, direct = f"{server.scheme.upper()}_PROXY", _variable("NO_PROXY")
        if (
            not (given := _variable(source))
            or _is_loopback(server)
            or any(entry.strip() == "*" or _is_within(server, entry) for entry in direct.split(","))
            or proxy_bypass_environment(f"{server.host}:{server.port}", {"no": direct.replace("*.", ".")})
        ):
            return None
    proxy = _url(given, source)
    if proxy.scheme not in ("http", "https"):
        raise CredentialsError(
            f"{source} is a {proxy.scheme} proxy, which is not supported; use an HTTP proxy, "
            "or forward a port and set the cluster's server and tls-server-name"
        )
    return str(proxy)


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _impersonation(user: UserEntry) -> tuple[tuple[str, str], ...]:
    headers = [("Impersonate-User", user.as_user), ("Impersonate-Uid", user.as_uid)]
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    return tuple((name, value) for name, value in headers if value)


def _tls_context(authority: bytes, login: Login, *, verify: bool) -> ssl.SSLContext:
    tls = trusting(authority)
    if not verify:
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
    if login.certificate:
        try:
            load_certificate(tls, *login.certificate)
        except OSError:
            raise CredentialsError("the login's client certificate and key are not a matching pair in PEM") from None
    return tls


def load_certificate(tls: ssl.SSLContext, chain: bytes, key: bytes) -> None:
    """Python loads a key only from a path. Except on Windows a pipe has one, and leaves nothing on a disk."""
    with _piped(chain) as chain_path, _piped(key) as key_path:
        tls.load_cert_chain(chain_path, key_path, password="")


@contextmanager
def _piped(content: bytes) -> Iterator[str]:
    if os.name != "posix":
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "pem").write_bytes(content)
            yield str(Path(directory, "pem"))
        return
    reading, writing = os.pipe()
    try:
        # More than the pipe holds is no certificate, and must not hang.
        os.set_blocking(writing, False)
        os.write(writing, content)
        os.close(writing)
        yield f"/dev/fd/{reading}"
    finally:
        os.close(reading)
