"""The fixtures `cluster`, `operator` and `ns`. A test that asks for none of them starts nothing."""

import os

import pytest

pytest.register_assert_rewrite("tests.harness", "tests.invariants")

from tests.harness.cluster import Cluster, simulated_cluster  # noqa: E402

_LOG_OFFSETS = pytest.StashKey[dict]()
_LOG_TAIL_BYTES = 20_000


def pytest_configure():
    # These change the commands' output. pytest loads readline, which sets the first two for xdist's workers.
    for name in (
        "COLUMNS",
        "LINES",
        "FORCE_COLOR",
        "NO_COLOR",
        "GITHUB_ACTIONS",
        "GITHUB_STEP_SUMMARY",
        "GITHUB_OUTPUT",
    ):
        os.environ.pop(name, None)


def pytest_addoption(parser):
    parser.addoption("--node", choices=("confined", "kind"), default="confined", help="what runs the Pods of tests/e2e")


@pytest.fixture(scope="session")
def cluster():
    """A real control plane with the CRD and three simulated nodes. A test that stops any part must restore it."""
    with simulated_cluster() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def session_operator(cluster):
    operator = cluster.new_operator()
    yield operator
    operator.kill()


@pytest.fixture
def operator(session_operator):
    """The worker's operator, running and ready. It is started again here if an earlier test left it stopped."""
    session_operator.start()
    return session_operator


@pytest.fixture
def no_operator(session_operator):
    """For a test that writes status itself or starts its own operator: the worker's one is not running."""
    session_operator.kill()


@pytest.fixture
def ns(cluster):
    with cluster.namespace() as namespace:
        yield namespace


def _operator_logs(item):
    values = getattr(item, "funcargs", None) or {}
    operators = [operator for value in values.values() if isinstance(value, Cluster) for operator in value.operators]
    return {path for operator in operators if (path := operator.process.log_path).exists()}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Show what the operators logged during a test that failed."""
    report = yield
    offsets = item.stash.setdefault(_LOG_OFFSETS, {})
    for path in _operator_logs(item):
        if report.failed:
            if text := path.read_bytes()[offsets.get(path, 0) :][-_LOG_TAIL_BYTES:]:
                report.sections.append((path.name, text.decode(errors="replace")))
        elif call.when == "setup":
            offsets[path] = path.stat().st_size
    return report
