"""Kinds of kubeconfig user, as the API server sees them. Rotation is in test_faults.py."""

import asyncio
import json

import yaml

from release_observer.kube.client import Client
from release_observer.kube.credentials import load_credentials


def who_am_i(cluster, tmp_path, headers=(), **user):
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    config["users"][0]["user"].update(user)
    (tmp_path / "config").write_text(json.dumps(config))

    async def ask():
        async with Client(load_credentials(str(tmp_path / "config")), headers=headers) as client:
            review = await client.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body={})
        return review["status"]["userInfo"]

    return asyncio.run(ask())


def test_a_kubeconfig_that_impersonates_never_acts_with_its_own_rights(cluster, tmp_path):
    user = {"as": "reader", "as-groups": ["one", "two"]}
    seen = who_am_i(cluster, tmp_path, **user)
    assert (seen["username"], seen["groups"]) == ("reader", ["one", "two", "system:authenticated"])
    seen = who_am_i(cluster, tmp_path, {"Impersonate-User": "pipeline"}, **user)
    assert (seen["username"], seen["groups"]) == ("pipeline", ["system:authenticated"])
