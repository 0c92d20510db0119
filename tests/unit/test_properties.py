"""Random releases, faults and restarts, judged by what the modelled Pods really did."""

from collections import Counter
from itertools import product

import pytest

from release_observer.api.names import STEP_LABEL
from tests.harness.chaos.history import KINDS
from tests.harness.chaos.simulation import simulate

# `make hunt` tells thousands. A seed's story changes with the code, so the races that it finds become table tests.
SEEDS = range(20)
SET_SEEDS = range(12)


def told(subject, seed):
    result = simulate(subject, seed)
    story = f"For the story: python -m tests.harness.chaos.simulation {subject} {seed}"
    assert not result.violations, "\n".join([*map(str, result.violations), story])
    return result


@pytest.mark.parametrize("kind", KINDS)
def test_no_sequence_of_events_gives_a_wrong_verdict(kind):
    records = (record for seed in SEEDS for record in told(kind, seed).history.records.values())
    phases = Counter(record.status.get("phase") for record in records)

    # An operator that never decides, or stories in which nothing happens, would break no rule.
    assert phases["Succeeded"] > 2 * len(SEEDS) and phases["Superseded"] > 2 * len(SEEDS), phases
    assert phases["TargetLost"] and phases["Stalled"] + phases["Paused"], phases


def test_no_set_succeeds_unless_each_of_its_own_members_ran():
    results = [told("ReleaseSet", seed) for seed in SET_SEEDS]
    sets = [
        (each, one.set_meanings[each.namespace, each.name]) for one in results for each in one.history.sets.values()
    ]

    endings = {(meaning.form, each.status["phase"]) for each, meaning in sets}
    assert endings >= set(product(("selector", "members", "command"), ("Succeeded", "Superseded")))
    assert any(STEP_LABEL in record.labels for one in results for record in one.history.records.values())
    verdicts = {(status["phase"], status["reason"]) for each, _ in sets for _, status in each.changes}
    assert verdicts >= {("Stalled", "ObjectFailing"), ("Superseded", "RolledBackByCommand")}


@pytest.mark.parametrize("subject", ["Deployment", "ReleaseSet"])
def test_a_seed_always_tells_the_same_story(subject):
    assert simulate(subject, 1).story == simulate(subject, 1).story
