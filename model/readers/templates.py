"""What the SQL that a PL/pgSQL function puts together may need of a table that it is given."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from model.readers.mentions import RESERVED, Statement, Token, tokens_of

# Stands for what only the caller knows.
HOLE = "\0"
_AS_A_TABLE = re.compile(rf"\b(?:from|join|update|into|table|only)\s+(?:[\w\"{HOLE}]+\.)*\"?{HOLE}\"?", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"%(?:\d+\$)?-?\d*([IsL])")
_STAR = re.compile(r"(?<!\()\*")


def templates_in(statements: Sequence[Statement]) -> Iterator[str]:
    """The text of each EXECUTE."""
    for tokens in (statement.tokens for statement in statements):
        for at in (at for at, token in enumerate(tokens) if token.word == "execute"):
            given = list(takewhile(lambda token: token.word not in ("into", "using", "loop"), tokens[at + 1 :]))
            pieces = (list(piece) for is_bar, piece in groupby(given, lambda token: "|" in token.word) if not is_bar)
            yield "".join(map(_text_of, pieces)).strip()


def takes_a_table(template: str) -> bool:
    return bool(_AS_A_TABLE.search(template))


def columns_named(template: str) -> set[str] | None:
    """The words that may be columns. None if more than tables is left open in it."""
    if HOLE in (rest := _AS_A_TABLE.sub("", template)) or _STAR.search(rest):
        return None
    return {part for token in tokens_of(rest) if token.word not in RESERVED for part in token.parts}


def _text_of(piece: list[Token]) -> str:
    match piece:
        case [Token(string=text)] if text:
            return _unquoted(text)
        case [Token("format"), _, Token(string=text), Token("," | ")"), *_] if text:
            return _PLACEHOLDER.sub(lambda found: "0" if found[1] == "L" else HOLE, _unquoted(text))
        case [Token("quote_literal" | "quote_nullable"), *_]:
            return "0"
    return HOLE


def _unquoted(string: str) -> str:
    return re.sub(r"^(?:[eE]?'|\$\w*\$)|(?:'|\$\w*\$)$", "", string).replace("\\n", " ")
