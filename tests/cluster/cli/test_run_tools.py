"""`relobs run` around real deploy tools. test_run.py has kubectl and Helm."""

import pytest

from tests.harness.deploy_tools import deploy, script, verdicts
from tests.harness.other_tools import RECIPES

pytestmark = pytest.mark.usefixtures("operator")


@pytest.mark.parametrize("name", RECIPES)
def test_a_healthy_release_a_broken_one_and_the_rerun_of_each(ns, run, tmp_path, name):
    recipe, goes_around = RECIPES[name]
    for image, code, phase in (("blue", 0, "Succeeded"), ("crash", 16, "Progressing")):
        command, environment = recipe(ns, tmp_path, ns.manifest(image=image, replicas=1))
        for _ in ("release", "rerun"):
            done = run(command, "--fail-fast=0", code=code, env=environment)
            assert verdicts(done) == [("web", phase)]
            assert bool(done.json["unproven"]) == goes_around
            assert ("CrashLoop" in str(done.record["blockers"])) == bool(code)


@pytest.mark.parametrize("name", ["tofu kubernetes by config_path", "tofu helm by KUBE_CONFIG_PATH"])
def test_a_healthy_step_beside_a_broken_one_passes_neither_at_first_nor_in_a_rerun(ns, run, tmp_path, name):
    broken, environment = RECIPES[name][0](ns, tmp_path, ns.manifest(image="crash", replicas=1))
    side = deploy("kubectl", tmp_path / "side", [ns.manifest(name="side", replicas=1)])
    for _ in ("release", "rerun"):
        run(script(list(map(str, broken)), side), "--fail-fast=0", code=16, env=environment)
