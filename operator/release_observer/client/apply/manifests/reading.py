"""Files, folders and standard input, read into Kubernetes objects."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from release_observer.client.apply.manifests.json_documents import json_documents
from release_observer.client.apply.manifests.limits import MAX_BYTES, MAX_MEBIBYTES, Budget, InputError
from release_observer.client.apply.manifests.yaml_documents import yaml_documents
from release_observer.documents import Json

Warn = Callable[[str], None]

_SUFFIXES = (".yaml", ".yml", ".json")
_API_VERSION = re.compile(r"([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z0-9][-a-z0-9]*")
# Left by joining files that each had one.
_BOM = re.compile("^\ufeff", re.MULTILINE)
# It leaves the end of its line to the next part, so that the parts' lines add up.
_SEPARATOR = re.compile(r"^---[ \t]*+(?:#.*+)?(?=\r?$)", re.MULTILINE)
_NOT_A_START = re.compile(r"\s*(```|//)")


@dataclass(frozen=True, slots=True)
class Manifest:
    """One object of the input, and the file and line at which it begins."""

    body: Json
    where: str

    @property
    def api_version(self) -> str:
        return str(self.body["apiVersion"])

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    @property
    def name(self) -> str:
        return str(self.body["metadata"]["name"])

    @property
    def namespace(self) -> str | None:
        return self.body["metadata"].get("namespace") or None

    def in_namespace(self, namespace: str | None) -> "Manifest":
        metadata = {key: value for key, value in self.body["metadata"].items() if key != "namespace"}
        return replace(self, body=self.body | {"metadata": metadata | ({"namespace": namespace} if namespace else {})})

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"


def read_manifests(names: Sequence[str], warn: Warn, *, recursive: bool = False) -> list[Manifest]:
    """All of the input or an error, so that a broken file stops a command before its first request."""
    budget = Budget()
    manifests = [
        manifest
        for name in names
        for source, data in _read(name, budget, warn, recursive)
        for line, document in _documents(data, source, budget, warn)
        for manifest in _objects(document, f"{source}:{line}")
    ]
    if not manifests:
        raise InputError(", ".join("stdin" if name == "-" else name for name in names), "no objects found")
    return manifests


def _read(name: str, budget: Budget, warn: Warn, recursive: bool) -> Iterator[tuple[str, bytes]]:
    if name == "-":
        yield "stdin", _bounded(sys.stdin.buffer, "stdin", budget)
        return
    if name.startswith(("http://", "https://")):
        raise InputError(name, "URLs are not fetched; pipe it to -f -, or use `relobs run -- kubectl apply -f URL`")
    try:
        for path in _files(Path(name), warn, recursive) if Path(name).is_dir() else [Path(name)]:
            with path.open("rb") as stream:
                yield str(path), _bounded(stream, str(path), budget)
    except OSError as error:
        raise InputError(str(error.filename or name), error.strerror or str(error)) from None


def _files(folder: Path, warn: Warn, recursive: bool) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        # Editors and macOS leave hidden companions, and a mounted ConfigMap holds each file twice.
        if path.name.startswith("."):
            if path.suffix in _SUFFIXES and not path.name.startswith(("._", ".#")):
                warn(f"{path}: skipped, as it is hidden")
        elif not path.is_dir():
            if path.suffix.lower() in _SUFFIXES:
                yield path
        elif recursive and not path.is_symlink():
            yield from _files(path, warn, recursive)
        else:
            warn(f"{path}: skipped, {'as it is a link' if recursive else 'as only -R reads subfolders'}")


def _bounded(stream: BinaryIO, source: str, budget: Budget) -> bytes:
    data = stream.read(MAX_BYTES - budget.bytes_read + 1)
    budget.bytes_read += len(data)
    if budget.bytes_read > MAX_BYTES:
        raise InputError(source, f"the input passes the limit of {MAX_MEBIBYTES} MiB")
    return data


def _documents(data: bytes, source: str, budget: Budget, warn: Warn) -> Iterator[tuple[int, Any]]:
    """(first line, value). As in kubectl, a file is cut at its separators, and each part is JSON or YAML."""
    text = _BOM.sub("", data.decode(json.detect_encoding(data), errors="replace"))
    if stray := _NOT_A_START.match(text):
        what = "a Markdown fence" if stray[1] == "```" else "a // comment, which neither YAML nor JSON has"
        raise InputError(f"{source}:{stray[0].count(chr(10)) + 1}", f"the file starts with {what}; remove it")
    # Bytes that could not be decoded do no harm in a comment.
    lossy = "\ufffd" in text and "\ufffd".encode() not in data
    line = 1
    for part in _SEPARATOR.split(text if text.endswith("\n") else text + "\n"):
        as_yaml = yaml_documents(part, source, budget, warn, line, lossy=lossy)
        if part.lstrip().startswith("{") and not (lossy and "\ufffd" in part):
            yield from _json_or(as_yaml, part, source, line, budget)
        elif part.strip("\r\n"):
            yield from as_yaml
        line += part.count("\n")


def _json_or(
    as_yaml: Iterator[tuple[int, Any]], text: str, source: str, line: int, budget: Budget
) -> list[tuple[int, Any]]:
    """kubectl reads what is nearly JSON, as with a trailing comma, as YAML."""
    try:
        return json_documents(text, source, line, budget)
    except json.JSONDecodeError as error:
        broken = InputError(f"{source}:{line + error.lineno - 1}", f"broken JSON: {error.msg}")
    try:
        return list(as_yaml)
    except InputError as error:
        raise broken if source.lower().endswith(".json") else error from None


def _objects(document: Any, where: str) -> Iterator[Manifest]:
    if document is None:
        return
    if not isinstance(document, dict):
        pasted = isinstance(document, str) and ":\xa0" in document
        cause = "a no-break space follows a colon" if pasted else "expected a mapping with apiVersion and kind"
        raise InputError(where, f"this is not a Kubernetes object: {cause}")
    kind = _text(document, "kind", where)
    if "items" in document and (kind.endswith("List") or (document["items"] and "metadata" not in document)):
        yield from _items(document, where)
        return
    if "items" in document and "metadata" not in document:
        raise InputError(where, f"it has items, but its kind is {kind!r} and not List")
    if kind == "Kustomization" and str(document.get("apiVersion", "kustomize.config")).startswith("kustomize.config"):
        remedy = "use `relobs run -- kubectl apply -k FOLDER`, or pipe the output of `kustomize build` to -f -"
        raise InputError(where, f"this is a kustomization; {remedy}")
    if not _API_VERSION.fullmatch(_text(document, "apiVersion", where)):
        raise InputError(where, "apiVersion is not of the form group/version")
    metadata = document.get("metadata")
    if not isinstance(metadata, dict):
        raise InputError(where, "metadata.name is missing")
    if metadata.get("generateName") and not metadata.get("name"):
        remedy = "give it a name, or use `relobs run -- kubectl create`"
        raise InputError(where, f"an object with generateName cannot be applied; {remedy}")
    _path_segment(metadata, "name", where)
    if metadata.get("namespace") not in (None, ""):
        _path_segment(metadata, "namespace", where)
    yield Manifest(document, where)


def _items(document: Json, where: str) -> Iterator[Manifest]:
    items = document["items"] or []
    if not isinstance(items, list):
        raise InputError(where, "items is not a list")
    # The items of a typed list, as the API server returns it, leave out their own type.
    implied = {"apiVersion": document.get("apiVersion"), "kind": document["kind"].removesuffix("List")}
    for number, item in enumerate(items, start=1):
        untyped = isinstance(item, dict) and "kind" not in item and "apiVersion" not in item
        yield from _objects(implied | item if untyped else item, f"{where} (item {number})")


def _path_segment(metadata: Json, key: str, where: str) -> None:
    value = _text(metadata, key, where, "metadata.")
    if value in (".", "..") or "/" in value or not value.isprintable():
        raise InputError(where, f"metadata.{key} {value!r} is not a valid name")


def _text(mapping: Json, key: str, where: str, prefix: str = "") -> str:
    value = mapping.get(key)
    if value is None or value == "":
        raise InputError(where, f"{prefix}{key} is missing")
    if not isinstance(value, str):
        raise InputError(where, f"{prefix}{key} is not text; put it in quotes")
    return value
