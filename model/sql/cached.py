"""The SQL of a job is analysed once for each shape, however often it runs and whatever its dates."""

import zlib
from functools import lru_cache
from hashlib import sha256
from typing import Literal

import msgspec

from model import sql
from model.cache import Memo
from model.datasets.mapping import Table
from model.datasets.table_names import table_among
from model.errors import InvalidError, TooLargeError
from model.sql.stamps import shape_of


class TooLarge(str):
    """Why there are no statements, where that is their size."""


class _Answer(msgspec.Struct, array_like=True):
    statements: list[sql.Statement]
    failure: str | None = None
    is_too_large: bool = False

    @property
    def quotes_the_sql(self) -> bool:
        """A message may cut the text anywhere."""
        return not self.is_too_large and bool(self.failure or any(each.unfollowed for each in self.statements))


_read_answer = msgspec.json.Decoder(_Answer).decode
# Compressed, a model's answer takes about a kilobyte. So a large project is still here when it runs the next day.
_answers: Memo[bytes, bytes] = Memo(16_000_000)
_plain_mode = lru_cache(maxsize=256)(sql.plain_mode)


def analysed(query: str, dialect: str | None, tables: list[Table]) -> list[sql.Statement] | str:
    """The statements, or why there are none."""
    shape = shape_of(query, msgspec.json.encode(tables).decode())
    stamped = shape.stamped(_answer_to(shape.text, dialect, tables))
    if not stamped or ((answer := _read_answer(stamped)).quotes_the_sql and shape.stamps):
        answer = _read_answer(_answer_to(query, dialect, tables))
    return answer.statements if answer.failure is None else (TooLarge if answer.is_too_large else str)(answer.failure)


def plain_mode(query: str, dialect: str | None) -> Literal["append", "overwrite"] | None:
    return _plain_mode(shape_of(query).text, dialect)


def _answer_to(query: str, dialect: str | None, tables: list[Table]) -> str:
    """As JSON."""
    if known := _answers.get(key := sha256(msgspec.json.encode((query, dialect, tables))).digest()):
        return zlib.decompress(known).decode()
    try:
        answer = _Answer(sql.analyse(query, dialect, lambda parts: table_among(tables, parts)))
    except InvalidError as error:
        answer = _Answer([], str(error), isinstance(error, TooLargeError))
    text = msgspec.json.encode(answer)
    _answers.put(key, kept := zlib.compress(text, 1), 200 + len(kept))
    return text.decode()
