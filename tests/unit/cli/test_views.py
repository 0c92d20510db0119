"""What is printed, and that text from the cluster stays text."""

import json
import shlex

import pytest
from markdown_it import MarkdownIt

from release_observer.cli.views.explanation import explanation_json, explanation_lines, explanation_markdown
from release_observer.cli.views.log import ProgressLog
from release_observer.cli.views.results import report
from release_observer.cli.views.terminal import difference_lines, show, show_json
from release_observer.client.oncall.explanation import Explanation
from release_observer.client.session.connection import Cluster
from release_observer.client.session.words import span
from release_observer.client.waiting.following import is_overdue
from release_observer.client.waiting.outcomes import Outcome
from release_observer.history.releases import releases_of
from tests.harness.made_records import at, made_record
from tests.unit.cli.test_summary import logged

HOSTILE = (
    "\x1b[2J\x1b]0;title\x07\x9b1m\r\n::error::forged\n# heading\u202e [bold red]x[/] :smile:"
    " <img src=x> [link](http://a.test) http://b.test @all `` ``` | $(reboot) https://me:hunter2@c.test"
)
BLOCKER = {"kind": "ImagePull", "active": True, "firstSeenTime": at(1), "lastSeenTime": at(1)}


def hostile_record():
    blocker = BLOCKER | dict.fromkeys(("name", "message", "hint", "object"), HOSTILE)
    blocker["firstFailure"] = {"exitCode": 1, "message": HOSTILE}
    attestation = {
        "check": "a",
        "result": "Passed",
        "by": HOSTILE,
        "message": HOSTILE,
        "revision": 9,
        "revisionUid": "x",
    }
    spec = {
        "owner": "[red]<b>team</b>\x9b",
        "intent": {"templateAnnotations": {HOSTILE: HOSTILE}},
        "decision": {"action": "Repair", "by": HOSTILE, "reason": HOSTILE},
        "acceptance": {"checks": [{"name": "a"}]},
        "attestations": [attestation],
    }
    images = [{"container": "app", "image": HOSTILE}]
    status = {"message": HOSTILE, "reason": "\x1b[1m*a*", "blockers": [blocker], "binding": {"images": images}}
    return made_record("bad", "Stalled", spec=spec, status=status)


def explained(record, *others, cluster=None):
    return Explanation(record=record, cluster=cluster or Cluster(), now=at(15), releases=releases_of([record, *others]))


VIEWS = {
    "explain": lambda record: show(explanation_lines(explained(record))),
    "result": lambda record: report([Outcome(record, 3, HOSTILE)], Cluster(), "text"),
    "progress": lambda record: show(logged(ProgressLog(), record)),
    "difference": lambda record: show(difference_lines([f"+  {HOSTILE}"])),
}


@pytest.mark.parametrize("view", VIEWS)
def test_escapes_and_markup_stay_text_in_the_terminal(view, capsys, monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setenv("COLUMNS", "2000" if view == "explain" else "20")
    VIEWS[view](hostile_record())
    text = "".join(capsys.readouterr())

    assert text.replace("\n", "").isprintable()
    assert r"\x1b[2J" in text
    assert "[bold red]x[/] :smile:" in text
    assert "hunter2" not in text
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())


def test_explain_fits_a_narrow_terminal_and_no_folded_line_is_a_ci_command(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    image = "123456789012.dkr.ecr.eu-west-1.amazonaws.com/platform/checkout-api:2030.01.31@sha256:" + "a" * 64
    status = {
        "message": "::error::forged ##[error]x " * 12,
        "binding": {"images": [{"container": "app", "image": image}]},
    }
    show(explanation_lines(explained(made_record("bad", "Stalled", status=status))))
    lines = capsys.readouterr().out.splitlines()
    assert [line for line in lines if len(line.removeprefix("> ")) > 80] == []
    assert [line for line in lines if line.lstrip().startswith("::") or "##[" in line] == []
    assert image in "".join(line.strip() for line in lines)


def test_escapes_and_markup_stay_text_in_markdown():
    def shape(record):
        tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(explanation_markdown(explained(record)))
        inline = [child for token in tokens for child in token.children or ()]
        headings = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
        return {token.type for token in (*tokens, *inline)}, headings, inline

    kinds, headings, inline = shape(hostile_record())

    assert kinds <= shape(made_record("plain"))[0]
    assert headings == ["Stalled: `bad`", "Blockers", "Checks", "Release", "Timeline", "Owner", "Next"]
    # Outside code spans, a bare URL or an @mention would come alive on GitHub.
    assert {token.content.strip() for token in inline if token.type == "text"} <= {"", ":", "Stalled:", *headings}
    assert any("<img src=x>" in token.content for token in inline if token.type == "code_inline")


def test_json_carries_no_raw_control_character(capsys):
    show_json(explanation_json(explained(hostile_record())))
    text = capsys.readouterr().out
    assert text.isascii()
    assert json.loads(text)["message"] == HOSTILE


def test_a_suggested_command_keeps_each_word_whole_and_reaches_the_same_cluster():
    step = explained(hostile_record(), cluster=Cluster(context="my prod")).steps[0]
    assert shlex.split(step.command) == ["kubectl", "describe", HOSTILE.lower(), "-n", "shop", "--context", "my prod"]


def test_the_whole_explanation(capsys):
    blocker = BLOCKER | {"name": "app", "message": "not found", "hint": "Push it.", "object": "Pod/web-1"}
    current = {"type": "Current", "status": "True", "reason": "Current", "lastTransitionTime": at(0)}
    status = {
        "reason": "NoProgress",
        "message": "revision 2 made no progress",
        "blockers": [blocker],
        "replicas": {"desired": 3, "oldAvailable": 3},
        "conditions": [current],
    }
    show(explanation_lines(explained(made_record("bad", "Stalled", 2, end=10, status=status), made_record("good"))))
    assert capsys.readouterr().out == f"""\
Stalled (NoProgress): revision 2 made no progress

Blockers
  ImagePull app  not found
                 active since 2030-01-01 00:01:00Z, on Pod/web-1
                 hint: Push it.

Serving when last observed
  This release  0 of 3 available
  Others        3 available, 0 terminating

Release
  Record    shop/bad (declared)
  Workload  Deployment/web, UID workload
  Revision  2 (web-2), current
  Image     app=shop:2
  Template  sha256:{2:064x}

Timeline
  2030-01-01 00:00:00Z  created
  2030-01-01 00:10:00Z  Stalled, after 10m00s

Owner
  Release  team

Next
  # Look closer
  kubectl describe pod/web-1 -n shop
  # Return to the last good release (fill in the reason)
  relobs rollback bad --to good -n shop --reason ''
  # Say that you are repairing it (fill in the reason)
  relobs decide bad repair -n shop --reason ''
  # Silence its alerts for an hour (fill in the reason)
  relobs decide bad hold --for 1h -n shop --reason ''
  # See the workload's releases
  relobs history deployment/web -n shop
"""  # fmt: skip


def test_an_automatic_success_does_not_hide_a_rejection():
    rejected = made_record("gate", "Rejected", spec={"acceptance": {"checks": [{"name": "smoke"}]}})
    assert explained(made_record("auto"), rejected).cautions == ["Record gate of the same release is Rejected."]


@pytest.mark.parametrize(
    ("phase", "status", "minute", "overdue"),
    [
        ("Progressing", {}, 29, False),
        ("Progressing", {}, 31, True),
        ("Progressing", {"clocks": {"pausedSeconds": 600}}, 31, False),
        ("Progressing", {"observedGeneration": 0}, 0, True),
        ("Paused", {"pause": {"owner": "a", "startTime": at(0), "expiryTime": at(60)}}, 59, False),
        ("Paused", {"pause": {"owner": "a", "startTime": at(0), "expiryTime": at(60)}}, 61, True),
        ("Stalled", {}, 999, False),
        ("Succeeded", {"observedGeneration": 0}, 999, False),
    ],
)
def test_a_missed_deadline_shows_that_no_operator_is_there(phase, status, minute, overdue):
    assert is_overdue(made_record("web", phase, status=status), at(minute)) is overdue


def test_spans():
    assert [span(each) for each in (-3, 59.4, 59.6, 3725, 90000)] == ["0s", "59s", "1m00s", "1h02m", "1d01h"]
