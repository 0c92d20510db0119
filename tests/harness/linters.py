"""The linters that only the tests use, from conda-forge."""

from release_observer.sandbox.programs import program

_VERSIONS = {"actionlint": "1.7.12", "shellcheck": "0.11.0"}


def linter(name):
    return program(name, _VERSIONS[name])
