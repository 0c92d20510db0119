"""Random releases, faults and restarts, judged by what the modelled Pods really did. See docs/correctness.md."""

from collections import Counter

import pytest

from tests.harness.chaos.history import KINDS
from tests.harness.chaos.simulation import simulate

# `make hunt` tells thousands. A seed's story changes with the code, so the races that it finds become table tests.
SEEDS = range(20)
SET_SEEDS = range(8)


def history_of(subject, seed):
    result = simulate(subject, seed)
    story = f"For the story: python -m tests.harness.chaos.simulation {subject} {seed}"
    assert not result.violations, "\n".join([*map(str, result.violations), story])
    return result.history


@pytest.mark.parametrize("kind", KINDS)
def test_no_sequence_of_events_gives_a_wrong_verdict(kind):
    phases = Counter(record.status.get("phase") for seed in SEEDS for record in history_of(kind, seed).records.values())

    # An operator that never decides, or stories in which nothing happens, would break no rule.
    assert phases["Succeeded"] > 2 * len(SEEDS) and phases["Superseded"] > 2 * len(SEEDS), phases
    assert phases["TargetLost"] and phases["Stalled"] + phases["Paused"], phases


def test_no_set_succeeds_unless_each_of_its_own_members_ran():
    sets = [each for seed in SET_SEEDS for each in history_of("ReleaseSet", seed).sets.values()]

    endings = {("selector" if "selector" in each.spec else "members", each.status["phase"]) for each in sets}
    assert endings >= {(form, phase) for form in ("selector", "members") for phase in ("Succeeded", "Superseded")}


def test_a_seed_always_tells_the_same_story():
    assert simulate("Deployment", 1).story == simulate("Deployment", 1).story
