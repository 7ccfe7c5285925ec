"""Random queries, and small edits of them, over tables that all have the integer columns `a`, `b` and `c`.

Every query has those columns too, and calls its tables `x`, `y` and `z`, so that a part can move to any other place.
"""

import copy
import re
import sqlite3
from dataclasses import dataclass

TABLES = ("p", "q", "r")
COLUMNS = ("a", "b", "c")
_LIST = "{value} AS a, {value} AS b, {value} AS c"
_JOINED = "FROM {source} x {join} JOIN {source} y ON {test}"
# Each kind of part, with its forms and their weights. Where a kind can hold itself, its first form does not.
GRAMMAR = {
    "query": {
        f"SELECT {{distinct}}{_LIST} FROM {{source}} x{{where}}{{limit}}": 6,
        f"SELECT {{distinct}}{_LIST} {_JOINED}{{where}}": 6,
        f"SELECT {_LIST} {_JOINED} {{join}} JOIN {{source}} z ON {{test}}{{where}}": 2,
        f"SELECT {_LIST} FROM {{source}} x {{join}} JOIN {{source}} y USING ({{name}}){{where}}": 1,
        "SELECT * FROM {source} x{where}{limit}": 2,
        "SELECT x.a AS a, {total} AS b, {total} AS c FROM {source} x{where} GROUP BY 1{having}": 2,
        "SELECT {number} AS a, {total} AS b, {total} AS c FROM {source} x{where}{group}{having}": 1,
        "SELECT x.a AS a, {value} AS b, {total} OVER ({window}) AS c FROM {source} x{where}": 2,
        "SELECT * FROM ({query}) {operator} SELECT * FROM ({query})": 2,
        "SELECT * FROM ({query}) {operator} SELECT * FROM ({query}) {operator} SELECT * FROM ({query})": 1,
        "WITH p AS (SELECT * FROM main.p x{where}) SELECT * FROM ({query})": 1,
    },
    "source": {"{table}": 5, "({query})": 5, "(SELECT {number} AS a, {number} AS b, {number} AS c)": 1},
    "table": dict.fromkeys(TABLES, 1),
    "name": dict.fromkeys(COLUMNS, 1),
    "column": {"{alias}.{name}": 1},
    "number": {"1": 3, "0": 1, "2": 1, "NULL": 1},
    "value": {
        "{column}": 16,
        "{number}": 4,
        "coalesce({value}, {value})": 2,
        "({value} {sign} {value})": 2,
        "CASE WHEN {test} THEN {value} ELSE {value} END": 1,
        "(SELECT max(s.{name}) + count(*) FROM {source} s WHERE {test})": 1,
    },
    "sign": dict.fromkeys("+-*", 1),
    "test": {
        "{column} = {column}": 5,
        "{value} {comparison} {value}": 6,
        "{value} IS NULL": 2,
        "NOT ({test})": 1,
        "({test} AND {test})": 2,
        "({test} OR {test})": 1,
        "{value} BETWEEN {value} AND {value}": 1,
        "{value} IN (SELECT {value} FROM {source} s{where})": 1,
        "EXISTS (SELECT 1 FROM {source} s WHERE {test})": 1,
    },
    "comparison": dict.fromkeys(("=", "<>", "<", "<=", ">", ">=", "IS", "IS NOT"), 1),
    "total": {"count(*)": 2, "count({value})": 2, "sum({value})": 2, "max({value})": 1},
    "window": {"": 1, "PARTITION BY {column}": 1, "ORDER BY {column}": 1},
    "join": {"INNER": 3, "LEFT": 3, "RIGHT": 1, "FULL": 1},
    "operator": {"UNION ALL": 4, "UNION": 2, "EXCEPT": 1, "INTERSECT": 1},
    "distinct": {"": 6, "DISTINCT ": 1},
    "where": {"": 3, " WHERE {test}": 2},
    "group": {"": 1, " GROUP BY 1": 1, " GROUP BY {column}": 1},
    "having": {"": 3, " HAVING {total} > {number}": 1},
    "limit": {"": 12, " ORDER BY 1, 2, 3 LIMIT 3": 1, " ORDER BY 3 DESC, 2, 1 LIMIT 3": 1},
}
_ALIAS = re.compile(r"\{source} (\w)")
_HOLE = re.compile(r"\{(\w+)}")


@dataclass
class Part:
    kind: str
    aliases: list[str]
    form: str
    parts: list["Part"]

    def __str__(self):
        parts = iter(self.parts)
        return _HOLE.sub(lambda _: str(next(parts)), self.form)

    def walk(self):
        yield self
        for part in self.parts:
            yield from part.walk()


def generated(random, kind="query", aliases=(), depth=5):
    forms = dict.fromkeys(aliases or "x", 1) if kind == "alias" else GRAMMAR[kind]
    is_too_deep = depth <= 0 and kind in ("source", "value", "test")
    form = next(iter(forms)) if is_too_deep else random.choices(list(forms), list(forms.values()))[0]
    outside = () if kind == "query" else aliases
    parts = [generated(random, h[1], [*outside, *_in_sight(form, h.start())], depth - 1) for h in _HOLE.finditer(form)]
    return Part(kind, list(aliases), form, parts)


def _in_sight(form, place):
    """The select list sees all of a query's tables, and a join's condition only those before it."""
    return _ALIAS.findall(form[:place]) or _ALIAS.findall(form)


def edited(random, query):
    """With some parts swapped, copied over others, or made anew."""
    query = copy.deepcopy(query)
    for _ in range(random.choice((1, 1, 2, 3))):
        one = random.choice(list(query.walk()))
        other = random.choice([part for part in query.walk() if part.kind == one.kind])
        first, second = copy.deepcopy((one, other))
        if one is other:
            second = generated(random, one.kind, one.aliases, depth=2)
        elif random.random() < 0.75:
            other.form, other.parts = first.form, first.parts
        one.form, one.parts = second.form, copy.deepcopy(second.parts)
    return query


def database(random):
    """Few rows of few values, so that there are matches, duplicates, nulls and empty tables."""
    connection = sqlite3.connect(":memory:")
    for table in TABLES:
        rows = [random.choices((0, 1, 1, 2, 3, None), k=3) for _ in range(random.choice((0, 1, 3, 4, 5, 5)))]
        connection.execute(f"CREATE TABLE {table} (a int, b int, c int)")
        connection.executemany(f"INSERT INTO {table} VALUES (?, ?, ?)", rows)
    return connection
