"""Which deploy tools the command runs, and which of them go around the proxy."""

import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

# The quickest kubectl lives several times as long.
_SAMPLE_SECONDS = 0.015
_OWN_CLUSTER = re.compile(r"--(kubeconfig|server|kube-apiserver)(=.*)?|-s")
_DRY_RUN = re.compile(r"--dry-run(=(?!none|false).*)?")
_ONLY_TRIES = re.compile(
    r"(tofu|terraform)( -\S+)* plan\b|helm diff\b|helmfile( -\S+( \S+)?)* diff\b|ansible\S*( .*)? (--check|-C)\b"
)


class Tool(NamedTuple):
    """How one tool shows in the list of processes, in managedFields and in the header User-Agent, as patterns."""

    name: str
    program: str
    manager: str
    agent: str
    # If it has subcommands, those that write.
    verbs: frozenset[str] = frozenset()


_KUBECTL_VERBS = frozenset({"apply", "create", "edit", "patch", "replace", "rollout", "set"})
_TOOLS = (
    Tool("kubectl", "kubectl|oc", "kubectl.*", "(kubectl|oc)/", _KUBECTL_VERBS),
    Tool("helm", r"helm[\d.]*", r"helm[\d.]*", "Helm/", frozenset({"install", "upgrade", "rollback"})),
    Tool(
        "the kubernetes provider",
        "terraform-provider-kubernetes.*",
        "Terraform|HashiCorp|terraform-provider-kubernetes.*",
        "HashiCorp|Terraform|terraform-provider-kubernetes",
    ),
    Tool(
        "the helm provider", "terraform-provider-helm.*", "terraform-provider-helm.*", "Helm/|terraform-provider-helm"
    ),
    Tool("the Python client", r"python[\d.]*|ansible.*", "OpenAPI-Generator", "OpenAPI-Generator"),
    Tool("pulumi", "pulumi.*", "pulumi.*", "pulumi"),
    Tool("tk", "tk", "tanka|kubectl.*", "kubectl/"),
    Tool("kapp", "kapp", "kapp.*", "kapp"),
)
# They look up only the Helm releases that they manage.
_RELEASE_MANAGERS = re.compile("helmfile|terraform-provider-helm.*")


class _Process(NamedTuple):
    tool: Tool
    words: Sequence[str]

    @property
    def writes(self) -> bool:
        return not self.tool.verbs or not self.tool.verbs.isdisjoint(self.words)

    @property
    def dry_run(self) -> bool:
        return any(map(_DRY_RUN.fullmatch, self.words))


def tool_of(program: str) -> Tool:
    """Any other program that uses client-go is its own field manager and agent."""
    name = Path(program).name
    known = next((tool for tool in _TOOLS if re.fullmatch(tool.program, name)), None)
    return known or Tool(name, itself := re.escape(name), itself, itself)


class Tools:
    """Samples the command's processes, which is the only way to learn of a tool that never calls the proxy."""

    def __init__(self) -> None:
        # The path of the one that leads to the proxy, if there is one.
        self.kubeconfig: str | None = None
        self.kubeconfig_rewritten = False
        self._lock, self._sampled = threading.Lock(), 0.0
        self._started = self._ended = self._only_tries = False
        self._examined = set(psutil.pids())
        self._ours: dict[int, _Process | None] = {}
        self._ran: set[Tool] = set()
        self._heard: set[Tool] = set()
        self._with_own_cluster: set[Tool] = set()

    @contextmanager
    def watching(self, pid: int, command: Sequence[str]) -> Iterator[None]:
        def sample() -> None:
            while not stop.wait(_SAMPLE_SECONDS):
                self._running()

        self._only_tries = _ONLY_TRIES.match(" ".join([Path(command[0]).name, *command[1:]])) is not None
        with self._lock:
            self._ours[pid], self._started = self._note(command, self.kubeconfig), True
        thread = threading.Thread(target=sample, daemon=True)
        stop = threading.Event()
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            self._ended = True

    def hear(self, agent: str) -> None:
        """Note a request to the proxy."""
        self._heard.update(each.tool for each in self._running() if re.match(each.tool.agent, agent))

    def is_dry_run(self, agent: str) -> bool:
        """Whether the sender of a request only tries a release. A dry run in the client reads as a real one does."""
        if self._only_tries:
            return True
        senders = [each for each in self._running() if re.match(each.tool.agent, agent) and each.writes]
        return bool(senders) and all(each.dry_run for each in senders)

    def manages_helm_releases(self) -> bool:
        return any(_RELEASE_MANAGERS.fullmatch(Path(each.words[0]).name) for each in self._running())

    def left_running(self) -> bool:
        self._sampled = 0
        return bool(self._running())

    def around_proxy(self) -> list[Tool]:
        """Until the command has ended, a tool that the proxy has not heard from may be about to call it."""
        self._running()
        with self._lock:
            if self.kubeconfig is None or self.kubeconfig_rewritten:
                return sorted(self._ran)
            return sorted(self._with_own_cluster | (self._ran - self._heard if self._ended else set()))

    def writer(self, manager: str) -> Tool | None:
        """The tool that went around the proxy and writes under that name."""
        return next((tool for tool in self.around_proxy() if re.fullmatch(tool.manager, manager)), None)

    def _running(self) -> list[_Process]:
        with self._lock:
            if self._started and time.monotonic() - self._sampled >= _SAMPLE_SECONDS:
                self._sample()
                self._sampled = time.monotonic()
            return list(filter(None, self._ours.values()))

    def _sample(self) -> None:
        pids = psutil.pids()
        for pid in pids:
            if pid not in self._examined and pid not in self._ours:
                with suppress(psutil.Error):
                    process = psutil.Process(pid)
                    # A process whose parent has ended is still known by its environment.
                    if process.ppid() in self._ours or process.environ().get("KUBECONFIG", "") == self.kubeconfig:
                        self._ours[pid] = None
        self._examined = set(pids)
        for pid, earlier in list(self._ours.items()):
            try:
                process = psutil.Process(pid)
                # Read each time, since a process is a copy of its parent until it starts its own program.
                words = process.cmdline()
                if not (earlier and earlier.words == words):
                    self._ours[pid] = self._note(words, process.environ().get("KUBECONFIG")) if words else None
            except psutil.Error:
                del self._ours[pid]

    def _note(self, words: Sequence[str], kubeconfig: str | None) -> _Process:
        process = _Process(tool_of(words[0]), words)
        if process.writes and not process.dry_run:
            self._ran.add(process.tool)
            if process.tool.verbs and (kubeconfig != self.kubeconfig or any(map(_OWN_CLUSTER.fullmatch, words))):
                self._with_own_cluster.add(process.tool)
        return process


def is_deploy_tool(tool: Tool) -> bool:
    """Whether it is known to do nothing but release, unlike a shell or Python."""
    return tool in _TOOLS and tool.manager != "OpenAPI-Generator"
