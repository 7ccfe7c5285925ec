"""A warehouse's query history as events. Each shape is parsed once, only to find its tables.

Its columns are left to the projector, which works them out again whenever it learns more of those tables.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from model import sql
from model.datasets.mapping import Table
from model.datasets.names import Name, plain
from model.datasets.table_names import full_names
from model.errors import InvalidError
from model.events.findings import StatedUse
from model.readers import findings
from model.readers.findings import Json, facet
from model.readers.mentions import Parts, tables_named
from model.readers.queries import Tally, query_name, query_run
from model.readers.shapes import Shapes

HISTORY = "HISTORY"
# The schema in which temporary tables are shown, since a later query of the session reads them.
TEMPORARY = "temporary"

_LONGEST = {"snowflake": (100_000,), "redshift": (4000, 64_000)}
_SLACK = 10  # An export may have trimmed the end of a text that was cut.
_WRAPPER = re.compile(
    r"^(?:prepare \w+ ?(?:\([^()]*\))? ?(?:as|from) |declare \S+ [a-z ]*?cursor [a-z ]*?for "
    r"|explain (?:analy[sz]e |verbose |\((?!select)[^()]*\) ?)*)",
    re.IGNORECASE,
)
_TEMPORARY = re.compile(
    r"\b(?P<verb>create (?:or replace )?|into )(?:(?:local|global) )?(?:temp|temporary|volatile) "
    r"(?=(?:(?:table|view) (?:if not exists )?)?(?!function)(?P<name>[\w$]+|\"[^\"]+\")(?!\.))",
    re.IGNORECASE,
)
_MARKED_TEMPORARY = re.compile(r"(?<=[ (,])#(\w+)")
_ON_COMMIT = re.compile(r" on commit (?:drop|(?:delete|preserve) rows)", re.IGNORECASE)
_ONLY_DEFINES = re.compile(r"(?:alter|comment|drop|grant|revoke)\b(?!.*\b(?:select|swap|rename to)\b)[^;]*$", re.I)
_SYSTEM_SCHEMAS = frozenset({"information_schema", "pg_catalog", "account_usage", "organization_usage"})
_SYSTEM_TABLE = re.compile(r"(?:pg|stl|stv|svl|svv|svcs)_", re.IGNORECASE)
_DOUBT = (
    "is a query from a history that was not understood, so it may need any column; "
    "`upriver edit retire` says that it needs none"
)


class Query(NamedTuple):
    """`database` and `schema` are those of its session, where the history has them."""

    text: str
    time: int
    user: str = ""
    database: str = ""
    schema: str = ""


class _Setting(NamedTuple):
    key: str
    database: str
    schema: str
    is_cut: bool


class _Reading(NamedTuple):
    """What a shape reads and writes, by the names that it types. `writes` has the statements that fill each table."""

    text: str
    reads: frozenset[Parts] = frozenset()
    writes: Mapping[Parts, list[sql.Statement]] = {}
    is_understood: bool = True


class History:
    """`counts` has how many queries were `dbt`'s, `understood`, `not understood`, or named `no table`."""

    def __init__(self, dialect: str, namespace: str, database: str | None = None) -> None:
        self._dialect, self._namespace, self._shapes = dialect, namespace, Shapes(dialect)
        self._database, _, self._schema = (database or "").partition(".")
        self._tallies: dict[_Setting, Tally] = {}
        self._temporary: set[str] = set()
        self._longest = frozenset(most - less for most in _LONGEST.get(dialect, ()) for less in range(_SLACK))
        self.counts = Counter[str]()

    def add(self, query: Query) -> None:
        text, time, user, database, schema = query
        if not (shape := self._shapes.of(text)):
            self.counts["dbt"] += 1
            return
        setting = _Setting(shape.key, database or self._database, schema or self._schema, len(text) in self._longest)
        if not (tally := self._tallies.get(setting)):
            tally = self._tallies[setting] = Tally(shape.text)
        tally.count(shape.text, user, time)

    @property
    def databases(self) -> set[str]:
        return {setting.database for setting in self._tallies}

    def events(self, known: Iterable[str], parents: Mapping[str, str]) -> list[Json]:
        """`known` are the names of the namespace's tables, and `parents` has those of its partitions."""
        readings = {setting: self._read(tally.text, is_cut=setting.is_cut) for setting, tally in self._tallies.items()}
        names = _Names(self._dialect, [*known, *parents], self._temporary)
        for setting, reading in sorted(readings.items()):
            for parts in sorted({*reading.reads, *reading.writes}):
                names.learn(parts, setting, reading.text)
        folded: dict[Name, tuple[Tally, _Reading, dict[Parts, str]]] = {}
        for setting, reading in readings.items():
            tally, meanings = self._tallies[setting], [*names.meanings(setting, reading)]
            kind = "not understood" if not reading.is_understood else "understood" if meanings else "no table"
            self.counts[kind] += tally.users.total()
            for tables in meanings:
                name = query_name(self._namespace, setting.key, setting.is_cut, sorted(tables.values()))
                earlier = folded.get(name, (Tally(tally.text), reading, tables))
                earlier[0].take(tally)
                folded[name] = (earlier[0], reading, tables) if earlier[0].text == tally.text else earlier
        return [self._event(name, *each, parents) for name, each in sorted(folded.items())]

    def _read(self, shape: str, *, is_cut: bool) -> _Reading:
        if _ONLY_DEFINES.match(shape):
            return _Reading(shape)
        statements = self._analysed(text := self._without_temporary(_WRAPPER.sub("", shape)))
        written: dict[Parts, list[sql.Statement]] = defaultdict(list)
        for statement in statements or ():
            if statement.target and statement.kind not in ("other", "drop", "truncate") and not _is_empty(statement):
                written[_typed(statement.target)].append(statement)
        followed = (statement for statement in statements or () if statement.kind != "other")
        reads = {_typed(table) for each in followed for table in (*each.sources, *(use.table for use in each.uses))}
        # A letter that could not be decoded may be part of a name.
        is_understood = statements is not None and all(s.is_whole for s in statements) and "\ufffd" not in text
        if is_cut or not is_understood:
            seen = {tuple(map(str.lower, parts)) for parts in (*reads, *written)}
            named = tables_named(text.replace("$$", ";"))
            reads |= {*written, *(self._as_typed(parts, text) for parts in named if parts not in seen)}
        written.pop((), None)
        return _Reading(text, frozenset(filter(all, filter(None, reads))), written, is_understood and not is_cut)

    def _as_typed(self, parts: Parts, text: str) -> Parts:
        """BigQuery's names keep their case, and one pair of backticks may hold all their parts."""
        typed = (re.search(rf"(?<!\w){re.escape(part)}(?!\w)", text, re.IGNORECASE) for part in parts)
        return tuple(".".join(found[0] if found else "" for found in typed).split("."))

    def _without_temporary(self, shape: str) -> str:
        self._temporary.update(found["name"].strip('"').lower() for found in _TEMPORARY.finditer(shape))
        if self._dialect == "redshift":
            self._temporary.update(name.lower() for name in _MARKED_TEMPORARY.findall(shape))
            shape = _MARKED_TEMPORARY.sub(r"\1", shape)
        return _ON_COMMIT.sub("", _TEMPORARY.sub(r"\g<verb>", shape))

    def _analysed(self, text: str) -> list[sql.Statement] | None:
        try:
            return sql.analyse(text, self._dialect, lambda parts: Table(Name("", "\x1f".join(parts))))
        except InvalidError:
            return None

    def _event(
        self, job: Name, tally: Tally, reading: _Reading, tables: dict[Parts, str], parents: Mapping[str, str]
    ) -> Json:
        stored = {parts: plain(Name(self._namespace, parents.get(name, name))) for parts, name in tables.items()}
        spelled: dict[Name, list[str]] = defaultdict(list)
        for parts in sorted(parts for parts, name in tables.items() if stored[parts].name != name):
            spelled[stored[parts]].append(tables[parts])
        doubt = None if reading.is_understood else StatedUse(doubt=_DOUBT)
        reads = {stored[parts]: doubt for parts in reading.reads if parts in stored}
        writes = {
            stored[parts]: _change(statements, is_whole=stored[parts] not in spelled)
            for parts, statements in reading.writes.items()
            if parts in stored
        }
        run = query_run(job, HISTORY, tally, reading.text, self._dialect)
        ends = {"inputs": findings.inputs(reads, spelled), "outputs": findings.outputs(writes, spelled)}
        return findings.as_event(run | ends, tally.latest[0])


class _Names:
    """Which tables a typed name may mean. Where its session's schema is not known, that is each one that ends so."""

    def __init__(self, dialect: str, known: Iterable[str], temporary: set[str]) -> None:
        self._dialect, self._temporary = dialect, temporary
        self._by_last_part: dict[str, list[str]] = defaultdict(list)
        for name in sorted(known):
            self._by_last_part[name.rpartition(".")[2].lower()].append(name)

    def learn(self, parts: Parts, setting: _Setting, text: str) -> None:
        """A table that one query spells out may be what another means."""
        if (name := self._in_full(parts, setting, text)).count(".") == 2 and (parts[1:] or setting.schema):
            alike = self._by_last_part[parts[-1].lower()]
            is_sure = parts[1:] or (self._dialect != "postgres" and parts[0].lower() not in self._temporary)
            alike += [name] if is_sure and name.lower() not in map(str.lower, alike) else []

    def meanings(self, setting: _Setting, reading: _Reading) -> Iterator[dict[Parts, str]]:
        typed = {*reading.reads, *reading.writes}
        fitting = {parts: names for parts in typed if (names := self._fitting(parts, setting, reading.text))}
        for at in range(max(map(len, fitting.values()), default=0)):
            yield {parts: names[min(at, len(names) - 1)] for parts, names in fitting.items()}

    def _fitting(self, parts: Parts, setting: _Setting, text: str) -> list[str]:
        name, lower = self._in_full(parts, setting, text), [part.lower() for part in parts]
        if _SYSTEM_SCHEMAS.intersection(name.lower().split(".")[:-1]) or lower[:-2] == ["system"]:
            return []
        alike = self._by_last_part.get(lower[-1], [])
        exact = [name] if name in alike else [each for each in alike if each.lower() == name.lower()]
        if not parts[1:] and lower[0] in self._temporary:
            held = self._in_full(parts, setting._replace(schema=self._folded(TEMPORARY, "")), text)
            return [held, *(each for each in exact if each != held)]
        if exact and (parts[1:] or setting.schema):
            return exact
        ending, start = ".".join(["", *lower]), f"{setting.database.lower()}." if setting.database else ""
        others = [each for each in alike if each.lower().endswith(ending) and each.lower().startswith(start)]
        is_system = not parts[1:] and _SYSTEM_TABLE.match(name.rpartition(".")[2])
        return list(dict.fromkeys([*exact, *sorted(others)])) or ([] if is_system else [name])

    def _in_full(self, parts: Parts, setting: _Setting, text: str) -> str:
        typed = tuple(self._folded(part, text) for part in parts)
        if not setting.database:
            return ".".join((setting.schema, *typed) if setting.schema and not typed[1:] else typed)
        if self._dialect in ("databricks", "spark") and not setting.schema:
            setting = setting._replace(schema="default")
        if len(typed) == 1 and not setting.schema and self._dialect in ("athena", "bigquery", "trino"):
            return typed[0]
        schema = setting.schema or self._folded("public", "")
        return full_names(typed, f"{setting.database}.{schema}", self._dialect, None)[0]

    def _folded(self, part: str, text: str) -> str:
        if self._dialect == "bigquery" or (self._dialect in ("postgres", "snowflake") and f'"{part}"' in text):
            return part
        return part.upper() if self._dialect == "snowflake" else part.lower()


def _typed(table: Name) -> Parts:
    """Empty for a file, whose path was a literal."""
    return () if table.namespace else tuple(table.name.split("\x1f"))


def _is_empty(statement: sql.Statement) -> bool:
    return statement.kind in ("alter", "create") and not statement.sources


def _change(statements: list[sql.Statement], *, is_whole: bool) -> Json:
    """An overwrite of one partition or shard is none of its table."""
    last = statements[-1]
    replaces = is_whole and any(statement.change == "overwrite" for statement in statements)
    change = "OVERWRITE" if replaces else "CREATE" if last.change == "create" or not is_whole else None
    facets = {"lifecycleStateChange": facet(lifecycleStateChange=change)} if change else {}
    return facets | ({"datasetType": facet(datasetType="VIEW")} if last.is_view else {})
