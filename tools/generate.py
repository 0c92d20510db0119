"""Write the generated files or, with --check, fail if any is changed, missing or stray.

The models give the CRDs, monitoring/ gives the chart's alerts and dashboard, and the chart gives deploy/.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml

from release_observer import __version__
from release_observer.api.crd import custom_resource_definition, release_set_definition
from release_observer.errors import ExplainedError
from release_observer.sandbox.programs import program

ROOT = Path(__file__).resolve().parent.parent
CHART = Path("charts/release-observer")
NAME = "release-observer"
# Everything in these is generated, so any other file there is stray.
GENERATED_DIRECTORIES = (Path("crds"), Path("deploy"), CHART / "files")

Files = dict[Path, str]
Manifest = dict[str, Any]

_NAMESPACE: Manifest = {
    "apiVersion": "v1",
    "kind": "Namespace",
    "metadata": {"name": NAME, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}},
}
_TEMPLATES_WITH_OWN_FILE = ("crd.yaml", "user-roles.yaml")


def generate(root: Path) -> Files:
    """The content of every generated file, by its path under `root`. Nothing there is written."""
    files: Files = {}
    for name, definition in (("crd.yaml", custom_resource_definition()), ("crd-sets.yaml", release_set_definition())):
        # The round trip through JSON turns enums into strings, and shared objects into copies.
        text = _yaml("operator/release_observer/api/", json.loads(json.dumps(definition)))
        files |= {Path("crds", f"{definition['spec']['names']['plural']}.yaml"): text, CHART / "files" / name: text}
    for name in ("rules.yaml", "dashboard.json"):
        files[CHART / "files" / name] = (root / "monitoring" / name).read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(root / CHART, scratch / CHART, ignore=shutil.ignore_patterns("files"))
        _write(Path(scratch), files)
        return files | _deploy(scratch / CHART)


def drift(root: Path, files: Files) -> dict[Path, str]:
    """Each file that is not as generated, with `changed`, `missing` or `stray`."""
    present = {
        path.relative_to(root)
        for directory in GENERATED_DIRECTORIES
        for path in (root / directory).rglob("*")
        if not path.is_dir()
    }
    problems = dict.fromkeys(present - files.keys(), "stray") | dict.fromkeys(files.keys() - present, "missing")
    problems |= {
        path: "changed" for path in present & files.keys() if (root / path).read_bytes() != files[path].encode()
    }
    return dict(sorted(problems.items()))


def _deploy(chart: Path) -> Files:
    metadata = yaml.safe_load((chart / "Chart.yaml").read_text(encoding="utf-8"))
    if {metadata["version"], metadata["appVersion"]} != {__version__}:
        raise ExplainedError(f"set version and appVersion in {CHART}/Chart.yaml to the package's {__version__}")

    # The namespace and the CRD have their own files, so that the operator can be deleted without them.
    manifests: dict[str, list[Manifest]] = {"namespace.yaml": [_NAMESPACE]}
    for document in _render(chart).split("---\n# Source: ")[1:]:
        template, _, text = document.partition("\n")
        manifest = yaml.safe_load(text)
        _drop_helm_marks(manifest)
        name = Path(template).name
        manifests.setdefault(name if name in _TEMPLATES_WITH_OWN_FILE else "operator.yaml", []).append(manifest)

    kustomization = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": sorted(manifests),
    }
    # Kustomize accepts this name too, and without an extension `kubectl apply -f deploy/` passes over it.
    manifests["Kustomization"] = [kustomization]
    return {Path("deploy", name): _yaml(f"{CHART}/", *content) for name, content in manifests.items()}


def _render(chart: Path) -> str:
    command = [program("helm"), "template", NAME, str(chart), "--namespace", NAME]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise ExplainedError(f"helm cannot render {CHART}: {result.stderr.strip()}")
    return result.stdout


def _drop_helm_marks(manifest: Manifest) -> None:
    for metadata in (manifest["metadata"], manifest.get("spec", {}).get("template", {}).get("metadata", {})):
        for label in ("helm.sh/chart", "app.kubernetes.io/managed-by"):
            metadata.get("labels", {}).pop(label, None)
        metadata.get("annotations", {}).pop("helm.sh/resource-policy", None)


def _yaml(source: str, *manifests: Manifest) -> str:
    header = f"# Generated from {source} by `make generate`. Do not edit.\n"
    return header + yaml.safe_dump_all(manifests, sort_keys=False, width=120)


def _write(root: Path, files: Files) -> None:
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content.encode())


def main(arguments: list[str] | None = None, root: Path = ROOT) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.generate", description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if anything would change")
    check = parser.parse_args(arguments).check
    try:
        files = generate(root)
    except ExplainedError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    problems = drift(root, files)
    if check:
        for path, problem in problems.items():
            remedy = "move it elsewhere" if problem == "stray" else "run `make generate`"
            print(f"{path}: {problem}; {remedy}", file=sys.stderr)
        return 1 if problems else 0
    for path, problem in problems.items():
        if problem == "stray":
            # It may be somebody's own work, so it is theirs to delete.
            print(f"{path}: stray; move it elsewhere", file=sys.stderr)
        else:
            _write(root, {path: files[path]})
            print(f"wrote {path}")
    return 1 if "stray" in problems.values() else 0


if __name__ == "__main__":
    sys.exit(main())
