"""Filters that a source runs by itself. Spark's plan leaves them out, so their columns would seem unused."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from model.datasets.mapping import Table
from model.datasets.names import Name
from model.events.reported import Usage
from model.runs.context import RunContext
from model.spark_plan.naming import is_in_files
from model.spark_plan.recovery import Recovery
from model.spark_plan.relations import Leaf

PUSHED_DOWN = "leaves a query or its filters to the source, and no event shows their columns; have Spark run them"
_ICEBERG_COLUMN = re.compile(r'ref\(name="([^"]+)"\)')


class Pushed(NamedTuple):
    """The columns of a table that choose its rows `surely`, and those that `possibly` do."""

    table: Name
    surely: frozenset[str]
    possibly: frozenset[str]


def pushed_filters(recovery: Recovery, inputs: dict[Name, Usage], context: RunContext) -> Iterator[Pushed]:
    """A column that the plan needs anyway is not put in doubt."""
    needed = {use.table: {column.lower() for column in use.columns} for use in recovery.uses}
    for leaf, tables in recovery.reads:
        for table in (table for table in tables if table.name in inputs):
            surely = _in_scan_report(inputs[table.name])
            known = needed.get(table.name, set()) | {column.lower() for column in surely}
            known |= {column.partition(".")[0] for column in known}
            suspects = _suspects(leaf, table, inputs[table.name], context)
            possibly = frozenset(column for column in suspects if column.lower() not in known)
            yield from [Pushed(table.name, surely, possibly)] if surely or possibly else []


def _in_scan_report(usage: Usage) -> frozenset[str]:
    report = usage.facets.get("icebergScanReport")
    return frozenset(_ICEBERG_COLUMN.findall(str(report.at("filterDescription"))) if report else ())


def _suspects(leaf: Leaf, table: Table, usage: Usage, context: RunContext) -> Collection[str]:
    if leaf.scanned is not None:
        storage = usage.facets.get("storage")
        # Iceberg reads the columns of its filters, and Kafka takes no filter.
        is_iceberg = storage and str(storage.at("storageLayer")).lower() == "iceberg"
        return leaf.scanned if is_iceberg else () if table.name.namespace.startswith("kafka:") else leaf.columns
    if leaf.table or leaf.pruned or is_in_files(table) or not table.columns:
        return ()
    # A plain read over JDBC has all of its table's columns. One with fewer is a query, whose text no event has.
    stored, given = context.columns(table.name), {column.lower() for column in leaf.columns}
    return stored if any(column.lower() not in given for column in stored) else ()
