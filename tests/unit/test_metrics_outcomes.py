"""What a final verdict adds to the counts and durations."""

import pytest

from release_observer.api.status import Status
from release_observer.controller.metrics import Metrics
from tests.harness.metrics_source import Cache, record
from tests.harness.monitoring import samples

AUTOMATIC = {"origin": "Automatic"}
SMOKE = {"acceptance": {"checks": [{"name": "smoke"}]}}


def after_writing(*bodies, history=()):
    cache = Cache(*history)
    metrics = Metrics(cache)
    for body in bodies:
        stored = cache.put(body)
        after, siblings = stored.load(), cache.records[stored.workload].values()
        metrics.status_written(after.model_copy(update={"status": Status()}), after, siblings)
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
    "another workload of the same name": (
        [record("green", "200 Stalled", "300 TargetLost", status={"binding": {"uid": "earlier"}})],
        [record("fix", *FIX)],
        (0, 0),
    ),
}


@pytest.mark.parametrize(("history", "written", "expected"), RECOVERIES.values(), ids=RECOVERIES)
def test_time_to_recover(history, written, expected):
    assert observed(after_writing(*written, history=history), "recovery") == expected
