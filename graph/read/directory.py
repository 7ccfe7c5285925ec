"""The names of all datasets, columns and jobs, kept in memory, since scanning them in Neo4j is too slow to search.

The marker node lists the keys that changed last. A directory fetches those again, or everything if it missed some.
"""

import threading
from collections.abc import Iterator
from itertools import compress, repeat
from operator import attrgetter, contains
from typing import Any, Literal, NamedTuple, get_args

import msgspec

from graph.database import Database
from graph.read.catalog import read_job_summary, read_summary
from graph.schema import Described, JobSummary
from model.datasets.lookalikes import Lookalikes
from model.datasets.names import Name, name_key
from model.lineage.views import DatasetSummary

_NEWS = """
    MATCH (m:Upriver {key: 1}) WITH m, coalesce(m.changes, 0) AS changes
    WITH m, changes, changes - $seen AS unseen
    RETURN [m.projection, changes, CASE WHEN unseen = 0 THEN []
                                        WHEN 0 < unseen <= size(m.changed) THEN m.changed[-unseen..] END]"""
_ALL_DATASETS = """
    MATCH (d:Dataset) WHERE d.key > $after WITH d ORDER BY d.key LIMIT 5000
    RETURN collect([d.key, d.summary, d.descriptions])"""
_ALL_JOBS = "MATCH (j:Job) WHERE j.key > $after WITH j ORDER BY j.key LIMIT 5000 RETURN collect([j.key, j.summary])"
_SOME = """
    UNWIND $keys AS key OPTIONAL MATCH (d:Dataset {key: key}) OPTIONAL MATCH (j:Job {key: key})
    RETURN collect([key, d.summary, d.descriptions, j.summary])"""

_decode_summary = msgspec.json.Decoder(DatasetSummary).decode
_read_descriptions = msgspec.json.Decoder(Described).decode


class Listed(NamedTuple):
    """A dataset. `names`, `columns` and `about` are texts in lower case, with a line for each thing."""

    name: Name
    aliases: tuple[Name, ...]
    names: str
    columns: str
    about: str
    stored_summary: str
    stored_descriptions: str | None

    @property
    def summary(self) -> DatasetSummary:
        return read_summary(self.stored_summary)

    @property
    def descriptions(self) -> Described:
        return _read_descriptions(self.stored_descriptions or "[]")


def _listed(stored_summary: str, stored_descriptions: str | None) -> Listed:
    summary, described = _decode_summary(stored_summary), _read_descriptions(stored_descriptions or "[]")
    texts = (
        (name.name for name in (summary.name, *summary.aliases)),
        (*summary.columns, *summary.members, *summary.others),
        (described.own or "", *summary.owners, *described.columns.values(), *(e.name for e in summary.exposures)),
    )
    names, columns, about = ("\n".join(lines).lower() for lines in texts)
    return Listed(summary.name, summary.aliases, names, columns, about, stored_summary, stored_descriptions)


Field = Literal["names", "columns", "about"]


class _InOrder(NamedTuple):
    """Shortest name first. Each text is also in a list of its own, which is far quicker to scan."""

    datasets: list[Listed]
    texts: dict[Field, list[str]]
    jobs: list[JobSummary]
    job_names: list[str]


def _holding(texts: list[str], part: str) -> Iterator[bool]:
    return map(contains, texts, repeat(part))


class Directory:
    def __init__(self, database: Database) -> None:
        self._rows, self._lock = database.rows, threading.Lock()
        self._seen: tuple[str | None, int] = (None, -1)
        self._datasets: dict[int, Listed] = {}
        self._jobs: dict[int, JobSummary] = {}
        self._lookalikes = Lookalikes()
        self._in_order: _InOrder | None = None

    def refreshed(self) -> "Directory":
        """The marker is read first, so whatever changes meanwhile is fetched again next time."""
        with self._lock:
            projection, changes, changed = self._rows(_NEWS, seen=self._seen[1]) or (None, 0, None)
            if changed is None or projection != self._seen[0]:
                self._fetch_all()
            elif changed:
                for key, summary, descriptions, job in self._rows(_SOME, keys=list(set(changed))):
                    self._put(key, summary and _listed(summary, descriptions), job and read_job_summary(job))
            self._seen = (projection, changes)
        return self

    def _fetch_all(self) -> None:
        datasets = {key: _listed(*stored) for key, *stored in self._paged(_ALL_DATASETS)}
        self._jobs = {key: read_job_summary(summary) for key, summary in self._paged(_ALL_JOBS)}
        self._datasets, self._lookalikes, self._in_order = datasets, Lookalikes(), None
        for listed in datasets.values():
            self._lookalikes.add(listed.name, listed.aliases)

    def _paged(self, statement: str) -> Iterator[list[Any]]:
        after = -1
        while rows := self._rows(statement, after=after):
            yield from rows
            after = rows[-1][0]

    def _put(self, key: int, dataset: Listed | None, job: JobSummary | None) -> None:
        self._in_order = None
        self._jobs.pop(key, None)
        if old := self._datasets.pop(key, None):
            self._lookalikes.remove(old.name, old.aliases)
        if dataset:
            self._datasets[key] = dataset
            self._lookalikes.add(dataset.name, dataset.aliases)
        if job:
            self._jobs[key] = job

    def _shortest_first(self) -> _InOrder:
        def place(thing: Listed | JobSummary) -> tuple[int, str, str]:
            return len(thing.name.name), thing.name.name, thing.name.namespace

        with self._lock:
            if not self._in_order:
                datasets, jobs = sorted(self._datasets.values(), key=place), sorted(self._jobs.values(), key=place)
                texts = {field: list(map(attrgetter(field), datasets)) for field in get_args(Field)}
                self._in_order = _InOrder(datasets, texts, jobs, [job.name.name.lower() for job in jobs])
            return self._in_order

    def datasets(self, part: str = "", within: Field = "names") -> Iterator[Listed]:
        """Those that hold a text, which is in lower case. Shortest name first."""
        listed = self._shortest_first()
        return compress(listed.datasets, _holding(listed.texts[within], part))

    def jobs(self, part: str = "") -> Iterator[JobSummary]:
        listed = self._shortest_first()
        return compress(listed.jobs, _holding(listed.job_names, part))

    def lookalikes(self, dataset: Name) -> dict[Name, tuple[Name, Name, str]]:
        with self._lock:
            listed = self._datasets.get(name_key(dataset))
            return self._lookalikes.of(dataset, listed.aliases if listed else ())

    def namesakes(self, dataset: Name) -> dict[Name, tuple[Name, Name]]:
        with self._lock:
            listed = self._datasets.get(name_key(dataset))
            return self._lookalikes.namesakes(dataset, listed.aliases if listed else ())
