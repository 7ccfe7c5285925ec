"""What becomes of a column's readers when it gets another type."""

from functools import lru_cache
from typing import Literal

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types

from model.sql import spelling
from model.sql.functions import type_name
from model.sql.parsing import parse_type
from model.sql.rewriting import HIVE_FAMILY

_T = exp.DType
_SERIALS = (_T.SMALLSERIAL, _T.SERIAL, _T.BIGSERIAL)
# Within a family, a value of one class fits into any later one, though it may behave differently there.
_FAMILIES: dict[str, list[set[exp.DType]]] = {
    "number": [
        {*exp.DataType.INTEGER_TYPES, *_SERIALS},
        set(exp.DataType.REAL_TYPES) - {_T.FLOAT, _T.DOUBLE},
        set(exp.DataType.NUMERIC_TYPES),
    ],
    "text": [{*exp.DataType.TEXT_TYPES, _T.BPCHAR, _T.MEDIUMTEXT, _T.LONGTEXT, _T.TINYTEXT}],
    "time of day": [{_T.TIME, _T.TIMETZ}],
    "moment": [{_T.DATE, _T.DATE32}, set(exp.DataType.TEMPORAL_TYPES)],
}
# The only changes of type that are harmless: from each of these to a later one of its row, if the sizes allow.
_WIDENINGS = [
    [_T.TINYINT, _T.SMALLINT, _T.SMALLSERIAL, _T.MEDIUMINT, _T.INT, _T.SERIAL, _T.BIGINT, _T.BIGSERIAL, _T.INT128],
    [_T.UTINYINT, _T.USMALLINT, _T.UMEDIUMINT, _T.UINT, _T.UBIGINT],
    [_T.UTINYINT, _T.SMALLINT],
    [_T.UTINYINT, _T.USMALLINT, _T.INT],
    [_T.UTINYINT, _T.USMALLINT, _T.UINT, _T.BIGINT],
    [_T.FLOAT, _T.DOUBLE],
    [_T.DECIMAL, _T.BIGDECIMAL],
    [_T.TINYTEXT, _T.VARCHAR, _T.NVARCHAR, _T.TEXT, _T.MEDIUMTEXT, _T.LONGTEXT],
]
_DIGITS = {_T.TINYINT: 3, _T.SMALLINT: 5, _T.INT: 10, _T.BIGINT: 19}
# In these, a type without a size has no limit.
_UNBOUNDED = {
    _T.DECIMAL: {"bigquery", "oracle", "postgres"},
    _T.VARCHAR: {"", "athena", "clickhouse", "duckdb", "postgres", "presto", "snowflake", "trino", *HIVE_FAMILY},
}


@lru_cache(maxsize=1024)
def type_named(text: str | None, dialect: str) -> exp.DataType | None:
    """A type as a schema facet gives it."""
    try:
        return _known(parse_type(text, dialect)) if text else None
    except (SqlglotError, ValueError):
        return None


@lru_cache(maxsize=1024)
def in_the_plan(text: str | None, dialect: str) -> str | None:
    return type_name(kind, dialect) if (kind := type_named(text, dialect)) else None


def type_of(expression: exp.Expr, dialect: str) -> exp.DataType | None:
    """As far as the expression alone says, as a cast, a comparison or a function such as `concat` does."""
    return _known(annotate_types(expression.copy(), dialect=dialect).type)


def may_count_rows(kind: exp.DataType | None) -> bool:
    """A text may too, as with the default `'INV-' || nextval('invoices')`."""
    return not (kind and kind.is_type(_T.BOOLEAN, *exp.DataType.TEMPORAL_TYPES))


def is_akin(old: exp.DataType, new: exp.DataType) -> bool:
    return _class(old)[0] == _class(new)[0]


def change(old: exp.DataType, new: exp.DataType, dialect: str) -> Literal["retyped", "expression"] | None:
    """`retyped` if some values no longer fit, and `expression` if all do but may compute otherwise, as `7 / 2` does."""
    if old.this == new.this and spelling.of_type(old, dialect) != spelling.of_type(new, dialect):
        return "retyped"
    if old.sql().lower() == new.sql().lower() and old.args.get("nullable") == new.args.get("nullable"):
        return None
    (family, rank), (new_family, new_rank) = _class(old), _class(new)
    if family != new_family or family not in _FAMILIES or new_rank < rank or not _has_room(old, new, dialect):
        return "retyped"
    is_unbounded_text = old.this == _T.TEXT and new.this == _T.VARCHAR
    is_wider = any(old.this in row and new.this in row[row.index(old.this) :] for row in _WIDENINGS)
    if is_wider or is_unbounded_text or (old.this == new.this and old.this not in (_T.CHAR, _T.NCHAR)):
        return None
    return "retyped" if family == "number" and rank == new_rank else "expression"


def stores_otherwise(old: exp.DataType, new: exp.DataType) -> bool:
    """Whether the same INSERT may leave other values in a column that was only widened: less rounded, or numbered."""
    if (old.this in _SERIALS) != (new.this in _SERIALS):
        return True
    if _class(new) == ("number", 1):
        return _sizes(old)[1:2] != _sizes(new)[1:2]  # The digits after the point.
    is_rounded = _class(new) == ("number", 2) or _class(new)[0] in ("moment", "time of day")
    return is_rounded and (old.this, _sizes(old)) != (new.this, _sizes(new))


def _has_room(old: exp.DataType, new: exp.DataType, dialect: str) -> bool:
    was, now = _sizes(old), _sizes(new)
    if _class(new) == ("number", 0):  # A size is only how wide it is shown.
        return True
    if not now:
        is_limited = new.this in (_T.CHAR, _T.NCHAR, _T.TINYTEXT) or dialect not in _UNBOUNDED.get(new.this, [dialect])
        return not is_limited or any(size.name.upper() == "MAX" for size in new.expressions)
    was = was or ([_DIGITS[old.this], 0] if old.this in _DIGITS else [0, 0] if old.this == _T.DATE else [])
    # A decimal needs as many digits as before on either side of its point.
    return bool(was) and now[1] >= was[1] and now[0] - now[1] >= was[0] - was[1]


def _known(kind: object) -> exp.DataType | None:
    return kind if isinstance(kind, exp.DataType) and kind.this not in (_T.UNKNOWN, _T.NULL, _T.USERDEFINED) else None


def _class(kind: exp.DataType) -> tuple[str, int]:
    found = ((family, at) for family, sets in _FAMILIES.items() for at, kinds in enumerate(sets) if kind.this in kinds)
    return next(found, (kind.this.name, 0))


def _sizes(kind: exp.DataType) -> list[int]:
    sizes = [int(size.name) for size in kind.expressions if size.name.isdigit()]
    return [*sizes, 0] if sizes else []
