"""The journal's file format. What a release wrote, every later release must open: change it only with a migration."""

import sqlite3
from functools import lru_cache
from pathlib import Path
from uuid import uuid4

import zstandard

from model.datasets.names import UUID_SPELLING
from model.errors import UpriverError
from model.events.redaction import RULES

FILE = "journal.db"
# The first with RETURNING.
OLDEST_SQLITE = (3, 35)

# Step N takes a journal of format N to N + 1; an empty file has format 0.
MIGRATIONS = (
    """
    CREATE TABLE about (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
    CREATE TABLE events (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        time INTEGER NOT NULL,
        digest BLOB NOT NULL,
        kind INTEGER NOT NULL,
        run BLOB,
        size INTEGER NOT NULL,
        text BLOB NOT NULL,
        pieces BLOB NOT NULL
    );
    CREATE UNIQUE INDEX events_by_content ON events (time, digest);
    CREATE INDEX events_by_run ON events (run);
    CREATE TABLE pieces (id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB, text BLOB NOT NULL, pieces BLOB NOT NULL);
    CREATE UNIQUE INDEX shared_pieces ON pieces (digest) WHERE digest IS NOT NULL;
    CREATE TABLE refused (place TEXT PRIMARY KEY, reason TEXT NOT NULL, text BLOB NOT NULL);
    CREATE TABLE offsets (topic TEXT, partition INTEGER, next INTEGER NOT NULL, PRIMARY KEY (topic, partition));
    """,
)
FORMAT = len(MIGRATIONS)

# `events.kind` is a place in this list. A PRUNED row is no event: it tells the projector that a run's events are gone.
KINDS = ("START", "RUNNING", "OTHER", "COMPLETE", "ABORT", "FAIL", "JOB", "DATASET", "EDIT", "PRUNED")
EDIT, PRUNED = KINDS.index("EDIT"), KINDS.index("PRUNED")

# Texts are compressed against phrases that most events hold. The file keeps its own copy, so this list may change.
_LISTENER = '{"_producer":"https://github.com/OpenLineage/OpenLineage/tree/1.53.0/integration/spark","_schemaURL":'
_SPEC = _LISTENER + '"https://openlineage.io/spec/'
_RUN_FACET = _SPEC + '2-0-2/OpenLineage.json#/$defs/RunFacet",'
_CATALYST = "org.apache.spark.sql.catalyst."
_EXPRESSION = '"class":"' + _CATALYST + "expressions."
_OPERATOR = '{"child":0,"class":"' + _CATALYST + "plans.logical."
_SOURCES = '"class":"org.apache.spark.sql.execution.datasources.'
_ID = '"exprId":{"id":1,"jvmId":"","product-class":"' + _CATALYST + 'expressions.ExprId"},'
_PARQUET = '"org.apache.hadoop.hive.ql.io.parquet.'
# A plan has new ids in every application, so it is stored anew each time.
_OF_PLANS = (
    '"plan":[{' + _SOURCES + 'InsertIntoHadoopFsRelationCommand","fileFormat":null,"ifPartitionNotExists":false,',
    '"mode":null,"num-children":1,"options":null,"outputColumnNames":"[]","outputPath":null,"partitionColumns":[],',
    '"query":0,"staticPartitions":null},{"child":0,' + _SOURCES + 'WriteFiles","fileFormat":null,"num-children":1,',
    '{"catalogTable":{"createTime":17,"createVersion":"","identifier":{"catalog":"spark_catalog","database":"",',
    '"product-class":"' + _CATALYST + 'TableIdentifier","table":""},"ignoredProperties":null,"lastAccessTime":0,',
    '"owner":"","partitionColumnNames":[],"product-class":"' + _CATALYST + 'catalog.CatalogTable","properties":null,',
    '"provider":"parquet","schema":{"fields":[{"metadata":{},"name":"","nullable":true,"type":"string"}],',
    '"type":"struct"},"schemaPreservesCase":true,"stats":null,"storage":{"compressed":false,"inputFormat":' + _PARQUET,
    'MapredParquetInputFormat","locationUri":null,"outputFormat":' + _PARQUET + 'MapredParquetOutputFormat",',
    'CatalogStorageFormat","properties":null,"serde":' + _PARQUET + 'serde.ParquetHiveSerDe"},"tableType":{"name":',
    '"MANAGED"CatalogTableType"},"tracksPartitionsInCatalog":false,"unsupportedFeatures":[]},' + _SOURCES,
    'LogicalRelation","isStreaming":false,"num-children":0,"output":[[]],"relation":null}]}SaveIntoDataSourceCommand',
    '{"aggregateExpressions":[[{"aggregateFunction":0,' + _EXPRESSION + 'aggregate.AggregateExpression",',
    '"isDistinct":false,"mode":{"object":"' + _CATALYST + 'expressions.aggregate.Complete$"},"num-children":1,',
    '"resultId":{"id":"groupingExpressions":[["hint":{"product-class":"' + _CATALYST + 'plans.logical.JoinHint"},',
    '"joinType":{"object":"' + _CATALYST + 'plans.Inner$"},"left":0,"num-children":2,"right":1},',
    _OPERATOR + 'Filter","condition":[{' + _EXPRESSION + 'EqualTo","left":0,"num-children":2,"right":1},IsNotNull',
    'Cast","dataType":"double","evalMode":null,"num-children":1,"timeZoneId":"UTC"},"decimal(timestamp"integer"',
    "{" + _EXPRESSION + 'Literal","dataType":"string","num-children":0,"value":""},"children":[0,1],',
    _OPERATOR + 'Project","num-children":1,"projectList":[[{"child":0,' + _EXPRESSION + 'Alias",' + _ID + '"name":"",',
    '"nonInheritableMetadataKeys":"[__dataset_id, __col_position]","num-children":1,"qualifier":"[spark_catalog, ',
    "}],[{" + _EXPRESSION + 'AttributeReference","dataType":"long",' + _ID + '"metadata":{},"name":"",',
    '"nullable":true,"num-children":0,"qualifier":[]}],[{',
)
_PHRASES = (
    *_OF_PLANS,
    '"https://github.com/apache/airflow/tree/providers-openlineage/integration/dbt/flink/hive","nominalTime":',
    '"transformations":[{"description":"","masking":false,"subtype":"IDENTITY","type":"DIRECT"}]},{"field":"',
    '"inputFacets":{"inputStatistics":' + _SPEC + "facets/1-0-0/InputStatisticsInputDatasetFacet.json#/$defs/",
    'InputStatisticsInputDatasetFacet","fileCount":1,"size":',
    '"environment-properties":' + _RUN_FACET + '"environment-properties":{}},"spark_jobDetails":',
    '"jobCallSite":"NativeMethodAccessorImpl.java:0","jobDescription":"","jobGroup":"","jobId":',
    '"root":{"job":{"name":"","spark.logicalPlan":\0,"spark.sql.sources.partitionOverwriteMode":"dynamic",',
    '"tags":' + _SPEC + 'facets/1-0-0/TagsRunFacet.json#/$defs/TagsRunFacet","tags":[{"key":"","source":"CONFIG",',
    '[{"facets":\0,"inputFacets":{},"name":"warehouse/","namespace":"s3://"},{"facets":\0,"name":"',
    '.execute_insert_into_hadoop_fs_relation_command.adaptive_spark_plan.","namespace":"default"}',
    '","outputFacets":{"outputStatistics":' + _SPEC,
    'facets/1-0-2/OutputStatisticsOutputDatasetFacet.json#/$defs/OutputStatisticsOutputDatasetFacet","fileCount":1,',
    '"rowCount":0,"size":0}}}]',
    '{"facets":{"parent":' + _SPEC + 'facets/1-2-0/ParentRunFacet.json#/$defs/ParentRunFacet","job":{"name":"',
    '"},"run":{"runId":"019"}},"processing_engine":' + _SPEC,
    'facets/1-1-1/ProcessingEngineRunFacet.json#/$defs/ProcessingEngineRunFacet","name":"spark",',
    '"openlineageAdapterVersion":"1.53.0","version":"3.5.6"},"spark_applicationDetails":' + _RUN_FACET,
    '"appName":"","applicationId":"application_","deployMode":"cluster","driverHost":"","master":"yarn",',
    '"uiWebUrl":"http://:4040","userName":""},"spark_properties":' + _RUN_FACET,
    '"properties":{"spark.app.name":"","spark.master":"yarn"}}},"runId":"019"}',
    *(
        f'{{"eventTime":"2026-01-01T00:00:00.000Z","eventType":"{event_type}","inputs":\0,"job":\0,"outputs":\0,'
        '"producer":"https://github.com/OpenLineage/OpenLineage/tree/1.53.0/integration/spark","run":\0,'
        '"schemaURL":"https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"}'
        for event_type in ("COMPLETE", "START", "RUNNING")
    ),
)


def connect(file: Path) -> sqlite3.Connection:
    """Opens a journal, making it or bringing it up to this format first."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        needed = ".".join(map(str, OLDEST_SQLITE))
        raise UpriverError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and Upriver needs {needed} or later; "
            "use a newer Python build, such as one from `uv python install`"
        )
    try:
        db = sqlite3.connect(file, isolation_level=None, check_same_thread=False, timeout=30)
        found = db.execute("PRAGMA user_version").fetchone()[0]
        if found > FORMAT:
            raise UpriverError(f"{file} has format {found}, and this Upriver knows {FORMAT}; upgrade it")
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")
        # On macOS, a plain fsync leaves the data in the drive's cache. Elsewhere this changes nothing.
        db.execute("PRAGMA fullfsync = ON")
        db.execute("PRAGMA journal_size_limit = 8000000")
        for step in range(found, FORMAT):
            db.executescript(f"BEGIN IMMEDIATE; {MIGRATIONS[step]}; PRAGMA user_version = {step + 1}")
            about = {"store": str(uuid4()), "events": 0, "phrases": "".join(_PHRASES).encode()}
            db.executemany("INSERT OR IGNORE INTO about VALUES (?, ?)", about.items())
            db.commit()
    except sqlite3.Error as error:
        raise UpriverError(f"{file} cannot be opened: {error}") from None
    return db


def redacted_range(db: sqlite3.Connection) -> range:
    """The latest unbroken run of positions that were stored under today's rules of redaction."""
    rows = db.execute("SELECT value FROM about WHERE name = 'redacted'").fetchall()
    rules, after, last = map(int, rows[0][0].split()) if rows else (0, 0, 0)
    return range(after + 1, last + 1) if rules == RULES else range(0)


def note_redacted(db: sqlite3.Connection, after: int) -> None:
    db.execute(
        """INSERT INTO about SELECT 'redacted', ? || seq FROM sqlite_sequence WHERE name = 'events'
           ON CONFLICT DO UPDATE SET value = excluded.value WHERE value != excluded.value""",
        (f"{RULES} {after} ",),
    )


def phrases(db: sqlite3.Connection) -> zstandard.ZstdCompressionDict:
    [(content,)] = db.execute("SELECT value FROM about WHERE name = 'phrases'")
    return zstandard.ZstdCompressionDict(content, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


@lru_cache(maxsize=8192)
def packed_run(run: str) -> bytes:
    """A UUID in 16 bytes. Any other id is its UTF-8, followed by 0xFF, twice if that is what keeps it from 16."""
    if UUID_SPELLING.fullmatch(run):
        return bytes.fromhex(run.replace("-", ""))
    text = run.encode()
    return text + (b"\xff\xff" if len(text) == 15 else b"\xff")


def unpacked_run(run: bytes) -> str:
    if len(run) != 16:
        return run.rstrip(b"\xff").decode()
    digits = run.hex()
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"
