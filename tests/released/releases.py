"""The frozen releases: one folder for each, written by capture.py and never edited. See docs/development.md."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Release:
    folder: Path

    def read(self, name):
        return json.loads((self.folder / f"{name}.json").read_text())

    def write(self, name, content):
        (self.folder / f"{name}.json").write_text(json.dumps(content, indent=1, sort_keys=True) + "\n")

    @property
    def crds(self):
        return read_crds(self.folder)

    @property
    def objects(self):
        """What the API server stored, one object on each line."""
        return [json.loads(line) for line in (self.folder / "objects.jsonl").read_text().splitlines()]


def read_crds(root):
    crds = (yaml.load(path.read_text(), yaml.CSafeLoader) for path in sorted(root.glob("crds/*.yaml")))
    return {crd["spec"]["names"]["kind"]: crd for crd in crds}


RELEASES = [Release(path.parent) for path in sorted(HERE.glob("*/objects.jsonl"))]
every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.folder.name)
