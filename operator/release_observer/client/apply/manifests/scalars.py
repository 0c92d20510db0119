"""YAML scalars as kubectl types them. PyYAML's own rules differ on `y`, `1e3`, `0o17`, `12:30`, dates and more."""

import base64
import binascii
import math
import re
import struct

Scalar = str | int | float | bool | None

# The tag of a scalar that has neither quotes nor a tag of its own.
PLAIN = "?"

_TAG_PREFIX = "tag:yaml.org,2002:"
_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
}
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"\.[0-9]+(_[0-9]+)*([eE][-+]?[0-9]+(_[0-9]+)*)?")
_TYPES_OF_TAG = {"bool": (bool,), "int": (int,), "float": (int, float), "null": (type(None),)}
_INT64 = range(-(2**63), 2**63)


def resolve(text: str, tag: str) -> Scalar:
    """Raises ValueError for a value that JSON cannot hold, or that contradicts its tag."""
    if tag == PLAIN:
        return _untagged(text)
    name = tag.removeprefix(_TAG_PREFIX)
    if name == "binary":
        try:
            return base64.b64decode("".join(text.split()), validate=True).decode(errors="replace")
        except binascii.Error:
            raise ValueError("a !!binary value is not base64") from None
    if name not in _TYPES_OF_TAG:
        return text
    value = _untagged(text)
    if type(value) not in _TYPES_OF_TAG[name]:
        raise ValueError(f"the value is not a !!{name}")
    return value


def as_json(value: Scalar) -> Scalar:
    """Go writes 3.0 as 3, so `replicas: 3.0` is accepted; and it holds integers past 64 bits as floats."""
    if isinstance(value, float) and value.is_integer() and int(value) in _INT64:
        return int(value)
    if isinstance(value, int) and value not in _INT64:
        return float(value)
    return value


def json_number(digits: str) -> Scalar:
    if not math.isfinite(number := float(digits)):
        raise ValueError("a number is not finite")
    return as_json(int(digits) if digits.lstrip("-").isdecimal() else number)


def as_key(value: Scalar) -> str:
    if value is None:
        raise ValueError("a key is empty or null; put it in quotes")
    if isinstance(value, bool):
        return str(value).lower()
    return _shortest_single(value) if isinstance(value, float) else str(value)


def _untagged(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(f"JSON has no number {text}; put it in quotes")
    if text[0] == "." and not _FRACTION.fullmatch(text):
        return text
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        number = int(digits, 8 if match["octal"] else 0)
        if number in _INT64 or (digits[0] not in "+-" and number < 2**64):
            return number
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return text


def _shortest_single(number: float) -> str:
    """A float that is a key is printed with the fewest digits that identify it in single precision."""
    try:
        single = struct.pack("<f", number)
        digits = next(count for count in range(1, 10) if struct.pack("<f", float(f"{number:.{count}g}")) == single)
    except OverflowError:
        raise ValueError("a key is too large a number; put it in quotes") from None
    rounded = float(f"{number:.{digits}g}")
    return f"{rounded:.{max(digits, 6) if abs(rounded) < 1e6 else digits}g}"
