"""The graph's format: its version, its indexes, and the documents that its nodes hold.

Nodes are found by `key`, a hash, since an index cannot hold a name of any length. What the API reads of a node is one
JSON property; the other properties are there for people and for indexes.
"""

import re
from functools import lru_cache
from typing import Any, LiteralString

import msgspec
import zstandard
from msgspec import Struct

from model.datasets.mapping import Field, Mapping
from model.datasets.names import Name, key_of

# Raise this whenever the same events would give another graph. An older graph is then rebuilt from the journal.
FORMAT = 3

INDEXES: tuple[LiteralString, ...] = (
    "CREATE CONSTRAINT upriver_marker IF NOT EXISTS FOR (n:Upriver) REQUIRE n.key IS UNIQUE",
    "CREATE CONSTRAINT dataset_key IF NOT EXISTS FOR (n:Dataset) REQUIRE n.key IS UNIQUE",
    "CREATE CONSTRAINT alias_key IF NOT EXISTS FOR (n:Alias) REQUIRE n.key IS UNIQUE",
    "CREATE CONSTRAINT job_key IF NOT EXISTS FOR (n:Job) REQUIRE n.key IS UNIQUE",
    "CREATE CONSTRAINT mapping_key IF NOT EXISTS FOR (n:Mapping) REQUIRE n.key IS UNIQUE",
    "CREATE CONSTRAINT tag_id IF NOT EXISTS FOR (n:Tag) REQUIRE n.id IS UNIQUE",
    "CREATE CONSTRAINT owner_key IF NOT EXISTS FOR (n:Owner) REQUIRE n.key IS UNIQUE",
    "CREATE CONSTRAINT exposure_key IF NOT EXISTS FOR (n:Exposure) REQUIRE n.key IS UNIQUE",
    "CREATE CONSTRAINT external_id_key IF NOT EXISTS FOR (n:ExternalId) REQUIRE n.key IS UNIQUE",
    "CREATE CONSTRAINT span_key IF NOT EXISTS FOR (n:Span) REQUIRE n.key IS UNIQUE",
    "CREATE CONSTRAINT run_id IF NOT EXISTS FOR (n:Run) REQUIRE n.id IS UNIQUE",
    "CREATE CONSTRAINT declaration_id IF NOT EXISTS FOR (n:Declaration) REQUIRE n.id IS UNIQUE",
    # The projector makes no column or transform twice. Having Neo4j check that would cost an eighth of a new table.
    "DROP CONSTRAINT column_key IF EXISTS",
    "CREATE INDEX column_by_key IF NOT EXISTS FOR (n:Column) ON (n.key)",
    "CREATE INDEX transform_key IF NOT EXISTS FOR (n:Transform) ON (n.key)",
    "CREATE INDEX dataset_name IF NOT EXISTS FOR (n:Dataset) ON (n.name)",
    "CREATE INDEX dataset_tagged IF NOT EXISTS FOR (n:Dataset) ON (n.tagged)",
    "CREATE INDEX column_name IF NOT EXISTS FOR (n:Column) ON (n.name)",
    "CREATE INDEX job_name IF NOT EXISTS FOR (n:Job) ON (n.name)",
    "CREATE INDEX job_retired IF NOT EXISTS FOR (n:Job) ON (n.retired)",
    "CREATE INDEX run_at IF NOT EXISTS FOR (n:Run) ON (n.at)",
    "CREATE INDEX run_incomplete_at IF NOT EXISTS FOR (n:Run) ON (n.incompleteAt)",
    "CREATE INDEX run_commit IF NOT EXISTS FOR (n:Run) ON (n.commit)",
    "CREATE INDEX run_job_at IF NOT EXISTS FOR (n:Run) ON (n.job, n.at)",
    "CREATE INDEX child_by_likeness IF NOT EXISTS FOR ()-[r:CHILD_OF]-() ON (r.parent, r.likeness, r.at)",
    "CREATE INDEX span_until IF NOT EXISTS FOR (n:Span) ON (n.until)",
    "CREATE INDEX uses_key IF NOT EXISTS FOR ()-[r:USES]-() ON (r.key)",
    "CREATE INDEX wrote_when IF NOT EXISTS FOR ()-[r:WROTE]-() ON (r.dataset, r.effect)",
    "CREATE INDEX tried_when IF NOT EXISTS FOR ()-[r:TRIED]-() ON (r.dataset, r.effect)",
    "CREATE INDEX declared_when IF NOT EXISTS FOR ()-[r:DECLARED]-() ON (r.dataset, r.effect)",
    "CREATE INDEX read_when IF NOT EXISTS FOR ()-[r:READ]-() ON (r.dataset, r.reach)",
    "CREATE INDEX streamed_until IF NOT EXISTS FOR ()-[r:WROTE]-() ON (r.dataset, r.streamedUntil)",
    "CREATE INDEX checked_when IF NOT EXISTS FOR ()-[r:READ]-() ON (r.dataset, r.checkedAt)",
)
# Every label has an index on its key. A rebuild deletes all nodes with these, after checking that they are ours.
LABELS = sorted(set(re.findall(r"FOR \(n:(\w+)\)", " ".join(INDEXES))) - {"Upriver"})


class SpanBody(Struct, array_like=True):
    """The latest of the like writes that a `Span` stands for."""

    order: tuple[int, int, str]
    job: Name | None
    declared: bool
    pending: bool
    mapping: int
    kind: int


class SchemaBody(Struct, omit_defaults=True):
    """What a `Span` adds to a dataset's schema, or that the dataset was dropped."""

    fields: tuple[Field, ...] = ()
    partial: bool = False
    dropped: bool = False


class Details(Struct):
    """What only a dataset's own page shows.

    `read` holds the schemas that reads reported, each with the time from which. `measured` is the time and the run of
    its latest data-quality metrics.
    """

    schema: list[Field]
    read: list[tuple[int, tuple[Field, ...]]]
    facets: dict[str, Any]
    description: str | None
    measured: tuple[int, str] | None


class Described(Struct, array_like=True):
    """What search looks through besides names."""

    own: str | None = None
    columns: dict[str, str] = {}


class JobSummary(Struct):
    name: Name
    integration: str | None = None
    type: str | None = None
    owners: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        """As a source of readers."""
        return (self.integration or "other").lower()


_read_mapping = msgspec.json.Decoder(Mapping).decode


def mapping_body(mapping: Mapping) -> bytes:
    """Every flow spells out its source, so compression leaves about a tenth."""
    return zstandard.compress(msgspec.json.encode(mapping), 1)


def mapping_in(body: bytes) -> Mapping:
    return _read_mapping(zstandard.decompress(body))


def short_kind(kind: int) -> int:
    """Neo4j keeps a number of 35 bits in half the room. That is plenty to tell apart the writes of one dataset."""
    return kind % 2**35


def indexable(text: str) -> str:
    """Cuts a name to what an index key can hold. Answers take the whole name from the node's document."""
    return text if len(text) <= 2000 else text.encode()[:8000].decode(errors="ignore")


_column_hash = lru_cache(maxsize=16_384)(key_of)


def column_key(dataset: int, column: str) -> int:
    return dataset ^ _column_hash(column)
