"""Programs from conda-forge, fetched once and cached for the user."""

import asyncio
import fcntl
import importlib
import os
import platform
import re
import shutil
import sys
from pathlib import Path
from types import ModuleType

from release_observer.errors import ExplainedError

DEFAULT_KUBERNETES_VERSION = "1.34.3"

_CHANNEL = "conda-forge"
_KUBERNETES_PACKAGES = {
    "kubectl": "kubernetes-client",
    **dict.fromkeys(("kube-apiserver", "kube-controller-manager", "kube-scheduler"), "kubernetes-server"),
    **dict.fromkeys(("kubelet", "kube-proxy"), "kubernetes-node"),
}
_OTHER_PACKAGES = {
    "etcd": ("etcd", "3.4.16"),
    "helm": ("kubernetes-helm", "4.2.0"),
    "kustomize": ("kustomize", "5.8.1"),
}


class SandboxError(ExplainedError):
    """The sandbox could not be set up, or one of its programs ended."""


def sandbox_dependency(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SandboxError(
            f"the sandbox needs the `sandbox` extra ({module} is missing); "
            "run `pip install '.[sandbox]'` in a checkout of release-observer"
        ) from error


def require_supported_platform() -> None:
    """Stops before any download where the sandbox cannot run."""
    if (system := f"{platform.system()} {platform.machine()}") != "Linux x86_64":
        raise SandboxError(
            f"the sandbox runs only on Linux x86_64, because conda-forge has no etcd for {system}; "
            "run it in an x86_64 virtual machine, or try release-observer on a cluster of your own, such as kind's"
        )


def kubernetes_version() -> str:
    return os.environ.get("RELOBS_KUBERNETES_VERSION") or DEFAULT_KUBERNETES_VERSION


def cache_directory() -> Path:
    chosen = os.environ.get("RELOBS_CACHE_DIR")
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "release-observer"
    return Path(chosen or default).absolute()


def program(name: str, version: str | None = None) -> Path:
    """The path of a program, fetched first if the cache lacks it. One that is not pinned here needs a `version`."""
    if name in _KUBERNETES_PACKAGES:
        package, default = _KUBERNETES_PACKAGES[name], kubernetes_version()
    else:
        package, default = _OTHER_PACKAGES.get(name, (name, ""))
    version = (version or default).removeprefix("v")
    if not re.fullmatch(r"\d+\.\d+\.\d+", version):
        raise SandboxError(f"{version!r} is not a version of {name}; give all three numbers, such as 1.2.3")
    prefix = cache_directory() / f"{package}-{version}"
    try:
        _ensure_installed(package, version, prefix)
    except OSError as error:
        raise SandboxError(f"cannot write to {prefix}: {error.strerror}; set RELOBS_CACHE_DIR") from error
    return prefix / "bin" / name


def _ensure_installed(package: str, version: str, prefix: Path) -> None:
    complete = prefix / ".complete"
    if complete.exists():
        return
    rattler = sandbox_dependency("rattler")
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_name(f"{prefix.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if complete.exists():
            return
        shutil.rmtree(prefix, ignore_errors=True)
        print(f"Fetching {package} {version} from {_CHANNEL} into {prefix.parent}", file=sys.stderr, flush=True)
        try:
            asyncio.run(_install(rattler, f"{package}=={version}", prefix))
        except Exception as error:  # Rattler's errors share no base class.
            cause = " ".join(str(error).split())[:300]
            raise SandboxError(f"cannot fetch {package} {version} from {_CHANNEL}: {cause}") from error
        complete.touch()


async def _install(rattler: ModuleType, spec: str, prefix: Path) -> None:
    downloads = prefix.parent / "downloads"
    records = await rattler.solve(
        [_CHANNEL],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty())
