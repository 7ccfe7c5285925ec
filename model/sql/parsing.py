"""From text to syntax trees, and from SQLGlot's failures to ours."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import NamedTuple

from sqlglot import Dialect, Dialects, exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from model.errors import InvalidError, UpriverError

# It warns of every statement that it only skims, quoting the SQL.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

DIALECTS = frozenset(dialect.value for dialect in Dialects) - {""}
_SYNONYMS = {
    "ansi": "",
    "awsathena": "athena",
    "generic": "",
    "hiveql": "hive",
    "mariadb": "mysql",
    "mssql": "tsql",
    "postgresql": "postgres",
    "sparksql": "spark",
    "sqlserver": "tsql",
}
# SQLGlot keeps what it cannot parse as an opaque command. Passing over these would lose lineage in silence.
_MOVES_DATA = re.compile(
    r"(?:insert|merge|replace|create)\b(?!.*\b(?:function|procedure|trigger)\b).*\bselect\b", re.I | re.S
)
# Statements that SQLGlot reads as the name of a column.
_BARE_COMMAND = re.compile(r"(?:abort|checkpoint|clear|discard|end|reload|reset|savepoint|start|vacuum)\b", re.I)
_BATCH_END = re.compile(r"^([ \t]*)GO(?=[ \t\r]*$)", re.I | re.M)
_TOKEN = re.compile(r"<Token token_type: [\w.]+, text: (.*?), line: .*>", re.DOTALL)
_CLASS = re.compile(r"<class '[\w.]+\.(\w+)'>")


class Parsed(NamedTuple):
    tree: exp.Expr
    text: str


def dialect_named(name: str | None) -> str:
    """SQLGlot's name for a dialect; empty for its generic one."""
    spelling = (name or "").strip().lower()
    if (known := _SYNONYMS.get(spelling, spelling)) and known not in DIALECTS:
        raise InvalidError(f"unknown SQL dialect {name!r}; choose from {', '.join(sorted(DIALECTS))}")
    return known


def parse(sql: str, dialect: str | None) -> list[Parsed]:
    grammar = Dialect.get_or_raise(dialect_named(dialect))
    sql = sql.removeprefix("\ufeff")
    if dialect_named(dialect) in ("tsql", "fabric"):
        sql = _BATCH_END.sub(r"\1; ", sql)
    parsed = []
    for is_separator, group in groupby(_tokens(sql, grammar), lambda token: token.token_type == TokenType.SEMICOLON):
        if not is_separator:
            tokens = list(group)
            text = sql[tokens[0].start : tokens[-1].end + 1]
            tree = _tree(tokens, sql, grammar)
            if tree is None or _is_no_statement(tree, text):
                raise _does_not_parse(sql, tokens[0].start, f"cannot read the statement {text[:40]!r}")
            parsed.append(Parsed(tree, text))
    return parsed


def _tokens(sql: str, grammar: Dialect) -> list[Token]:
    tokenizer = grammar.tokenizer()
    try:
        return tokenizer.tokenize(sql)
    except TokenError:
        read = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
        offset = len(sql) - len(sql[read:].lstrip())
        raise _does_not_parse(sql, offset, "a quote or comment is not closed, or a literal is malformed") from None


def _tree(tokens: list[Token], sql: str, grammar: Dialect) -> exp.Expr | None:
    try:
        return grammar.parser().parse(tokens, sql)[0]
    except ParseError as error:
        detail = error.errors[0] if error.errors else {}
        place = (detail.get("line"), detail.get("col"))
        token = next((token for token in tokens if (token.line, token.col) == place), tokens[0])
        reason = _CLASS.sub(r"\1", _TOKEN.sub(r"'\1'", detail.get("description") or str(error)))
        raise _does_not_parse(sql, token.start, f"{reason[:200]}, near {token.text[:40]!r}") from None


def _is_no_statement(tree: exp.Expr, text: str) -> bool:
    if isinstance(tree, exp.Command):
        return bool(_MOVES_DATA.match(text))
    if isinstance(tree, exp.Select):
        return not tree.expressions
    if _BARE_COMMAND.match(text):
        return False
    # To SQLGlot, any word or two are an expression.
    return isinstance(tree, exp.Condition | exp.Alias | exp.Star | exp.Tuple) and not isinstance(tree, exp.Query)


def _does_not_parse(sql: str, offset: int, reason: str) -> InvalidError:
    line, column = sql.count("\n", 0, offset) + 1, offset - sql.rfind("\n", 0, offset)
    return InvalidError(f"the SQL does not parse at line {line}, column {column}: {reason}")


@contextmanager
def explaining_failures() -> Iterator[None]:
    """SQLGlot accepts much that no database would, and fails in many ways on the rest. Neither may stop a caller."""
    try:
        yield
    except UpriverError:
        raise
    except RecursionError:
        raise InvalidError("the SQL is nested too deeply") from None
    except Exception as error:
        raise InvalidError(f"the SQL cannot be analysed: {type(error).__name__}: {str(error)[:200]}") from error
