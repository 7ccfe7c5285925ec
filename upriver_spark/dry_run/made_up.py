"""Rows that stand in for data. Both passes get the same ones, and no two reads of a script do."""

from __future__ import annotations

import re
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from pyspark.sql import Row
from pyspark.sql import types as T

# A script's own guards may refuse the usual values, as `assert bad.count() == 0` does. The command then tries these.
USUAL, NONE, ZERO, MANY, SAME = "usual", "none", "zero", "many", "same"
ROWS = 2
_DAY = re.compile(r"dt|date|day|_at\b|time|^ds$|\(ds\)", re.IGNORECASE)
_FIRST_DAY = datetime(2001, 2, 3)


def number(ordinal: int, variant: str) -> int:
    """For the script's `ordinal` read of one kind."""
    return {NONE: 0, ZERO: 0, MANY: 10_000_019 + ordinal, SAME: 2 + ordinal}.get(variant, 3 + ordinal)


def rows(schema: T.StructType, count: int, ordinal: int, variant: str) -> list[Row]:
    first = number(ordinal, variant)
    seeds = (first and first + 101 * row for row in range(0 if variant == NONE else count))
    return [_value(schema, "", seed, variant) for seed in seeds]


def _value(kind: T.DataType, name: str, seed: int, variant: str) -> Any:
    day = _FIRST_DAY + timedelta(days=seed % 5000)
    if isinstance(kind, T.StructType):
        values = (_value(each.dataType, each.name, seed and seed + 11 * n, variant) for n, each in enumerate(kind))
        return Row(*kind.names)(*values)
    if isinstance(kind, T.ArrayType):
        return [_value(kind.elementType, name, seed + n, variant) for n in range(ROWS if seed else 0)]
    if isinstance(kind, T.MapType):
        return {_value(kind.keyType, name, seed, variant): _value(kind.valueType, name, seed, variant)}
    if isinstance(kind, (T.StringType, T.VarcharType, T.CharType)):
        return day.date().isoformat() if _DAY.search(name) or variant == MANY else str(seed)
    # An irregular fraction shows a change of rounding.
    fraction = seed and seed + 0.37109375
    by_type: tuple[tuple[Any, Any], ...] = (
        (T.BooleanType, bool(seed)),
        (T.IntegralType, seed),
        (T.DecimalType, round(Decimal(fraction), getattr(kind, "scale", 0))),
        (T.FractionalType, float(fraction)),
        (T.DateType, date(day.year, day.month, day.day)),
        ((T.TimestampType, T.TimestampNTZType), day + timedelta(seconds=14706)),
        (T.DayTimeIntervalType, timedelta(seconds=seed)),
        (T.BinaryType, bytearray(str(seed).encode())),
    )
    return next((value for kinds, value in by_type if isinstance(kind, kinds)), None)
