"""The course of `run`: the command behind the proxy and beside the watch, then its remaining records and its sets."""

import asyncio
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet, SubmissionResult
from release_observer.client.objects.selecting import KindAndName
from release_observer.client.release.maker import RecordMaker
from release_observer.client.release.recorder import Recorder, Recording
from release_observer.client.run.environment import TemporaryKubeconfig, harm, proxied
from release_observer.client.run.lookout import Lookout, Scope
from release_observer.client.run.process import CommandEnd, run_command
from release_observer.client.run.proxy import RecordingProxy
from release_observer.client.run.sites import Route, Site, Sites
from release_observer.client.run.tools import Tools, is_deploy_tool
from release_observer.client.run.traffic import Traffic
from release_observer.client.session.connection import Cluster, Connection, connect
from release_observer.client.session.interruptions import interruption_deferred
from release_observer.client.session.listener import Listener
from release_observer.client.session.sets import require_free_name, submission_result
from release_observer.client.waiting.outcomes import Waiting
from release_observer.drafting.builder import fresh_name
from release_observer.drafting.options import RecordOptions
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError
from release_observer.kube.credentials import Credentials
from release_observer.kube.kubeconfig import CredentialsError, Kubeconfig

_UNUSED = "the command sent nothing through the recording proxy"
_NO_MEMBER = "the command released nothing, apart from what --skip names"
_DELETING = frozenset({"delete", "destroy", "uninstall"})
_REWRITTEN = (
    "the command put a cluster into its kubeconfig, and what it wrote there was seen only if that cluster was"
    " being watched: log in before `relobs run`"
)


@dataclass(frozen=True, kw_only=True)
class RunFlags:
    cluster: Cluster
    # Its `record_name` names the set.
    options: RecordOptions
    waiting: Waiting
    scope: Scope
    skipped: Collection[KindAndName] = ()
    proxy: bool = True
    stdout_to_stderr: bool = False


@dataclass(frozen=True)
class RecordedRun:
    # One for each cluster that has a part of the release.
    parts: Sequence[tuple[Connection, Sequence[Record], Sequence[ReleaseSet]]]
    submission: SubmissionResult
    remarks: Sequence[str]
    # The signal that asked this process to stop while the command ran.
    interruption: int | None


class Run:
    """One wrapped command. Its connections stay open until `stack` ends."""

    def __init__(self, command: Sequence[str], flags: RunFlags, listener: Listener, stack: AsyncExitStack) -> None:
        self._command, self._flags, self._listener, self._stack = command, flags, listener, stack
        self._tool = Path(command[0]).name
        stem = re.sub(r"[^a-z0-9]+", "-", self._tool.lower()).strip("-") or "run"
        self._name = flags.options.record_name or fresh_name(stem)
        kubeconfig = Kubeconfig(flags.cluster.kubeconfig)
        if flags.cluster.context:
            kubeconfig.entry(flags.cluster.context)
        self._sites = Sites(kubeconfig, flags.cluster.context or kubeconfig.current, self._open_site)
        self._tools = Tools()
        self._proxy = RecordingProxy(self._sites, self._tools)
        self._written: set[tuple[str, int]] = set()
        self._unwatched: ExplainedError | None = None

    async def record(self, meanwhile: Callable[[], object]) -> RecordedRun:
        """`meanwhile` is called while the command starts, for what can be loaded that late."""
        with_proxy = self._flags.proxy and not self._would_be_harmed()
        await self._watch_from_the_start()
        # While the command runs, signals are its own. After that, the first one waits for the records and the sets.
        with interruption_deferred(self._listener):
            end = await (self._run_behind_proxy(meanwhile) if with_proxy else self._run(os.environ, meanwhile))
            sites, failed = self._sites.opened, end.exit_code != 0
            recordings = await asyncio.gather(*(self._finish(site, failed) for site in sites))
            refusals = [each.refusal for each in recordings if each.refusal]
            refusals += (
                () if failed else (f"kubectl could not release: {why}" for why in self._proxy.unreached.values())
            )
            unrecorded = {name: error for each in recordings for name, error in each.unrecorded.items()}
            submission, parts = submission_result(end.exit_code, list(unrecorded), next(iter(refusals), None)), []
            if _DELETING.intersection(self._command) or any(site.traffic.meant_to_delete for site in sites):
                submission = submission.model_copy(update={"meant_to_delete": True})
            waiting = self._flags.waiting
            for site, each in zip(sites, recordings, strict=True):
                contents = replace(
                    each.contents, strict=waiting.strict, reporting=waiting.wait and not end.interruption
                )
                maker = site.recorder.maker
                if sets := await maker.make_sets(each.records, submission, witnessed=each.witnessed, contents=contents):
                    parts.append((site.recorder.connection, each.records, sets))
        for error in unrecorded.values():
            self._listener.notice(str(error))
        remarks = [remark for each in recordings for remark in each.remarks] + self._blind_spots(failed)
        if not (parts or unrecorded or refusals):
            remarks.append(_UNUSED if with_proxy and not self._proxy.used else _NO_MEMBER)
        return RecordedRun(parts, submission, remarks, end.interruption)

    def _would_be_harmed(self) -> bool:
        cluster, why = self._flags.cluster, harm(self._command, os.environ, Path.cwd())
        if why is None:
            return False
        # The command would use its own current context, and so release to another cluster than the one that was named.
        with suppress(CredentialsError):
            own = Kubeconfig() if cluster.kubeconfig else self._sites.kubeconfig
            same_files = [path.resolve() for path in own.paths] == [
                path.resolve() for path in self._sites.kubeconfig.paths
            ]
            if same_files and own.current == self._sites.current:
                self._listener.step(f"Only watching, as {why}. The command's environment is left alone.")
                return True
        raise ExplainedError(
            f"--context and --kubeconfig cannot reach the command, as {why}; choose its cluster as it expects,"
            " and pass --no-proxy to watch the one that these flags name. Nothing was run"
        )

    async def _watch_from_the_start(self) -> None:
        """The current context may be one that the command never uses, so its faults stop nothing."""
        try:
            entry = self._sites.kubeconfig.entry(self._sites.current)
            site = await self._sites.of(Route(entry.cluster, entry.user))
        except CredentialsError as error:
            self._unwatched = error
            return
        await site.lookout.listed()
        if self._flags.options.record_name and site.lookout.answers:
            with suppress(ApiError):
                await require_free_name(site.recorder.connection, site.recorder.connection.namespace, self._name)

    async def _run_behind_proxy(self, meanwhile: Callable[[], object]) -> CommandEnd:
        async with self._proxy:
            kubeconfig = TemporaryKubeconfig(self._proxy.kubeconfig(self._flags.cluster.namespace))
            self._tools.kubeconfig = str(kubeconfig.path)
            try:
                return await self._run(proxied(os.environ, self._sites.kubeconfig, kubeconfig.path), meanwhile)
            finally:
                self._tools.kubeconfig_rewritten = kubeconfig.is_rewritten()
                kubeconfig.remove(in_use=self._tools.left_running())

    async def _run(self, environment: Mapping[str, str], meanwhile: Callable[[], object]) -> CommandEnd:
        return await run_command(
            self._command, environment, self._tools, meanwhile, stdout_to_stderr=self._flags.stdout_to_stderr
        )

    async def _open_site(self, credentials: Credentials) -> Site:
        flags, cluster = self._flags, replace(self._flags.cluster, context=credentials.context.name or None)
        connection = await self._stack.enter_async_context(connect(cluster, self._listener, credentials))
        if flags.waiting.wait:
            # The engine takes a while to load, which --no-wait is spared.
            from release_observer.client.session.local import judging_anywhere

            connection = await self._stack.enter_async_context(judging_anywhere(connection, local=flags.waiting.local))
            connection.records.on_judged = self._listener.blockers
        options = replace(flags.options, record_name=None)
        recorder = Recorder(
            RecordMaker.of(connection, options, "run", set_name=self._name, tool=self._tool), flags.skipped
        )
        lookout = Lookout(recorder, self._tools, flags.scope, self._is_proxied)
        self._stack.push_async_callback(lookout.close)
        lookout.watch(connection.namespace)
        return Site(recorder, Traffic(recorder, self._tools, self._written), lookout)

    async def _is_proxied(self, uid: str, generation: int) -> bool:
        """A watch can report a write before its response has come back through the proxy."""
        if (uid, generation) not in self._written:
            await self._proxy.idle()
        return (uid, generation) in self._written

    async def _finish(self, site: Site, command_failed: bool) -> Recording:
        await site.traffic.finish(everywhere=self._flags.scope.all_namespaces)
        await site.lookout.finish()
        await site.lookout.close()
        return await site.recorder.finish(command_failed=command_failed)

    def _blind_spots(self, command_failed: bool) -> list[str]:
        """Sentences about what may have been released unseen, or was asked for in vain."""
        lookouts = [site.lookout for site in self._sites.opened]
        seen = {tool for lookout in lookouts for tool in lookout.seen}
        problem = self._unwatched or next((lookout.problem for lookout in lookouts if lookout.problem), None)
        why = f"the watch failed: {problem}" if problem else "name its namespace with -n, or pass -A"
        remarks = [
            f"{tool.name} went around the proxy, and nothing that it released was seen; {why}"
            for tool in self._tools.around_proxy()
            # A tool that fails may never have got as far as a request.
            if is_deploy_tool(tool) and tool not in seen and not command_failed
        ]
        met = {named for site in self._sites.opened for named in site.recorder.recording.contents.matched}
        remarks += [
            f"--skip {'/'.join(named)} matched nothing that the command touched"
            for named in self._flags.skipped
            if named not in met
        ]
        return remarks + [_REWRITTEN] * self._tools.kubeconfig_rewritten
