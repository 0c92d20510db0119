"""The GitOps tools' programs and CRDs, which no package ships: the user supplies them."""

import os
import shutil
from pathlib import Path

import pytest

from tests.harness.confine import is_confined
from tests.harness.waiting import eventually

CRDS_VARIABLE = "GITOPS_CRDS"


def require_confinement():
    if not is_confined():
        pytest.exit("these controllers listen on every address; run them with `make test-gitops`", 2)


def install(cluster, tool, programs):
    """Applies the tool's CRDs, or skips its tests with a list of what is missing."""
    folder = Path(os.environ.get(CRDS_VARIABLE) or "CRDS", tool)
    missing = [f"{name} on PATH" for name in programs if not shutil.which(name)]
    if not any(folder.glob("*.yaml")):
        missing.append(f"its CRDs in {folder}/")
    if missing:
        pytest.skip(f"{tool} lacks {', '.join(missing)}")
    cluster.kubectl("apply", "--server-side", "-f", folder)
    eventually(lambda: cluster.kubectl("wait", "--for=condition=Established", "-f", folder), f"{tool}'s CRDs")


def start(cluster, name, *command, env=None):
    home = cluster.directory / f"{name}-home"
    home.mkdir(exist_ok=True)
    process = cluster.group.add(
        name, command, {"KUBECONFIG": str(cluster.kubeconfig), "HOME": str(home), **(env or {})}
    )
    process.start()
    return process
