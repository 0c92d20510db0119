"""Records as releases: which are good or failed, their figures, and what ran when."""

import pytest

from release_observer.history.figures import Figures, figures_of
from release_observer.history.releases import last_good, releases_of, rollback_target
from release_observer.history.timeline import running_at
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


def names(releases):
    return [release.record.metadata.name for release in releases]


def condition(kind, status, minute):
    return {"conditions": [{"type": kind, "status": status, "reason": "Seen", "lastTransitionTime": at(minute)}]}


def blocked(kind, until):
    return {
        "blockers": [
            {"kind": kind, "message": "x", "active": False, "firstSeenTime": at(11), "lastSeenTime": at(until)}
        ]
    }


def test_a_later_pass_of_the_same_checks_clears_a_rejection():
    (release,) = releases_of([made_record("a", "Rejected", spec=CHECKED), made_record("b", start=5, spec=CHECKED)])
    assert (release.record.metadata.name, release.good) == ("b", True)


def test_a_retry_after_an_abort_is_another_release_but_a_second_look_at_the_abort_is_not():
    records = [made_record("aborted", "Failed"), made_record("look", "Failed", start=3), made_record("retry", start=5)]
    assert [(len(release.records), release.good) for release in releases_of(records)] == [(2, False), (1, True)]


def paused_edit(name, phase, template, generation, successor=None):
    binding = {"generation": generation, "revision": None, "revisionUid": None}
    status = {"binding": binding, "supersededBy": successor and {"generation": successor}}
    return made_record(name, phase, template=template, start=generation, status=status)


@pytest.mark.parametrize("with_b", [True, False])
def test_three_edits_in_a_pause_are_three_releases(with_b):
    records = [
        paused_edit("a", "Superseded", 1, 2, successor=4),
        paused_edit("a-after-scaling", "Superseded", 1, 3, successor=4),
        *([paused_edit("b", "Superseded", 2, 4, successor=5)] if with_b else []),
        paused_edit("a-again", "Paused", 1, 5),
    ]
    assert names(releases_of(records)) == ["a", *"b" * with_b, "a-again"]


def test_a_record_that_ended_before_its_revision_existed_stays_with_its_release():
    resumed = made_record("auto", revision=2, template=1, start=2, spec=AUTOMATIC)
    (release,) = releases_of([paused_edit("gate", "Abandoned", 1, 2), resumed])
    assert (release.revision, release.good) == (2, True)


def test_a_pause_is_no_part_of_the_rollout_time():
    steps = [(0, "Paused"), (50, "Progressing"), (53, "Succeeded")]
    timeline = [{"time": at(time), "phase": phase, "reason": phase} for time, phase in steps]
    releases = releases_of([made_record("a", end=53, status={"timeline": timeline})])
    assert summarise(releases, at(60)).median_rollout_seconds == 3 * 60


@pytest.mark.parametrize(
    ("phase", "status", "cause"),
    [
        ("Failed", {}, "Failed"),
        ("Abandoned", {}, "Abandoned"),
        ("Succeeded", condition("Stable", "False", 25), "Regressed"),
        ("Succeeded", condition("Stable", "Unknown", 25), None),
        ("Superseded", blocked("CrashLoop", until=20), "ReplacedWhileBlocked"),
        ("Superseded", blocked("CrashLoop", until=15), None),
        ("Superseded", blocked("NodeNotReady", until=20), None),
        ("Superseded", {}, None),
    ],
)
def test_which_releases_failed(phase, status, cause):
    (release,) = releases_of([made_record("a", phase, start=10, end=20, status=status)])
    assert (release.failure and release.failure.cause) == cause


@pytest.mark.parametrize("other", [("Succeeded", condition("Stable", "False", 25)), ("Stalled", {})])
def test_a_declared_success_hides_no_failure_of_the_same_release(other):
    automatic = made_record("auto", other[0], end=20, spec=AUTOMATIC, status=other[1])
    (release,) = releases_of([made_record("gate"), automatic])
    assert (release.failed, release.good, release.record.metadata.name) == (True, False, "auto")


def story(*releases):
    """Each release is "TEMPLATE PHASE MINUTE"."""
    parts = (release.split() for release in releases)
    return [
        made_record(f"{template}{revision}", phase, revision, template=ord(template), start=int(start))
        for revision, (template, phase, start) in enumerate(parts, start=1)
    ]


@pytest.mark.parametrize(
    ("releases", "rolled_back"),
    [
        (["a Succeeded 0", "b Succeeded 10", "a Progressing 20"], ["b2"]),
        (["a Succeeded 0", "b Superseded 9000", "a Succeeded 9001"], ["b2"]),
        (["a Succeeded 0", "b Succeeded 10", f"a Succeeded {DAY + 11}"], []),
        (["a Superseded 0", "b Succeeded 10", "a Succeeded 20"], []),
        # Going forward again undoes nothing.
        (["a Succeeded 0", "b Succeeded 10", "a Succeeded 20", "b Succeeded 30"], ["b2"]),
        (["a Succeeded 0", "b Succeeded 10", "c Succeeded 20", "a Succeeded 30"], ["c3"]),
    ],
)
def test_putting_a_good_template_back_within_a_day_is_a_rollback(releases, rolled_back):
    found = releases_of(story(*releases))
    assert names(release for release in found if release.rolled_back) == rolled_back
    assert names(release for release in found if release.failed) == rolled_back


def test_a_rollback_is_not_blamed_on_the_release_before_one_that_has_no_record():
    first, second, _, back = story("a Succeeded 0", "b Succeeded 10", "c Succeeded 20", "a Succeeded 30")
    assert all(release.good for release in releases_of([first, second, back]))


def test_a_rollback_is_known_without_the_record_of_what_it_restored():
    back = made_record("back", revision=3, template=1, start=9, status={"change": {"rollbackTo": 1}})
    assert [release.good for release in releases_of([made_record("bad", revision=2), back])] == [False, True]


def test_a_release_that_was_down_is_nothing_to_go_back_to():
    down = made_record("down", revision=2, start=10, status={"stability": {"downWhenReplaced": True}})
    stuck = made_record("stuck", "Stalled", 3, start=20)
    releases = releases_of([made_record("good"), down, stuck])
    assert last_good(releases).record.metadata.name == rollback_target(stuck, releases).metadata.name == "good"


def automatic(attempt, day):
    record = made_record(f"auto-{attempt}", revision=attempt, start=day * DAY, spec=AUTOMATIC)
    metadata = record.metadata.model_copy(update={"labels": {"relobs.dev/attempt": str(attempt)}})
    return record.model_copy(update={"metadata": metadata})


@pytest.mark.parametrize(
    ("attempts", "since", "expected"),
    [
        ({1: 0, 2: 8}, None, (0, 2 / 10)),
        # The days before its first release of the period count too.
        ({1: 0, 2: 8}, 5, (0, 1 / 5)),
        ({1: 0, 7: 6, 8: 8}, None, (5, 2 / 4)),
        ({1: 0, 7: 6, 8: 8}, 7, (0, 1 / 3)),
        ({30: 9.5, 31: 9.6}, 0, (29, None)),
    ],
)
def test_the_figures_say_what_was_pruned_and_take_the_frequency_from_the_rest(attempts, since, expected):
    releases = releases_of(automatic(attempt, day) for attempt, day in attempts.items())
    figures = figures_of([releases], until=at(10 * DAY), since=None if since is None else at(since * DAY))
    assert (figures.pruned, figures.per_day) == expected


def test_a_gap_among_declared_records_may_never_have_been_recorded():
    figures = summarise(releases_of([made_record("a"), made_record("d", revision=4, start=9)]), at(10))
    assert (figures.missing, figures.pruned) == (2, 0)


def test_figures_over_workloads_pool_their_releases_and_keep_their_recoveries_apart():
    broken, fine = releases_of(story("a Succeeded 0", "b Stalled 10")), releases_of(story("a Succeeded 20"))
    busy = releases_of([automatic(8, 8), automatic(9, 9)])
    figures = figures_of([broken, fine, busy], until=at(10 * DAY))
    assert (figures.releases, figures.failure_rate, figures.recoveries) == (5, 1 / 5, 0)
    assert figures.per_day == pytest.approx(3 / 10 + 2 / 2, rel=0.01)


@pytest.mark.parametrize(
    ("minute", "expected"),
    [(-1, []), (5, ["a"]), (15, ["stuck", "a"]), (22, ["fix", "stuck", "a"]), (26, ["fix"]), (45, []), (55, ["late"])],
)
def test_what_was_running(minute, expected):
    fix = made_record("fix", revision=3, start=20, end=25)
    left = made_record("fix-twin", revision=3, start=20, end=25, status=condition("Current", "False", 40))
    records = [made_record("a"), made_record("stuck", "Superseded", 2, start=10, end=20), fix, left]
    releases = releases_of([*records, made_record("late", revision=5, start=50)])
    assert names(running_at(releases, at(minute))) == expected
