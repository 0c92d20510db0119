"""A loopback server that stands for each service that `relobs notify` sends to, and refuses what that one would."""

import base64
import json
import re
import threading
import time
from dataclasses import dataclass
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

SIGNING_SECRET = "whsec_" + base64.b64encode(b"a signing secret for tests only!").decode()
TOKEN = "a-token-for-tests"
SLACK_PATH = "/services/T0/B0/not-for-logs"
ENVIRONMENT = {"HOOK_SECRET": SIGNING_SECRET, **dict.fromkeys(("GITHUB_TOKEN", "GITLAB_TOKEN", "GRAFANA_TOKEN"), TOKEN)}


@dataclass
class Delivery:
    service: str
    path: str
    body: dict
    time: float


class _Refusal(Exception):
    pass


def _require(condition, status=400):
    if not condition:
        raise _Refusal(status)


def _webhook(headers, content, body):
    _require(headers["Content-Type"] == "application/cloudevents+json", 415)
    _require(len(content) < 64 * 1024, 413)
    try:
        Webhook(SIGNING_SECRET).verify(content, dict(headers))
    except WebhookVerificationError:
        raise _Refusal(401) from None
    _require(body["specversion"] == "1.0" and body["source"] and body["type"] and datetime.fromisoformat(body["time"]))
    _require(all(re.fullmatch("[a-z0-9]{1,20}", attribute) for attribute in body))
    _require(body["id"] == headers["webhook-id"] and "." not in body["id"])


def _slack(headers, content, body):
    _require(0 < len(body["text"]) <= 4000)


def _grafana(headers, content, body):
    _require(headers["Authorization"] == f"Bearer {TOKEN}", 401)
    _require(body["text"] and isinstance(body["time"], int) and body["time"] > 10**12)
    _require(
        len(json.dumps(body["tags"])) <= 500 and all(len(tag) <= 100 and tag.count(":") < 2 for tag in body["tags"])
    )


def _github(headers, content, body):
    _require(headers["Authorization"] == f"Bearer {TOKEN}", 401)
    _require(headers["User-Agent"], 403)
    _require(body["state"] in ("error", "failure", "pending", "success") and len(body["context"]) <= 255, 422)
    _require(len(body["description"]) <= 140 and max(body["description"]) <= "\uffff", 422)


def _gitlab(headers, content, body):
    _require(headers["PRIVATE-TOKEN"] == TOKEN, 401)
    _require(body["state"] in ("pending", "running", "success", "failed", "canceled"))
    _require(len(body["name"]) <= 255 and len(body["description"]) <= 255)


_ROUTES = {
    r"/hook.*": _webhook,
    SLACK_PATH: _slack,
    r"/grafana/api/annotations": _grafana,
    r"/github/repos/[\w.-]+/[\w.-]+/statuses/[0-9a-f]{40}": _github,
    r"/api/v4/projects/[\w.%-]+/statuses/[0-9a-f]{40}": _gitlab,
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, content = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        check = next((check for pattern, check in _ROUTES.items() if re.fullmatch(pattern, self.path)), None)
        delivery = Delivery(check and check.__name__[1:], self.path, json.loads(content), time.time())
        server.tries.append(delivery)
        try:
            _require(check, 404)
            check(self.headers, content, delivery.body)
            status, headers = server.interfere(delivery) or server.limit(delivery)
        except _Refusal as refusal:
            status, headers = refusal.args[0], {}
            server.refused.append(delivery)
        if status in (200, None):
            server.taken.append(delivery)
        if status:
            self.send_response(status)
            for name, value in {"Content-Length": "0", **headers}.items():
                self.send_header(name, value)
            self.end_headers()

    def log_message(self, *_):
        pass


class Receivers(ThreadingHTTPServer):
    """`interfere` can answer a delivery with (status, headers). The status None takes it, and loses the answer."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.tries, self.taken, self.refused = [], [], []
        self.interfere = lambda delivery: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A notifier that is killed breaks its connections."""

    def limit(self, delivery):
        earlier = self.of("slack")
        hasty = delivery.service == "slack" and earlier and delivery.time - earlier[-1].time < 1
        return (429, {"Retry-After": "1"}) if hasty else (200, {})

    def of(self, service):
        return [each for each in self.taken if each.service == service]

    def told(self, path="/hook"):
        """The CloudEvents so far, each as "NAME OUTCOME"."""
        return ["{name} {outcome}".format(**each.body["data"]) for each in self.taken if each.path == path]

    def to(self, service, *options):
        """The value of --to."""
        address, *own = {
            "webhook": (f"{self.url}/hook", "secret=env:HOOK_SECRET"),
            "slack": (f"slack+{self.url}{SLACK_PATH}",),
            "grafana": (f"grafana+{self.url}/grafana",),
            "github": ("github://acme/shop", f"api={self.url}/github"),
            "gitlab": ("gitlab://acme/shop", f"api={self.url}/api/v4"),
        }[service]
        return f"{address}#{'&'.join([f'name={service}', *own, *options])}"
