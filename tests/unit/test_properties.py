"""Random releases, faults and restarts, judged by what the modelled Pods really did. See docs/correctness.md."""

import os
from collections import Counter

import pytest

from tests.harness.chaos.history import KINDS
from tests.harness.chaos.simulation import simulate

# For a longer hunt: SEEDS=1000 pytest tests/unit/test_properties.py
SEEDS = range(int(os.environ.get("SEEDS", "20")))


@pytest.mark.parametrize("kind", KINDS)
def test_no_sequence_of_events_gives_a_wrong_verdict(kind):
    phases = Counter()
    for seed in SEEDS:
        result = simulate(kind, seed)
        story = f"For the story: python -m tests.harness.chaos.simulation {kind} {seed}"
        assert not result.violations, "\n".join([*map(str, result.violations), story])
        phases.update(record.status.get("phase") for record in result.history.records.values())

    # An operator that never decides, or stories in which nothing happens, would break no rule.
    assert phases["Succeeded"] > 2 * len(SEEDS) and phases["Superseded"] > 2 * len(SEEDS), phases
    assert phases["TargetLost"] and phases["Stalled"] + phases["Paused"], phases


@pytest.mark.parametrize(
    ("kind", "seed"),
    [
        pytest.param("DaemonSet", 1403, id="after A, B, A the Pods' watch lags"),
        pytest.param("Deployment", 903, id="after A, B, A the ReplicaSets' watch lags"),
        pytest.param("Deployment", 610, id="the revisions' watch lags at binding"),
    ],
)
def test_rare_races(kind, seed):
    assert simulate(kind, seed).violations == []


def test_a_seed_always_tells_the_same_story():
    assert simulate("Deployment", 1).story == simulate("Deployment", 1).story
