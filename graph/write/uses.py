"""The rows that make USES relationships: one to the table, which holds the whole use, and one to each column."""

from collections.abc import Container, Iterator
from itertools import groupby
from typing import Any

import msgspec
from msgspec.structs import replace

from graph.schema import column_key
from model.datasets.names import key_of, name_key
from model.events.facets import Exposure
from model.lineage.exposures import BY_HAND
from model.lineage.uses import RecordedUse, is_rounded
from model.lineage.views import DatasetSummary


def use_rows(key: int, dataset: int, uses: list[RecordedUse], nodes: dict[str, str]) -> Iterator[tuple[Any, ...]]:
    for job, grouped in groupby(sorted(uses, key=lambda use: use.job), lambda use: use.job):
        # Of several uses of one thing, the last here speaks for them.
        own = sorted(grouped, key=lambda use: (not use.lapsed, use.seen))
        properties = {
            "key": key,
            "body": msgspec.json.encode(own).decode(),
            "origin": own[-1].origin,
            "lapsed": own[-1].lapsed or None,
            "rounded": is_rounded(own[-1].seen) or None,
            "environment": own[-1].environment,
            "columns": sorted({nodes.get(column, column) for use in own for column in use.columns}),
            "possiblyAll": any(use.possibly_all is not None or use.hides_driver_reads for use in own),
        }
        columns = {
            nodes[column]: (
                column_key(dataset, nodes[column]),
                seen // 1000,
                use.origin,
                use.lapsed or None,
                is_rounded(seen) or None,
            )
            for use in own
            for column, seen in use.columns.items()
            if column in nodes
        }
        yield name_key(job), dataset, properties, own[-1].seen // 1000, list(columns.values())


def exposure_row(summary: DatasetSummary, exposure: Exposure, nodes: Container[str]) -> tuple[Any, ...]:
    """One exposure is one node, whichever columns it uses of each of its tables."""
    dataset, columns = name_key(summary.name), sorted(set(map(summary.spelling, exposure.columns or ())))
    key = key_of(replace(exposure, columns=None, doubt=None))
    node = {"key": key, "name": exposure.name, "type": exposure.type, "url": exposure.url}
    origin = "manual" if (exposure.unique_id or "").startswith(BY_HAND) else "declared"
    properties = {"origin": origin, "columns": columns, "possiblyAll": exposure.possibly_all}
    return dataset, node, properties, [column_key(dataset, column) for column in columns if column in nodes]
