"""When a wait ends, with which code, and how a release of many workloads is shown."""

import asyncio
import io
import json
from datetime import timedelta

import pytest
from rich.console import Console

from release_observer.api.release_set import SetSpec, SetStatus
from release_observer.cli.views.log import ProgressLog
from release_observer.cli.views.progress import TerminalListener
from release_observer.cli.views.results import report_summary
from release_observer.cli.views.standing import standing_of
from release_observer.client.session.connection import Cluster
from release_observer.client.session.sets import set_in_memory
from release_observer.client.waiting.outcomes import ExitCodes, Outcome, SetOutcome, Waiting, members_of
from release_observer.client.waiting.summary import ReleaseSummary
from tests.harness.made_records import at, made_record


def member(name, phase="Succeeded", *, blocker=None, seen=1, stable=None, message="it keeps failing"):
    status = {"replicas": {"desired": 3, "available": 1}}
    if blocker:
        times = {"firstSeenTime": at(0), "lastSeenTime": at(seen)}
        status["blockers"] = [{"kind": blocker, "name": "app", "message": message, "active": True, **times}]
    if stable:
        status["conditions"] = [{"type": "Stable", "status": "Unknown", "reason": stable, "lastTransitionTime": at(0)}]
    return made_record(name, phase, spec={"target": {"kind": "Deployment", "name": name}}, status=status)


@pytest.mark.parametrize(
    ("record", "flags", "code"),
    [
        (member("a", "Progressing", blocker="CrashLoop"), {}, None),
        (member("a", "Progressing", blocker="CrashLoop"), {"fail_fast": 60}, 16),
        (member("a", "Progressing", blocker="CrashLoop"), {"fail_fast": 61}, None),
        (member("a", "Progressing", blocker="Unschedulable"), {"fail_fast": 0}, None),
        (member("a", "Stalled", blocker="CrashLoop"), {"fail_fast": 0}, 3),
        (member("a", "Paused"), {}, None),
        (member("a", "Paused"), {"until_pause": True}, 17),
        (member("a", "Paused", blocker="CrashLoop"), {"until_pause": True, "fail_fast": 600}, None),
        (member("a", stable="Regressed"), {}, 15),
        (member("a", stable="Regressed"), {"stable": True}, 15),
        (member("a", stable="Watching"), {"stable": True}, None),
        (member("a", stable="Held"), {"stable": True}, 0),
        *(
            (member("a", stable=each), {"stable": True}, 7)
            for each in (None, "NotWatched", "Replaced", "FailingBefore")
        ),
    ],
)
def test_the_code_that_a_wait_ends_with(record, flags, code):
    assert ExitCodes(Waiting(**flags)).of(record, at(2)) == code


def test_a_blockers_time_runs_through_its_changes_and_starts_anew_after_a_break():
    def codes(*versions):
        judge = ExitCodes(Waiting(fail_fast=150))
        return [
            judge.of(member("a", "Progressing", blocker=kind, seen=minute), at(minute) + timedelta(seconds=1))
            for minute, kind in enumerate(versions)
        ]

    assert codes(*["CrashLoop"] * 4) == [None, None, None, 16]
    assert codes("CrashLoop", None, "CrashLoop", "CrashLoop") == [None] * 4


@pytest.mark.parametrize(("stuck", "finished"), [(1, 0), (2, 30), (40, 0)])
def test_forty_workloads_fit_one_screen_with_the_stuck_on_top(stuck, finished):
    listener, screen = TerminalListener(), Console(file=io.StringIO(), width=80, height=24)

    async def follow():
        for number in range(40):
            blocked = {"phase": "Progressing", "blocker": "ImagePull", "message": "not found " * 40}
            state = blocked if number >= 40 - stuck else {"phase": "Succeeded" if number < finished else "Progressing"}
            listener.progress(member(f"service-{number}", **state))

    asyncio.run(follow())
    screen.print(listener.frame(screen))

    lines = screen.file.getvalue().splitlines()
    assert len(lines) < 24
    assert f"{stuck} stuck" in lines[0]
    assert (f"{finished} succeeded" in lines[0]) == bool(finished)
    assert lines[1].startswith(f"Deployment/service-{40 - stuck} 1/3")
    assert lines[2].startswith("  blocked by ImagePull app: not found")
    assert not any("Succeeded" in line for line in lines)


@pytest.mark.parametrize("failing", [1, 25])
def test_a_summary_merges_members_with_one_cause_and_ends_on_the_failure(failing, capsys):
    outcomes = [Outcome(member(f"bad-{number}", "Stalled", blocker="CrashLoop"), 3) for number in range(failing)]
    outcomes += [Outcome(member(f"good-{number}"), 0) for number in range(40 - failing)]

    assert report_summary(ReleaseSummary(outcomes=outcomes), Cluster(), "text") == 3

    good, failure, cause, verdict, *_ = capsys.readouterr().out.splitlines()
    assert good.startswith("Succeeded Deployment/good-0, Deployment/good-1, ")
    assert failure.startswith("Stalled Deployment/bad-0")
    assert failure.endswith(" and 13 more: it happened" if failing > 1 else "bad-0: it happened")
    assert cause == "  CrashLoop app: it keeps failing"
    assert verdict.startswith("Stalled: 40 workloads:")
    assert f"{failing} Stalled" in verdict


def logged(log, *records, second=1):
    members = {each.metadata.name: standing_of(members_of(each)[0], each) for each in records}
    return log.news(members, second)


def test_a_log_says_each_fact_once_and_in_one_line_for_all_that_share_it():
    log = ProgressLog()

    def lines(second, *records):
        return [text.plain for text in logged(log, *records, second=second)]

    rolling = [member(name, "Progressing") for name in "abc"]
    crashing = [member(name, "Progressing", blocker="CrashLoop") for name in "ab"]
    assert lines(1, *rolling) == ["Progressing Deployment/a, Deployment/b, Deployment/c: it happened"]
    assert lines(2, *rolling) == []
    assert lines(3, *crashing, member("c")) == [
        "Deployment/a, Deployment/b are blocked by CrashLoop app: it keeps failing"
    ]
    # A crash loop comes and goes.
    assert lines(4, *rolling) == lines(5, *crashing) == []
    alive = [second for second in range(6, 600) if lines(second, *crashing, member("c"))]
    assert alive == [33, 93, 213, 453]


def test_a_log_tells_of_a_success_only_if_the_wait_goes_on():
    log, record = ProgressLog(), member("a", stable="Watching")
    assert [[text.plain for text in logged(log, record)] for _ in range(3)] == [
        [],
        ["Succeeded Deployment/a: it happened"],
        [],
    ]


def test_github_gets_the_cause_as_text_that_is_no_workflow_command(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "absent" / "summary.md"))
    cause = "100%0A::add-mask::x\n::stop-commands::y ##[error]z"
    summary = ReleaseSummary(outcomes=[Outcome(member("web", "Stalled", blocker="CrashLoop", message=cause), 3)])

    assert report_summary(summary, Cluster(), "json") == 3

    out, err = capsys.readouterr()
    annotation, warning = err.splitlines()
    assert annotation.startswith("::error title=Deployment/web%3A Stalled::")
    assert "100%250A::add-mask::x ::stop-commands::y" in annotation
    assert "the step summary was not written" in warning
    assert "##[" not in out + err
    assert json.loads(out)["records"][0]["blockers"][0]["message"] == cause


@pytest.mark.parametrize(
    ("sets", "code"),
    [
        ([("Succeeded", "RolledOut", 0), ("Succeeded", "RolledOut", 0)], 0),
        ([("Stalled", "NoProgress", 3), ("Failed", "JobFailed", 14)], 14),
        ([("Failed", "CommandFailed", 14), ("Stalled", "NoProgress", 3)], 3),
        ([("Succeeded", "RolledOut", 15), ("Superseded", "TemplateChanged", 4)], 4),
        ([("Paused", "Paused", 17), ("Progressing", "RollingOut", 8)], 8),
        ([("Progressing", "RollingOut", 8), ("Succeeded", "RolledOut", 15)], 15),
        ([("Paused", "Paused", 17), ("Succeeded", "RolledOut", 0)], 17),
    ],
)
def test_the_worst_set_decides_in_any_order(sets, code):
    empty = set_in_memory(SetSpec(owner="shop"), "shop", at(0))
    outcomes = [
        SetOutcome(empty.model_copy(update={"status": SetStatus(phase=phase, reason=reason)}), own)
        for phase, reason, own in sets
    ]
    assert {ReleaseSummary(outcomes=[], sets=each).exit_code for each in (outcomes, outcomes[::-1])} == {code}
