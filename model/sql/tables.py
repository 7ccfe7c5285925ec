"""The tables that a script can see: those known before it, and those it has made so far."""

from collections import Counter
from collections.abc import Sequence
from urllib.parse import urlsplit

from msgspec.structs import replace
from sqlglot import exp

from model.datasets.mapping import Table
from model.datasets.names import Name, plain
from model.errors import InvalidError
from model.plan.algebra import FALSE, NULL, REST, Attribute, Filter, OneRow, Scan, marker
from model.plan.lineage import Tracer
from model.sql.lexing import UNFILLED, has_placeholder
from model.sql.scope import Field, Rest, Row, Rows, stacked
from model.sql.statement import FindTable

# Spark reads a path as parquet.`/some/folder`.
_FORMATS = frozenset({"avro", "binaryfile", "csv", "delta", "iceberg", "json", "orc", "parquet", "text"})
# In these, a plain USE chooses the first of a name's three parts.
_USES_CATALOG = frozenset({"fabric", "snowflake", "tsql"})
_HAS_TEMP_SCHEMA = frozenset({"", "duckdb", "sqlite"})
_PLAINLY_TEMPORARY = frozenset({"TABLE", "VIEW", "TEMPORARY", "VOLATILE", "ON COMMIT DROP"})
_STANDS_FOR_OTHERS = ("INHERITS", "LOCATION", "OPTIONS", "VIEW")
NO_ROWS = Filter(OneRow(), FALSE)


class NotFollowedError(InvalidError):
    """A statement parses, but what it reads or writes cannot be told. The rest of its script still counts."""

    def __init__(self, reason: str | None = None) -> None:
        super().__init__(reason or "this kind of statement is not followed")


class Tables:
    def __init__(self, find_table: FindTable, dialect: str) -> None:
        self._find_table, self._dialect = find_table, dialect
        self._found: dict[tuple[str, ...], Table] = {}
        self._made: dict[Name, Table] = {}
        self._catalog: tuple[str, ...] = ()
        self._database: tuple[str, ...] = ()
        self._storage: dict[str, Sequence[str]] = {}
        self._qualifiers: dict[str, Sequence[str]] = {}
        # Temporary views and tables end with the session, so lineage passes through them.
        self.temporary: dict[str, Rows] = {}
        self.unread: set[str] = set()
        # The folders behind the stages that the script has made, and how often it has written each table.
        self.stages: dict[Name, str] = {}
        self.versions = Counter[Name]()

    def use(self, use: exp.Expr) -> None:
        kind, parts = use.text("kind").upper(), parts_of(use.this)
        if kind == "CATALOG" or (len(parts) == 1 and kind != "SCHEMA" and self._dialect in _USES_CATALOG):
            self._catalog, self._database = parts[:1], ()
        else:
            self._catalog, self._database = parts[:-1] or self._catalog, parts[-1:]

    def table(self, node: exp.Expr) -> Table:
        parts = parts_of(node)
        if "/" in parts[-1] and (parts[0].lower() in _FORMATS or (len(parts) == 1 and "://" in parts[0])):
            return at_location(parts[-1])
        if isinstance(node.this, exp.Parameter):
            raise NotFollowedError(f"the table {node.this.sql(self._dialect)} is not declared")
        # In BigQuery, `trips$20260301` is one partition of `trips`.
        return self.named((*parts[:-1], parts[-1].partition("$")[0]) if self._dialect == "bigquery" else parts)

    def named(self, parts: tuple[str, ...]) -> Table:
        if len(parts) == 1:
            parts = self._database + parts
        if len(parts) == 2:
            parts = self._catalog + parts
        if parts not in self._found:
            self._found[parts] = self._find_table(parts)
        return self.current(self._found[parts])

    def files(self, node: exp.Expr) -> Table | None:
        """Those that a path or a stage names. A stage is a dataset of its own, unless the script gives its folder."""
        name = node.this if isinstance(node, exp.Table) else node
        if isinstance(name, exp.Var | exp.Literal) and name.name.startswith("@"):
            stage, slash, path = name.name[1:].partition("/")
            table = self.named(tuple(part.strip('"') for part in stage.split(".")))
            return at_location(self.stages[table.name] + slash + path) if table.name in self.stages else table
        return at_location(name.name) if name and name.is_string else None

    def scan(self, table: Table, spelling: str = "") -> Rows:
        columns, rest = tuple(map(Attribute, table.columns)), Rest(Attribute(REST), table=table.name)
        assert isinstance(rest.value, Attribute)
        fields = tuple(map(Field, table.columns, columns))
        # Where only some columns are known, so is the place of none.
        slots: tuple[Field | Rest, ...] = (rest,) if not fields else (rest, *fields, rest) if table.partial else fields
        scan = Scan(table.name, columns, rest.value, spelling, self.versions[table.name], written=spelling or None)
        return Rows(scan, Row(slots, rest.value))

    def current(self, table: Table) -> Table:
        """With the columns that the script has given it."""
        return self._made.get(_caseless(table.name), table)

    def define(self, table: Table, columns: Sequence[str], partial: bool = False) -> None:
        self._made[_caseless(table.name)] = replace(table, columns=tuple(columns), partial=partial)

    def temporary_name(self, node: exp.Expr) -> str | None:
        """The key of a table in `temporary`, if it is there."""
        *qualifiers, name = (part.lower() for part in parts_of(node))
        if not name or (key := local_name(node)) not in self.temporary:
            return None
        own = self._qualifiers[key]
        is_its_own = own and all(a == b for a, b in zip(qualifiers[::-1], own[::-1], strict=False))
        return key if not qualifiers or is_its_own or self._is_of_session(qualifiers) else None

    def _is_of_session(self, qualifiers: Sequence[str]) -> bool:
        schemas = ("global_temp", "pg_temp", "_session", *["temp"] * (self._dialect in _HAS_TEMP_SCHEMA))
        return len(qualifiers) == 1 and qualifiers[0] in schemas

    def hold(self, table: exp.Expr, rows: Rows, storage: Sequence[str]) -> None:
        """`storage` is what the definition of a temporary table or view says besides its query."""
        name, qualifiers = local_name(table), [part.lower() for part in parts_of(table)[:-1]]
        self._storage[name], self._qualifiers[name] = storage, qualifiers
        storage = storage if self._is_of_session(qualifiers) else [*storage, *qualifiers]
        self.unread.add(name)
        others = [each for each in storage if each not in _PLAINLY_TEMPORARY]
        rows = rows.behind(", ".join(others)) if others else rows
        self.temporary[name] = rows.afresh("view" if "VIEW" in storage else "table")

    def change_temporary(self, name: str, rows: Rows, kind: str, *, is_replaced: bool) -> None:
        """For lineage, it holds all that was ever put in. Its types and defaults may change what that is."""
        if any(each.startswith(_STANDS_FOR_OTHERS) for each in self._storage[name]):
            raise NotFollowedError("it writes through a temporary view or table into what that stands for")
        held = self.temporary[name]
        kept = Rows(NO_ROWS, Row(tuple(Field(c.name, NULL) for c in held.row.fields))) if is_replaced else held
        both = stacked("union", [kept, rows], by_name=True, all=True)
        manner = f"{kind} {self._storage.get(name)}"
        self.temporary[name] = both.behind(
            manner, marker("", *both.row.values) if kind != "insert" else NULL, written=kind.upper()
        )

    def after(self, statement: str, *, is_commit: bool) -> None:
        """A setting or a call may bear on a temporary table, or come too late to. So may a COMMIT, if it says so."""
        for name, rows in self.temporary.items() if statement else ():
            if not is_commit or any("ON COMMIT" in each for each in self._storage[name]):
                self.temporary[name] = rows.behind(statement)

    def after_write(self, table: Name, tracer: Tracer) -> None:
        """A temporary view shows what its tables hold when it is read."""
        self.versions[table] += 1
        for name, rows in self.temporary.items():
            if "VIEW" in self._storage.get(name, ()) and any(scan.table == table for scan in tracer.scans(rows.plan)):
                self.temporary[name] = rows.behind(f"a view, after a write to {table.name}")


def is_named(node: exp.Expr) -> bool:
    return isinstance(node, exp.Table) and isinstance(
        node.this, exp.Identifier | exp.Parameter | exp.Placeholder | exp.Dot
    )


def parts_of(node: exp.Expr) -> tuple[str, ...]:
    parts = tuple(part.name for part in node.parts) if isinstance(node, exp.Table) else ()
    if any(UNFILLED in part for part in parts) or isinstance(node.args.get("db"), exp.Parameter | exp.Placeholder):
        raise NotFollowedError("a placeholder in a table's name has no value")
    if isinstance(node.this, exp.Placeholder):
        raise NotFollowedError("a parameter stands for a table's name")
    if isinstance(node, exp.Func) or isinstance(node.this, exp.Func):
        raise NotFollowedError("a function stands for its table")
    if not parts or not all(parts):
        raise InvalidError(f"the SQL has {node.sql()[:60]!r} where a table's name belongs")
    return parts


def local_name(table: exp.Expr) -> str:
    """In T-SQL, `#orders`, `@orders` and `orders` are three tables."""
    mark = "@" if isinstance(table.this, exp.Parameter) else "#" if is_marked_temporary(table) else ""
    return mark + table.name.lower()


def is_marked_temporary(table: exp.Expr) -> bool:
    name = table.this
    return isinstance(name, exp.Identifier) and (
        any(map(name.args.get, ("temporary", "global_"))) or name.name[:1] == "#"
    )


def at_location(location: str) -> Table:
    if has_placeholder(location):
        raise NotFollowedError("a placeholder in a path has no value")
    url = urlsplit(location)
    return Table(plain(Name(f"{url.scheme}://{url.netloc}" if url.netloc else url.scheme or "file", url.path)))


def _caseless(name: Name) -> Name:
    return Name(name.namespace, name.name.lower())
