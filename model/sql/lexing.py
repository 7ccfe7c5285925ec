"""From a script's text to tokens, doing first what a client such as sqlcmd, psql or Beeline would do to it."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from sqlglot import Dialect, Tokenizer
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from model.errors import InvalidError, TooLargeError

# A letter that no name has. It stands for each character of a placeholder, so `orders_${env}` stays one word.
UNFILLED = "\u01c2"
# Values may be made of placeholders, and so double in length with each line.
LONGEST_VALUE = 10_000

STRINGS = frozenset(kind for kind in TokenType if kind.name.endswith("STRING"))
_QUOTED = STRINGS | {TokenType.IDENTIFIER}

_PLACEHOLDER = r"\$\{([\w:. -]+)\}|\$\((\w+)\)|\{\{-?\s*[A-Za-z_][^{}]*\}\}"
_PLACEHOLDERS = re.compile(_PLACEHOLDER)
_SETTING = r"(?:^|(?<=;))[ \t]*(?:SET[ \t]+([\w:.]+)[ \t]*=|:setvar[ \t]+(\w+)[ \t])([^;\r\n]*)"
_SETTINGS_AND_PLACEHOLDERS = re.compile(f"{_PLACEHOLDER}|{_SETTING}", re.I | re.M)
_WRAPS_A_NAME = re.compile(r"(?:identifier|table)\s*[(/#-]", re.I)
_NAMESPACE = re.compile(r"^(?:hivevar|hiveconf|var):")
_DELIMITER = re.compile(r"^[ \t]*DELIMITER[ \t]+(\S+)[ \t\r]*$", re.I | re.M)
# Comments that MySQL runs, but for those that only say how a table is kept.
_HOW_IT_IS_KEPT = r"COLUMN_FORMAT|INVISIBLE|PARTITION BY|SRID|STORAGE|TABLESPACE|WITH PARSER|\\-"
_RUN_BY_MYSQL = re.compile(rf"(/\*M?!\d*+)(?!\s*(?:{_HOW_IT_IS_KEPT}))((?:(?!/\*|\*/).)*+)\*/", re.S)
# Only in these does Athena take a backslash to escape a quote.
_EXTERNAL_TABLE = re.compile(r"\bCREATE\s+EXTERNAL\s[^;]*", re.I)

# Lines that are for the client alone. Those that may run or skip something are left in, to be named as not followed.
_SQLCMD = r"GO(?:[ \t]+\d+)?[ \t;]*(?:--.*|/\*.*\*/[ \t]*)?|:(?:setvar|on error)\b.*"
_REPEATS_A_BATCH = re.compile(r"[ \t]*GO[ \t]+(?!1\b)\d+", re.I)
_PSQL = r"\\(?:set|unset|echo|timing|pset|x|restrict|unrestrict)\b(?!.*(?:`|autocommit)).*"
_BTEQ = (
    r"\.(?:logon|logoff|remark|set(?![ \t]+session))\b.*"
    r"|\.if[ \t]+error(?:code|level)[ \t]*(?:<>|>|ne)[ \t]*0[ \t]+then[ \t]+\.(?:quit|exit)\b.*"
    r"|\.(?:quit|exit)\b.*+(?=(?:\s++\..*+){0,5}\s*+\Z)"
)
_CLIENT_LINES = {
    dialect: re.compile(rf"^[ \t]*(?:{lines})\r?$", re.I | re.M)
    for dialect, lines in {
        "tsql": _SQLCMD,
        "fabric": _SQLCMD,
        "postgres": _PSQL,
        "redshift": _PSQL,
        # A slash on its own line is a division unless the statement before it, or the script, has ended.
        "oracle": r"/[ \t]*(?=\s*(?:\Z|--|/\*|(?:alter|begin|commit|create|declare|delete|drop|exec|exit|grant|insert"
        r"|merge|prompt|quit|select|set|show|spool|truncate|update|with)\b))|(?:prompt|rem|spool|whenever)(?:[ \t].*)?",
        "teradata": _BTEQ,
    }.items()
}


class Lexed:
    """A script's tokens. `words` has each in capitals, or is empty at a string or a quoted name."""

    def __init__(self, sql: str, dialect: str) -> None:
        self.dialect = dialect
        self.text = _filled_in(sql.removeprefix("\ufeff"))
        if dialect == "mysql":
            self.text = _RUN_BY_MYSQL.sub(lambda comment: f"{' ' * len(comment[1])}{comment[2]}  ", self.text)
        # The semicolons that stand for GO or a slash, which end a procedure too.
        self.batch_ends: set[int] = set()
        code = _PLACEHOLDERS.sub(lambda found: UNFILLED * len(found[0]), self._without_client_lines(self.text))
        tokens = self._tokenized(code)
        self.tokens = list(self._with_names_unwrapped(tokens)) if _WRAPS_A_NAME.search(code) else tokens
        if self.batch_ends:
            self.tokens = list(self._with_repeats(self.tokens))
        self.words = [word_of(token) for token in self.tokens]
        self.vocabulary = set(self.words)
        self._may_have_comments = "*/" in self.text or "--" in self.text

    def text_of(self, tokens: list[Token]) -> str:
        return self.text[tokens[0].start : tokens[-1].end + 1]

    def with_comments(self, tokens: list[Token]) -> str:
        """Also with those behind the last token."""
        if not self._may_have_comments:
            return self.text_of(tokens)
        following = self._following(tokens, 1)
        return self.text[tokens[0].start : following[0].start if following else None]

    def is_run_again(self, tokens: list[Token]) -> bool:
        """SQL*Plus runs a statement at its semicolon, and once more at a slash."""
        following = self._following(tokens, 2) if self.dialect == "oracle" else []
        return [token.start in self.batch_ends for token in following] == [False, True]

    def words_of(self, tokens: list[Token]) -> str:
        """Without comments and layout, and in capitals but for what is quoted."""
        return " ".join(word_of(token) or self.text_of([token]) for token in tokens)

    def without_comments(self, tokens: list[Token]) -> str:
        pairs = zip(tokens, [*tokens[1:], tokens[-1]], strict=True)
        return "".join(self.text_of([token]) + " " * (after.start > token.end + 1) for token, after in pairs)

    @cached_property
    def places(self) -> dict[int, int]:
        return {token.start: at for at, token in enumerate(self.tokens)}

    @cached_property
    def quoted(self) -> set[str]:
        return {token.text for token in self.tokens if token.token_type == TokenType.IDENTIFIER}

    def name_at(self, offset: int | None) -> str:
        return self.words[self.places[offset]].lower() if offset in self.places and offset is not None else ""

    def refusal(self, offset: int, reason: str) -> InvalidError:
        line, column = self.text.count("\n", 0, offset) + 1, offset - self.text.rfind("\n", 0, offset)
        return InvalidError(f"the SQL does not parse at line {line}, column {column}: {reason}")

    def _following(self, tokens: list[Token], count: int) -> list[Token]:
        after = self.places[tokens[-1].start] + 1
        return self.tokens[after : after + count]

    def _without_client_lines(self, sql: str) -> str:
        """Everything keeps its place, so that errors can name it."""

        def end_batch(line: re.Match[str]) -> str:
            self.batch_ends.add(line.start())
            return ";".ljust(len(line[0]))

        if self.dialect == "mysql":
            for delimiter in {line[1] for line in _DELIMITER.finditer(sql)} - {";"}:
                sql = re.sub(rf"{re.escape(delimiter)}(?=[ \t\r]*$)", end_batch, sql, flags=re.M)
            sql = _DELIMITER.sub(end_batch, sql)
        elif self.dialect == "athena":
            sql = _EXTERNAL_TABLE.sub(lambda table: re.sub(r"\\.", "  ", table[0]), sql)
        return _CLIENT_LINES[self.dialect].sub(end_batch, sql) if self.dialect in _CLIENT_LINES else sql

    def _tokenized(self, code: str) -> list[Token]:
        tokenizer = _tokenizer(self.dialect)(engine(self.dialect))
        try:
            tokens = tokenizer.tokenize(code)
        except TokenError:
            read = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
            offset = len(code) - len(code[read:].lstrip())
            raise self.refusal(offset, "a quote or comment is not closed, or a literal is malformed") from None
        for token in tokens if UNFILLED in code else ():
            if token.token_type in STRINGS:
                for placeholder in _PLACEHOLDERS.finditer(self.text_of([token])):
                    token.text = token.text.replace(UNFILLED * len(placeholder[0]), placeholder[0], 1)
        return tokens

    def _with_repeats(self, tokens: list[Token]) -> Iterator[Token]:
        """`GO 2` runs its batch twice, so it stays as a statement of its own."""
        for token in tokens:
            yield token
            if token.start in self.batch_ends and (found := _REPEATS_A_BATCH.match(self.text, token.start)):
                last = Token(TokenType.SEMICOLON, ";", token.line, token.col, found.end() - 1, found.end() - 1)
                yield from (in_place_of(token, last, TokenType.VAR, " ".join(found[0].split())), last)

    def _with_names_unwrapped(self, tokens: list[Token]) -> Iterator[Token]:
        """`IDENTIFIER('a.b')` and `TABLE('a.b')` are the name `a.b`. Any other `IDENTIFIER(…)` is a placeholder."""
        at = 0
        while at < len(tokens):
            token, end = tokens[at], at
            if token.text.upper() in ("IDENTIFIER", "TABLE") and token.token_type not in _QUOTED:
                end = closing(tokens, at + 1) or at
            inside = tokens[at + 2 : end]
            if len(inside) == 1 and inside[0].token_type == TokenType.STRING:
                parts = _tokenizer(self.dialect)(self.dialect).tokenize(_PLACEHOLDERS.sub(UNFILLED, inside[0].text))
                yield from (in_place_of(token, tokens[end], part.token_type, part.text) for part in parts)
            elif inside and word_of(token) == "IDENTIFIER" and self.dialect in ("snowflake", "spark", "databricks"):
                yield in_place_of(token, tokens[end], TokenType.VAR, UNFILLED)
            else:
                end = at
                yield token
            at = end + 1


def has_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDERS.search(text))


def mentions(sql: str, *names: str) -> bool:
    """Whether any of them stands in the text as a whole word, in any case."""
    return bool(names and re.search(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)", sql, re.IGNORECASE))


def word_of(token: Token) -> str:
    return "" if token.token_type in _QUOTED else token.text.upper()


def closing(tokens: list[Token], at: int) -> int | None:
    """Where the parenthesis closes that opens here, if one does."""
    depth = 0
    for place in range(at, len(tokens)):
        depth += (tokens[place].token_type == TokenType.L_PAREN) - (tokens[place].token_type == TokenType.R_PAREN)
        if depth <= 0:
            return place if place > at else None
    return None


@cache
def engine(dialect: str) -> Dialect:
    """Given a name, SQLGlot would make one of these for every call."""
    # SQLGlot's Athena reads a whole script as Hive's if it begins with DDL, and so takes quoted names for texts.
    grammar = Dialect.get_or_raise("trino" if dialect == "athena" else dialect)
    # A path stays as it is written. SQLGlot would read DuckDB's key `a.b` as the path `$.a.b`.
    vars(grammar)["to_json_path"] = lambda path: path
    return grammar


@cache
def _tokenizer(dialect: str) -> type[Tokenizer]:
    """SQLGlot's own takes all that follows a word such as PRINT or DO, up to a semicolon, for one string."""
    own = engine(dialect).tokenizer_class
    quotes = [*own.IDENTIFIERS, *["`"] * (dialect == "athena")]
    return type("Tokenizer", (own,), {"COMMANDS": set(), "IDENTIFIERS": quotes})


def _filled_in(sql: str) -> str:
    """With the placeholders replaced that the script itself has set."""
    values: dict[str, str] = {}

    def fill(found: re.Match[str]) -> str:
        if found.lastindex != 5:
            return values.get(_NAMESPACE.sub("", found[1] or found[2] or ""), found[0])
        value = _PLACEHOLDERS.sub(fill, found[5]).strip()
        if len(value) <= LONGEST_VALUE:
            values[_NAMESPACE.sub("", found[3] or found[4])] = value.strip('"') if found[4] else value
            return found[0]
        if len(value) > len(found[5]):
            raise TooLargeError(f"a placeholder's value may be at most {LONGEST_VALUE:,} characters long")
        return found[0]

    return _SETTINGS_AND_PLACEHOLDERS.sub(fill, sql) if "$" in sql else sql


def in_place_of(first: Token, last: Token, kind: TokenType, text: str) -> Token:
    return Token(kind, text, first.line, first.col, first.start, last.end)
