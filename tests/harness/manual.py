"""Follows a page of the manual as a reader would, with the commands taken from its Markdown.

Every command of an `sh` block must exit 0. A `console` block must print what it shows on standard output.
"""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import yaml

from release_observer.sandbox.programs import program
from tests.harness.cluster import ROOT

# The commands that are left out, and why.
CANNOT_RUN = {
    r"pip install ": "it needs a package index; test_distribution.py installs a wheel",
    r"make ": "it would run these tests again, or a second sandbox; test_sandbox.py plays the demo and the sandbox",
    r"docker build ": "there is no Docker; tests/e2e assembles the image itself",
    r"git push$": "no Argo CD or Flux follows a repository here; tests/gitops has them",
    r"\./promote\.sh ": "it is the reader's own; test_wait_for_commit.py runs the recipe with one",
    r"helm upgrade .*serviceMonitor": "there is no Prometheus Operator; test_chart.py renders its objects",
    r"relobs run .*-- (pulumi|tk|kapp) ": "neither Debian, conda-forge nor PyPI ships the tool",
}
_BLOCK = re.compile(r"^ *```(sh|console)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
_PRELUDE = """
set -e -o pipefail
trap 'echo "exit $?: $BASH_COMMAND" >&2' ERR
until_served() {
  "$@" >url & server=$!
  until grep -qs http url; do kill -0 $server; sleep 0.1; done
  kill $server; wait $server
}
"""


def can_run(command):
    return not any(re.match(pattern, command) for pattern in CANNOT_RUN)


def blocks(page):
    """Each block's commands, and the lines that it shows them to print, or None."""
    for language, text in _BLOCK.findall((ROOT / page).read_text()):
        lines = text.replace("\\\n", "").splitlines()
        if language == "sh":
            yield [line.strip() for line in lines], None
        else:
            yield [line[2:] for line in lines if line[:2] == "$ "], [line for line in lines if line[:2] != "$ "]


class Reader:
    """A shell in `home`, whose contexts `staging` and `production` both lead to `ns`."""

    def __init__(self, ns, home):
        self.ns, self.home = ns, home
        config = yaml.safe_load(ns.cluster.kubeconfig.read_text())
        context = config["contexts"][0]["context"] | {"namespace": ns.name}
        config["contexts"] = [{"name": name, "context": context} for name in ("staging", "production")]
        kubeconfig = home / ".kube/config"
        kubeconfig.parent.mkdir()
        kubeconfig.write_text(json.dumps(config | {"current-context": "production"}))
        kubeconfig.chmod(0o600)
        for folder in ("charts", "examples"):
            (home / folder).symlink_to(ROOT / folder)
        self.path = [Path(sys.executable).parent, *(program(name).parent for name in ("kubectl", "helm", "kustomize"))]
        self.env = {"HOME": str(home), "KUBECONFIG": str(kubeconfig)}

    def write(self, name, bodies):
        (self.home / name).write_text(yaml.safe_dump_all(bodies))

    def follow(self, page):
        script, samples = [], {}
        for commands, shown in blocks(page):
            commands = [re.sub(r"^(?=relobs board)", "until_served ", each) for each in commands if can_run(each)]
            if shown is not None:
                samples[name := f"sample-{len(samples)}"] = shown
                commands = ["{", *commands, f"}} >{name} || true"]
            script += commands
        self.type(*script)
        for name, shown in samples.items():
            assert (self.home / name).read_text().replace(self.ns.name, "shop").splitlines() == shown

    def type(self, *commands):
        script = "\n".join(commands)
        # On the shared cluster, every namespace of the page is the test's own.
        if self.ns.name != "shop":
            script = re.sub(r" -n [a-z-]+", f" -n {self.ns.name}", script)
        path = os.pathsep.join([*map(str, self.path), os.environ["PATH"]])
        script = f"{_PRELUDE}\ncd {shlex.quote(str(self.home))}\n{script}"
        return self.ns.cluster.run("bash", "-c", script, env=self.env | {"PATH": path})
