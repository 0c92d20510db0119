"""Upgraded connections through `relobs run`, to a real container."""

import shlex

import pytest

from tests.harness.commands import Commands
from tests.harness.deploy_tools import deploy, kubectl, script


@pytest.mark.parametrize("websockets", ["true", "false"], ids=["WebSocket", "SPDY"])
def test_a_deploy_script_can_exec_and_forward_a_port(operator, cluster, ns, tmp_path, capfd, websockets):
    ready = {"readinessProbe": {"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 1}}
    log = tmp_path / "forwarding"
    command = script(
        deploy("kubectl", tmp_path, [ns.manifest(replicas=1, container=ready)]),
        kubectl("rollout", "status", "deployment/web"),
        "head -c 3000000 /dev/zero | " + shlex.join(kubectl("exec", "-i", "deployment/web", "--", "wc", "-c")),
        f": >{log}; {shlex.join(kubectl('port-forward', 'deployment/web', ':8080'))} >{log} & trap 'kill $!' EXIT",
        f"until address=$(grep -om1 '127.0.0.1:[0-9]*' {log}); do sleep 0.1; done",
        'busybox wget -Y off -qO- "http://$address/"',
    )
    switches = dict.fromkeys(("KUBECTL_REMOTE_COMMAND_WEBSOCKETS", "KUBECTL_PORT_FORWARD_WEBSOCKETS"), websockets)
    Commands(ns)("run", "--", *command, env=cluster.env | switches)
    assert capfd.readouterr().out.splitlines()[-2:] == ["3000000", "blue"]
