"""Puts what SQLGlot cannot read, or reads oddly, into a form that means the same for lineage."""

from collections.abc import Container, Iterable, Iterator
from itertools import pairwise

from sqlglot import Tokenizer, exp
from sqlglot.tokenizer_core import Token, TokenType

from model.errors import TooLargeError
from model.sql.lexing import STRINGS, Lexed, closing, in_place_of, word_of

HIVE_FAMILY = frozenset({"databricks", "hive", "spark", "spark2"})
_ONLY_JSON_ARROWS = frozenset({"materialize", "mysql", "postgres", "redshift", "singlestore", "sqlite"})
_BOTH_ARROWS = frozenset({"", "doris", "duckdb", "risingwave", "starrocks"})
_DISPLAY_PHRASES = frozenset({"CASESPECIFIC", "FORMAT", "NAMED", "TITLE", "UPPERCASE"})
# DATE and TIME are missing, since alone in parentheses they are today and now.
_TYPES = frozenset({"BIGINT", "BYTEINT", "CHAR", "DECIMAL", "FLOAT", "INTEGER", "NUMERIC", "SMALLINT", "VARCHAR"})
_VIEW_ENDINGS = (["WITH", "READ", "ONLY"], ["WITH", "CHECK", "OPTION"], ["WITH", "NO", "DATA"], ["WITH", "DATA"])
_QUERY_STARTS = ("(", "FROM", "SELECT", "SEL", "VALUES", "WITH")
_AFTER_OUTPUTS = frozenset(
    {"CLUSTER BY", "DISTRIBUTE BY", "FROM", "GROUP BY", "INSERT", "LIMIT", "ORDER BY", "RECORDREADER", "ROW"}
    | {"SORT BY", "UNION", "WHERE"}
)
_LOCK_HINTS = frozenset({"HOLDLOCK", "PAGLOCK", "ROWLOCK", "SERIALIZABLE", "TABLOCK", "TABLOCKX", "UPDLOCK"})
_KINDS = Tokenizer.SINGLE_TOKENS | {word: TokenType[word] for word in ("CREATE", "OR", "QUALIFY", "REPLACE", "SELECT")}
_MOST_INLINED = 10_000

# What to read in place of a phrase, and where the tokens go on after it.
_Rewritten = tuple[list[Token], int]


def _hive_phrase(tokens: list[Token], words: list[str], at: int) -> _Rewritten | None:
    match words[at : at + 4]:
        case [")", "IF", "NOT", "EXISTS"]:  # after a partition
            return [tokens[at]], at + 4
        case ["MAP" | "REDUCE", first, *_] if first not in ("(", "<", ","):
            end = _next_of(words, at + 1, {"USING", "FROM", "SELECT", "MAP", "REDUCE"})
            if words[end : end + 2] == ["USING", ""]:
                opening = _spelled(tokens[at], "SELECT", "TRANSFORM", "(")
                return [*opening, *tokens[at + 1 : end], *_spelled(tokens[end], ")")], end
        case ["USING", "", "AS", first] if first != "(":  # A script's outputs need no parentheses.
            end = _next_of(words, at + 3, _AFTER_OUTPUTS)
            names = [*_spelled(tokens[at + 2], "("), *tokens[at + 3 : end], *_spelled(tokens[end - 1], ")")]
            return [*tokens[at : at + 3], *names], end
    return None


def _tsql_phrase(tokens: list[Token], words: list[str], at: int) -> _Rewritten | None:
    match words[at : at + 4]:
        case ["DELETE" | "INSERT" | "MERGE" | "UPDATE", "TOP", "(", _] if end := closing(tokens, at + 2):
            return [tokens[at]], end + 1 + (words[end + 1 : end + 2] == ["PERCENT"])
        case ["WITH", "(", hint, _] if hint in _LOCK_HINTS and (end := closing(tokens, at + 1)):
            return [], end + 1
        case [")", ".", "VALUE" | "QUERY" | "EXIST", "("]:  # SQLGlot takes all before a method for a schema's name.
            return [tokens[at], *_spelled(tokens[at], "+", f"XML_{words[at + 2]}")], at + 3
        case ["SET" | ",", _, _, _] if end := _end_of_compound_target(words, at + 1):  # `a += 1`
            # Its own `=` is left out, and so counts: `a -= b - c` is not `a = a - b - c`.
            name = tokens[at + 1 : end]
            return [tokens[at], *name, *_spelled(tokens[end + 1], "="), *name, tokens[end]], end + 2
    return None


def _teradata_phrase(tokens: list[Token], words: list[str], at: int) -> _Rewritten | None:
    """`price (DECIMAL(9,2), TITLE 'Price')` is a cast and a way to show it, and no call of a function."""
    end = closing(tokens, at) if _opens_a_phrase(words[at : at + 4]) else None
    return (list(_meaning(tokens[at + 1 : end])), end + 1) if end else None


def _postgres_phrase(tokens: list[Token], words: list[str], at: int) -> _Rewritten | None:
    match words[at : at + 3]:
        case ["ON", "COMMIT", action]:
            return [], at + (3 if action == "DROP" else 4)
    return None


def _clickhouse_phrase(tokens: list[Token], words: list[str], at: int) -> _Rewritten | None:
    """SQLGlot takes only one LIMIT, so a `LIMIT 1 BY key` before another is read as a condition on the key."""
    end = _next_of(words, at + 3, {"LIMIT", "UNION"}) if words[at : at + 3 : 2] == ["LIMIT", "BY"] else len(words)
    if words[end : end + 1] == ["LIMIT"]:
        opening = [*_spelled(tokens[at], "QUALIFY", "LIMIT_BY", "("), tokens[at + 1], *_spelled(tokens[at + 2], ",")]
        return [*opening, *tokens[at + 3 : end], *_spelled(tokens[end - 1], ")")], end
    return None


# With words of which each of its phrases has one, so that most statements are not gone through.
_PHRASES = {
    **dict.fromkeys(HIVE_FAMILY, (_hive_phrase, frozenset({"EXISTS", "USING"}))),
    **dict.fromkeys(("fabric", "tsql"), (_tsql_phrase, frozenset({"(", "="}))),
    "clickhouse": (_clickhouse_phrase, frozenset({"LIMIT"})),
    "postgres": (_postgres_phrase, frozenset({"COMMIT"})),
    "teradata": (_teradata_phrase, frozenset({"("})),
}


def rephrased(tokens: list[Token], source: Lexed) -> list[Token]:
    if source.dialect not in _PHRASES:
        return tokens
    phrase, signs = _PHRASES[source.dialect]
    if signs.isdisjoint(source.vocabulary):
        return tokens
    words, at, rewritten = [word_of(token) for token in tokens], 0, []
    while at < len(tokens):
        found, at = phrase(tokens, words, at) or ([tokens[at]], at + 1)
        rewritten += found
    return rewritten


def is_json_arrow(tokens: list[Token], at: int, dialect: str) -> bool:
    """SQLGlot takes every argument `payload -> 'a'` for a lambda.

    Where there are both, a lambda uses its parameter, or comes after a list and gives a constant other than a text.
    """
    kinds = [token.token_type for token in tokens[at + 1 : at + 3]]
    if dialect in _ONLY_JSON_ARROWS:
        return kinds[:1] == [TokenType.ARROW] or kinds == [TokenType.R_PAREN, TokenType.ARROW]
    if dialect not in _BOTH_ARROWS or kinds[:1] != [TokenType.ARROW] or not kinds[1:]:
        return False
    after = (word_of(tokens[place]) for place in range(at + 2, len(tokens)))
    body = tokens[at + 2 : at + 2 + _count_until(after, {","})]
    is_used = tokens[at].text.lower() in (token.text.lower() for token in body if token.token_type not in STRINGS)
    return not is_used and (tokens[at - 1].token_type == TokenType.L_PAREN or kinds[1] in STRINGS)


def _spelled(place: Token, *words: str) -> list[Token]:
    return [in_place_of(place, place, _KINDS.get(word, TokenType.VAR), word) for word in words]


def _next_of(words: list[str], start: int, wanted: Container[str]) -> int:
    return start + _count_until((words[at] for at in range(start, len(words))), wanted)


def _count_until(words: Iterable[str], wanted: Container[str]) -> int:
    """Up to the first of these words outside parentheses, or else the end of the parentheses around, or of all."""
    depth = count = 0
    for word in words:
        depth += (word == "(") - (word == ")")
        if depth < 0 or (not depth and word in wanted):
            break
        count += 1
    return count


def _end_of_compound_target(words: list[str], start: int) -> int | None:
    end = start + (3 if words[start + 1] == "." else 1)
    return end if words[end : end + 2] in (["+", "="], ["-", "="], ["*", "="], ["/", "="]) else None


def _opens_a_phrase(words: list[str]) -> bool:
    match words:
        case ["(", "TITLE" | "FORMAT", after, *_]:
            return not after
        case ["(", "DATE" | "TIME" | "TIMESTAMP", ",", after]:
            return after in _DISPLAY_PHRASES
        case ["(", first, *_]:
            return first in _DISPLAY_PHRASES or first in _TYPES
    return False


def _meaning(phrases: list[Token]) -> Iterator[Token]:
    first = phrases[0]
    if word_of(first) not in _DISPLAY_PHRASES:
        yield in_place_of(first, first, TokenType.DCOLON, "::")
        yield from phrases[: (closing(phrases, 1) or 0) + 1]
    for token, name in pairwise(phrases):
        if word_of(token) == "NAMED":
            yield from (in_place_of(token, token, TokenType.ALIAS, "AS"), name)


def plain_definition(tokens: list[Token], dialect: str) -> list[Token] | None:
    """A view's definition without the options around its name, columns and query, of which there is no end.

    So too a table's in Hive and its kin, where storage handlers and table formats each bring their own.
    """
    words = [word_of(token) for token in tokens]
    kinds = ("VIEW", "TABLE") if dialect in HIVE_FAMILY and words[0] == "CREATE" else ("VIEW",)
    kind = next((at for at, word in enumerate(words[:8]) if word in kinds), 0)
    query = next((at for at, (a, b) in enumerate(pairwise(words)) if a == "AS" and b in _QUERY_STARTS), 0)
    if words[0] not in ("ALTER", "CREATE") or not 0 < kind < query:
        return None
    if {"RECURSIVE", "TEMP", "TEMPORARY"} & set(words[:kind]) or "TO" in words[kind:query]:
        return None
    end = kind + (5 if words[kind + 1] == "IF" else 2)
    while words[end] == ".":
        end += 2
    end = (closing(tokens, end) or end - 1) + 1
    if end > query:
        return None
    heading = ("CREATE", "OR", "REPLACE") if words[0] == "ALTER" or "REPLACE" in words[:kind] else ("CREATE",)
    last = next((-len(ending) for ending in _VIEW_ENDINGS if words[-len(ending) :] == ending), None)
    return [*_spelled(tokens[0], *heading), *tokens[kind:end], *tokens[query:last]]


def inline_named_expressions(tree: exp.Expr) -> None:
    """ClickHouse's `WITH price * 2 AS doubled SELECT doubled` names an expression, and no table."""
    for cte in [cte for cte in tree.find_all(exp.CTE) if cte.args.get("scalar")]:
        clause = cte.parent
        query = clause and clause.parent
        cte.pop()
        size = sum(1 for _ in cte.walk())
        uses = [use for use in query.find_all(exp.Column) if use.name == cte.alias and not use.table] if query else []
        if size * len(uses) > _MOST_INLINED:
            raise TooLargeError(f"the uses of a named expression may come to at most {_MOST_INLINED:,} terms")
        for use in uses:
            value = exp.paren(cte.this)
            use.replace(exp.alias_(value, cte.alias, copy=False) if isinstance(use.parent, exp.Select) else value)
        if clause and not clause.expressions:
            clause.pop()
