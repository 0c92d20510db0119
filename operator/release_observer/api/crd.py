"""The CustomResourceDefinitions, generated from the models."""

import ast
import inspect
import itertools
from collections.abc import Sequence
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import ModelSchema

from release_observer.api.base import MAX_INT32, Model, rule, unchanged
from release_observer.api.names import (
    GROUP,
    KIND,
    PLURAL,
    SCHEMA_CATEGORY,
    SCHEMA_VERSION,
    SET_KIND,
    SET_PLURAL,
    VERSION,
)
from release_observer.api.phases import FINAL_PHASES
from release_observer.api.release_set import SET_RULES, SetSpec, SetStatus
from release_observer.api.spec import Spec
from release_observer.api.status import Status

Schema = dict[str, Any]

_COPIED_KEYWORDS = frozenset(
    {"type", "format", "enum", "pattern", "required", "minimum", "maximum"}
    | {"minLength", "maxLength", "minItems", "maxItems", "maxProperties"}
)

# (name, path, type, shown only with -o wide)
_Column = tuple[str, str, str, bool]
_STABLE_COLUMN = ("Stable", '.status.conditions[?(@.type=="Stable")].reason', "string", False)
_COLUMNS = [
    ("Target", ".spec.target.name", "string", False),
    ("Revision", ".status.binding.revision", "integer", False),
    ("Phase", ".status.phase", "string", False),
    ("Reason", ".status.reason", "string", False),
    ("Ready", ".status.summary.ready", "string", False),
    _STABLE_COLUMN,
    ("Blocker", ".status.summary.blocker", "string", False),
    ("Owner", ".spec.owner", "string", False),
    ("Age", ".metadata.creationTimestamp", "date", False),
    ("Image", ".status.summary.image", "string", True),
    # A date column would print a future time as <invalid>.
    ("Pause-Expiry", ".status.pause.expiryTime", "string", True),
    ("Message", ".status.message", "string", True),
]
_SELECTABLE = (
    ".status.phase",
    ".spec.target.name",
    ".spec.owner",
    ".spec.decision.action",
    ".status.summary.blocker",
    ".status.stability.regressed",
)
_SET_COLUMNS = [
    ("Phase", ".status.phase", "string", False),
    ("Reason", ".status.reason", "string", False),
    ("Succeeded", ".status.summary.ready", "string", False),
    _STABLE_COLUMN,
    ("Blocker", ".status.summary.blocker", "string", False),
    ("Owner", ".spec.owner", "string", False),
    ("Age", ".metadata.creationTimestamp", "date", False),
    ("Message", ".status.message", "string", True),
]


def custom_resource_definition() -> Schema:
    """The definition of ReleaseObservation."""
    root = _root_schema(KIND, Spec, Status, frozen=("phase", "reason", "binding", "finishTime"))
    root["description"] = "One attempt to release one workload, and the lasting verdict on it."
    return _definition(KIND, PLURAL, "relobs", root, _COLUMNS, _SELECTABLE)


def release_set_definition() -> Schema:
    """The definition of ReleaseSet."""
    root = _root_schema(SET_KIND, SetSpec, SetStatus, frozen=("phase", "reason", "finishTime"))
    root["description"] = "One release of an application, and the lasting verdict on all of its workloads and Jobs."
    root["x-kubernetes-validations"] = SET_RULES
    return _definition(SET_KIND, SET_PLURAL, "relset", root, _SET_COLUMNS, (".status.phase", ".spec.owner"))


def _definition(
    kind: str, plural: str, short_name: str, root: Schema, columns: Sequence[_Column], selectable: Sequence[str]
) -> Schema:
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "selectableFields": [{"jsonPath": path} for path in selectable],
        "additionalPrinterColumns": [
            {"name": name, "jsonPath": path, "type": form, **({"priority": 1} if wide else {})}
            for name, path, form, wide in columns
        ],
        "schema": {"openAPIV3Schema": root},
    }
    names = {
        "kind": kind,
        "listKind": f"{kind}List",
        "plural": plural,
        "singular": kind.lower(),
        "shortNames": [short_name],
        "categories": [f"{SCHEMA_CATEGORY}{SCHEMA_VERSION}"],
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{GROUP}"},
        "spec": {"group": GROUP, "scope": "Namespaced", "names": names, "versions": [version]},
    }


def _root_schema(kind: str, spec: type[Model], status: type[Model], *, frozen: Sequence[str]) -> Schema:
    return {
        "type": "object",
        "required": ["spec"],
        "properties": {
            "apiVersion": {"type": "string", "description": "The version of this schema."},
            "kind": {"type": "string", "description": f"Always {kind}."},
            "metadata": {"type": "object"},
            "spec": {"description": "The release to observe.", **_structural(spec, with_defaults=True)},
            "status": {
                "description": "The verdict and its evidence. Only the operator writes it.",
                # Without this, Helm and Flux take an object that no operator has seen for a healthy one.
                "default": {"observedGeneration": -1},
                **_structural(status, with_defaults=False),
                "x-kubernetes-validations": [_frozen_when_final(name) for name in frozen],
            },
        },
    }


def _frozen_when_final(field: str) -> dict[str, str]:
    # The status default turns `status: null` into an object, so these rules also run when it is removed.
    final = sorted(str(phase) for phase in FINAL_PHASES)
    return rule(
        f"!has(oldSelf.phase) || !(oldSelf.phase in {final}) || ({unchanged(f'.{field}')})",
        f"the verdict is final: status.{field} cannot be changed or removed",
    )


class _Described(GenerateJsonSchema):
    """Adds the fields' docstrings. Pydantic's own option for that would read the source at every command's start."""

    def model_schema(self, schema: ModelSchema) -> JsonSchemaValue:
        result = super().model_schema(schema)
        for model in reversed(schema["cls"].__mro__):
            for name, text in _field_docstrings(model).items() if issubclass(model, Model) else ():
                result["properties"][schema["cls"].model_fields[name].alias]["description"] = text
        return result


def _field_docstrings(model: type[Model]) -> dict[str, str]:
    (definition,) = ast.parse(inspect.getsource(model)).body
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(field.target): str(text.value.value)
        for field, text in itertools.pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr) and isinstance(text.value, ast.Constant)
    }


def _structural(model: type[Model], *, with_defaults: bool) -> Schema:
    """Pydantic's JSON Schema in the subset that Kubernetes accepts. Anything unknown raises, so none is dropped."""
    root = model.model_json_schema(schema_generator=_Described)
    definitions = root.pop("$defs")

    def convert(node: Schema) -> Schema:
        node = dict(node)
        if "anyOf" in node:
            (only,) = (option for option in node.pop("anyOf") if option != {"type": "null"})
            return convert({**only, **node})
        if "$ref" in node:
            return convert({**definitions[node.pop("$ref").rpartition("/")[2]], **node})
        result: Schema = {}
        for keyword, value in sorted(node.items()):
            if keyword == "description":
                result[keyword] = " ".join(value.split())
            elif keyword == "properties":
                result[keyword] = {name: convert(child) for name, child in value.items()}
            elif keyword in ("items", "additionalProperties"):
                result[keyword] = convert(value)
            elif keyword == "default":
                if with_defaults and value not in (None, []):
                    result[keyword] = value
            elif keyword in _COPIED_KEYWORDS or keyword.startswith("x-kubernetes-"):
                result[keyword] = value
            elif keyword != "title":
                raise ValueError(f"no CRD equivalent of the JSON Schema keyword {keyword!r}")
        if result.get("type") == "integer":
            result["format"] = "int32" if result.get("maximum") == MAX_INT32 else "int64"
        return result

    return convert(root)
