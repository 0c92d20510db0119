"""A Rollout's template must equal its ReplicaSet's once the real API server's defaults are taken out."""

from release_observer.workloads.defaults import without_defaults

VOLUMES = {
    "rbd": {"monitors": ["ceph"], "image": "disk"},
    "iscsi": {"targetPortal": "portal", "iqn": "iqn.2001-04.com.example:disk", "lun": 1},
    "azureDisk": {"diskName": "disk", "diskURI": "https://disks.example/disk.vhd"},
    "scaleIO": {"gateway": "gateway", "system": "system", "volumeName": "disk", "secretRef": {"name": "login"}},
    "hostPath": {"path": "/srv"},
    "ephemeral": {
        "volumeClaimTemplate": {
            "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        }
    },
}


def test_the_defaults_of_volumes_and_probes_are_known(ns):
    volumes = [{"name": kind.lower(), kind: source} for kind, source in VOLUMES.items()]
    probes = {"livenessProbe": {"grpc": {"port": 9000}}, "readinessProbe": {"httpGet": {"port": 8080}}}
    body = ns.manifest("ReplicaSet", replicas=0, container=probes, pod={"volumes": volumes})
    written, stored = body["spec"]["template"], ns.create(body)["spec"]["template"]
    assert written != stored
    assert without_defaults(written) == without_defaults(stored)
