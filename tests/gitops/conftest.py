"""Here the real GitOps controllers run beside the control plane, in the network of `make test-gitops`."""

from contextlib import closing

import pytest

from tests.harness.gitops.argo_cd import ArgoApplication, start_argo_cd
from tests.harness.gitops.flux import HelmRelease, Kustomization, start_flux
from tests.harness.gitops.git_server import GitServer
from tests.harness.gitops.programs import require_confinement
from tests.harness.gitops.progressive import Analysis, Rollouts, start_flagger, start_rollouts

_TOOLS = {
    "argocd": ("argo_cd", ArgoApplication),
    "kustomization": ("flux", Kustomization),
    "helmrelease": ("flux", HelmRelease),
}


@pytest.fixture(scope="session", autouse=True)
def confined():
    require_confinement()


@pytest.fixture(scope="session")
def git_server(cluster):
    with GitServer(cluster.directory / "git") as server:
        yield server


@pytest.fixture(scope="session")
def argo_cd(cluster):
    start_argo_cd(cluster)


@pytest.fixture(scope="session")
def flux(cluster):
    start_flux(cluster)


@pytest.fixture
def app(request, ns, git_server):
    """An application under the tool that the test's parameter names."""
    tool, application = _TOOLS[request.param]
    request.getfixturevalue(tool)
    ns.use_default_proof()
    with closing(application(ns, git_server)) as opened:
        yield opened


@pytest.fixture(scope="session")
def analysis():
    with Analysis() as server:
        yield server


@pytest.fixture(scope="session")
def rollouts_controller(cluster):
    return start_rollouts(cluster)


@pytest.fixture
def rollouts(ns, rollouts_controller, analysis):
    return Rollouts(ns, analysis)


@pytest.fixture(scope="session")
def flagger(cluster, analysis):
    return start_flagger(cluster, analysis)
