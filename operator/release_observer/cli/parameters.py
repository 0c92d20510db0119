"""The types of arguments and flags."""

import contextlib
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import click
from pydantic import TypeAdapter, ValidationError
from yarl import URL

from release_observer.api.base import Name, Text
from release_observer.api.spec import CheckName, Owner, Target
from release_observer.client.objects.selecting import KindAndName
from release_observer.client.session.lookup import SetName
from release_observer.drafting.durations import parse_duration
from release_observer.drafting.options import parse_count_or_percentage
from release_observer.workloads.kinds import KINDS, kind_spelled

_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_RECORD_KIND = re.compile(r"(relobs|releaseobservations?)(\.relobs\.dev)?", re.IGNORECASE)
_SET_KIND = re.compile(r"(relsets?|releasesets?)(\.relobs\.dev)?", re.IGNORECASE)


def is_set_kind(word: str) -> bool:
    return bool(_SET_KIND.fullmatch(word))


def is_kind(word: str) -> bool:
    return bool(kind_spelled(word) or _RECORD_KIND.fullmatch(word) or is_set_kind(word))


class Parsed(click.ParamType[Any]):
    """A value that is read as the annotation for the same option is."""

    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(str(value))
        except ValueError as error:
            self.fail(f"{value!r} {error}", param, ctx)


class Duration(Parsed):
    """Whole seconds."""

    def __init__(self, minimum: int = 1) -> None:
        super().__init__("duration", lambda text: parse_duration(text, minimum))


class FutureTime(click.ParamType[datetime]):
    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> datetime:
        moment = _zoned_time(value, "not a time such as 2030-01-31T18:00:00Z")
        if moment <= datetime.now(UTC) or moment.year >= 3000:
            self.fail(f"{value!r} is not between now and the year 3000", param, ctx)
        return moment


class PastTime(click.ParamType[datetime]):
    """A time with its zone, or a duration that counts back from now."""

    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> datetime:
        now = datetime.now(UTC)
        with contextlib.suppress(ValueError):
            return now - timedelta(seconds=parse_duration(value, 0))
        moment = _zoned_time(value, "neither a time such as 2030-01-31T18:00:00Z nor a duration such as 2h")
        if moment.year < 2000 or moment > now:
            self.fail(f"{value!r} is not between the year 2000 and now", param, ctx)
        return moment


def _zoned_time(value: str, complaint: str) -> datetime:
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        raise click.BadParameter(f"{value!r} is {complaint}") from None
    if moment.tzinfo is None:
        raise click.BadParameter(f"{value!r} has no time zone; end it with Z or an offset such as +01:00")
    return moment


class WorkloadName(click.ParamType[Target]):
    name = "kind/name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Target:
        spelling, _, name = str(value).partition("/")
        kind = kind_spelled(spelling)
        try:
            return Target.model_validate({"kind": kind and kind.name, "name": name})
        except ValidationError:
            self.fail(f"{value!r} is not one of {', '.join(f'{each.lower()}/NAME' for each in KINDS)}", param, ctx)


class AnyName(click.ParamType[KindAndName]):
    """Only a cluster knows how its other kinds are spelled, so those stay as they were typed."""

    name = "kind/name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> KindAndName:
        spelling, _, name = str(value).partition("/")
        if not spelling or not 0 < len(name) <= 253:
            self.fail(f"{value!r} is not of the form KIND/NAME, such as service/web", param, ctx)
        return KindAndName(kind.name if (kind := kind_spelled(spelling)) else spelling, name)


class ObjectName(click.ParamType[str]):
    """The name of a namespace or record. The latter may be prefixed as by `kubectl get -o name`."""

    name = "name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        kind, slash, rest = str(value).partition("/")
        name = rest if slash and _RECORD_KIND.fullmatch(kind) else str(value)
        if slash and kind_spelled(kind):
            self.fail(f"{value!r} is a workload; `relobs history {value}` lists its records", param, ctx)
        if len(name) > 253 or not re.fullmatch(rf"{_DNS_LABEL}(\.{_DNS_LABEL})*", name):
            self.fail(f"{value!r} is not a name of lower-case letters, digits, '-' and '.'", param, ctx)
        return name


class ReleaseName(click.ParamType[str | Target | SetName]):
    """A record's name and, where the command takes them, KIND/NAME of a workload or releaseset/NAME."""

    name = "name"

    def __init__(self, *, workloads: bool = False, sets: bool = False) -> None:
        self.workloads, self.sets = workloads, sets

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str | Target | SetName:
        kind, slash, name = str(value).partition("/")
        if slash and is_set_kind(kind):
            if not self.sets:
                self.fail(f"{value!r} is a set; `relobs explain {value}` lists its records", param, ctx)
            return SetName(ObjectName().convert(name, param, ctx))
        if slash and kind_spelled(kind):
            if not self.workloads:
                self.fail(
                    f"{value!r} is a workload, whose present release may be someone else's. Put `relobs run --` before"
                    f" your deploy command, or use `relobs observe {value} --owner OWNER --wait`;"
                    f" `relobs history {value}` lists its records",
                    param,
                    ctx,
                )
            return WorkloadName().convert(value, param, ctx)
        return ObjectName().convert(value, param, ctx)


class HttpUrl(click.ParamType[URL]):
    name = "url"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> URL:
        with contextlib.suppress(ValueError):
            url = URL(value)
            if url.scheme in ("http", "https") and url.host and not re.search(r"\s", value):
                return url
        raise click.BadParameter("must be a whole URL, such as https://shop.example/healthz", ctx, param)


class Header(click.ParamType[tuple[str, str]]):
    name = "'name: value'"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[str, str]:
        if match := re.fullmatch(r"([-!#$%&'*+.^_`|~0-9A-Za-z]+):([^\x00-\x1f\x7f]*)", value):
            return match[1], match[2].strip()
        raise click.BadParameter("must be one line of the form 'Name: value'", ctx, param)


class Pair(click.ParamType[tuple[str, str]]):
    def __init__(self, name: str) -> None:
        self.name = name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[str, str]:
        key, _, text = str(value).partition("=")
        # An empty value is usually a variable that the pipeline did not set.
        if not key or not text:
            self.fail(f"{value!r} is not of the form {self.name.upper()}", param, ctx)
        return key, text


class SpecText(click.ParamType[str]):
    """Text that the record's schema accepts, checked before anything is changed."""

    def __init__(self, name: str, field: Any, requirement: str) -> None:
        self.name, self._field, self._requirement = name, field, requirement

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            if value.strip():
                return str(TypeAdapter(self._field).validate_python(value))
        except ValidationError:
            pass
        raise click.BadParameter(f"must be {self._requirement}", ctx, param)


COUNT_OR_PERCENTAGE = Parsed("n|percent", parse_count_or_percentage)
COMMIT = SpecText("commit", Name, "1 to 253 characters")
SELECTOR = SpecText("selector", Text, "a label selector, such as app.kubernetes.io/part-of=shop")
OWNER = SpecText("name", Owner, "one line of 1 to 253 characters")
CHECK = SpecText("check", CheckName, "1 to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end")
TEXT = SpecText("text", Text, "1 to 1024 characters")
