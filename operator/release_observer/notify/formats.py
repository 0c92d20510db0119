"""A message as each kind of target takes it. Whatever comes from the cluster stays text."""

import html
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import quote

import orjson
from standardwebhooks import Webhook
from yarl import URL

from release_observer.api.base import format_time
from release_observer.history.wording import short_image, source_in_brief
from release_observer.notify.messages import Message
from release_observer.notify.outcomes import Outcome
from release_observer.notify.targets import Target, TargetError
from release_observer.suggestions import Flags, Suggestion
from release_observer.text import cap, clean

_JSON = {"Content-Type": "application/json"}
# A CloudEvent must stay under 64 KiB.
_MOST_LISTED, _MOST_IMAGES = 20, 4
_MOST_NAMED = 3
_ICONS = {Outcome.SUCCEEDED: "white_check_mark", Outcome.RECOVERED: "white_check_mark", Outcome.ROLLED_BACK: "rewind"}
# Chat services make links and mentions of these even in code, and a backtick would end the code.
_ACTIVE = {"`": "'", "@": "(at)", "://": ": //", "www.": "www .", " -> ": " \u2192 "}
_BEYOND_THREE_BYTES = re.compile("[^\x00-\uffff]")


class Request(NamedTuple):
    url: URL
    headers: dict[str, str]
    body: bytes


def request_for(target: Target, message: Message, cluster: str) -> Request:
    """`cluster` is the name that the user gave it, or empty."""
    return _FORMATS[target.kind](target, message, cluster)


def _webhook(target: Target, message: Message, cluster: str) -> Request:
    event = message.event
    workloads = [
        {
            "workload": each.workload,
            "images": [clean(image, 400) for image in each.images[:_MOST_IMAGES]],
            "change": each.change or None,
        }
        for each in message.attempts[:_MOST_LISTED]
    ]
    body = orjson.dumps(
        {
            "specversion": "1.0",
            "id": message.id,
            "source": "/".join(filter(None, ("/relobs", quote(cluster, safe=""), "namespaces", message.namespace))),
            "type": f"dev.relobs.release.{message.outcome}",
            "subject": f"{message.kind}/{event.name}",
            "time": format_time(event.time),
            "datacontenttype": "application/json",
            "data": {
                "outcome": message.outcome,
                "summary": _sentence(message, cluster),
                "cluster": cluster or None,
                "namespace": message.namespace,
                "kind": message.kind,
                "name": event.name,
                "owner": event.owner,
                "phase": event.phase,
                "reason": event.reason,
                "cause": event.cause,
                "workloads": workloads,
                "omittedWorkloads": len(message.attempts[_MOST_LISTED:]),
                "source": {name: clean(value, 1024) for name, value in message.source.to_json().items()},
            },
        }
    )
    now = datetime.now(UTC)
    headers = {"webhook-id": message.id, "webhook-timestamp": str(int(now.timestamp()))}
    if secret := target.read_secret():
        headers["webhook-signature"] = _signer(secret).sign(message.id, now, body.decode())
    return Request(target.url(), {"Content-Type": "application/cloudevents+json", **headers}, body)


def _signer(secret: str) -> Webhook:
    # The library skips what is not base64, and would sign with what is left of a password.
    if not re.fullmatch(r"(whsec_)?(?=.{32})([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2,3}={0,2})?", secret):
        raise TargetError("a signing secret is whsec_ and then at least 24 random bytes in base64")
    return Webhook(secret)


def _slack(target: Target, message: Message, cluster: str) -> Request:
    first = message.attempts[0] if message.attempts else None
    facts = {
        "Owner": message.event.owner,
        "Changed": first and (first.change or ", ".join(map(short_image, first.images[:_MOST_NAMED]))),
        "Shipped": source_in_brief(message.source),
        "Next": "" if message.outcome.good else _next_command(message, cluster),
    }
    lines = [f":{_ICONS.get(message.outcome, 'x')}: {_sentence(message, cluster, _code)}"]
    lines += (f"{label}: {_code(text)}" for label, text in facts.items() if text)
    body = {"text": cap("\n".join(lines), 3900), "unfurl_links": False, "unfurl_media": False}
    return Request(target.url(), _JSON, orjson.dumps(body))


def _grafana(target: Target, message: Message, cluster: str) -> Request:
    tags = {"outcome": message.outcome, "cluster": cluster, "namespace": message.namespace}
    names = dict.fromkeys(each.workload.partition("/")[2] for each in message.attempts[:_MOST_LISTED])
    pairs = [*tags.items(), *(("workload", name) for name in names)]
    body = {
        "time": int(message.event.time.timestamp()) * 1000,
        # Grafana stores a tag's value in 100 characters, and all tags in 500.
        "tags": ["relobs", *(f"{name}:{cap(value.replace(':', '_'), 60)}" for name, value in pairs[:6] if value)],
        "text": html.escape(_sentence(message, cluster, _inert)),
    }
    headers = {**_JSON, "Authorization": f"Bearer {target.read_secret()}"}
    return Request(target.url() / "api/annotations", headers, orjson.dumps(body))


def _github(target: Target, message: Message, cluster: str) -> Request:
    body = {
        "state": "success" if message.outcome.good else "failure",
        "context": _context(message, cluster),
        "description": _description(message, 140),
    }
    headers = {**_JSON, "Accept": "application/vnd.github+json", "Authorization": f"Bearer {target.read_secret()}"}
    path = f"repos/{target.repository_of(message)}/statuses/{message.source.commit}"
    return Request(target.url() / path, headers, orjson.dumps(body))


def _gitlab(target: Target, message: Message, cluster: str) -> Request:
    body = {
        "state": "success" if message.outcome.good else "failed",
        "name": _context(message, cluster),
        "description": _description(message, 255),
    }
    path = f"projects/{quote(target.repository_of(message) or '', safe='')}/statuses/{message.source.commit}"
    url = target.url().joinpath(path, encoded=True)
    return Request(url, {**_JSON, "PRIVATE-TOKEN": target.read_secret()}, orjson.dumps(body))


_FORMATS = {"webhook": _webhook, "slack": _slack, "grafana": _grafana, "github": _github, "gitlab": _gitlab}


def _sentence(message: Message, cluster: str, quoted: Callable[[str], str] = lambda text: clean(text, 300)) -> str:
    """As in "Deployment/web in shop failed: Stalled, ImagePull app"."""
    subjects = message.subjects or (f"{message.kind}/{message.event.name}",)
    more = f" and {len(subjects) - _MOST_NAMED} more" if subjects[_MOST_NAMED:] else ""
    place = "/".join(filter(None, (cluster, message.namespace)))
    start = f"{quoted(', '.join(subjects[:_MOST_NAMED]))}{more} in {quoted(place)} {_verb(message)}"
    return f"{start}: {quoted(why)}" if (why := _why(message)) else start


def _verb(message: Message) -> str:
    special = {Outcome.PAUSE_EXPIRED: "stayed paused too long", Outcome.ROLLED_BACK: "was rolled back"}
    return special.get(message.outcome, message.outcome)


def _why(message: Message) -> str:
    event = message.event
    if message.outcome == Outcome.FAILED:
        return ", ".join(dict.fromkeys(filter(None, (event.phase, event.reason, event.cause))))
    return event.cause or ""


def _next_command(message: Message, cluster: str) -> str:
    name = "releaseset/" * (message.kind == "ReleaseSet") + message.event.name
    return Suggestion.EXPLAIN.command(Flags(context=cluster or None), message.namespace, name=name)


def _context(message: Message, cluster: str) -> str:
    """The same for a rerun, whose set has another name, so that its status replaces this one."""
    name = message.subjects[0].partition("/")[2] if message.subjects else ""
    return cap("/".join(filter(None, ("relobs", cluster, message.namespace, name))), 255)


def _description(message: Message, limit: int) -> str:
    text = ": ".join(filter(None, (f"The release {_verb(message)}", _inert(_why(message)))))
    # GitHub refuses an emoji.
    return cap(_BEYOND_THREE_BYTES.sub("?", text), limit)


def _inert(text: str) -> str:
    text = clean(text, 300)
    for active, inert in _ACTIVE.items():
        text = re.sub(re.escape(active), inert, text, flags=re.I)
    return text


def _code(text: str) -> str:
    return f"`{html.escape(_inert(text), quote=False)}`"
