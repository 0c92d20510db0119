"""The workflows and the Dockerfile, as far as they can be checked without GitHub or a container engine."""

import re
import subprocess

from tests.harness.cluster import ROOT
from tests.harness.linters import linter
from tests.harness.operator_image import dockerfile_config, locked_packages

WORKFLOWS = sorted((ROOT / ".github/workflows").glob("*.yml"))


def test_the_workflows_pass_actionlint():
    assert WORKFLOWS
    done = subprocess.run([linter("actionlint"), *WORKFLOWS], cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_workflows_pin_their_actions_and_call_targets_that_exist():
    text = "".join(path.read_text() for path in WORKFLOWS)
    actions = re.findall(r"uses: ([^.]\S+)", text)
    targets = {target for call in re.findall(r"\bmake ([a-z -]+)$", text, re.MULTILINE) for target in call.split()}
    assert actions
    assert [action for action in actions if not re.search(r"@[0-9a-f]{40}$", action)] == []
    assert {"test", "test-kind"} <= targets <= set(re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.M))


def test_the_dockerfile_copies_only_what_its_context_holds():
    context = [line.strip("!/") for line in (ROOT / ".dockerignore").read_text().split() if line.startswith("!")]
    copies = re.findall(r"^COPY (?!--from)(.*) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    assert copies
    for source in " ".join(copies).split():
        assert (ROOT / source).exists(), source
        assert source.partition("/")[0] in context, source


def test_the_image_has_a_numeric_user_and_nothing_of_the_sandbox():
    assert int(dockerfile_config()["User"].partition(":")[0]) > 0
    assert "kopf" in locked_packages()
    assert not {"py-rattler", "hatchling"} & set(locked_packages())
