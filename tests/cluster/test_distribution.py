"""The package works when it is installed as users install it, away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.harness.cluster import ROOT
from tests.harness.deploy_tools import deploy
from tests.harness.objects import service

SOURCES = ("pyproject.toml", "README.md", "LICENSE", ".gitignore", "operator")


def run(*command, cwd=None):
    done = subprocess.run([str(part) for part in command], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def built_wheel(directory):
    # By way of the source distribution, so that it is shown to be whole too.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", directory, ROOT)
    return next(directory.glob("*.whl"))


def git_url(directory):
    """A repository of the sources as they are now, committed or not."""
    for name in SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, directory / name)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for arguments in (("init",), ("add", "."), (*identity, "commit", "--no-verify", "-m", "Add the sources")):
        run("git", *arguments, cwd=directory)
    return f"git+{directory.as_uri()}"


def required_by(distribution, extras=frozenset(), found=None):
    """Every distribution that pip would install along with this one."""
    found = {} if found is None else found
    for requirement in map(Requirement, distribution.requires or ()):
        wanted = not requirement.marker or any(requirement.marker.evaluate({"extra": each}) for each in ("", *extras))
        if wanted and (name := canonicalize_name(requirement.name)) not in found:
            found[name] = metadata.distribution(name)
            required_by(found[name], requirement.extras, found)
    return found


def install(source, environment):
    """A new environment with the package and only what it requires, which is linked from this one to save time."""
    venv.create(environment, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": environment}))
    pip = (sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--no-compile")
    run(*pip, "--ignore-installed", "--target", packages, source)
    required = required_by(metadata.PathDistribution(next(packages.glob("release_observer-*.dist-info"))))
    for distribution in required.values():
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(distribution.locate_file(top))
    return (environment / "bin/python", packages / "bin/relobs"), required


def files_in(package):
    return {path.relative_to(package) for path in package.rglob("*.*") if path.suffix != ".pyc"}


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_an_installed_operator_and_command_give_verdicts_without_the_sandbox(
    cluster, ns, no_operator, tmp_path, source
):
    (tmp_path / "source").mkdir()
    relobs, required = install(source(tmp_path / "source"), tmp_path / "venv")
    assert "py-rattler" not in required
    location = run(relobs[0], "-c", "import release_observer; print(release_observer.__file__)", cwd=tmp_path)
    assert Path(location.strip()).is_relative_to(tmp_path / "venv")
    assert files_in(Path(location.strip()).parent) == files_in(ROOT / "operator/release_observer")

    with cluster.new_operator(relobs=relobs):
        ns.deployment(wait=True)
        ns.release("green", "web", "green-nopull")
        ns.wait_phase("green", "Progressing")
        ns.release("amber", "web", "amber")
        ns.wait_phase("amber", "Succeeded")
        ns.wait_phase("green", "Superseded")
        command = deploy("helm4", tmp_path, [ns.manifest(name="api"), service("api")])
        assert "Succeeded Deployment/api" in cluster.run(*relobs, "run", "-n", ns.name, "--", *command).stdout

    for command in ("sandbox", "demo"):
        refused = cluster.run(*relobs, command, check=False)
        assert refused.returncode == 1
        assert refused.stderr.count("\n") == 1
        assert refused.stderr.startswith("error: the sandbox needs the `sandbox` extra")
