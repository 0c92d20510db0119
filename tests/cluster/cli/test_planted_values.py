"""No value of a refused manifest reaches a record, an Event, a metric or a log."""

import base64
import hashlib
import json
import random

import pytest

from tests.harness.commands import as_yaml, core, policy
from tests.harness.deploy_tools import deploy, script
from tests.harness.restarters import RELOADER, restarters
from tests.harness.waiting import eventually

MARK = "zq7marked"
# As a value is planted: in text that needs escaping, in the wrong type, and past a length that the server cuts.
FORMS = (
    lambda mark: mark,
    lambda mark: f'{mark} is "quoted": {mark}\n\t{mark}, }} ] \\ é {mark}',
    lambda mark: {"nested": f"first {mark}\nsecond {mark}", f"{len(mark)}": [mark]},
    lambda mark: [f"{mark}: {mark}", {"key": mark}],
    lambda mark: f"{mark}!" * 400,
    lambda mark: int("".join(str(ord(letter) % 10) for letter in MARK)),
)
NUMBER = str(FORMS[-1](""))


def manifests(ns):
    container = {
        "args": ["--flag"],
        "env": [{"name": "A", "value": "a"}, {"name": "B", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
        "imagePullPolicy": "Always",
        "ports": [{"containerPort": 80, "protocol": "TCP"}],
        "resources": {"limits": {"cpu": "1"}},
        "readinessProbe": {"httpGet": {"port": 80, "scheme": "HTTP", "httpHeaders": [{"name": "A", "value": "a"}]}},
    }
    pod = {"nodeSelector": {"disk": "ssd"}, "tolerations": [{"key": "a", "operator": "Equal", "value": "b"}]}
    metadata = {"labels": {"tier": "a"}, "annotations": {"note": "a"}}
    return [
        ns.manifest(replicas=0, container=container, pod=pod, metadata=metadata),
        core("Secret", "keys", stringData={"password": "a"}, data={"token": "YQ=="}, type="Opaque"),
        core("ConfigMap", "settings", data={"a": "b"}, binaryData={"b": "YQ=="}, immutable=False),
        core(
            "Service", "web", spec={"ports": [{"port": 80, "targetPort": 80}], "clusterIP": "None", "type": "ClusterIP"}
        ),
    ]


def places(value):
    """(container, key) of each value that is not part of an identity."""
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(child, dict | list):
            yield from places(child)
        elif key not in ("apiVersion", "kind", "name", "namespace", "image"):
            yield value, key


def everything_kept(operator, ns):
    eventually(lambda: all(record["status"].get("phase") for record in ns.records()), "verdicts")
    stored = [*ns.records(), *ns.items("ReleaseSet"), *ns.items("Event")]
    return json.dumps(stored) + operator.get("/metrics")[1] + operator.log()


def test_values_planted_all_over_refused_manifests(operator, ns, relobs):
    chance, printed, refused = random.Random(14), "", 0
    for _ in range(25):
        bodies = manifests(ns)
        for body in bodies:
            spots = list(places(body))
            for holder, key in chance.sample(spots, chance.randint(1, 2)):
                holder[key] = chance.choice(FORMS)(f"{MARK}{chance.randrange(1000)}")
        # Only an input that is refused is applied, so that nothing else can have stored a mark.
        bodies.append(core("ConfigMap", "last", data={"a": 1}))
        result = relobs.apply(bodies, "-o", "json", code=10)
        refused += len(result.json["refusals"]) - 1
        printed += result.out + result.err

    assert refused > 60
    assert len(ns.records()) == 25
    for text in (printed, everything_kept(operator, ns)):
        for mark in (MARK, NUMBER):
            assert mark not in text, text[max(text.find(mark) - 300, 0) : text.find(mark) + 100]


@pytest.mark.parametrize("field", ["stringData", "data"])
def test_a_policy_that_repeats_a_value_keeps_its_name_and_its_own_words(operator, cluster, ns, relobs, field):
    value = f"open sesame\n{MARK}"
    encoded = base64.b64encode(value.encode()).decode()
    secret = core("Secret", "keys", **{field: {"a": encoded if field == "data" else value}})
    name = f"{ns.name}-echo"
    with policy(ns, name, "secrets", "false", "unused"):
        message = "'weak password ' + string(object.data.a).replace('\\n', ' ')"
        echo = [{"expression": "false", "messageExpression": message}]
        cluster.api.patch("ValidatingAdmissionPolicy", name, {"spec": {"validations": echo}})
        dry_run = ("create", "--dry-run=server", "-f", "-")
        eventually(
            lambda: "weak password" in ns.kubectl(*dry_run, input=as_yaml(secret), check=False).stderr, "the echo"
        )
        result = relobs.apply([secret, ns.manifest()], "-o", "json", code=10)

    gate = result.json["refusals"][0]["gate"]
    assert (gate["kind"], gate["name"], "weak password" in gate["message"]) == ("AdmissionPolicy", name, True)
    kept = result.out + result.err + everything_kept(operator, ns)
    assert not [mark for mark in (MARK, "sesame", encoded) if mark in kept]


def test_a_port_number_is_no_secret(ns, relobs):
    ports = [{"name": name, "containerPort": 8080, "protocol": "TCP"} for name in ("http", "metrics")]
    done = relobs.apply(ns.manifest(container={"ports": ports}), code=1)
    assert 'containerPort=8080,protocol="TCP"' in done.out + done.err


def test_no_value_of_a_changed_secret_or_configmap_is_printed_or_kept(operator, cluster, ns, relobs, tmp_path, capfd):
    scratch, summary, planted = tmp_path / "scratch", tmp_path / "summary.md", []
    scratch.mkdir()
    env = cluster.env | {"TMPDIR": str(scratch), "GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    sources = {"envFrom": [{"configMapRef": {"name": "settings"}}, {"secretRef": {"name": "keys"}}]}
    workloads = [
        ns.manifest(replicas=1, container=sources),
        ns.manifest(name="api", replicas=1, container=sources, metadata={"annotations": RELOADER}),
    ]

    def manifests():
        first, second = (f"{MARK}-{len(planted) + number}" for number in range(2))
        planted.extend((first, second))
        return [
            core("ConfigMap", "settings", data={"LEVEL": first}),
            core("Secret", "keys", stringData={"URL": second}),
            *workloads,
        ]

    def release(tool, output, code):
        # The last step shows what is in the temporary files while they exist.
        command = script(
            deploy(tool, tmp_path, manifests()), f"find {scratch} -type f -exec cat {{}} + >>{tmp_path}/files"
        )
        done = ns.relobs("run", "-o", output, "--", *command, env=env, check=False)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    with restarters(ns):
        printed = release("helm3", "text", 0) + release("helm3", "json", 7)
        done = relobs.apply(manifests(), "--wait", "--force-conflicts", code=7)
    printed += done.out + done.err
    latest = (
        "releaseset/"
        + max(ns.items("ReleaseSet"), key=lambda each: int(each["metadata"]["resourceVersion"]))["metadata"]["name"]
    )
    for command in (("history", "deploy/web"), ("explain", "deploy/api"), ("explain", latest), ("status",)):
        for output in ("text", "json"):
            done = relobs(*command, "-o", output, code=None)
            printed += done.out + done.err
    done = relobs("rollback", latest, "--reason", "r", "--dry-run", code=None)

    files = [summary, tmp_path / "files", *(path for path in scratch.rglob("*") if path.is_file())]
    texts = (path.read_text(errors="replace") for path in files)
    kept = "".join([printed, done.out, done.err, everything_kept(operator, ns), *texts])
    assert "Secret/keys: URL" in printed
    forms = [form for value in planted for form in (value.encode(), base64.b64encode(value.encode()))]
    digests = [
        hashlib.new(name, form).hexdigest()[:16] for form in forms for name in ("md5", "sha1", "sha256", "sha512")
    ]
    stamps = [entry["value"] for entry in ns.live("api")["spec"]["template"]["spec"]["containers"][0]["env"]]
    assert len(stamps) == 2
    assert [each for each in (MARK, *map(bytes.decode, forms), *digests, *stamps) if each in kept] == []
