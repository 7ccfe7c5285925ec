"""The datasets that may be the same as one: by their names, or by what is done with them under two host names."""

import re
from functools import cached_property
from itertools import islice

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
Sharing = dict[tuple[str, str], bool]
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
        if self._is_wide(one, other):
            return "it has the same name and columns on both hosts"
        tools = self._tools(one), self._tools(other)
        if all(each and None not in each for each in tools) and tools[0].isdisjoint(tools[1]):
            return "it has the same name on both hosts, and no tool names both"
        hosts = min(one.namespace, other.namespace), max(one.namespace, other.namespace)
        if hosts not in self._sharing:
            self._sharing[hosts] = self._share_a_table(*hosts)
        return "it has the same name on both hosts, which seem to share other tables" if self._sharing[hosts] else None

    def _columns(self, *tables: Name) -> list[set[str]]:
        """The fewest first."""
        return sorted(({column.lower() for column in self._view.summary(name).columns} for name in tables), key=len)

    def _is_wide(self, one: Name, other: Name) -> bool:
        return len(self._columns(one, other)[0]) >= LEAST_COLUMNS

    def _are_two(self, one: Name, other: Name) -> bool:
        """Two deployments of one project are two servers: what is done with the table on one is done on the other."""
        view, (few, many) = self._view, self._columns(one, other)
        if not few <= many or view.hides_edge(one, other) or view.hides_edge(other, one):
            return True
        if _stages_in(one.namespace) != _stages_in(other.namespace):
            return True
        jobs = [{write.job.name for write in view.writes(name) if write.job} for name in (one, other)]
        sources = [{edge.source for edge in view.edges_into(name)} for name in (one, other)]
        return bool(jobs[0] & jobs[1]) or any(
            not set(theirs).isdisjoint(namesake for table in ours for namesake in self._directory.namesakes(table))
            for ours, theirs in (sources, (view.readers(one), view.readers(other)))
        )

    def _tools(self, table: Name) -> set[str | None]:
        """Each is told the server's address by a setting of its own."""
        jobs = {write.job for write in self._view.writes(table) if write.job}
        jobs.update(use.job for use in self._uses.of([table])[table])
        return {job.integration for job in self._catalog.job_summaries([*map(name_key, jobs)])}

    def _share_a_table(self, here: str, there: str) -> bool:
        tables = (each.name for each in self._directory.datasets() if each.name.namespace == here)
        pairs = ((one, other) for one in tables for other in self._directory.namesakes(one) if other.namespace == there)
        witnesses = list(islice(pairs, WITNESSES))
        self._view.load(names := {name for pair in witnesses for name in pair})
        self._view.load_readers(names)
        return any(self._is_wide(*pair) for pair in witnesses) and not any(self._are_two(*pair) for pair in witnesses)


def _stages_in(namespace: str) -> frozenset[str]:
    """As in `db.staging.example.com`."""
    return OUTSIDE_PRODUCTION.intersection(re.findall("[a-z]+", namespace.lower()))
