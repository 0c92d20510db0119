"""The ways in which a present interface breaks programs that were written against a released one."""

_UPPER_LIMITS = ("maximum", "maxLength", "maxItems", "maxProperties")
_LOWER_LIMITS = ("minimum", "minLength", "minItems")
_FIXED = ("type", "format", "pattern", "default", "x-kubernetes-list-type", "x-kubernetes-list-map-keys")
# Breaks that were made on purpose. The changelog has the upgrade step of each.
_LOST_DEFAULTS = (".spec.settleSeconds",)
# What a container wrote is no longer stored.
_LOST_FIELDS = (".firstFailure.message", ".lastFailure.message")
_RULES = "x-kubernetes-validations"


def schema_breaks(old, new, path=""):
    """An OpenAPI schema may gain optional fields and enum values, and may loosen its limits."""
    old, new = _rules_at_their_fields(old), _rules_at_their_fields(new)
    for keyword in _FIXED:
        if old.get(keyword) != new.get(keyword) and not (keyword == "default" and path.endswith(_LOST_DEFAULTS)):
            yield f"{path}: {keyword} was {old.get(keyword)!r}, and is {new.get(keyword)!r}"
    for keyword in (*_UPPER_LIMITS, *_LOWER_LIMITS):
        sign = 1 if keyword in _UPPER_LIMITS else -1
        if keyword in new and (keyword not in old or sign * new[keyword] < sign * old[keyword]):
            yield f"{path}: {keyword} is tighter"
    if "enum" in new and ("enum" not in old or set(old["enum"]) - set(new["enum"])):
        yield f"{path}: fewer values are allowed"
    for name in sorted(set(new.get("required", ())) - set(old.get("required", ()))):
        yield f"{path}.{name}: now required"
    for name in sorted(set(old.get("required", ())) - set(new.get("required", ()))):
        yield f"{path}.{name}: readers can no longer rely on it"
    before, after = old.get("properties", {}), new.get("properties", {})
    added = sorted(after.keys() - before.keys())
    yield from (f"{path}.{name}: its default would change stored objects" for name in added if "default" in after[name])
    yield from _rule_breaks(old.get(_RULES, ()), new.get(_RULES, ()), added, path)
    for name, field in before.items():
        yield from schema_breaks(field, after[name], f"{path}.{name}") if name in after else [f"{path}.{name}: gone"]
    for keyword in ("items", "additionalProperties"):
        if keyword in old:
            yield from schema_breaks(old[keyword], new.get(keyword, {}), f"{path}[]")


def _rules_at_their_fields(schema):
    """A rule with a fieldPath counts as that field's, since that is where the API server reports it."""
    own, fields = [], dict(schema.get("properties", {}))
    for rule in schema.get(_RULES, ()):
        if (name := rule.get("fieldPath", "").removeprefix(".")) in fields:
            moved = {"message": rule["message"], "rule": rule["rule"]}
            fields[name] = fields[name] | {_RULES: [*fields[name].get(_RULES, ()), moved]}
        else:
            own.append(rule)
    return schema | {_RULES: own, "properties": fields}


def _rule_breaks(old, new, added_fields, path):
    """CEL cannot be compared, so rules are known by their messages. A new one must be about a new field."""
    before, after = ({rule["message"]: rule["rule"] for rule in rules} for rules in (old, new))
    yield from (f"{path}: the rule {message!r} is gone" for message in before if message not in after)
    for message, rule in after.items():
        if message not in before and not any(f".{name}" in rule for name in added_fields):
            yield f"{path}: the rule {message!r} is new, and about released fields"


def python_breaks(old, new, path):
    """Of two results of `interfaces.describe`."""
    for key in ("value", "async"):
        if key in old and old[key] != new.get(key):
            yield f"{path}: {key} was {old[key]!r}, and is {new.get(key)!r}"
    if "parameters" in old and not _takes_same_calls(old["parameters"], new.get("parameters")):
        yield f"{path}: took {old['parameters']}, and takes {new.get('parameters')}"
    for name, member in old.get("members", {}).items():
        if name in new.get("members", ()):
            yield from python_breaks(member, new["members"][name], f"{path}.{name}")
        else:
            yield f"{path}.{name}: gone"


def _takes_same_calls(old, new):
    if new is None:
        return False
    before, after = ({each.rstrip("="): each.endswith("=") for each in side} for side in (old, new))
    positions, new_positions = ([each for each in side if "POSITIONAL" in each] for side in (before, after))
    return (
        new_positions[: len(positions)] == positions
        and all(each in after and after[each] >= optional for each, optional in before.items())
        and all(optional for each, optional in after.items() if each not in before)
    )


def fields_of(document, path=""):
    """The type of each field of a JSON or YAML document, by its path. Null has no type."""
    found = {
        path: None if document is None else "number" if type(document) in (int, float) else type(document).__name__
    }
    if isinstance(document, dict):
        return merged_fields([found, *(fields_of(value, f"{path}.{key}") for key, value in document.items())])
    if isinstance(document, list):
        return merged_fields([found, *(fields_of(value, f"{path}[]") for value in document)])
    return found


def merged_fields(parts):
    found = {}
    for part in parts:
        found |= {path: kind or found.get(path) for path, kind in part.items()}
    return found


def field_breaks(old, new):
    for path, kind in old.items():
        if path not in new:
            yield from [] if path.endswith(_LOST_FIELDS) else [f"{path}: gone"]
        elif kind and new[path] and kind != new[path]:
            yield f"{path}: was {kind}, and is {new[path]}"
