"""Finds a model's SELECT in the statements that dbt ran for it.

In its structured-logs mode, dbt-ol sends no SQL with a model, only a child run for each statement. The SQL front end
finds the statements, but the SELECT is cut out by its tokens and does not come from a plan: it must stay as it was
written, and be found also where SQLGlot cannot parse it or the DDL that an adapter puts around it.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from model.errors import InvalidError

if TYPE_CHECKING:
    from sqlglot.tokenizer_core import Token

_VERBS = ("create", "merge", "insert")  # Hooks tend to insert, so an earlier verb is the better witness.
_MAY_WRITE = re.compile(r"\b(?:create|delete|insert|merge|update)\b", re.IGNORECASE)
_EXECUTED = re.compile(r"\bexec\s*\(\s*'((?:[^']|'')*+)'\s*\)", re.IGNORECASE)  # as on SQL Server
_SCRATCH = re.compile(r"__(?:dbt_tmp|dbt_backup|dbt_new_data|tmp_not_partitioned|ha$)", re.IGNORECASE)
_BEFORE_NAME = frozenset({"table", "view", "into", "overwrite", "if", "not", "exists"})
_QUERY_STARTS = frozenset({"select", "with", "from", "values", "pivot", "unpivot"})
_AFTER_BRACKETS = frozenset({"union", "intersect", "except", "minus", "order by", "limit", "offset", "fetch"})
_DDL_AFTER_WITH = frozenset({"check", "data", "no", "read"})  # as in Redshift's WITH NO SCHEMA BINDING
_WRAPPERS = frozenset({"sbq", "model_subq"})  # dbt's aliases for the SELECT in a new snapshot, and under a contract


class _Word(NamedTuple):
    """A token in lower case, or a pair of brackets with the words `inside`."""

    text: str
    start: int
    end: int
    inside: "list[_Word] | None" = None


def may_write(statement: str) -> bool:
    return bool(_MAY_WRITE.search(statement))


def model_select(statements: Iterable[str], alias: str, dialect: str | None) -> str | None:
    """`statements` are in the order in which they ran, and `alias` is the last part of the model's table."""
    found = [build for text in statements if may_write(text) for build in _builds(text, alias.lower(), dialect)]
    return min(found, key=lambda build: _VERBS.index(build[0]))[1] if found else None


def _builds(script: str, alias: str, dialect: str | None) -> Iterator[tuple[str, str]]:
    """The verb and the SELECT of each statement that fills the model's table, or a scratch table, from elsewhere."""
    from model.sql.blocks import Splitter
    from model.sql.lexing import Lexed
    from model.sql.parsing import dialect_named, explaining_failures

    script = _EXECUTED.sub(lambda match: ";" + match[1].replace("''", "'") + ";", script)
    pieces = []
    with suppress(InvalidError), explaining_failures():
        pieces = list(Splitter(Lexed(script, dialect_named(dialect))).pieces())
    for piece in pieces:
        if (verb := piece.tokens[0].text.lower()) in _VERBS and not piece.surroundings.is_stored:
            target, rest = _target(_words(piece.tokens))
            query = _unwrapped(_query(verb, rest))
            if query and (target == alias or _SCRATCH.search(target)) and not _reads_scratch(query):
                yield verb, piece.source.text[query[0].start : query[-1].end]


def _words(tokens: "list[Token]") -> list[_Word]:
    levels: list[list[_Word]] = [[]]
    for token in tokens:
        kind = token.token_type.name
        if kind == "L_PAREN":
            levels[-1].append(_Word("()", token.start, token.end + 1, []))
            levels.append([])
        elif kind == "R_PAREN" and len(levels) > 1:
            inside = levels.pop()
            levels[-1][-1] = levels[-1][-1]._replace(end=token.end + 1, inside=inside)
        else:
            levels[-1].append(_Word("'" if kind.endswith("STRING") else token.text.lower(), token.start, token.end + 1))
    return levels[0]


def _target(words: list[_Word]) -> tuple[str, list[_Word]]:
    """The last part of the name that a statement writes, and the words after it."""
    at = next((at for at, word in enumerate(words) if word.text in _BEFORE_NAME), len(words))
    while at < len(words) and words[at].text in _BEFORE_NAME:
        at += 1
    # The parts of a name, their dots and T-SQL's marks stand without space between them.
    while at + 1 < len(words) and words[at].end == words[at + 1].start and words[at + 1].inside is None:
        at += 1
    return (words[at].text.rpartition(".")[2], words[at + 1 :]) if at < len(words) else ("", [])


def _query(verb: str, words: list[_Word]) -> list[_Word]:
    for at, word in enumerate(words):
        before = words[at - 1].text if at else ""
        if (verb == "insert" or before == ("as" if verb == "create" else "using")) and _starts_query(word):
            after = [each.text for each in words[at + 1 :]]
            if verb == "merge" or (word.inside and _AFTER_BRACKETS.isdisjoint(after[:1])):
                return [word]
            ends = (end for end, (a, b) in enumerate(pairwise(after), at + 1) if a == "with" and b in _DDL_AFTER_WITH)
            return words[at : next(ends, None)]
    return []


def _starts_query(word: _Word) -> bool:
    while word.inside:
        word = word.inside[0]
    return word.text in _QUERY_STARTS


def _unwrapped(query: list[_Word]) -> list[_Word]:
    while len(query) == 1 and query[0].inside:
        query = query[0].inside
    if [word.text for word in query[:4]] == ["with", "snapshot_query", "as", "()"]:
        return query[3].inside or []
    if query and query[-1].text in _WRAPPERS:
        return next((word.inside for word in query[-3:] if word.inside), query)
    return query


def _reads_scratch(query: list[_Word]) -> bool:
    waiting = list(query)
    while waiting:
        word = waiting.pop()
        if _SCRATCH.search(word.text):
            return True
        waiting += word.inside or ()
    return False
