"""Which series a set of records gives."""

import asyncio

import pytest

from release_observer.controller.metrics import Metrics
from release_observer.engine.cached_record import CachedRecord
from tests.harness.metrics_source import START, Cache, at, blocker, record, release_set
from tests.harness.monitoring import samples

ATTEMPT = "relobs_attempt_phase_since_timestamp_seconds"
LATEST = "relobs_workload_latest_phase"
AUTOMATIC = {"origin": "Automatic", "blocking": False, "owner": "unassigned"}
SMOKE = {"acceptance": {"checks": [{"name": "smoke"}]}}
PAUSE = {"pause": {"owner": "freeze", "startTime": at(0), "expiryTime": at(3600)}}


def page_of(cache):
    return Metrics(cache).render().decode()


def verdicts(page, metric):
    return sorted(f"{sample.labels['name']} {sample.labels['phase']}" for sample in samples(page, metric))


def values(page, metric, label="name"):
    return {sample.labels[label]: sample.value for sample in samples(page, metric)}


REJECTED = record("gate", "1 Verifying", "20 Rejected", **SMOKE)
ROLLED_OUT = record("auto", "2 Progressing", "10 Succeeded", **AUTOMATIC)
AUTO_STALLED = record("auto", "2 Progressing", "600 Stalled", **AUTOMATIC)

# The records, the attempts that may alert, and the latest attempt.
SPEAKERS = {
    "an automatic record alone": ([AUTO_STALLED], ["auto Stalled"], "auto Stalled"),
    "two records of one stall": ([AUTO_STALLED, record("gate", "1 Stalled")], ["gate Stalled"], "gate Stalled"),
    "a declared budget outranks the default": (
        [AUTO_STALLED, record("gate", "1 Progressing")],
        ["gate Progressing"],
        "gate Progressing",
    ),
    "of two declared records, the one in trouble": (
        [record("first", "1 Progressing"), record("second", "2 Stalled"), record("third", "3 Stalled")],
        ["second Stalled"],
        "second Stalled",
    ),
    "two records of a change made while paused": (
        [record("gate", "1 Paused", revision=None), record("auto", "2 PauseExpired", revision=None, **AUTOMATIC)],
        ["gate Paused"],
        "gate Paused",
    ),
    "a paused template that came back is a new attempt": (
        [
            record("gate", "1 Superseded", revision=None, current=False, status=PAUSE),
            record("auto", "9 PauseExpired", revision=None, **AUTOMATIC),
        ],
        ["auto PauseExpired"],
        "auto PauseExpired",
    ),
    "a declared success hides no later stall": (
        [record("gate", "1 Succeeded"), AUTO_STALLED],
        ["auto Stalled"],
        "auto Stalled",
    ),
    "unless it left out the nodes that the automatic record waits for": (
        [record("gate", "1 Succeeded/RolledOutExceptUnreachable"), AUTO_STALLED],
        [],
        "gate Succeeded",
    ),
    "a failure": ([record("gate", "1 Progressing", "9 Failed")], ["gate Failed"], "gate Failed"),
    "a failure that a later attempt followed": (
        [record("gate", "9 Failed", revision=6), record("next", "20 Succeeded")],
        [],
        "next Succeeded",
    ),
    "an abort that was retried": ([record("gate", "9 Failed", current=False)], [], "gate Failed"),
    "a workload that another serves for": (
        [record("gate", "1 Inconclusive/ProgressiveDelivery")],
        [],
        "gate Inconclusive",
    ),
    "an abandoned attempt": ([AUTO_STALLED, record("gate", "1 Stalled", "700 Abandoned")], [], "gate Abandoned"),
    "a rejection beside the automatic success": ([REJECTED, ROLLED_OUT], ["gate Rejected"], "gate Rejected"),
    "a later record without the checks": (
        [REJECTED, record("again", "30 Succeeded")],
        ["gate Rejected"],
        "gate Rejected",
    ),
    "a later pass of the checks": ([REJECTED, record("again", "30 Succeeded", **SMOKE)], [], "again Succeeded"),
    "a rejection still serves while the next release is pending": (
        [REJECTED, record("next", "30 Pending", revision=0)],
        ["gate Rejected", "next Pending"],
        "next Pending",
    ),
    "a rejection that was replaced": ([record("gate", "1 Rejected", current=False)], [], "gate Rejected"),
    "a rejection that its owner gave up on": (
        [record("gate", "1 Rejected", decision={"action": "Abandon"})],
        [],
        "gate Rejected",
    ),
    "a refusal": ([ROLLED_OUT, record("next", "30 Refused", revision=0)], ["next Refused"], "next Refused"),
    "a refusal that was corrected within the second": (
        [record("next", "30 Refused", revision=0), record("fixed", "30 Succeeded")],
        [],
        "fixed Succeeded",
    ),
    "a late record of a replaced release": (
        [ROLLED_OUT, record("late", "30 Superseded", revision=0)],
        [],
        "auto Succeeded",
    ),
}


@pytest.mark.parametrize(("records", "alertable", "latest"), SPEAKERS.values(), ids=SPEAKERS)
def test_one_record_speaks_for_an_attempt(records, alertable, latest):
    page = page_of(Cache(*records))
    assert verdicts(page, ATTEMPT) == alertable
    assert verdicts(page, LATEST) == [latest]


def test_each_open_record_has_a_phase_and_only_a_present_pause_changes_its_owner():
    cache = Cache(
        record("held", "1 Paused", status=PAUSE),
        record("resumed", "1 Paused", "5 Progressing", status=PAUSE | {"clocks": {"pausedSeconds": 4}}),
        record("done", "1 Succeeded", status=PAUSE),
    )
    page = page_of(cache)
    shared = {"namespace": "billing", "kind": "Deployment", "target": "web"}
    assert [(sample.labels, sample.value) for sample in samples(page, "relobs_observation_phase")] == [
        (shared | {"name": "held", "owner": "freeze", "phase": "Paused"}, 1),
        (shared | {"name": "resumed", "owner": "on-call", "phase": "Progressing"}, 1),
    ]
    assert values(page, "relobs_observation_pause_expiry_timestamp_seconds") == {"held": START + 3600}
    assert values(page, "relobs_observation_timeout_timestamp_seconds") == {"resumed": START + 1 + 1800 + 4}


def test_a_new_reason_does_not_restart_the_phase():
    page = page_of(Cache(record("gate", "1 Progressing", "60 Stalled/NoProgress", "90 Stalled/Other")))
    assert values(page, ATTEMPT, "reason") == {"Other": START + 60}


@pytest.mark.parametrize("speaker", [record("gate", "1 Stalled"), REJECTED], ids=["open", "final"])
def test_a_hold_on_the_automatic_record_covers_the_declared_one(speaker):
    hold = {"action": "Hold", "expiryTime": at(900)}
    page = page_of(Cache(speaker, record("auto", "2 Succeeded", decision=hold, **AUTOMATIC)))
    assert values(page, "relobs_observation_hold_expiry_timestamp_seconds") == {"gate": START + 900}


def test_a_hold_does_not_cover_the_next_attempt():
    held = record("old", "1 Superseded", revision=6, decision={"action": "Hold", "expiryTime": at(900)})
    page = page_of(Cache(held, record("new", "1 Stalled")))
    assert not samples(page, "relobs_observation_hold_expiry_timestamp_seconds")


@pytest.mark.parametrize("phase", ["Inconclusive/NoReplicas", "Paused", "PauseExpired", "Rejected"])
def test_a_workload_at_zero_replicas_has_nothing_to_alert_on(phase):
    cache = Cache(record("gate", f"1 {phase}"))
    metrics = Metrics(cache)
    assert samples(metrics.render().decode(), ATTEMPT)
    cache.live.desired = 0
    page = metrics.render().decode()
    assert samples(page, LATEST)
    assert not samples(page, ATTEMPT)


def test_blockers_are_counted_once_per_attempt_and_kind():
    blockers = {"blockers": [blocker("Probe", 9), blocker("Probe", 5), blocker("Volume", 1, active=False)]}
    cache = Cache(
        record("gate", "1 Stalled", status=blockers), record("auto", "1 Stalled", status=blockers, **AUTOMATIC)
    )
    page = page_of(cache)
    counts = values(page, "relobs_blocked_attempts", "blocker")
    assert (counts.pop("Probe"), set(counts.values())) == (1, {0})
    assert values(page, "relobs_observation_blocker_since_timestamp_seconds", "blocker") == {"Probe": START + 5}
    assert list(values(page, ATTEMPT, "blocker")) == ["Probe"]


def test_a_refusal_names_its_gate_even_if_the_workload_was_never_created():
    cache = Cache(record("gate", "1 Refused", revision=0, status={"blockers": [blocker("RBAC", 1, active=False)]}))
    cache.live = None
    page = page_of(cache)
    assert list(values(page, ATTEMPT, "blocker")) == ["RBAC"]
    assert values(page, "relobs_blocked_attempts", "blocker")["RBAC"] == 0


@pytest.mark.parametrize("change", ["record deleted", "workload deleted", "workload recreated", "lease lost"])
def test_series_go_with_their_subject(change):
    cache = Cache(REJECTED)
    metrics = Metrics(cache)
    assert b'"billing"' in metrics.render()
    match change:
        case "record deleted":
            cache.records.clear()
        case "workload deleted":
            cache.live = None
        case "workload recreated":
            cache.live.uid = "another"
        case "lease lost":
            cache.leader = False
    assert b'"billing"' not in metrics.render()


def test_a_standby_exports_only_its_health():
    cache = Cache(REJECTED)
    cache.leader = False
    metrics = Metrics(cache)
    metrics.write_failed(403)
    page = metrics.render().decode()
    assert [sample.value for sample in samples(page, "relobs_leader")] == [0]
    assert values(page, "relobs_watch_healthy", "resource") == {"pods": 0}
    assert values(page, "relobs_write_errors_total", "code")["403"] == 1
    assert "relobs_outcomes" not in page


def test_an_owner_stays_text():
    owner = 'a"} 1 \\n {{ x }} équipe \\'
    assert list(values(page_of(Cache(record("gate", "1 Stalled", owner=owner))), ATTEMPT, "owner")) == [owner]


def test_a_scrape_parses_no_history_and_only_a_workload_that_changed(monkeypatch):
    history = [record(f"old-{n}", f"{n} Succeeded", revision=n, current=False) for n in range(1, 50)]
    cache = Cache(*history, record("gate", "60 Progressing", revision=60), record("auto", "60 Paused", revision=60))
    parsed, load = [], CachedRecord.load
    monkeypatch.setattr(CachedRecord, "load", lambda stored: parsed.append(stored.name) or load(stored))
    metrics = Metrics(cache)
    metrics.render()
    metrics.render()
    cache.put(record("gate", "60 Progressing", "70 Stalled", revision=60))
    assert verdicts(metrics.render().decode(), ATTEMPT) == ["gate Stalled"]
    assert parsed == ["gate", "auto", "gate", "auto"]


def test_a_first_scrape_lets_other_work_run_and_shows_its_changes():
    cache = Cache(*(record(f"gate-{n}", "1 Progressing", target=f"web-{n}") for n in range(30)))

    async def scrape():
        asyncio.get_running_loop().call_soon(cache.put, record("gate-0", "1 Progressing", "2 Stalled", target="web-0"))
        return await Metrics(cache).scrape()

    found = verdicts(asyncio.run(scrape()).decode(), ATTEMPT)
    assert len(found) == 30
    assert "gate-0 Stalled" in found


REGRESSED = "relobs_attempt_regressed_since_timestamp_seconds"
COVERED = "relobs_attempt_covered"


@pytest.mark.parametrize(
    ("active", "current", "expected"),
    [(True, True, {"auto": START + 90}), (False, True, {}), (True, False, {})],
    ids=["lasting", "cleared", "replaced"],
)
def test_a_regression_has_a_series_while_it_lasts_whatever_a_declared_success_says(active, current, expected):
    status = {"blockers": [blocker("CrashLoop", 80, active)]}
    regressed = record("auto", "2 Succeeded", regressed=90, current=current, status=status, **AUTOMATIC)
    page = page_of(Cache(record("gate", "1 Succeeded", current=current), regressed))
    assert values(page, REGRESSED) == expected
    assert list(values(page, REGRESSED, "blocker")) == ["CrashLoop"] * len(expected)
    assert not samples(page, ATTEMPT)


def test_a_failure_names_its_cause_after_its_workload_is_gone():
    failed = record(
        "gate", "9 Failed", kind="Job", current=False, status={"blockers": [blocker("CrashLoop", 5, False)]}
    )
    cache = Cache(record("earlier", "1 Refused", kind="Job", revision=0), failed)
    cache.live = None
    assert list(values(page_of(cache), ATTEMPT, "blocker")) == ["CrashLoop"]


@pytest.mark.parametrize(
    ("phase", "expected"),
    [("Stalled", ["Changed: limits.memory 1Gi -> 64Mi. Shipped: commit 3f9c2ab by alice."]), ("Progressing", [])],
)
def test_only_an_attempt_in_trouble_has_a_description(phase, expected):
    field = {"path": "spec.containers[app].resources.limits.memory", "from": "1Gi", "to": "64Mi"}
    source = {"commit": "3f9c2ab" + "0" * 33, "actor": "alice"}
    page = page_of(Cache(record("gate", f"1 {phase}", source=source, status={"change": {"fields": [field]}})))
    assert list(values(page, "relobs_attempt_info", "description")) == expected


def member(name, step, in_set="shop", **more):
    return record(name, step, target=name, labels={"relobs.dev/set": in_set} if in_set else {}, **more)


BLOCKED = {"status": {"blockers": [blocker("ImagePull", 1)]}}
# The records, and those that need not alert.
SETS = {
    "the first to stall alerts": ([member("a", "9 Stalled"), member("b", "5 Stalled"), member("c", "9 Failed")], "ac"),
    "a page outranks an earlier warning": ([member("a", "1 Progressing", **BLOCKED), member("b", "9 Stalled")], "a"),
    "a healthy member speaks for none": ([member("a", "1 Progressing"), member("b", "9 Inconclusive")], ""),
    "each owner is told": ([member("a", "1 Stalled"), member("b", "9 Stalled", owner="dba")], ""),
    "each set alerts": (
        [member("a", "1 Stalled"), member("b", "9 Stalled", "other"), member("c", "9 Stalled", "")],
        "",
    ),
    "an alert that has ended speaks for none": ([member("a", "-90000 Failed"), member("b", "9 Stalled")], ""),
}


@pytest.mark.parametrize(("records", "covered"), SETS.values(), ids=SETS)
def test_one_member_alerts_for_its_set(records, covered):
    page = page_of(Cache(*records))
    assert sorted(values(page, COVERED)) == list(covered)
    assert len(samples(page, ATTEMPT)) == len(records)


def test_a_set_also_covers_members_that_had_their_records_before_it():
    members = [member(name, "9 Stalled", None, **AUTOMATIC) for name in "ab"]
    cache = Cache(*members)
    cache.release_sets = [release_set("shop", "Stalled", *members)]
    page = page_of(cache)
    assert values(page, COVERED, "set") == {"shop": 1}
    assert list(values(page, "relobs_attempt_info", "description")) == ["It alerts for 1 more of release set shop."]


@pytest.mark.parametrize(("phase", "covered"), [("Succeeded", ["migrate-1"]), ("Progressing", [])])
def test_a_later_set_ends_the_series_of_a_failed_one_and_its_success_ends_the_alert(phase, covered):
    job, web = member("migrate-1", "9 Failed"), member("web", "9 Succeeded")
    cache = Cache(job, web)
    cache.release_sets = [release_set("shop", "Failed", job, web), release_set("next", phase, web, seconds=600)]
    page = page_of(cache)
    assert verdicts(page, "relobs_set_phase_timestamp_seconds") == [f"next {phase}"]
    assert list(values(page, COVERED)) == covered


def test_the_clock_skew_is_exported():
    assert [sample.value for sample in samples(page_of(Cache()), "relobs_clock_skew_seconds")] == [-2.5]


@pytest.mark.parametrize("steps", [("50 Stalled",), ("50 Succeeded/AlreadyRolledOut",), ("50 Superseded",)])
def test_records_that_only_read_the_workload_change_no_series(steps):
    looks = [record(f"look-{n}", *steps, owner="neighbour", labels={"relobs.dev/read-only": "true"}) for n in range(6)]
    for own in ([], [AUTO_STALLED], [record("refused", "1 Refused", revision=0)]):
        assert page_of(Cache(*own, *looks)).count("neighbour") == 0
        for metric in (ATTEMPT, LATEST):
            assert verdicts(page_of(Cache(*own, *looks)), metric) == verdicts(page_of(Cache(*own)), metric)
