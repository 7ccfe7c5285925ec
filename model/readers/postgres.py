"""What a scan finds in the catalog of a Postgres database, as findings.

Postgres knows what depends on a column, and refuses to drop it for those. It does not know what the body of a function
or a recorded query needs, so those are read for the names in them.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from msgspec import Struct

from model import sql
from model.datasets.mapping import Table
from model.datasets.names import Name
from model.errors import InvalidError
from model.events.findings import StatedUse
from model.readers import findings
from model.readers.findings import Json, facet
from model.readers.mentions import FindTables, Needs, Parts, Statement, names_in, parts_of, statements_of, tables_named
from model.readers.queries import Tally, query_name, query_run
from model.readers.shapes import Shapes
from model.readers.templates import HOLE, columns_named, takes_a_table, templates_in

SCAN, STATEMENTS = "SCAN", "PG_STAT_STATEMENTS"
PARTITIONS_FACET = "upriver_partitions"
Uses = dict[Name, StatedUse]

_SQL = ("sql", "plpgsql")
_RUNS_TEXT = re.compile(
    r"(?:connectby|crosstab\d?|dblink\w*|(?:query|table)_to_xml\w*|ts_rewrite|ts_stat|xpath_table)$"
)
# How the other procedural languages reach the database.
_REACHES_SQL = re.compile(r"execute|prepare|cursor|spi[_.]|query", re.IGNORECASE)
_WRITES = re.compile(r"\b(?:insert|update|merge|into|create)\b", re.IGNORECASE)
# These need no column, or make something that the catalog has.
_NEEDS_NOTHING = re.compile(
    r"""(?:alter|analy[sz]e|cluster|comment|drop|grant|lock|refresh|reindex|revoke|truncate|vacuum)\b[^;]*$
    | create\b(?!\s+(?:global|local|temp|(?:unlogged\s+)?table\b.*\bas\s*\(?(?:select|table|with)\b))""",
    re.IGNORECASE | re.VERBOSE,
)
_BEGINS_A_DUMP = "SELECT pg_catalog.set_config("
_DUMP = re.compile(r"COPY ([^(]+) \((.+)\) (?:TO stdout|FROM stdin);?")
_BUILDS_SQL = "builds its SQL while it runs, so it may need any column; `upriver edit retire` says that it needs none"


class Column(Struct):
    name: str
    type: str
    comment: str | None
    inherited: bool
    generated: bool


class Relation(Struct):
    """`root` is the table at the top of a partition's parents, and else its own `oid`. `kind` is its `relkind`."""

    oid: int
    root: int
    schema: str
    name: str
    kind: str
    comment: str | None
    definition: str | None
    columns: list[Column]
    parents: list[int]
    keys: list[dict[str, Any]]


class Dependent(Struct):
    """Something for which Postgres refuses to drop a relation or its `columns`. It may be the query of a `view`."""

    type: str
    identity: str
    view: int | None
    relation: int
    columns: list[str]
    is_part: bool


class Function(Struct):
    """`takes` and `returns` are the relations whose rows are among its types."""

    oid: int
    type: str
    identity: str
    name: str
    language: str
    body: str
    definition: str
    search_path: str | None
    takes: list[int]
    returns: list[int]


class Trigger(Struct):
    identity: str
    relation: int
    function: int
    arguments: list[str]
    transition_tables: list[str]


class Recorded(Struct):
    """A row of pg_stat_statements."""

    query: str
    user: str
    calls: int


class Unseen(Struct):
    """The recorded queries of a role that the login may not read, and the relations that they may have used."""

    user: str
    count: int
    relations: list[int]


class Catalog(Struct):
    database: str
    relations: list[Relation]
    dependents: list[Dependent]
    functions: list[Function]
    triggers: list[Trigger]
    recorded: list[Recorded] = []
    unseen: list[Unseen] = []


def partitions_job(namespace: str, database: str) -> Name:
    """It lists the partitions, so that a query history can take them for their parents too."""
    return Name(namespace, f"partitions in {database}")


class Stored(Protocol):
    """What the collector knows already. dbt says more of its tables than the catalog does, and that must stand."""

    def page(self, table: Name) -> Json:
        """Empty for a table that it does not know."""

    def is_built_by_dbt(self, table: Name) -> bool: ...


class Scan:
    def __init__(self, catalog: Catalog, namespace: str, stored: Stored) -> None:
        self._catalog, self._namespace, self._stored = catalog, namespace, stored
        self._relations = {relation.oid: relation for relation in catalog.relations}
        self.tables = [relation for relation in catalog.relations if relation.root == relation.oid]
        roots = {r.oid: Table(self._name(r), columns=tuple(column.name for column in r.columns)) for r in self.tables}
        self._table = {r.oid: roots[r.root] for r in catalog.relations if r.root in roots}
        self._by_name: dict[str, list[Relation]] = defaultdict(list)
        for relation in sorted(catalog.relations, key=lambda each: (each.schema != "public", each.schema)):
            self._by_name[relation.name] += [relation] if relation.oid in self._table else []
        self._children = {self._name(r): r for r in self.tables if r.parents}
        self._keys = [(self._table[r.oid], key) for r in self.tables for key in r.keys]
        self._bodies = {f.oid: statements_of(f.body) if f.language in _SQL else [] for f in catalog.functions}
        self._dynamic = self._dynamic_functions()
        # The functions that build their SQL and name no table in it, and the shapes that were found.
        self.unplaced: list[str] = []
        self.shapes = 0

    def findings(self) -> dict[str, Json]:
        found = {f"table {self._name(relation).name}": self._described(relation) for relation in self.tables}
        jobs = (*self._views(), *self._dependents(), *self._partitions(), *self._queries(), *self._unseen())
        return found | {f"job {finding['job']['name']}": finding for finding in jobs}

    def ending(self, earlier: Json) -> Json | None:
        """pg_stat_statements forgets queries that still run, so their lineage stands while its tables do."""
        kind = earlier.get("job", {}).get("facets", {}).get("jobType", {}).get("integration")
        ends = {each["name"] for each in (*earlier.get("inputs", ()), *earlier.get("outputs", ()))}
        stands = kind == STATEMENTS and ends <= {table.name.name for table in self._table.values()}
        return None if stands else findings.ending(earlier)

    def _name(self, relation: Relation) -> Name:
        return Name(self._namespace, f"{self._catalog.database}.{relation.schema}.{relation.name}")

    def _find(self, parts: Parts, path: Sequence[str] = ()) -> list[Table]:
        """Without a search path, a bare name may be the table of any schema."""
        named = [each for each in self._by_name.get(parts[-1], ()) if parts[-2:-1] in ((), (each.schema,))]
        first = [each for schema in path for each in named if each.schema == schema][:1]
        return [self._table[each.oid] for each in first or named]

    def _described(self, relation: Relation) -> Json:
        name = self._name(relation)
        facets = (page := self._stored.page(name)).get("facets", {})
        from_dbt = page["columns"] if any(each.startswith("dbt_") for each in facets) else ()
        told = {column["name"]: column["description"] for column in from_dbt if "inheritedFrom" not in column}
        had_comment = facets.get("documentation", {}).get("_producer") == findings.PRODUCER
        fields = [
            {"name": column.name, "type": column.type}
            | ({"description": text} if (text := column.comment or told.get(column.name)) else {})
            for column in relation.columns
        ]
        described = findings.dataset(
            name,
            schema=facet(fields=fields),
            documentation=facet(description=relation.comment or "") if relation.comment or had_comment else None,
            datasetType=_type_of(relation),
            upriver_keys=facet(keys=relation.keys),
        )
        return {"dataset": described}

    def _views(self) -> Iterator[Json]:
        depends: dict[int | None, list[Dependent]] = defaultdict(list)
        for dependent in self._catalog.dependents:
            depends[dependent.view].append(dependent)
        for view in (relation for relation in self.tables if relation.definition):
            name, query = self._name(view), view.definition or ""
            read = self._uses(statements_of(query), lambda parts: self._find(parts) if parts[1:] else [])
            uses = self._with_ancestors(_united([read, *map(self._use_by, depends[view.oid])]))
            uses.pop(name, None)
            if self._stored.is_built_by_dbt(name):
                # dbt makes its views anew with its tables. Only other tables are held fast by them.
                held = {table: use for table, use in uses.items() if not self._stored.is_built_by_dbt(table)}
                yield from [self._reader("view", f"{view.schema}.{view.name}", held)] if held else []
                continue
            spelled = ".".join(map(_quoted, (view.schema, view.name)))
            text = f"CREATE {'MATERIALIZED ' * (view.kind == 'm')}VIEW {spelled} AS\n{query.strip().rstrip(';')}"
            yield findings.view(name, SCAN, text, "postgres", uses) | {
                "inputs": findings.inputs(uses, self._partitions_in(query)),
                "outputs": [findings.dataset(name, datasetType=_type_of(view))],
            }

    def _use_by(self, dependent: Dependent) -> Uses:
        table = self._table.get(dependent.relation)
        return {table.name: StatedUse(tuple(dependent.columns), part=dependent.is_part)} if table else {}

    def _dependents(self) -> Iterator[Json]:
        """All but views. One thing may be found in several ways, as a trigger is by its WHEN and by its function."""
        found: dict[tuple[str, str], list[Uses]] = defaultdict(list)
        for dependent in self._catalog.dependents:
            if dependent.view not in self._table:
                found[dependent.type, dependent.identity].append(self._use_by(dependent))
        functions = {function.oid: function for function in self._catalog.functions}
        for function in functions.values():
            found[function.type, function.identity].append(uses := self._of_function(function))
            yield from self._writers(self._job(function.type, function.identity), SCAN, function.definition, uses)
        for trigger in (trigger for trigger in self._catalog.triggers if trigger.relation in self._table):
            found["trigger", trigger.identity].append(self._of_trigger(trigger, functions.get(trigger.function)))
        for (kind, identity), several in found.items():
            if uses := self._with_ancestors(_united(several)):
                yield self._reader(kind, identity, uses)
        for name, child in self._children.items():
            inherited = StatedUse(tuple(sorted(column.name for column in child.columns if column.inherited)))
            yield self._reader("inheritance", f"of {child.schema}.{child.name}", {name: inherited})

    def _job(self, kind: str, identity: str) -> Name:
        return Name(self._namespace, f"{kind} {identity} in {self._catalog.database}")

    def _reader(self, kind: str, identity: str, uses: Uses) -> Json:
        job = findings.job(self._job(kind, identity), SCAN, kind.upper().replace(" ", "_"))
        return {"job": job, "inputs": findings.inputs(uses)}

    def _with_ancestors(self, uses: Uses) -> Uses:
        """A column that is dropped from a table goes from the tables that inherit it."""
        above: list[Uses] = []
        for child, use in ((self._children[name], use) for name, use in uses.items() if name in self._children):
            for parent in filter(None, map(self._table.get, child.parents)):
                if columns := tuple(column for column in use.columns if column in parent.columns):
                    above.append(self._with_ancestors({parent.name: StatedUse(columns, use.doubt, use.part)}))
        return _united([uses, *above])

    def _dynamic_functions(self) -> set[str]:
        """The names of those that run SQL from a string, and of those that may hand one on to them."""
        functions = self._catalog.functions
        dynamic = {f.name for f in functions if f.language not in _SQL}
        while more := {f.name for f in functions if f.name not in dynamic and _runs_text(self._bodies[f.oid], dynamic)}:
            dynamic |= more
        return dynamic

    def _uses(self, statements: Sequence[Statement], find: FindTables, needs: Needs | None = None) -> Uses:
        needs = needs or Needs(statements, find)
        if any("conflict" in statement.words for statement in statements):
            names = {token.parts for statement in statements for token in statement.tokens}
            for table, key in self._keys:
                needs.add([table] if (key["name"],) in names else [], key["columns"])
        uses = {table.name: StatedUse(tuple(sorted(columns))) for table, columns in needs.columns.items()}
        return _united([uses, self._built_from(_strings(statements)) if _runs_text(statements, self._dynamic) else {}])

    def _built_from(self, text: str) -> Uses:
        """SQL that is put together from this text may need all of the tables in it, as of `'sales_' || year`."""
        names = names_in(text)
        stems = tuple(parts[-1] for parts in names if parts[-1].endswith("_") and parts[-1].strip("_"))
        names |= {(name,) for name in self._by_name if name.startswith(stems)}
        # In `payment.amount`, the table's name is not the last part.
        tables = (table for parts in names for end in (1, 2, 3) for table in self._find(parts[:end]))
        return {table.name: StatedUse(doubt=_BUILDS_SQL) for table in tables}

    def _finder(self, function: Function) -> FindTables:
        path = [parts[0] for name in (function.search_path or "").split(",") for parts in sorted(names_in(name))]
        return partial(self._find, path=path)

    def _of_function(self, function: Function) -> Uses:
        statements, find = self._bodies[function.oid], self._finder(function)
        takes, returns = (
            [self._table[r] for r in each if r in self._table] for each in (function.takes, function.returns)
        )
        needs = Needs(statements, find, {"new": (), "old": ()}, takes)
        needs.add(returns, "*")
        uses = self._uses(statements, find, needs) if statements else self._built_from(function.body)
        runs_text = _runs_text(statements, ()) if statements else _REACHES_SQL.search(function.body)
        if not runs_text or any(trigger.function == function.oid for trigger in self._catalog.triggers):
            return uses
        names_a_table = any(use.doubt for use in uses.values())
        self.unplaced += [] if names_a_table else [function.identity]
        templates = [text for text in templates_in(statements) if not _NEEDS_NOTHING.match(text)]
        if not any("execute" in statement.words for statement in statements):
            templates = [HOLE]
        given = (self._given_to(text) for text in templates if takes_a_table(text) or not names_a_table)
        return _united([uses, *given])

    def _given_to(self, template: str) -> Uses:
        """The tables that a caller may put into it: those with a column that it names, or else any."""
        words = columns_named(template)
        tables = (table for table in self._table.values() if words is None or not words.isdisjoint(table.columns))
        return {table.name: StatedUse(doubt=_BUILDS_SQL) for table in tables if HOLE in template}

    def _of_trigger(self, trigger: Trigger, function: Function | None) -> Uses:
        """What its function needs of other tables is that function's use. Arguments often name columns."""
        table, statements = self._table[trigger.relation], self._bodies.get(trigger.function, [])
        rows = dict.fromkeys(("new", "old", *trigger.transition_tables), (table,))
        needs = Needs(statements, self._finder(function) if function else self._find, rows)
        given = {*trigger.arguments, *(part for text in trigger.arguments for name in names_in(text) for part in name)}
        others = {other for argument in trigger.arguments for name in names_in(argument) for other in self._find(name)}
        needs.add([table, *others], given)
        if function and (not statements or _hands_on_a_row(statements)):
            needs.add([table], set(re.findall(r"\w+", _strings(statements) if statements else function.body)))
        doubt = _BUILDS_SQL if function and function.name in self._dynamic else None
        return {
            each.name: StatedUse(tuple(sorted(needs.columns[each])), doubt, part=each == table)
            for each in {table, *others}
            if needs.columns[each] or doubt
        }

    def _writers(self, code: Name, integration: str, text: str, uses: Uses) -> Iterator[Json]:
        """The lineage of what it writes from other tables. Each table has a job of its own, which can end alone."""
        written: dict[Name, list[sql.Statement]] = defaultdict(list)
        may_copy = len(uses) > 1 and _WRITES.search(text)
        with suppress(InvalidError):
            for statement in sql.analyse(text, "postgres", self._likeliest) if may_copy else ():
                sources = set(statement.sources).intersection(uses) - {statement.target}
                if sources and statement.target in uses and statement.kind in ("insert", "merge", "update", "create"):
                    written[statement.target].append(statement)
        for target, statements in written.items():
            query = ";\n".join(dict.fromkeys(statement.text for statement in statements))
            read = {s: StatedUse(uses[s].columns) for each in statements for s in each.sources if s in uses}
            name = Name(code.namespace, f"{code.name}, into {target.name}")
            yield {
                "job": findings.job(name, integration, "STATEMENT", sql=facet(query=query, dialect="postgres")),
                "inputs": findings.inputs(read, self._partitions_in(query)),
                "outputs": findings.outputs({target: {}}, self._partitions_in(query)),
            }

    def _likeliest(self, parts: Parts) -> Table:
        found = self._find(parts) or self._find(tuple(part.lower() for part in parts))
        return found[0] if found else Table(Name("", ".".join(parts)))

    def _partitions_in(self, code: str) -> dict[Name, list[str]]:
        found: dict[Name, list[str]] = defaultdict(list)
        for parts in sorted(tables_named(code)):
            for partition in (each for each in self._by_name.get(parts[-1], ()) if each.root != each.oid):
                found[self._table[partition.oid].name].append(self._name(partition).name)
        return found

    def _partitions(self) -> Iterator[Json]:
        partitions = (each for each in self._catalog.relations if each.root != each.oid and each.oid in self._table)
        if pairs := [{"name": self._name(each).name, "of": self._table[each.oid].name.name} for each in partitions]:
            name = partitions_job(self._namespace, self._catalog.database)
            yield {"job": findings.job(name, SCAN, "IMPORT", **{PARTITIONS_FACET: facet(partitions=pairs)})}

    def _queries(self) -> Iterator[Json]:
        shapes, tallies = Shapes("postgres"), dict[str, Tally]()
        dumpers = {each.user for each in self._catalog.recorded if each.query.startswith(_BEGINS_A_DUMP)}
        for recorded in self._catalog.recorded:
            if recorded.user in dumpers and self._is_dump(recorded.query):
                continue
            if (shape := shapes.of(recorded.query)) and not _NEEDS_NOTHING.match(shape.text):
                tallies.setdefault(shape.key, Tally(shape.text)).count(shape.text, recorded.user, 0, recorded.calls)
        for key, tally in tallies.items():
            text = tally.text
            if uses := self._with_ancestors(self._uses(statements_of(text.replace("$$", ";")), self._find)):
                self.shapes += 1
                name = query_name(self._namespace, STATEMENTS, self._catalog.database, key)
                yield query_run(name, STATEMENTS, tally, text, "postgres") | {"inputs": findings.inputs(uses)}
                yield from self._writers(name, STATEMENTS, text, uses)

    def _is_dump(self, query: str) -> bool:
        """pg_dump lists whichever columns a table has, so it misses none."""
        if not (copy := _DUMP.fullmatch(query)):
            return False
        table, listed = parts_of(copy[1]), parts_of(copy[2])
        roots = (self._relations.get(each.root) for each in self._by_name.get(table[-1], ()) if each.schema == table[0])
        return any({*listed} == {c.name for c in root.columns if not c.generated} for root in roots if root)

    def _unseen(self) -> Iterator[Json]:
        doubt = StatedUse(doubt="may need any column; grant pg_read_all_stats to the scan's login, and scan again")
        for unseen in self._catalog.unseen:
            if uses := {self._table[oid].name: doubt for oid in unseen.relations if oid in self._table}:
                yield self._reader("unseen queries", f"of {unseen.user}", uses)


def _type_of(relation: Relation) -> Json:
    if relation.kind == "m":
        return facet(datasetType="VIEW", subType="MATERIALIZED")
    return facet(datasetType="VIEW" if relation.kind == "v" else "TABLE")


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _united(several: Iterable[Uses]) -> Uses:
    united: Uses = {}
    for table, use in (pair for uses in several for pair in uses.items()):
        known = united.get(table, use)
        columns = tuple(sorted({*known.columns, *use.columns}))
        united[table] = StatedUse(columns, known.doubt or use.doubt, known.part and use.part)
    return united


def _runs_text(statements: Iterable[Statement], dynamic: Iterable[str]) -> bool:
    for statement in statements:
        called = {t.parts[-1] for at, t in enumerate(statement.tokens) if t.parts and statement.word(at + 1) == "("}
        if "execute" in statement.words or not called.isdisjoint(dynamic) or any(map(_RUNS_TEXT.match, called)):
            return True
    return False


def _strings(statements: Iterable[Statement]) -> str:
    """But for messages."""
    found = []
    for statement in statements:
        words = [*(token.word for token in statement.tokens), "raise"]
        found += [token.string for token in statement.tokens[: words.index("raise")] if token.string]
    return " ".join(found).replace("\\n", " ")


def _hands_on_a_row(statements: Iterable[Statement]) -> bool:
    """As to `to_jsonb`, after which a string may pick a column."""
    return any(
        token.word in ("new", "old") and statement.word(at - 1) != "return"
        for statement in statements
        for at, token in enumerate(statement.tokens)
    )
