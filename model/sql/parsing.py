"""From text to syntax trees, and from SQLGlot's failures to ours."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from itertools import cycle, pairwise
from math import inf
from time import monotonic, thread_time
from typing import NamedTuple

from sqlglot import Dialects, ErrorLevel, Parser, exp
from sqlglot.errors import ParseError
from sqlglot.tokenizer_core import Token, TokenType

from model import deadline
from model.errors import InvalidError, TooLargeError, UpriverError
from model.sql import spelling
from model.sql.blocks import Piece, Splitter, Surroundings
from model.sql.boundaries import VERBS
from model.sql.commands import Role, hints_that_count, respelled, role_of
from model.sql.lexing import UNFILLED, Lexed, engine, word_of
from model.sql.rewriting import HIVE_FAMILY, inline_named_expressions, is_json_arrow, plain_definition, rephrased

# It warns of every statement that it only skims, quoting the SQL.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

# Of the processor's time, for SQL in an event. A question has its own limits.
MOST_SECONDS = 5
MOST_CHARACTERS = 1_000_000

DIALECTS = frozenset(dialect.value for dialect in Dialects) - {""}
_SYNONYMS = {
    "ansi": "",
    "awsathena": "athena",
    "cockroachdb": "postgres",
    "db2": "",
    "generic": "",
    "glue": "spark",
    "greenplum": "postgres",
    "hiveql": "hive",
    "impala": "hive",
    "mariadb": "mysql",
    "mssql": "tsql",
    "postgresql": "postgres",
    "sparksql": "spark",
    "sqlserver": "tsql",
    "synapse": "tsql",
    "vertica": "postgres",
    "watsonx_presto": "presto",
}
# They are read as Postgres, but put nulls elsewhere unless told.
_OWN_NULL_ORDER = frozenset({"cockroachdb", "vertica"})
# SQLGlot keeps what it cannot parse as an opaque command. One that holds a query is a mistake, or beyond it.
_MOVES_DATA = re.compile(r"(?:insert|merge|replace|create|alter\s+view)\b.*\bselect\b", re.I | re.S)
# Athena runs these on Hive, and the rest on Trino.
_DEFINES_A_TABLE = re.compile(r'(?is)(?:alter|create) (?:external )?table [^"](?!.*\bas[ (]+(?:select|with)\b)')
# The tree does not tell such SQL from other SQL: the order of pipes, or `!~ ANY` from `NOT … ~ ANY`.
_MISREAD = re.compile(r"\|>|(?:!~~?\*?|NOT\s+[IR]?LIKE)\s*(?:ANY|ALL|SOME)\b", re.IGNORECASE)
# Its blocks work from within comments too.
_JINJA = re.compile(r"(?>.*?\{%[-+]?\s*+[a-z]).*%\}", re.DOTALL)
# These look back at the statement before, whatever that was.
_READS_A_RESULT = re.compile(r"\bresult_scan\b|@@rowcount\b", re.IGNORECASE)
# In these, the name of a procedure or the value of a setting keeps its case without quotes.
_CASED_COMMANDS = HIVE_FAMILY | {"bigquery", "clickhouse"}
_CLIENT_MARKS = tuple("!.:@\\")
# But for one that is only explained, or is on the catalog or a trigger's own rows.
_HOLDS_A_QUERY = re.compile(
    r"(?!DENY|DESC|EXPLAIN|GRANT|REVOKE)(?>.*?\bSELECT\b).*\b(?:FROM|JOIN) "
    r"(?!ALL_|DBA_|PG_|USER_TAB|(?:DELETED|INFORMATION_SCHEMA|INSERTED|SYS|SYSOBJECTS)\b)"
)
_QUOTED_LENGTH = 80
_READING_WORDS = frozenset(
    {"ASSERT", "CASE", "DECLARE", "ELSEIF", "ELSIF", "EXIT", "FOR", "IF", "LET", "OPEN", "PRINT", "RAISE", "RETURN"}
    | {"SELECT", "SET", "WHEN", "WHILE"}
)
_PART = r"""(?:"[^"\n]+"|`[^`\n]+`|\[[^\]\n]+\]|\b[^\W\d]\w*+)"""
_NAME = re.compile(
    r"(?:\b(table|from|join|delete\s+from|(?:insert|merge|copy)\s+into|truncate)\s+(?:table\s+|if\s+exists\s+|only\s+)*)?"
    rf"(?<![@:#$\w])({_PART}(?:\.{_PART})*+)(?![$\w{{(])",
    re.IGNORECASE,
)
_NO_TABLES = re.compile(r"\b(?:extract|overlay|substring|trim)\s*\([^()]*\)|\bdistinct\s+from\b", re.IGNORECASE)
_CTE = re.compile(r"(?:\bwith|\brecursive|,)\s*(\w+)\s+as\s*\(", re.IGNORECASE)
_MOST_NAMES = 100
_TOKEN = re.compile(r"<Token token_type: [\w.]+, text: (.*?), line: .*>", re.DOTALL)
_CLASS = re.compile(r"<class '[\w.]+\.(\w+)'>")


class Parsed(NamedTuple):
    """A statement of a script. It has a `tree` if its role is `data`, and says why if it is `unfollowed`."""

    source: Lexed
    tokens: list[Token]
    text: str
    surroundings: Surroundings
    role: Role
    tree: exp.Expr | None = None
    unfollowed: str | None = None
    # What counts and is not in its tree: words that would not parse, and hints.
    lost: str = ""

    @property
    def words(self) -> str:
        return self.source.words_of(self.tokens)

    @property
    def command(self) -> str:
        """All that counts of a statement that has no plan. Paths keep their case."""
        if self.text.startswith(_CLIENT_MARKS) or "/" in (words := self.words):
            return self.text
        pairs = pairwise(self.tokens) if self.source.dialect in _CASED_COMMANDS else ()
        names = (token.text for before, token in pairs if token.token_type == TokenType.VAR or before.text == ".")
        return " ".join([words, *names])

    @property
    def may_write(self) -> bool:
        return word_of(self.tokens[0]) not in _READING_WORDS

    def names(self) -> dict[tuple[str, ...], str]:
        """What may be the names of tables, in strings too, each with the word before it if that says it is one."""
        found: dict[tuple[str, ...], str] = {}
        text = _NO_TABLES.sub("", self.source.without_comments(self.tokens))
        defined = {name.lower() for name in _CTE.findall(text)}
        for name in _NAME.finditer(text):
            parts = tuple(part.strip('"`[]') for part in re.findall(_PART, name[2]))
            is_word = name[2].upper() in engine("").tokenizer_class.KEYWORDS or name[2].lower() in defined
            if not is_word and (parts in found or len(found) < _MOST_NAMES):
                before = (name[1] or "").upper()
                found[parts] = found.get(parts) or ("" if before == "FROM" and "SELECT" not in text.upper() else before)
        return found


def dialect_named(name: str | None) -> str:
    """SQLGlot's name for a dialect; empty for its generic one."""
    spelling = (name or "").strip().lower()
    if (known := _SYNONYMS.get(spelling, spelling)) and known not in DIALECTS:
        raise InvalidError(f"unknown SQL dialect {name!r}; choose from {', '.join(sorted(DIALECTS))}")
    return known


def parse(sql: str, dialect: str | None) -> list[Parsed]:
    """The statements of a script, but for the harmless ones."""
    if len(sql) > MOST_CHARACTERS and deadline.seconds_left() in (None, inf):
        raise TooLargeError(f"the SQL is longer than {MOST_CHARACTERS:,} characters")
    pieces = Splitter(Lexed(sql, dialect_named(dialect))).pieces()
    found = [parsed for piece in pieces for parsed in _parsed(piece)]
    if (dialect or "").strip().lower() in _OWN_NULL_ORDER:
        found = [each._replace(lost=each.lost + each.words) if " NULLS " in each.words else each for each in found]
    if any(parsed.role == "harmless" for parsed in found) and _READS_A_RESULT.search(sql):
        return [parsed._replace(role="setting") if parsed.role == "harmless" else parsed for parsed in found]
    return [parsed for parsed in found if parsed.role != "harmless"]


def parse_type(text: str, dialect: str) -> exp.Expr | None:
    """As much of it as can be read. Raises SQLGlot's errors."""
    parser = _parser(dialect)(ErrorLevel.IGNORE, dialect=engine(dialect))
    return parser.parse_into(exp.DataType, engine(dialect).tokenize(text), text)[0]


def not_followed(text: str, reason: str) -> str:
    """How an answer names a statement that was not understood whole."""
    line = " ".join(text[: 10 * _QUOTED_LENGTH].split())
    return f"{line if len(line) <= _QUOTED_LENGTH else line[: _QUOTED_LENGTH - 1] + '…'}: {reason}"


def _parsed(piece: Piece) -> list[Parsed]:
    deadline.check()
    source, tokens, surroundings, unfollowed, is_control = piece
    parsed = Parsed(source, tokens, source.text_of(tokens), surroundings, "unfollowed", unfollowed=unfollowed)
    if parsed.text.startswith(_CLIENT_MARKS):  # To a shell, `--` begins an option.
        parsed = parsed._replace(text=source.with_comments(tokens).strip())
    if unfollowed or is_control:
        return [_without_plan(parsed, "control") if is_control else parsed]
    if (first := word_of(tokens[0])) not in ("SELECT", "WITH", "MERGE", "DELETE"):
        plain = source.without_comments(tokens)
        is_hives = source.dialect == "athena" and _DEFINES_A_TABLE.match(plain)
        if synonym := (plain, "") if is_hives else respelled(plain):
            others = parse(synonym[0], "hive" if is_hives else source.dialect)
            return [
                each._replace(text=parsed.text, surroundings=surroundings, lost=synonym[1] or each.lost)
                for each in others
            ]
        if (role := role_of([word_of(token) for token in tokens], plain)) != "data":
            return [_without_plan(parsed, role)]
    try:
        tree, read = _tree(tokens, source)
    except InvalidError:
        has_placeholder = any(UNFILLED in token.text for token in tokens)
        # A procedural language has more kinds of statement than any list of ours, and so has COPY of options.
        is_sure = not surroundings.is_procedural or (first in VERBS and not surroundings.is_stored)
        if is_sure and not has_placeholder and first not in ("COPY", "EXPORT", "RENAME", "UNLOAD"):
            raise
        return [parsed._replace(unfollowed="a placeholder has no value" if has_placeholder else "it does not parse")]
    return [parsed._replace(role="data", tree=tree, lost=_lost(tokens, read, source))]


def _without_plan(parsed: Parsed, role: Role) -> Parsed:
    """Whatever else it is, as an ASSERT or a PRINT, a query within it needs its tables."""
    if role != "unfollowed" and _HOLDS_A_QUERY.match(" ".join(map(word_of, parsed.tokens))):
        return parsed._replace(unfollowed="what it reads is not traced")
    return parsed._replace(role=role)


def _lost(tokens: list[Token], read: list[Token], source: Lexed) -> str:
    if _JINJA.match(text := source.with_comments(tokens)):
        return " ".join(text.split())
    if _MISREAD.search(text):
        read = []
    kept = set(map(id, read))
    unread = source.words_of([token for token in tokens if id(token) not in kept])
    again = ["/"] * source.is_run_again(tokens)
    return " ".join([unread, *hints_that_count(text, source.dialect), *again]).strip()


def _tree(tokens: list[Token], source: Lexed) -> tuple[exp.Expr, list[Token]]:
    """With the tokens that it was read from."""
    tokens = rephrased(tokens, source)
    try:
        tree = _as_it_stands(tokens, source)
    except InvalidError:
        if not (plain := plain_definition(tokens, source.dialect)):
            raise
        tree = _as_it_stands(tokens := plain, source)
    if source.dialect == "clickhouse":
        inline_named_expressions(tree)
    return tree, tokens


def _as_it_stands(tokens: list[Token], source: Lexed) -> exp.Expr:
    try:
        tree = _parser(source.dialect)(dialect=engine(source.dialect)).parse(tokens, source.text)[0]
    except ParseError as error:
        detail = error.errors[0] if error.errors else {}
        place = (detail.get("line"), detail.get("col"))
        token = next((token for token in tokens if (token.line, token.col) == place), tokens[0])
        reason = _CLASS.sub(r"\1", _TOKEN.sub(r"'\1'", detail.get("description") or str(error)))
        raise source.refusal(token.start, f"{reason[:200]}, near {token.text[:40]!r}") from None
    if tree is None or _is_no_statement(tree, source.text_of(tokens)):
        raise source.refusal(tokens[0].start, f"cannot read the statement {source.text_of(tokens)[:40]!r}")
    return tree


@cache
def _parser(dialect: str) -> type[Parser]:
    """SQLGlot's own, made to keep a deadline and to note what its trees leave out."""
    own, notes = engine(dialect).parser_class, spelling.notes_for(dialect)
    is_due = cycle([False] * 999 + [True])

    def match(parser: Parser, kind: TokenType, advance: bool = True, expression: exp.Expr | None = None) -> bool:
        """It tries some forms twice at each level of nesting, and loops for ever on others. All come through here."""
        if next(is_due):
            deadline.check()
        return parser._curr.token_type == kind and own._match(parser, kind, advance, expression)

    def parameter(parser: Parser) -> exp.Expr | None:
        return None if is_json_arrow(parser._tokens, parser._index, dialect) else own._parse_lambda_arg(parser)

    def noted(name: str) -> Callable[..., object]:
        step, note = getattr(own, name), notes[name]

        def parse(parser: Parser, *arguments: object, **options: object) -> object:
            start = parser._index
            if node := step(parser, *arguments, **options):
                note(node, parser._tokens[start : parser._index])
            return node

        return parse

    steps = {"_match": match, "_parse_lambda_arg": parameter} | {name: noted(name) for name in notes}
    return type("Parser", (own,), steps)


def _is_no_statement(tree: exp.Expr, text: str) -> bool:
    if isinstance(tree, exp.Command):
        return bool(_MOVES_DATA.match(text))
    if isinstance(tree, exp.Alter):
        return isinstance(tree.this, exp.Schema)
    if isinstance(tree, exp.Select):
        return not tree.expressions
    # To SQLGlot, any word or two are an expression.
    return isinstance(tree, exp.Condition | exp.Alias | exp.Star | exp.Tuple) and not isinstance(tree, exp.Query)


@contextmanager
def explaining_failures() -> Iterator[None]:
    """SQLGlot accepts much that no database would, and fails in many ways on the rest. Neither may stop a caller."""
    is_unbounded = deadline.seconds_left() is None
    soonest, end = monotonic() + MOST_SECONDS, thread_time() + MOST_SECONDS

    def is_over() -> bool:
        """The processor's clock takes a system call to read, and cannot be ahead of the other."""
        return monotonic() > soonest and thread_time() > end

    try:
        with deadline.time_limit(inf, is_over) if is_unbounded else nullcontext():
            yield
    except deadline.OutOfTimeError:
        if is_unbounded:
            raise TooLargeError(f"the SQL takes more than {MOST_SECONDS} seconds to analyse") from None
        raise
    except UpriverError:
        raise
    except RecursionError:
        raise InvalidError("the SQL is nested too deeply") from None
    except Exception as error:
        raise InvalidError(f"the SQL cannot be analysed: {type(error).__name__}: {str(error)[:200]}") from error
