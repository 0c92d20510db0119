"""A Deployment under the real Flagger, whose analysis decides what becomes of a release."""

import pytest

from tests.harness.gitops.progressive import BAD, GOOD, canary, wait_canary


@pytest.mark.parametrize(("result", "outcome"), [(BAD, "Failed"), (GOOD, "Succeeded")])
def test_a_release_that_flagger_judges_gets_no_false_success(operator, ns, flagger, analysis, result, outcome):
    ns.deployment("web", "blue", wait=True)
    canary(ns, analysis)
    analysis.result = result
    ns.release("green", "web", "green")
    wait_canary(ns, "Progressing")
    wait_canary(ns, outcome)
    status = ns.wait_phase("green", "Inconclusive")["status"]
    assert "Flagger" in status["message"]
    assert {entry["phase"] for entry in status["timeline"]} <= {"Inconclusive", "Progressing"}
