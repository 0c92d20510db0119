"""The example's health check, run as Argo CD runs it: Lua 5.1, with no string or math library."""

import subprocess

import yaml

from tests.harness.cluster import ROOT
from tests.harness.monitoring import debian_program

_KEY = "resource.customizations.health.relobs.dev_{}"
_SANDBOX = """
local check = assert(loadstring(%s))
-- Methods of strings would reach the library too.
debug.setmetatable("", nil)
setfenv(check, {obj = %s, ipairs = ipairs, pairs = pairs, tostring = tostring, type = type, table = table})
local health = check()
io.write(health.status, "\\n", health.message)
"""


def _literal(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"[{_literal(key)}]={_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "{" + ",".join(map(_literal, value)) + "}"
    if isinstance(value, str):
        return '"' + "".join(f"\\{byte:03d}" for byte in value.encode()) + '"'
    return "nil" if value is None else str(value).lower()


def health(record, script=None):
    """The status and the message."""
    checks = yaml.safe_load((ROOT / "examples/argocd/argocd-cm.yaml").read_text())["data"]
    script = script or checks[_KEY.format(record.get("kind", "ReleaseObservation"))]
    program = _SANDBOX % (_literal(script), _literal(record))
    done = subprocess.run([debian_program("lua5.1"), "-"], input=program, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return tuple(done.stdout.split("\n", 1))
