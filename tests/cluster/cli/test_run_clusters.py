"""`relobs run` with a kubeconfig of several contexts, over two real control planes."""

import json
import socket

import yaml

from tests.harness.cluster import simulated_cluster
from tests.harness.commands import invoke
from tests.harness.deploy_tools import deploy, kubectl, script


def kubeconfig_of(path, closed_port, **places):
    """A context for each namespace, the first being current, and two that do not work."""
    config = {"apiVersion": "v1", "kind": "Config", "current-context": next(iter(places))}
    clusters, users, contexts = {}, {}, {}
    for name, ns in places.items():
        own = yaml.safe_load(ns.cluster.kubeconfig.read_text())
        clusters[name], users[name] = own["clusters"][0]["cluster"], own["users"][0]["user"]
        contexts[name] = {"cluster": name, "user": name, "namespace": ns.name}
    plugin = {"command": "sh", "args": ["-c", f"touch {path}.asked; exit 1"], "interactiveMode": "Never"}
    users["broken"] = {"exec": {"apiVersion": "client.authentication.k8s.io/v1", **plugin}}
    clusters["unreachable"] = {"server": f"https://127.0.0.1:{closed_port}"}
    contexts["broken"] = contexts["prod"] | {"user": "broken"}
    contexts["unreachable"] = contexts["prod"] | {"cluster": "unreachable"}
    for section, entries in (("cluster", clusters), ("user", users), ("context", contexts)):
        config[f"{section}s"] = [{"name": name, section: entry} for name, entry in entries.items()]
    path.write_text(json.dumps(config))
    return path


def test_one_script_releases_to_two_clusters(operator, cluster, ns, tmp_path):
    def run(command, *flags, code=0):
        return invoke("run", "--kubeconfig", config, "--stall=2s", *flags, "--", *command, code=code, env=cluster.env)

    def apply(name, image, *flags):
        body = ns.manifest("Deployment", name, image, 1, metadata={"namespace": None})
        return deploy("kubectl", tmp_path / name / image, [body], *flags)

    with (
        simulated_cluster(nodes=1) as second,
        second.new_operator(),
        second.namespace() as prod,
        socket.socket() as held,
    ):
        held.bind(("127.0.0.1", 0))
        config = kubeconfig_of(tmp_path / "config", held.getsockname()[1], staging=ns, prod=prod)
        before = config.read_text()

        run(script(kubectl("config", "use-context", "prod"), apply("switched", "blue")))
        assert (ns.find("Deployment", "switched"), bool(prod.find("Deployment", "switched"))) == (None, True)
        assert config.read_text() == before

        both = script(apply("web", "blue", "--context=staging"), apply("web", "blue", "--context=prod"))
        sets = run(both, "--name=both", "-o=json").json["sets"]
        assert [(each["context"], each["name"], each["phase"]) for each in sets] == [
            ("staging", "both", "Succeeded"),
            ("prod", "both", "Succeeded"),
        ]

        half = script(apply("web", "green"), apply("web", "nopull", "--context=prod"))
        ending = run(half, "--name=half", code=3).out.splitlines()[-8:]
        assert any(line.startswith(f"Stalled Deployment/web in {prod.name} on prod:") for line in ending)
        assert f"explain releaseset/half -n {prod.name} --context prod" in ending[-1]
        assert not (tmp_path / "config.asked").exists()

        assert "takes one" in run(["true"], "--context=staging", "--context=prod", code=2).err
        for faulty, cause in (("broken", "login plugin"), ("unreachable", "no answer from the API server")):
            run(apply("web", "green", "--context=staging"), f"--context={faulty}")
            hidden = " ".join(apply("web", "green", f"--context={faulty}")) + " || true"
            assert cause in run(script(apply("web", "green"), hidden), code=10).out
