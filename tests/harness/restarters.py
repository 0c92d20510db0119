"""A stand-in for Reloader and Wave, written from what their READMEs say that they do."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager

from release_observer.kube.client import ApiError

RELOADER = {"reloader.stakater.com/auto": "true"}
WAVE = {"wave.pusher.com/update-on-config-change": "true"}
_WAVE_HASH = "wave.pusher.com/config-hash"


@contextmanager
def restarters(ns, *, lag=0.3):
    """Every `lag` seconds, it stamps the namespace's Deployments that ask for it. They must use envFrom."""
    over, failures, seen = threading.Event(), [], _data(ns)

    def work():
        nonlocal seen
        try:
            while not over.wait(lag):
                data = _data(ns)
                for deployment in ns.items("Deployment"):
                    _stamp(ns, deployment, seen, data)
                seen = data
        except ApiError as error:
            failures.append(error)

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
    assert not failures


def _data(ns):
    found = (body for kind in ("ConfigMap", "Secret") for body in ns.items(kind))
    return {(body["kind"], body["metadata"]["name"]): body.get("data") for body in found}


def _stamp(ns, deployment, before, now):
    asked, template = (deployment["metadata"].get("annotations") or {}).items(), deployment["spec"]["template"]
    container = template["spec"]["containers"][0]
    kinds = {"configMapRef": "ConfigMap", "secretRef": "Secret"}
    used = [
        (kinds[field], entry[field]["name"]) for entry in container.get("envFrom", ()) for field in kinds.keys() & entry
    ]
    if WAVE.items() <= asked:
        digest = hashlib.sha256(json.dumps([now.get(source) for source in used]).encode()).hexdigest()
        if template["metadata"].get("annotations", {}).get(_WAVE_HASH) != digest:
            ns.annotate_template(deployment, {_WAVE_HASH: digest})
    # Reloader answers each update of an object with a write of its own, and ignores creations and deletions.
    for kind, name in used if RELOADER.items() <= asked else ():
        if (kind, name) in before.keys() & now.keys() and before[kind, name] != now[kind, name]:
            variable = re.sub(r"\W", "_", f"STAKATER_{name}_{kind}".upper())
            env = [{"name": variable, "value": hashlib.sha1(json.dumps(now[kind, name]).encode()).hexdigest()}]
            ns.patch(
                deployment, {"spec": {"template": {"spec": {"containers": [{"name": container["name"], "env": env}]}}}}
            )
