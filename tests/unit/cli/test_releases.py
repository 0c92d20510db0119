"""Records as releases, and the figures of `history`."""

import pytest

from release_observer.history.figures import Figures, figures_of
from release_observer.history.releases import last_good, releases_of, rollback_target
from tests.harness.made_records import at, made_record

AUTOMATIC = {"origin": "Automatic"}
CHECKED = {"acceptance": {"checks": [{"name": "smoke"}]}}
DAY = 24 * 60


def summarise(releases, now):
    return figures_of([releases], until=now)


def stalled_at(minute, end):
    steps = [(minute, "Stalled"), (end, "Progressing")]
    return {"timeline": [{"time": at(time), "phase": phase, "reason": phase} for time, phase in steps]}


@pytest.mark.parametrize(
    ("phase", "spec", "good"),
    [
        ("Succeeded", {}, True),
        ("Succeeded", CHECKED, True),
        ("Rejected", CHECKED, False),
        ("Verifying", CHECKED, False),
        ("Superseded", CHECKED, False),
        ("Stalled", {"settleSeconds": 60}, False),
        ("Superseded", {}, True),
        ("Succeeded", {"decision": {"action": "Rollback"}}, False),
    ],
)
def test_an_automatic_success_is_one_release_with_its_declared_record(phase, spec, good):
    (release,) = releases_of([made_record("auto", spec=AUTOMATIC), made_record("declared", phase, spec=spec)])
    assert release.good is good


def test_a_rejection_outweighs_another_records_pass():
    (release,) = releases_of([made_record("a", spec=CHECKED), made_record("b", "Rejected", spec=CHECKED)])
    assert release.record.metadata.name == "b"


def test_a_return_to_a_template_and_a_recreated_workload_are_releases_of_their_own():
    records = [
        made_record("a"),
        made_record("a-again", revision=3, template=1, start=5),
        made_record("reborn", start=9, status={"binding": {"uid": "another"}}),
        made_record("late", revision=2, start=7),
    ]
    assert [release.record.metadata.name for release in releases_of(records)] == ["a", "late", "a-again", "reborn"]


def test_the_figures():
    records = [
        made_record("good", revision=1, start=0, end=2),
        made_record("refused", "Refused", None, start=50, spec={"refusal": {"message": "no"}}),
        made_record("stalled", "Superseded", 2, start=100, end=120, status=stalled_at(110, 120)),
        made_record("rejected", "Rejected", 3, start=120, end=126, spec=CHECKED),
        made_record("recovery", revision=4, start=136, end=140),
        made_record("overtaken", "Superseded", 5, start=200),
        made_record("slow", revision=6, start=201, end=231, status=stalled_at(211, 231)),
        made_record("adopted", revision=7, start=300, status={"reason": "AlreadyRolledOut"}),
        made_record("open", "Stalled", 8, start=400),
    ]
    releases = releases_of(records)

    assert summarise(releases, at(4 * DAY)) == Figures(
        releases=8,
        succeeded=4,
        failed=3,
        refused=1,
        per_day=2,
        failure_rate=3 / 7,
        median_rollout_seconds=5 * 60,
        # One after two failed releases, and one by a stalled release that was repaired.
        median_recovery_seconds=(30 + 20) / 2 * 60,
        recoveries=2,
        rolled_back=0,
        adopted=1,
        missing=0,
        pruned=0,
    )
    assert last_good(releases).record.metadata.name == "adopted"


def test_a_success_that_was_rolled_back_is_a_failure_from_when_it_was_out():
    bad = made_record("bad", end=5, spec={"decision": {"action": "Rollback"}})
    summary = summarise(releases_of([bad, made_record("back", revision=2, start=20, end=25)]), at(30))
    assert (summary.failure_rate, summary.median_recovery_seconds, summary.per_day) == (0.5, 20 * 60, None)


def test_no_evidence_gives_no_figure():
    summary = summarise(releases_of([made_record("waiting", "Pending", None)]), at(1))
    assert (summary.per_day, summary.failure_rate, summary.median_rollout_seconds) == (None, None, None)


def test_the_way_back_is_an_earlier_good_release_of_this_workload_with_another_template():
    stuck = made_record("stuck", "Stalled", 5, template=3, start=50)
    others = [
        made_record("wanted", revision=1, start=10),
        made_record("rejected", "Rejected", 2, start=20, spec=CHECKED),
        made_record("its-twin", revision=2, start=20, spec=AUTOMATIC),
        made_record("same-template", revision=3, start=30),
        made_record("other-workload", revision=4, start=40, status={"binding": {"uid": "another"}}),
        made_record("later", revision=6, start=60),
    ]
    assert rollback_target(stuck, releases_of([stuck, *others])).metadata.name == "wanted"
    assert rollback_target(stuck, releases_of([stuck, *others[1:]])) is None
