"""Looks up datasets and jobs by name or key, and lists them."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import msgspec

from graph.database import Database
from graph.schema import Details, JobCard, SchemaBody
from model.cache import Memo, once_per_content
from model.datasets.mapping import Field
from model.datasets.names import Name, folder_of, is_data_file, name_key, plain
from model.datasets.schemas import schema_of
from model.events.subqueries import tables_behind
from model.lineage.views import Card
from model.times import FOREVER

_decode_card = once_per_content(1_000_000)(msgspec.json.Decoder(Card).decode)
_read_details = msgspec.json.Decoder(Details).decode
read_job_card = msgspec.json.Decoder(JobCard).decode


def read_card(text: str) -> Card:
    return _decode_card(text.encode())


class Listing(NamedTuple):
    """A page of names in order. `namespaces` is a regular expression that a namespace must match."""

    namespaces: str | None
    contains: str | None
    after: tuple[str, int]
    limit: int


class Schema(NamedTuple):
    fields: list[Field]
    dropped: bool


class DatasetRow(NamedTuple):
    details: Details
    dropped: bool
    writers: list[Name]
    readers: list[Name]


_FIND = """
    UNWIND $keys AS key
    OPTIONAL MATCH (:Alias {key: key})-[:NAMES]->(named:Dataset)
    OPTIONAL MATCH (own:Dataset {key: key})
    RETURN collect(coalesce(named.card, own.card))"""
_CARDS = "UNWIND $keys AS key MATCH (d:Dataset {key: key}) RETURN collect(d.card)"
_DETAILS = "UNWIND $keys AS key MATCH (d:Dataset {key: key}) RETURN collect([key, d.details])"
_DATASET = """
    MATCH (d:Dataset {key: $key})
    RETURN [d.details, d.dropped, [(j)-[:WRITES]->(d) | j.card], [(j)-[:READS]->(d) | j.card]]"""
_SCHEMAS_AT = """
    UNWIND $keys AS key MATCH (d:Dataset {key: key})
    RETURN collect([key, d.details,
        COLLECT { MATCH (s)-[:SCHEMA]->(d) WHERE s.since <= $at < s.until RETURN s.body ORDER BY s.since, s.key }])"""
_DATASETS = """
    MATCH (d:Dataset) USING INDEX d:Dataset(name) WHERE d.name >= $after[0] WITH d ORDER BY d.name
    WITH d WHERE (d.name > $after[0] OR d.key > $after[1])
      AND ($namespaces IS NULL OR d.namespace =~ $namespaces) AND ($contains IS NULL OR d.nameWords CONTAINS $contains)
    WITH d ORDER BY d.name, d.key LIMIT $limit
    RETURN collect([d.name, d.key, d.card, d.dropped])"""
_JOB_CARDS = "UNWIND $keys AS key MATCH (j:Job {key: key}) RETURN collect(j.card)"
_JOB = """
    MATCH (j:Job {key: $key})
    RETURN [j.card, j.retired, j.facets, [(j)-[:READS]->(d) | d.card], [(j)-[:WRITES]->(d) | d.card]]"""
_JOBS = """
    MATCH (j:Job) USING INDEX j:Job(name) WHERE j.name >= $after[0] WITH j ORDER BY j.name
    WITH j WHERE (j.name > $after[0] OR j.key > $after[1])
      AND ($namespaces IS NULL OR j.namespace =~ $namespaces)
      AND ($contains IS NULL OR toLower(j.name) CONTAINS $contains)
    WITH j ORDER BY j.name, j.key LIMIT $limit
    RETURN collect([j.name, j.key, j.card, j.retired])"""
_WRITTEN_BY = "UNWIND $keys AS key MATCH (:Job {key: key})-[:WRITES]->(d) RETURN collect(DISTINCT d.card)"
_RETIRED = "MATCH (j:Job {retired: true}) RETURN collect(j.card)"
_TAGGED = "MATCH (d:Dataset {tagged: true}) RETURN collect(d.card)"
_ANY_TAGGED = "RETURN [EXISTS { (:Dataset {tagged: true}) }]"


class Catalog:
    def __init__(self, database: Database) -> None:
        self._database = database
        # A key is the hash of its name, so what is remembered here cannot go out of date.
        self._job_names: Memo[int, Name] = Memo(30_000)

    def find(self, *names: Name) -> Card | None:
        """The dataset that the first known of the names means, in any spelling, as an alias or as one of its files."""
        plainly = [plain(name) for name in names]
        plainly += (table for name in names for table in tables_behind(name)[:1])
        folders = [folder for name in plainly if is_data_file(name) and (folder := folder_of(name))]
        cards = self._database.rows(_FIND, keys=[name_key(name) for name in (*plainly, *folders)])
        return read_card(cards[0]) if cards else None

    def cards(self, keys: Iterable[int]) -> dict[int, Card]:
        cards = map(read_card, self._database.rows(_CARDS, keys=listed) if (listed := list(set(keys))) else ())
        return {name_key(card.name): card for card in cards}

    def dataset(self, name: Name) -> DatasetRow | None:
        if not (row := self._database.rows(_DATASET, key=name_key(name))):
            return None
        writers, readers = (sorted(read_job_card(card).name for card in cards) for cards in row[2:])
        return DatasetRow(_read_details(row[0]), row[1], writers, readers)

    def details(self, datasets: Iterable[Name]) -> dict[Name, Details]:
        names = {name_key(name): name for name in datasets}
        return {names[key]: _read_details(stored) for key, stored in self._database.rows(_DETAILS, keys=list(names))}

    def schemas_at(self, datasets: Iterable[Name], moment: int | None) -> dict[Name, Schema]:
        """As they were at a moment, or are now."""
        names, at = {name_key(name): name for name in datasets}, FOREVER - 1 if moment is None else moment
        schemas = {}
        for key, stored, bodies in self._database.rows(_SCHEMAS_AT, keys=list(names), at=at):
            details, spans = _read_details(stored), [msgspec.json.decode(body, type=SchemaBody) for body in bodies]
            written = [(span.fields, span.partial) for span in spans if not span.dropped]
            then = schema_of(written, (fields for since, fields in details.read if since <= at))
            schemas[names[key]] = Schema(details.schema if moment is None else then, len(written) < len(spans))
        return schemas

    def datasets(self, listing: Listing) -> list[tuple[tuple[str, int], Card, bool]]:
        """Each with its place in the order, and whether it is dropped."""
        rows = self._database.rows(_DATASETS, **listing._asdict())
        return [((name, key), read_card(card), dropped) for name, key, card, dropped in rows]

    def tagged(self) -> list[Card]:
        return sorted(map(read_card, self._database.rows(_TAGGED)), key=lambda card: card.name)

    def has_tags(self) -> bool:
        return any(self._database.rows(_ANY_TAGGED))

    def job_cards(self, keys: Collection[int]) -> list[JobCard]:
        return [read_job_card(card) for card in self._database.rows(_JOB_CARDS, keys=list(keys))] if keys else []

    def job_names(self, keys: Iterable[int | None]) -> dict[int | None, Name]:
        known = {key: self._job_names.get(key) for key in keys if key is not None}
        for card in self.job_cards([key for key, name in known.items() if not name]):
            known[name_key(card.name)] = self._job_names.put(name_key(card.name), card.name)
        return {key: name for key, name in known.items() if name}

    def job(self, name: Name) -> tuple[JobCard, bool, dict[str, Any], list[Name], list[Name]] | None:
        """Its card, whether it is retired, its facets, and its current inputs and outputs."""
        if not (row := self._database.rows(_JOB, key=name_key(name))):
            return None
        inputs, outputs = (sorted(read_card(card).name for card in cards) for cards in row[3:])
        return read_job_card(row[0]), bool(row[1]), msgspec.json.decode(row[2]), inputs, outputs

    def sql_of(self, job: Name) -> dict[str, str]:
        """Its latest `sql` facet, if that holds a query."""
        facet = found[2].get("sql") if (found := self.job(job)) else None
        return facet if isinstance(facet, dict) and isinstance(facet.get("query"), str) else {}

    def jobs(self, listing: Listing) -> list[tuple[tuple[str, int], JobCard, bool]]:
        rows = self._database.rows(_JOBS, **listing._asdict())
        return [((name, key), read_job_card(card), bool(retired)) for name, key, card, retired in rows]

    def written_by(self, jobs: Iterable[Name]) -> set[Name]:
        return {read_card(card).name for card in self._database.rows(_WRITTEN_BY, keys=[*map(name_key, jobs)])}

    def retired(self) -> set[Name]:
        return {read_job_card(card).name for card in self._database.rows(_RETIRED)}
