"""Flags that several commands share."""

import functools
from collections.abc import Callable
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import Any

import click
from yarl import URL

from release_observer.api.base import MAX_INT32, whole_second
from release_observer.api.spec import Source
from release_observer.cli.arguments import OptionalValue
from release_observer.cli.completion import complete_records
from release_observer.cli.main import program_name
from release_observer.cli.parameters import (
    CHECK,
    COMMIT,
    COUNT_OR_PERCENTAGE,
    OWNER,
    TEXT,
    AnyName,
    Duration,
    FutureTime,
    HttpUrl,
    ObjectName,
    ReleaseName,
)
from release_observer.client.session.connection import Cluster
from release_observer.client.waiting.outcomes import Waiting
from release_observer.drafting.options import RecordOptions

MAX_CHECKS = 16
_MAX_URL_CHARS = 1024

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def _stacked(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, decorator: decorator(inner), reversed(decorators), command)


def _gathered(argument: str, build: Callable[..., object], names: list[str]) -> Decorator:
    """Pass the named flags to `build`, and its result to the command as one argument."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**values: Any) -> Any:
            built = build(**{name: values.pop(name) for name in names if name in values})
            return command(**values, **{argument: built})

        return gathered

    return decorate


def _expiry(span: int | None, until: datetime | None) -> datetime | None:
    if span and until:
        raise click.UsageError("Pass --for or --until, not both.")
    return whole_second(datetime.now(UTC) + timedelta(seconds=span)) if span else until


def _record_options(commit: str | None, source_url: URL | None, **values: Any) -> RecordOptions:
    if len(set(values["checks"])) > MAX_CHECKS:
        raise click.UsageError(f"A record takes at most {MAX_CHECKS} checks.")
    if source_url and len(str(source_url)) > _MAX_URL_CHARS:
        raise click.UsageError(f"--source-url takes at most {_MAX_URL_CHARS} characters.")
    return RecordOptions(**values, source=Source(commit=commit, url=source_url and str(source_url)))


def _cluster(**values: Any) -> Cluster:
    return Cluster(**values, program=program_name())


def _one_context(_context: click.Context, _parameter: click.Parameter, names: tuple[str, ...]) -> str | None:
    if len(set(names)) > 1:
        raise click.BadParameter("this command takes one; under `run`, the wrapped command can use every context")
    return next(iter(names), None)


def _clusters(contexts: tuple[str, ...], **values: Any) -> list[Cluster]:
    return [_cluster(context=context, **values) for context in dict.fromkeys(contexts or (None,))]


def _waiting(**values: Any) -> Waiting:
    waiting = Waiting(**values | ({"wait": True} if values.get("jobs") else {}))
    if waiting.timeout is not None and not waiting.wait:
        raise click.UsageError("--timeout limits --wait. The record's own budget is --record-timeout.")
    if not waiting.wait and waiting != Waiting(wait=False):
        raise click.UsageError("--fail-fast, --until-pause, --strict, --stable, --logs and --local need --wait.")
    given = click.get_current_context().params
    if waiting.stable and given.get("watch_for") == 0:
        raise click.UsageError("--stable waits out the window that --watch-for 0 turns off.")
    return waiting


def _wait_options(*more: Decorator) -> Decorator:
    return _stacked(
        *more,
        timeout,
        click.option(
            "--fail-fast",
            cls=OptionalValue,
            type=Duration(0),
            is_flag=False,
            flag_value="30s",
            help="Exit 16 once a blocker that cannot clear by itself has stood for 30s, or this long.  [default: off]",
        ),
        click.option("--until-pause", is_flag=True, help="Exit 17 once the rollout has reached its deliberate hold."),
        click.option("--stable", is_flag=True, help="Also wait out the watch after success."),
        click.option("--strict", is_flag=True, help="Exit 7 if a member could not be verified."),
        click.option("--logs", is_flag=True, help="Show a failing container's last lines.  [default: on a terminal]"),
        _gathered("waiting", _waiting, [field.name for field in fields(Waiting)]),
    )


def wait_flags(*, default: bool = False, local: bool = True, jobs: bool = False) -> Decorator:
    """For a command that creates records. It gets them as `waiting`."""
    flags = [
        click.option(
            "--wait/--no-wait", default=default, help="Wait for the verdict, and exit with its code.", show_default=True
        )
    ]
    if jobs:
        flags.append(click.option("--wait-for-jobs", "jobs", is_flag=True, help="As --wait, and for Jobs too."))
    if local:
        flags.append(click.option("--local", is_flag=True, help="Judge inside this command, and store nothing."))
    return _wait_options(*flags)


def release(*, sets: bool = False) -> Decorator:
    """The argument `name`: a record's name, a workload as a Target or, with `sets`, a SetName."""
    return click.argument("name", type=ReleaseName(workloads=True, sets=sets), shell_complete=complete_records)


def output(*formats: str) -> Decorator:
    choices = click.Choice(["text", "json", *formats])
    return click.option("-o", "--output", type=choices, default="text", help="The form of the result.")


def terms(*, named: str = "record") -> Decorator:
    return _stacked(
        click.option("--owner", type=OWNER, help="Who chooses repair, hold or rollback.  [default: the annotation's]"),
        click.option("--name", "record_name", type=ObjectName(), help=f"The new {named}'s name.  [default: generated]"),
        click.option("--check", "checks", type=CHECK, multiple=True, help="An acceptance check that must pass."),
        click.option("--record-timeout", type=Duration(), help="The record's budget.  [default: 30m]"),
        click.option(
            "--stall",
            type=Duration(),
            help="How long it may make no progress.  [default: its progress deadline, or 10m]",
        ),
        click.option(
            "--settle",
            type=Duration(0),
            help="How long it must stay up; 0 passes at readiness.  [default: a proof of about 10s]",
        ),
        click.option(
            "--min-available",
            type=click.IntRange(0, MAX_INT32),
            metavar="N",
            help="The fewest Pods that prove the release; 0 accepts none.  [default: 1]",
        ),
        click.option(
            "--max-unreachable",
            type=COUNT_OR_PERCENTAGE,
            help="Pods on nodes that are not ready, which success may leave out.  [default: 0]",
        ),
        click.option(
            "--follow-restarts/--no-follow-restarts",
            default=None,
            help="Take a rollout restart as part of this release.  [default: no]",
        ),
        click.option("--watch-for", type=Duration(0), help="How long to watch it after success.  [default: 30m]"),
        click.option("--commit", type=COMMIT, help="The commit that is released.  [default: the CI system's]"),
        click.option("--source-url", type=HttpUrl(), help="A link to the pipeline run.  [default: the CI system's]"),
        click.option("--pause-owner", type=OWNER, help="Who answers for a pause.  [default: the owner]"),
        click.option("--pause-reason", type=TEXT, help="Why the release is paused."),
        click.option("--pause-max", type=Duration(), help="How long a pause may last.  [default: 1h]"),
        click.option("--ttl", type=Duration(0), help="Delete the record this long after its final verdict."),
        _gathered("terms", _record_options, ["commit", "source_url", *(field.name for field in fields(RecordOptions))]),
    )


cluster = _stacked(
    click.option("-n", "--namespace", type=ObjectName(), help="The namespace.  [default: the context's]"),
    click.option("--context", multiple=True, callback=_one_context, help="The kubeconfig context."),
    click.option("--kubeconfig", type=click.Path(), help="The kubeconfig file."),
    _gathered("cluster", _cluster, ["namespace", "context", "kubeconfig"]),
)
clusters = _stacked(
    click.option("-n", "--namespace", type=ObjectName(), help="The namespace.  [default: each context's]"),
    click.option("-A", "--all-namespaces", is_flag=True, help="Every namespace."),
    click.option("--context", "contexts", multiple=True, help="A kubeconfig context. May be repeated."),
    click.option("--kubeconfig", type=click.Path(), help="The kubeconfig file."),
    _gathered("clusters", _clusters, ["namespace", "contexts", "kubeconfig"]),
)
files = _stacked(
    click.option(
        "-f",
        "--filename",
        "filenames",
        type=click.Path(allow_dash=True, readable=False),
        multiple=True,
        required=True,
        help="A file, a folder, or - for standard input. May be repeated.",
    ),
    click.option("-R", "--recursive", is_flag=True, help="Read subfolders too."),
    click.option("--force-conflicts", is_flag=True, help="Take over fields that another manager set."),
)
expiry = _stacked(
    click.option("--for", "span", type=Duration(), help="It ends this long from now."),
    click.option("--until", type=FutureTime(), help="It ends at this RFC 3339 time."),
    _gathered("expiry", _expiry, ["span", "until"]),
)
record = click.argument("name", type=ObjectName(), shell_complete=complete_records)
check = click.option("--check", type=CHECK, required=True, help="The check's name in the record.")
by = click.option("--by", type=OWNER, help="Whom to name.  [default: your user in the cluster]")
skip = click.option("--skip", "skipped", type=AnyName(), multiple=True, help="Leave this object out of the verdict.")
timeout = click.option("--timeout", type=Duration(0), help="Stop waiting after this long, with exit code 8.")
wait_limits = _wait_options()
