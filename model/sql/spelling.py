"""SQLGlot reads as one some words that databases tell apart: T-SQL's `REAL` and `FLOAT`, or its units `y` and `yy`.

So a word of a call or a type that is not in the tree counts as it is spelled, unless it is listed here as a synonym.
It also ranks operators alike for all databases, so parentheses count unless all of those agree.
"""

import re
from collections.abc import Iterator

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from model.sql.lexing import STRINGS, Lexed, closing
from model.sql.syntax import AROUND_A_CALL

_FUNCTIONS = frozenset(
    {"ceiling", "char_length", "character_length", "iff", "ifnull", "iif", "lcase", "now", "pow", "substr", "ucase"}
)
_CASED_FUNCTIONS = frozenset({"bigquery", "clickhouse"})
_UNITS = frozenset({"dd", "hh", "mi", "mm", "qq", "ss", "wk", "yy", "yyyy"})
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
_VALUES = STRINGS | {TokenType.NUMBER, TokenType.VAR}
_ARITHMETIC = (exp.Add, exp.Div, exp.Mod, exp.Mul, exp.Neg, exp.Sub)
_OPERATORS = (exp.Between, exp.Binary, exp.In, exp.Unary)
# These are operators only to SQLGlot, or bind less tightly than any other in every database.
_LOOSEST = (exp.And, exp.Dot, exp.Escape, exp.Kwarg, exp.Not, exp.Or, exp.Paren, exp.PropertyEQ)


def note_call(call: exp.Expr, tokens: list[Token]) -> None:
    """SQLGlot says where a call stands only if it has no syntax of its own."""
    while isinstance(call, AROUND_A_CALL):
        call = call.this
    if call.meta_get("start") is None:
        call.update_positions(tokens[0])


def note_type(kind: exp.Expr, tokens: list[Token]) -> None:
    kind.meta["spelled"] = " ".join(token.text for token in tokens).upper()


def of_call(call: exp.Func, source: Lexed) -> list[str]:
    if (at := source.places.get(call.meta_get("start"))) is None:
        return []
    name, is_unknown = source.tokens[at].text, type(call) is exp.Anonymous
    if source.words[at] and not (is_unknown and source.dialect in _CASED_FUNCTIONS):
        name = name.lower()
    words = [] if name in _FUNCTIONS or name == call.sql_name().lower() else [name]
    if not (arguments := list(_bare_arguments(source, at + 1))):
        return words
    nodes = list(call.walk())
    held = {(each.meta_get("start"), each.name) for each in nodes if isinstance(each, exp.Identifier | exp.Literal)}
    units = {each.name.lower() for each in nodes if isinstance(each, exp.Var)}
    for token in (each for each in arguments if (each.start, each.text) not in held):
        word = token.text.lower()
        if not (units and ({word, word.removesuffix("s")} & units or word in _UNITS)):
            words.append(token.text if token.token_type in STRINGS else word)
    return words


def _bare_arguments(source: Lexed, start: int) -> Iterator[Token]:
    """Those that are one word, number or text, in the parentheses that open here."""
    depth, words = 0, source.words
    for at in range(start, closing(source.tokens, start) or start):
        depth += (words[at] == "(") - (words[at] == ")")
        is_alone = words[at - 1] in ("(", ",", "FORMAT") and words[at + 1] in (")", ",", "FROM")
        if depth == 1 and is_alone and source.tokens[at].token_type in _VALUES:
            yield source.tokens[at]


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
