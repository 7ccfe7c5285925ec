"""What a script reads and writes, of which the command knows the names and the columns."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql.types import StructField, StructType

from upriver_spark.dry_run import jvm, plans
from upriver_spark.dry_run.run import Run

FILE_FORMATS = ("parquet", "orc", "avro", "json", "csv", "text", "xml", "binaryfile", "delta", "iceberg")
CATALOG, DATABASE = "spark.sql.defaultCatalog", "upriver.currentDatabase"
_SCHEME = re.compile(r"[A-Za-z][\w+.-]+:")


class Misfit(Exception):
    """Spark refuses an insert with another number of columns than its table has."""

    def __init__(self, message: str, columns: str) -> None:
        super().__init__(message)
        self.columns = columns


@dataclass
class Table:
    """Without a `schema`, the `problem` says why. `asked` is what the script called it."""

    asked: dict[str, Any]
    dataset: dict[str, str]
    exists: bool
    schema: StructType | None
    partitioned_by: list[str]
    problem: str | None
    alias: list[str] = field(default_factory=list)

    @property
    def format(self) -> str | None:
        return self.asked.get("format")


def _asked(run: Run, **asked: Any) -> Table:
    known = run.pipe.ask(table=asked)
    schema = StructType.fromJson(known["schema"]) if known["schema"] else None
    return Table(asked, known["dataset"], known["exists"], schema, known["partitionedBy"], known["problem"])


def at_path(run: Run, path: str) -> Table:
    return _asked(run, path=run.project.at_home(path if _SCHEME.match(path) else os.path.abspath(path)))


def over_jdbc(run: Run, url: str, name: str) -> Table:
    return _asked(run, url=url, name=name)


def parts_of(run: Run, name: str) -> list[str]:
    return jvm.items(jvm.parser(run.session).parseMultipartIdentifier(name))


def in_catalog(run: Run, parts: list[str]) -> Table:
    if len(parts) == 2 and parts[0].lower() in FILE_FORMATS and "/" in parts[1]:
        table = at_path(run, parts[1])
        table.asked["format"] = parts[0].lower()
        return table
    catalog, rest = run.setting(CATALOG, "spark_catalog"), parts
    if len(parts) > 2 or (len(parts) == 2 and run.setting(f"spark.sql.catalog.{parts[0]}")):
        catalog, *rest = parts
    if len(rest) == 1:
        rest = [run.setting(DATABASE, "default"), *rest]
    home = run.setting(f"spark.sql.catalog.{catalog}.warehouse") or run.setting("spark.sql.warehouse.dir")
    table = _asked(run, catalog=catalog, name=".".join(rest).lower(), warehouse=run.project.at_home(home))
    table.alias = [catalog, *rest]
    return table


def located(run: Run, table: Table, path: str | None) -> Table:
    """A new table over a folder is that folder, which may have readers already."""
    if table.exists or not path:
        return table
    run.pipe.send(link={"table": table.asked, "to": at_path(run, path).asked})
    return _asked(run, **table.asked)


def known_schema(run: Run, table: Table) -> StructType:
    if table.schema is None:
        run.stop(str(table.problem))
    if table.problem:
        run.doubt(table.problem)
    return table.schema


def stand_in(run: Run, tables: list[Table], how: dict[str, Any], schema: StructType | None = None) -> DataFrame:
    schema = schema or known_schema(run, tables[0])
    reads = {"datasets": [each.dataset for each in tables], "how": how}
    frame = plans.leaf(run.session, schema, upriver_reads=reads)
    return aliased(run, frame, tables[0].alias) if tables[0].alias else frame


def aliased(run: Run, frame: DataFrame, parts: list[str]) -> DataFrame:
    name = jvm.named(f"{jvm.CATALYST}.AliasIdentifier")(parts[-1], jvm.sequence(parts[:-1]))
    alias = jvm.named(f"{jvm.CATALYST}.plans.logical.SubqueryAlias")(name, jvm.plan_of(frame))
    return jvm.frame_of(run.session, alias)


def is_temporary(run: Run, parts: list[str]) -> bool:
    return bool(run.session._jsparkSession.sessionState().catalog().isTempView(jvm.sequence(parts)))


def described(run: Run, frame: DataFrame) -> dict[str, Any]:
    plan = plans.plan(frame)
    inputs: dict[tuple[str, str], dict[str, Any]] = {}
    for leaf in (node for node in plans.nodes(plan) if "upriver_reads" in node):
        fields = {column[0]["name"]: column[0]["dataType"] for column in leaf["output"]}
        for each in leaf["upriver_reads"]["datasets"]:
            inputs.setdefault((each["namespace"], each["name"]), {**each, "columns": {}})["columns"].update(fields)
    return {"plan": plan, "inputs": list(inputs.values())}


def write(run: Run, table: Table, frame: DataFrame, how: dict[str, Any], matches: str | None = None) -> None:
    """`matches` says how the columns meet those of a table that keeps its own."""
    run.writes.append((frame, run.stack()))
    if matches:
        frame = _fitted(run, table, frame, matches, how.get("format"))
    if how["mode"] == "overwrite" and _may_be_dynamic(table, how, matches):
        default = run.setting("spark.sql.sources.partitionOverwriteMode", "static")
        how["partitionOverwriteMode"] = how.get("options", {}).pop("partitionoverwritemode", default).lower()
    is_partial = how.get("partitionOverwriteMode") == "dynamic" or {"replacewhere", "partition"} & {
        *how,
        *how.get("options", {}),
    }
    # A path that ends in a partition's folder is a part of its dataset.
    is_partial = is_partial or "=" in table.asked.get("path", "").rstrip("/").rpartition("/")[2]
    whole = how["mode"] in ("overwrite", "errorifexists", "view") and not is_partial and not matches
    schema = StructType([StructField(plans.plain_name(each.name), each.dataType) for each in frame.schema])
    run.tell(
        "write",
        **described(run, frame),
        output={**table.dataset, "columns": {each.name: each.dataType.jsonValue() for each in schema}},
        how={key: value for key, value in how.items() if value},
        whole=whole,
    )
    if not (table.schema and (matches or how["mode"] == "ignore")):
        remember(run, table, schema, how.get("partitionBy") or [], how.get("format"))


def _fitted(run: Run, table: Table, frame: DataFrame, matches: str, provider: str | None) -> DataFrame:
    names, name = known_schema(run, table).names, table.dataset["name"]
    own, known = ({plans.plain_name(each).lower() for each in side} for side in (frame.columns, names))
    if matches == "position" and len(names) != len(frame.columns):
        odd = sorted(own - known if len(frame.columns) > len(names) else known - own)
        raise Misfit(f"{name} has {len(names)} columns, and this insert has {len(frame.columns)}", ", ".join(odd))
    if matches == "name" and own - known:
        run.doubt(f"{name} has no column {', '.join(sorted(own - known))}; add it to the table before this write")
    # A database and Delta leave a missing column empty.
    if matches == "name" and known - own and provider not in ("jdbc", "delta"):
        run.doubt(f"this write lacks {', '.join(sorted(known - own))} of {name}, which Spark may refuse; drop it first")
    return frame.toDF(*names) if matches == "position" else frame


def _may_be_dynamic(table: Table, how: dict[str, Any], matches: str | None) -> bool:
    """Upriver may not have seen that a table is partitioned. `saveAsTable` drops a plain table first."""
    stays = "path" in table.asked or how.get("format") in ("delta", "iceberg")
    return matches == "position" or (stays and bool(how.get("partitionBy") or table.partitioned_by))


def remember(
    run: Run, table: Table, schema: StructType | None, partitioned_by: list[str], provider: str | None = None
) -> None:
    """For later reads. Hive's layout gives a partition's columns back last."""
    if schema and provider not in ("delta", "iceberg"):
        places = {name.lower(): place for place, name in enumerate(partitioned_by)}
        schema = StructType(sorted(schema, key=lambda each: places.get(each.name.lower(), -1)))
    run.pipe.send(remember={"table": table.asked, "schema": schema and schema.jsonValue(), "by": partitioned_by})


def statement(run: Run, text: str, table: Table | None = None, change: str | None = None) -> None:
    """Any other effect, which is compared by its text."""
    output = {"output": {**table.dataset, "change": change}} if table else {}
    run.tell("statement", text=text, **output)


def condition_text(frame: DataFrame, condition: Column) -> str:
    """The same whether it was written as text or as a column."""
    return plans.plain_name(jvm.plan_of(frame.alias("written").where(condition)).condition().sql())
