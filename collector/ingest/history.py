"""Finds the queries that succeeded in an export of a query history, or in Postgres's csvlog or jsonlog."""

import csv
import gzip
import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from collector.ingest.history_times import AmbiguousDateError, Times
from model.errors import InvalidError
from model.readers.history import Query
from model.readers.mentions import parts_of


class Row(NamedTuple):
    """A log has a `severity`, its `text` is a message, and its `error` is the statement that failed."""

    text: str
    time: str
    user: str
    database: str
    schema: str
    status: str
    error: str
    severity: str
    session: str
    step: str
    application: str


# The columns' names, without case or punctuation. Of several that a file has, the first here counts.
_EXPORTED = {
    "text": "querytext statementtext query sqltext sql statement querytxt",
    "time": "endtime end starttime creationtime created createtime started querystarttime timestamp time",
    "user": "username useremail executedby user usename userid",
    "database": "databasename catalog catalogname database dbname projectid",
    "schema": "schemaname schema defaultdataset",
    "status": "executionstatus status querystate state",
    "error": "errorresult errorresultreason errorreason errormessage errorcode",
}
_LOGGED = {
    "text": "message",
    "time": "timestamp logtime",
    "user": "user username",
    "database": "dbname databasename",
    "error": "statement query",
    "severity": "errorseverity",
    "session": "sessionid",
    "step": "ps commandtag",
    "application": "applicationname",
}
# Those of csvlog, which has no header, as far as they matter.
_IN_CSVLOG = {1: "log_time", 2: "user_name", 3: "database_name", 6: "session_id", 8: "command_tag"}
_IN_CSVLOG |= {12: "error_severity", 14: "message", 20: "query", 23: "application_name"}
_CSVLOG = tuple(_IN_CSVLOG.get(place, "") for place in range(1, 24))
_SEVERITY = re.compile(r"LOG|ERROR|FATAL|PANIC|WARNING|NOTICE|INFO|DEBUG\d?")
_FAILED = re.compile(r"fail|error|incident|cancel|abort", re.IGNORECASE)
_SUCCEEDED = frozenset({"success", "succeeded", "finished"})
_NULLS = frozenset({"", "NULL", "null", "\\N", "None", "{}"})
_HIDDEN = frozenset({"<REDACTED>", "<redacted>", *_NULLS})
# These take whichever columns there are.
_NEED_NO_COLUMN = ("pg_dump", "pg_restore", "upriver scan")
_STATEMENT = re.compile(r"(duration: [\d.]+ ms +)?(?:statement|execute (?!fetch from)[^:]*): ")
_SEARCH_PATH = re.compile(r"""\s*set\s+(?:session\s+)?search_path\s*(?:to|=)\s*'?("[^"$]+"|\w+)""", re.I)
_ESCAPE = re.compile(r"\\([nrt\\])")
_TITLE_LINES, _OPEN_SESSIONS, _PROGRESS_EVERY = 30, 10_000, 4096


class HistoryFile:
    """`counts` has how many queries `failed`, and how many are `hidden`. `advance` is told the bytes read so far."""

    def __init__(self, path: Path, dialect: str, day_first: bool | None, advance: Callable[[int], None]) -> None:
        self._path, self._dialect, self._day_first, self._advance = path, dialect, day_first, advance
        self._times = Times(day_first, lambda: (row.time for row in self._again().rows()))
        self._line = 0
        self.counts = Counter[str]()

    def _again(self) -> "HistoryFile":
        return HistoryFile(self._path, self._dialect, self._day_first, lambda _: None)

    def queries(self) -> Iterator[Query]:
        rows = self.rows()
        if not (first := next(rows, None)):
            return
        yield from (self._logged if first.severity else self._exported)(chain([first], rows))

    def _exported(self, rows: Iterable[Row]) -> Iterator[Query]:
        for text, time, user, database, schema, status, error, *_ in rows:
            if _has_failed(status, error not in _NULLS):
                self.counts["failed"] += 1
            elif text in _HIDDEN:
                self.counts["hidden"] += 1
            else:
                if self._dialect == "redshift" and "\n" not in text:
                    text = _ESCAPE.sub(lambda found: {"n": "\n", "\\": "\\"}.get(found[1], " "), text)
                database, schema = "" if database in _NULLS else database, "" if schema in _NULLS else schema
                yield Query(text, self._time(time), user, database, schema)

    def _logged(self, rows: Iterable[Row]) -> Iterator[Query]:
        """`log_statement` logs a query before it runs, so only its session's next record shows whether it failed."""
        running: dict[str, Query] = {}
        schemas: dict[str, str] = {}
        for row in rows:
            if row.severity in ("ERROR", "FATAL") and row.error:
                self.counts["failed"] += 1
                if (
                    (query := running.get(row.session))
                    and row.step not in ("BIND", "PARSE")
                    and query.text == row.error
                ):
                    del running[row.session]
            elif (found := _STATEMENT.match(row.text)) and row.application not in _NEED_NO_COLUMN:
                yield from filter(None, [running.pop(row.session, None)])
                text = row.text[found.end() :].strip()
                if "search_path" in text or text[:7].upper() == "DISCARD":
                    path = _SEARCH_PATH.match(text)
                    schemas[row.session] = parts_of(path[1])[0] if path and not path[1][0].isdigit() else ""
                query = Query(text, self._time(row.time), row.user, row.database, schemas.get(row.session, ""))
                if found[1]:
                    yield query
                else:
                    running[row.session] = query
                    yield from [running.pop(next(iter(running)))] if len(running) > _OPEN_SESSIONS else ()
        yield from running.values()

    def _time(self, text: str) -> int:
        try:
            return self._times.read(text)
        except AmbiguousDateError:
            raise self._refusal(f"{text} can be read in two ways; give --day-first or --month-first") from None
        except ValueError:
            raise self._refusal(f"{text[:40]!r} is not a time" if text else "the query has no time") from None

    def _refusal(self, reason: str) -> InvalidError:
        return InvalidError(f"{self._path}, line {self._line}: {reason}")

    def rows(self) -> Iterator[Row]:
        with self._opened() as (lines, position):
            head = [*islice(lines, _TITLE_LINES)]
            start = "".join(head).lstrip()[:200]
            is_json = re.match(r'(?:\[\s*)?\{\s*"', start)
            rows = self._of_json(chain(head, lines), start[0] == "[") if is_json else self._of_csv(head, lines)
            for count, row in enumerate(rows):
                if not count % _PROGRESS_EVERY:
                    self._advance(position())
                yield row

    @contextmanager
    def _opened(self) -> Iterator[tuple[Iterator[str], Callable[[], int]]]:
        with self._path.open("rb") as file:
            try:
                stream: Any = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
                text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)), "replace")
                yield text, file.tell if file.seekable() else int
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise InvalidError(f"{self._path} is damaged: {error}") from None

    def _of_json(self, lines: Iterator[str], is_array: bool) -> Iterator[Row]:
        """A writer may leave out a member that is null, so each record is laid out by its own."""
        has_queries = False
        for self._line, line in enumerate(["".join(lines)] if is_array else lines, 1):
            try:
                records = msgspec.json.decode(line if is_array else f"[{line}]", type=list[dict[str, Any]])
            except msgspec.DecodeError as error:
                raise self._refusal(f"this is not a JSON object: {error}") from None
            for record in records:
                pick, values = _layout(tuple(record)), [*record.values(), ""]
                has_queries |= _has_queries(tuple(record))
                yield Row._make([_as_text(value) for value in pick(values)])
        if not has_queries:
            raise self._no_columns()

    def _of_csv(self, head: list[str], lines: Iterator[str]) -> Iterator[Row]:
        skipped, separator, header = self._header(head)
        csv.field_size_limit(2**31 - 1)
        reader = csv.reader(chain(head[skipped:], lines), delimiter=separator, skipinitialspace=True, strict=True)
        pick, width = _layout(header), len(header)
        try:
            for cells in reader:
                self._line = skipped + reader.line_num
                if len(cells) > width and header is not _CSVLOG and any(cells[width:]):
                    raise self._refusal(f"there are {len(cells)} values for {width} columns; a query must be quoted")
                row = Row._make(map(str.strip, pick([*cells[:width], *[""] * (width + 1 - min(width, len(cells)))])))
                # A blank row, a count of the rows at the end, or the header of another file that was appended.
                is_note = not row.time[:1].isdigit() and (_is_note(cells) or _has_queries(tuple(cells)))
                if not is_note:
                    yield row
        except csv.Error as error:
            self._line += 1
            raise self._refusal(f"this is not CSV, or the file is cut short: {error}") from None

    def _header(self, head: list[str]) -> tuple[int, str, tuple[str, ...]]:
        """How many lines to skip, the separator, and the columns."""
        for at, line in enumerate(head):
            for separator in ",;\t|":
                cells = tuple(next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), ()))
                if len(cells) > 13 and cells[0][:1].isdigit() and _SEVERITY.fullmatch(cells[11]):
                    return at, separator, _CSVLOG
                if _has_queries(cells):
                    return at + 1, separator, cells
        raise self._no_columns()

    def _no_columns(self) -> InvalidError:
        return InvalidError(
            f"{self._path} is no query history: it needs a column for the SQL (query_text, statement_text or query) "
            "and one for the time (end_time or start_time), or else must be Postgres's csvlog or jsonlog"
        )


@lru_cache(maxsize=256)
def _places(header: tuple[str, ...]) -> dict[str, int]:
    places = {re.sub(r"[\W_]", "", name).lower(): at for at, name in reversed([*enumerate(header)])}
    columns = _LOGGED if "errorseverity" in places else _EXPORTED
    found = {field: [places[name] for name in names.split() if name in places] for field, names in columns.items()}
    return {field: own[0] for field, own in found.items() if own}


def _has_queries(header: tuple[str, ...]) -> bool:
    return {"text", "time"} <= _places(header).keys()


@lru_cache(maxsize=256)
def _layout(header: tuple[str, ...]) -> Callable[[Sequence[Any]], Iterable[Any]]:
    """Picks a row's fields from values in the header's order, after which comes one that is empty."""
    return itemgetter(*(_places(header).get(field, -1) for field in Row._fields))


def _is_note(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    return len(filled) < 2 and not re.search(r"\b(?:select|insert|update|delete|merge)\b", "".join(filled), re.I)


def _as_text(value: Any) -> str:
    if isinstance(value, dict):  # BigQuery's structs
        return str(value.get("dataset_id") or value.get("reason") or value.get("message") or "")
    return value.strip() if isinstance(value, str) else "" if value is None else str(value)


@lru_cache(maxsize=256)
def _has_failed(status: str, has_error: bool) -> bool:
    """BigQuery calls a job DONE however it ended. Any state that is not known to be a failure counts."""
    return bool(_FAILED.search(status)) or (has_error and status.lower() not in _SUCCEEDED)
