"""Where messages go. A target comes from `--to` alone, and no error or log quotes its address."""

import ipaddress
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from yarl import URL

from release_observer.errors import ExplainedError
from release_observer.notify.messages import Message, key_of
from release_observer.notify.outcomes import Outcome

_FORGES = {"github": "https://api.github.com", "gitlab": "https://gitlab.com/api/v4"}
_COMMON = ("name", "owner", "namespace", "outcome")
# By kind, its own options. The first of them names its secret.
_OPTIONS = {"webhook": ("secret",), "slack": (), "grafana": ("token",), **dict.fromkeys(_FORGES, ("token", "api"))}
_FORM = re.compile(
    r"(?:(?P<forge>github|gitlab)://|(?P<kind>slack|grafana)\+)?(?P<address>[^#]*)(?:#(?P<options>.*))?", re.S
)
_REFERENCE = re.compile(r"(env|file):(.+)")
_REPOSITORY = re.compile(r"\w[\w.-]*(?:/(?!\.\.?(?:/|$))[\w.-]+)+", re.ASCII)
# What comes before the path in https://host/a/b, ssh://git@host:22/a/b and git@host:a/b.
_HOST = re.compile(r"^(?:[a-z+]+://[^/]*/|[^/]*:)")
_FULL_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,62}")


class TargetError(ExplainedError):
    """A target cannot be used as it is configured."""


@dataclass(frozen=True, kw_only=True)
class Target:
    name: str
    # A key of _OPTIONS.
    kind: str
    # A URL, or env:NAME or file:PATH. Like the secret it is read for each send, so that it can be rotated.
    address: str = field(repr=False)
    secret: str | None = None
    repositories: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ()

    @property
    def routes(self) -> list[str]:
        return [",".join(sorted(each)) for each in (self.repositories, self.owners, self.namespaces, self.outcomes)]

    def url(self) -> URL:
        return _checked(_read(self.address) if _REFERENCE.fullmatch(self.address) else self.address)

    def read_secret(self) -> str:
        return _read(self.secret) if self.secret else ""

    def takes(self, message: Message) -> bool:
        routes = ((self.owners, message.event.owner), (self.namespaces, message.namespace))
        if any(allowed and value not in allowed for allowed, value in routes):
            return False
        return not self.repositories or self.repository_of(message) is not None

    def repository_of(self, message: Message) -> str | None:
        """The listed repository of the message's commit. Flux names none, and then only a route can tell."""
        source = message.source
        if not _FULL_COMMIT.fullmatch(source.commit or ""):
            return None
        if source.repository is None:
            return self.repositories[0] if len(self.repositories) == 1 and (self.owners or self.namespaces) else None
        claimed = _HOST.sub("", source.repository.lower()).strip("/").removesuffix(".git")
        return next((each for each in self.repositories if each.lower() == claimed), None)


def parse_targets(texts: Sequence[str]) -> list[Target]:
    targets: dict[str, Target] = {}
    for position, text in enumerate(texts, start=1):
        try:
            target = _parse(text.strip())
            target.url()
            target.read_secret()
            if targets.setdefault(target.name, target) is not target:
                raise TargetError("an earlier target has the same name or address; add #name=NAME")
        except TargetError as error:
            raise TargetError(f"--to number {position}: {error}") from None
    return list(targets.values())


def _parse(text: str) -> Target:
    form = _FORM.fullmatch(text)
    assert form is not None
    kind, address = form["forge"] or form["kind"] or "webhook", form["address"]
    options = _options(form["options"] or "", (*_COMMON, *_OPTIONS[kind]))
    name = options.get("name", [f"{kind}-{key_of(address)[:6]}"])[-1]
    if not _NAME.fullmatch(name):
        raise TargetError("a name has at most 63 lower-case letters, digits, '-' and '.'")
    if not set(outcomes := options.get("outcome", ())) <= set(Outcome):
        raise TargetError(f"an outcome is one of {', '.join(Outcome)}")
    repositories: tuple[str, ...] = ()
    if kind in _FORGES:
        repositories = tuple(each.strip("/").removesuffix(".git") for each in address.split(","))
        address = options.get("api", [_FORGES[kind]])[-1]
        if not all(_REPOSITORY.fullmatch(each) and (kind == "gitlab" or each.count("/") == 1) for each in repositories):
            raise TargetError(f"list the repositories without their host, as in {kind}://acme/shop,acme/billing")
    default = [f"env:{kind.upper()}_TOKEN"] if "token" in _OPTIONS[kind] else []
    secret = next(reversed(options.get("secret") or options.get("token") or default), None)
    if secret and not _REFERENCE.fullmatch(secret):
        raise TargetError("a secret or a token is given as env:NAME or file:PATH, never as itself")
    return Target(
        name=name,
        kind=kind,
        address=address,
        secret=secret,
        repositories=repositories,
        owners=tuple(options.get("owner", ())),
        namespaces=tuple(options.get("namespace", ())),
        outcomes=tuple(outcomes),
    )


def _options(text: str, known: Sequence[str]) -> dict[str, list[str]]:
    options: dict[str, list[str]] = {}
    for pair in filter(None, text.split("&")):
        name, _, value = pair.partition("=")
        if name not in known or not value:
            raise TargetError(f"after the # come pairs of NAME=VALUE, joined by &. The names are {', '.join(known)}")
        options.setdefault(name, []).append(unquote(value))
    return options


def _read(reference: str) -> str:
    kind, _, name = reference.partition(":")
    try:
        value = (os.environ.get(name, "") if kind == "env" else Path(name).read_text("utf-8-sig")).strip()
    except (OSError, ValueError) as error:
        raise TargetError(f"cannot read {name}: {getattr(error, 'strerror', None) or 'it is not UTF-8'}") from None
    if not value or not value.isprintable():
        problem = "has more than one line" if value else "is empty" if kind == "file" else "is not set"
        raise TargetError(f"{'the variable ' * (kind == 'env')}{name} {problem}")
    return value


def _checked(text: str) -> URL:
    try:
        url = URL(text)
        host = url.host
    except ValueError:
        host = None
    if not host or url.scheme not in ("http", "https"):
        raise TargetError(
            "write it as https://..., slack+https://..., grafana+https://..., github://... or gitlab://..."
        )
    if url.user or url.password:
        raise TargetError("its URL may not hold a user or a password")
    if url.scheme == "http" and not is_near(host):
        raise TargetError("http is only for loopback and the cluster's own Services (NAME.NAMESPACE.svc); use https")
    return url


def is_near(host: str) -> bool:
    """Whether it is on loopback, or one of the cluster's Services."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.removesuffix(".").endswith((".svc", ".svc.cluster.local"))
