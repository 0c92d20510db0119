"""What `rollback` shows before it asks."""

from types import SimpleNamespace

import pytest

from release_observer.client.rollback.course import Restoration, Rollback
from release_observer.client.rollback.plan import RollbackPlan

ROLLING = {"paused": False, "strategy": "RollingUpdate", "partition": 0, "ordered": False}


@pytest.mark.parametrize(
    ("metadata", "workload", "caution"),
    [
        ({"labels": {"app.kubernetes.io/instance": "shop"}}, {}, None),
        ({"managedFields": [{"manager": "argocd-controller"}]}, {}, "Argo CD manages"),
        ({"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}, {}, "Flux manages"),
        ({"annotations": {"meta.helm.sh/release-name": "shop"}}, {}, "Helm release shop"),
        ({"ownerReferences": [{"kind": "Database", "name": "main", "controller": True}]}, {}, "Database/main controls"),
        ({}, {"paused": True}, "until it is resumed"),
        ({}, {"strategy": "OnDelete"}, "only when you delete it"),
        ({}, {"partition": 2}, "the partition is 2"),
    ],
)
def test_cautions(metadata, workload, caution):
    snapshot = SimpleNamespace(workload=SimpleNamespace(**ROLLING | workload))
    plan = RollbackPlan({"metadata": metadata}, snapshot, {})
    *particular, general = Rollback(None, [Restoration(None, 1, plan)]).cautions
    assert [caution in each for each in particular] == ([True] if caution else [])
    assert "external configuration" in general
