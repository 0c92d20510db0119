"""The cluster, user and namespace that kubectl would choose, read from kubeconfig files or from the Pod."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, model_validator

from release_observer.errors import ExplainedError

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_LOCK_SECONDS = 2.0


class CredentialsError(ExplainedError):
    """No usable kubeconfig or service account, or a login that failed."""


def _beside_the_file(path: str, info: ValidationInfo) -> str:
    return str(Path(info.context or "", path)) if path else ""


def _command_beside_the_file(command: str, info: ValidationInfo) -> str:
    return _beside_the_file(command, info) if os.sep in command else command


_FilePath = Annotated[str, AfterValidator(_beside_the_file)]


class _Section(BaseModel):
    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"), defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


class ClusterEntry(_Section):
    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: _FilePath = ""
    certificate_authority_data: str = ""
    proxy_url: str = ""
    extensions: list[dict[str, Any]] = []


class _Variable(_Section):
    name: str
    value: str = ""


class ExecPlugin(_Section):
    command: Annotated[str, AfterValidator(_command_beside_the_file)]
    args: list[str] = []
    env: list[_Variable] = []
    api_version: str = Field(alias="apiVersion")
    install_hint: str = Field("", alias="installHint")
    provide_cluster_info: bool = Field(False, alias="provideClusterInfo")
    interactive_mode: Literal["", "Never", "IfAvailable", "Always"] = Field("", alias="interactiveMode")


class AuthProvider(_Section):
    name: str
    config: dict[str, str | None] = {}


class UserEntry(_Section):
    client_certificate: _FilePath = ""
    client_certificate_data: str = ""
    client_key: _FilePath = ""
    client_key_data: str = ""
    token: str = ""
    token_file: _FilePath = Field("", alias="tokenFile")
    username: str = ""
    password: str = ""
    as_user: str = Field("", alias="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}
    exec: ExecPlugin | None = None
    auth_provider: AuthProvider | None = None


class ContextEntry(_Section):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Named(_Section):
    """An item of one of the three lists. Its body is checked only if it is chosen."""

    name: str = ""
    cluster: dict[str, Any] = {}
    user: dict[str, Any] = {}
    context: ContextEntry = Field(default_factory=ContextEntry)


class _File(_Section):
    current_context: str = ""
    clusters: list[_Named] = []
    users: list[_Named] = []
    contexts: list[_Named] = []


@dataclass(frozen=True)
class KubeContext:
    """A context with its cluster and user looked up. The names are empty for a Pod's service account."""

    name: str
    namespace: str
    cluster: ClusterEntry
    user: UserEntry
    user_name: str = ""
    # Where the user is defined, which is where a refreshed login belongs.
    user_file: Path | None = None
    # False if it came through a pipe, which can be read only once.
    rereadable: bool = True


class _Loader(yaml.CSafeLoader):
    """As in kubectl, a name that looks like a date is text."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


class Kubeconfig:
    """Read in kubectl's order: the flag, $KUBECONFIG, ~/.kube/config, then the Pod's service account.

    Among several files, the first to set the current context wins, and so does the first entry of each name, whole.
    """

    def __init__(self, flag: str | None = None) -> None:
        if flag:
            paths = [Path(flag).expanduser()]
        else:
            listed = os.environ.get("KUBECONFIG") or str(Path("~/.kube/config").expanduser())
            paths = [Path(path) for path in listed.split(os.pathsep) if path]
        self.flag, self._source = flag, os.pathsep.join(map(str, paths))
        files = {path: file for path in dict.fromkeys(paths) if (file := _read(path))}
        self.paths, self.in_pod = list(files), _pod_server() is not None
        if not files and (flag or not self.in_pod):
            tokenless = "KUBERNETES_SERVICE_HOST" in os.environ and not flag
            remedy = "pass --kubeconfig or set KUBECONFIG" + (", or mount the Pod's service account token" * tokenless)
            raise CredentialsError(f"no kubeconfig at {self._source}; {remedy}")
        self.clusters, self.users = _merge(files, "clusters"), _merge(files, "users")
        self.contexts = {name: item.context for name, (_, item) in _merge(files, "contexts").items()}
        self.current = next((file.current_context for file in files.values() if file.current_context), "")

    def entry(self, name: str) -> ContextEntry:
        """The context of that name. In a Pod, no name stands for its service account."""
        if name not in self.contexts and (name or not self.in_pod):
            if not self.paths:
                raise CredentialsError(f"no kubeconfig at {self._source}; pass --kubeconfig or set KUBECONFIG")
            problem = f"has no context {name!r}" if name else "has no current context"
            remedy = f"pass --context with one of: {', '.join(self.contexts)}" if self.contexts else "it defines none"
            raise CredentialsError(f"kubeconfig {self._source} {problem}; {remedy}")
        return self.contexts.get(name) or ContextEntry()

    def look_up(self, name: str, chosen: ContextEntry) -> KubeContext:
        # In a Pod, its own namespace is the default even for a kubeconfig that leads to another cluster.
        namespace = chosen.namespace or (self.in_pod and _pod_namespace()) or "default"
        if self.in_pod and not chosen.cluster:
            cluster = {"server": _pod_server(), "certificate-authority": "ca.crt"}
            return KubeContext(
                name,
                namespace,
                ClusterEntry.model_validate(cluster, context=SERVICE_ACCOUNT),
                UserEntry.model_validate({"tokenFile": "token"}, context=SERVICE_ACCOUNT),
            )
        cluster_file, cluster_item = self.clusters.get(chosen.cluster, (Path(), _Named()))
        user_file, user_item = self.users.get(chosen.user, (Path(), _Named()))
        with _explained(cluster_file, f"cluster {chosen.cluster!r}: "):
            entry = ClusterEntry.model_validate(cluster_item.cluster, context=cluster_file.absolute().parent)
        with _explained(user_file, f"user {chosen.user!r}: "):
            user = UserEntry.model_validate(user_item.user, context=user_file.absolute().parent)
        source = f"kubeconfig {self._source}"
        if not entry.server:
            raise CredentialsError(f"{source} has no server for cluster {chosen.cluster!r} of context {name!r}")
        if chosen.user and chosen.user not in self.users and entry.server.startswith("https:"):
            raise CredentialsError(f"{source} has no user {chosen.user!r}, which context {name!r} names")
        rereadable = name in self.contexts and all(map(Path.is_file, self.paths))
        return KubeContext(name, namespace, entry, user, chosen.user, user_file, rereadable)


def choose_context(kubeconfig: str | None = None, context: str | None = None) -> KubeContext:
    """What kubectl would use with those two flags."""
    config = Kubeconfig(kubeconfig)
    name = context or config.current
    return config.look_up(name, config.entry(name))


def save_auth_provider(context: KubeContext, changes: Mapping[str, str]) -> None:
    """Store refreshed tokens in the file that defines the user. As with kubectl, its comments are lost."""
    path = context.user_file
    if path is None or not path.is_file():
        raise CredentialsError(f"{path} is not a regular file")
    with _locked(path), _explained(path):
        document = _parse(path)
        for item in document["users"]:
            if item["name"] == context.user_name:
                item["user"]["auth-provider"]["config"].update(changes)
        # In place, as kubectl writes it: the file may be a link or a mount, and keeps its owner and mode.
        path.write_bytes(yaml.safe_dump(document, sort_keys=False, encoding="utf-8", allow_unicode=True))


def _parse(path: Path) -> Any:
    return next(yaml.load_all(path.read_bytes(), _Loader), None) or {}


def _read(path: Path) -> _File | None:
    with _explained(path), suppress(FileNotFoundError):
        return _File.model_validate(_parse(path))
    return None


def _merge(files: Mapping[Path, _File], section: str) -> dict[str, tuple[Path, _Named]]:
    merged: dict[str, tuple[Path, _Named]] = {}
    for path, file in files.items():
        items: list[_Named] = getattr(file, section)
        seen = set()
        for item in items:
            if item.name in seen:
                raise CredentialsError(f"cannot use kubeconfig {path}: two of its {section} are named {item.name!r}")
            seen.add(item.name)
            merged.setdefault(item.name, (path, item))
    return merged


@contextmanager
def _explained(path: Path, where: str = "") -> Iterator[None]:
    """Errors name the place and never the value, because the file holds credentials."""
    try:
        yield
    except OSError as error:
        raise CredentialsError(f"cannot use kubeconfig {path}: {error.strerror}") from None
    except (ValueError, yaml.YAMLError) as error:
        problem = "it is not valid YAML"
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"])) or "its content"
            problem = f"{where}{field} is {'missing' if first['type'] == 'missing' else 'not valid'}"
        elif isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
            problem += f" at line {error.problem_mark.line + 1}"
        raise CredentialsError(
            f"cannot use kubeconfig {path}: {problem}; check it with `kubectl config view`"
        ) from None


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Holds kubectl's lock file if it can. A stale one must not cost a token that cannot be had again."""
    lock, held = path.with_name(f"{path.name}.lock"), False
    deadline = time.monotonic() + _LOCK_SECONDS
    with suppress(OSError):
        while not held and time.monotonic() < deadline:
            try:
                lock.touch(exist_ok=False)
                held = True
            except FileExistsError:
                time.sleep(0.05)
    try:
        yield
    finally:
        if held:
            lock.unlink(missing_ok=True)


def _pod_server() -> str | None:
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    if not (host and port and (SERVICE_ACCOUNT / "token").is_file()):
        return None
    return f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"


def _pod_namespace() -> str:
    with suppress(OSError):
        return os.environ.get("POD_NAMESPACE") or (SERVICE_ACCOUNT / "namespace").read_text().strip()
    return ""
