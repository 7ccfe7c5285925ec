"""SQLGlot reads as one some words that databases tell apart: T-SQL's `REAL` and `FLOAT`, or its units `y` and `yy`.

So a word of a call or a type that is not in the tree counts as it is spelled, unless it is listed here as a synonym.
It also ranks operators alike for all databases, so parentheses count unless all of those agree.
"""

import re
from collections.abc import Callable, Iterator

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from model.sql.lexing import STRINGS, Lexed
from model.sql.syntax import AROUND_A_CALL, given

_FUNCTIONS = frozenset(
    {"ceiling", "char_length", "character_length", "iff", "ifnull", "iif", "lcase", "now", "pow", "substr", "ucase"}
)
_CASTS_TIMES = frozenset({"", "bigquery", "databricks", "duckdb", "hive", "postgres", "redshift", "snowflake", "spark"})
# Elsewhere it depends on the version, or the dialect stands for several databases.
_NULLS_HAVE_A_PLACE = frozenset(
    {"athena", "bigquery", "clickhouse", "databricks", "duckdb", "oracle", "postgres", "presto", "redshift"}
    | {"snowflake", "spark", "sqlite", "trino"}
)
_QUOTES_UNITS = frozenset({"athena", "duckdb", "oracle", "postgres", "presto", "trino"})
_CASED_FUNCTIONS = frozenset({"bigquery", "clickhouse"})
_UNITS = frozenset({"dd", "hh", "mi", "mm", "qq", "ss", "wk", "yy", "yyyy"})
_UNIT = re.compile(r"\w*(?:year|quarter|month|week|day|hour|minute|second|epoch)\w*|[dhmnqswy]{1,4}|do[wy]|mi|wk")
_TYPES = frozenset(
    {"BOOL", "BYTEA", "BYTES", "CHAR", "CHARACTER", "DEC", "FLOAT4", "FLOAT64", "FLOAT8", "INT16", "INT2"}
    | {"INT32", "INT4", "INT64", "INTEGER", "LOCAL", "LONG", "NUMERIC", "PRECISION", "ROW", "SHORT", "STRING", "TIME"}
    | {"TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ", "TIMESTAMP_TZ", "VARCHAR2", "VARYING", "WITH", "WITHOUT", "ZONE"}
)
_TYPES_IN = {
    "duckdb": {"INT8", "REAL", "VARCHAR"},
    "snowflake": {"FLOAT", "NUMBER"},
    **{dialect: {"FLOAT", "INT8", "REAL"} for dialect in ("postgres", "redshift")},
    **{dialect: {"REAL", "VARCHAR"} for dialect in ("", "databricks", "spark")},
}
_WORD = re.compile(r"\w+")
_NAMES = {TokenType.IDENTIFIER, TokenType.VAR}
_VALUES = STRINGS | _NAMES | {TokenType.NUMBER}
_ARITHMETIC = (exp.Add, exp.Div, exp.Mod, exp.Mul, exp.Neg, exp.Sub)
_OPERATORS = (exp.Between, exp.Binary, exp.In, exp.Unary)
# These are operators only to SQLGlot, or bind less tightly than any other in every database.
_LOOSEST = (exp.And, exp.Dot, exp.Escape, exp.Kwarg, exp.Not, exp.Or, exp.Paren, exp.PropertyEQ)


def notes_for(dialect: str) -> dict[str, Callable[[exp.Expr, list[Token]], None]]:
    """By the step of SQLGlot's parser: what to note on its result, given the tokens that it took."""
    notes = {"_parse_function_call": _note_call, "_parse_types": _note_type}
    return {**notes} if dialect in _NULLS_HAVE_A_PLACE else {**notes, "_parse_ordered": _note_nulls}


def _note_nulls(key: exp.Expr, tokens: list[Token]) -> None:
    if len(tokens) > 2 and tokens[-2].text.upper() == "NULLS":
        key.set("says_where_nulls_go", True)


def _note_call(call: exp.Expr, tokens: list[Token]) -> None:
    """SQLGlot says where a call stands only if it has no syntax of its own."""
    while isinstance(call, AROUND_A_CALL):
        call = call.this
    if call.meta_get("start") is None:
        call.update_positions(tokens[0])


def _note_type(kind: exp.Expr, tokens: list[Token]) -> None:
    kind.meta["spelled"] = " ".join(token.text for token in tokens).upper()
    kind.meta["start"] = tokens[0].start if tokens else None


def is_typed_literal(cast: exp.Cast, dialect: str) -> bool:
    """`DECIMAL '1.5'` takes its size from its text, where a cast has a default. A date has none."""
    kind, text = cast.to.meta_get("start"), cast.this.meta_get("start")
    is_a_cast = cast.is_type("date") or (cast.is_type(*exp.DataType.TEMPORAL_TYPES) and dialect in _CASTS_TIMES)
    return kind is not None and text is not None and kind < text and not is_a_cast


def is_suffix(alias: exp.Expr, source: Lexed) -> bool:
    """SQLGlot takes the `f` of Oracle's `1.5f` for an alias."""
    at = source.places.get(alias.meta_get("start"), 0) if alias.arg_key == "alias" else 0
    before = source.tokens[at - 1]
    return bool(at) and before.token_type == TokenType.NUMBER and before.end + 1 == source.tokens[at].start


def of_call(call: exp.Func, source: Lexed) -> tuple[list[str], list[str]]:
    """The words of it that the tree lacks, and those among them that may name a column."""
    if (at := source.places.get(call.meta_get("start"))) is None:
        return [], []
    name, is_unknown = source.tokens[at].text, type(call) is exp.Anonymous
    if source.words[at] and not (is_unknown and source.dialect in _CASED_FUNCTIONS):
        name = name.lower()
    is_pattern = name == "substr" and any(each.is_string for each in given(call, "start", "length"))  # In Postgres.
    words = [] if (name in _FUNCTIONS and not is_pattern) or name == call.sql_name().lower() else [name]
    units, names = {each.name.lower() for each in call.find_all(exp.Var)}, []
    for first, *others in _lost_arguments(call, at, source):
        word = first.text.lower()
        if others:
            words.append(source.words_of([first, *others]))
        elif first.token_type in _VALUES and not (units and ({word, word.removesuffix("s")} & units or word in _UNITS)):
            words.append(first.text if first.token_type in STRINGS else word)
        if not others and first.token_type in _NAMES and (quotes_its_unit(call, source) or not _UNIT.fullmatch(word)):
            names.append(first.text)
    return words, names


def quotes_its_unit(call: exp.Expr, source: Lexed) -> bool:
    """Then the name in `date_trunc(period, at)` is a column's, though SQLGlot takes it for the unit."""
    return source.dialect in _QUOTES_UNITS and "unit" in call.arg_types


def _lost_arguments(call: exp.Func, at: int, source: Lexed) -> Iterator[list[Token]]:
    nodes = list(call.walk())
    held = {(each.meta_get("start"), each.name) for each in nodes if isinstance(each, exp.Identifier | exp.Literal)}
    calls = {each.meta_get("start") for each in nodes if isinstance(each, exp.Func)}
    for argument in _arguments(source, at + 1):
        if not any((token.start, token.text) in held or token.start in calls for token in argument):
            yield argument


def _arguments(source: Lexed, start: int) -> Iterator[list[Token]]:
    """The tokens of each, in the parentheses that open here."""
    depth, first = 0, start + 1
    for at in range(start, len(source.words)) if source.words[start : start + 1] == ["("] else ():
        depth += ((word := source.words[at]) == "(") - (word == ")")
        if not depth or (depth == 1 and word in (",", "FORMAT", "FROM")):
            yield from [source.tokens[first:at]] if first < at else ()
            first = at + 1
        if not depth:
            return


def of_type(kind: exp.DataType, dialect: str) -> list[str]:
    """Only without a size is Oracle's NUMBER more than a DECIMAL. SQLite goes by the letters in a type's name."""
    held = _WORD.findall(kind.sql().upper() + " NUMBER" * bool(kind.expressions))
    known = {*held, *_TYPES_IN.get(dialect, ()), *(["INTEGER"] if dialect == "sqlite" else _TYPES)}
    return [word for word in _WORD.findall(as_written(kind)) if word not in known]


def as_written(kind: exp.DataType) -> str:
    return str(kind.meta_get("spelled") or "")


def rests_on_precedence(node: exp.Expr) -> bool:
    """Whether it is the operand of another operator, where a database may group the two otherwise."""
    outer = node.parent
    if not (isinstance(node, _OPERATORS) and isinstance(outer, _OPERATORS)) or isinstance(outer, _LOOSEST):
        return False
    if isinstance(outer, exp.Predicate):
        return isinstance(node, exp.Not | exp.Predicate) and {type(node), type(outer)} != {exp.Is}
    return type(node) is not type(outer) and not (isinstance(node, _ARITHMETIC) and isinstance(outer, _ARITHMETIC))
