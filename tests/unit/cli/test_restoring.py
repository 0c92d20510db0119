"""What `rollback` shows before it asks."""

from types import SimpleNamespace

import pytest

from release_observer.client.rollback.course import Restoration, Rollback
from release_observer.client.rollback.plan import RollbackPlan

ROLLING = {"paused": False, "strategy": "RollingUpdate", "partition": 0, "ordered": False}


def template(**variables):
    return {"spec": {"containers": [{"env": [{"name": name, "value": value} for name, value in variables.items()]}]}}


def test_the_difference_shows_that_a_password_changes_but_not_the_password():
    live = {"spec": {"template": template(DB_PASSWORD="hunter2", LEVEL="debug")}}
    plan = RollbackPlan(live, None, template(DB_PASSWORD="hunter1", LEVEL="info"))
    changes = [" ".join(line.split()) for line in plan.difference[3:] if line[0] in "+-"]
    assert changes == ["- value: (hidden)", "+ value: (hidden, and different)", "- value: debug", "+ value: info"]
    assert plan.template == template(DB_PASSWORD="hunter1", LEVEL="info")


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
