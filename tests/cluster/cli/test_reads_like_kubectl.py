"""The reader, against the real kubectl."""

import json

import pytest

from release_observer.client.apply.manifests.limits import InputError
from release_observer.client.apply.manifests.reading import read_manifests

HEAD = "apiVersion: v1\nkind: Sample\nmetadata: {name: sample}\n"
SCALARS = """
    y Y n N yes Yes YES yEs no on On off OFF true True TRUE tRUE false ~ null Null NULL nULL nil = <<
    0 -0 +0 00 007 08 0644 -0644 0o17 0O17 0o8 0x1F 0X1f -0x1f +0x1f 0xg 0b101 -0b101 0B11 0b2 1_000 1__0 _1 1_ 0_7
    +1 --1
    9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809 18446744073709551615
    18446744073709551616 123456789012345678901234567890 0xFFFFFFFFFFFFFFFFFF 1.0 1. 1.10 -1.5 .5 -.5 +.5 . .. ._5 .5_0
    1e3 1E3 1e+3 1e-3 1.5e3 .5e1 1e e3 1e400 1e21 1e18 12e03 0e1 1_0.5 0x1p3 1.2.3 1,000 12:30 1:2:3 190:20:30.15
    2026-12-25 2026-12-25T10:00:00Z 2026-1-2 100m 1Gi 50% inf nan NaN Infinity .Infinity 1234567 123e4567 ٣
""".split()  # noqa: SIM905
OTHERS = r"""
tags: [!!str 1, !!int "2", !!float 3, !!bool "yes", !!null "", !!binary aGk=, !custom 4, !!timestamp 2026-12-25]
quoted: ["1", 'yes', "\u00e9\t\x41", 'it''s', ""]
empty:
keys: {1: a, 0x10: b, 1.5: c, 2.0: d, y: e, off: f, 1e3: g, "1e3": h, 3.14159265358979: i, 1e6: j, 100000.0: k, 1e-7: l}
repeated: {a: 1, a: 2}
literal: |
  one
   two

folded: >-
  one
  two
base: &base {a: 1, b: 2}
more: &more {b: 3, c: 4}
merged-after: {a: 0, <<: *base}
merged-before: {<<: *base, a: 0}
merged-list: {<<: [*base, *more]}
quoted-merge: {"<<": *base}
again: &base [5]
latest-anchor: *base
"""


def kubectl_reads(cluster, path):
    done = cluster.kubectl("label", "--local", "-f", path, "unused-", "-o", "json", check=False)
    return json.loads(done.stdout) if done.returncode == 0 else None


def typed(value):
    """True equals 1 in Python."""
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    return "number" if type(value) in (int, float) else type(value), float(value) if is_huge(value) else value


def is_huge(value):
    return type(value) is int and not -(2**63) <= value < 2**63


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("values.yaml", HEAD + OTHERS + "".join(f'"is {scalar}": {scalar}\n' for scalar in SCALARS)),
        (
            "values.json",
            '{"apiVersion":"v1","kind":"S","metadata":{"name":"s"},"a":[1.0,1e3,1e30,"\\ud83d\\ude00"],"b":1,"b":2}',
        ),
    ],
    ids=["YAML", "JSON"],
)
def test_values_are_those_that_kubectl_reads(cluster, tmp_path, name, text):
    path = tmp_path / name
    path.write_text(text)
    (ours,) = read_manifests([str(path)], warn=lambda message: None)
    assert typed(ours.body | {"metadata": None}) == typed(kubectl_reads(cluster, path) | {"metadata": None})


@pytest.mark.parametrize("line", ["a: .inf", "~: a", "[a]: b", "a: !!int b", "<<: 3", "a: *none", "a: &x [*x]"])
def test_what_kubectl_rejects_is_rejected(cluster, tmp_path, line):
    path = tmp_path / "bad.yaml"
    path.write_text(f"{HEAD}{line}\n")
    assert kubectl_reads(cluster, path) is None
    with pytest.raises(InputError, match=r"bad\.yaml:4: "):
        read_manifests([str(path)], warn=lambda message: None)
