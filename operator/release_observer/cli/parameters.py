"""The types of arguments and flags."""

import contextlib
import re
from datetime import UTC, datetime
from typing import Any

import click
from pydantic import TypeAdapter, ValidationError
from yarl import URL

from release_observer.api.base import MAX_INT32, Text
from release_observer.api.spec import CheckName, Owner, Target
from release_observer.kube.resources import WORKLOADS

_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_DURATION = re.compile(r"([0-9]{1,10})([dhms])")
_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_KINDS = {
    spelling: kind
    for kind, short in (("Deployment", "deploy"), ("StatefulSet", "sts"), ("DaemonSet", "ds"))
    for spelling in (kind.lower(), WORKLOADS[kind].plural, short)
}
_RECORD_PREFIX = re.compile(r"^(relobs|releaseobservations?)(\.relobs\.dev)?/", re.IGNORECASE)


def is_kind(word: str) -> bool:
    return word.lower().removesuffix(".apps") in _KINDS


class Duration(click.ParamType[int]):
    """Whole seconds."""

    name = "duration"

    def __init__(self, minimum: int = 1) -> None:
        self._minimum = minimum

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        text = "0s" if value == "0" else str(value)
        if not text or _DURATION.sub("", text):
            self.fail(f"{value!r} is not a duration such as 90s, 8m, 1h30m or 7d", param, ctx)
        seconds = sum(int(count) * _UNIT_SECONDS[unit] for count, unit in _DURATION.findall(text))
        if not self._minimum <= seconds <= MAX_INT32:
            self.fail(f"{value!r} is not between {self._minimum}s and {MAX_INT32 // 86400}d", param, ctx)
        return seconds


class FutureTime(click.ParamType[datetime]):
    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> datetime:
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            self.fail(f"{value!r} is not a time such as 2030-01-31T18:00:00Z", param, ctx)
        if moment.tzinfo is None:
            self.fail(f"{value!r} has no time zone; end it with Z or an offset such as +01:00", param, ctx)
        if moment <= datetime.now(UTC) or moment.year >= 3000:
            self.fail(f"{value!r} is not between now and the year 3000", param, ctx)
        return moment


class WorkloadName(click.ParamType[Target]):
    name = "kind/name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Target:
        spelling, _, name = str(value).partition("/")
        kind = _KINDS.get(spelling.lower().removesuffix(".apps"))
        try:
            return Target.model_validate({"kind": kind, "name": name})
        except ValidationError:
            self.fail(f"{value!r} is not deployment/NAME, statefulset/NAME or daemonset/NAME", param, ctx)


class ObjectName(click.ParamType[str]):
    """The name of a namespace or record. The latter may be prefixed as by `kubectl get -o name`."""

    name = "name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        name = _RECORD_PREFIX.sub("", value)
        if name.partition("/")[0].lower() in _KINDS and "/" in name:
            self.fail(f"{value!r} is a workload; `relobs history {value}` lists its records", param, ctx)
        if len(name) > 253 or not re.fullmatch(rf"{_DNS_LABEL}(\.{_DNS_LABEL})*", name):
            self.fail(f"{value!r} is not a name of lower-case letters, digits, '-' and '.'", param, ctx)
        return name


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


OWNER = SpecText("name", Owner, "one line of 1 to 253 characters")
CHECK = SpecText("check", CheckName, "1 to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end")
TEXT = SpecText("text", Text, "1 to 1024 characters")
