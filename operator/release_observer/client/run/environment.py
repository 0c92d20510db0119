"""What the command finds in its environment: a kubeconfig that leads to the proxy, unless that would harm it."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import orjson

from release_observer.client.run.tools import is_deploy_tool, tool_of
from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.kube.kubeconfig import CredentialsError, Kubeconfig

HOST = "127.0.0.1"

# The variables in which other tools take a kubeconfig, and those with which they lay another login over it.
_KUBECONFIG_VARIABLES = {
    "KUBE_CONFIG_PATH": ("KUBE_HOST", "KUBE_TOKEN"),
    "KUBE_CONFIG_PATHS": ("KUBE_HOST", "KUBE_TOKEN"),
    "K8S_AUTH_KUBECONFIG": ("K8S_AUTH_HOST", "K8S_AUTH_API_KEY"),
    "KAPP_KUBECONFIG": (),
}
_OVERLAYS = ("HELM_KUBEAPISERVER", "HELM_KUBETOKEN", "HELM_KUBECAFILE", "K8S_AUTH_API_KEY")
_PULUMI = "Pulumi would keep the proxy's address in its state"
_HARMED = {
    re.compile(r"(?<![\w.-])pulumi\s+(\S+\s+){0,4}?(up|update|refresh|preview|destroy|import|watch)\b"): _PULUMI,
    re.compile(r"(?<![\w.-])tk\s+(apply|diff|prune|delete)\b"): "Tanka finds its cluster by the server's own address",
    re.compile(
        r"(?<![\w.-])(kubectl|helm)\s([^;&|\n]{0,500}\s)?"
        r"--(server|token|certificate-authority|client-certificate|kube-apiserver|kube-token|kube-ca-file)[ =]"
    ): "the command lays a server or a login of its own over the kubeconfig",
}
_LONGEST_SCRIPT = 2**18
_ENDED = "relobs run has ended, and so has this kubeconfig: a process that its command left running has no cluster"


def harm(command: Sequence[str], environment: Mapping[str, str], folder: Path) -> str | None:
    """Why the command must not be led through the proxy."""
    if variable := next((name for name in _OVERLAYS if environment.get(name)), None):
        return f"${variable} is laid over the kubeconfig"
    texts = [" ".join(command)]
    for word in command[:2]:
        with suppress(OSError):
            if (path := Path(folder, word)).is_file() and path.stat().st_size <= _LONGEST_SCRIPT:
                texts.append(re.sub(r"(?m)^[ \t]*#.*", "", path.read_text(errors="replace")))
    if why := next((why for pattern, why in _HARMED.items() if any(map(pattern.search, texts))), None):
        return why
    tool = tool_of(command[0])
    in_project = any(
        (each / name).exists() for each in (folder, *folder.parents) for name in ("Pulumi.yaml", "Pulumi.yml")
    )
    return _PULUMI if tool.name == "pulumi" or (in_project and not is_deploy_tool(tool)) else None


def proxied(environment: Mapping[str, str], original: Kubeconfig, path: Path) -> dict[str, str]:
    """The environment, with each variable that names the original kubeconfig naming the one at `path`."""
    # kubectl keeps a cache for each host and port, so every run would leave another one in the user's home.
    changed = {"KUBECONFIG": str(path), "KUBECACHEDIR": str(path.with_name("cache"))}
    files = [each.resolve() for each in original.paths]
    for name, overlays in _KUBECONFIG_VARIABLES.items():
        named = [Path(each).expanduser().resolve() for each in environment.get(name, "").split(os.pathsep) if each]
        # In a Pod, Ansible prefers the Pod's login to $KUBECONFIG. With no file, that is the proxy's login too.
        same = named == files and (named or name == "K8S_AUTH_KUBECONFIG")
        if same and not any(map(environment.get, overlays)):
            changed[name] = str(path)
    if any(name.lower() in ("https_proxy", "all_proxy") for name in environment):
        # Go never uses a proxy for loopback, but other languages do.
        for name, other in (("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")):
            direct = environment.get(name) or environment.get(other)
            changed[name] = direct if direct == "*" else ",".join(filter(None, (direct, HOST)))
    return {**environment, **changed}


class TemporaryKubeconfig:
    """The command's kubeconfig, in a private folder."""

    def __init__(self, content: Json) -> None:
        self._content = content
        try:
            self.path = Path(tempfile.mkdtemp(prefix="relobs-run-"), "kubeconfig").absolute()
            # Helm warns of a kubeconfig that others could read.
            self.path.touch(mode=0o600)
            self.path.write_bytes(orjson.dumps(content))
        except OSError as error:
            raise ExplainedError(f"cannot write the command's kubeconfig: {error.strerror}; set TMPDIR") from error

    def is_rewritten(self) -> bool:
        """Whether the command has put a server into it that is not the proxy, as a cloud's login command does."""
        ours = {each["cluster"]["server"] for each in self._content["clusters"]}
        try:
            return any(
                item.cluster.get("server") not in ours for _, item in Kubeconfig(str(self.path)).clusters.values()
            )
        except CredentialsError:
            return True

    def remove(self, *, in_use: bool) -> None:
        """If it is still in use, one that fails takes its place: without a file, kubectl would look for another."""
        if not in_use:
            shutil.rmtree(self.path.parent, ignore_errors=True)
            return
        plugin = {"command": "sh", "args": ["-c", f"echo '{_ENDED}' >&2; exit 1"], "interactiveMode": "Never"}
        login = {"exec": {"apiVersion": "client.authentication.k8s.io/v1", **plugin}}
        users = [{"name": each["name"], "user": login} for each in self._content["users"]]
        shutil.rmtree(self.path.with_name("cache"), ignore_errors=True)
        with suppress(OSError):
            self.path.write_bytes(orjson.dumps(self._content | {"users": users}))
