"""Between the fields of a schema facet, of any producer, and Spark's JSON for a schema."""

import re
from collections.abc import Sequence
from typing import Any

_SPELLINGS = {
    "string": "text varchar char character nvarchar nchar bpchar uuid json jsonb name clob citext enum varchar2",
    "long": "bigint int8 int64 bigserial",
    "integer": "int int4 int32 serial mediumint",
    "short": "smallint int2",
    "byte": "tinyint",
    "double": "float8 float64",
    "float": "real float4",
    "boolean": "bool bit",
    "binary": "bytea blob bytes varbinary",
    "date": "",
    "timestamp": "timestamptz datetime datetime2 timestamp_tz timestamp_ltz time",
    "timestamp_ntz": "",
    "void": "null",
    "variant": "",
}
_TYPES = {spelling: kind for kind, others in _SPELLINGS.items() for spelling in (kind, *others.split())}
_DECIMAL = re.compile(r"(?:decimal|numeric|number|bignumeric)(?:\((\d+)(?:, ?(\d+))?\))?")
_NESTED = re.compile(r"(array|map|struct)<(.*)>", re.DOTALL)


def spark_schema(fields: Sequence[dict[str, Any]]) -> tuple[dict[str, Any], list[str]]:
    """With the columns whose types are unknown, and are taken for text."""
    kinds = {each["name"]: _type(each) for each in fields}
    return _struct({name: kind or "string" for name, kind in kinds.items()}), [n for n in kinds if not kinds[n]]


def _struct(kinds: dict[str, Any]) -> dict[str, Any]:
    fields = [{"name": name, "type": kind, "nullable": True, "metadata": {}} for name, kind in kinds.items()]
    return {"type": "struct", "fields": fields}


def _type(field: dict[str, Any]) -> Any:
    text, members = (field.get("type") or "").strip(), field.get("fields") or []
    if nested := _NESTED.fullmatch(text):
        text, members = nested[1], members or [_member(each, nested[1]) for each in _split(nested[2])]
    elif text.endswith("[]") or text.startswith("_"):
        text, members = "array", [{"name": "_element", "type": text.removesuffix("[]").removeprefix("_")}]
    if (text := text.lower()) in ("array", "map", "struct", "record"):
        kinds = [_type(each) for each in members]
        if not (kinds and all(kinds)):
            return None
        struct = _struct({each["name"]: kind for each, kind in zip(members, kinds, strict=True)})
        if text == "array":
            return {
                "type": text,
                "elementType": kinds[0] if members[0]["name"] == "_element" else struct,
                "containsNull": True,
            }
        return (
            {"type": text, "keyType": kinds[0], "valueType": kinds[-1], "valueContainsNull": True}
            if text == "map"
            else struct
        )
    if decimal := _DECIMAL.fullmatch(text):
        return f"decimal({min(int(decimal[1]), 38)},{decimal[2] or 0})" if decimal[1] else "decimal(38,18)"
    return _TYPES.get(re.split(r"[ (]", text)[0])


def _member(text: str, within: str) -> dict[str, str]:
    name, _, kind = text.partition(":") if within == "struct" else ("_element", "", text)
    return {"name": name.strip(" `"), "type": kind}


def _split(text: str) -> list[str]:
    """At the commas that no bracket holds."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "<(") - (character in ">)")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def facet_fields(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """As the listener sends them, from Spark's types by name."""
    return [_facet_field(name, kind) for name, kind in columns.items()]


def _facet_field(name: str, kind: Any) -> dict[str, Any]:
    if isinstance(kind, str):
        return {"name": name, "type": kind}
    inner = {"elementType": "_element", "keyType": "key", "valueType": "value"}
    members = {member: kind[key] for key, member in inner.items() if key in kind}
    members |= {each["name"]: each["type"] for each in kind.get("fields", ())}
    return {"name": name, "type": kind["type"], "fields": facet_fields(members)}
