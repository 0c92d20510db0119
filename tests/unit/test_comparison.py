"""How the comparison reads each tool's ending."""

import pytest

from benchmarks.compare.trial import claim_of


@pytest.mark.parametrize(
    ("tool", "exit_code", "output", "claim"),
    [
        ("status", 0, 'deployment "web" successfully rolled out', True),
        ("status", 1, 'error: deployment "web" exceeded its progress deadline', False),
        ("status", 1, "error: timed out waiting for the condition", None),
        ("helm", 1, "not ready. status: Failed, message: Progress deadline exceeded\ncontext deadline exceeded", False),
        ("helm", 1, "not ready. status: InProgress, message: Updated: 1/2\ncontext deadline exceeded", None),
        ("relobs", 0, "", True),
        ("relobs", 4, "", False),
        ("local", 14, "", False),
        ("status", 1, "Error: UPGRADE FAILED\nthe deploy command failed", False),
        ("relobs", 7, "", None),
        ("relobs", 7, "restart it: kubectl rollout restart deployment/web", False),
        ("relobs", 15, "", False),
        ("relobs", 8, "", None),
    ],
)
def test_an_ending_is_read_as_a_claim(tool, exit_code, output, claim):
    assert claim_of(tool, exit_code, output) is claim


@pytest.mark.parametrize("tool", ["status", "helm", "relobs"])
def test_a_tool_that_broke_is_not_graded(tool):
    with pytest.raises(RuntimeError, match="connection refused"):
        claim_of(tool, 1, "connection refused")
