"""What the models share: camelCase names, Kubernetes timestamps and schema extensions."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, PlainSerializer
from pydantic.alias_generators import to_camel

MAX_INT32 = 2**31 - 1


class Model(BaseModel):
    """A field's docstring is its description in `kubectl explain`."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True, defer_build=True)

    def to_json(self) -> dict[str, Any]:
        """The form that the API server takes. Unset fields and empty lists are left out."""
        pruned: dict[str, Any] = _without_empty_lists(self.model_dump(mode="json", by_alias=True, exclude_none=True))
        return pruned


def _without_empty_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            key: item if isinstance(item, str) else _without_empty_lists(item)
            for key, item in value.items()
            if item != []
        }
    if isinstance(value, list):
        return [_without_empty_lists(item) for item in value]
    return value


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def whole_second(moment: datetime) -> datetime:
    """The precision of Kubernetes' own timestamps, used for every time that is not a running clock."""
    return moment.replace(microsecond=0)


def schema(**extensions: Any) -> Any:
    """Kubernetes schema extensions: `list_type="map"` becomes `x-kubernetes-list-type: map`."""
    return Field(json_schema_extra={f"x-kubernetes-{key.replace('_', '-')}": item for key, item in extensions.items()})


def rule(expression: str, message: str) -> dict[str, Any]:
    """One CEL validation."""
    return {"rule": expression, "message": message}


def unchanged(path: str) -> str:
    """A CEL expression that holds if a write leaves that field as it was, set or unset."""
    return f"has(self{path}) == has(oldSelf{path}) && (!has(self{path}) || self{path} == oldSelf{path})"


def keyed_by(*keys: str) -> Any:
    return schema(list_type="map", list_map_keys=list(keys))


Time = Annotated[AwareDatetime, PlainSerializer(format_time, return_type=str, when_used="json")]
Count = Annotated[int, Field(ge=0, le=MAX_INT32)]
Seconds = Annotated[int, Field(ge=1, le=MAX_INT32)]
Ordinal = Annotated[int, Field(ge=1)]
Name = Annotated[str, Field(min_length=1, max_length=253)]
Uid = Annotated[str, Field(min_length=1, max_length=64)]
Reason = Annotated[str, Field(min_length=1, max_length=64)]
Text = Annotated[str, Field(max_length=1024)]
Digest = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$", max_length=71)]
