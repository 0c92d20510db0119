"""Removes from the API server's answer the values that it repeats from the request.

A refusal is stored in a record that every viewer may read, and printed in a pipeline's log. Nothing here asks whether a
value looks like a credential: the gate, the object and the field stay, and the values go.
"""

import base64
import binascii
import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from release_observer.api.phases import BlockerKind
from release_observer.diagnosis.findings import Finding
from release_observer.diagnosis.refusals import classify_refusal
from release_observer.documents import dig
from release_observer.kube.client import ApiError

LEFT_OUT = "[value]"

_MAX_TEXT = 16384
_SHORTEST = 4
# The server words these itself, from names and quantities.
_WITHOUT_VALUES = (
    BlockerKind.RBAC,
    BlockerKind.RESOURCE_QUOTA,
    BlockerKind.LIMIT_RANGE,
    BlockerKind.MISSING_REFERENCE,
)
# What names the gate and the object, before the reason begins.
_HEAD = re.compile(
    r'admission webhook "[^"]+" denied the request:? ?'
    r'|(?:Internal error occurred: )?failed calling webhook "[^"]+":? ?'
    r"|failed to create typed patch object \([^)]*\): "
    r'|\w+ in version "[^"]*" cannot be handled as a \w+: '
    r'|[\w./-]+(?: "[^"]*")? is (?:forbidden|invalid): (?:violates PodSecurity "[^"]+": )?'
    r"(?:: )?(?:ValidatingAdmissionPolicy '[^']+'(?: with binding '[^']+')? denied request: )?"
)
_QUOTED = r'"(?:[^"\\]|\\.)*+"?'
_BAD_VALUE = re.compile(r"(?:Invalid value|Unsupported value|Duplicate value|Not found): ")
_VALUE_TOKEN = re.compile(rf"{_QUOTED}|[\[\]{{}}()]|: ", re.DOTALL)
# Go prints a collection with no quoting at all, so nothing shows where it ends.
_GO_VALUE = re.compile(r"(?:, got )?(?:&?(?:value\.\w+)\{|&\{|\bmap\[).*", re.DOTALL)
_PIECE = re.compile(rf"""(?P<quoted>{_QUOTED}|(?<!\w)'[^'\n]*+')|\\.|(?P<word>[^\s"'`,;:=(){{}}\[\]\\]++)""", re.DOTALL)
_NAMES_A_FIELD = ("field ", "[name=")
_PROSE = re.compile(r"[A-Za-z][a-z]{0,13}[.!?]?")
_PORTS = ("port", "containerPort", "hostPort", "nodePort", "targetPort")
_PROTOCOLS = ("TCP", "UDP", "SCTP")
_HIGHEST_PORT = 65535
# kubectl puts a copy of the whole manifest there, field names included.
_NO_VALUES = ("apiVersion", "kind", "image", "kubectl.kubernetes.io/last-applied-configuration")


def without_values(error: ApiError, sent: Any) -> str:
    """The error's text. With no request to compare it to, all that is quoted goes, and so does a policy's own prose."""
    text = error.message[:_MAX_TEXT]
    gate = classify_refusal(text)
    if gate.kind in _WITHOUT_VALUES:
        return text
    head = match[0] if (match := _HEAD.match(text)) else ""
    if sent is None and gate.kind in (BlockerKind.ADMISSION_POLICY, BlockerKind.ADMISSION_WEBHOOK):
        # Kyverno and Gatekeeper name the policy only in their prose.
        named = head if gate.name in re.split("['\"]", head) else f"policy '{gate.name}' denied request: "
        return f"{named}its reason is left out, as it may repeat a value"
    echoes = _Echoes(sent, gate, head)
    causes = (error.status.get("details") or {}).get("causes") or ()
    if gate.kind == BlockerKind.VALIDATION and head and causes and all(cause.get("field") for cause in causes):
        # After its first line, a cause has a diff of the object.
        reasons = ((cause["field"], cause.get("message", "").partition("\n")[0]) for cause in causes[:20])
        return head + "; ".join(dict.fromkeys(f"{field}: {echoes.removed(reason)}" for field, reason in reasons))
    return head + echoes.removed(text[len(head) :])


class _Echoes:
    """The values of one request, as they may come back: whole, line by line, escaped or cut short."""

    def __init__(self, sent: Any, gate: Finding, head: str) -> None:
        values = list(_values(sent, named=False))
        self._blind = sent is None
        self._names = {gate.name, str(dig(sent, "metadata", "name")), *re.findall(r'"([^"]+)"', head)}
        self._names |= {*_PROTOCOLS, *_ports(sent)}
        self._all = "\n".join(values).casefold()
        lines = {line.strip() for value in values for line in value.splitlines()} - self._names
        forms = {form for line in lines for form in (line, json.dumps(line)[1:-1]) if len(line) >= _SHORTEST}
        self._forms = sorted(forms, key=len, reverse=True)

    def removed(self, text: str) -> str:
        text = _GO_VALUE.sub("", _without_bad_values(text[:_MAX_TEXT]))
        text = _PIECE.sub(lambda piece: self._masked(piece) if piece["quoted"] else piece[0], text)
        for form in self._forms:
            if form in text:
                text = re.sub(rf"(?<![\w.\"]){re.escape(form)}(?!\w)", LEFT_OUT, text)
        return _PIECE.sub(lambda piece: self._masked(piece) if piece["word"] else piece[0], text)

    def _masked(self, piece: re.Match[str]) -> str:
        text = piece[0]
        if piece["word"]:
            public = _PROSE.fullmatch(text) or (text.isdecimal() and text in self._names)
            echoed = len(text) >= _SHORTEST and not public and text.rstrip(".").casefold() in self._all
        elif text[1:-1] in self._names or piece.string.endswith(_NAMES_A_FIELD, 0, piece.start()):
            echoed = False
        else:
            words = re.findall(r"\w+", re.sub(r"\\+.", " ", text.casefold()))
            longest = max(map(len, words), default=0)
            echoed = self._blind or any(word in self._all for word in words if len(word) >= min(longest, _SHORTEST))
        return LEFT_OUT if echoed else text


def _without_bad_values(text: str) -> str:
    """Validation prints a field's value as JSON or Go, which ends at the first colon outside quotes and brackets."""
    kept, position = [], 0
    while found := _BAD_VALUE.search(text, position):
        kept.append(text[position : found.end() - len(": ")])
        depth, position = 0, len(text)
        for token in _VALUE_TOKEN.finditer(text, found.end()):
            depth += (token[0] in "[{(") - (token[0] in ")}]")
            if token[0] == ": " and depth == 0:
                position = token.start()
                break
    return "".join(kept) + text[position:]


def _ports(value: Any) -> Iterator[str]:
    """A port's number is no secret, and is often all that tells one entry of a list from another."""
    for key, child in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        if key in _PORTS and isinstance(child, int) and 0 <= child <= _HIGHEST_PORT:
            yield str(child)
        elif key not in ("data", "stringData", "binaryData"):
            yield from _ports(child)


def _values(value: Any, *, named: bool) -> Iterator[str]:
    """All scalars but the names of objects and list items. Base64 counts decoded as well, as a policy may decode it."""
    if isinstance(value, dict):
        for key, child in value.items():
            is_name = key in _NO_VALUES or (named and key in ("name", "namespace"))
            if key in ("data", "stringData", "binaryData") and isinstance(child, dict):
                yield from _values(list(child.values()), named=False)
                # A policy sees stringData encoded.
                texts = child.values() if key == "stringData" else ()
                yield from (base64.b64encode(str(text).encode(errors="replace")).decode() for text in texts)
            elif not (is_name and isinstance(child, str)):
                yield from _values(child, named=key == "metadata" or isinstance(child, list))
    elif isinstance(value, list):
        for item in value:
            yield from _values(item, named=named)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
        with contextlib.suppress(binascii.Error, ValueError):
            yield base64.b64decode(str(value), validate=True).decode()
