"""YAML documents, built from the parser's events so that limits apply before anything is expanded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from release_observer.client.manifests.limits import TOO_DEEP, Budget, InputError
from release_observer.client.manifests.scalars import as_json, as_key, resolve

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MERGE_TAG = "tag:yaml.org,2002:merge"
_MAX_WARNINGS = 20


@dataclass(slots=True)
class _Node:
    value: Any
    # Its size with every alias expanded.
    values: int = 1
    characters: int = 0
    height: int = 0
    is_merge_key: bool = False


@dataclass(slots=True)
class _Collection:
    """A mapping or sequence that is still being read."""

    node: _Node
    anchor: str | None
    key: _Node | None = None
    written_keys: set[str] = field(default_factory=set)


def yaml_documents(
    text: str, source: str, budget: Budget, warn: Callable[[str], None], *, lossy: bool = False
) -> Iterator[tuple[int, Any]]:
    """Yield (first line, value). With `lossy`, U+FFFD stands for bytes that could not be decoded."""
    line = first_line = 1
    builder = _Builder(budget, lambda problem: warn(f"{source}:{line}: {problem}"), lossy)
    try:
        for event in yaml.parse(text, _Loader):
            line = event.start_mark.line + 1 if event.start_mark else line
            if not builder.open:
                first_line = line
            if (document := builder.take(event)) is not None:
                yield first_line, _plain(document.value)
    except ValueError as error:
        raise InputError(f"{source}:{line}", str(error)) from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, source) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        raise InputError(f"{source}:{line}", f"YAML does not allow the character U+{error.character:04X}") from None


class _Builder:
    def __init__(self, budget: Budget, warn: Callable[[str], None], lossy: bool) -> None:
        self.open: list[_Collection] = []
        self._anchors: dict[str, _Node] = {}
        self._budget, self._warn, self._lossy = budget, warn, lossy
        self._warnings_left = _MAX_WARNINGS

    def take(self, event: yaml.Event) -> _Node | None:
        """The document, if this event completes one."""
        if isinstance(event, yaml.ScalarEvent):
            return self._add(self._scalar(event), event.anchor)
        if isinstance(event, yaml.CollectionStartEvent):
            self._budget.spend(1, 0, len(self.open) + 1)
            empty: object = {} if isinstance(event, yaml.MappingStartEvent) else []
            self.open.append(_Collection(_Node(empty, height=1), event.anchor))
            self._anchors.pop(event.anchor or "", None)
        elif isinstance(event, yaml.CollectionEndEvent):
            finished = self.open.pop()
            return self._add(finished.node, finished.anchor)
        elif isinstance(event, yaml.AliasEvent):
            node = self._anchors.get(event.anchor or "")
            if node is None:
                raise ValueError(f"the alias *{event.anchor} names no anchor that ends before it in this document")
            self._budget.spend(node.values, node.characters, len(self.open) + node.height)
            return self._add(node, None)
        elif isinstance(event, yaml.DocumentStartEvent):
            self._anchors.clear()
        return None

    def _scalar(self, event: yaml.ScalarEvent) -> _Node:
        text, plain = event.value, not event.style
        self._budget.spend(1, len(text), 0)
        if self._lossy and "\ufffd" in text:
            raise ValueError("a value is not valid UTF-8; save the file as UTF-8")
        merges = text == "<<" and (event.tag == _MERGE_TAG or (plain and event.tag is None))
        return _Node(resolve(text, event.tag, plain=plain), characters=len(text), is_merge_key=merges)

    def _add(self, node: _Node, anchor: str | None) -> _Node | None:
        if anchor:
            self._anchors[anchor] = node
        if not self.open:
            return node
        parent = self.open[-1]
        parent.node.values += node.values
        parent.node.characters += node.characters
        parent.node.height = max(parent.node.height, node.height + 1)
        if isinstance(parent.node.value, list):
            parent.node.value.append(_plain(node.value))
        elif parent.key is None:
            if node.height:
                raise ValueError("a key is a mapping or a list; is this a {{ template }} that was not rendered?")
            parent.key = node
        else:
            self._set(parent, parent.key, _plain(node.value))
            parent.key = None
        return None

    def _set(self, mapping: _Collection, key: _Node, value: Any) -> None:
        if key.is_merge_key:
            # Unlike in the YAML specification, in kubectl a merge overwrites the keys that stand before it.
            for merged in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(merged, dict):
                    raise ValueError("<< takes a mapping or a list of mappings")
                mapping.node.value.update(merged)
            return
        name = as_key(key.value)
        if name in mapping.written_keys and self._warnings_left:
            self._warnings_left -= 1
            self._warn(f"the key {name} is repeated; as in kubectl, the last one counts")
        mapping.written_keys.add(name)
        mapping.node.value[name] = value


def _plain(value: Any) -> Any:
    return value if isinstance(value, dict | list) else as_json(value)


def _syntax_error(error: yaml.MarkedYAMLError, text: str, source: str) -> InputError:
    # The error's own text would quote the line, which may hold a Secret's value.
    mark = error.problem_mark
    line = mark.line + 1 if mark else 1
    # The scanner reads ahead, and can reach a limit of its own before any event shows ours.
    if "nesting depth" in str(error.problem):
        return InputError(f"{source}:{line}", TOO_DEEP)
    problem = f"broken YAML: {error.problem}"
    if error.context and error.context_mark:
        problem += f" {error.context} that starts on line {error.context_mark.line + 1}"
    content = next(iter(text.split("\n", line)[line - 1 : line]), "")
    if "\t" in content[: len(content) - len(content.lstrip())]:
        problem += "; indent with spaces, not tabs"
    elif "\xa0" in content:
        problem += "; the line has a no-break space"
    return InputError(f"{source}:{line}", problem)
