"""Seeded histories of any shape, about which the commands, the metrics and retention must all say the same."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from release_observer.api.status import Status
from release_observer.cli.views.history import HistoryPage, history_json
from release_observer.controller.metrics import Metrics
from release_observer.history.figures import figures_of, recoveries_in
from release_observer.history.releases import last_good, release_of, releases_of, rollback_target
from release_observer.history.retention import Retention, expiries
from tests.harness.metrics_source import START, Cache, blocker, record
from tests.harness.monitoring import samples

SEEDS = range(150)
NOW = datetime.fromtimestamp(START, UTC) + timedelta(days=400)
SMOKE = {"acceptance": {"checks": [{"name": "smoke"}]}}
ENDINGS = ["Succeeded"] * 5 + ["Stalled Succeeded", "Stalled Superseded", "TimedOut Superseded", "Superseded"]
ENDINGS += ["Abandoned", "Failed"]


def generate(seed, *, tidy):
    """Records in the order in which they end. With `tidy`, a release's records have one fate, as they mostly do."""
    rng, bodies, time = random.Random(seed), [], 0
    last, numbers = rng.randint(1, 9), {}
    for revision in range(1, last + 1):
        time += rng.choice([100, 100, 200_000])
        template, ending = rng.randint(1, 4), rng.choice(ENDINGS)
        for place in range(rng.randint(1, 3)):
            is_automatic = place == 0 and rng.random() < 0.7
            lag = 0 if tidy else place
            checked = not is_automatic and not tidy and rng.random() < 0.3
            if not tidy and rng.random() < 0.5:
                ending = rng.choice(ENDINGS + ["Rejected"] * 5 * checked + ["Stalled", "Paused"] * (revision == last))
            steps = [f"{time + lag + 10 * step} {phase}" for step, phase in enumerate(["Progressing", *ending.split()])]
            more = {
                "revision": revision,
                "template": template,
                "current": revision == last,
                **(SMOKE if checked else {}),
            }
            if ending.endswith("Succeeded"):
                more |= rng.choice(
                    [{}] * 6 + [{"regressed": time + 50}, {"status": {"stability": {"downWhenReplaced": True}}}]
                )
            elif ending == "Superseded" and template % 2:
                more["status"] = {"blockers": [blocker("CrashLoop", time + 5, False, until=time + lag + 10)]}
            if template in numbers:
                more["status"] = more.get("status", {}) | {"change": {"rollbackTo": numbers[template]}}
            if is_automatic:
                more |= {"origin": "Automatic", "labels": {"relobs.dev/attempt": str(revision)}}
            else:
                more["labels"] = {"relobs.dev/created-by": rng.choice(["run", "apply"])}
            bodies.append(record(f"r{revision}-{place}", *steps, **more))
        numbers[template] = revision
    return bodies


def stored_in(cache):
    (stored,) = cache.records.values()
    return list(stored.values())


def told_by_history(stored):
    """What `history -o json` prints."""
    releases = releases_of(each.load() for each in stored)
    fields = {"namespace": "billing", "target": releases[0].record.spec.target, "now": NOW, "omitted": 0}
    figures = figures_of([releases], until=NOW)
    page = HistoryPage(releases=releases[::-1], current=None, last_good=last_good(releases), figures=figures, **fields)
    return history_json(page), releases


def test_the_gauges_name_the_record_and_verdict_that_history_does():
    for seed in SEEDS:
        cache = Cache(*generate(seed, tidy=False))
        newest = told_by_history(stored_in(cache))[0]["releases"][0]
        lines = Metrics(cache).render().decode().splitlines()
        (latest,) = (line for line in lines if line.startswith("relobs_workload_latest_phase"))
        assert f'name="{newest["name"]}"' in latest, seed
        assert f'phase="{newest["phase"]}"' in latest, seed


def test_the_counters_add_up_to_the_figures_of_history():
    seen = set()
    for seed in SEEDS[:50]:
        cache = Cache()
        metrics = Metrics(cache)
        for body in generate(seed, tidy=True):
            after = cache.put(body).load()
            metrics.status_written(after.model_copy(update={"status": Status()}), after, stored_in(cache))
        told, releases = told_by_history(stored_in(cache))
        lines = metrics.render().decode().splitlines()
        page = "\n".join(line for line in lines if not line.endswith(" 0.0") and "_bucket" not in line)
        names = (
            "failures_total",
            "rollbacks_total",
            "recovery_duration_seconds_count",
            "recovery_duration_seconds_sum",
        )
        counted = [sum(sample.value for sample in samples(page, f"relobs_{name}")) for name in names]
        figures = [told["summary"][name] for name in ("failed", "rolledBack", "recoveries")]
        assert counted == [*figures, sum(recovery.seconds for recovery in recoveries_in(releases))], seed
        seen |= {release["failureCause"] for release in told["releases"]}
    assert {"RolledBack", "Regressed", "ReplacedWhileBlocked", "Abandoned", "Stalled"} <= seen


@pytest.mark.parametrize("policy", [Retention(1), Retention(3, timedelta(days=999), commands=True)], ids=str)
def test_retention_changes_neither_the_last_good_release_nor_the_one_to_go_back_to(policy):
    deleted = 0
    for seed in SEEDS:
        stored = stored_in(Cache(*generate(seed, tidy=False)))
        due = [each for moment, each in expiries(stored, policy, live=True, now=NOW) if moment <= NOW]
        deleted += len(due)
        (before, releases), (after, left) = told_by_history(stored), told_by_history(set(stored) - set(due))
        assert after["lastGood"] == before["lastGood"], seed
        newest = releases[-1].records[-1]
        targets = [rollback_target(newest, each) for each in (releases, left)]
        assert targets[0] == targets[1], seed
        if left[-1].good:
            assert release_of(left[-1].record, releases).good, seed
    assert deleted > len(SEEDS)
