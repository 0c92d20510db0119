"""YAML documents, with kubectl's readings, and with limits that apply before any alias is expanded."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml
from yaml.composer import Composer

from release_observer.client.apply.manifests.limits import TOO_DEEP, Budget, InputError
from release_observer.client.apply.manifests.scalars import PLAIN, as_json, as_key, resolve

_MERGE_TAGS = (PLAIN, "tag:yaml.org,2002:merge")
_MAX_WARNINGS = 20
# A directive belongs to the next document, from which the separator has cut it off.
_DIRECTIVE = re.compile(r"^%YAML .*(?=\n\Z)", re.MULTILINE)


def yaml_documents(
    text: str, source: str, budget: Budget, warn: Callable[[str], None], first_line: int = 1, *, lossy: bool = False
) -> Iterator[tuple[int, Any]]:
    """Yield (first line, value). With `lossy`, U+FFFD stands for bytes that could not be decoded."""

    def where(line: int) -> str:
        return f"{source}:{first_line + line}"

    loader = _ManifestLoader(
        _DIRECTIVE.sub("", text), budget, lambda problem: warn(f"{where(loader.line)}: {problem}"), lossy
    )
    try:
        while loader.check_node() and (node := loader.get_node()):
            yield first_line + node.start_mark.line, loader.value_of(node)
    except ValueError as error:
        raise InputError(where(loader.line), str(error)) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        raise InputError(where(line), _syntax_problem(error, text.split("\n")[: line + 1], first_line)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character)))
        raise InputError(where(line), f"YAML does not allow the character U+{error.character:04X}") from None


class _ManifestLoader(Composer, yaml.CSafeLoader):
    """libyaml's parser under PyYAML's composer. libyaml's own composer has no limits, and overflows the C stack."""

    def __init__(self, text: str, budget: Budget, warn: Callable[[str], None], lossy: bool) -> None:
        yaml.CSafeLoader.__init__(self, text)
        Composer.__init__(self)
        self.line = self._depth = 0
        self._budget, self._warn, self._lossy = budget, warn, lossy
        # By anchor: the values and characters that an alias of it stands for.
        self._sizes: dict[str, tuple[int, int]] = {}

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        return PLAIN if kind is yaml.ScalarNode and implicit[0] else ""

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        budget, anchor, self.line = self._budget, event.anchor, event.start_mark.line
        if isinstance(event, yaml.AliasEvent):
            if anchor not in self.anchors or anchor not in self._sizes:
                raise ValueError(f"the alias *{anchor} names no anchor that ends before it in this document")
            budget.spend(*self._sizes[anchor], 0)
            return super().compose_node(parent, index)
        # kubectl lets an anchor be defined again.
        self.anchors.pop(anchor, None)
        self._sizes.pop(anchor, None)
        values, characters = budget.values, budget.characters
        budget.spend(1, len(getattr(event, "value", "")), self._depth)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if anchor:
            self._sizes[anchor] = budget.values - values, budget.characters - characters
        return node

    def value_of(self, node: yaml.Node, depth: int = 0) -> Any:
        self.line = node.start_mark.line
        self._budget.spend(0, 0, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self.value_of(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.ScalarNode):
            return as_json(self._scalar(node))
        mapping: dict[str, Any] = {}
        written = set()
        for key, child in node.value:
            value, self.line = self.value_of(child, depth + 1), key.start_mark.line
            if key.value == "<<" and key.tag in _MERGE_TAGS:
                # Unlike in the YAML specification, in kubectl a merge overwrites the keys that stand before it.
                for merged in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(merged, dict):
                        raise ValueError("<< takes a mapping or a list of mappings")
                    mapping |= merged
                continue
            name = as_key(self._scalar(key))
            if name in written and self._budget.warnings < _MAX_WARNINGS:
                self._budget.warnings += 1
                self._warn(f"the key {name} is repeated; as in kubectl, the last one counts")
            written.add(name)
            mapping[name] = value
        return mapping

    def _scalar(self, node: yaml.Node) -> Any:
        if not isinstance(node, yaml.ScalarNode):
            raise ValueError("a key is a mapping or a list; is this a {{ template }} that was not rendered?")
        if self._lossy and "\ufffd" in node.value:
            raise ValueError("a value is not valid UTF-8; save the file as UTF-8")
        return resolve(node.value, node.tag)


def _syntax_problem(error: yaml.MarkedYAMLError, lines: list[str], first_line: int) -> str:
    """In our own words, because the error's text quotes the line, which may hold a Secret's value."""
    # The scanner reads ahead, and can reach a limit of its own before any event shows ours.
    if "nesting depth" in str(error.problem):
        return TOO_DEEP
    problem, content = f"broken YAML: {error.problem}", lines[-1]
    if error.context and error.context_mark:
        problem += f" {error.context} that starts on line {first_line + error.context_mark.line}"
    if "\t" in content[: len(content) - len(content.lstrip())]:
        return f"{problem}; indent with spaces, not tabs"
    pasted = "\xa0" in content or any(":\xa0" in line for line in lines)
    return f"{problem}; this line or an earlier one has a no-break space" if pasted else problem
