"""Manifests as people save them, broken ones, and hostile ones."""

import codecs
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from release_observer.client.apply.manifests import limits
from release_observer.client.apply.manifests.limits import Budget, InputError
from release_observer.client.apply.manifests.reading import read_manifests
from release_observer.client.apply.manifests.yaml_documents import yaml_documents
from tests.harness.commands import invoke

SETTINGS = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"text": "caf\u00e9\nend\n"}}
ACCOUNT = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "a"}}
FIRST = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    caf\u00e9\n    end\n"
SECOND = "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: a\n"
CLEAN = f"{FIRST}---\n{SECOND}"
LIST = {"apiVersion": "v1", "kind": "List", "items": [SETTINGS, ACCOUNT]}


@pytest.fixture
def read(tmp_path):
    def read(content, name="app.yaml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return [manifest.body for manifest in read_manifests([str(tmp_path / name)], read.warnings.append)]

    read.warnings = []
    return read


SAVED = {
    "clean": CLEAN,
    "BOM": codecs.BOM_UTF8 + CLEAN.encode(),
    "joined files with BOMs": f"\ufeff{FIRST}\ufeff---\n\ufeff{SECOND}",
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "PowerShell": codecs.BOM_UTF16_LE + CLEAN.replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "UTF-16 without a BOM": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32"),
    "a comment in Windows-1252": b"# caf\xe9\n" + CLEAN.encode(),
    "empty documents": f"---\n---\n{FIRST}---\n\n---\nnull\n---\n{SECOND}...\n---\n",
    "helm template": f"---\n# Source: a.yaml\n{FIRST}--- # next\n# Source: b.yaml\n---\n{SECOND}",
    "no last newline": CLEAN.rstrip(),
    "List": yaml.safe_dump(LIST),
    "nested List": yaml.safe_dump({"kind": "List", "items": [{"kind": "List", "items": None}, LIST]}),
    "JSON": json.dumps(LIST, indent="\t"),
    "JSON from PowerShell": json.dumps(LIST, indent=2).replace("\n", "\r\n").encode("utf-16"),
    "JSON stream": json.dumps(SETTINGS) + "\n" + json.dumps(ACCOUNT),
    "JSON with a trailing comma": json.dumps(LIST)[:-1] + ",}",
    "JSON between separators": f"---\n{json.dumps(SETTINGS)}\n---\n{json.dumps(ACCOUNT)}\n",
    "a comment on the separator": f"{FIRST}---# Source: b.yaml\n{SECOND}",
    "a directive": f"%YAML 1.1\n---\n{CLEAN}",
    "a list by another name": json.dumps(LIST | {"kind": "list"}),
    "JSON, then YAML": f"{json.dumps(SETTINGS)}\n---\n{SECOND}",
}
SAVED["anchors"] = """
kind: List
shared: &shared {apiVersion: v1, metadata: {name: a}}
items:
  - {<<: *shared, kind: ConfigMap, data: {text: "caf\u00e9\\nend\\n"}}
  - {<<: *shared, kind: ServiceAccount}
"""


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_objects(read, form):
    assert read(SAVED[form]) == [SETTINGS, ACCOUNT]
    assert read.warnings == []


def test_a_block_at_the_end_of_a_file_keeps_its_newline(read):
    assert read(FIRST.rstrip()) == [SETTINGS]


def test_a_typed_list_gives_its_items_their_kind(read):
    assert read(
        json.dumps({"apiVersion": "v1", "kind": "ServiceAccountList", "items": [{"metadata": {"name": "a"}}]})
    ) == [ACCOUNT]


@pytest.mark.parametrize(
    ("text", "value"),
    [("y", True), ("0644", 420), ("0o17", 15), ("1e3", 1000), ("3.0", 3), ("12:30", "12:30"), ("=", "="),
     ("2026-12-25", "2026-12-25"), ("'on'", "on"), ("9" * 5000, "9" * 5000)],
    ids=lambda each: str(each)[:12],
)  # fmt: skip
def test_values_on_which_yaml_libraries_differ(read, text, value):
    found = read(f"{SECOND}value: {text}\n")[0]["value"]
    assert (found, type(found)) == (value, type(value))


def test_a_repeated_key_is_pointed_out(read):
    assert read(f"{SECOND}  name: b\n")[0]["metadata"]["name"] == "b"
    assert "app.yaml:5: the key name is repeated" in read.warnings.pop()
    read(SECOND + "  name: b\n" * 1000)
    assert len(read.warnings) == 20


BROKEN = [
    (f"{CLEAN}   labels: {{}}\n", "app.yaml:14: broken YAML"),
    (f"{SECOND}\tlabels: {{}}\n", "app.yaml:5: broken YAML.*not tabs"),
    (f'{SECOND}data: "open\n\n', "app.yaml:7: broken YAML.*starts on line 5"),
    (f"{SECOND}image: {{{{ .Values.image }}}}\n", "app.yaml:5: .*not rendered"),
    (f"{SECOND}a: \x1b[1m\n", r"app.yaml:5: .*U\+001B"),
    (SECOND.encode() + b"a: caf\xe9\n", "app.yaml:5: a value is not valid UTF-8"),
    (f"a: &x 1\n{SECOND}---\nb: *x\n", r"app.yaml:7: the alias \*x"),
    (f"{FIRST}---\nreplicas: 2\n", "app.yaml:10: kind is missing"),
    ("kind: A\n", "app.yaml:1: apiVersion is missing"),
    ("kind: A\napiVersion: ../v1\n", "not of the form"),
    (SECOND.replace("name: a", "name: 12"), "metadata.name is not text"),
    (SECOND.replace("name: a", "name: .."), "not a valid name"),
    (f"{SECOND}  namespace: no\n", "metadata.namespace is not text"),
    (SECOND.replace("name:", "generateName:"), "give it a name"),
    ("resources: [a.yaml]\nkind: Kustomization\n", "kustomize build"),
    ("Error: chart not found\n", "kind is missing"),
    (f"\n```yaml\n{CLEAN}```\n", "app.yaml:2: the file starts with a Markdown fence"),
    ("// made by hand\n{}", "a // comment"),
    (SECOND.replace(" ", "\xa0"), "no-break space"),
    ("kind:\xa0A\n", "no-break space"),
    ("kind: list\nitems: []\n", "'list' and not List"),
    ("- a\n", "not a Kubernetes object"),
    ("kind: List\nitems: [{kind: A}]\n", r"app.yaml:1 \(item 1\): apiVersion is missing"),
    ("# nothing\n---\n", "no objects found"),
    ("", "no objects found"),
    ('{"a": NaN}', "not finite"),
]


@pytest.mark.parametrize(("content", "message"), BROKEN, ids=[message for _, message in BROKEN])
def test_broken_input_names_the_place_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_broken_json_names_its_line(read):
    with pytest.raises(InputError, match=r"app\.json:3: broken JSON"):
        read('{\n"kind": "A"\n"apiVersion": "v1"}', "app.json")


def test_an_error_never_quotes_the_line_which_may_be_a_secret(read):
    with pytest.raises(InputError) as caught:
        read("kind: Secret\nstringData:\n  password: hunter2: x\n")
    assert "hunter2" not in str(caught.value)


def laughs(first, form="[{}]"):
    lines = [f"l{level}: &l{level} " + form.format(", ".join([f"*l{level - 1}"] * 9)) for level in range(1, 30)]
    return "\n".join([f"l0: &l0 {first}", *lines])


HOSTILE = {
    "aliases": (lambda: laughs("a"), "1,000,000 values"),
    "merges": (lambda: laughs("{a: 1}", "{{<<: [{}]}}"), "1,000,000 values"),
    "aliases of a long text": (lambda: laughs("a" * 100_000), "aliases expand the input past the limit of 16 MiB"),
    "deep YAML": (lambda: "a: " + "[" * 1_000_000, "100 levels"),
    "deep through aliases": (
        lambda: "l0: &l0 a\n" + "".join(f"l{n + 1}: &l{n + 1} [*l{n}]\n" for n in range(200)),
        "100 levels",
    ),
    "deep JSON": (lambda: '{"a":' * 101 + "1" + "}" * 101, "100 levels"),
    "very deep JSON": (lambda: '{"a":' * 1_000_000, "100 levels"),
    "wide JSON": (lambda: '{"a":[' + "null," * limits.MAX_VALUES + "null]}", "1,000,000 values"),
    "large": (lambda: "#" * (limits.MAX_BYTES + 1), "16 MiB"),
}


@pytest.mark.parametrize("form", HOSTILE)
def test_input_past_a_limit_is_refused_unexpanded(read, form):
    make, message = HOSTILE[form]
    with pytest.raises(InputError, match=message):
        read(make())


def test_an_endless_file_is_not_read_to_its_end():
    with pytest.raises(InputError, match="16 MiB"):
        read_manifests(["/dev/zero"], print)


def test_python_tags_construct_nothing(read):
    assert read(f"{SECOND}a: !!python/object/apply:os.getpid []\n")[0]["a"] == []


def test_folders_are_read_in_order_and_what_is_skipped_is_said(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("b.yml", "a.yaml", "c.JSON", "README.md", "._a.yaml", "sub/d.yaml"):
        (tmp_path / name).write_text(json.dumps({**ACCOUNT, "metadata": {"name": name[-6:].strip("/")}}))
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    warnings = []

    assert [each.name for each in read_manifests([str(tmp_path)], warnings.append)] == ["a.yaml", "b.yml", "c.JSON"]
    assert "only -R reads subfolders" in warnings[0]
    assert read_manifests([str(tmp_path)], warnings.append, recursive=True)[-1].name == "d.yaml"
    (tmp_path / ".e.yaml").write_text(SECOND)
    assert len(read_manifests([str(tmp_path)], warnings.append)) == 3
    assert f"{tmp_path}/.e.yaml: skipped, as it is hidden" in warnings


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("-", "error: stdin:1: kind is missing"),
        ("absent.yaml", "No such file"),
        ("https://example.test/a", "not fetched"),
    ],
)
def test_input_is_judged_before_the_cluster_is_looked_for(source, message):
    assert message in invoke("apply", "-f", source, "--owner", "a", "--kubeconfig", "absent", input="a: 1", code=1).err


PIECES = [
    *"[]{}:,-?|>'\"#\n\t %",
    ": ",
    "- ",
    "&a ",
    "*a",
    "<<: ",
    "!!int ",
    "!!binary ",
    "---\n",
    "a",
    "1",
    "0x",
    "1e40",
    "\\",
]


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_gives_json_values_or_a_clear_error(text):
    try:
        documents = list(yaml_documents(text, "f", Budget(), lambda message: None))
    except InputError as error:
        assert str(error).startswith("f:")
    else:
        json.dumps(documents, allow_nan=False)
