import pytest

from tests.harness.commands import Commands


@pytest.fixture
def relobs(ns):
    return Commands(ns)


@pytest.fixture
def run(relobs, cluster):
    """`relobs run` around a command, with JSON output."""

    def run(command, *flags, code=0, output="json", user=relobs, env=None):
        words = ("--owner", "shop", "-o", output, *flags, "--", *command)
        return user("run", *words, code=code, env=cluster.env | (env or {}))

    return run
