"""The datasets that may be the same as one: by their names, or by what is done with them under two host names."""

import re
from functools import cached_property
from itertools import islice
from typing import Literal

from graph.read.catalog import Catalog
from graph.read.directory import Directory
from graph.read.uses import Uses
from graph.read.views import Views
from model.datasets.names import Name, name_key
from model.events.edits import OUTSIDE_PRODUCTION
from model.lineage.views import View

# So many columns, under one table's name, are no coincidence.
LEAST_COLUMNS = 5
# So many of the tables that two hosts share are asked whether the hosts are one.
WITNESSES = 50
# What two hosts share: `nothing` if any table shows them to be two servers, or else the `columns` of a wide table.
Shared = Literal["nothing", "names", "columns"]
Sharing = dict[tuple[str, str], Shared]
_REMEDY = " (if they are two tables, `upriver edit hide` from one to the other says so)"


class Alike:
    """Tables of one name on two hosts are namesakes. `sharing` keeps what has been found out about pairs of hosts."""

    def __init__(self, directory: Directory, views: Views, catalog: Catalog, uses: Uses, sharing: Sharing) -> None:
        self._directory, self._views, self._catalog, self._uses = directory, views, catalog, uses
        self._sharing = sharing

    @cached_property
    def _view(self) -> View:
        return self._views.current()

    def to(self, dataset: Name) -> dict[Name, tuple[Name, Name, str]]:
        """For each other dataset, the two names that look alike, and why."""
        found = self._directory.lookalikes(dataset)
        if namesakes := {o: names for o, names in self._directory.namesakes(dataset).items() if o not in found}:
            self._view.load([dataset, *namesakes])
            self._view.load_readers([dataset, *namesakes])
        reasons = {other: self._why_one(dataset, other) for other in namesakes}
        return found | {other: (*namesakes[other], why + _REMEDY) for other, why in reasons.items() if why}

    def _why_one(self, one: Name, other: Name) -> str | None:
        if self._are_two(one, other):
            return None
        is_wide = self._is_wide(one, other)
        if is_wide and bool(self._view.writes(one)) != bool(self._view.writes(other)):
            return "it has the same name and columns on both hosts, and is written on one and only read on the other"
        hosts = min(one.namespace, other.namespace), max(one.namespace, other.namespace)
        if hosts not in self._sharing:
            self._sharing[hosts] = self._shared_by(*hosts)
        if self._sharing[hosts] == "nothing" or self._are_deployed_twice(one, other):
            return None
        if is_wide or self._sharing[hosts] == "columns":
            return "it has the same name on both hosts, and they have tables with the same columns"
        if not self._columns(one, other)[0]:
            return None
        tools = self._tools(one), self._tools(other)
        are_apart = all(each and None not in each for each in tools) and tools[0].isdisjoint(tools[1])
        return "it has the same name on both hosts, and no tool names both" if are_apart else None

    def _columns(self, *tables: Name) -> list[set[str]]:
        """The fewest first."""
        return sorted(({column.lower() for column in self._view.summary(name).columns} for name in tables), key=len)

    def _is_wide(self, one: Name, other: Name) -> bool:
        return len(self._columns(one, other)[0]) >= LEAST_COLUMNS

    def _are_two(self, one: Name, other: Name) -> bool:
        view, (few, many) = self._view, self._columns(one, other)
        if not few <= many or view.hides_edge(one, other) or view.hides_edge(other, one):
            return True
        made = {namesake for table in view.readers(one) for namesake in self._directory.namesakes(table)}
        return not made.isdisjoint(view.readers(other))

    def _are_deployed_twice(self, one: Name, other: Name) -> bool:
        """Two deployments of one project are two servers: what is done with the table on one is done on the other."""
        view = self._view
        sources = {namesake for edge in view.edges_into(one) for namesake in self._directory.namesakes(edge.source)}
        ours, theirs = (
            {job.name for job in self._jobs(table)}.union(each.name for each in view.summary(table).exposures)
            for table in (one, other)
        )
        return bool(ours & theirs or sources.intersection(edge.source for edge in view.edges_into(other)))

    def _jobs(self, table: Name) -> set[Name]:
        writers = {write.job for write in self._view.writes(table) if write.job}
        return writers.union(use.job for use in self._uses.of([table])[table])

    def _tools(self, table: Name) -> set[str | None]:
        """Each is told the server's address by a setting of its own."""
        return {job.integration for job in self._catalog.job_summaries([*map(name_key, self._jobs(table))])}

    def _shared_by(self, here: str, there: str) -> Shared:
        if _stages_in(here) != _stages_in(there):
            return "nothing"
        tables = (each.name for each in self._directory.datasets() if each.name.namespace == here)
        pairs = ((one, other) for one in tables for other in self._directory.namesakes(one) if other.namespace == there)
        witnesses = list(islice(pairs, WITNESSES))
        self._view.load(names := {name for pair in witnesses for name in pair})
        self._view.load_readers(names)
        if any(self._are_two(*pair) or self._are_deployed_twice(*pair) for pair in witnesses):
            return "nothing"
        return "columns" if any(self._is_wide(*pair) for pair in witnesses) else "names"


def _stages_in(namespace: str) -> frozenset[str]:
    """As in `db.staging.example.com`."""
    return OUTSIDE_PRODUCTION.intersection(re.findall("[a-z]+", namespace.lower()))
