"""What `relobs notify` tells of which records and sets, and how it sends that."""

import asyncio
import json
import logging
import re
import threading
from datetime import UTC, datetime
from itertools import count

import msgspec
import pytest

from release_observer.api.phases import FINAL_PHASES
from release_observer.kube.resources import RECORDS, SETS
from release_observer.notify import sender as sending
from release_observer.notify.ledger import Ledger
from release_observer.notify.news import News
from release_observer.notify.sender import Sender, SenderMetrics, new_session
from release_observer.notify.targets import parse_targets
from tests.harness.commands import invoke
from tests.harness.metrics_source import START, at, blocker, record
from tests.harness.namespace import merged
from tests.harness.receivers import ENVIRONMENT, SLACK_PATH, TOKEN, Receivers

COMMIT = "3f" * 20
SERVICES = ("webhook", "slack", "grafana", "github", "gitlab")
SOURCE = {"commit": COMMIT, "repository": "https://git.example/acme/shop"}
_versions = count(1)


@pytest.fixture
def receivers(monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sending, "_FIRST_RETRY_SECONDS", 0.01)
    with Receivers() as server:
        yield server


def automatic(name, *steps, attempt=2, **more):
    return record(name, *steps, origin="Automatic", labels={"relobs.dev/attempt": str(attempt)}, **more)


def member(name, *steps, of="shop", **more):
    return record(name, *steps, labels={"relobs.dev/set": of}, target=more.pop("target", name), **more)


def release_set(name, step, *records, uid=None, carried_over=False, **spec):
    seconds, verdict = step.split()
    phase, _, reason = verdict.partition("/")
    members = [
        {"name": each["metadata"]["name"], "target": each["spec"]["target"], "carriedOver": carried_over}
        | {field: each["status"][field] for field in ("phase", "reason")}
        for each in records
    ]
    time = at(int(seconds))
    metadata = {"name": name, "namespace": "billing", "uid": uid or name, "generation": 1, "creationTimestamp": time}
    status = {"phase": phase, "reason": reason or phase, "members": members}
    status["finishTime"] = time if phase in FINAL_PHASES else None
    return {"metadata": metadata, "spec": {"owner": "on-call", **spec}, "status": status}


class Stage:
    """The notifier's parts without a cluster, on a clock that the test sets."""

    def __init__(self, *texts):
        self.news, self.metrics, self.seconds = News(), SenderMetrics(), 0
        self._handlers = self.news.handlers()
        self.ledgers = {target: Ledger("", since=START) for target in parse_targets(texts)}
        self.restart()

    def restart(self):
        for target, ledger in self.ledgers.items():
            self.ledgers[target] = msgspec.json.decode(msgspec.json.encode(ledger), type=Ledger)
        self.senders = [Sender(*pair, "prod", self.metrics, lambda: None) for pair in self.ledgers.items()]

    def see(self, *steps):
        """Each is a time in seconds, an object, or a tuple of objects that are deleted."""
        for step in steps:
            if isinstance(step, int):
                self.seconds = step
            for body in () if isinstance(step, int) else step if isinstance(step, tuple) else [step]:
                handler = self._handlers[RECORDS if "target" in body["spec"] else SETS]
                body = merged(body, {"metadata": {"resourceVersion": str(next(_versions))}})
                (handler.delete if isinstance(step, tuple) else handler.put)(body, watched=True)
        since, now = (datetime.fromtimestamp(START + each, UTC) for each in (0, self.seconds))
        for messages in self.news.look(since, lambda: now):
            for sender in self.senders:
                sender.offer(messages)

    def send(self, until=None):
        async def work():
            async with new_session() as session, asyncio.timeout(60):
                tasks = [asyncio.create_task(sender.run(session)) for sender in self.senders]
                while not (until() if until else self.metric("backlog") == 0):  # noqa: ASYNC110
                    await asyncio.sleep(0.002)
                for task in tasks:
                    task.cancel()

        for sender in self.senders:
            sender._offered, sender.sending = asyncio.Event(), asyncio.Lock()
        asyncio.run(work())

    def metric(self, name, **labels):
        found = (sample for family in self.metrics.registry.collect() for sample in family.samples)
        return sum(
            each.value
            for each in found
            if each.name == f"relobs_notify_{name}" and labels.items() <= each.labels.items()
        )


CRASHING = {"blockers": [blocker("CrashLoop", 90)]}
CLEARED = {"blockers": [blocker("CrashLoop", 90, active=False, until=120)]}
WEB, API = member("web", "1 Progressing", "10 Succeeded"), member("api", "1 Progressing", "12 Succeeded")
STUCK = member("api", "1 Progressing", "30 Stalled")
SHOP = release_set("shop", "15 Succeeded", WEB, API)
GATED, GATED_STUCK = record("gated", "1 Progressing", "10 Succeeded"), record("gated", "1 Progressing", "30 Stalled")
GATE, STUCK_GATE = release_set("gate", "11 Succeeded", GATED), release_set("gate", "30 Stalled", GATED_STUCK, API)


def again(step, *of):
    """The set that Flux makes at its next reconciliation."""
    return release_set("gate", step, *of, uid=step, carried_over=True)


def of_service(name, step, **more):
    service = {"apiVersion": "v1", "kind": "Service", "name": "web", "resource": "services", **more}
    return release_set(name, step, objects=[service])


def after_a_stall(body, stalled):
    """The set, which was made at `stalled` and has just succeeded."""
    ended = body["status"]["finishTime"]
    condition = {"type": "Stalled", "status": "False", "reason": "Succeeded", "message": "", "observedGeneration": 1}
    status = {"conditions": [condition | {"lastTransitionTime": ended}]}
    return merged(body, {"metadata": {"creationTimestamp": at(stalled)}, "status": status})


# Each is a list of moments: what is seen, and then all that it adds to the messages.
STORIES = {
    "a success, which its twin does not repeat": [
        ([5, record("r", "1 Progressing"), automatic("a", "1 Progressing", "4 Succeeded")], []),
        ([10, record("r", "1 Progressing", "10 Succeeded")], ["r succeeded"]),
        ([99, (record("r", "1 Progressing", "10 Succeeded"),)], []),
    ],
    "a stall that times out and then recovers": [
        ([30, record("r", "1 Progressing", "30 Stalled")], ["r failed"]),
        ([60, record("r", "1 Progressing", "30 Stalled", "60 TimedOut")], []),
        ([70, record("r", "1 Progressing", "30 Stalled", "60 TimedOut", "70 Succeeded")], ["r succeeded"]),
    ],
    "a release that is merely replaced": [([9, record("r", "1 Progressing", "5 Superseded", current=False)], [])],
    "a refusal": [([1, record("r", "1 Refused", revision=0)], ["r failed"])],
    "an expired pause": [([70, record("r", "1 Paused", "61 PauseExpired", revision=None)], ["r pause-expired"])],
    "what was there before is no news": [([9, automatic("a", "1 Succeeded/AlreadyRolledOut", attempt=1)], [])],
    "what rolled out while no operator ran is": [
        ([9, automatic("a", "1 Succeeded/AlreadyRolledOut")], ["a succeeded"])
    ],
    "what happened before the first start": [([9, record("r", "-20 Progressing", "-5 Succeeded")], [])],
    "a reader": [([40, record("r", "30 Stalled", labels={"relobs.dev/read-only": "true"})], [])],
    "a regression, and a recovery that has lasted": [
        ([90, record("r", "10 Succeeded", regressed=90, status=CRASHING)], ["r succeeded", "r regressed"]),
        ([130, record("r", "10 Succeeded", regressed=90, status=CLEARED)], []),
        ([180], ["r recovered"]),
    ],
    "an outage of three releases": [
        (
            [
                500,
                record("v1", "10 Succeeded", revision=1, template=1, current=False),
                record("v2", "20 Progressing", "30 Stalled", "40 Superseded", revision=2, template=2, current=False),
                record("v3", "40 Progressing", "50 Succeeded", revision=3, template=1),
            ],
            ["v1 succeeded", "v2 failed", "v2 rolled-back", "v3 succeeded"],
        )
    ],
    "a set speaks for its members and their twins, even once it is gone": [
        ([13, WEB, API, automatic("twin", "1 Progressing", "9 Succeeded", target="web")], []),
        ([15, SHOP], ["shop succeeded"]),
        ([5000, (SHOP,)], []),
    ],
    "a failed set silences the member that succeeded": [
        ([30, WEB, STUCK, release_set("shop", "30 Stalled", WEB, STUCK)], ["shop failed"]),
        ([5000, (release_set("shop", "30 Stalled", WEB, STUCK),)], []),
    ],
    "a set that never comes": [
        ([609, WEB], []),
        ([610], ["web succeeded"]),
        ([700, release_set("shop", "700 Succeeded", WEB)], []),
    ],
    "a set regresses once, and recovers with its last member": [
        ([15, WEB, API, SHOP], ["shop succeeded"]),
        ([90, member("web", "1 Progressing", "10 Succeeded", regressed=90, status=CLEARED)], ["shop regressed"]),
        ([95, member("api", "1 Progressing", "12 Succeeded", regressed=95, status=CRASHING)], []),
        ([400], []),
        ([400, member("api", "1 Progressing", "12 Succeeded", regressed=95, status=CLEARED)], ["shop recovered"]),
    ],
    "a command fails, and only the rerun that ends otherwise is news": [
        ([15, WEB, release_set("shop", "15 Failed/CommandFailed", WEB)], ["shop failed"]),
        ([30, release_set("second", "25 Failed/CommandFailed", WEB)], []),
        ([40, release_set("third", "35 Succeeded", WEB)], ["third succeeded"]),
        ([50, release_set("fourth", "45 Succeeded", WEB)], []),
    ],
    "a run that changes nothing": [
        ([20, member("web", "9 Succeeded/AlreadyRolledOut"), release_set("shop", "15 Succeeded", WEB)], [])
    ],
    "a release of one object, which fails, and a rerun that leaves it as it was": [
        ([20, of_service("first", "15 Stalled/ObjectFailing")], ["first failed"]),
        ([40, of_service("second", "35 Stalled/ObjectFailing", unchanged=True)], []),
        ([60, of_service("third", "55 Succeeded")], ["third succeeded"]),
        ([80, of_service("fourth", "75 Succeeded")], ["fourth succeeded"]),
    ],
    "an object that the next release mends is that one's success": [
        ([20, of_service("bad", "15 Stalled/ObjectFailing")], ["bad failed"]),
        ([50, after_a_stall(of_service("bad", "50 Succeeded"), 15)], []),
        ([51, of_service("good", "51 Succeeded")], ["good succeeded"]),
        ([99], []),
    ],
    "an object that comes to work by itself": [
        ([20, of_service("slow", "15 Stalled/ObjectFailing")], ["slow failed"]),
        ([52, after_a_stall(of_service("slow", "50 Succeeded"), 15)], ["slow succeeded"]),
    ],
    "Flux makes a good set again and again": [
        ([11, GATED, GATE], ["gate succeeded"]),
        ([700, (GATE,), again("600 Succeeded", GATED)], []),
    ],
    "Flux makes a failing set again and again": [
        ([30, GATED_STUCK, STUCK_GATE], ["gate failed"]),
        ([700, (STUCK_GATE,), again("600 Stalled", GATED_STUCK, API)], []),
        ([800, record("gated", "1 Progressing", "30 Stalled", "800 Succeeded")], ["gated succeeded"]),
        ([900, again("801 Succeeded", GATED, API)], []),
    ],
}


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("story", STORIES.values(), ids=STORIES)
def test_each_release_and_outcome_is_told_once(receivers, story, restarts):
    stage, expected = Stage(receivers.to("webhook")), []
    for steps, added in story:
        if restarts:
            stage.restart()
        stage.see(*steps)
        stage.send()
        expected += added
        assert receivers.told() == expected


@pytest.mark.parametrize(
    ("verdict", "kind", "result", "why"),
    [
        ("Stalled/ObjectFailing", "Service", "Failing SelectsNothing", "Service/x: SelectsNothing"),
        ("Stalled/ObjectFailing", "Secret", "Failing ConfigurationMissing", "Secret/x: ConfigurationMissing"),
        ("Inconclusive/ConfigurationNotLoaded", "ConfigMap", "Unverified ConfigurationNotLoaded", "ConfigMap/x"),
    ],
)
def test_a_release_whose_workloads_passed_names_the_object_that_failed_it(receivers, verdict, kind, result, why):
    state, reason = result.split()
    found = {"apiVersion": "v1", "kind": kind, "name": "x", "state": state, "reason": reason, "message": "hunter2"}
    failed = merged(release_set("shop", f"30 {verdict}", WEB), {"status": {"objects": [found | {"stalled": True}]}})
    stage = Stage(receivers.to("webhook"))
    stage.see(5000, WEB, failed)
    stage.send()
    (told,) = receivers.taken
    assert told.body["data"]["summary"] == f"Deployment/web in prod/billing failed: {verdict.replace('/', ', ')}, {why}"
    assert "hunter2" not in str(told.body)


def test_every_service_takes_the_worst_text_as_text_and_hears_nothing_that_a_container_wrote(receivers):
    hostile = "<!channel> @here `[pay](https://evil.example)` <https://evil.example|here> \U0001f4a5 " + "x" * 150
    crash = blocker("CrashLoop", 5) | {"name": hostile, "message": "it wrote: hunter2"}
    images = [{"container": f"c{n}", "image": "r" * 500} for n in range(30)]
    status = {"blockers": [crash], "message": "it wrote: hunter2", "binding": {"images": images}}
    members = [member("w" * 240 + str(n), "1 Progressing", "30 Stalled", status=status) for n in range(60)]
    failed = release_set("shop", "30 Stalled", *members, owner=hostile, source=SOURCE | {"actor": hostile})
    for each in failed["status"]["members"]:
        each |= {
            "blocker": hostile,
            "message": "it wrote: hunter2",
            "target": {"kind": "Job", "name": each["name"][-9:]},
        }
    stage = Stage(*map(receivers.to, SERVICES))
    stage.see(40, *members, failed)
    stage.send()

    assert not receivers.refused
    bodies = {each.service: each.body for each in receivers.taken}
    assert bodies.keys() == set(SERVICES)
    assert "hunter2" not in json.dumps(bodies)
    for text in (bodies["slack"]["text"], bodies["grafana"]["text"]):
        assert "channel" in text
        assert not re.search("[<>@]|://", text)
    assert "pay" not in re.sub("`[^`]*`", "", bodies["slack"]["text"])
    assert (bodies["github"]["state"], bodies["gitlab"]["state"]) == ("failure", "failed")
    assert receivers.of("gitlab")[0].path == f"/api/v4/projects/acme%2Fshop/statuses/{COMMIT}"
    assert (bodies["webhook"]["type"], bodies["webhook"]["data"]["omittedWorkloads"]) == (
        "dev.relobs.release.failed",
        40,
    )


@pytest.mark.parametrize(
    ("options", "source", "posted"),
    [
        ((), SOURCE, True),
        ((), SOURCE | {"repository": "git@git.example:Acme/Shop.git"}, True),
        ((), SOURCE | {"repository": "https://git.example/evil/acme/shop"}, False),
        ((), SOURCE | {"commit": "../../../user"}, False),
        ((), {"commit": COMMIT}, False),
        (("namespace=billing",), {"commit": COMMIT}, True),
        (("namespace=other",), SOURCE, False),
        (("owner=other", "owner=on-call"), SOURCE, True),
        (("owner=other",), SOURCE, False),
        (("outcome=failed",), SOURCE, False),
    ],
)
def test_a_commit_gets_a_status_even_if_it_changed_nothing_but_only_where_it_is_routed(
    receivers, options, source, posted
):
    stage = Stage(receivers.to("github", *options))
    stage.see(20, release_set("shop", "15 Succeeded", WEB, source=source))
    stage.send()
    assert [each.path for each in receivers.tries] == [f"/github/repos/acme/shop/statuses/{COMMIT}"] * posted


def successes(number, **more):
    return [record(f"r{n}", f"{n} Succeeded", target=f"w{n}", **more) for n in range(number)]


def test_a_target_that_hangs_delays_no_other_and_one_that_is_back_gets_all_in_order(receivers):
    release = threading.Event()
    answers = [
        (503, {}),
        (302, {"Location": f"{receivers.url}/hook/elsewhere"}),
        (None, {}),
        (429, {"Retry-After": "1"}),
    ]

    def interfere(delivery):
        if delivery.service == "webhook" and answers:
            release.wait(60)
            return answers.pop(0)
        return None

    receivers.interfere = interfere
    stage = Stage(receivers.to("webhook"), receivers.to("grafana"))
    stage.see(9, *successes(3))
    stage.send(until=lambda: (len(receivers.of("grafana")) == 3 and release.set()) or stage.metric("backlog") == 0)

    assert receivers.told() == ["r0 succeeded", "r0 succeeded", "r1 succeeded", "r2 succeeded"]
    tries = [each for each in receivers.tries if each.service == "webhook"]
    assert ({each.path for each in tries}, len({each.body["id"] for each in tries[:5]})) == ({"/hook"}, 1)
    assert tries[4].time - tries[3].time >= 1
    assert (stage.metric("errors_total"), stage.metric("sent_total")) == (4, 6)


def test_what_cannot_be_sent_is_counted_and_holds_up_nothing(receivers, monkeypatch, caplog):
    monkeypatch.setattr(sending, "MAX_BACKLOG", 3)
    receivers.interfere = lambda delivery: (400, {}) if "w2" in delivery.body["text"] else None
    stage = Stage(receivers.to("slack"))
    with caplog.at_level(logging.DEBUG):
        stage.see(9, *successes(5))
        stage.send()
    assert [re.search(r"w\d", each.body["text"])[0] for each in receivers.taken] == ["w3", "w4"]
    assert [stage.metric("dropped_total", cause=cause) for cause in ("overflow", "rejected")] == [2, 1]
    assert len(receivers.tries) == 3
    assert "it answered 400" in caplog.text
    assert SLACK_PATH not in caplog.text


def test_a_full_ledger_forgets_the_oldest_and_never_repeats_it(receivers):
    stage = Stage(receivers.to("webhook"))
    stage.see(9, *successes(8))
    stage.send()
    (ledger,) = stage.ledgers.values()
    ledger.forget(datetime.fromtimestamp(START + 9, UTC), room=3)
    assert len(ledger.told) == 3
    stage.restart()
    stage.see(*successes(9))
    stage.send()
    assert receivers.told() == [f"r{n} succeeded" for n in range(9)]


def test_a_sample_goes_to_each_target_with_secrets_from_files_as_people_save_them(receivers, tmp_path):
    (tmp_path / "url").write_bytes(f"\ufeff{receivers.url}{SLACK_PATH}\r\n".encode())
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    targets = [f"slack+file:{tmp_path}/url", receivers.to("gitlab", f"token=file:{tmp_path}/token")]
    flags = [f"--to={each}" for each in (*targets, *map(receivers.to, ("webhook", "grafana", "github")))]
    assert invoke("notify", "--test", "--commit", COMMIT, *flags).out.count("Sent") == 5
    assert sorted(each.service for each in receivers.taken) == sorted(SERVICES)

    done = invoke("notify", "--test", *flags[2:], code=1, env={"GRAFANA_TOKEN": "a-wrong-one"})
    assert re.search("Sent webhook\nFailed grafana .it answered 401.\nFailed github .*--commit", done.out)


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("http://hooks.invalid/s3cret", "http is only for loopback"),
        ("slack+ftp://127.0.0.1/s3cret", "write it as"),
        ("https://[s3cret", "write it as"),
        ("http://me:s3cret@127.0.0.1/", "user or a password"),
        ("http://127.0.0.1/#secret=s3cret", "env:NAME or file:PATH"),
        ("http://127.0.0.1/#secret=env:SHORT", "whsec_"),
        ("http://127.0.0.1/#s3cret", "The names are"),
        ("http://127.0.0.1/#outcome=done", "one of"),
        ("slack+env:UNSET_URL", "UNSET_URL is not set"),
        ("slack+file:/nowhere", "cannot read /nowhere"),
        ("github://", "list the repositories"),
        ("gitlab://acme/../users", "list the repositories"),
        ("github://acme/shop", "GITHUB_TOKEN is not set"),
    ],
)
def test_a_bad_target_is_refused_with_its_cause_and_is_not_quoted(target, cause, tmp_path):
    env = {"SHORT": "s3cret", "GITHUB_TOKEN": None}
    done = invoke("notify", "--to", target, "--kubeconfig", tmp_path / "none", code=2, env=env)
    assert cause in " ".join(done.err.split())
    assert "s3cret" not in done.err
