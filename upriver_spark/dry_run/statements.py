"""`spark.sql`. Spark parses the text; a query gets stand-ins for its tables, and a command is only told."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from pyspark.errors import ParseException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from upriver_spark.dry_run import jvm, merges, plans, tables
from upriver_spark.dry_run.run import Run, concealed, digest
from upriver_spark.dry_run.tables import Table

Source = Callable[[list[str], dict[str, Any]], DataFrame]

_LOGICAL = f"{jvm.CATALYST}.plans.logical"
_COMMANDS = (f"{_LOGICAL}.Command", f"{_LOGICAL}.ParsedStatement", f"{_LOGICAL}.InsertIntoDir")
# What may become a command only as it is analysed.
_HIDDEN_COMMANDS = re.compile(r"ExecuteImmediate|Compound|^Call$|WithUnresolvedIdentifier")
_NO_EFFECT = re.compile(r"Analyze|Refresh|CacheTable$|UncacheTable|ClearCache|Explain")
_ASKS_CATALOG = re.compile(r"Show|Describe")
_COMMENTS = r"--[^\n]*|/\*(?!\+).*?\*/"
_WORDS = re.compile(rf"""({_COMMENTS})|('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`)|(\w+|\S)""", re.DOTALL)
# The statements that Delta and Iceberg add to Spark's own.
_EXTENSIONS = ("alter", "call", "convert", "generate", "optimize", "reorg", "restore", "vacuum")


def execute(run: Run, text: str, arguments: Any, source: Source) -> DataFrame:
    try:
        parsed = jvm.parser(run.session).parsePlan(text)
    except ParseException:
        if not (words := _words(text)) or words[0] not in _EXTENSIONS:
            raise
        if words[0] != "optimize":
            tables.statement(run, _text(text, arguments))
        return _nothing(run)
    statement = _Statement(run, text, arguments, parsed, source)
    if not _is_command(statement.plan):
        return statement.frame(statement.plan)
    kind = statement.plan.nodeName()
    if _ASKS_CATALOG.match(kind):
        run.unsupported("SHOW and DESCRIBE, which ask the real catalog")
    if not _NO_EFFECT.match(kind):
        _RULES.get(kind, _Statement.other)(statement)
    return _nothing(run)


def query(run: Run, text: str, source: Source) -> DataFrame:
    """A query for another database, in which no name means a temporary view."""
    statement = _Statement(run, text, None, jvm.parser(run.session).parsePlan(text), source, has_views=False)
    return statement.frame(statement.plan)


def use(run: Run, parts: list[str]) -> None:
    if len(parts) > 1 or parts[0] == "spark_catalog" or run.setting(f"spark.sql.catalog.{parts[0]}"):
        run.settings[tables.CATALOG], *parts = parts
    run.settings[tables.DATABASE] = ".".join(parts) or "default"


def _nothing(run: Run) -> DataFrame:
    return plans.leaf(run.session, StructType(), upriver_code="no rows")


def _words(text: str) -> list[str]:
    return [quoted or word.lower() for comment, quoted, word in _WORDS.findall(text) if not comment and word != ";"]


def _text(text: str, arguments: Any) -> str:
    """Blind to layout, comments and the case of words."""
    words = _words(text)
    if concealed({"": text})[""] != text:
        words = [digest(word) if word[0] in "'\"" else word for word in words]
    return " ".join([*words, *([f"with {digest(str(arguments))}"] if arguments else [])])


def _options_of(relation: Any) -> dict[str, Any]:
    given = {key.lower(): value for key, value in dict(relation.options()).items()}
    return concealed({key: value for key, value in given.items() if key != "__required_write_privileges__"})


def _is_command(plan: Any) -> bool:
    return any(jvm.is_a(plan, kind) for kind in _COMMANDS)


def _below(plan: Any) -> Iterator[Any]:
    yield plan
    for each in (*jvm.items(plan.children()), *jvm.items(plan.subqueries())):
        yield from _below(each)


class _Statement:
    def __init__(self, run: Run, text: str, arguments: Any, plan: Any, source: Source, has_views: bool = True) -> None:
        self.run, self.text, self.arguments, self.source, self.has_views = run, text, arguments, source, has_views
        # `WITH ... INSERT` is an insert whose query has the WITH.
        if plan.nodeName() == "UnresolvedWith" and (inner := plan.child()).nodeName() == "InsertIntoStatement":
            plan = inner.withNewChildren(jvm.sequence([plan.withNewChildren(inner.children())]))
        self.plan = plan

    def frame(self, plan: Any) -> DataFrame:
        plan = self._with_stand_ins(plan)
        if self.arguments:
            plan = jvm.with_arguments(self.run.session, plan, self.arguments)
        # Spark carries out any command in the analysed plan of a DataFrame, however it came to be there.
        analysed = jvm.analysed(self.run.session, plan)
        if any(map(_is_command, _below(analysed))):
            self.run.unsupported("this kind of statement")
        return jvm.frame_of(self.run.session, analysed)

    def _with_stand_ins(self, plan: Any) -> Any:
        # With the names of CTEs resolved, each relation that is left is a table or a temporary view.
        plan = jvm.named(f"{jvm.CATALYST}.analysis.CTESubstitution").apply(plan)
        stand_ins = []
        for node in _below(plan):
            kind = node.nodeName()
            if _HIDDEN_COMMANDS.search(kind) or _is_command(node):
                self.run.unsupported("several statements in one, IDENTIFIER, or EXECUTE IMMEDIATE")
            if kind == "RelationTimeTravel":
                moment = digest([node.timestamp().toString(), node.version().toString()])
                found = self.source(jvm.items(node.relation().multipartIdentifier()), {"asOf": moment})
                stand_ins.append((node, jvm.plan_of(found)))
            elif kind == "UnresolvedRelation":
                parts = jvm.items(node.multipartIdentifier())
                if not (self.has_views and tables.is_temporary(self.run, parts)):
                    stand_ins.append((node, jvm.plan_of(self.source(parts, _options_of(node)))))
        # A Scala map is a partial function, so it can serve as a rule.
        return plan.transformDownWithSubqueries(jvm.scala_map(stand_ins))

    def column(self, expression: Any) -> Any:
        """Its subqueries need stand-ins too."""
        if expression is None:
            return None
        holder = jvm.named(f"{_LOGICAL}.Filter")(expression, jvm.named(f"{_LOGICAL}.OneRowRelation")())
        if (held := self._with_stand_ins(holder)).nodeName() != "Filter" or self.arguments:
            self.run.unsupported("WITH or parameters in the clauses of MERGE, UPDATE and DELETE")
        return jvm.column_of(held.condition())

    def table(self, node: Any) -> Table:
        while node.nodeName() == "SubqueryAlias":
            node = node.child()
        if _HIDDEN_COMMANDS.search(node.nodeName()):
            self.run.unsupported("IDENTIFIER")
        parts = node.nameParts() if node.nodeName() == "UnresolvedIdentifier" else node.multipartIdentifier()
        return tables.in_catalog(self.run, jvm.items(parts))

    def rest(self, node: Any, *consumed: str) -> dict[str, Any]:
        """Every field of a node that no rule reads, unless it is empty."""
        fields = zip(jvm.field_names(node), jvm.items(node.productIterator().toList()))
        texts = {name: re.sub(r"#\d+", "", str(value)) for name, value in fields if name not in consumed}
        empty = re.compile(r"None|False|(OptionList\(|OptionList )?(\w+\(\))?\)?\s*")
        return concealed({name: text for name, text in texts.items() if not empty.fullmatch(text)})

    def insert(self) -> None:
        plan, table = self.plan, self.table(self.plan.table())
        frame, names = self.frame(plan.query()), jvm.items(plan.userSpecifiedCols())
        fixed = {name: jvm.optional(value) for name, value in jvm.pairs(plan.partitionSpec())}
        fixed = {name.lower(): value for name, value in fixed.items() if value is not None}
        schema = tables.known_schema(self.run, table)
        names = names or (frame.columns if plan.byName() else [n for n in schema.names if n.lower() not in fixed])
        if len(names) == len(frame.columns) and {*map(str.lower, names)} <= {*map(str.lower, schema.names)}:
            frame = frame.toDF(*names)
            if (given := [*map(str.lower, names)]) != [*map(str.lower, schema.names)]:
                values = (
                    F.col(jvm.quoted(n)) if n.lower() in given else F.lit(fixed.get(n.lower())).cast(each.dataType)
                    for n, each in zip(schema.names, schema)
                )
                frame = frame.select(*(value.alias(name) for value, name in zip(values, schema.names)))
        else:
            frame = frame.select("*", *(F.lit(value).alias(name) for name, value in fixed.items()))
        consumed = ("table", "query", "partitionSpec", "userSpecifiedCols", "overwrite", "byName")
        how: dict[str, Any] = {"mode": "overwrite" if plan.overwrite() else "append", **self.rest(plan, *consumed)}
        how |= {"partition": fixed} if fixed else {}
        tables.write(self.run, table, frame, how | {"options": _options_of(plan.table())}, "position")

    def replace_where(self) -> None:
        table, frame = self.table(self.plan.table()), self.frame(self.plan.query())
        condition = tables.condition_text(self.frame(self.plan.table()), self.column(self.plan.deleteExpr()))
        how = {"mode": "overwriteWhere", "condition": condition, "options": _options_of(self.plan.table())}
        tables.write(self.run, table, frame, how, "position")

    def insert_directory(self) -> None:
        storage = self.plan.storage()
        table = tables.at_path(self.run, jvm.optional(storage.locationUri()).toString())
        how = {"mode": "overwrite", "options": concealed(dict(jvm.pairs(storage.properties())))}
        tables.write(self.run, table, self.frame(self.plan.child()), how | self.rest(self.plan, "child", "overwrite"))

    def _layout(self) -> dict[str, Any]:
        spec = self.plan.tableSpec()
        return {
            "format": (jvm.optional(spec.provider()) or "").lower(),
            "partitionBy": [each.describe() for each in jvm.items(self.plan.partitioning())],
            **self.rest(spec, "provider", "comment"),
        }

    def _created(self) -> Table:
        return tables.located(self.run, self.table(self.plan.name()), jvm.optional(self.plan.tableSpec().location()))

    def create_as(self) -> None:
        plan, consumed = self.plan, ("name", "partitioning", "query", "tableSpec", "ignoreIfExists", "orCreate")
        if plan.nodeName().startswith("Replace"):
            how = {"mode": "overwrite", "mustExist": not plan.orCreate()}
        else:
            how = {"mode": "ignore" if plan.ignoreIfExists() else "errorifexists"}
        how |= self._layout() | self.rest(plan, *consumed)
        tables.write(self.run, self._created(), self.frame(plan.query()), how)

    def create(self) -> None:
        table, layout = self._created(), self._layout()
        stays = table.exists and self.plan.nodeName() == "CreateTable" and self.plan.ignoreIfExists()
        is_external = self.plan.tableSpec().location().isDefined()
        self.other(table, None if stays or is_external else "CREATE")
        if not stays and (schema := jvm.struct_of(self.plan.tableSchema())):
            tables.remember(self.run, table, schema, layout["partitionBy"], layout["format"])

    def _view(self, query: Any) -> DataFrame:
        frame, names = self.frame(query), [name for name, _ in jvm.pairs(self.plan.userSpecifiedColumns())]
        return frame.toDF(*names) if names else frame

    def create_view(self) -> None:
        how = {"mode": "ignore" if self.plan.allowExisting() else "view", "replaces": self.plan.replace()}
        tables.write(self.run, self.table(self.plan.child()), self._view(self.plan.query()), how)

    def create_temporary_view(self) -> None:
        frame, name = self._view(self.plan.plan()), jvm.quoted(self.plan.name().table())
        is_global = "Global" in self.plan.viewType().toString()
        getattr(frame, f"create{'OrReplace' * self.plan.replace()}{'Global' * is_global}TempView")(name)

    def cache_as(self) -> None:
        self.frame(self.plan.plan()).createTempView(jvm.quoted(self.plan.tempViewName()))

    def drop(self) -> None:
        parts = jvm.items(self.plan.child().nameParts())
        if tables.is_temporary(self.run, parts):
            catalog = self.run.session._jsparkSession.sessionState().catalog()
            (catalog.dropGlobalTempView if len(parts) > 1 else catalog.dropTempView)(parts[-1])
        else:
            self.other(table := self.table(self.plan.child()), "DROP")
            tables.remember(self.run, table, None, [])

    def truncate(self) -> None:
        self.other(self.table(self.plan.table()), "TRUNCATE")

    def add_columns(self) -> None:
        self.other(table := self.table(self.plan.table()), "ALTER")
        if schema := table.schema:
            for each in jvm.items(self.plan.columnsToAdd()):
                if not each.path().isDefined() and each.colName().lower() not in map(str.lower, schema.names):
                    field = jvm.named("org.apache.spark.sql.types.StructType")().add(each.colName(), each.dataType())
                    schema.add(jvm.struct_of(field)[0])
            tables.remember(self.run, table, schema, table.partitioned_by)

    def rename(self) -> None:
        self.other(table := self.table(self.plan.child()), "RENAME")
        renamed = jvm.items(self.plan.newName())
        renamed = [*table.alias[:-1], *renamed] if len(renamed) == 1 else renamed
        tables.remember(self.run, tables.in_catalog(self.run, renamed), table.schema, table.partitioned_by)
        tables.remember(self.run, table, None, [])

    def _target(self, node: Any) -> merges.Target:
        return merges.Target(self.run, self.table(node), self.frame(node))

    def _assignments(self, node: Any) -> Any:
        if "Star" in node.nodeName():
            return merges.STAR
        if node.nodeName() == "DeleteAction":
            return merges.DELETE
        return {each.key().sql(): self.column(each.value()) for each in jvm.items(node.assignments())}

    def merge(self) -> None:
        plan = self.plan
        target, source = self._target(plan.targetTable()), self.frame(plan.sourceTable())
        merge = merges.Merge(target, source, self.column(plan.mergeCondition()))
        merge.evolves = jvm.IS_SPARK_4 and plan.withSchemaEvolution()
        for when, actions in (
            (merges.MATCHED, plan.matchedActions()),
            (merges.NOT_MATCHED, plan.notMatchedActions()),
            (merges.NOT_IN_SOURCE, plan.notMatchedBySourceActions()),
        ):
            for action in jvm.items(actions):
                merge.add(when, self.column(jvm.optional(action.condition())), self._assignments(action))
        merge.execute()

    def update(self) -> None:
        condition = self.column(jvm.optional(self.plan.condition()))
        self._target(self.plan.table()).change("update", condition, self._assignments(self.plan))

    def delete(self) -> None:
        self._target(self.plan.table()).change("delete", self.column(self.plan.condition()), merges.DELETE)

    def set(self) -> None:
        if (pair := jvm.optional(self.plan.kv())) is None or (value := jvm.optional(pair._2())) is None:
            self.run.unsupported("SET without a value")
        self.run.session.conf.set(pair._1(), value)

    def use(self) -> None:
        is_catalog = self.plan.nodeName() == "SetCatalogAndNamespace"
        use(self.run, jvm.items(self.plan.child().multipartIdentifier() if is_catalog else self.plan.namespace()))

    def other(self, table: Table | None = None, change: str | None = None) -> None:
        if "select" in _words(self.text):
            self.run.unsupported("a query within this kind of statement")
        tables.statement(self.run, _text(self.text, self.arguments), table, change)


_RULES: dict[str, Callable[[_Statement], None]] = {
    "InsertIntoStatement": _Statement.insert,
    "OverwriteByExpression": _Statement.replace_where,
    "InsertIntoDir": _Statement.insert_directory,
    "CreateTableAsSelect": _Statement.create_as,
    "ReplaceTableAsSelect": _Statement.create_as,
    "CreateTable": _Statement.create,
    "ReplaceTable": _Statement.create,
    "CreateView": _Statement.create_view,
    "CreateViewCommand": _Statement.create_temporary_view,
    "CacheTableAsSelect": _Statement.cache_as,
    "DropTable": _Statement.drop,
    "DropView": _Statement.drop,
    "TruncateTable": _Statement.truncate,
    "AddColumns": _Statement.add_columns,
    "RenameTable": _Statement.rename,
    "MergeIntoTable": _Statement.merge,
    "UpdateTable": _Statement.update,
    "DeleteFromTable": _Statement.delete,
    "SetCommand": _Statement.set,
    "SetCatalogAndNamespace": _Statement.use,
    "SetNamespaceCommand": _Statement.use,
}
