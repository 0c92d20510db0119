"""What a final verdict adds to the counts and durations."""

import random

import pytest

from release_observer.api.status import Status
from release_observer.controller.metrics import Metrics, outcomes
from release_observer.engine.cached_record import CachedRecord
from release_observer.workloads.objects import WorkloadKey
from tests.harness.metrics_source import Cache, blocker, record, release_set
from tests.harness.monitoring import samples
from tests.harness.namespace import merged

AUTOMATIC = {"origin": "Automatic"}
SMOKE = {"acceptance": {"checks": [{"name": "smoke"}]}}


def after_writing(*bodies, history=()):
    cache = Cache(*history)
    metrics = Metrics(cache)
    for body in bodies:
        earlier = cache.records[WorkloadKey("billing", "Deployment", "web")].get(body["metadata"]["name"])
        stored = cache.put(body)
        after, siblings = stored.load(), cache.records[stored.workload].values()
        before = after.model_copy(update={"status": earlier.load().status if earlier else Status()})
        metrics.status_written(before, after, siblings)
        # A final record is written again when its release is replaced.
        metrics.status_written(after, after, siblings)
    return metrics.render().decode()


def total(page, name, **labels):
    return sum(sample.value for sample in samples(page, f"relobs_{name}", **labels))


def observed(page, name):
    return total(page, f"{name}_duration_seconds_count"), total(page, f"{name}_duration_seconds_sum")


def test_a_verdict_is_counted_once_under_its_origin():
    page = after_writing(record("gate", "0 Rejected"), record("auto", "0 Succeeded", **AUTOMATIC))
    counted = [sample.labels for sample in samples(page, "relobs_outcomes_total") if sample.value]
    assert total(page, "outcomes_total") == 2
    assert counted == [
        {"kind": "Deployment", "origin": "Declared", "phase": "Rejected"},
        {"kind": "Deployment", "origin": "Automatic", "phase": "Succeeded"},
    ]


def test_a_release_that_many_records_watch_fails_once_and_few_are_loaded(monkeypatch):
    names = [f"gate-{index}" for index in range(100)]
    waiting = [record(name, "0 Progressing", "10 Stalled") for name in names]
    loads, load = [], CachedRecord.load
    monkeypatch.setattr(CachedRecord, "load", lambda stored: loads.append(stored) or load(stored))
    ended = (record(name, "0 Progressing", "10 Stalled", "20 Superseded", current=False) for name in names)
    page = after_writing(*ended, history=waiting)
    assert (total(page, "outcomes_total"), total(page, "failures_total")) == (100, 1)
    assert len(loads) < 10 * len(names)


@pytest.mark.parametrize("place", [0, 15, 30, 59])
def test_one_record_among_many_of_its_template_counts_wherever_it_stands(place):
    history = [record(f"gate-{index}", f"{index} Succeeded") for index in range(60)]
    regressed = record(f"gate-{place}", f"{place} Succeeded", regressed=90)
    again = record("gate-45", "45 Succeeded", regressed=95)
    page = after_writing(regressed, again, record("fix", *FIX, revision=8, template=1), history=history)
    assert (total(page, "failures_total"), total(page, "failures_total", cause="Regressed")) == (1, 1)
    assert observed(page, "recovery") == (1, 260)


@pytest.mark.parametrize("seed", range(8))
def test_the_counters_are_those_that_all_of_a_templates_records_give(seed, monkeypatch):
    chance = random.Random(seed)
    ends = chance.choices(["Succeeded", "Rejected", "Abandoned", "Superseded"], [6, 3, 1, 1], k=6)
    steps = [(f"{n} Progressing", f"{n + 5} {ends[n // 8]}") for n in range(48)]
    written = [record(f"gate-{n}", *each, **SMOKE, revision=7 + n // 30) for n, each in enumerate(steps)]

    def counted():
        page = after_writing(*written, record("fix", *FIX, revision=9, template=1))
        return samples(page, "relobs_failures_total"), total(page, "rollbacks_total"), observed(page, "recovery")

    sampled = counted()
    monkeypatch.setattr(outcomes, "without_repeats", list)
    assert sampled == counted()


def test_a_record_that_only_read_the_workload_counts_for_nothing():
    page = after_writing(record("look", "0 Stalled", "9 Superseded", labels={"relobs.dev/read-only": "true"}))
    assert total(page, "outcomes_total") == total(page, "failures_total") == 0


def test_an_adopted_rollout_is_no_outcome_and_has_no_duration():
    failed = record("old", "0 Stalled", "5 Superseded", revision=6)
    page = after_writing(record("auto", "10 Pending", "11 Succeeded/AlreadyRolledOut", complete=11), history=[failed])
    assert (total(page, "adoptions_total"), total(page, "outcomes_total")) == (1, 0)
    assert observed(page, "rollout") == observed(page, "recovery") == (0, 0)


@pytest.mark.parametrize(
    ("steps", "complete", "expected"),
    [
        (["0 Progressing", "40 Succeeded"], 40, (1, 40)),
        (["0 Paused", "100 PauseExpired", "500 Progressing", "530 Succeeded"], 530, (1, 30)),
        (["0 Progressing", "40 Verifying", "900 Rejected"], 40, (1, 40)),
        (["0 Progressing", "40 Superseded"], None, (0, 0)),
        # Complete at first sight, so how long it took is unknown.
        (["0 Succeeded"], 0, (0, 0)),
        (["0 Verifying", "60 TimedOut", "90 Succeeded"], 0, (0, 0)),
        (["0 Progressing/OldPodsTerminating", "5 Verifying", "9 Rejected"], 0, (0, 0)),
    ],
)
def test_rollout_duration(steps, complete, expected):
    assert observed(after_writing(record("gate", *steps, complete=complete)), "rollout") == expected


STALLED = record("green", "100 Progressing", "200 Stalled", "300 Superseded", revision=5, current=False)
CRASHING = {"blockers": [blocker("CrashLoop", 150, False, until=350)]}
FIX = ("300 Progressing", "350 Succeeded")

# The history, the records written in order, and the recoveries' count and sum.
RECOVERIES = {
    "no failure": ([], [record("fix", *FIX)], (0, 0)),
    "a repair in place": ([], [record("green", "100 Progressing", "200 Stalled", "260 Succeeded")], (1, 60)),
    "a rollback": ([STALLED], [record("fix", *FIX)], (1, 150)),
    "from the first of two failures": (
        [record("first", "10 TimedOut", "100 Superseded", revision=4), STALLED],
        [record("fix", *FIX)],
        (1, 340),
    ),
    "a failure that was already over": (
        [STALLED, record("fix", *FIX, revision=6)],
        [record("next", "400 Progressing", "450 Succeeded")],
        (0, 0),
    ),
    "two records of the recovery": ([STALLED], [record("auto", *FIX, **AUTOMATIC), record("fix", *FIX)], (1, 150)),
    "a second record long after": (
        [STALLED, record("auto", *FIX, **AUTOMATIC)],
        [record("again", "352 Succeeded")],
        (0, 0),
    ),
    "not before the checks pass": (
        [STALLED, record("fix", "300 Verifying", **SMOKE)],
        [record("auto", *FIX, **AUTOMATIC), record("fix", "300 Verifying", "400 Succeeded", **SMOKE)],
        (1, 200),
    ),
    "a rejection is a failure, though its automatic record succeeded": (
        [
            record("green", "100 Verifying", "200 Rejected", revision=5, **SMOKE),
            record("green-auto", "100 Progressing", "201 Succeeded", revision=5, **AUTOMATIC),
        ],
        [record("fix", *FIX, **AUTOMATIC)],
        (1, 150),
    ),
    "an abandoned release": ([record("green", "200 Abandoned", revision=5)], [record("fix", *FIX)], (1, 150)),
    "a regression": ([record("green", "100 Succeeded", revision=5, regressed=250)], [record("fix", *FIX)], (1, 100)),
    "a failure whose verdict is written after the recovery's": (
        [record("green", "100 Progressing", revision=5)],
        [record("fix", *FIX), record("green", "100 Progressing", "350 Superseded", revision=5, status=CRASHING)],
        (1, 200),
    ),
    "another workload of the same name": (
        [record("green", "200 Stalled", "300 TargetLost", status={"binding": {"uid": "earlier"}})],
        [record("fix", *FIX)],
        (0, 0),
    ),
}


@pytest.mark.parametrize(("history", "written", "expected"), RECOVERIES.values(), ids=RECOVERIES)
def test_time_to_recover(history, written, expected):
    assert observed(after_writing(*written, history=history), "recovery") == expected


def test_a_regression_is_counted_for_each_record_and_is_one_failure():
    origins = {"gate": {}, "auto": AUTOMATIC}
    page = after_writing(
        *(record(name, "10 Succeeded", regressed=90, **spec) for name, spec in origins.items()),
        history=[record(name, "10 Succeeded", **spec) for name, spec in origins.items()],
    )
    assert (total(page, "regressions_total"), total(page, "outcomes_total")) == (2, 0)
    assert total(page, "failures_total") == total(page, "failures_total", cause="Regressed") == 1


def test_a_decision_to_roll_back_counts_when_it_comes_after_the_recovery():
    bad = record("bad", "10 Succeeded", revision=6)
    decided = merged(bad, {"metadata": {"generation": 2}, "spec": {"decision": {"action": "Rollback"}}})
    page = after_writing(record("fix", *FIX), merged(decided, {"status": {"observedGeneration": 2}}), history=[bad])
    assert (total(page, "failures_total", cause="RolledBack"), total(page, "rollbacks_total")) == (1, 1)
    assert observed(page, "recovery") == (1, 340)


def test_a_sets_verdict_is_counted_once():
    metrics = Metrics(Cache())
    before, after = release_set("shop", "Stalled").load(), release_set("shop", "Failed").load()
    metrics.set_status_written(before, after)
    metrics.set_status_written(after, after)
    page = metrics.render().decode()
    assert total(page, "set_outcomes_total") == total(page, "set_outcomes_total", phase="Failed") == 1


def test_a_rollback_counts_as_soon_as_it_has_a_revision():
    history = [record(f"v{number}", f"{number} Succeeded", revision=number, template=number) for number in (1, 2)]
    steps = (("30 Progressing",), ("30 Progressing", "40 Succeeded"))
    for written in (steps[:1], steps):
        page = after_writing(*(record("back", *each, revision=3, template=1) for each in written), history=history)
        assert (total(page, "failures_total"), total(page, "rollbacks_total")) == (1, 1)
