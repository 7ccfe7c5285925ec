"""Filters that a source runs by itself. Spark's plan leaves them out, so their columns would seem unused."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from model.datasets.mapping import Flow, Table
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


def pushed_filters(
    recovery: Recovery, inputs: dict[Name, Usage], reported: Collection[Flow] | None, context: RunContext
) -> Iterator[Pushed]:
    """A column that the plan needs anyway is not put in doubt. Only a write has `reported` flows."""
    needed = {use.table: {column.lower() for column in use.columns} for use in recovery.uses}
    for leaf, tables in recovery.reads:
        for table in (table for table in tables if table.name in inputs):
            surely = _in_scan_report(inputs[table.name])
            known = needed.get(table.name, set()) | {column.lower() for column in surely}
            known |= {column.partition(".")[0] for column in known}
            if is_jdbc_query(leaf, table, context, recovery.flows, reported):
                suspects = context.columns(table.name) or leaf.columns
            else:
                suspects = _scanned(leaf, table, inputs[table.name])
            possibly = frozenset(column for column in suspects if column.lower() not in known)
            yield from [Pushed(table.name, surely, possibly)] if surely or possibly else []


def _in_scan_report(usage: Usage) -> frozenset[str]:
    report = usage.facets.get("icebergScanReport")
    return frozenset(_ICEBERG_COLUMN.findall(str(report.at("filterDescription"))) if report else ())


def _scanned(leaf: Leaf, table: Table, usage: Usage) -> tuple[str, ...]:
    if leaf.scanned is None:
        return ()
    storage = usage.facets.get("storage")
    # Iceberg reads the columns of its filters, and Kafka takes no filter.
    is_iceberg = storage and str(storage.at("storageLayer")).lower() == "iceberg"
    return leaf.scanned if is_iceberg else () if table.name.namespace.startswith("kafka:") else leaf.columns


def is_jdbc_query(
    leaf: Leaf, table: Table, context: RunContext, flows: Collection[Flow], reported: Collection[Flow] | None
) -> bool:
    """No event has a query's text, but most queries differ from a plain read of their table.

    That has all of the table's columns, its input lists them, and the listener traces those that a write copies.
    """
    if leaf.scanned is not None or leaf.table or leaf.pruned or leaf.stated or is_in_files(table):
        return False
    given = {column.lower() for column in leaf.columns}
    if not table.columns or any(column.lower() not in given for column in context.columns(table.name)):
        return True
    if reported is None or any(flow.source == table.name for flow in reported):
        return False
    return any((flow.source, flow.subtypes, flow.function) == (table.name, ("IDENTITY",), None) for flow in flows)
