"""What any dashboard tool holds, as findings: its readers are exposures, and its saved queries are views."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from model.datasets.mapping import Field
from model.datasets.names import Name, key_of
from model.events.facets import SEEN_SCHEMA, Exposure
from model.events.findings import StatedUse
from model.readers import findings
from model.readers.findings import Json

Needs = Mapping[Name, StatedUse]
_EXPOSURES = "dbt_exposures"


class Reader(NamedTuple):
    """A chart, a dashboard, a metric or the like."""

    exposure: Exposure
    needs: Needs


class SavedQuery(NamedTuple):
    name: Name
    sql: str
    dialect: str | None
    tables: Collection[Name]
    description: str | None


class Contents(NamedTuple):
    """`columns` are those that the tool has on file. Of the `hidden` types of readers, the login may not see all."""

    readers: list[Reader]
    queries: list[SavedQuery]
    columns: Mapping[Name, list[Field]]
    hidden: Collection[str]


def united(several: Iterable[Needs]) -> dict[Name, StatedUse]:
    found: dict[Name, StatedUse] = {}
    for table, use in (pair for needs in several for pair in needs.items()):
        known = found.get(table, StatedUse())
        found[table] = StatedUse(tuple(sorted({*known.columns, *use.columns})), known.doubt or use.doubt)
    return found


class Boards:
    """One installation of a tool. Its `namespace` is that of its saved queries, and begins with the tool's name."""

    def __init__(self, namespace: str, contents: Contents) -> None:
        self._namespace, self._contents, self.tool = namespace, contents, namespace.partition(":")[0]
        # Each producer has its own list of a table's exposures.
        self._producer = f"{findings.PRODUCER}:{key_of(namespace):x}"

    def found(self, earlier: Iterable[Json]) -> dict[str, Json]:
        """By key. What the login may not see stays as it is in the `earlier` findings."""
        exposures, queries = self._by_table(earlier), {query.name: query for query in self._contents.queries}
        found = {
            f"query {name.name}": findings.view(
                name, self.tool.upper(), query.sql, query.dialect, dict.fromkeys(query.tables)
            )
            for name, query in queries.items()
        }
        for table, listed in exposures.items():
            described = self._described(table, listed.values(), self._contents.columns.get(table))
            if query := queries.get(table):
                described["facets"]["documentation"] = findings.facet(description=query.description or "")
            found[f"table {table.namespace} {table.name}"] = {"dataset": described}
        return found

    def ending(self, earlier: Json) -> Json | None:
        """A table of a database only loses its readers. `found` has kept those tables that have hidden ones."""
        if "job" in earlier:
            return None if "dataset" in self._contents.hidden else findings.ending(earlier)
        table = _name_in(earlier)
        emptied = self._described(table, (), [])
        emptied["facets"] |= findings.ending(earlier)["dataset"]["facets"] if table.namespace == self._namespace else {}
        return {"dataset": emptied}

    def _by_table(self, earlier: Iterable[Json]) -> dict[Name, dict[str | None, Exposure]]:
        found: dict[Name, dict[str | None, Exposure]] = defaultdict(dict)
        for exposure, needs in self._contents.readers:
            for table, use in needs.items():
                using = replace(exposure, columns=use.columns, doubt=use.doubt, source=self.tool)
                found[table][exposure.unique_id] = using
        for event in (event for event in earlier if "dataset" in event):
            for old in msgspec.convert(event["dataset"]["facets"][_EXPOSURES]["exposures"], list[Exposure]):
                if old.type in self._contents.hidden:
                    listed = found[_name_in(event)]
                    new = listed.get(old.unique_id, old)
                    columns = tuple(sorted({*(old.columns or ()), *(new.columns or ())}))
                    listed[old.unique_id] = replace(new, columns=columns, doubt=new.doubt or old.doubt)
        return found

    def _described(self, table: Name, exposures: Iterable[Exposure], columns: list[Field] | None) -> Json:
        def own(**members: object) -> Json:
            return findings.facet(_producer=self._producer, **msgspec.to_builtins(members))

        listed = sorted(exposures, key=lambda exposure: (exposure.type or "", exposure.name, exposure.unique_id or ""))
        seen = None if columns is None else own(fields=columns)
        return findings.dataset(table, **{_EXPOSURES: own(exposures=listed), SEEN_SCHEMA: seen})


def _name_in(event: Json) -> Name:
    return Name(event["dataset"]["namespace"], event["dataset"]["name"])
