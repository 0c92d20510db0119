"""Which records are deleted, and when."""

from datetime import UTC, datetime, timedelta

import pytest

from release_observer.engine.cached_record import CachedRecord
from release_observer.history.retention import Retention, expiries
from tests.harness.metrics_source import START, Cache, record

DAY = 86400
SMOKE = {"acceptance": {"checks": [{"name": "smoke"}]}}


def automatic(number, phase="Succeeded", template=None, seconds=0, **more):
    more |= {"origin": "Automatic", "labels": {"relobs.dev/attempt": str(number)}}
    return record(f"auto-{number}", f"{seconds} {phase}", revision=number, template=template or number, **more)


def declared(command, number, phase="Succeeded", **more):
    labels = {"relobs.dev/created-by": command} if command else {}
    return record(f"{command}-{number}", f"{number} {phase}", revision=number, template=number, labels=labels, **more)


def due(records, policy, *, live=True, seconds=2 * DAY):
    """By name, the seconds after START."""
    (stored,) = Cache(*records).records.values()
    found = expiries(stored.values(), policy, live=live, now=datetime.fromtimestamp(START + seconds, UTC))
    return {each.name: moment.timestamp() - START for moment, each in found}


def kept(records, policy):
    return sorted({each["metadata"]["name"] for each in records} - set(due(records, policy, seconds=1000 * DAY)))


@pytest.mark.parametrize(
    ("live", "expected"),
    [
        (True, {1: 0, 4: 0, 5: 60, 6: DAY}),
        (False, {1: 0, 2: 0, 4: 0, 5: 60, 6: DAY, 7: DAY}),
    ],
)
def test_automatic_records_go_by_count_and_age_and_declared_ones_by_their_ttl(live, expected):
    records = [
        automatic(1, "Superseded"),
        automatic(2),
        automatic(3, "Stalled", ttlSecondsAfterFinished=0),
        automatic(4, "Superseded"),
        automatic(5, "Superseded", ttlSecondsAfterFinished=60),
        automatic(6, "Superseded"),
        automatic(7, "Abandoned"),
        declared("", 8, ttlSecondsAfterFinished=5),
        declared("", 9, "Stalled", ttlSecondsAfterFinished=5),
        declared("", 10, "Superseded"),
    ]
    expected = {f"auto-{number}": seconds for number, seconds in expected.items()} | {"-8": 13}
    assert due(records, Retention(3, timedelta(days=1)), live=live) == expected


DOWN = {"status": {"stability": {"downWhenReplaced": True}}}
KEPT = {
    "the last good release and the one before": ([automatic(n) for n in (1, 2, 3)], [2, 3]),
    "not one that regressed": ([automatic(1), automatic(2), automatic(3, regressed=9), automatic(4)], [2, 4]),
    "not one that was down": ([automatic(1), automatic(2), automatic(3, **DOWN), automatic(4)], [2, 4]),
    "after a rollback, also the one before that": (
        [automatic(1), automatic(2), automatic(3), automatic(4), automatic(5, template=3)],
        [2, 3, 5],
    ),
}


@pytest.mark.parametrize(("records", "expected"), KEPT.values(), ids=KEPT)
def test_the_releases_to_go_back_to_are_kept(records, expected):
    assert kept(records, Retention(1)) == [f"auto-{number}" for number in expected]


@pytest.mark.parametrize("phase", ["Verifying", "Rejected"])
def test_an_old_release_outlives_a_successor_that_rolled_out_and_has_not_passed_its_check(phase):
    records = [automatic(1, seconds=-100 * DAY), automatic(2), declared("apply", 2, phase, **SMOKE)]
    assert "auto-1" in kept(records, Retention())


def test_a_rejection_is_not_deleted_while_its_release_would_then_pass_for_good():
    records = [automatic(2), declared("run", 2, "Rejected", **SMOKE), declared("run", 3, "Refused")]
    assert kept(records, Retention(1)) == ["auto-2", "run-2", "run-3"]


@pytest.mark.parametrize(
    ("command", "commands", "expected"),
    [("run", False, 1), ("set", False, 1), ("apply", False, 3), ("apply", True, 1), ("", True, 3)],
)
def test_whose_declared_records_are_covered(command, commands, expected):
    records = [declared(command, number, "Superseded") for number in (1, 2, 3)]
    assert len(kept(records, Retention(1, commands=commands))) == expected


def test_reruns_push_no_automatic_record_out():
    records = [automatic(1, "Superseded"), automatic(2), *(declared("run", number, "Refused") for number in (3, 4, 5))]
    assert [name for name, seconds in due(records, Retention(2)).items() if seconds < DAY] == ["run-3"]


@pytest.mark.parametrize(("count", "loads"), [(50, 0), (49, 4)])
def test_no_record_is_loaded_until_one_is_due_and_then_only_the_newest(monkeypatch, count, loads):
    loaded, load = [], CachedRecord.load
    monkeypatch.setattr(CachedRecord, "load", lambda stored: loaded.append(stored.name) or load(stored))
    due([automatic(number) for number in range(1, 51)], Retention(count))
    assert len(loaded) == loads


def test_records_that_only_read_the_workload_expire_and_push_no_release_out():
    labels = {"relobs.dev/created-by": "run", "relobs.dev/read-only": "true"}
    looks = [record(f"look-{n}", f"{10 + n} Succeeded", revision=2, template=2, labels=labels) for n in range(3)]
    records = [declared("run", 1, "Superseded"), declared("run", 2), *looks]
    found = due(records, Retention(count=2, age=timedelta(days=9)))
    assert found == {"run-1": 9 * DAY + 1, "look-0": 10, "look-1": 9 * DAY + 11, "look-2": 9 * DAY + 12}
