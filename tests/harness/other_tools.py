"""Deploy tools beyond kubectl and Helm. Each recipe writes its files, and returns (command, environment)."""

import base64
import json
import shlex
import sys
from pathlib import Path

import yaml

from release_observer.sandbox.programs import program
from tests.harness.deploy_tools import HELM_VERSIONS, deploy, kubectl

_PROVIDERS = {"kubernetes": "3.1.0", "helm": "3.1.2"}
# No registry here has the diff plugin that `helmfile apply` needs. Like it, this compares with Helm's stored manifest.
_DIFF_PLUGIN = """#!/bin/sh
[ "$1" = version ] && echo 3.13.0 && exit
stored=$("$HELM_BIN" get manifest shop 2>/dev/null | grep image:)
[ "$stored" = "$("$HELM_BIN" template shop {chart} | grep image:)" ] || exit 2
"""


def _helm3():
    return str(program("helm", HELM_VERSIONS["helm3"]))


def _chart(directory, body):
    deploy("helm3", directory, [body])
    return str(directory / "chart")


def kustomize(ns, directory, body):
    (directory / "web.yaml").write_text(yaml.safe_dump(body))
    (directory / "kustomization.yaml").write_text("{resources: [web.yaml]}")
    return ["sh", "-c", f"{program('kustomize')} build {directory} | {shlex.join(kubectl('apply', '-f', '-'))}"], {}


def helmfile(verb):
    def recipe(ns, directory, body):
        chart, plugin = _chart(directory, body), directory / "plugins" / "diff"
        release = {"name": "shop", "namespace": ns.name, "chart": chart}
        (directory / "helmfile.yaml").write_text(yaml.safe_dump({"releases": [release]}))
        plugin.mkdir(parents=True, exist_ok=True)
        (plugin / "plugin.yaml").write_text(
            yaml.safe_dump({"name": "diff", "version": "3.13.0", "command": f"{plugin}/diff"})
        )
        (plugin / "diff").write_text(_DIFF_PLUGIN.format(chart=chart))
        (plugin / "diff").chmod(0o755)
        command = [program("helmfile", "1.5.2"), "-b", _helm3(), "-f", directory / "helmfile.yaml", verb, "--skip-deps"]
        homes = {"HELM_PLUGINS": plugin.parent, "HELMFILE_CACHE_HOME": directory, "HELMFILE_UPGRADE_NOTICE_DISABLED": 1}
        return command, {name: str(value) for name, value in homes.items()}

    return recipe


def opentofu(provider, login):
    def recipe(ns, directory, body):
        tofu, config = (
            program("opentofu", "1.11.5").with_name("tofu"),
            yaml.safe_load(ns.cluster.kubeconfig.read_text()),
        )
        entry = config["clusters"][0]["cluster"]
        data = entry.get("certificate-authority-data")
        settings = {
            "config_path": {"config_path": str(ns.cluster.kubeconfig)},
            "KUBE_CONFIG_PATH": {},
            "token": {
                "host": entry["server"],
                "token": config["users"][0]["user"]["token"],
                "cluster_ca_certificate": base64.b64decode(data).decode()
                if data
                else Path(entry["certificate-authority"]).read_text(),
            },
        }[login]
        if provider == "helm":
            (container,) = body["spec"]["template"]["spec"]["containers"]
            # The provider notices a change of values, and not one of a local chart's files.
            values = [json.dumps({"image": container["image"]})]
            release = {"name": "shop", "namespace": ns.name, "chart": _chart(directory, body), "values": values}
            resource, settings = {"helm_release": {"shop": release | {"wait": False}}}, {"kubernetes": settings}
        else:
            resource = {"kubernetes_deployment_v1": {"web": _as_blocks(body)}}
        source = {provider: {"source": f"registry.terraform.io/hashicorp/{provider}"}}
        module = {"terraform": {"required_providers": source}, "provider": {provider: settings}, "resource": resource}
        (directory / "main.tf.json").write_text(json.dumps(module))
        if not (directory / ".terraform").exists():
            plugins = program(f"terraform-provider-{provider}", _PROVIDERS[provider]).parents[1] / "plugins"
            ns.cluster.run(tofu, f"-chdir={directory}", "init", f"-plugin-dir={plugins}")
        environment = {login: str(ns.cluster.kubeconfig)} if login == "KUBE_CONFIG_PATH" else {}
        return [tofu, f"-chdir={directory}", "apply", "-auto-approve", "-no-color"], environment

    return recipe


def _as_blocks(body):
    metadata, labels = body["metadata"], body["spec"]["selector"]["matchLabels"]
    pod = {"container": body["spec"]["template"]["spec"]["containers"]}
    spec = {
        "replicas": 1,
        "selector": {"match_labels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    return {"metadata": metadata, "spec": spec, "wait_for_rollout": False}


def ansible(module, **arguments):
    def recipe(ns, directory, body):
        task = {"definition": body}
        if module == "helm":
            values = {"image": body["spec"]["template"]["spec"]["containers"][0]["image"]}
            task = {"name": "shop", "namespace": ns.name, "chart_ref": _chart(directory, body), "values": values}
            task["binary_path"] = _helm3()
        task |= {name: str(ns.cluster.kubeconfig) for name in arguments}
        play = {"hosts": "localhost", "gather_facts": False, "tasks": [{f"kubernetes.core.{module}": task}]}
        (directory / "play.yaml").write_text(yaml.safe_dump([play]))
        playbook = program("ansible", "13.4.0").with_name("ansible-playbook")
        command = [playbook, directory / "play.yaml", "-e", f"ansible_python_interpreter={sys.executable}"]
        return command, {"ANSIBLE_HOME": str(directory), "LC_ALL": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": None}

    return recipe


def python_client(ns, directory, body):
    (directory / "deploy.py").write_text(f"""
from kubernetes import client, config
config.load_kube_config()
apps = client.AppsV1Api()
try:
    apps.patch_namespaced_deployment("web", {ns.name!r}, {body!r})
except client.ApiException:
    apps.create_namespaced_deployment({ns.name!r}, {body!r})
""")
    return [sys.executable, directory / "deploy.py"], {}


# For each recipe, whether the tool goes around the proxy.
RECIPES = {
    "kustomize": (kustomize, False),
    "helmfile sync": (helmfile("sync"), False),
    "helmfile apply": (helmfile("apply"), False),
    **{
        f"tofu {provider} by {login}": (opentofu(provider, login), login != "KUBE_CONFIG_PATH")
        for provider in _PROVIDERS
        for login in ("config_path", "KUBE_CONFIG_PATH", "token")
    },
    "ansible k8s": (ansible("k8s"), False),
    "ansible k8s by kubeconfig": (ansible("k8s", kubeconfig=True), True),
    "ansible helm": (ansible("helm"), False),
    "python": (python_client, False),
}
