"""What the events of a run report, once they are folded. Rules for one producer see a run only through this."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from msgspec.structs import replace

from model.datasets.mapping import Table
from model.datasets.names import Name, plain
from model.datasets.partitions import Selection
from model.events.event import Kind, Rank
from model.events.facets import Facet, value_of
from model.events.findings import spellings


@dataclass(slots=True)
class Usage:
    """One input or output of a run, with the latest value of each of its facets."""

    facets: dict[str, Facet] = field(default_factory=dict)
    ranks: dict[str, Rank] = field(default_factory=dict)
    partitions: set[str] = field(default_factory=set)
    whole: bool = False
    first_version: tuple[Rank, str] | None = None
    # Whether it was listed twice at once with different subsets, so that the latest is not all that was read.
    mixed: bool = False
    seen: Rank | None = None

    def value(self, facet: str) -> Any:
        return value_of(self.facets, facet)

    def table(self, name: Name) -> Table:
        links = {plain(link.as_name()) for link in self.value("symlinks") or ()}
        links.update(Name(name.namespace, spelling) for spelling in spellings(self.facets))
        return Table(name, tuple(sorted(links - {name})), tuple(field.name for field in self.value("schema") or ()))

    def selection(self) -> Selection | None:
        """The part of the dataset that its names and its `subset` facet give. None if they give all of it."""
        subset: Selection | None = self.value("subset")
        if subset and not subset.partitions:
            return subset
        partitions = {*self.partitions, *subset.partitions} if subset else () if self.whole else self.partitions
        return replace(subset or Selection(exact=True), partitions=tuple(sorted(partitions))) if partitions else None

    def as_partition(self, partition: str) -> "Usage":
        """Its name has turned out to be a partition of another."""
        partitions = {f"{partition}/{below}" for below in self.partitions} | ({partition} if self.whole else set())
        return Usage(self.facets, self.ranks, partitions, False, self.first_version, self.mixed)

    def plus(self, other: "Usage") -> "Usage":
        """Two names of the run turned out to be one dataset."""
        later = {name: rank for name, rank in other.ranks.items() if rank >= self.ranks.get(name, rank)}
        return Usage(
            self.facets | {name: other.facets[name] for name in later},
            self.ranks | later,
            self.partitions | other.partitions,
            self.whole or other.whole,
            min(filter(None, (self.first_version, other.first_version)), default=None),
            self.mixed or other.mixed or self.value("subset") != other.value("subset"),
        )


class ReportedRun(Protocol):
    kind: Kind
    job: Name | None
    sender: tuple[str, ...]
    facets: dict[str, Facet]
    job_facets: dict[str, Facet]
    inputs: dict[Name, Usage]
    outputs: dict[Name, Usage]

    @property
    def started(self) -> int: ...

    def told(self, facet: str, *path: str) -> Any:
        """A member of one of the run's facets, or None."""
