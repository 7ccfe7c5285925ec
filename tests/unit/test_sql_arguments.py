"""Each argument of each parsed fixture is changed in turn, and the check must notice unless it is listed as harmless.

The arguments come from SQLGlot's own classes, so one that a later version adds is tried without anyone naming it.
"""

import re
from contextlib import suppress
from pathlib import Path

import pytest
import sqlglot
import yaml
from sqlglot import exp

from model.errors import InvalidError
from model.sql import analyse
from model.sql.parsing import dialect_named
from tests.support.warehouse import SOURCES, Warehouse

DATA = Path(__file__).parents[1] / "data"
SCHEMAS = SOURCES | {"totals": ("id", "total")}
# What may change unnoticed, by SQLGlot's class and argument.
HARMLESS = re.compile(
    r"""
    # Spelling, optional words, hints, and names that nothing uses.
    Identifier\.quoted | Column\.table | (Table|Subquery|Values|Pivot|Alias)\.alias | TableAlias\.this
    | CTE\.materialized | With\.recursive | Join\.(global_|kind) | Columns\.unpack
    # These lose a type, or get a name that means nothing, which a database refuses.
    | ColumnDef\.kind | Select\.(windows|exclude) | Star\.(except_|replace|rename) | Window\.alias
    # These decide whether a statement runs, and not what it writes.
    | \w+\.exists | Create\.(replace|no_schema_binding) | Drop\.\w+ | Alter\.(only|not_valid|check|iceberg)
    | Credentials\.\w+
    """,
    re.VERBOSE,
)
# What may be left out unnoticed, as nothing builds on it. Then so may all that is inside it.
UNUSED = re.compile(r"With\.expressions|Select\.(expressions|windows)|(Select|Union|Except|Intersect)\.order")
# Changes that are harmless in just one fixture, by a piece of the SQL that they give.
HARMLESS_HERE = yaml.safe_load((DATA / "sql_harmless_arguments.yaml").read_text())


def fixtures():
    for group in yaml.safe_load((DATA / "sql_changes.yaml").read_text()).values():
        for sql in (group["recorded"], *group.get("same", ()), *group["differs"]):
            yield sql, dialect_named(group.get("dialect", "postgres"))
    for case in yaml.safe_load((DATA / "sql_cases.yaml").read_text()).values():
        yield case["sql"], case.get("dialect", "spark")


def other_values(node, argument):
    """Each with a word for what was done."""
    value = node.args.get(argument)
    if isinstance(value, bool):
        yield "flip", not value
    elif isinstance(value, str):
        yield "change", f"{value}7"
    elif isinstance(value, exp.DataType.Type):
        yield "change", exp.DataType.Type.UUID
    elif not value:
        yield from (("flip", True), ("set", exp.column("other")), ("add", [exp.column("other")]))
    elif isinstance(value, list) and value[1:]:
        yield from (("shorten", value[:at] + value[at + 1 :]) for at in range(len(value)))
    if value and not node.arg_types[argument]:
        yield "drop", None


class Fixture:
    def __init__(self, sql, dialect):
        self.dialect, self.trees = dialect, [tree for tree in sqlglot.parse(sql, dialect) if tree]
        self.sql = self.printed()
        statements = analyse(self.sql, dialect, Warehouse({}, columns=SCHEMAS).find_table)
        written = {s.target.name if s.target else "t": () if s.stars else s.columns for s in statements}
        if re.search(r"(INTO \w+|INSERT) \(\w+[,)]", self.sql):  # So that a list of columns is not the table's own.
            written = {table: columns and ("first", *columns) for table, columns in written.items()}
        self.warehouse = Warehouse(dict.fromkeys(written, self.sql), dialect, columns=written | SCHEMAS)

    def printed(self):
        return "; ".join(tree.sql(self.dialect, unsupported_level=sqlglot.ErrorLevel.IGNORE) for tree in self.trees)

    def with_value(self, node, argument, value):
        """None unless SQLGlot prints that as other SQL, and reads it back with as many of the argument."""

        def count(trees):
            return sum(bool(each.args.get(argument)) for tree in trees for each in tree.find_all(type(node)))

        kept, found = node.args, None
        node.args = {**kept, argument: value}
        with suppress(Exception):  # A tree that no parser would make can fail in any way.
            sql = self.printed()
            if sql != self.sql and count(sqlglot.parse(sql, self.dialect)) == count(self.trees):
                found = sql
        node.args = kept
        return found

    def is_noticed(self, sql):
        findings = self.warehouse.check(sql)
        return bool(findings.differences or findings.doubts or findings.added)

    def is_unused(self, node):
        while parent := node.parent:
            if UNUSED.fullmatch(name_of(parent, node.arg_key)):
                value = parent.args[node.arg_key]
                rest = [each for each in value if each is not node] if isinstance(value, list) else None
                sql = self.with_value(parent, node.arg_key, [exp.Null()] if rest == [] else rest)
                if not (sql and self.is_noticed(sql)):
                    return True
            node = parent
        return False


def name_of(node, argument):
    return f"{type(node).__name__}.{argument}"


def quiet_fixtures():
    """Of the others the check says something whether or not they change."""
    for sql, dialect in fixtures():
        with suppress(sqlglot.errors.SqlglotError, InvalidError):
            fixture = Fixture(sql, dialect)
            if not fixture.is_noticed(fixture.sql):
                yield fixture


def is_alias(name):
    return name.arg_key == "alias" or isinstance(name.parent, exp.TableAlias)


def changes(fixture):
    """An alias is changed where it is used, and not where it is given."""
    found = (node for tree in fixture.trees if not isinstance(tree, exp.Grant) for node in tree.walk())
    nodes = [n for n in found if not (isinstance(n, exp.Identifier) and is_alias(n))]
    for node, argument in ((each, name) for each in nodes for name in each.arg_types):
        if not HARMLESS.fullmatch(name := name_of(node, argument)):
            for how, value in other_values(node, argument):
                if not (how in ("drop", "shorten") and UNUSED.fullmatch(name)):
                    yield node, argument, how, value


@pytest.mark.slow
def test_a_changed_argument_is_noticed():
    """An argument that is not there is set in just the first place that can take it."""
    seen, tried, missed = set(), 0, []
    for fixture in quiet_fixtures():
        for node, argument, how, value in changes(fixture):
            name = name_of(node, argument)
            if (name, how) not in seen or node.args.get(argument):
                seen.add((name, how))
                tried += bool(sql := fixture.with_value(node, argument, value))
                if sql and not (fixture.is_noticed(sql) or fixture.is_unused(node)):
                    is_listed = any(piece in sql for piece in HARMLESS_HERE.get(name, ()))
                    missed += [] if is_listed else [f"{name}\n{fixture.sql}\n{sql}"]
    assert not missed, "\n\n".join(missed)
    assert tried > 150
